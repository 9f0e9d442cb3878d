#ifdef RK_SGEMM
#include "workloads/blas.h"
#endif

#include <rk/workloads/gemm.h>

RK_LANE_ACTOR(square, rk_none, rk_none, uint32_t, rk_workload_job)
{
    out->rows = out->columns = out->depth = *in;
    return 1;
}

/* More threads than gemm has work for. */
RK_TRAITS(square, .threads = 320);

RK_MODULE(included_module, square, gemm);
