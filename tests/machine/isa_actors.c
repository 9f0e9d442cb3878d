/* Handlers that the compiler vectorises. */
#include <rk/actor.h>

#include "isa.h"

RK_LANE_ACTOR(logistic, rk_none, rk_none, float, float)
{
    *out = 1 / (1 + expf(-*in));
    return 1;
}

RK_TEAM_ACTOR(centre, rk_none, rk_none, wave, wave)
{
    int32_t sum = 0;
    RK_FOR_SUM(i, WAVE_SAMPLES, sum)
        sum += in->samples[i];
    RK_FOR(i, WAVE_SAMPLES)
        out->samples[i] = in->samples[i] * WAVE_SAMPLES - sum;
    return 1;
}

RK_LANE_ACTOR(multiply_add, rk_none, rk_none, terms, float)
{
    *out = in->a * in->b + in->c;
    return 1;
}

RK_MODULE(isa_module, logistic, centre, multiply_add);
