/* The thread that makes every call of NVML, so that a driver that hangs blocks no other thread. One
 * thread at a time uses a handle. */
#ifndef RK_MONITOR_GPU_THREAD_H
#define RK_MONITOR_GPU_THREAD_H

#include "monitor/nvml.h"

struct rk_gpu_thread;

/* Waits until the driver has started, or failed to, or until `deadline`. */
int rk_gpu_thread_start(int64_t deadline, struct rk_gpu_thread **started);

/* Asks for samples, and waits a moment. A slow driver's samples come with the next call, unless
 * they are older than `max_age_ns` by then. A driver that has not started, or is stuck, sets the
 * readings' `trouble` to -ETIMEDOUT. */
void rk_gpu_thread_read(struct rk_gpu_thread *gpus, int64_t max_age_ns,
                        struct rk_gpu_readings *readings);

/* A thread that is stuck is left behind, and frees what it has if it ever returns. Accepts NULL. */
void rk_gpu_thread_stop(struct rk_gpu_thread *gpus);

#endif
