/* Actors whose outputs show what they were sent, and in which order. */
#include <rk/actor.h>

#include "entries.h"

RK_LANE_ACTOR(ledger, uint64_t, uint64_t, entry, entry)
{
    *out = *in;
    out->count = (*state)++;
    out->salt = *params;
    out->time = rk_time();
    return in->deed == FAIL ? -EDOM : in->deed != FILTER;
}

RK_ON_TICK(ledger)
{
    out->deed = TICKED;
    out->count = *state;
    out->time = rk_time();
    return 1;
}

RK_ON_END(ledger)
{
    out->writer = rk_key();
    out->deed = ENDED;
    out->count = *state;
    return 1;
}

RK_LANE_ACTOR(relay, rk_none, rk_none, entry, entry)
{
    *out = *in;
    return 1;
}

RK_MODULE(ledger_module, ledger, relay);
