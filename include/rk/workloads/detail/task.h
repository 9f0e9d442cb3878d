/* What the workloads' handlers share: checking a job, timing tiles and replying. */
#ifndef RK_WORKLOADS_DETAIL_TASK_H
#define RK_WORKLOADS_DETAIL_TASK_H

#include <rk/actor.h>
#include <rk/workloads/jobs.h>

/* A shard's blocks on the GPU, unless rk_actor_opts.blocks says otherwise. Any GPU has this many.
 */
#define RK_WORKLOAD_BLOCKS 8

/* Each block's part of a sum, which may be a double. */
#define RK_TASK_SCRATCH (RK_MOST_BLOCKS * sizeof(uint64_t))

/* Never used. Having state is what makes the runtime keep each key, and so its slot, on one shard.
 */
typedef struct rk_workload_state {
    char unused;
} rk_workload_state;

#define RK_WORKLOAD_ACTOR(name)            \
    RK_BUFFERS(name, RK_WORKLOAD_BUFFERS); \
    RK_TEAM_ACTOR(name, rk_workload_params, rk_workload_state, rk_workload_job, rk_workload_reply)

/* A short job is refused, and a reply is written whole. */
#define RK_WORKLOAD_TRAITS(name, ...)                                        \
    RK_TRAITS(name, .blocks = RK_WORKLOAD_BLOCKS, .reads_only_length = true, \
              .writes_whole_outputs = true, __VA_ARGS__)

/* A job that is known to fit its buffers. */
struct rk_task {
    struct rk_call *call;
    const float *a, *b, *c;
    float *result;
    int rows, columns, depth;
    uint32_t thread;
    uint64_t operations, bytes;
};

RK_INLINE bool rk_task_is_aligned(const void *array)
{
    return (uintptr_t)array % 16 == 0;
}

RK_INLINE int rk_task_check_buffers(const struct rk_task *task, const rk_workload_needs *needs,
                                    const rk_workload_params *params)
{
    if (needs->input_floats[0] > params->input_floats[0] ||
        needs->input_floats[1] > params->input_floats[1] ||
        needs->input_floats[2] > params->input_floats[2] ||
        needs->result_floats > params->slot_floats)
        return -ENOBUFS;
    if (task->call->key >= params->slots)
        return -ERANGE;
    if (!rk_task_is_aligned(task->a) || (needs->input_floats[1] && !rk_task_is_aligned(task->b)) ||
        (needs->input_floats[2] && !rk_task_is_aligned(task->c)) ||
        !rk_task_is_aligned(task->result) || (params->slots > 1 && params->slot_floats % 4))
        return -ENXIO;
    return 0;
}

/* Fills `task` even if it fails: ptxas takes a value that one path leaves unset to be live all
 * through the kernel's loop, and runs out of registers. */
RK_INLINE int rk_task_begin(struct rk_call *call, rk_workload workload,
                            const rk_workload_params *params, const rk_workload_job *job,
                            struct rk_task *task)
{
    rk_workload_needs needs = RK_ZERO;
    int status =
        call->length == sizeof *job ? rk_workload_measure(workload, *job, &needs) : -EMSGSIZE;
    call->forget = true; /* so the table never fills */
    task->call = call;
    task->a = (const float *)call->buffers[0];
    task->b = (const float *)call->buffers[1];
    task->c = (const float *)call->buffers[2];
    task->result = (float *)call->buffers[RK_WORKLOAD_RESULTS];
    task->rows = status ? 0 : (int)job->rows;
    task->columns = status ? 0 : (int)job->columns;
    task->depth = status ? 0 : (int)job->depth;
    task->operations = needs.operations;
    task->bytes = needs.bytes;
#if RK_ON_GPU && !RK_ON_OPENCL
    /* This adds 0, which the compiler cannot know. Otherwise it hoists all that each workload
     * derives from the thread's index out of the kernel's loop, with the same effect. */
    task->thread = (threadIdx.x + (job->rows >> 31)) % RK_LEAST_THREADS;
#endif
    if (!status)
        status = rk_task_check_buffers(task, &needs, params);
    if (!status)
        task->result += call->key * params->slot_floats;
    return status;
}

RK_INLINE uint32_t rk_task_bits(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

RK_INLINE uint32_t rk_task_weight(int at)
{
    return 2 * (uint32_t)at + 1;
}

/* One element's term of rk_workload_checksum(). Integer sums do not depend on their order. */
RK_INLINE uint32_t rk_task_term(float value, int at)
{
    return rk_task_bits(value) * rk_task_weight(at);
}

RK_INLINE int rk_task_pieces(int whole, int piece)
{
    return (int)(((uint32_t)whole + (uint32_t)piece - 1) / (uint32_t)piece);
}

#if RK_ON_OPENCL
#include "task_opencl.h"
#elif RK_ON_GPU
#include "task.cuh"
#else
#define RK_TASK_TIMES true
#define RK_TASK_EACH_TILE(task, tile, tiles) for (int tile = 0; tile < (tiles); tile++)

RK_INLINE uint32_t rk_task_checksum(const struct rk_task *task, int first, int end)
{
    uint32_t checksum = 0;
#pragma omp simd reduction(+ : checksum)
    for (int at = first; at < end; at++)
        checksum += rk_task_term(task->result[at], at);
    return checksum;
}

RK_INLINE void rk_task_reply(const struct rk_task *task, uint32_t checksum, rk_workload_reply *out)
{
    out->checksum = checksum;
    out->first = task->result[0];
}
#endif

RK_INLINE rk_tile rk_task_tile_start(const struct rk_task *task, rk_tile_level level, int row,
                                     int column)
{
    const struct rk_call *rk_call_ RK_UNUSED = task->call;
    return rk_tile_start(level, row, column);
}

RK_INLINE void rk_task_tile_stop(const struct rk_task *task, rk_tile tile, uint64_t elements,
                                 uint64_t operations)
{
    const struct rk_call *rk_call_ RK_UNUSED = task->call;
    rk_tile_stop_if(RK_TASK_TIMES, tile, elements, operations);
}

#endif
