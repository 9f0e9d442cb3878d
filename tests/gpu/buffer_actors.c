/* An actor that reads one of the program's buffers and writes another. */
#include <rk/actor.h>

RK_BUFFERS(look_up, 2);
RK_LANE_ACTOR(look_up, rk_none, rk_none, uint32_t, uint32_t)
{
    *out = rk_buffer(const uint32_t, 0)[*in];
    rk_buffer(uint32_t, 1)[*in] = ~*out;
    return 1;
}

RK_MODULE(buffer_module, look_up);
