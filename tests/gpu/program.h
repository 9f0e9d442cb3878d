/* The program's own side of the GPU: its CUDA calls, and traffic from another thread. */
#ifndef TESTS_GPU_PROGRAM_H
#define TESTS_GPU_PROGRAM_H

#include <pthread.h>

#include "engine/cuda/driver.h"
#include "support/numbers.h"

/* A lease or idle time that no passing test waits for, and that still ends a kernel. */
#define VERY_LONG (2 * PATIENCE)

#define MUST_CU(call) MUST_EQUAL(cu.call, 0)

extern struct rk_driver cu;
extern void *primary_context;

/* Fills the two above, and makes the context current on this thread. */
void use_cuda(int ordinal);

uint64_t launches(const struct rig *rig);

/* Echoes numbers through a rig, from 0 on, until it is stopped or has run out of patience. */
struct flow {
    pthread_t thread;
    const struct rig *rig;
    uint64_t echoed;
    bool stopping;
    char failure[RK_TEXT_SIZE];
};

void flow_start(struct flow *flow, const struct rig *rig);
uint64_t flow_count(const struct flow *flow);
void flow_await_progress(const struct flow *flow);

/* Fails the test if a message was lost or damaged. Returns how many were echoed. */
uint64_t flow_stop(struct flow *flow);

#endif
