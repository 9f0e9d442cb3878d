#include "stats/peaks.h"

uint32_t rk_shards_at_once(const rk_actor *actor)
{
    return RK_MIN(actor->spreader.shards, actor->engine->facts.units);
}

void rk_pipeline_add_peaks(const rk_actor *actor, double achieved_bandwidth,
                           rk_pipeline_stats *pipeline)
{
    const struct rk_engine_facts *facts = &actor->engine->facts;
    double units =
        (double)rk_shards_at_once(actor) * (rk_actor_is_on_device(actor) ? actor->blocks : 1);
    pipeline->theoretical_flops = units * facts->flops_of_each;
    pipeline->theoretical_bandwidth = facts->memory_bandwidth;
    pipeline->compute_efficiency = 100 * pipeline->achieved_flops / pipeline->theoretical_flops;
    pipeline->memory_efficiency = 100 * achieved_bandwidth / pipeline->theoretical_bandwidth;
}
