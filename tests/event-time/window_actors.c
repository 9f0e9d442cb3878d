/* Each kind of window, and stages to put before them. */
#include <rk/window.h>

#include "messages.h"

RK_FUNCTION int tell(total *out, const rk_window_info *window, uint64_t key, int64_t sum)
{
    out->key = key;
    out->start = window->start;
    out->end = window->end;
    out->count = (int64_t)window->count;
    out->sum = sum;
    return 1;
}

/* Odd values leave by port 1, so that two connections can make a diamond. */
RK_OUTPUT(split, 1, sample);
RK_LANE_ACTOR(split, rk_none, rk_none, sample, sample)
{
    *(in->value % 2 ? rk_out_to(split, 1, 0) : out) = *in;
    return 1;
}

RK_LANE_ACTOR(relay, rk_none, rk_none, sample, sample)
{
    *out = *in;
    return 1;
}

RK_SLIDING_WINDOW(sliding, MOST_OVERLAP, rk_none, int64_t, sample, total)
{
    *state += in->value;
}

RK_WINDOW_RESULT(sliding)
{
    return tell(out, window, rk_key(), *state);
}

RK_GAP_WINDOW(session, rk_none, int64_t, sample, total)
{
    *state += in->value;
}

RK_WINDOW_MERGE(session)
{
    *state += *later;
}

RK_WINDOW_RESULT(session)
{
    return tell(out, window, rk_key(), *state);
}

RK_JOIN_WINDOW(joined, rk_none, int64_t, sample, sample, total)
{
    *state += left ? left->value : RIGHT_WEIGHT * right->value;
}

RK_WINDOW_RESULT(joined)
{
    return tell(out, window, rk_key(), *state);
}

/* A second stage, over the results of any of those. */
RK_TUMBLING_WINDOW(rollup, rk_none, int64_t, total, total)
{
    *state += in->sum;
}

RK_WINDOW_RESULT(rollup)
{
    return tell(out, window, rk_key(), *state);
}

RK_MODULE(window_actors, split, relay, sliding_in, sliding, session_in, session_cells, session,
          joined_in, joined, rollup_in, rollup);
