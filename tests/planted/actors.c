/* The fewest actors that need every barrier and fence of the kernel. */
#include <rk/actor.h>

#include "messages.h"

RK_FUNCTION uint32_t deed_of(const uint32_t *words)
{
    return words[DEED] % (1 << DEED_BITS);
}

RK_FUNCTION int result_of(const uint32_t *words, int outputs)
{
    return deed_of(words) == FAIL ? -EDOM : deed_of(words) == KEEP_SILENT ? 0 : outputs;
}

RK_FUNCTION note passed_on(const uint32_t *words, uint32_t value)
{
    note passed = { { words[NUMBER], words[DEED] >> DEED_BITS, value, words[3], words[4] } };
    return passed;
}

RK_FUNCTION note from_hook(uint32_t value)
{
    note made = { { NO_NUMBER, ANSWER, value } };
    return made;
}

RK_LANE_ACTOR(echo, rk_none, rk_none, note, note)
{
    *out = passed_on(in->words, in->words[VALUE]);
    return result_of(in->words, 1);
}

RK_LANE_ACTOR(tally, int32_t, uint32_t, note, note)
{
    *state = *state * 3 + in->words[VALUE] + *params;
    *out = passed_on(in->words, *state);
    if (deed_of(in->words) == FORGET)
        rk_forget();
    return result_of(in->words, 1);
}

RK_ON_TICK(tally)
{
    *out = from_hook(++*state);
    if (*state % 4 == 0)
        rk_forget();
    return 1;
}

RK_ON_EXPIRE(tally)
{
    *out = from_hook(*state);
    return 1;
}

RK_ON_END(tally)
{
    *out = from_hook(*state);
    return 1;
}

RK_LANE_ACTOR(mirror, rk_none, rk_none, parcel, parcel)
{
    *out = *in;
    out->words[VALUE] ^= in->words[PARCEL_WORDS - 1];
    return result_of(in->words, 1);
}

/* Its message is more than a worker fetches in one trip. */
RK_LANE_ACTOR(skim, rk_none, rk_none, frame, note)
{
    out[0] = passed_on(in->words, in->words[rk_length() / 4 - 1]);
    out[1] = passed_on(in->words, in->words[rk_length() / 8]);
    return result_of(in->words, 2);
}
RK_TRAITS(skim, .max_outputs = 2);

/* Its message is a chunk of its own, and a long one holds its worker back while others run. */
RK_LANE_ACTOR(laggard, rk_none, uint32_t, slab, note)
{
    *out = passed_on(in->words, *state += in->words[rk_length() / 4 - 1]);
    if (deed_of(in->words) == FORGET)
        rk_forget();
    return 1;
}

/* The sender writes a message's word of the buffer just before it sends the message. */
RK_BUFFERS(look_up, 1);
RK_LANE_ACTOR(look_up, rk_none, rk_none, note, note)
{
    *out = passed_on(in->words, rk_buffer(const uint32_t, 0)[in->words[NUMBER] % MOST_MESSAGES]);
    return 1;
}

RK_BUFFERS(team_look_up, 1);
RK_TEAM_ACTOR(team_look_up, rk_none, rk_none, note, note)
{
    RK_ONCE
    *out = passed_on(in->words, rk_buffer(const uint32_t, 0)[in->words[NUMBER] % MOST_MESSAGES]);
    return 1;
}

/* Its messages and replies fit the doorbell. Every thread reads the state and the message, before
 * the construct and after it. */
RK_TEAM_ACTOR(small_team, int32_t, uint32_t, note, note)
{
    if (deed_of(in->words) == KEEP_SILENT)
        return *state == in->words[VALUE] ? -EDOM : 0;
    const note answer = passed_on(in->words, *state * 3 + in->words[VALUE] + *params);
    RK_FOR(i, 256)
        if (i == 255) {
            *state = answer.words[VALUE];
            *out = answer;
        }
    if (deed_of(in->words) == FORGET)
        rk_forget();
    return *state == answer.words[VALUE] ? result_of(in->words, 1) : -EILSEQ;
}

RK_ON_TICK(small_team)
{
    RK_ONCE *out = from_hook(++*state);
    return 1;
}

/* Every thread reads shared words between the constructs, or the barrier after one would stand in
 * for the barrier before the next. A short message meets no construct at all. */
#define DIGEST(output_words)                                            \
    do {                                                                \
        int count = 0, last = (int)(rk_length() / 4) - 1;               \
        uint32_t *picks = rk_scratch(uint32_t), before = *state;        \
        if (last < PICKS - 1)                                           \
            return before == in->words[VALUE] ? -EDOM : 0;              \
        RK_ONCE *state = before + in->words[VALUE];                     \
        uint32_t after = *state, sum = 0;                               \
        RK_FOR(i, PICKS)                                                \
            picks[i] = in->words[last - i] ^ after;                     \
        RK_FOR_SUM(i, PICKS, sum)                                       \
            sum += picks[PICKS - 1 - i];                                \
        RK_FOR_EMIT(i, PICKS, i % EMIT_EVERY == 0, slot, count) {       \
            out[slot].words[NUMBER] = in->words[NUMBER];                \
            out[slot].words[DEED] = ANSWER;                             \
            for (int at = VALUE; at < (output_words); at++)             \
                out[slot].words[at] = sum + picks[(i + at) % PICKS];    \
        }                                                               \
        return *state == after ? result_of(in->words, count) : -EILSEQ; \
    } while (0)

/* Its outputs are large enough for the whole block to copy them. It has more warps than a lane
 * actor's round has work for. */
RK_TEAM_ACTOR(team, rk_none, uint32_t, frame, panel)
{
    DIGEST(PANEL_WORDS);
}
RK_TRAITS(team, .max_outputs = MOST_OUTPUTS, .scratch = sizeof(uint32_t[PICKS]), .threads = 288);

RK_TEAM_ACTOR(wide, int32_t, uint32_t, panel, note)
{
    DIGEST(NOTE_WORDS);
}
RK_TRAITS(wide, .max_outputs = MOST_OUTPUTS, .scratch = sizeof(uint32_t[PICKS]), .blocks = 2);

RK_ON_ATTACH(wide)
{
    return *params < 0 ? *params : 0;
}

RK_TEAM_ACTOR(hauler, rk_none, rk_none, slab, slab)
{
    const int count = (int)(rk_length() / 4), outputs = in->words[NUMBER] % 4 == 3 ? 2 : 1;
    RK_FOR(i, outputs * count)
        out[i / count].words[i % count] = in->words[i % count] + (i > DEED);
    for (int at = 0; at < outputs; at++)
        rk_set_length(at, rk_length());
    return result_of(in->words, outputs);
}
RK_TRAITS(hauler, .max_outputs = 2);

RK_MODULE(planted, echo, tally, mirror, skim, laggard, look_up, team_look_up, small_team, team,
          wide, hauler);
