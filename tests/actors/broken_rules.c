/* Compiles as it is, and must not with any one of these names defined. */
#include <rk/window.h>

typedef struct line {
    int values[64];
} line;

RK_TEAM_ACTOR(team, int, int, line, line)
{
    int sum = 0, count = 0;
    RK_FOR(i, 8) {
#if defined(loop_in_loop)
        RK_FOR(j, 8)
            out->values[8 * i + j] = 0;
#elif defined(once_in_loop)
        RK_ONCE
        {
            *state = i;
        }
#elif defined(forget_in_loop)
        rk_forget();
#elif defined(break_in_loop)
        if (in->values[i])
            break;
#elif defined(return_in_loop)
        if (in->values[i])
            return 0;
#endif
        out->values[i] = in->values[i];
    }
    RK_FOR_SUM(i, 8, sum) {
#if defined(loop_in_reduction)
        RK_FOR(j, 8)
            out->values[8 * i + j] = 0;
#elif defined(return_in_reduction)
        if (in->values[i])
            return 0;
#endif
        sum += in->values[i];
    }
    RK_ONCE
    {
#if defined(loop_in_once)
        RK_FOR(i, 8)
            out->values[i] = 0;
#elif defined(return_in_once)
        if (sum)
            return 0;
#elif defined(write_to_input)
        in->values[0] = 0;
#elif defined(write_to_params)
        *params = 0;
#endif
        *state = sum;
        rk_forget();
    }
    RK_FOR_EMIT(i, 1, in->values[i], slot, count) {
#if defined(loop_in_emit)
        RK_FOR(j, 8)
            out[slot].values[j] = 0;
#endif
        out[slot].values[0] = i;
    }
    return count;
}
RK_ON_ATTACH(team)
{
    int *unused RK_UNUSED = rk_scratch(int);
#if defined(undeclared_scratch)
    RK_FOR(i, 8)
        rk_scratch(int)[i] = i;
#elif defined(undeclared_local) || RK_ON_GPU
    RK_FOR(i, 8)
        rk_local(int)[i] = i;
#endif
    return 0;
}
RK_TRAITS(team, .gpu_local = sizeof(line));

#if defined(unmarked_helper) || defined(unmarked_helper_in_window)
static inline
#else
RK_FUNCTION
#endif
    int
    twice(int value)
{
    return 2 * value;
}

RK_TUMBLING_WINDOW(sums, rk_none, int, int, int)
{
#ifdef unmarked_helper_in_window
    *state += twice(*in);
#endif
}
RK_WINDOW_RESULT(sums)
{
    return 0;
}

#ifndef undeclared_buffer
RK_BUFFERS(lane, 1);
#endif
RK_LANE_ACTOR(lane, rk_none, rk_none, line, line)
{
#if defined(loop_in_lane)
    RK_FOR(i, 8)
        out->values[i] = 0;
#elif defined(once_in_lane)
    RK_ONCE
    {
        out->values[0] = 0;
    }
#elif defined(buffer_past_count)
    out->values[1] = *rk_buffer(int, 1);
#elif defined(scratch_in_lane)
    out->values[1] = *rk_scratch(int);
#elif !defined(unmarked_helper_in_window)
    out->values[1] = twice(in->values[1]);
#endif
    out->values[0] = in->values[0] + *rk_buffer(int, 0);
    return 1;
}

RK_MODULE(rules_module, team, lane, sums_in, sums);
