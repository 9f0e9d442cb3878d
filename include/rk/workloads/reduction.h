/* The actor type `reduction`: the sum of an array. Short runs are added in single precision and
 * their sums in double, so the error does not grow with the size. An OpenCL device may lack
 * doubles, so there each addition's rounding error is carried into the next. See jobs.h. */
#ifndef RK_WORKLOADS_REDUCTION_H
#define RK_WORKLOADS_REDUCTION_H

#include "detail/task.h"

#if RK_ON_OPENCL
/* This work-item's part, by Kahan's method. An infinite sum has no error to carry. */
RK_INLINE float rk_reduction_share(const float *array, int count)
{
    float sum = 0, excess = 0;
    RK_IMPL_MY_SHARE(at, count) {
        const float term = array[at] - excess, next = sum + term;
        excess = isfinite(next) ? next - sum - term : 0;
        sum = next;
    }
    return sum;
}
#elif RK_ON_GPU
/* A block is alone on its SM, so each thread needs many loads in flight. */
enum { RK_REDUCTION_LOADS = 8, RK_REDUCTION_TILE = 4 * RK_REDUCTION_LOADS * RK_TASK_THREADS };

RK_INLINE double rk_reduction_tile(const struct rk_task *task RK_UNUSED, const float *run,
                                   int count)
{
    const int whole = count / 4 * 4;
    float4 quads[RK_REDUCTION_LOADS];
    rk_load_run(task, quads, run, whole);
    float sum = whole + (int)task->thread < count ? run[whole + task->thread] : 0;
    RK_UNROLLED(at, RK_REDUCTION_LOADS)
        sum += (quads[at].x + quads[at].y) + (quads[at].z + quads[at].w);
    return sum;
}
#else
/* Enough separate sums that no addition waits for the one before. */
enum { RK_REDUCTION_LANES = 64, RK_REDUCTION_TILE = 1 << 15 };

RK_INLINE double rk_reduction_tile(const struct rk_task *task RK_UNUSED, const float *run,
                                   int count)
{
    float sums[RK_REDUCTION_LANES] = { 0 };
    const float *end = run + count;
    for (; end - run >= RK_REDUCTION_LANES; run += RK_REDUCTION_LANES)
#pragma omp simd
        for (int at = 0; at < RK_REDUCTION_LANES; at++)
            sums[at] += run[at];
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int at = 0; at < RK_REDUCTION_LANES; at++)
        sum += sums[at];
    while (run < end)
        sum += *run++;
    return sum;
}
#endif

RK_WORKLOAD_ACTOR(reduction)
{
    struct rk_task task;
    int status = rk_task_begin(rk_call_, RK_REDUCTION, params, in, &task);
    if (status)
        return status;
    rk_count_work(task.operations, task.bytes);
    const int elements = task.rows * task.columns;
#if RK_ON_OPENCL
    float sum = rk_reduction_share(task.a, elements);
#else
    double sum = 0;
    RK_TASK_EACH_TILE(&task, index, rk_task_pieces(elements, RK_REDUCTION_TILE)) {
        const int first = index * RK_REDUCTION_TILE;
        const int count = RK_MIN(elements - first, RK_REDUCTION_TILE);
        rk_tile tile = rk_task_tile_start(&task, RK_TILE_MACRO, index, 0);
        sum += rk_reduction_tile(&task, task.a + first, count);
        rk_task_tile_stop(&task, tile, count, count);
    }
#endif
    rk_mark_reduce();
#if RK_ON_GPU
    sum = rk_task_total(&task, sum);
    if (!rk_team_leader(rk_call_))
        return 1;
#endif
    out->first = task.result[0] = (float)sum;
    out->checksum = rk_task_term((float)sum, 0);
    return 1;
}
RK_WORKLOAD_TRAITS(reduction, .scratch = RK_TASK_SCRATCH);

#endif
