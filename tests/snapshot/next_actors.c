/* The ledger of a later release, with another state and other params. */
#include <rk/actor.h>

#include "messages.h"

RK_LANE_ACTOR(ledger, entry, entry, entry, entry)
{
    out->value = state->value + params->value;
    out->extra = state->extra;
    return 1;
}

RK_TRAITS(ledger, .state_version = LEDGER_STATE_VERSION + 1);

RK_MODULE(next_module, ledger);
