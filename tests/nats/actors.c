#include <errno.h>
#include <rk/window.h>

typedef struct total {
    uint64_t count, sum;
} total;

RK_LANE_ACTOR(totals, rk_none, total, uint64_t, total)
{
    state->count += 1;
    state->sum += *in;
    *out = *state;
    return 1;
}

RK_ON_TICK(totals)
{
    *out = *state;
    return 1;
}

RK_LANE_ACTOR(pass, rk_none, rk_none, uint64_t, uint64_t)
{
    *out = *in;
    return 1;
}

RK_LANE_ACTOR(picky, rk_none, rk_none, uint64_t, uint64_t)
{
    *out = *in;
    return *in ? 1 : -EDOM;
}

RK_LANE_ACTOR(twice, rk_none, rk_none, uint64_t, uint64_t)
{
    out[0] = out[1] = *in;
    return 2;
}

RK_TRAITS(twice, .max_outputs = 2);

/* It adds up the first word of its inputs, and so can read its own outputs. */
RK_TUMBLING_WINDOW(sums, rk_none, uint64_t, total, total)
{
    *state += in->count;
}

RK_WINDOW_RESULT(sums)
{
    out->count = window->count;
    out->sum = *state;
    return 1;
}

/* Its params stand for another back end's rounding. */
RK_LANE_ACTOR(anonymous, uint64_t, rk_none, total, total)
{
    out->count = in->count;
    out->sum = in->sum + *params;
    rk_set_key(0, 0);
    return 1;
}

RK_MODULE(nats_actors, totals, pass, picky, twice, sums_in, sums, anonymous);
