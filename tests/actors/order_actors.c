/* One behaviour as a lane and as a team, with state and without. */
#include <rk/actor.h>

#include "orders.h"

RK_FUNCTION void remember(history *past, const order *given)
{
    past->count++;
    past->hash = HISTORY_STEP(past->hash, given->value);
}

#define WRITE_REPORT(i, past)                            \
    {                                                    \
        out[i].index = (uint64_t)(i);                    \
        out[i].after = (past);                           \
        if (in->flags & ORDER_REKEY) {                   \
            rk_set_key(i, rk_key() + (uint64_t)(i) + 1); \
            rk_set_length(i, 8 * (size_t)(i));           \
        }                                                \
    }

#define FINISH_ORDER                                       \
    if (in->flags & ORDER_TOO_LONG)                        \
        rk_set_length(in->result - 1, sizeof(report) + 1); \
    if (in->flags & ORDER_FORGET)                          \
        rk_forget();                                       \
    return in->result

/* A failing handler writes reports too, which must be discarded. */
RK_FUNCTION int reports_to_write(const order *given)
{
    return given->result < 0 || given->result > MOST_REPORTS ? (int)MOST_REPORTS : given->result;
}

RK_LANE_ACTOR(lane, rk_none, history, order, report)
{
    remember(state, in);
    for (int i = 0; i < reports_to_write(in); i++)
        WRITE_REPORT(i, *state);
    FINISH_ORDER;
}
RK_TRAITS(lane, .max_outputs = MOST_REPORTS);

RK_TEAM_ACTOR(team, rk_none, history, order, report)
{
    RK_ONCE
    {
        remember(state, in);
    }
    int count = reports_to_write(in);
    RK_FOR(i, count)
        WRITE_REPORT(i, *state);
    FINISH_ORDER;
}
RK_TRAITS(team, .max_outputs = MOST_REPORTS);

RK_LANE_ACTOR(stateless, rk_none, rk_none, order, report)
{
    history fresh = { 0, 0 };
    remember(&fresh, in);
    for (int i = 0; i < reports_to_write(in); i++)
        WRITE_REPORT(i, fresh);
    FINISH_ORDER;
}
RK_TRAITS(stateless, .max_outputs = MOST_REPORTS);

RK_MODULE(order_module, lane, team, stateless);
