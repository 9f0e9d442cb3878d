/* The actor type `conv2d`: a square filter over one image, not flipped and without padding, as
 * neural networks apply it. See jobs.h. */
#ifndef RK_WORKLOADS_CONV2D_H
#define RK_WORKLOADS_CONV2D_H

#include "detail/task.h"

/* A GPU block's tile of the result, and the part of the image that it keeps on chip. */
enum { RK_CONV2D_ROWS = 32, RK_CONV2D_COLUMNS = 128, RK_CONV2D_BORDER = 16 };

struct rk_conv2d_chip {
    float image[RK_CONV2D_ROWS + RK_CONV2D_BORDER][RK_CONV2D_COLUMNS + RK_CONV2D_BORDER];
    float filter[RK_CONV2D_BORDER][RK_CONV2D_BORDER];
};

#if RK_ON_OPENCL
RK_INLINE uint32_t rk_conv2d_run(const struct rk_task *task)
{
    const int side = task->depth, height = task->rows - side + 1, width = task->columns - side + 1;
    uint32_t checksum = 0;
    RK_IMPL_MY_SHARE(at, height * width) {
        const float *corner = task->a + at / width * task->columns + at % width;
        float sum = 0;
        for (int down = 0; down < side; down++)
            for (int across = 0; across < side; across++)
                sum += task->b[down * side + across] * corner[down * task->columns + across];
        task->result[at] = sum;
        checksum += rk_task_term(sum, at);
    }
    return checksum;
}
#elif RK_ON_GPU
#include "detail/conv2d.cuh"
#else
/* Spelt as vectors, because gcc keeps arrays of sums in memory across these nested loops. */
#ifdef __x86_64__
typedef float rk_conv2d_vector __attribute__((vector_size(32), aligned(4), may_alias));
#else
typedef float rk_conv2d_vector __attribute__((vector_size(16), aligned(4), may_alias));
#endif

/* A patch is two rows of sums: twelve registers, and each load of the image feeds two. */
enum {
    RK_CONV2D_VECTORS = 6,
    RK_CONV2D_PATCH = RK_CONV2D_VECTORS * sizeof(rk_conv2d_vector) / sizeof(float)
};

#define RK_CONV2D_EACH(at) _Pragma("GCC unroll 6") for (int at = 0; at < RK_CONV2D_VECTORS; at++)

RK_INLINE void rk_conv2d_patch(const struct rk_task *task, int row, int column, int width)
{
    const int side = task->depth;
    const float *line = task->a + (size_t)row * task->columns + column, *taps = task->b;
    const rk_conv2d_vector zero = { 0 };
    rk_conv2d_vector upper[RK_CONV2D_VECTORS], lower[RK_CONV2D_VECTORS];
    RK_CONV2D_EACH(at)
        upper[at] = lower[at] = zero;
    for (int tap = 0; tap < side; tap++)
        RK_CONV2D_EACH(at)
            upper[at] += taps[tap] * ((const rk_conv2d_vector *)(line + tap))[at];
    for (int down = 1; down < side; down++, taps += side) {
        line += task->columns;
        for (int tap = 0; tap < side; tap++)
            RK_CONV2D_EACH(at) {
                const rk_conv2d_vector pixels = ((const rk_conv2d_vector *)(line + tap))[at];
                upper[at] += taps[side + tap] * pixels;
                lower[at] += taps[tap] * pixels;
            }
    }
    line += task->columns;
    for (int tap = 0; tap < side; tap++)
        RK_CONV2D_EACH(at)
            lower[at] += taps[tap] * ((const rk_conv2d_vector *)(line + tap))[at];
    float *to = task->result + (size_t)row * width + column;
    RK_CONV2D_EACH(at) {
        ((rk_conv2d_vector *)to)[at] = upper[at];
        ((rk_conv2d_vector *)(to + width))[at] = lower[at];
    }
}

/* For a last row on its own, and for results narrower than a patch. */
RK_INLINE void rk_conv2d_row(const struct rk_task *task, int row, int width)
{
    float *to = task->result + (size_t)row * width;
    memset(to, 0, width * sizeof *to);
    for (int down = 0; down < task->depth; down++)
        for (int across = 0; across < task->depth; across++) {
            const float *line = task->a + (size_t)(row + down) * task->columns + across;
            const float tap = task->b[down * task->depth + across];
#pragma omp simd
            for (int at = 0; at < width; at++)
                to[at] += tap * line[at];
        }
}

/* Macro tiles are bands of rows, and midi tiles one or two rows. */
RK_INLINE uint32_t rk_conv2d_run(const struct rk_task *task)
{
    const int height = task->rows - task->depth + 1, width = task->columns - task->depth + 1;
    const uint64_t row_operations = (uint64_t)2 * task->depth * task->depth * width;
    uint32_t checksum = 0;
    for (int top = 0; top < height; top += RK_CONV2D_ROWS) {
        const int bottom = RK_MIN(height, top + RK_CONV2D_ROWS);
        rk_tile band = rk_task_tile_start(task, RK_TILE_MACRO, top / RK_CONV2D_ROWS, 0);
        for (int row = top, rows; row < bottom; row += rows) {
            rk_tile tile = rk_task_tile_start(task, RK_TILE_MIDI, row, 0);
            rows = row + 1 < bottom && width >= RK_CONV2D_PATCH ? 2 : 1;
            if (rows == 1)
                rk_conv2d_row(task, row, width);
            /* The last patch overlaps the one before. */
            for (int column = 0; rows == 2 && column < width; column += RK_CONV2D_PATCH)
                rk_conv2d_patch(task, row, RK_MIN(column, width - RK_CONV2D_PATCH), width);
            checksum += rk_task_checksum(task, row * width, (row + rows) * width);
            rk_task_tile_stop(task, tile, (uint64_t)rows * width, rows * row_operations);
        }
        rk_task_tile_stop(task, band, (uint64_t)(bottom - top) * width,
                          (bottom - top) * row_operations);
    }
    return checksum;
}
#endif

RK_WORKLOAD_ACTOR(conv2d)
{
    struct rk_task task;
    int status = rk_task_begin(rk_call_, RK_CONV2D, params, in, &task);
    if (status)
        return status;
    rk_count_work(task.operations, task.bytes);
    uint32_t checksum = rk_conv2d_run(&task);
    rk_mark_reduce();
    rk_task_reply(&task, checksum, out);
    return 1;
}
RK_WORKLOAD_TRAITS(conv2d, .least_blocks = 1, .scratch = RK_TASK_SCRATCH,
                   .gpu_local = sizeof(struct rk_conv2d_chip));

#endif
