/* gemm on every SM, beside cuBLAS on every SM. Both stream jobs over the same device memory. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "cases/cases.h"
#include "gpu/contenders.h"
#include "gpu/device.h"
#include "harness/cpus.h"
#include "harness/fail.h"
#include "harness/jobs.h"

enum { THROUGH_RK, CUBLAS };
enum { CALLS_IN_FLIGHT = 16, CUBLAS_OP_N = 0 };
enum { CUBLAS_DEFAULT_MATH = 0 }; /* which keeps single precision: no TF32 */

static struct operands operands;

static struct {
    void *handle, *stream;
    int (*create)(void **handle);
    int (*destroy)(void *handle);
    int (*set_stream)(void *handle, void *stream);
    int (*set_math_mode)(void *handle, int mode);
    int (*sgemm)(void *handle, int transpose_a, int transpose_b, int m, int n, int k,
                 const float *alpha, uint64_t a, int lda, uint64_t b, int ldb, const float *beta,
                 uint64_t c, int ldc);
} cublas;

#define CUBLAS_CALL(call, ...) check_cublas(#call, cublas.call(__VA_ARGS__))

static void check_cublas(const char *call, int status)
{
    if (status)
        fail("cuBLAS's %s failed with status %d", call, status);
}

static void find(void *library, const char *name, void *function)
{
    void *address = dlsym(library, name);
    if (!address)
        fail("cuBLAS lacks %s", name);
    memcpy(function, &address, sizeof address);
}

/* Returns what it needs and lacks, or NULL. */
static const char *open_cublas(void)
{
    if (settings.simulated)
        return "a physical GPU";
    /* The first keeps it from TF32 whatever the mode, and the second from emulation by BF16. */
    if (setenv("NVIDIA_TF32_OVERRIDE", "0", 1) || unsetenv("CUBLAS_EMULATE_SINGLE_PRECISION"))
        fail_call("setenv", errno);
    void *library = dlopen("libcublas.so.13", RTLD_NOW | RTLD_NODELETE);
    if (!library)
        return "libcublas.so.13 on the library path";
    find(library, "cublasCreate_v2", &cublas.create);
    find(library, "cublasDestroy_v2", &cublas.destroy);
    find(library, "cublasSetStream_v2", &cublas.set_stream);
    find(library, "cublasSetMathMode", &cublas.set_math_mode);
    find(library, "cublasSgemm_v2", &cublas.sgemm);
    cublas.stream = open_stream();
    CUBLAS_CALL(create, &cublas.handle);
    CUBLAS_CALL(set_stream, cublas.handle, cublas.stream);
    CUBLAS_CALL(set_math_mode, cublas.handle, CUBLAS_DEFAULT_MATH);
    return NULL;
}

/* It takes columns for rows, so it is asked for B A. */
static void launch_products(void *context, uint64_t first, size_t count)
{
    (void)context;
    const rk_workload_job job = operands.spec.job;
    const int rows = (int)job.rows, columns = (int)job.columns, depth = (int)job.depth;
    const float one = 1, zero = 0;
    for (uint64_t number = first; number < first + count; number++)
        CUBLAS_CALL(sgemm, cublas.handle, CUBLAS_OP_N, CUBLAS_OP_N, columns, rows, depth, &one,
                    operands.buffers[1].device, columns, operands.buffers[0].device, depth, &zero,
                    operands.buffers[RK_WORKLOAD_RESULTS].device, columns);
}

static void await_products(void *context, uint64_t first, size_t count)
{
    (void)context;
    (void)first;
    (void)count;
    CU(cuStreamSynchronize, cublas.stream);
}

static void play(int variant, double *figures)
{
    double rate;
    CU(cuMemsetD8Async, operands.buffers[RK_WORKLOAD_RESULTS].device, 0xff,
       operands.needs.result_floats * sizeof(float), NULL);
    CU(cuStreamSynchronize, NULL);
    if (variant == CUBLAS) {
        pin_to_seat(CLIENT_SEAT);
        rate = time_flow(&(struct flow){ launch_products, await_products, NULL, CALLS_IN_FLIGHT,
                                         CALLS_IN_FLIGHT });
        check_job(&operands, NULL);
    } else {
        struct rig rig = open_gpu_rig(&workload_module, RK_RESIDENT, 0);
        rate = time_jobs(&rig, &operands);
    }
    figures[0] = rate * (double)operands.needs.operations / 1e9;
}

static void compare(const char *name, rk_workload_job job, const char *cublas_needs)
{
    char title[RK_TEXT_SIZE];
    check_rk(make_operands(&(struct operands_spec){ RK_GEMM, job, RK_BACKEND_CUDA }, &operands));
    snprintf(title, sizeof title, "gemm of %u by %u by %u in single precision, on all %u SMs",
             job.rows, job.columns, job.depth, operands.spec.blocks);
    hold_contest(&(struct contest){
        .name = name,
        .title = title,
        .round_ms = 50,
        .seconds = 8,
        .measures = { { "arithmetic", "GFLOP/s", .more_is_better = true } },
        .contenders = {
            [THROUGH_RK] = { "rk", play, THROUGH_RK },
            [CUBLAS] = { "cuBLAS", cublas_needs ? NULL : play, CUBLAS, cublas_needs },
        },
        .targets = { { THROUGH_RK, 0, PEER(CUBLAS), .least = 0.6 } },
    });
    free_operands(&operands);
}

void gpu_gemm_case(void)
{
    open_device();
    const char *cublas_needs = open_cublas();
    if (settings.simulated) {
        compare("gpu-gemm", (rk_workload_job){ 136, 132, 40 }, cublas_needs);
    } else {
        compare("gpu-gemm-1024", (rk_workload_job){ 1024, 1024, 1024 }, cublas_needs);
        compare("gpu-gemm-4096", (rk_workload_job){ 4096, 4096, 4096 }, cublas_needs);
    }
    if (!cublas_needs) {
        CUBLAS_CALL(destroy, cublas.handle);
        CU(cuStreamDestroy, cublas.stream);
    }
    close_device();
}
