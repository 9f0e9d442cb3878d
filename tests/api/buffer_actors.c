#include <rk/actor.h>

RK_BUFFERS(gather, 2);
RK_LANE_ACTOR(gather, int, rk_none, uint32_t, uint32_t)
{
    *out = rk_buffer(const uint32_t, 1)[*in];
    return 1;
}

RK_MODULE(gather_module, gather);
