/* Actors that show what they find in `in` and in `out`, for each way that a message travels. */
#include <rk/actor.h>

#include "messages.h"

RK_FUNCTION bool copies(const handling *how, const uint8_t *in)
{
    return *how != COPY_IF_MARKED || *in == MARK;
}

/* clang-format off */
#define BYTE_ACTOR(KIND, EACH, name, size, outputs, team_blocks)                                   \
    typedef struct name##_bytes { uint8_t each[size]; } name##_bytes;                              \
    KIND(name, handling, rk_none, name##_bytes, name##_bytes)                                      \
    {                                                                                              \
        const int count = copies(params, in->each) ? (size) : 0;                                   \
        EACH(at, count)                                                                            \
            out[(outputs) - 1].each[at] = in->each[at];                                            \
        if (*params == COPY_AND_TRIM)                                                              \
            rk_set_length(0, rk_key());                                                            \
        return outputs;                                                                            \
    }                                                                                              \
    RK_ON_TICK(name) { return outputs; }                                                           \
    RK_TRAITS(name, .max_outputs = (outputs), .blocks = (team_blocks))
#define EACH_IN_TURN(at, count) for (int at = 0; (at) < (count); (at)++)
/* clang-format on */

BYTE_ACTOR(RK_LANE_ACTOR, EACH_IN_TURN, narrow, NARROW_BYTES, 1, 1);
BYTE_ACTOR(RK_LANE_ACTOR, EACH_IN_TURN, twice, NARROW_BYTES, 2, 1);
BYTE_ACTOR(RK_LANE_ACTOR, EACH_IN_TURN, middling, MIDDLING_BYTES, 1, 1);
BYTE_ACTOR(RK_LANE_ACTOR, EACH_IN_TURN, bulky, BULKY_BYTES, 1, 1);
BYTE_ACTOR(RK_TEAM_ACTOR, RK_FOR, narrow_team, NARROW_BYTES, 1, 1);
BYTE_ACTOR(RK_TEAM_ACTOR, RK_FOR, bulky_team, BULKY_BYTES, 1, 2);

/* Its second input is the larger. */
RK_LANE_ACTOR(ported, handling, rk_none, uint8_t, bulky_bytes)
{
    return 0;
}

RK_INPUT(ported, 1, middling_bytes)
{
    if (copies(params, in->each))
        memcpy(out, in, sizeof *in);
    rk_set_length(0, sizeof *in);
    return 1;
}

RK_ON_TICK(ported)
{
    rk_set_length(0, sizeof(middling_bytes));
    return 1;
}

/* Copies its input, and a thread other than the first shortens that to the key. */
RK_TEAM_ACTOR(late_trim, rk_none, rk_none, narrow_bytes, narrow_bytes)
{
    int count = 0;
    RK_FOR_EMIT(at, NARROW_BYTES, at == NARROW_BYTES - 1, slot, count) {
        out[slot] = *in;
        rk_set_length(slot, rk_key());
    }
    return count;
}

RK_MODULE(byte_actors, ported, narrow, twice, middling, bulky, narrow_team, bulky_team, late_trim);
