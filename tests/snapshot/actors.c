#include <rk/actor.h>

#include "messages.h"

/* Every output depends on all that its key has seen, on the params and on the time. */
RK_LANE_ACTOR(ledger, terms, uint64_t, entry, entry)
{
    uint64_t extra = rk_length() == sizeof *in ? in->extra : 0;
    *state = *state * 31 + in->value * params->factor + extra;
    out->value = *state;
    out->extra = (uint64_t)rk_time();
    if (in->value % 5 == 4)
        rk_forget();
    return in->value % 13 == 12 ? -EDOM : 1;
}

RK_ON_TICK(ledger)
{
    out->value = ++*state;
    out->extra = (uint64_t)rk_time();
    return 1;
}

RK_ON_EXPIRE(ledger)
{
    out->value = ~*state;
    out->extra = (uint64_t)rk_time();
    return 1;
}

RK_ON_END(ledger)
{
    out->value = *state + params->factor;
    out->extra = (uint64_t)rk_time();
    return 1;
}

RK_TRAITS(ledger, .state_version = LEDGER_STATE_VERSION);

RK_LANE_ACTOR(relay, rk_none, rk_none, entry, entry)
{
    *out = *in;
    return 1;
}

RK_MODULE(ledger_module, ledger, relay);
