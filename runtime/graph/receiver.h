#ifndef RK_GRAPH_RECEIVER_H
#define RK_GRAPH_RECEIVER_H

#include "graph/handle.h"

struct rk_receiver {
    struct rk_handle handle;
    uint32_t input_count, open_inputs, next_input;
    uint32_t turn; /* the input of an ordered stream that is next, for snapshots */
    uint32_t peeked;
    int64_t peeked_at; /* 0 unless a peeked message has a send time */

    const struct rk_choice_log *choices; /* the GPU's, or NULL */
    uint64_t choices_seen;

    /* The record in front: in `input`'s ring, or the doorbell's copy. */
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

/* With the engines held. */
void rk_receiver_free(rk_receiver *receiver);

#endif
