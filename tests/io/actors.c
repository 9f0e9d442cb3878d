#include <rk/actor.h>

#include "messages.h"

RK_LANE_ACTOR(echo, rk_none, rk_none, packet, packet)
{
    *out = *in;
    rk_set_length(0, rk_length());
    return 1;
}

/* Fails at the first packet that starts with a zero. */
RK_LANE_ACTOR(fussy, rk_none, rk_none, packet, packet)
{
    *out = *in;
    return in->bytes[0] ? 1 : -EDOM;
}

/* Counts each key's messages, and gives the count when the stream ends. */
RK_LANE_ACTOR(tally, rk_none, uint64_t, packet, uint64_t)
{
    ++*state;
    return 0;
}

RK_ON_END(tally)
{
    *out = *state;
    return 1;
}

/* Says what time each message has, and whether it is late. */
RK_LANE_ACTOR(judge, rk_none, rk_none, packet, verdict)
{
    out->time = rk_time();
    out->kind = rk_is_late() ? LATE : ON_TIME;
    return 1;
}

/* Gives only the times that its clock comes to. */
RK_LANE_ACTOR(clock_face, rk_none, rk_none, packet, verdict)
{
    return 0;
}

RK_ON_TICK(clock_face)
{
    out->time = rk_time();
    return 1;
}

RK_MODULE(io_actors, echo, fussy, tally, judge, clock_face);
