#ifndef RK_ENDPOINT_RECEIVER_H
#define RK_ENDPOINT_RECEIVER_H

#include "endpoint/cursor.h"
#include "endpoint/reception.h"

struct rk_receiver {
    struct rk_handle handle;
    uint32_t input_count, open_inputs, next_input;
    uint32_t turn; /* the input of an ordered stream that is next, for snapshots */
    uint32_t peeked;
    uint32_t inputs_ahead; /* see rk_receiver_read_ahead() */
    bool is_for_sink;      /* so the program hears none of its completions and refusals */
    int64_t peeked_at;     /* 0 unless a peeked message has a send time */
    uint64_t counted;      /* rk_peek() has found messages up to this position */
    uint64_t sampled;      /* and none from this one on has a send time */

    const struct rk_replay_log *replay_log; /* the default device's, or NULL */
    uint64_t log_length_seen;

    /* The record in front: in `input`'s ring, or the inline record. */
    struct rk_input *input;
    const rk_envelope *envelope;

    /* A record that is not, or no longer, in a ring. */
    rk_envelope copy;
    uint64_t copy_extras[RK_EXTRA_COUNT];
    char *copy_payload;

    struct rk_input inputs[];
};

/* -EAGAIN if rk_recv() would have to wait. It consumes nothing. */
int rk_receiver_probe(rk_receiver *receiver);

/* Makes a receiver of `attachment`, which it then owns. */
int rk_receiver_of_attachment(struct rk_attachment *attachment, const rk_receiver_opts *opts,
                              rk_receiver **made);

/* For a receiver's new link: the shards that had ended before it, and so will send it no end. */
uint32_t rk_count_ended_shards(const struct rk_link *link);

/* For a receiver of several shards that keep no order, and that nobody is using: this input has
 * records that older shards made, and the last of those ends a turn. They are read, with those of
 * other such inputs, before any later record. */
void rk_receiver_read_ahead(rk_receiver *receiver, uint32_t input);

/* With the lock. */
void rk_receiver_free(rk_receiver *receiver);

#endif
