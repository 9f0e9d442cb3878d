/* A count and a sum for each key: running, or of each window. */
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

RK_TUMBLING_WINDOW(window_totals, rk_none, uint64_t, uint64_t, total)
{
    *state += *in;
}

RK_WINDOW_RESULT(window_totals)
{
    out->count = window->count;
    out->sum = *state;
    return 1;
}

RK_MODULE(total_actors, totals, window_totals_in, window_totals);
