#include "tiles.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "figures.h"

const char *const tile_headings[TILE_FIGURES] = { "count",    "mean",       "GFLOP/s",  "of peak",
                                                  "min",      "max",        "slowest",  "total",
                                                  "elements", "operations", "intensity" };

/* A tile runs on one shard, so it is held against one shard's part of the actor's peak. */
static int read_peak_gflops(const rk_stats *file, size_t index, double *peak)
{
    rk_runtime_stats runtime = { .size = sizeof runtime };
    rk_actor_stats actor = { .size = sizeof actor };
    rk_pipeline_stats pipeline = { .size = sizeof pipeline };
    int status = rk_stats_runtime(file, &runtime);
    if (status == 0)
        status = rk_stats_actor(file, index, &actor);
    if (status == 0)
        status = rk_stats_pipeline(file, index, &pipeline);
    bool shares_workers = actor.backend == RK_BACKEND_SIMD && runtime.workers < actor.shards;
    *peak = pipeline.theoretical_flops / 1e9 /
            (double)(shares_workers ? runtime.workers : actor.shards);
    return status;
}

int tiles_read(const rk_stats *file, size_t actor, struct tile_figures levels[RK_TILE_LEVELS])
{
    double peak;
    int status = read_peak_gflops(file, actor, &peak);
    for (rk_tile_level at = 0; status == 0 && at < RK_TILE_LEVELS; at++) {
        rk_tile_stats stats = { .size = sizeof stats };
        status = rk_stats_tiles(file, actor, at, &stats);
        bool has_speed = stats.operations && stats.total_ns;
        levels[at] = (struct tile_figures){
            .stats = stats,
            .mean_ns = stats.count ? (double)stats.total_ns / (double)stats.count : NAN,
            .gflops = has_speed ? rk_tile_gflops(&stats) : NAN,
            .intensity = stats.elements ? rk_tile_intensity(&stats) : NAN,
            .efficiency = has_speed && peak > 0 ? rk_tile_efficiency(&stats, peak) : NAN,
        };
    }
    return status;
}

bool tiles_exist(const struct tile_figures levels[RK_TILE_LEVELS])
{
    for (int at = 0; at < RK_TILE_LEVELS; at++)
        if (levels[at].stats.count)
            return true;
    return false;
}

struct figure tile_figure(const struct tile_figures *level, int index)
{
    const rk_tile_stats *stats = &level->stats;
    if (!stats->count)
        return index == 0 ? count_figure(0) : time_figure(NAN);
    struct figure slowest;
    snprintf(slowest.text, sizeof slowest.text, "%" PRIu32 ",%" PRIu32, stats->slowest_row,
             stats->slowest_column);
    const struct figure figures[TILE_FIGURES] = {
        count_figure((double)stats->count),
        time_figure(level->mean_ns),
        decimal_figure(level->gflops),
        share_figure(level->efficiency / 100),
        time_figure((double)stats->min_ns),
        time_figure((double)stats->max_ns),
        slowest,
        time_figure((double)stats->total_ns),
        count_figure((double)stats->elements),
        count_figure((double)stats->operations),
        decimal_figure(level->intensity),
    };
    return figures[index];
}
