/* Actors that report which handler ran, and at what time. */
#include <rk/actor.h>

#include "messages.h"

RK_FUNCTION int tell(report *out, int64_t cause, int64_t time)
{
    out->cause = cause;
    out->time = time;
    return 1;
}

RK_LANE_ACTOR(relay, rk_none, rk_none, alarm_order, alarm_order)
{
    *out = *in;
    return 1;
}

RK_LANE_ACTOR(watch, rk_none, rk_none, alarm_order, report)
{
    return tell(out, rk_is_late() ? BY_LATE_MESSAGE : BY_MESSAGE, rk_time());
}

RK_ON_TICK(watch)
{
    return tell(out, BY_TICK, rk_time());
}

/* A negative `at` forgets the key. */
RK_LANE_ACTOR(alarm_clock, rk_none, alarm_order, alarm_order, report)
{
    *state = *in;
    if (in->at < 0)
        rk_forget();
    else
        rk_set_timer(in->at);
    return 0;
}

RK_ON_TIMER(alarm_clock)
{
    if (state->period)
        rk_set_timer(rk_time() + state->period);
    return tell(out, BY_TIMER, rk_time());
}

RK_ON_EXPIRE(alarm_clock)
{
    return tell(out, BY_EXPIRY, rk_timer());
}

RK_TEAM_ACTOR(team_alarm_clock, rk_none, alarm_order, alarm_order, report)
{
    RK_ONCE
    {
        *state = *in;
        if (in->at >= 0)
            rk_set_timer(in->at);
    }
    if (in->at < 0)
        rk_forget();
    return 0;
}

RK_ON_TIMER(team_alarm_clock)
{
    RK_ONCE
    {
        if (state->period)
            rk_set_timer(rk_time() + state->period);
        tell(out, BY_TIMER, rk_time());
    }
    return 1;
}

RK_ON_EXPIRE(team_alarm_clock)
{
    RK_ONCE tell(out, BY_EXPIRY, rk_timer());
    return 1;
}

RK_MODULE(timer_actors, relay, watch, alarm_clock, team_alarm_clock);
