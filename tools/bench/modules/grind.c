/* The same work as a lane actor, with a message in each thread, and as a team, which shares one. */
#include <rk/actor.h>

#include "grind.h"
#include "message.h"

RK_FUNCTION uint32_t grind_item(float factor, float addend, int start)
{
    float chains[GRIND_CHAINS], sum = 0;
    for (int chain = 0; chain < GRIND_CHAINS; chain++)
        chains[chain] = (float)start + (float)chain;
    for (int step = 0; step < GRIND_STEPS; step++)
        for (int chain = 0; chain < GRIND_CHAINS; chain++)
            chains[chain] = chains[chain] * factor + addend;
    for (int chain = 0; chain < GRIND_CHAINS; chain++)
        sum += chains[chain];
    return (uint32_t)(int32_t)sum;
}

RK_LANE_ACTOR(grind_lanes, grind_params, rk_none, message, message)
{
    const grind_params work = *params;
    const int seed = (int)GRIND_SEED_OF(in->word[0]);
    uint32_t sum = 0;
    for (int item = 0; item < work.items; item++)
        sum += grind_item(work.factor, work.addend, seed + item);
    *out = *in;
    out->word[0] += sum;
    return 1;
}

RK_TEAM_ACTOR(grind_team, grind_params, rk_none, message, message)
{
    const grind_params work = *params;
    const int seed = (int)GRIND_SEED_OF(in->word[0]);
    uint32_t sum = 0;
    RK_FOR_SUM(item, work.items, sum)
        sum += grind_item(work.factor, work.addend, seed + item);
    RK_ONCE
    {
        *out = *in;
        out->word[0] += sum;
    }
    return 1;
}

RK_MODULE(grind_actors, grind_lanes, grind_team);
