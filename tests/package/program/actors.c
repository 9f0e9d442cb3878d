/* Valid as C and as C++, like main.c. */
#include <rk/actor.h>

#include "messages.h"

RK_TEAM_ACTOR(amplify, rk_none, rk_none, frame, frame)
{
    RK_FOR(i, SAMPLES)
        out->x[i] = (float)GAIN * in->x[i] * in->x[i] + (float)OFFSET;
    return 1;
}

RK_MODULE(amplifier, amplify);
