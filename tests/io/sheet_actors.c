#include <rk/actor.h>

#include "messages.h"

RK_TEAM_ACTOR(echo, rk_none, rk_none, sheet, sheet)
{
    RK_FOR(at, SHEET_BYTES / 8)
        out->words[at] = in->words[at];
    rk_set_length(0, rk_length());
    return 1;
}

RK_MODULE(sheet_actors, echo);
