#include <rk/actor.h>

#include "mixer_rules.h"

RK_LANE_ACTOR(mixer, terms, uint64_t, entry, entry)
{
    out->value = *state = MIXED(*state, in->value, params->factor);
    out->extra = NEXT_KEY(rk_key());
    rk_set_key(0, out->extra);
    return !IS_FILTERED(in->value);
}

RK_ON_TICK(mixer)
{
    *state += (uint64_t)rk_time();
    return 0;
}

RK_ON_END(mixer)
{
    out->value = *state;
    out->extra = NEXT_KEY(rk_key());
    rk_set_key(0, out->extra);
    return 1;
}

RK_MODULE(mixer_module, mixer);
