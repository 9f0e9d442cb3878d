/* A module as it comes out when the C compiler and nvcc are given different definitions. */
#include <rk/actor.h>

typedef struct samples {
    float values[RK_ON_GPU ? 4 : 8];
} samples;

RK_LANE_ACTOR(copy, rk_none, rk_none, samples, samples)
{
    *out = *in;
    return 1;
}

RK_MODULE(mismatched_module, copy);
