/* A module of its own, so that the other tests' kernel does not pay for a team. */
#include <rk/actor.h>

#include "frames.h"

RK_TEAM_ACTOR(last_word, rk_none, rk_none, frame, uint64_t)
{
    RK_ONCE
    *out = in->words[FRAME_WORDS - 1];
    return 1;
}

RK_MODULE(frame_module, last_word);
