/* Actors with several typed ports. */
#include <rk/actor.h>

#include "messages.h"

/* Values a key's trades at the rate of its latest quote. */
RK_LANE_ACTOR(join, rk_none, position, trade, number)
{
    out->value = state->worth += (uint64_t)in->price * in->quantity * state->rate;
    return 1;
}

RK_INPUT(join, 1, quote)
{
    state->rate = in->rate;
    state->quotes += rk_port();
    return 0;
}

RK_LANE_ACTOR(make_trade, rk_none, rk_none, number, trade)
{
    out->price = (uint32_t)in->value;
    out->quantity = 3;
    return 1;
}

RK_LANE_ACTOR(make_quote, rk_none, rk_none, number, quote)
{
    out->rate = (uint16_t)in->value;
    return 1;
}

/* Even numbers are squared on port 0 and odd ones pass on port 1. Port 3 gets every last digit. */
RK_OUTPUT(split, 1, number);
RK_OUTPUT(split, 3, digit);
RK_LANE_ACTOR(split, rk_none, rk_none, number, square)
{
    if (in->value % 2) {
        rk_out_to(split, 1, 0)->value = in->value;
    } else {
        out->root = in->value;
        out->area = in->value * in->value;
    }
    rk_out_to(split, 3, 1)->value = (uint8_t)(in->value % 10);
    return 2;
}
RK_TRAITS(split, .max_outputs = 2);

RK_LANE_ACTOR(negate, rk_none, rk_none, number, number)
{
    out->value = ~in->value;
    return 1;
}

RK_MODULE(port_actors, join, make_trade, make_quote, split, negate);
