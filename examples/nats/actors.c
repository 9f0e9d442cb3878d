/* A running count and sum for each key. */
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

RK_MODULE(total_actors, totals);
