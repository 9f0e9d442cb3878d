#include <rk/actor.h>

#include "messages.h"

RK_FUNCTION int pass_on(const parcel *in, parcel *out, uint64_t stage, uint64_t hash)
{
    const uint32_t deed = in->at == stage ? in->deed : (uint32_t)PASS;
    *out = *in;
    out->hash = hash * FOLD_FACTOR + stage;
    return deed == FAIL ? -EDOM : deed != FILTER;
}

/* The params of these two are the place in the chain. */
RK_LANE_ACTOR(plain_stage, number, rk_none, parcel, parcel)
{
    if (in->at == params->value && in->deed == CHANGE_KEY)
        rk_set_key(0, rk_key() + KEY_CHANGE);
    return pass_on(in, out, params->value, in->hash + rk_key() + (uint64_t)rk_time());
}

RK_LANE_ACTOR(keyed_stage, number, number, parcel, parcel)
{
    if (in->at == params->value && in->deed == CHANGE_KEY)
        rk_set_key(0, rk_key() + KEY_CHANGE);
    state->value = state->value * FOLD_FACTOR + in->hash;
    return pass_on(in, out, params->value, state->value + rk_key() + (uint64_t)rk_time());
}

RK_ON_TICK(keyed_stage)
{
    out->hash = state->value;
    out->deed = PASS;
    out->at = 0;
    return 1;
}

/* Emits value % 4 numbers. */
RK_LANE_ACTOR(several, rk_none, rk_none, number, number)
{
    const int count = (int)(in->value % (MOST_REPEATS + 1));
    for (int at = 0; at < count; at++)
        out[at].value = in->value * 10 + (uint64_t)at;
    return count;
}
RK_TRAITS(several, .max_outputs = MOST_REPEATS);

/* Emits the message's number above that of the GPU's block that ran it. */
RK_LANE_ACTOR(whereabouts, rk_none, rk_none, number, number)
{
    out->value = in->value << 32;
#ifdef __CUDA_ARCH__
    out->value |= blockIdx.x;
#endif
    return 1;
}

/* These send the bytes back in reverse, so that a request never passes for its reply. */
#define LANE_MIRROR(name, size)                                       \
    typedef struct name##_bytes {                                     \
        uint8_t bytes[size];                                          \
    } name##_bytes;                                                   \
    RK_LANE_ACTOR(name, rk_none, rk_none, name##_bytes, name##_bytes) \
    {                                                                 \
        for (uint32_t at = 0; at < rk_length(); at++)                 \
            out->bytes[at] = in->bytes[rk_length() - 1 - at];         \
        rk_set_length(0, rk_length());                                \
        return 1;                                                     \
    }

/* clang-format off */
LANE_MIRROR(least_mirror, LEAST_WIDE)
LANE_MIRROR(odd_mirror, ODD_WIDE)
/* clang-format on */

RK_TEAM_ACTOR(team_mirror, rk_none, rk_none, crate, crate)
{
    RK_FOR(at, rk_length())
        out->bytes[at] = in->bytes[rk_length() - 1 - at];
    rk_set_length(0, rk_length());
    return 1;
}

/* From a narrow message to a wide one: `value` bytes that count up from the key. */
RK_LANE_ACTOR(unfold, rk_none, rk_none, number, crate)
{
    for (uint32_t at = 0; at < in->value; at++)
        out->bytes[at] = (uint8_t)(rk_key() + at);
    rk_set_length(0, (uint32_t)in->value);
    return 1;
}

RK_LANE_ACTOR(digest, rk_none, rk_none, crate, number)
{
    uint64_t hash = rk_length();
    for (uint32_t at = 0; at < rk_length(); at++)
        hash = hash * FOLD_FACTOR + in->bytes[at];
    out->value = hash;
    return 1;
}

RK_MODULE(path_actors, plain_stage, keyed_stage, several, whereabouts, least_mirror, odd_mirror,
          team_mirror, unfold, digest);
