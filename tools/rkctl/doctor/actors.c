/* The actors behind the doctor's test traffic. */
#include <rk/actor.h>

#include "messages.h"

/* Answers each word with the checksum so far. */
RK_LANE_ACTOR(sum_note, rk_none, checksum, note, note)
{
    uint64_t sum = CHECKSUM_STEP(state->sum, rk_length());
    for (uint32_t at = 0; at < NOTE_WORDS; at++) {
        if (at < rk_length() / sizeof(uint64_t)) {
            sum = CHECKSUM_STEP(sum, in->words[at]);
            out->words[at] = sum;
        }
    }
    state->sum = sum;
    rk_set_length(0, rk_length());
    return 1;
}

RK_TEAM_ACTOR(sum_sheet, rk_none, checksum, sheet, sheet)
{
    RK_FOR(at, SHEET_WORDS)
        out->words[at] = CHECKSUM_STEP(state->sum, in->words[at]);
    RK_ONCE state->sum = CHECKSUM_STEP(state->sum, in->words[0]);
    return 1;
}

RK_MODULE(doctor_actors, sum_note, sum_sheet);
