/* With the optimiser, these would not compile. */
#include <rk/actor.h>

#include "actors.h"

RK_TEAM_ACTOR(no_scratch, rk_none, rk_none, order, int64_t)
{
    RK_FOR(i, WIDTH)
        rk_scratch(int64_t)[i] = i;
    return 1;
}

RK_LANE_ACTOR(no_local, rk_none, rk_none, order, int64_t)
{
    *out = *rk_local(int64_t);
    return 1;
}

RK_MODULE(unoptimised_module, no_scratch, no_local);
