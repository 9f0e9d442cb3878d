#include "stats/details.h"

#include "stats/collect.h"
#include "stats/profile.h"
#include "stats/stats_file.h"
#include <stdlib.h>

struct progress {
    uint64_t accepted, waiting;
};

/* An actor that is spread over several devices counts for each of them. */
static void add_progress(struct progress *progress, const rk_actor_stats *actor)
{
    uint64_t never_seen = actor->dropped_ring_full + actor->dropped_at_stop + actor->dropped_other;
    uint64_t accepted = actor->messages_offered - RK_MIN(never_seen, actor->messages_offered);
    progress->accepted += accepted;
    progress->waiting += RK_MIN(actor->block.input_queue_depth, accepted);
}

/* `actors` has their statistics, or is NULL if they are to be collected. */
static void describe_kernel(rk_runtime *runtime, struct rk_engine *device,
                            const rk_actor_stats *actors, rk_kernel_stats *kernel)
{
    struct progress progress = { 0 };
    rk_actor_stats collected;
    for (uint32_t id = 0; id < runtime->actor_count; id++) {
        if (!(rk_actor_engines(runtime->actors[id]) & rk_engine_bit(device)))
            continue;
        if (!actors)
            rk_collect_actor(runtime->actors[id], rk_now_ns(), &collected);
        add_progress(&progress, actors ? &actors[id] : &collected);
    }
    device->ops->describe_kernel(device, progress.waiting, kernel);
    memcpy(kernel->device_name, device->name, sizeof kernel->device_name);
    kernel->messages_accepted = progress.accepted;
    kernel->messages_done = progress.accepted - progress.waiting;
}

int rk_get_kernel_stats_at(rk_runtime *runtime, size_t index, rk_kernel_stats *given)
{
    rk_kernel_stats kernel;
    int status = rk_graph_lock(runtime);
    if (status)
        return status;
    const uint32_t devices = rk_engines_count(&runtime->engines) - 1;
    if (index < devices)
        describe_kernel(runtime, runtime->engines.all[1 + index], NULL, &kernel);
    rk_graph_unlock_unchanged(runtime);
    if (index >= devices)
        return rk_fail(-ENODEV, "the runtime '%s' has no %sGPU, and so no kernel",
                       runtime->about.name, devices ? "further " : "");
    return rk_write_result(given, &kernel, sizeof kernel, "rk_kernel_stats");
}

int rk_get_kernel_stats(rk_runtime *runtime, rk_kernel_stats *given)
{
    return rk_get_kernel_stats_at(runtime, 0, given);
}

static void publish_link(const rk_runtime *runtime, struct rk_link *link, int64_t now)
{
    rk_link_stats stats;
    if (!rk_link_is_shown(link))
        return;
    rk_collect_link(link, &stats);
    if (link->flow || (link->flow = calloc(1, sizeof *link->flow))) /* or its rate stays 0 */
        stats.rate = rk_rate_update(link->flow, now, stats.messages, link->opened_at);
    rk_stats_file_add_link(runtime->stats->file, &stats);
}

void rk_details_of_actor(rk_actor *actor, int64_t now)
{
    const rk_runtime *runtime = actor->runtime;
    for (struct rk_link *link = actor->feeds; link; link = link->next_feed)
        publish_link(runtime, link, now);
    for (struct rk_link *link = actor->readers; link; link = link->next_reader)
        if (!link->spec.to)
            publish_link(runtime, link, now);

    for (rk_measure measure = RK_SEND_TO_RECEIVE; measure <= RK_PROCESSING; measure++) {
        rk_histogram_stats histogram;
        if (rk_tally_tell(&actor->history->tallies[measure], &histogram))
            rk_stats_file_add_histogram(runtime->stats->file, actor->id, measure, &histogram);
    }

    rk_pipeline_stats pipeline;
    rk_collect_pipeline(actor, &runtime->stats->published[actor->id], &pipeline);
    rk_stats_file_add_pipeline(runtime->stats->file, actor->id, &pipeline);
    for (rk_tile_level level = 0; actor->history->was_profiled && level < RK_TILE_LEVELS; level++) {
        rk_tile_stats tiles;
        rk_collect_tiles(actor, level, &tiles);
        if (tiles.count)
            rk_stats_file_add_tiles(runtime->stats->file, actor->id, level, &tiles);
    }
    rk_stats_file_end_actor(runtime->stats->file, actor->id);
}

void rk_details_of_runtime(rk_runtime *runtime)
{
    rk_kernel_stats kernel;
    RK_EACH_ENGINE(engine, &runtime->engines)
        if (rk_engine_is_accelerator(engine)) {
            describe_kernel(runtime, engine, runtime->stats->published, &kernel);
            rk_stats_file_add_kernel(runtime->stats->file, &kernel);
        }
    for (size_t at = 0; at < rk_spans_kept(runtime); at++)
        rk_stats_file_add_span(runtime->stats->file, rk_span_at(runtime, at));
}
