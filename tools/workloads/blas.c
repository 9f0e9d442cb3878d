#include "workloads/blas.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "workloads/refuse.h"

#define THREADS "OPENBLAS_NUM_THREADS"
#define KERNEL "OPENBLAS_CORETYPE"

__typeof__(blas_sgemm) blas_sgemm;

static const char *kernel;

/* OpenBLAS goes by the CPU's model, and gives one that is newer than itself a narrow kernel. */
static const char *widest_kernel(void)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512dq"))
        return "SkylakeX";
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return "Haswell";
#endif
    return NULL;
}

/* It reads the environment only as it loads. What the user set is put back. */
static int open_library(void **library)
{
    const char *chosen = getenv(KERNEL) ? NULL : widest_kernel(), *given = getenv(THREADS);
    char *threads = given ? strdup(given) : NULL;
    int failed =
        (given && !threads) || setenv(THREADS, "1", 1) || (chosen && setenv(KERNEL, chosen, 1));
    if (!failed)
        *library = dlopen("libopenblas.so.0", RTLD_NOW | RTLD_NODELETE);
    failed |= threads ? setenv(THREADS, threads, 1) : unsetenv(THREADS);
    failed |= chosen && unsetenv(KERNEL);
    free(threads);
    return failed ? refuse(-ENOMEM, "there is no memory for OpenBLAS's settings") : 0;
}

int load_blas(void)
{
    void *library = NULL;
    if (blas_sgemm)
        return 0;
    int status = open_library(&library);
    if (status)
        return status;
    char *(*get_kernel)(void) =
        library ? (char *(*)(void))dlsym(library, "openblas_get_corename") : NULL;
    if (!get_kernel || !(blas_sgemm = (__typeof__(blas_sgemm))dlsym(library, "cblas_sgemm")))
        return refuse(-ELIBACC, "gemm and attention need OpenBLAS (%s); install libopenblas0",
                      dlerror());
    kernel = get_kernel();
    return 0;
}

const char *blas_kernel(void)
{
    return kernel;
}
