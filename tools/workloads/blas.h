/* OpenBLAS, loaded only by the commands that need it: linked, it would start threads in all. */
#ifndef WORKLOADS_BLAS_H
#define WORKLOADS_BLAS_H

#include <rk/device/base.h>

enum { CblasRowMajor = 101, CblasNoTrans = 111, CblasTrans = 112 };

#if !RK_ON_OPENCL /* which has no pointers to functions */
/* cblas_sgemm, once loaded. */
extern void (*blas_sgemm)(int order, int transpose_a, int transpose_b, int m, int n, int k,
                          float alpha, const float *a, int lda, const float *b, int ldb, float beta,
                          float *c, int ldc);
#endif

/* Loads it with one thread and, unless OPENBLAS_CORETYPE says otherwise, with the widest kernel
 * that the CPU runs. The first call sets environment variables for a moment, so make it before
 * other threads start. -ELIBACC: it is not installed, as rk_last_error() explains. */
int load_blas(void);

/* The kernel that it really runs, such as "Haswell"; NULL until it is loaded. */
const char *blas_kernel(void);

#endif
