/* The actor type `gemm`: the product of two matrices. Link OpenBLAS. See jobs.h. */
#ifndef RK_WORKLOADS_GEMM_H
#define RK_WORKLOADS_GEMM_H

#include "detail/blas.h"

/* A GPU block's tile of the result, and the slices of the inputs that it keeps on chip. */
enum { RK_GEMM_ROWS = 128, RK_GEMM_COLUMNS = 128, RK_GEMM_SLICE = 16 };

struct rk_gemm_chip {
    float a[2][RK_GEMM_ROWS][RK_GEMM_SLICE + 4]; /* the padding spreads rows over the banks */
    float b[2][RK_GEMM_SLICE][RK_GEMM_COLUMNS];
};

#if RK_ON_OPENCL
RK_INLINE void rk_gemm_run(const struct rk_task *task)
{
    rk_product_run((struct rk_product){ task->rows, task->columns, task->depth,
                                        .a = { task->a, task->depth, 1 },
                                        .b = { task->b, task->columns, 1 }, .scale = 1,
                                        .to = task->result, .to_down = task->columns });
}
#elif RK_ON_GPU
#include "detail/gemm.cuh"
#else
/* The library tiles for the caches itself, and packs all of B again for each band. */
enum { RK_GEMM_BAND = 1024 };

RK_INLINE void rk_gemm_run(const struct rk_task *task)
{
    const int columns = task->columns, depth = task->depth;
    for (int row = 0; row < task->rows; row += RK_GEMM_BAND) {
        int rows = RK_MIN(task->rows - row, RK_GEMM_BAND);
        rk_tile tile = rk_task_tile_start(task, RK_TILE_MACRO, row / RK_GEMM_BAND, 0);
        RK_SGEMM(CblasRowMajor, CblasNoTrans, CblasNoTrans, rows, columns, depth, 1,
                 task->a + (size_t)row * depth, depth, task->b, columns, 0,
                 task->result + (size_t)row * columns, columns);
        rk_task_tile_stop(task, tile, (uint64_t)rows * columns,
                          (uint64_t)2 * rows * columns * depth);
    }
}
#endif

RK_WORKLOAD_ACTOR(gemm)
{
    struct rk_task task;
    int status = rk_task_begin(rk_call_, RK_GEMM, params, in, &task);
    if (status)
        return status;
    rk_count_work(task.operations, task.bytes);
#if RK_ON_GPU && !RK_ON_OPENCL
    uint32_t checksum = rk_gemm_run(&task);
    rk_mark_reduce();
#else
    rk_gemm_run(&task);
    rk_mark_reduce();
    uint32_t checksum = rk_task_checksum(&task, 0, task.rows * task.columns);
#endif
    rk_task_reply(&task, checksum, out);
    return 1;
}
RK_WORKLOAD_TRAITS(gemm, .least_blocks = 1, .scratch = RK_TASK_SCRATCH,
                   .gpu_local = sizeof(struct rk_gemm_chip));

RK_ON_ATTACH(gemm)
{
    rk_blas_attach();
    return 0;
}

#endif
