#include <rk/actor.h>

#include "messages.h"

RK_LANE_ACTOR(digest, rk_none, uint64_t, parcel, parcel)
{
    *out = *in;
    out->digest = *state = NEXT_DIGEST(*state, *in);
    return 1;
}

RK_MODULE(soak_module, digest);
