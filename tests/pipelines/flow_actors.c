/* Stages that take and emit numbers, so that any can follow any other. */
#include <rk/actor.h>

#include "messages.h"

RK_LANE_ACTOR(affine, line, rk_none, number, number)
{
    out->value = in->value * params->slope + params->offset;
    return 1;
}

/* Emits value % 4 numbers, or fails. */
RK_LANE_ACTOR(repeat, rk_none, rk_none, number, number)
{
    int count = (int)(in->value % (MOST_REPEATS + 1));
    for (int at = 0; at < count; at++)
        out[at].value = in->value * 10 + (uint64_t)at;
    return in->value % FAILS_ONE_IN == FAILS_ONE_IN - 1 ? -EDOM : count;
}
RK_TRAITS(repeat, .max_outputs = MOST_REPEATS);

RK_TEAM_ACTOR(team_repeat, rk_none, rk_none, number, number)
{
    int count = (int)(in->value % (MOST_REPEATS + 1));
    RK_FOR(at, count)
        out[at].value = in->value * 10 + (uint64_t)at;
    return in->value % FAILS_ONE_IN == FAILS_ONE_IN - 1 ? -EDOM : count;
}
RK_TRAITS(team_repeat, .max_outputs = MOST_REPEATS);

/* Its output depends on all of the key's messages, and on their order. */
RK_LANE_ACTOR(fold, rk_none, folded, number, number)
{
    state->count++;
    out->value = state->hash = state->hash * FOLD_FACTOR + in->value;
    return 1;
}

/* Every shard has its own copy of the params, so their address tells the shards apart. */
RK_LANE_ACTOR(locate, line, rk_none, number, number)
{
    out->value = (uintptr_t)params;
    return 1;
}

/* Gives each of its outputs another key. */
RK_LANE_ACTOR(scatter, rk_none, rk_none, number, number)
{
    for (int at = 0; at < MOST_REPEATS; at++) {
        out[at].value = in->value * 10 + (uint64_t)at;
        rk_set_key(at, rk_key() + (uint64_t)at);
    }
    return MOST_REPEATS;
}
RK_TRAITS(scatter, .max_outputs = MOST_REPEATS);

RK_MODULE(flow_actors, affine, repeat, team_repeat, fold, locate, scatter);
