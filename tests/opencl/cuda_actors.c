/* A module that OpenCL refuses, as its GPU code is raw CUDA. */
#include <rk/actor.h>

RK_LANE_ACTOR(scale, rk_none, rk_none, float, float)
{
#if RK_ON_GPU
    asm("add.f32 %0, %1, %1;" : "=f"(*out) : "f"(*in));
#else
    *out = *in + *in;
#endif
    return 1;
}

RK_MODULE(cuda_actors, scale);
