/* Teams of one block and of several, and actors with local memory. */
#include <rk/actor.h>

#include "messages.h"

typedef struct workspace {
    int32_t weighted[FRAME_SAMPLES], heights[FRAME_SAMPLES];
} workspace;

/* Weighs a frame, adds it to its mirror image and emits what passes the threshold. The mirror makes
 * every block read what another wrote, and a block holds only its own run of the weights. */
/* clang-format off */
#define SURVEY(name, team_blocks)                                                                  \
    RK_TEAM_ACTOR(name, weights, number, frame, peak)                                              \
    {                                                                                              \
        workspace *work = rk_scratch(workspace);                                                   \
        int n = (int)(rk_length() / sizeof(int32_t)), count = 0;                                   \
        int32_t lowest = INT32_MAX, highest = INT32_MIN;                                           \
        int64_t total = (int64_t)state->value;                                                     \
        RK_FOR(i, FRAME_SAMPLES)                                                                   \
            work->weighted[i] =                                                                    \
                i < n ? in->samples[i] * rk_local(int32_t)[i - rk_block_first(FRAME_SAMPLES)] : 0; \
        RK_FOR_STRIP(first, n)                                                                     \
            RK_EACH(j)                                                                             \
                work->heights[first + j] =                                                         \
                    2 * work->weighted[first + j] +                                                \
                    (first + j < n ? work->weighted[n - 1 - first - j] : 0);                       \
        RK_FOR_SUM(i, n, total) total += work->heights[i];                                         \
        RK_FOR_MIN(i, n, lowest) lowest = work->heights[i] < lowest ? work->heights[i] : lowest;   \
        RK_FOR_MAX(i, n, highest)                                                                  \
            highest = work->heights[i] > highest ? work->heights[i] : highest;                     \
        RK_ONCE state->value = (uint64_t)total;                                                    \
        RK_FOR_EMIT(i, n, work->heights[i] > params->threshold, slot, count) {                     \
            peak found = { total, i, work->heights[i], lowest, highest };                          \
            out[slot] = found;                                                                     \
        }                                                                                          \
        return count;                                                                              \
    }                                                                                              \
    RK_ON_ATTACH(name)                                                                             \
    {                                                                                              \
        RK_FOR(i, FRAME_SAMPLES)                                                                   \
            rk_local(int32_t)[i - rk_block_first(FRAME_SAMPLES)] = params->of[i];                  \
        return 0;                                                                                  \
    }                                                                                              \
    RK_TRAITS(name, .blocks = team_blocks, .max_outputs = MOST_PEAKS,                              \
              .scratch = sizeof(workspace), .local = sizeof(frame),                                \
              .gpu_local = (FRAME_SAMPLES + team_blocks - 1) / team_blocks * sizeof(int32_t))
/* clang-format on */

SURVEY(survey, 1);
SURVEY(wide_survey, 3);

#if !RK_ON_GPU
unsigned attaches, detaches, detached_step; /* read only once the workers are gone */
#endif

/* Looks numbers up in a table that attach has built. */
RK_LANE_ACTOR(lookup, recipe, rk_none, number, number)
{
    out->value = rk_local(uint32_t)[in->value % TABLE_ENTRIES];
    return 1;
}

RK_ON_ATTACH(lookup)
{
    for (uint32_t at = 0; at < TABLE_ENTRIES; at++)
        rk_local(uint32_t)[at] = at * params->step;
#if !RK_ON_GPU
    __atomic_fetch_add(&attaches, !params->attach_result, __ATOMIC_RELAXED);
#endif
    return params->attach_result;
}

RK_ON_DETACH(lookup)
{
#if !RK_ON_GPU
    __atomic_fetch_add(&detaches, 1, __ATOMIC_RELAXED);
    __atomic_fetch_add(&detached_step, rk_local(uint32_t)[1], __ATOMIC_RELAXED);
#endif
    return 0;
}
RK_TRAITS(lookup, .local = TABLE_ENTRIES * sizeof(uint32_t),
          .gpu_local = TABLE_ENTRIES * sizeof(uint32_t));

RK_TEAM_ACTOR(too_wide, rk_none, rk_none, number, number)
{
    RK_ONCE out->value = in->value + 1;
    return 1;
}
RK_TRAITS(too_wide, .blocks = TOO_MANY_BLOCKS);

RK_TEAM_ACTOR(too_large, rk_none, rk_none, number, number)
{
    RK_ONCE rk_scratch(uint64_t)[TOO_MUCH_SCRATCH / sizeof(uint64_t) - 1] = in->value + 1;
    RK_ONCE out->value = rk_scratch(uint64_t)[TOO_MUCH_SCRATCH / sizeof(uint64_t) - 1];
    return 1;
}
RK_TRAITS(too_large, .scratch = TOO_MUCH_SCRATCH);

/* Sums an on-chip table that its blocks divide among them. Every construct follows RK_THEN, and
 * each reads what other threads wrote in the one before. */
RK_TEAM_ACTOR(divided, rk_none, rk_none, number, number)
{
    uint64_t *parts = rk_scratch(uint64_t), total = 0, largest = 0;
    RK_THEN
    RK_FOR(i, PARTS)
        parts[i] = in->value * rk_local(part)[i - rk_block_first(PARTS)].last;
    RK_THEN
    RK_FOR_SUM(i, PARTS, total)
        total += parts[PARTS - 1 - i];
    RK_THEN
    RK_FOR_MAX(i, PARTS, largest) {
        parts[i] += total;
        largest = parts[i] > largest ? parts[i] : largest;
    }
    int count = 0;
    RK_THEN
    RK_FOR_EMIT(i, PARTS, parts[PARTS - 1 - i] == largest, slot, count)
        out[slot].value = largest;
    RK_THEN
    RK_ONCE out->value += parts[0];
    return count;
}

RK_ON_ATTACH(divided)
{
    RK_FOR(i, PARTS)
        rk_local(part)[i - rk_block_first(PARTS)].last = (uint32_t)i + 1;
    return 0;
}
RK_TRAITS(divided, .blocks = PARTS, .scratch = PART_BYTES, .local = sizeof(part[PARTS]),
          .gpu_local = sizeof(part[PARTS]), .gpu_local_parts = PARTS);

RK_MODULE(team_actors, survey, wide_survey, divided, lookup, too_wide, too_large);
