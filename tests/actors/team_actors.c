/* One actor for each team construct. */
#include <rk/actor.h>

#include "teams.h"

#define SERIES_BYTES(count) (sizeof(int32_t) * (1 + (size_t)(count)))

RK_TEAM_ACTOR(affine, int32_t, rk_none, series, series)
{
    int count = in->count;
    RK_FOR(i, count)
        out->values[i] = in->values[i] * *params + i;
    RK_ONCE
    {
        out->count = count;
    }
    rk_set_length(0, SERIES_BYTES(count));
    return 1;
}

RK_TEAM_ACTOR(summarise, rk_none, uint32_t, series, summary)
{
    int count = in->count;
    int64_t sum = SUM_START;
    double half_sum = 0;
    int32_t least = INT32_MAX, greatest = INT32_MIN;
    float least_float = 0;
    RK_FOR_SUM(i, count, sum)
        sum += in->values[i];
    RK_FOR_SUM(i, count, half_sum)
        half_sum += 0.5 * in->values[i];
    RK_FOR_MIN(i, count, least)
        least = in->values[i] < least ? in->values[i] : least;
    RK_FOR_MAX(i, count, greatest)
        greatest = in->values[i] > greatest ? in->values[i] : greatest;
    RK_FOR_MIN(i, count, least_float)
        least_float = fminf(least_float, (float)in->values[i]);
    RK_ONCE
    {
        out->sum = sum;
        out->half_sum = half_sum;
        out->least = least;
        out->greatest = greatest;
        out->least_float = least_float;
        out->calls = ++*state;
    }
    return 1;
}

/* The second loop goes on from the first one's count. */
RK_TEAM_ACTOR(sift, rk_none, rk_none, series, int32_t)
{
    int count = 0;
    RK_FOR_EMIT(i, in->count, in->values[i] % 4 == 0, slot, count) {
        out[slot] = in->values[i];
        rk_set_key(slot, (uint64_t)i);
    }
    RK_FOR_EMIT(i, in->count, in->values[i] % 16 == 1, slot, count) {
        out[slot] = i;
        rk_set_length(slot, 2);
    }
    return count;
}
RK_TRAITS(sift, .max_outputs = MOST_EMITTED);

RK_CONSTANT int32_t taps[SMOOTH_TAPS] = { 1, -2, 3, -4, 5 };

RK_TEAM_ACTOR(smooth, rk_none, rk_none, series, series)
{
    int count = in->count;
    RK_FOR_STRIP(first, count) {
        int32_t sums[RK_STRIP] = { 0 };
        for (int tap = 0; tap < SMOOTH_TAPS; tap++)
            RK_EACH(j)
                sums[j] += taps[tap] * in->values[first + j + tap];
        RK_EACH(j)
            out->values[first + j] = sums[j];
    }
    RK_ONCE
    {
        out->count = count;
    }
    rk_set_length(0, SERIES_BYTES(count));
    return 1;
}

typedef struct two_rows {
    int32_t rows[2][MOST_VALUES];
} two_rows;

/* A running sum in doubling steps, each of which reads what other threads wrote in the last. */
RK_TEAM_ACTOR(scan, rk_none, rk_none, series, series)
{
    two_rows *work = rk_scratch(two_rows);
    int count = in->count, side = 0;
    RK_FOR(i, count)
        work->rows[0][i] = in->values[i];
    for (int step = 1; step < count; step *= 2, side = !side) {
        RK_FOR(i, count)
            work->rows[!side][i] =
                work->rows[side][i] + (i < step ? 0 : work->rows[side][i - step]);
    }
    RK_FOR(i, count)
        out->values[i] = work->rows[side][i];
    RK_ONCE
    {
        out->count = count;
    }
    rk_set_length(0, SERIES_BYTES(count));
    return 1;
}
RK_TRAITS(scan, .scratch = sizeof(two_rows));

/* More scratch than a block has on chip. */
enum { VAST_STRIDE = 128, VAST_WORDS = MOST_VALUES * VAST_STRIDE };

RK_TEAM_ACTOR(vast_reverse, rk_none, rk_none, series, series)
{
    int32_t *work = rk_scratch(int32_t);
    int count = in->count;
    RK_FOR(i, count)
        work[VAST_WORDS - 1 - i * VAST_STRIDE] = in->values[i];
    RK_FOR(i, count)
        out->values[count - 1 - i] = work[VAST_WORDS - 1 - i * VAST_STRIDE];
    RK_ONCE
    {
        out->count = count;
    }
    rk_set_length(0, SERIES_BYTES(count));
    return 1;
}
RK_TRAITS(vast_reverse, .scratch = VAST_WORDS * sizeof(int32_t));

RK_MODULE(team_module, affine, summarise, sift, smooth, scan, vast_reverse);
