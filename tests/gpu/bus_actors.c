/* Echoes whose own work touches no host memory. */
#include <rk/actor.h>

#include "bus.h"

RK_LANE_ACTOR(lane, rk_none, rk_none, small, small)
{
    *out = *in;
    return rk_length() > 0;
}

RK_LANE_ACTOR(keyed, rk_none, small, small, small)
{
    *state = *in;
    *out = *state;
    return rk_length() > 0;
}

RK_LANE_ACTOR(wide_lane, rk_none, rk_none, wide, wide)
{
    *out = *in;
    return rk_length() > 0;
}

RK_TEAM_ACTOR(team, rk_none, rk_none, large, large)
{
    RK_FOR(i, rk_length() / sizeof *in->words)
        out->words[i] = in->words[i];
    rk_set_length(0, rk_length());
    return rk_length() > 0;
}

RK_MODULE(bus_module, lane, keyed, wide_lane, team);
