#include "supervisor/peaks.h"

#include <math.h>

#include "base/cpu_clock.h"

/* Single precision. It assumes two vector units: each does a fused multiply-add a cycle, or
 * without those one multiplies and the other adds. */
static double operations_per_cycle(const char *isa)
{
    static const struct {
        const char *isa;
        double operations;
    } cores[] = { { "sse2", 8 }, { "avx2", 32 }, { "avx512", 64 }, { "neon", 16 } };
    for (size_t at = 0; at < sizeof cores / sizeof *cores; at++)
        if (!strcmp(isa, cores[at].isa))
            return cores[at].operations;
    return NAN;
}

uint32_t rk_shards_at_once(const rk_actor *actor)
{
    uint32_t places = rk_actor_is_on_gpu(actor) ? rk_cuda_facts(actor->engine)->multiprocessors
                                                : actor->runtime->about.workers;
    return RK_MIN(actor->spreader.shards, places);
}

void rk_pipeline_add_peaks(const rk_actor *actor, double achieved_bandwidth,
                           rk_pipeline_stats *pipeline)
{
    double shards = rk_shards_at_once(actor);
    if (rk_actor_is_on_gpu(actor)) {
        const struct rk_gpu_facts *gpu = rk_cuda_facts(actor->engine);
        pipeline->theoretical_flops = shards * actor->blocks * gpu->flops_of_each;
        pipeline->theoretical_bandwidth = gpu->memory_bandwidth;
    } else {
        pipeline->theoretical_flops =
            shards * operations_per_cycle(actor->runtime->about.isa) * rk_cpu_peak_hz();
        pipeline->theoretical_bandwidth = NAN; /* only root may ask what memory is fitted */
    }
    pipeline->compute_efficiency = 100 * pipeline->achieved_flops / pipeline->theoretical_flops;
    pipeline->memory_efficiency = 100 * achieved_bandwidth / pipeline->theoretical_bandwidth;
}
