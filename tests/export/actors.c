#include <rk/actor.h>

#include "../support/handler_clock.h"

RK_FUNCTION void spend(uint64_t ns)
{
    for (uint64_t began = read_clock(); read_clock() - began < ns;)
        continue;
}

/* Keeps a row for each key, and fails on 0. */
RK_LANE_ACTOR(keep, rk_none, uint64_t, uint64_t, uint64_t)
{
    *out = *state = *in;
    return *in ? 1 : -EDOM;
}

/* Computes for as many nanoseconds as the message says, then reduces for a quarter of that. */
RK_TEAM_ACTOR(slow, rk_none, rk_none, uint64_t, uint64_t)
{
    rk_count_work(1000, 64);
    rk_tile tile = rk_tile_start(RK_TILE_MACRO, 0, 0);
    RK_ONCE
    spend(*in);
    rk_tile_stop(tile, 16, 1000);
    rk_mark_reduce();
    RK_ONCE
    {
        spend(*in / 4);
        *out = *in;
    }
    return 1;
}
RK_TRAITS(slow, .threads = 32);

RK_MODULE(export_module, keep, slow);
