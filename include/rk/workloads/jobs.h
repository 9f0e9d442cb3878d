/* The messages and params of the six workloads, for the program that sends them jobs.
 * docs/examples.md is the manual.
 *
 * Arrays hold floats, row after row, without padding. Buffers 0 to 2 of the actor are the inputs,
 * which all its shards only read. Buffer 3 holds the results, in slots: a message's key is the slot
 * that it writes. One key always goes to one shard, so no two jobs write a slot at once. */
#ifndef RK_WORKLOADS_JOBS_H
#define RK_WORKLOADS_JOBS_H

#include <rk/device/base.h>

typedef enum rk_workload {
    RK_GEMM,        /* [rows][depth] times [depth][columns] */
    RK_CONV2D,      /* a [depth][depth] filter at each place where it fits in [rows][columns] */
    RK_ATTENTION,   /* queries [rows][depth] over keys and values, each [columns][depth] */
    RK_BANDWIDTH,   /* a + 3 b, each [rows][columns] */
    RK_ELEMENTWISE, /* max(a b + c, 0), each [rows][columns] */
    RK_REDUCTION    /* the sum of [rows][columns] */
} rk_workload;

#define RK_WORKLOADS 6
#define RK_WORKLOAD_INPUTS 3
#define RK_WORKLOAD_RESULTS 3 /* the index of their buffer */
#define RK_WORKLOAD_BUFFERS 4 /* all must be bound; one that is not read may repeat another */

#define RK_WORKLOAD_MAX_FLOATS (UINT64_C(1) << 30) /* in one array */
#define RK_CONV2D_MAX_DEPTH 15
#define RK_ATTENTION_MAX_DEPTH 128

/* The last three workloads ignore `depth`. */
typedef struct rk_workload_job {
    uint32_t rows, columns, depth;
} rk_workload_job;

typedef struct rk_workload_reply {
    uint32_t checksum; /* of the result: see rk_workload_checksum() */
    float first;       /* its first element, which is all of a reduction's */
} rk_workload_reply;

/* What the buffers hold. Each of them, and each slot, starts at a multiple of 16 bytes. */
typedef struct rk_workload_params {
    uint64_t input_floats[RK_WORKLOAD_INPUTS];
    uint64_t slot_floats;
    uint64_t slots;
} rk_workload_params;

typedef struct rk_workload_needs {
    uint64_t input_floats[RK_WORKLOAD_INPUTS]; /* 0 for a buffer that is not read */
    uint64_t result_floats;
    uint64_t operations; /* a multiply-add counts as two */
    uint64_t bytes;      /* of its inputs and its result, each counted once */
} rk_workload_needs;

#if !RK_ON_OPENCL /* where no ordinary pointer can point at a string literal */
/* Also the name of its actor type. NULL if there is no such workload. */
static inline const char *rk_workload_name(rk_workload workload)
{
    static const char *const names[RK_WORKLOADS] = { "gemm",      "conv2d",      "attention",
                                                     "bandwidth", "elementwise", "reduction" };
    return (unsigned)workload < RK_WORKLOADS ? names[workload] : NULL;
}
#endif

/* -EINVAL: a size is 0, or the filter is larger than the image. -E2BIG: past a limit above. */
RK_FOLDABLE int rk_workload_measure(rk_workload workload, rk_workload_job job,
                                    rk_workload_needs *needs)
{
    const uint64_t rows = job.rows, columns = job.columns, depth = job.depth;
    uint64_t first = rows * columns, second = 0, third = 0, result = first, operations = 0;
    if (!first || (!depth && workload < RK_BANDWIDTH))
        return -EINVAL;
    switch (workload) {
    case RK_GEMM:
        first = rows * depth;
        second = depth * columns;
        operations = 2 * result * depth;
        break;
    case RK_CONV2D:
        if (depth > rows || depth > columns)
            return -EINVAL;
        if (depth > RK_CONV2D_MAX_DEPTH)
            return -E2BIG;
        second = depth * depth;
        result = (rows - depth + 1) * (columns - depth + 1);
        operations = 2 * result * second;
        break;
    case RK_ATTENTION:
        if (depth > RK_ATTENTION_MAX_DEPTH)
            return -E2BIG;
        first = result = rows * depth;
        second = third = columns * depth;
        operations = 4 * first * columns;
        break;
    case RK_BANDWIDTH:
        second = first;
        operations = 2 * first;
        break;
    case RK_ELEMENTWISE:
        second = third = first;
        operations = 3 * first;
        break;
    case RK_REDUCTION:
        result = 1;
        operations = first;
        break;
    default:
        return -EINVAL;
    }
    if (RK_MAX(RK_MAX(first, second), result) > RK_WORKLOAD_MAX_FLOATS)
        return -E2BIG;
    needs->input_floats[0] = first;
    needs->input_floats[1] = second;
    needs->input_floats[2] = third;
    needs->result_floats = result;
    needs->operations = operations;
    needs->bytes = (first + second + third + result) * sizeof(float);
    return 0;
}

/* The usual job for a size in elements. Matrices, images and attention's scores are the largest
 * square of at most that many; the filter is 5 by 5 if that fits, and a query has 64 elements. */
static inline rk_workload_job rk_workload_job_of_size(rk_workload workload, uint32_t elements)
{
    rk_workload_job job = { 1, elements, 0 };
    if (workload >= RK_BANDWIDTH)
        return job;
    uint32_t side = 0;
    for (uint32_t bit = 1u << 15; bit; bit /= 2)
        side += (side + bit) * (side + bit) <= elements ? bit : 0;
    job.rows = job.columns = side;
    job.depth = workload == RK_GEMM ? side : workload == RK_CONV2D ? RK_MIN(side, 5u) : 64;
    return job;
}

/* The sum, modulo 2^32, of each element's bits times twice its index plus one. */
static inline uint32_t rk_workload_checksum(const float *result, size_t floats)
{
    uint32_t checksum = 0;
    for (size_t at = 0; at < floats; at++) {
        uint32_t bits;
        memcpy(&bits, result + at, sizeof bits);
        checksum += bits * (2 * (uint32_t)at + 1);
    }
    return checksum;
}

#endif
