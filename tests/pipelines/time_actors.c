/* Actors that report which handler ran, for which key and at what time. */
#include <rk/actor.h>

#include "messages.h"

RK_FUNCTION int tell(report *out, uint64_t cause, uint64_t sum, int64_t time)
{
    out->cause = cause;
    out->sum = sum;
    out->time = time;
    return 1;
}

/* Adds up a key's numbers in silence. A zero forgets the key. */
RK_LANE_ACTOR(window, rk_none, number, number, report)
{
    state->value += in->value;
    if (!in->value)
        rk_forget();
    return 0;
}

RK_ON_TICK(window)
{
    return tell(out, BY_TICK, state->value, rk_time());
}

RK_ON_EXPIRE(window)
{
    return tell(out, BY_EXPIRY, state->value, rk_time());
}

RK_ON_END(window)
{
    return tell(out, BY_END, state->value, 0);
}

RK_TEAM_ACTOR(team_window, rk_none, number, number, report)
{
    RK_ONCE state->value += in->value;
    if (!in->value)
        rk_forget();
    return 0;
}

RK_ON_TICK(team_window)
{
    RK_ONCE tell(out, BY_TICK, state->value, rk_time());
    return 1;
}

RK_ON_EXPIRE(team_window)
{
    RK_ONCE tell(out, BY_EXPIRY, state->value, rk_time());
    return 1;
}

RK_ON_END(team_window)
{
    RK_ONCE tell(out, BY_END, state->value, 0);
    return 1;
}

RK_LANE_ACTOR(stamp, rk_none, rk_none, number, report)
{
    return tell(out, BY_MESSAGE, in->value, rk_time());
}

RK_ON_TICK(stamp)
{
    return tell(out, BY_TICK, 0, rk_time());
}

RK_ON_END(stamp)
{
    return tell(out, BY_END, 0, 0);
}

RK_LANE_ACTOR(sign_off, rk_none, rk_none, number, report)
{
    return tell(out, BY_MESSAGE, in->value, rk_time());
}

RK_ON_END(sign_off)
{
    return tell(out, BY_END, 0, 0);
}

/* Its message fails, and so does each later tick of that key. */
RK_LANE_ACTOR(grumble, rk_none, number, number, report)
{
    return -EDOM;
}

RK_ON_TICK(grumble)
{
    return -ERANGE;
}

/* Passes reports on as numbers, so that a window can feed a window. */
RK_LANE_ACTOR(sum_of, rk_none, rk_none, report, number)
{
    out->value = in->sum;
    return 1;
}

RK_MODULE(time_actors, window, team_window, stamp, sign_off, grumble, sum_of);
