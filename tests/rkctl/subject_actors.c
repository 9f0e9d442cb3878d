#include <rk/actor.h>

/* Echoes a number, and fails with EDOM on every tenth. */
RK_LANE_ACTOR(picky, rk_none, rk_none, uint64_t, uint64_t)
{
    *out = *in;
    return *in % 10 == 9 ? -EDOM : 1;
}

RK_MODULE(subject_actors, picky);
