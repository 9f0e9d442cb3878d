/* Matrix products on SIMD workers. A module may define RK_SGEMM as another function like
 * cblas_sgemm. It then declares the Cblas constants, and keeps that function on one thread. */
#ifndef RK_WORKLOADS_DETAIL_BLAS_H
#define RK_WORKLOADS_DETAIL_BLAS_H

#include "task.h"

#if RK_ON_OPENCL
#include "product_opencl.h"
#endif

#if RK_ON_GPU || defined(RK_SGEMM)
RK_INLINE void rk_blas_attach(void)
{
}
#else
#include <cblas.h>
#define RK_SGEMM cblas_sgemm

/* The workers are the threads. This holds for the whole process. */
RK_INLINE void rk_blas_attach(void)
{
    openblas_set_num_threads(1);
}
#endif

#endif
