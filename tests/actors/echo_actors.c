/* Actors that send back what they get, for types of many sizes. */
#include <rk/actor.h>

#include "echo.h"

#define LANE_ECHO(name, size)                                         \
    typedef struct name##_bytes {                                     \
        uint8_t bytes[size];                                          \
    } name##_bytes;                                                   \
    RK_LANE_ACTOR(name, rk_none, rk_none, name##_bytes, name##_bytes) \
    {                                                                 \
        for (uint32_t at = 0; at < rk_length(); at++)                 \
            out->bytes[at] = in->bytes[at];                           \
        rk_set_length(0, rk_length());                                \
        return 1;                                                     \
    }

#define TEAM_ECHO(name, size)                                         \
    typedef struct name##_words {                                     \
        uint64_t words[(size) / 8];                                   \
    } name##_words;                                                   \
    RK_TEAM_ACTOR(name, rk_none, rk_none, name##_words, name##_words) \
    {                                                                 \
        RK_FOR(i, (rk_length() + 7) / 8)                              \
            out->words[i] = in->words[i];                             \
        rk_set_length(0, rk_length());                                \
        return 1;                                                     \
    }

/* clang-format off */
LANE_ECHO(echo, ECHO_BYTES)
LANE_ECHO(echo_1, 1)
LANE_ECHO(echo_3, 3)
LANE_ECHO(echo_12, 12)
LANE_ECHO(echo_20, 20)
LANE_ECHO(echo_4k, 4 * KIB)
TEAM_ECHO(team_64, ECHO_BYTES)
TEAM_ECHO(team_4k, 4 * KIB)
TEAM_ECHO(team_100k, 100 * KIB)
TEAM_ECHO(team_1m, 1024 * KIB)
/* clang-format on */

/* Through a volatile, or the compiler would take the alignment on trust. */
RK_FUNCTION bool misaligned(const void *first, const void *second, const void *third)
{
    volatile uintptr_t bits = (uintptr_t)first | (uintptr_t)second | (uintptr_t)third;
    return bits % alignof(aligned_line);
}

RK_LANE_ACTOR(aligned, aligned_line, aligned_line, aligned_line, aligned_line)
{
    *state = *in;
    *out = *state;
    return misaligned(in, out, state) || misaligned(params, NULL, NULL) ? -EFAULT : 1;
}

RK_TEAM_ACTOR(team_aligned, rk_none, aligned_line, aligned_line, aligned_line)
{
    aligned_line *work = rk_scratch(aligned_line);
    RK_FOR(i, 16)
        work->words[i] = state->words[i] = in->words[i];
    RK_FOR(i, 16)
        out->words[i] = work->words[i];
    return misaligned(in, out, state) || misaligned(work, NULL, NULL) ? -EFAULT : 1;
}
RK_TRAITS(team_aligned, .scratch = sizeof(aligned_line));

RK_MODULE(echo_module, echo, echo_1, echo_3, echo_12, echo_20, echo_4k, team_64, team_4k, team_100k,
          team_1m, aligned, team_aligned);
