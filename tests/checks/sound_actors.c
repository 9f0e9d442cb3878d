/* Handlers that keep every rule, and use much of what a handler can. */
#include <rk/actor.h>
#include <stdlib.h>

#include "actors.h"

int attached_tables, detached_tables;

/* Port 1 takes a key's bins away, and so does its timer. Late messages go to output port 1. */
RK_OUTPUT(binner, 1, int32_t);
RK_LANE_ACTOR(binner, scale, bins, order, int64_t)
{
    if (in->index < 0 || in->index >= BINS)
        return -ERANGE;
    if (rk_is_late()) {
        *rk_out_to(binner, 1, 0) = in->index;
        return 1;
    }
    out[0] = state->totals[in->index] += params->factor * in->value;
    out[1] = rk_length();
    rk_set_key(1, rk_key() + 1);
    rk_set_length(1, 1);
    if (!rk_timer() && rk_time())
        rk_set_timer(rk_time() + 10);
    return in->mistake == FAILS ? 3 : 2;
}
RK_TRAITS(binner, .max_outputs = 2);
RK_INPUT(binner, 1, int32_t)
{
    *out = state->totals[*in];
    rk_forget();
    return 1;
}
RK_ON_TIMER(binner)
{
    *out = rk_time();
    rk_set_timer(state->totals[0]);
    return 1;
}
RK_ON_EXPIRE(binner)
{
    *out = state->totals[0];
    return 1;
}

/* It fails to attach for a negative factor. */
RK_LANE_ACTOR(table, scale, rk_none, order, int64_t)
{
    *out = (*rk_local(int64_t *))[in->index];
    return 1;
}
RK_TRAITS(table, .local = sizeof(int64_t *));
RK_ON_ATTACH(table)
{
    int64_t *multiples = params->factor < 0 ? NULL : malloc(BINS * sizeof *multiples);
    if (!multiples)
        return -ENOMEM;
    for (int at = 0; at < BINS; at++)
        multiples[at] = at * params->factor;
    *rk_local(int64_t *) = multiples;
    attached_tables++;
    return 0;
}
RK_ON_DETACH(table)
{
    free(*rk_local(int64_t *));
    detached_tables++;
    return 0;
}

RK_BUFFERS(counter, 1);
RK_LANE_ACTOR(counter, rk_none, rk_none, order, int64_t)
{
    *out = ++*rk_buffer(int64_t, 0);
    return 1;
}

/* Its constructs leave their work in every kind of memory. */
RK_TEAM_ACTOR(smoother, scale, bins, order, int64_t)
{
    int64_t *work = rk_scratch(int64_t), sum = 0;
    int count = 0;
    RK_FOR(i, BINS)
        work[i] = state->totals[i] + i * params->factor + in->value;
    for (int round = 0; round < 2; round++)
        RK_FOR(i, BINS)
            state->totals[i] = (state->totals[i] + work[BINS - 1 - i]) / 2;
    RK_FOR_SUM(i, BINS, sum)
        sum += state->totals[i];
    RK_FOR_EMIT(i, BINS, state->totals[i] * BINS > sum, slot, count)
        out[slot] = state->totals[i];
    RK_FOR(i, count)
        rk_set_key(i, (uint64_t)out[i]);
    RK_ONCE
    {
        rk_set_timer(in->value);
        if (in->index == BINS - 1)
            rk_forget();
    }
    return count;
}
RK_TRAITS(smoother, .max_outputs = BINS, .scratch = sizeof(bins));
RK_ON_TIMER(smoother)
{
    RK_ONCE
    {
        *out = state->totals[0];
    }
    return 1;
}

/* It never writes the padding that it copies. */
RK_TEAM_ACTOR(copier, rk_none, padded, order, padded)
{
    padded *work = rk_scratch(padded);
    RK_FOR(i, 2) {
        work[i].tag = (char)i;
        work[i].value = in->value;
    }
    RK_ONCE
    {
        memcpy(state, work, sizeof *state);
        memcpy(out, work, 2 * sizeof *out);
    }
    return 2;
}
RK_TRAITS(copier, .max_outputs = 2, .scratch = 2 * sizeof(padded));

RK_MODULE(sound_module, binner, table, counter, smoother, copier);
