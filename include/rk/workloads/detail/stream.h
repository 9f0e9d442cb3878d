/* One pass over arrays, for bandwidth and elementwise. Macro tiles are runs of elements. */
#ifndef RK_WORKLOADS_DETAIL_STREAM_H
#define RK_WORKLOADS_DETAIL_STREAM_H

#include "task.h"

RK_INLINE float rk_stream_apply(rk_workload workload, float a, float b, float c)
{
    if (workload == RK_BANDWIDTH)
        return a + 3 * b;
    float sum = a * b + c;
    return sum < 0 ? 0 : sum;
}

#if RK_ON_OPENCL
enum { RK_STREAM_TILE = RK_WORKLOAD_MAX_FLOATS }; /* tiles are not timed, so one is enough */

RK_INLINE uint32_t rk_stream_tile(const struct rk_task *task, rk_workload workload, int first,
                                  int count)
{
    uint32_t checksum = 0;
    RK_IMPL_MY_SHARE(index, count) {
        const int at = first + index;
        const float third = workload == RK_BANDWIDTH ? 0 : task->c[at];
        const float value = task->result[at] =
            rk_stream_apply(workload, task->a[at], task->b[at], third);
        checksum += rk_task_term(value, at);
    }
    return checksum;
}
#elif RK_ON_GPU
/* A block is alone on its SM, so each thread needs many loads in flight. */
enum { RK_STREAM_LOADS = 8, RK_STREAM_TILE = 4 * RK_STREAM_LOADS * RK_TASK_THREADS };

RK_INLINE uint32_t rk_stream_tile(const struct rk_task *task, rk_workload workload, int first,
                                  int count)
{
    uint32_t checksum = 0;
    const int whole = count / 4 * 4, own = 4 * task->thread;
    float4 a[RK_STREAM_LOADS], b[RK_STREAM_LOADS], c[RK_STREAM_LOADS] = {};
    rk_load_run(task, a, task->a + first, whole);
    rk_load_run(task, b, task->b + first, whole);
    if (workload != RK_BANDWIDTH)
        rk_load_run(task, c, task->c + first, whole);
    float *to = rk_in_global(task->result + first + own);
    RK_UNROLLED(at, RK_STREAM_LOADS) {
        const int offset = 4 * at * RK_TASK_THREADS;
        const float4 quad = { rk_stream_apply(workload, a[at].x, b[at].x, c[at].x),
                              rk_stream_apply(workload, a[at].y, b[at].y, c[at].y),
                              rk_stream_apply(workload, a[at].z, b[at].z, c[at].z),
                              rk_stream_apply(workload, a[at].w, b[at].w, c[at].w) };
        if (own + offset < whole) {
            rk_quad(to + offset) = quad;
            checksum += rk_task_terms(quad, first + own + offset);
        }
    }
    if (whole + (int)task->thread < count) {
        const int at = first + whole + task->thread;
        const float third = workload == RK_BANDWIDTH ? 0 : task->c[at];
        const float value = task->result[at] =
            rk_stream_apply(workload, task->a[at], task->b[at], third);
        checksum += rk_task_term(value, at);
    }
    return checksum;
}
#else
enum { RK_STREAM_TILE = 1 << 16 };

RK_INLINE uint32_t rk_stream_tile(const struct rk_task *task, rk_workload workload, int first,
                                  int count)
{
    const float *a = task->a + first, *b = task->b + first;
    const float *c = workload == RK_BANDWIDTH ? b : task->c + first;
    float *result = task->result + first;
    uint32_t checksum = 0, weight = rk_task_weight(first);
#pragma omp simd reduction(+ : checksum) linear(weight : 2)
    for (int at = 0; at < count; at++) {
        float value = result[at] = rk_stream_apply(workload, a[at], b[at], c[at]);
        checksum += rk_task_bits(value) * weight;
        weight += 2;
    }
    return checksum;
}
#endif

RK_INLINE uint32_t rk_stream_run(const struct rk_task *task, rk_workload workload)
{
    const int elements = task->rows * task->columns;
    uint32_t checksum = 0;
    RK_TASK_EACH_TILE(task, index, rk_task_pieces(elements, RK_STREAM_TILE)) {
        const int first = index * RK_STREAM_TILE, count = RK_MIN(elements - first, RK_STREAM_TILE);
        rk_tile tile = rk_task_tile_start(task, RK_TILE_MACRO, index, 0);
        checksum += rk_stream_tile(task, workload, first, count);
        rk_task_tile_stop(task, tile, count, (uint64_t)count * (workload == RK_BANDWIDTH ? 2 : 3));
    }
    return checksum;
}

#endif
