#include <rk/actor.h>

#include "messages.h"

/* These add to every byte how many messages its key has had before. */
#define LARGE_SHIFTER(name, size)                                    \
    typedef struct name##_bytes {                                    \
        uint8_t bytes[size];                                         \
    } name##_bytes;                                                  \
    RK_TEAM_ACTOR(name, rk_none, number, name##_bytes, name##_bytes) \
    {                                                                \
        const uint8_t shift = (uint8_t)state->value;                 \
        RK_FOR(at, rk_length())                                      \
            out->bytes[at] = (uint8_t)(in->bytes[at] + shift);       \
        RK_ONCE                                                      \
        state->value++;                                              \
        rk_set_length(0, rk_length());                               \
        return rk_length() != SILENT_LENGTH;                         \
    }

/* clang-format off */
LARGE_SHIFTER(even_shifter, EVEN_LARGE)
LARGE_SHIFTER(odd_shifter, ODD_LARGE)

RK_MODULE(large_actors, even_shifter, odd_shifter);
/* clang-format on */
