/* The fewest actors that need every barrier and fence of the kernel. streams.c has their results.
 */
#include <rk/actor.h>

#include "messages.h"

RK_LANE_ACTOR(echo, rk_none, rk_none, note, note)
{
    *out = *in;
    return 1;
}

RK_LANE_ACTOR(tally, rk_none, uint32_t, note, note)
{
    *state += in->words[1];
    *out = *in;
    out->words[1] = *state;
    if (in->words[0] % FORGET_EVERY == 0)
        rk_forget();
    return 1;
}

/* Every thread reads shared words between the constructs, or the barrier after one would stand in
 * for the barrier before the next. A short frame meets no construct at all. */
#define DIGEST                                                         \
    do {                                                               \
        int count = 0, last = (int)(rk_length() / 4) - 1;              \
        uint32_t *picks = rk_scratch(uint32_t), before = *state;       \
        if (last < PICKS - 1)                                          \
            return 0;                                                  \
        RK_ONCE *state = before + in->words[0];                        \
        uint32_t after = *state, sum = 0;                              \
        RK_FOR(i, PICKS)                                               \
            picks[i] = in->words[last - i] ^ after;                    \
        RK_FOR_SUM(i, PICKS, sum)                                      \
            sum += picks[PICKS - 1 - i];                               \
        RK_FOR_EMIT(i, PICKS, i % EMIT_EVERY == 0, slot, count) {      \
            note digest = { { in->words[0], sum, picks[i], before } }; \
            out[slot] = digest;                                        \
        }                                                              \
        return count;                                                  \
    } while (0)

/* More threads than a batch has messages, so that some lanes stand idle. */
RK_TEAM_ACTOR(team, rk_none, uint32_t, frame, note)
{
    DIGEST;
}
RK_TRAITS(team, .max_outputs = MOST_OUTPUTS, .scratch = sizeof(uint32_t[PICKS]), .threads = 288);

RK_TEAM_ACTOR(wide, int32_t, uint32_t, tile, note)
{
    DIGEST;
}
RK_TRAITS(wide, .max_outputs = MOST_OUTPUTS, .scratch = sizeof(uint32_t[PICKS]), .blocks = 2);

RK_ON_ATTACH(wide)
{
    return *params;
}

/* Only a sweep gets as far as a team whose attach has failed. */
RK_ON_END(wide)
{
    return 0;
}

RK_MODULE(planted, echo, tally, team, wide);
