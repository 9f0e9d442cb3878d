/* Actors whose outputs depend on every byte that reached them, and on every barrier in between. */
#include <rk/actor.h>

#include "traffic.h"

RK_LANE_ACTOR(echo, rk_none, rk_none, small, small)
{
    for (uint32_t at = 0; at < rk_length(); at++)
        out->bytes[at] = in->bytes[at];
    rk_set_length(0, rk_length());
    return 1;
}

RK_LANE_ACTOR(chronicle, rk_none, digest, uint64_t, digest)
{
    state->count++;
    state->hash = DIGEST_STEP(state->hash, *in);
    *out = *state;
    if (*in == FORGET_ME)
        rk_forget();
    return 1;
}

/* Each step reads what other threads wrote in the one before. */
#define STIR                                                                                   \
    {                                                                                          \
        frame *work = rk_scratch(frame);                                                       \
        uint32_t sum = 0;                                                                      \
        RK_FOR(i, FRAME_WORDS)                                                                 \
            work->words[FRAME_WORDS - 1 - i] = in->words[i];                                   \
        RK_FOR_SUM(i, FRAME_WORDS, sum)                                                        \
            sum += work->words[i] * (uint32_t)(i + 1);                                         \
        RK_ONCE                                                                                \
        {                                                                                      \
            state->count++;                                                                    \
            state->hash = DIGEST_STEP(state->hash, sum);                                       \
        }                                                                                      \
        RK_FOR(i, FRAME_WORDS)                                                                 \
            out->words[i] = work->words[(i + 77) % FRAME_WORDS] + sum + (uint32_t)state->hash; \
        return 1;                                                                              \
    }

#define PICK                                                              \
    {                                                                     \
        int count = 0;                                                    \
        RK_FOR_EMIT(i, FRAME_WORDS, in->words[i] % 8 == 0, slot, count) { \
            out[slot] = in->words[i];                                     \
            rk_set_key(slot, (uint64_t)i);                                \
        }                                                                 \
        return count;                                                     \
    }

/* clang-format off */
RK_TEAM_ACTOR(stir, rk_none, digest, frame, frame) STIR
RK_TRAITS(stir, .scratch = sizeof(frame));

RK_TEAM_ACTOR(wide_stir, rk_none, digest, frame, frame) STIR
RK_TRAITS(wide_stir, .scratch = sizeof(frame), .blocks = 2);

RK_TEAM_ACTOR(pick, rk_none, rk_none, frame, uint32_t) PICK
RK_TRAITS(pick, .max_outputs = MOST_PICKS);

RK_TEAM_ACTOR(wide_pick, rk_none, rk_none, frame, uint32_t) PICK
RK_TRAITS(wide_pick, .max_outputs = MOST_PICKS, .blocks = 2);

RK_MODULE(traffic_module, echo, chronicle, stir, wide_stir, pick, wide_pick);
/* clang-format on */
