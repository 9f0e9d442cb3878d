/* Pulling a partition's messages, in order and with none missing, and sending them to the actor. */
#ifndef RK_NATS_INPUT_H
#define RK_NATS_INPUT_H

#include <stdbool.h>

#include "streams.h"

enum { LARGEST_PULL = 1024 };

struct delivery {
    natsMsg *message;
    uint64_t sequence; /* in the stream */
    uint64_t stored_at;
};

struct input {
    char stream[NAME_SIZE];
    uint64_t origin;   /* the position at which this history began */
    uint64_t position; /* the pipeline has every message of the partition up to this sequence */
    uint64_t last_sequence, last_stored_at; /* of the last of those */
    struct extent checked;                  /* the stream when `last_hole` was looked up */
    uint64_t last_hole;
    size_t longest;
    bool caught_up;
    int bad_status; /* a bad input is next, and `bad_sentence` says why */
    char bad_sentence[512];

    /* The rest belongs to the session. */
    char consumer[NAME_SIZE];
    uint64_t delivered;    /* by that consumer */
    unsigned asked;        /* and not yet delivered */
    unsigned largest_pull; /* that the server allows */
    int64_t pulled_at, looked_at, heard_at;
    int64_t starved_since; /* when the stream was first seen to hold undelivered input, or 0 */
    struct delivery held[LARGEST_PULL];
    unsigned held_count, held_next;
    natsMsg *last_sent; /* acknowledging it acknowledges all before it */
};

/* Replaces the partition's consumer with one that starts after `position`. */
int input_attach(rk_nats *worker);
void input_detach(struct input *input);

/* -EBUSY if this worker has had a consumer, and another worker has replaced it. */
int input_check_not_replaced(rk_nats *worker);

/* If nothing is held, takes what has arrived, and waits up to `wait_ms` for the first. */
int input_receive(rk_nats *worker, int64_t wait_ms);

/* Sends what is held, as far as the ring has room, and up to the next watermark. */
int input_feed(rk_nats *worker);

/* Moves the output's horizon past other partitions' outputs, or their expiry would look like a loss
 * of ours. */
int input_advance_horizon(rk_nats *worker);

int input_acknowledge(rk_nats *worker);

static inline bool input_is_held(const struct input *input)
{
    return input->held_next < input->held_count;
}

#endif
