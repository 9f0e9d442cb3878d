/* Each actor's last second: how busy it was, what work it declared, and its stages. */
#include "stats/profile.h"

#include <math.h>

#include "base/clock.h"
#include "graph/roster.h"
#include "stats/collect.h"
#include "stats/peaks.h"

#define SHORTEST_PERIOD_NS (50 * RK_MS) /* a run of events must not shrink the window */

/* A failover takes counts back to a checkpoint, from where they catch up. */
static uint64_t growth(uint64_t *seen, uint64_t now)
{
    uint64_t grown = now - RK_MIN(now, *seen);
    *seen += grown;
    return grown;
}

void rk_profile_close_period(rk_actor *actor, int64_t now)
{
    struct rk_last_second *window = &actor->history->window;
    uint64_t *open = window->open;
    int64_t elapsed_ns = now - RK_MAX(window->opened_at, actor->spawned_at);
    if (elapsed_ns < SHORTEST_PERIOD_NS)
        return;
    open[RK_SUM_ELAPSED_NS] = (uint64_t)elapsed_ns;
    for (uint32_t at = 0; at < actor->spreader.shards; at++) {
        struct rk_shard *shard = &actor->shards[at];
        uint64_t busy_ns = growth(&actor->history->shards[at].seen.busy_ns,
                                  rk_shard_word(shard, RK_REPORT_BUSY_NS));
        open[RK_SUM_BUSY_NS] += busy_ns;
        open[RK_SUM_BUSIEST_NS] = RK_MAX(open[RK_SUM_BUSIEST_NS], busy_ns);
        open[RK_SUM_OPERATIONS] += growth(&actor->history->shards[at].seen.operations,
                                          rk_shard_word(shard, RK_REPORT_OPERATIONS));
        open[RK_SUM_BYTES] += growth(&actor->history->shards[at].seen.bytes,
                                     rk_shard_word(shard, RK_REPORT_WORK_BYTES));
    }
    uint64_t *oldest = window->closed[window->periods++ % RK_WINDOW_PERIODS];
    for (int sum = 0; sum < RK_PERIOD_SUMS; sum++) {
        window->sums[sum] += open[sum] - oldest[sum];
        oldest[sum] = open[sum];
        open[sum] = 0;
    }
    window->opened_at = now;
}

static double ratio(const rk_actor *actor, int sum, int divisor)
{
    const uint64_t *sums = actor->history->window.sums;
    return sums[divisor] ? (double)sums[sum] / (double)sums[divisor] : NAN;
}

static double or_zero(double value)
{
    return isnan(value) ? 0 : value;
}

void rk_collect_busy(const rk_actor *actor, rk_actor_stats *stats)
{
    for (uint32_t at = 0; at < actor->spreader.shards; at++) {
        const struct rk_shard *shard = &actor->shards[at];
        stats->busy_ns += RK_MAX(actor->history->shards[at].seen.busy_ns,
                                 rk_shard_word(shard, RK_REPORT_BUSY_NS));
        stats->dropped_expired += rk_shard_word(shard, RK_REPORT_EXPIRED);
        stats->dropped_table_full += rk_shard_word(shard, RK_REPORT_TURNED_AWAY);
    }
    /* A batch counts when it ends, so a long one can be more than the window. */
    stats->busy = RK_MIN(or_zero(ratio(actor, RK_SUM_BUSIEST_NS, RK_SUM_ELAPSED_NS)), 1);
    stats->profiled = actor->profiled;
}

static double stage_ns(const rk_actor *actor, enum rk_period_sum stage)
{
    return ratio(actor, stage, (int)stage + 1);
}

void rk_collect_pipeline(rk_actor *actor, const rk_actor_stats *stats, rk_pipeline_stats *pipeline)
{
    double shards = rk_shards_at_once(actor), achieved_bandwidth = NAN;
    *pipeline = (rk_pipeline_stats){ .size = sizeof *pipeline,
                                     .samples = actor->history->window.sums[RK_SUM_COMPUTE_NS + 1],
                                     .input_ns = stage_ns(actor, RK_SUM_INPUT_NS),
                                     .compute_ns = stage_ns(actor, RK_SUM_COMPUTE_NS),
                                     .reduce_ns = stage_ns(actor, RK_SUM_REDUCE_NS),
                                     .output_ns = stage_ns(actor, RK_SUM_OUTPUT_NS),
                                     .operations_per_second = NAN,
                                     .bytes_per_second = NAN,
                                     .achieved_flops = NAN };
    pipeline->total_ns = or_zero(pipeline->input_ns) + pipeline->compute_ns + pipeline->reduce_ns +
                         or_zero(pipeline->output_ns);
    for (uint32_t at = 0; at < stats->shards; at++) {
        pipeline->operations += rk_shard_word(&actor->shards[at], RK_REPORT_OPERATIONS);
        pipeline->bytes += rk_shard_word(&actor->shards[at], RK_REPORT_WORK_BYTES);
    }
    if (pipeline->operations) {
        pipeline->operations_per_second =
            ratio(actor, RK_SUM_OPERATIONS, RK_SUM_ELAPSED_NS) * RK_SECOND;
        pipeline->achieved_flops =
            ratio(actor, RK_SUM_OPERATIONS, RK_SUM_BUSY_NS) * RK_SECOND * shards;
    }
    if (pipeline->bytes) {
        pipeline->bytes_per_second = ratio(actor, RK_SUM_BYTES, RK_SUM_ELAPSED_NS) * RK_SECOND;
        achieved_bandwidth = ratio(actor, RK_SUM_BYTES, RK_SUM_BUSY_NS) * RK_SECOND * shards;
    }
    rk_pipeline_add_peaks(actor, achieved_bandwidth, pipeline);
}

int rk_get_pipeline_stats(rk_actor *handle, rk_pipeline_stats *given)
{
    RK_PINNED rk_actor *actor = NULL;
    rk_actor_stats stats;
    rk_pipeline_stats pipeline;
    int status = rk_actor_lock(handle, &actor);
    if (status)
        return status;
    rk_collect_actor(actor, rk_now_ns(), &stats);
    rk_collect_pipeline(actor, &stats, &pipeline);
    rk_graph_unlock_unchanged(actor->runtime);
    return rk_write_result(given, &pipeline, sizeof pipeline, "rk_pipeline_stats");
}
