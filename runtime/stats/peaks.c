#include "stats/peaks.h"

static uint32_t at_once_on(const rk_actor *actor, const struct rk_engine *engine)
{
    uint32_t shards = 0;
    RK_EACH_SHARD(shard, actor)
        shards += rk_shard_engine(shard) == engine;
    return RK_MIN(shards, engine->facts.units);
}

uint32_t rk_shards_at_once(const rk_actor *actor)
{
    uint32_t shards = 0;
    RK_EACH_ENGINE(engine, &actor->runtime->engines)
        shards += at_once_on(actor, engine);
    return shards;
}

void rk_pipeline_add_peaks(const rk_actor *actor, double achieved_bandwidth,
                           rk_pipeline_stats *pipeline)
{
    pipeline->theoretical_flops = pipeline->theoretical_bandwidth = 0;
    RK_EACH_ENGINE(engine, &actor->runtime->engines) {
        const double shards = at_once_on(actor, engine);
        if (shards < 1)
            continue;
        pipeline->theoretical_flops += shards * (rk_engine_is_device(engine) ? actor->blocks : 1) *
                                       engine->facts.flops_of_each;
        pipeline->theoretical_bandwidth += engine->facts.memory_bandwidth;
    }
    pipeline->compute_efficiency = 100 * pipeline->achieved_flops / pipeline->theoretical_flops;
    pipeline->memory_efficiency = 100 * achieved_bandwidth / pipeline->theoretical_bandwidth;
}
