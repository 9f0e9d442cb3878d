#include <rk/actor.h>

#include "pace.h"

/* Takes its time in one macro tile. One that takes any replies with how long it really was. */
RK_LANE_ACTOR(paced, pace, rk_none, uint64_t, uint64_t)
{
    rk_tile tile = rk_tile_start(RK_TILE_MACRO, TILE_ROW, TILE_COLUMN);
    uint64_t began = rk_handler_now(), taken = 0;
    while (taken < params->handler_ns)
        taken = rk_handler_now() - began;
    rk_tile_stop(tile, TILE_ELEMENTS, TILE_OPERATIONS);
    *out = taken ? taken : *in;
    return 1;
}

RK_MODULE(paced_module, paced);
