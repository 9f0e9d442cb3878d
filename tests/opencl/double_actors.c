/* A module whose only double is a constant. */
#include <rk/actor.h>

RK_LANE_ACTOR(scale, rk_none, rk_none, float, float)
{
    *out = (float)(*in * 2.0);
    return 1;
}

RK_MODULE(double_actors, scale);
