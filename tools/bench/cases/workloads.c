/* Workloads on one worker, beside the same arithmetic called directly on that worker's CPU. The
 * peers make no checksum. */
#include <stdio.h>

#include "cases/cases.h"
#include "harness/contest.h"
#include "harness/cpus.h"
#include "harness/fail.h"
#include "harness/jobs.h"
#include "workloads/blas.h"

enum { THROUGH_RK, DIRECT };
enum { ELEMENTS = 1 << 20, LANES = 64 };

static struct operands operands;

static inline __attribute__((always_inline)) void loop(const float *restrict a,
                                                       const float *restrict b,
                                                       const float *restrict c,
                                                       float *restrict result)
{
    if (operands.spec.workload == RK_BANDWIDTH) {
        for (int at = 0; at < ELEMENTS; at++)
            result[at] = a[at] + 3 * b[at];
    } else if (operands.spec.workload == RK_ELEMENTWISE) {
        for (int at = 0; at < ELEMENTS; at++) {
            float sum = a[at] * b[at] + c[at];
            result[at] = sum > 0 ? sum : 0;
        }
    } else {
        /* With one vector of sums, each addition would wait for the last. */
        float sums[LANES] = { 0 }, sum = 0;
        for (const float *run = a; run < a + ELEMENTS; run += LANES)
#pragma omp simd
            for (int at = 0; at < LANES; at++)
                sums[at] += run[at];
        for (int at = 0; at < LANES; at++)
            sum += sums[at];
        *result = sum;
    }
}

#define LOOP(name, target)                                                                 \
    target static void name(void)                                                          \
    {                                                                                      \
        loop(host_input(&operands, 0), host_input(&operands, 1), host_input(&operands, 2), \
             host_result(&operands, 0));                                                   \
    }

LOOP(loop_baseline, )
#ifdef __x86_64__
LOOP(loop_avx2, __attribute__((target("avx2,fma"))))
LOOP(loop_avx512, __attribute__((target("avx512f,avx512vl,fma"))))
#endif

static void widest_loop(void)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512vl"))
        loop_avx512();
    else if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        loop_avx2();
    else
#endif
        loop_baseline();
}

static void call_directly(void *context, uint64_t first, size_t count)
{
    (void)context;
    const int side = (int)operands.spec.job.rows;
    for (uint64_t number = first; number < first + count; number++)
        if (operands.spec.workload == RK_GEMM)
            blas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, side, side, side, 1,
                       host_input(&operands, 0), side, host_input(&operands, 1), side, 0,
                       host_result(&operands, 0), side);
        else
            widest_loop();
}

static void await_nothing(void *context, uint64_t first, size_t count)
{
    (void)context;
    (void)first;
    (void)count;
}

static double time_direct_calls(void)
{
    pin_to_seat(WORKER_SEAT);
    double rate = time_flow(&(struct flow){ call_directly, await_nothing, NULL, 1, 1 });
    check_job(&operands, NULL);
    return rate;
}

static void play(int variant, double *figures)
{
    double rate;
    if (variant == DIRECT) {
        rate = time_direct_calls();
    } else {
        struct rig rig = open_spinning_rig(&workload_module);
        rate = time_jobs(&rig, &operands);
    }
    figures[0] = rate * (double)operands.needs.operations / 1e9;
    figures[1] = rate * (double)operands.needs.bytes / 1e9;
}

static void compare(const char *name, rk_workload workload, uint32_t elements, const char *peer)
{
    struct operands_spec spec = { workload, rk_workload_job_of_size(workload, elements),
                                  RK_BACKEND_SIMD };
    char title[RK_TEXT_SIZE], shape[RK_NAME_SIZE] = "";
    check_rk(make_operands(&spec, &operands));
    if (spec.job.depth)
        snprintf(shape, sizeof shape, " (%u by %u, depth %u)", spec.job.rows, spec.job.columns,
                 spec.job.depth);
    snprintf(title, sizeof title, "%u elements%s, on one worker", elements, shape);
    hold_contest(&(struct contest){
        .name = name,
        .title = title,
        .round_ms = 40,
        .measures = { { "arithmetic", "GFLOP/s", .more_is_better = true }, { "memory", "GB/s", .more_is_better = true } },
        .contenders = {
            [THROUGH_RK] = { "rk", play, THROUGH_RK },
            [DIRECT] = { peer, peer ? play : NULL, DIRECT },
        },
        .targets = { { THROUGH_RK, workload != RK_GEMM, peer ? PEER(DIRECT) : 0, .least = peer ? 0.85 : 0 } },
    });
    free_operands(&operands);
}

static bool lacks_blas(void)
{
    int status = load_blas();
    if (status)
        fprintf(stderr, "rk-bench: not measured: %s\n", rk_last_error());
    return status;
}

void gemm_case(void)
{
    char peer[RK_NAME_SIZE];
    if (lacks_blas())
        return;
    snprintf(peer, sizeof peer, "OpenBLAS, %s kernel", blas_kernel());
    compare("gemm-256", RK_GEMM, 256 * 256, peer);
    compare("gemm-1024", RK_GEMM, 1024 * 1024, peer);
}

void array_loops_case(void)
{
    for (rk_workload workload = RK_BANDWIDTH; workload <= RK_REDUCTION; workload++)
        compare(rk_workload_name(workload), workload, ELEMENTS, "plain loop");
}

void layers_case(void)
{
    compare("conv2d", RK_CONV2D, ELEMENTS, NULL);
    if (!lacks_blas())
        compare("attention", RK_ATTENTION, ELEMENTS, NULL);
}
