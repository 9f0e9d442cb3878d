/* A module that OpenCL refuses, as its handler reads a variable that the program may set. */
#include <rk/actor.h>

static const struct {
    float by;
} first = { 2 }, second = { 3 };

int unread, *unread_too[2];
float factors[2] = { 1, 2 };

RK_LANE_ACTOR(scale, rk_none, rk_none, float, float)
{
    *out = first.by * second.by * factors[1] * *in;
    return 1;
}

RK_MODULE(global_actors, scale);
