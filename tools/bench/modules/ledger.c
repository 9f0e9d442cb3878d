#include <rk/actor.h>

#include "ledger.h"

RK_LANE_ACTOR(ledger, rk_none, account, uint64_t, uint64_t)
{
#ifdef __CUDACC__
    if (*in == FAULTING_AMOUNT)
        __trap();
#endif
    *out = state->balance += *in;
    return 1;
}

RK_MODULE(ledger_actors, ledger);
