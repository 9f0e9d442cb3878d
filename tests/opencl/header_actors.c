/* A module that OpenCL refuses, as it includes a header of the host's. */
#include <rk/actor.h>
#include <time.h>

RK_LANE_ACTOR(scale, rk_none, rk_none, float, float)
{
    *out = 2 * *in;
    return 1;
}

RK_MODULE(header_actors, scale);
