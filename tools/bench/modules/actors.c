#include <rk/actor.h>

#include "message.h"

RK_LANE_ACTOR(echo, rk_none, rk_none, message, message)
{
    *out = *in;
    return 1;
}

RK_LANE_ACTOR(stage, rk_none, rk_none, message, message)
{
    for (int at = 0; at < MESSAGE_WORDS; at++)
        out->word[at] = in->word[at] + 1;
    return 1;
}

RK_LANE_ACTOR(sum, rk_none, uint64_t, uint64_t, uint64_t)
{
    *out = *state += *in;
    return 1;
}

RK_MODULE(bench_actors, echo, stage, sum);
