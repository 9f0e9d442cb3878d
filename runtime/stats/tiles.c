/* Switching the tile profiler, and adding up its shards' figures. */
#include "graph/change.h"
#include "graph/roster.h"
#include "graph/shard_memory.h"
#include "stats/profile.h"

void rk_collect_tiles(const rk_actor *actor, rk_tile_level level, rk_tile_stats *tiles)
{
    uint64_t all[RK_TILE_WORDS] = { 0 };
    for (uint32_t shard = 0; shard < actor->spreader.shards; shard++) {
        const uint64_t *words =
            rk_shard_report(&actor->shards[shard])->tiles + (size_t)level * RK_TILE_WORDS;
        for (int at = 0; at < RK_TILE_WORDS; at++) {
            uint64_t word = rk_load_relaxed(&words[at]); /* they may be a batch apart */
            all[at] = at < RK_TILE_NOT_MIN_NS ? all[at] + word : RK_MAX(all[at], word);
        }
    }
    *tiles = (rk_tile_stats){ .size = sizeof *tiles };
    if (all[RK_TILE_COUNT] && all[RK_TILE_NOT_MIN_NS])
        *tiles = (rk_tile_stats){ .size = sizeof *tiles,
                                  .count = all[RK_TILE_COUNT],
                                  .total_ns = all[RK_TILE_TOTAL_NS],
                                  .min_ns = ~all[RK_TILE_NOT_MIN_NS],
                                  .max_ns = all[RK_TILE_MAX_NS],
                                  .elements = all[RK_TILE_ELEMENTS],
                                  .operations = all[RK_TILE_OPERATIONS],
                                  .slowest_row = all[RK_TILE_SLOWEST] >> 16 & UINT16_MAX,
                                  .slowest_column = all[RK_TILE_SLOWEST] & UINT16_MAX };
}

int rk_get_tile_stats(rk_actor *handle, rk_tile_level level, rk_tile_stats *given)
{
    RK_PINNED rk_actor *actor = NULL;
    rk_tile_stats tiles;
    if ((unsigned)level >= RK_TILE_LEVELS)
        return rk_fail(-EINVAL, "%d is no rk_tile_level", (int)level);
    int status = rk_actor_lock(handle, &actor);
    if (status)
        return status;
    rk_collect_tiles(actor, level, &tiles);
    rk_graph_unlock_unchanged(actor->runtime);
    return rk_write_result(given, &tiles, sizeof tiles, "rk_tile_stats");
}

static int reset(const struct rk_shard *shard)
{
    struct rk_report *report = rk_shard_report(shard);
    memset(report->tiles, 0, sizeof report->tiles);
    return rk_shard_upload_tallies(rk_shard_engine(shard), shard, report);
}

int rk_profile(rk_actor *handle, rk_profiler_action action)
{
    RK_PINNED rk_actor *actor = NULL;
    if ((unsigned)action > RK_PROFILER_RESET)
        return rk_fail(-EINVAL, "%d is no rk_profiler_action", (int)action);
    int status = rk_actor_begin_change(handle, &actor);
    if (status)
        return status;
    if (action != RK_PROFILER_RESET)
        actor->profiled = action == RK_PROFILER_ON;
    actor->history->was_profiled |= actor->profiled;
    for (uint32_t at = 0; !status && at < actor->spreader.shards; at++) {
        rk_shard_point_at_tiles(actor, &actor->shards[at]);
        if (action == RK_PROFILER_RESET)
            status = reset(&actor->shards[at]);
    }
    rk_change_end(actor->runtime);
    return status;
}

const char *rk_tile_level_name(rk_tile_level level)
{
    static const char *const names[RK_TILE_LEVELS] = { "macro", "midi", "micro" };
    return (unsigned)level < RK_TILE_LEVELS ? names[level] : "unknown";
}

double rk_tile_gflops(const rk_tile_stats *stats)
{
    return stats->total_ns ? (double)stats->operations / (double)stats->total_ns : 0;
}

double rk_tile_intensity(const rk_tile_stats *stats)
{
    return stats->elements ? (double)stats->operations / (4 * (double)stats->elements) : 0;
}

double rk_tile_efficiency(const rk_tile_stats *stats, double peak_gflops)
{
    return peak_gflops > 0 ? 100 * rk_tile_gflops(stats) / peak_gflops : 0;
}
