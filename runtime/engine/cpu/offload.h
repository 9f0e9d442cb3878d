/* A worker whose handlers run on a device. It still reads the rings, keeps the tables and routes
 * the outputs. It hands the device a job with the calls of one batch or of one step of a sweep, and
 * changes nothing of the shard until that comes back. A shard has one job at a time. */
#ifndef RK_ENGINE_CPU_OFFLOAD_H
#define RK_ENGINE_CPU_OFFLOAD_H

#include "device/module.h"

struct rk_simd_executor;

/* How long a job should take at most. That is longer than a batch on the host, as a job has the
 * cost of its trip to spread. */
enum { RK_JOB_NS = 2000000 };

enum rk_job_state {
    RK_JOB_NONE, /* or it has come back */
    RK_JOB_RUNNING,
    RK_JOB_LOST /* with the engine, so the shard does nothing more here */
};

/* Only the worker calls these. */
struct rk_offload {
    /* Returns how many of the messages the job has: those before the first new key without room. */
    uint32_t (*start_batch)(struct rk_simd_executor *executor, const struct rk_batch *batch);
    /* Once it has come back: does to the shard and the batch what an rk_batch_fn would have. */
    struct rk_batch_result (*take_batch)(struct rk_simd_executor *executor,
                                         const struct rk_batch *batch);

    /* Hooks are added to a job, and later taken from it, one by one and in the same order. */
    void (*begin_hooks)(struct rk_simd_executor *executor, uint32_t most);
    void (*add_hook)(struct rk_simd_executor *executor, uint32_t event, const void *state,
                     const struct rk_call *call);
    void (*start_hooks)(struct rk_simd_executor *executor);
    int32_t (*take_hook)(struct rk_simd_executor *executor, void *state, void *out,
                         struct rk_call *call);

    enum rk_job_state (*poll)(struct rk_simd_executor *executor);

    /* While no job of the worker runs. A failure loses the engine. */
    int (*upload_params)(struct rk_simd_executor *executor);
};

/* A batch whose handlers have still to run. */
struct rk_open_batch {
    struct rk_batch batch;
    struct rk_input *input;
    uint64_t began;          /* in cycles */
    uint32_t marks, waiting; /* as scan() found them */
    bool in_place;
};

/* How long a worker naps if a job has run for this long. That adds at most an eighth to it. */
static inline int64_t rk_job_nap_ns(int64_t waited_ns)
{
    return RK_MIN(RK_MAX(waited_ns / 8, 10 * RK_US), RK_MS);
}

/* Returns once the job is back or lost. The engine is lost if it takes too long. */
enum rk_job_state rk_offload_await(struct rk_simd_executor *executor);

#endif
