#include <rk/actor.h>

typedef struct {
    alignas(32) float x[3];
} point;

RK_LANE_ACTOR(twice, rk_none, rk_none, int, int)
{
    *out = 2 * *in;
    return 1;
}

RK_BUFFERS(rich, 2);
RK_OUTPUT(rich, 2, short);
RK_TEAM_ACTOR(rich, double, uint32_t, char, point)
{
    return 0;
}
RK_INPUT(rich, 1, uint64_t)
{
    return 0;
}
RK_TRAITS(rich, .max_outputs = 5, .state_version = 7);

RK_MODULE(current, twice, rich);
