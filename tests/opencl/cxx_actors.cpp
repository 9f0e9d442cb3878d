/* A module that OpenCL refuses, as it is C++. */
#include <rk/actor.h>

RK_LANE_ACTOR(scale, rk_none, rk_none, float, float)
{
    *out = 2 * *in;
    return 1;
}

RK_MODULE(cxx_actors, scale);
