/* Giving the outputs of a pipeline with event time an order that every replay repeats.
 *
 * Shards and timers make their outputs in no fixed order. So the worker sends a segment of inputs,
 * with at most one watermark at its end, drains the pipeline, and sorts what came out. An output of
 * a message has that input's sequence as its tag. One without a tag stems from the watermark, and
 * counts as an output of the input that raised it.
 *
 * The sort goes by that sequence first. So the order does not depend on where segments end, and a
 * snapshot between two segments never parts the outputs of one input. */
#ifndef RK_NATS_SEGMENT_H
#define RK_NATS_SEGMENT_H

#include <rk/nats.h>
#include <stdbool.h>

struct segment {
    uint64_t first, last; /* sequences of its inputs; `first` is 0 once it is closed */
    bool has_watermark;
    char *results; /* each is a struct result with its payload, and has `result_size` bytes */
    size_t result_size, count, capacity;
    size_t passed; /* how many of them have gone on to the output queue */
    uint64_t tie;  /* of the last of those; see output_take() */
};

void segment_add_input(struct segment *segment, uint64_t sequence, bool raises_watermark);

/* Keeps what the pipeline has ready. `emptied` tells whether that was all. */
int segment_collect(rk_nats *worker, bool *emptied);

/* Sorts the outputs. The pipeline must be drained, and all of them collected. */
void segment_close(struct segment *segment);

/* Moves a closed segment's outputs to the output queue, as far as that has room. The next segment
 * can begin once `count` is 0. */
int segment_pass_on(rk_nats *worker);

static inline bool segment_is_open(const struct segment *segment)
{
    return segment->first != 0;
}

#endif
