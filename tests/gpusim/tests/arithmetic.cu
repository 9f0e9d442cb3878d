#include "arithmetic.h"

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#define IN_PTX(form, first, second)                                                                \
    ({                                                                                             \
        uint32_t result;                                                                           \
        asm(form " %0, %1, %2;" : "=r"(result) : "r"((uint32_t)(first)), "r"((uint32_t)(second))); \
        result;                                                                                    \
    })

extern "C" __global__ void __launch_bounds__(128) evaluate(struct arithmetic *all)
{
    struct arithmetic *own = &all[blockIdx.x * blockDim.x + threadIdx.x];
    const uint64_t a = own->a, b = own->b, c = own->c;
    const double x = own->x, y = own->y, z = own->z;
    const float f = own->f, g = own->g, h = own->h;
    uint64_t *next_integer = own->integers;
    double *next_float = own->floats;
#define INTEGER(gpu, ...) *next_integer++ = (gpu);
#define FLOAT(gpu, ...) *next_float++ = (gpu);
    INTEGER_CASES(INTEGER, INTEGER)
    FLOAT_CASES(FLOAT, FLOAT)
}
