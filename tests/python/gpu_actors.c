#include <rk/actor.h>

RK_BUFFERS(weigh, 1);
RK_LANE_ACTOR(weigh, rk_none, float, uint8_t, float)
{
    *out = *state += rk_buffer(const float, 0)[*in];
    return 1;
}

RK_MODULE(on_gpu, weigh);
