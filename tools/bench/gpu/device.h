/* The first GPU, as the peers use it. They share its primary context with rk. */
#ifndef BENCH_DEVICE_H
#define BENCH_DEVICE_H

#include "engine/cuda/driver.h"

extern struct rk_driver cu;

#define CU(call, ...) check_cuda(#call, cu.call(__VA_ARGS__))

void fail_cuda(const char *call, int result) __attribute__((noreturn));

static inline void check_cuda(const char *call, int result)
{
    if (result)
        fail_cuda(call, result);
}

/* Every GPU case begins with this. Without a GPU, it ends the process as skipped. */
void open_device(void);
void close_device(void);

/* A call beyond rk's own, in the form that it had at `version`; NULL if the driver lacks it. */
void *find_call(const char *name, int version);

/* Loaded already, so that no launch has to. */
void *find_kernel(const char *name);

int sm_count(void);

void *open_stream(void);

/* Ends the process if the stream's kernel has failed. Asking obliges the driver to start it. */
bool kernel_is_running(void *stream);

/* Zeroed pinned memory. `address`, if not NULL, gets what kernels reach it by. */
void *allocate_pinned(size_t bytes, uint64_t *address);

#endif
