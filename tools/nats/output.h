/* Numbering the pipeline's outputs, and storing each exactly once. */
#ifndef RK_NATS_OUTPUT_H
#define RK_NATS_OUTPUT_H

#include <rk/receiver.h>
#include <stdbool.h>

#include "session.h"

/* "number input sum origin worker": all that a successor needs to know of the last output. */
#define MARK_HEADER "Rk-Mark"

/* By default a server refuses an atomic batch of more than 1,000 messages. */
enum { QUEUE_SLOTS = 1024, FIRST_ROUND = 8, LARGEST_ROUND = 1000 };

/* A place in a partition's outputs. */
struct mark {
    uint64_t number; /* counts from 1 */
    uint64_t input;  /* the sequence of the message that led to it */
    /* Of the inputs' sequences, keys and lengths of all outputs so far. Payloads are left out, as
     * padding and rounding may differ in a replay that is sound. With event time it also has
     * their times, and this output's tie. */
    uint64_t sum;
    uint64_t time; /* the output's own; a snapshot does not keep it */
};

struct queued {
    struct mark mark;
    uint64_t key;
    size_t length;
};

struct output {
    char stream[NAME_SIZE];
    bool takes_batches; /* the stream has allow_atomic */
    struct mark made;   /* the last that was read from the pipeline */
    struct mark stored; /* the last that the server is known to have */
    uint64_t made_tie;  /* the part of made.sum that is its tie */
    uint64_t sequence;  /* of the subject's last message, or 0 */
    uint64_t horizon;   /* any output after `stored` has a higher sequence; 0 if unknown */
    bool replaying;     /* the pipeline has yet to get as far as `stored` */
    bool omits_ids;     /* until the next round is stored */
    bool is_certain;    /* nothing that we or a predecessor sent can have been stored unnoticed */

    /* Made and not yet stored. */
    struct queued queue[QUEUE_SLOTS];
    char *payloads;
    size_t stride;
    unsigned slots, front, count;
    unsigned round; /* how many to send at once */
};

typedef int output_fn(rk_nats *worker, const rk_info *info, const char *payload);

/* Gives up to `most` of the pipeline's outputs to `visit`, and waits up to `wait_ns` for the first.
 * `emptied` tells that there was none. */
int output_read_burst(rk_nats *worker, size_t most, int64_t wait_ns, output_fn *visit,
                      bool *emptied);

/* Numbers an output, and queues it unless it is stored already. The queue must have room.
 *
 * `tie` is 0 unless the next output differs from this one only in its payload. It is then a hash of
 * the payloads of all such outputs so far. If those that are stored end here, a replay has to have
 * put the same payloads first, or else it would store one twice and another never. */
int output_take(rk_nats *worker, const rk_info *info, const char *payload, uint64_t tie);

/* Queues what the pipeline has ready, and waits up to `wait_ns` for the first. `emptied` tells
 * whether that was all. */
int output_collect(rk_nats *worker, int64_t wait_ns, bool *emptied);

/* For a drained pipeline: fails if it has had the input of the stored outputs and not made them. */
int output_check_replay(rk_nats *worker);

/* Takes `found` for the last output stored, and forgets or will skip those up to it. */
int output_catch_up(rk_nats *worker, struct mark found);

/* Reads the subject's last message, and catches up with it. */
int output_locate(rk_nats *worker);

/* Sends one round of the queue, and waits for the server's answers. */
int output_publish(rk_nats *worker);

static inline bool output_has_room(const struct output *output)
{
    return output->count < output->slots;
}

static inline unsigned output_slot(const struct output *output, unsigned index)
{
    return (output->front + index) % output->slots;
}

/* The first `count` of the queue are on the server. */
static inline void output_forget(struct output *output, unsigned count)
{
    if (!count)
        return;
    output->stored = output->queue[output_slot(output, count - 1)].mark;
    output->front = output_slot(output, count);
    output->count -= count;
}

#endif
