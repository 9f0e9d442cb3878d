/* Streaming from one thread, which takes turns at sending and receiving and keeps a window of
 * messages in flight. Every queue on the way must hold the window. */
#ifndef BENCH_FLOW_H
#define BENCH_FLOW_H

#include <stddef.h>
#include <stdint.h>

/* For the 32-byte messages on the CPU. */
enum { BURST = 32, WINDOW = 2048, SLOTS = 2 * WINDOW };

/* And on a GPU, where this window is 41 us at 100 M messages a second. */
enum { GPU_BURST = 512, GPU_WINDOW = 4096 };

/* Sends, or receives and checks, `count` messages numbered from `first` on. */
typedef void step_fn(void *context, uint64_t first, size_t count);

struct flow {
    step_fn *send, *receive;
    void *context;
    size_t step, window; /* the window is a multiple of the step */
    uint64_t sent, received;
};

/* Returns once `count` more messages have come back. */
void run_flow(struct flow *flow, uint64_t count);

/* Warms up, then streams for one round, and returns the messages that came back a second. */
double time_flow(struct flow *flow);
double time_flow_for(struct flow *flow, int64_t length_ns);

#endif
