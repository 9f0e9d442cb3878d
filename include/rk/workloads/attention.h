/* The actor type `attention`: softmax(Q K' / sqrt(depth)) V, for one head without a mask. The
 * scores are never stored whole: each run of keys rescales what the runs before it gave. Link
 * OpenBLAS. See jobs.h.
 *
 * Macro tiles are runs of queries, midi tiles their runs of keys, and micro tiles those runs'
 * softmax, which counts no operations. */
#ifndef RK_WORKLOADS_ATTENTION_H
#define RK_WORKLOADS_ATTENTION_H

#include "detail/blas.h"

/* A GPU block's tile of the scores. It makes them from slices of Q and K, and then weighs V. */
enum { RK_ATTENTION_QUERIES = 32, RK_ATTENTION_KEYS = 128, RK_ATTENTION_SLICE = 32 };

union rk_attention_chip {
    struct { /* the padding spreads rows over the banks */
        float queries[RK_ATTENTION_QUERIES][RK_ATTENTION_SLICE + 4];
        float keys[RK_ATTENTION_KEYS][RK_ATTENTION_SLICE + 4];
    } scoring;
    struct {
        float weights[RK_ATTENTION_QUERIES][RK_ATTENTION_KEYS];
        float values[RK_ATTENTION_SLICE * RK_ATTENTION_MAX_DEPTH];
    } weighing;
};

/* A SIMD worker's tile, which stays in its second-level cache. OpenCL uses it too. */
enum { RK_ATTENTION_BAND = 128, RK_ATTENTION_RUN = 512 };

struct rk_attention_band {
    float scores[RK_ATTENTION_BAND][RK_ATTENTION_RUN];
    float highest[RK_ATTENTION_BAND], total[RK_ATTENTION_BAND];
};

#if !RK_ON_GPU || RK_ON_OPENCL
RK_INLINE void rk_attention_scale(float *row, int count, float factor)
{
#pragma omp simd
    for (int at = 0; at < count; at++)
        row[at] *= factor;
}

/* Turns a query's scores into weights, and returns the factor for its sums so far. */
RK_INLINE float rk_attention_weigh(struct rk_attention_band *band, int query, int keys)
{
    float *scores = band->scores[query], highest = band->highest[query], total = 0;
#pragma omp simd reduction(max : highest)
    for (int at = 0; at < keys; at++)
        highest = RK_MAX(highest, scores[at]);
#pragma omp simd reduction(+ : total)
    for (int at = 0; at < keys; at++)
        total += scores[at] = expf(scores[at] - highest);
    float factor = expf(band->highest[query] - highest);
    band->highest[query] = highest;
    band->total[query] = band->total[query] * factor + total;
    return factor;
}
#endif

#if RK_ON_OPENCL
#include "detail/attention_opencl.h"
#elif RK_ON_GPU
#include "detail/attention.cuh"
#else
RK_INLINE void rk_attention_attend(const struct rk_task *task, int top, int queries)
{
    struct rk_attention_band *band = (struct rk_attention_band *)task->call->local;
    const int depth = task->depth;
    float *sums = task->result + (size_t)top * depth;
    memset(sums, 0, sizeof *sums * queries * depth);
    for (int query = 0; query < queries; query++) {
        band->highest[query] = -INFINITY;
        band->total[query] = 0;
    }
    for (int left = 0; left < task->columns; left += RK_ATTENTION_RUN) {
        const int keys = RK_MIN(task->columns - left, RK_ATTENTION_RUN), scores = queries * keys;
        const int down = top / RK_ATTENTION_BAND, across = left / RK_ATTENTION_RUN;
        rk_tile run = rk_task_tile_start(task, RK_TILE_MIDI, down, across);
        RK_SGEMM(CblasRowMajor, CblasNoTrans, CblasTrans, queries, keys, depth,
                 1 / sqrtf((float)depth), task->a + (size_t)top * depth, depth,
                 task->b + (size_t)left * depth, depth, 0, band->scores[0], RK_ATTENTION_RUN);
        rk_tile softmax = rk_task_tile_start(task, RK_TILE_MICRO, down, across);
        for (int query = 0; query < queries; query++)
            rk_attention_scale(sums + (size_t)query * depth, depth,
                               rk_attention_weigh(band, query, keys));
        rk_task_tile_stop(task, softmax, scores, 0);
        RK_SGEMM(CblasRowMajor, CblasNoTrans, CblasNoTrans, queries, depth, keys, 1,
                 band->scores[0], RK_ATTENTION_RUN, task->c + (size_t)left * depth, depth, 1, sums,
                 depth);
        rk_task_tile_stop(task, run, scores, (uint64_t)4 * scores * depth);
    }
    for (int query = 0; query < queries; query++)
        rk_attention_scale(sums + (size_t)query * depth, depth, 1 / band->total[query]);
}

RK_INLINE uint32_t rk_attention_run(const struct rk_task *task)
{
    uint32_t checksum = 0;
    for (int top = 0; top < task->rows; top += RK_ATTENTION_BAND) {
        const int queries = RK_MIN(task->rows - top, RK_ATTENTION_BAND);
        const uint64_t scores = (uint64_t)queries * task->columns;
        rk_tile tile = rk_task_tile_start(task, RK_TILE_MACRO, top / RK_ATTENTION_BAND, 0);
        rk_attention_attend(task, top, queries);
        checksum += rk_task_checksum(task, top * task->depth, (top + queries) * task->depth);
        rk_task_tile_stop(task, tile, scores, 4 * scores * task->depth);
    }
    return checksum;
}
#endif

RK_WORKLOAD_ACTOR(attention)
{
    struct rk_task task;
    int status = rk_task_begin(rk_call_, RK_ATTENTION, params, in, &task);
    if (status)
        return status;
    rk_count_work(task.operations, task.bytes);
    uint32_t checksum = rk_attention_run(&task);
    rk_mark_reduce();
    rk_task_reply(&task, checksum, out);
    return 1;
}
RK_WORKLOAD_TRAITS(attention, .least_blocks = 1, .scratch = RK_TASK_SCRATCH,
                   .local = sizeof(struct rk_attention_band),
                   .gpu_local = sizeof(union rk_attention_chip));

RK_ON_ATTACH(attention)
{
    rk_blas_attach();
    return 0;
}

#endif
