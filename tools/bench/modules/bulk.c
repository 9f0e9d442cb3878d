/* A module of its own, so that the small messages' kernel does not pay for this one's team. */
#include <rk/actor.h>

#include "bulk.h"

RK_TEAM_ACTOR(bulk_echo, rk_none, rk_none, bulk, bulk)
{
    RK_FOR(i, BULK_PAIRS)
        out->pair[i] = in->pair[i];
    return 1;
}

RK_TRAITS(bulk_echo, .threads = 512, .writes_whole_outputs = true);

RK_MODULE(bulk_actors, bulk_echo);
