/* Plain actors for tests of everything around a handler. */
#include <rk/actor.h>

#include "handler_clock.h"
#include "number_types.h"

RK_LANE_ACTOR(echo, rk_none, rk_none, numbered, numbered)
{
    *out = *in;
    return in->number == FAILING_NUMBER ? -EDOM : 1;
}

/* Numbers a key's messages itself: an echo only if none was lost or doubled, nor any state. */
RK_LANE_ACTOR(recount, rk_none, uint64_t, numbered, numbered)
{
    *out = *in;
    out->number = (*state)++;
    return 1;
}

/* Takes as many nanoseconds as the message says, so even a "stuck" kernel ends by itself. */
RK_LANE_ACTOR(dawdle, rk_none, rk_none, int64_t, int64_t)
{
    for (const uint64_t began = read_clock(); (int64_t)(read_clock() - began) < *in;)
        doze(20000);
    *out = *in;
    return 1;
}

RK_MODULE(number_module, echo, recount, dawdle);
