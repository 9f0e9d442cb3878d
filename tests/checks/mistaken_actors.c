/* Handlers that make a mistake when a message asks for it, and are otherwise right. */
#include <rk/actor.h>
#include <time.h>

#include "actors.h"

/* Through a plain pointer, as when a helper is given one. No sanitizer sees those indices. */
RK_FUNCTION int64_t *element(const void *array, int index)
{
    return (int64_t *)array + index;
}

RK_LANE_ACTOR(lane, rk_none, bins, order, int64_t)
{
    static int64_t calls, maximum;
    *out = state->totals[0] += in->value;
    switch (in->mistake) {
    case WRITES_STATE:
        *element(state, in->index) = in->value;
        break;
    case READS_STATE:
        *out = *element(state, in->index);
        break;
    case WRITES_OUT:
        *element(out, in->index) = in->value;
        break;
    case READS_OUT:
        *out = *element(out, in->index);
        break;
    case WRITES_IN:
        *element(in, in->index) = -in->value;
        break;
    case READS_IN:
        *out = *element(in, in->index);
        break;
    case WRITES_LOCAL:
        *element(rk_local(void), in->index) = in->value;
        break;
    case READS_FINE_CLOCK:
        *out = rk_now_ns();
        break;
    case READS_COARSE_CLOCK:
        *out = time(NULL);
        break;
    case COUNTS_IN_STATIC:
        *out = ++calls;
        break;
    case KEEPS_MAXIMUM_IN_STATIC:
        *out = maximum = RK_MAX(maximum, in->value);
        break;
    case FORGETS_BY_STATIC:
        if (++calls % 2)
            rk_forget();
        break;
    case COUNTS_IN_LOCAL:
        *out = ++*rk_local(int64_t);
        break;
    default:
        break;
    }
    return in->mistake == FAILS ? -EDOM : 1;
}
RK_TRAITS(lane, .local = sizeof(int64_t));

RK_TEAM_ACTOR(team, rk_none, bins, order, int64_t)
{
    int64_t *work = rk_scratch(int64_t), sum = 0, outer = 0;
    bool is_done = false;
    RK_FOR(i, in->mistake == READS_SCRATCH ? WIDTH - 1 : WIDTH)
        work[i] = i;
    RK_FOR_SUM(i, WIDTH, sum)
        sum += work[i];
#line 1000
    for (int round = 0; round < 3; round++)
        RK_FOR(i, WIDTH)
            if (in->mistake == ASSIGNS_IN_FOR && round == in->index)
                outer += i;
    RK_FOR_STRIP(first, WIDTH)
        outer += in->mistake == ASSIGNS_IN_STRIP;
    RK_ONCE
    {
        outer += in->mistake == ASSIGNS_IN_ONCE;
        is_done = in->mistake == FORGETS_BY_OUTER_LOCAL;
        if (in->mistake == WRITES_SCRATCH)
            work[in->index] = in->value;
    }
    RK_ONCE
    {
        *out = sum + outer;
    }
    if (is_done)
        rk_forget();
    return 1;
}
RK_TRAITS(team, .scratch = WIDTH * sizeof(int64_t));

RK_LANE_ACTOR(promiser, rk_none, rk_none, order, bins)
{
    for (int at = in->mistake == LEAVES_OUT_UNWRITTEN; at < BINS; at++)
        out->totals[at] = in->mistake == READS_PAST_LENGTH ? in->value : at;
    return 1;
}
RK_TRAITS(promiser, .writes_whole_outputs = true, .reads_only_length = true);

/* Its state holds the index that its timer writes to. */
RK_LANE_ACTOR(timed, rk_none, bins, order, int64_t)
{
    if (in->mistake == WRITES_STATE) {
        *element(state, in->index) = in->value;
        return 0;
    }
    state->totals[0] = in->index;
    rk_set_timer(in->value);
    return 0;
}
RK_ON_TIMER(timed)
{
    *element(state, (int)state->totals[0]) = 1;
    return 0;
}

/* The factor is the index that its attach handler writes to, and then its detach handler. */
RK_LANE_ACTOR(attacher, scale, rk_none, order, int64_t)
{
    return 1;
}
RK_TRAITS(attacher, .local = sizeof(int64_t));
RK_ON_ATTACH(attacher)
{
    *element(rk_local(void), params->factor > 0) = 1;
    return 0;
}
RK_ON_DETACH(attacher)
{
    *element(rk_local(void), params->factor < 0) = 1;
    return 0;
}

RK_MODULE(mistaken_module, lane, team, promiser, timed, attacher);
