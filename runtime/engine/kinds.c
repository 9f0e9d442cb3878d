#include "engine/kinds.h"

#include "engine/cpu/simd.h"
#include "engine/cuda/cuda.h"
#include "engine/opencl/opencl.h"

const struct rk_engine_kind rk_engine_kinds[] = {
    { RK_BACKEND_SIMD, "simd", "SIMD", false, rk_simd_open },
    { RK_BACKEND_CUDA, "cuda", "CUDA", true, rk_cuda_open, true },
    { RK_BACKEND_OPENCL, "opencl", "OpenCL", true, rk_opencl_open, .finds_gpu = true },
    { 0 }
};

const struct rk_engine_kind *rk_engine_kind_of(rk_backend backend)
{
    for (const struct rk_engine_kind *kind = rk_engine_kinds; kind->name; kind++)
        if (kind->backend == backend)
            return kind;
    return NULL;
}

const char *rk_backend_name(rk_backend backend)
{
    const struct rk_engine_kind *kind = rk_engine_kind_of(backend);
    return kind ? kind->name : backend == RK_BACKEND_AUTO ? "auto" : "unknown";
}
