#include <errno.h>
#include <rk/actor.h>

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

RK_MODULE(nats_actors, totals, pass, picky, twice);
