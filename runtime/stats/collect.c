#include "stats/collect.h"

#include <stdio.h>

#include "base/clock.h"
#include "graph/devices.h"
#include "graph/link.h"
#include "graph/roster.h"
#include "recovery/recovery.h"
#include "stats/event_time.h"
#include "stats/health.h"
#include "stats/profile.h"
#include "stats/uptime.h"

#define STALL_NS (2 * RK_SECOND)

enum { BLOCK_READS = 8 };

/* A writer can die in the middle, so after a few torn reads the last whole block stands. */
static void read_block(const struct rk_shard *shard, struct rk_shard_history *history)
{
    static_assert(sizeof history->block == RK_REPORT_FAILED * sizeof(uint64_t), "one layout");
    uint64_t words[RK_REPORT_FAILED];
    for (int attempt = 0; attempt < BLOCK_READS; attempt++) {
        for (int at = 0; at < RK_REPORT_FAILED; at++)
            words[at] = rk_shard_word(shard, at);
        if (words[RK_REPORT_CHECKSUM] == rk_block_checksum(words)) {
            memcpy(&history->block, words, sizeof words);
            return;
        }
    }
}

/* Returns a number that changes whenever a shard does anything. */
static uint64_t add_shards(rk_actor *actor, rk_actor_stats *stats, bool *ended)
{
    uint64_t progress = 0;
    *ended = true;
    for (struct rk_shard *shard = actor->shards; shard < actor->shards + stats->shards; shard++) {
        struct rk_shard_history *history = &actor->history->shards[shard - actor->shards];
        read_block(shard, history);
        rk_telemetry_add(&stats->block, &history->block);
        progress += rk_shard_word(shard, RK_REPORT_ERROR) >> 32;
        stats->messages_failed += rk_shard_word(shard, RK_REPORT_FAILED);
        /* After a failover the shard counts on from its checkpoint, but a counter must not fall. */
        history->most_fast = RK_MAX(history->most_fast, rk_shard_word(shard, RK_REPORT_FAST));
        stats->messages_fast += history->most_fast;
        stats->keys += rk_shard_word(shard, RK_REPORT_KEYS);
        stats->key_capacity += shard->key_capacity;
        stats->bytes_to_device += rk_shard_word(shard, RK_REPORT_BYTES_IN);
        stats->bytes_from_device += rk_shard_word(shard, RK_REPORT_BYTES_OUT);
        stats->host_memory_used +=
            shard->report.bytes + shard->mirror.bytes + shard->executor->pinned_bytes;
        for (int port = 0; port < RK_MAX_PORTS; port++)
            stats->host_memory_used += shard->backlogs[port].bytes;
        const struct rk_engine *engine = rk_shard_engine(shard);
        uint64_t *gpu = &stats->gpu_memory_used, *host = &stats->host_memory_used;
        *(rk_engine_is_device(engine) ? gpu : host) += shard->memory.bytes;
        *(rk_engine_is_accelerator(engine) ? gpu : host) += shard->executor->engine_bytes;
        *ended = *ended && rk_shard_word(shard, RK_REPORT_ENDED);
    }
    memset(stats->block.reserved, 0, sizeof stats->block.reserved);
    return progress;
}

static void add_ring_memory(const struct rk_link *link, rk_actor_stats *stats)
{
    for (uint32_t at = 0; at < rk_link_ring_count(link); at++) {
        stats->host_memory_used += link->rings[at].shared.bytes;
        stats->gpu_memory_used += link->rings[at].on_device.bytes;
    }
}

/* `less` leaves out the end of the stream, which is no message. */
static uint64_t records_in(const struct rk_link *link, uint32_t less)
{
    uint64_t records = 0;
    for (uint32_t at = 0; link->attached && at < rk_link_ring_count(link); at++) {
        uint64_t consumed = rk_ring_consumed(&link->rings[at]);
        records += RK_MIN(rk_records_between(consumed + less, rk_link_index(link, at)),
                          link->rings[at].host.mask + 1);
    }
    return records;
}

void rk_collect_link(const struct rk_link *link, rk_link_stats *stats)
{
    const struct rk_link_spec *spec = &link->spec;
    bool ended = spec->from ? spec->from->history->state == RK_ACTOR_ENDED : link->has_end;
    *stats = (rk_link_stats){ .size = sizeof *stats,
                              .from = spec->from ? spec->from->id : RK_NO_ACTOR,
                              .to = spec->to ? spec->to->id : RK_NO_ACTOR,
                              .from_port = spec->from_port,
                              .to_port = spec->to_port,
                              .depth = records_in(link, ended),
                              .capacity = (uint64_t)rk_link_ring_count(link) *
                                          link->rings->shape.capacity };
    stats->messages = rk_link_messages(link);
    /* Ticks and params take slots too, and a ring's two positions are not read at once. */
    stats->depth = RK_MIN(stats->depth, RK_MIN(stats->capacity, stats->messages));
    stats->pid = link->client && link->client->is_open ? link->client->pid : 0;
    if (link->identity)
        memcpy(stats->name, link->identity->name, sizeof stats->name);
}

/* Depths come from the rings and not from the blocks, as a stuck shard writes no block. The shards
 * were read first, so they cannot be ahead of what was offered. Returns whether work waits. */
static bool add_links(const rk_actor *actor, rk_actor_stats *stats, bool ended)
{
    rk_telemetry *block = &stats->block;
    uint64_t outputs = 0, waiting = 0;
    stats->messages_offered = actor->past_offered;
    stats->dropped_ring_full = actor->past_dropped - actor->dropped_outside;
    for (const struct rk_link *link = actor->feeds; link; link = link->next_feed) {
        stats->dropped_ring_full += rk_load_relaxed(&link->dropped); /* only counted */
        stats->messages_offered += rk_link_offered(link);
        waiting += records_in(link, 0);
        add_ring_memory(link, stats);
    }
    for (const struct rk_link *link = actor->readers; link; link = link->next_reader) {
        outputs += rk_link_is_shown(link) ? records_in(link, ended) : 0;
        if (!link->spec.to && !rk_link_is_abandoned(link))
            add_ring_memory(link, stats);
    }
    block->messages_dropped += actor->dropped_outside + stats->dropped_ring_full;
    uint64_t done = block->messages_processed + block->messages_dropped + stats->messages_failed;
    uint64_t queued = stats->messages_offered - RK_MIN(done, stats->messages_offered);
    if (actor->stopped) {
        stats->dropped_at_stop = queued;
        block->messages_dropped += queued;
        queued = 0;
    }
    block->input_queue_depth = (uint32_t)RK_MIN(queued, UINT32_MAX);
    block->output_queue_depth = (uint32_t)RK_MIN(outputs, UINT32_MAX);
    return waiting;
}

static void merge_histograms(const rk_actor *actor, rk_measure measure, struct rk_histogram *sum)
{
    memset(sum, 0, sizeof *sum);
    for (uint32_t at = 0; measure == RK_PROCESSING && at < actor->spreader.shards; at++) {
        const struct rk_report *report = actor->shards[at].report.host;
        rk_histogram_add_buckets(sum, report->buckets,
                                 rk_shard_word(&actor->shards[at], RK_REPORT_MAX_NS));
    }
    if (measure == RK_PROCESSING)
        return;
    if (actor->past_latency)
        rk_histogram_add(sum, actor->past_latency);
    for (const struct rk_link *link = actor->readers; link; link = link->next_reader)
        if (link->reception)
            rk_histogram_add(sum, &link->reception->latency);
}

/* Histograms are merged only when they have grown, so a thousand idle actors cost little. */
static void add_latencies(rk_actor *actor, rk_actor_stats *stats)
{
    struct rk_actor_history *history = actor->history;
    struct rk_histogram sum;
    struct rk_tally *tallies = history->tallies;
    uint64_t received = actor->past_latency ? actor->past_latency->samples : 0;
    uint64_t received_ns = actor->past_latency ? actor->past_latency->sum_ns : 0;
    for (const struct rk_link *link = actor->readers; link; link = link->next_reader)
        if (link->reception) {
            received += rk_load_relaxed(&link->reception->latency.samples);
            received_ns += rk_load_relaxed(&link->reception->latency.sum_ns);
        }
    rk_tally_follow_sum(&tallies[RK_SEND_TO_RECEIVE], received_ns);
    rk_tally_follow_sum(&tallies[RK_PROCESSING], stats->block.total_latency_us * 1000);
    if (received != history->latency.samples) {
        merge_histograms(actor, RK_SEND_TO_RECEIVE, &sum);
        history->latency = rk_histogram_summarise(&sum);
        rk_tally_follow_counts(&tallies[RK_SEND_TO_RECEIVE], &sum);
    }
    if (stats->block.messages_processed != history->processing.samples ||
        stats->block.max_latency_us != history->processing.max_ns / 1000) {
        merge_histograms(actor, RK_PROCESSING, &sum);
        history->processing = rk_histogram_summarise(&sum);
        rk_tally_follow_counts(&tallies[RK_PROCESSING], &sum);
    }
    stats->processing = history->processing;
    stats->latency = history->latency;
    /* Sampling can miss the one message that stalled. It took at least as long as these. */
    uint64_t stall_ns = RK_MAX(stats->processing.max_ns, (uint64_t)history->longest_stall_ns);
    if (stats->latency.samples)
        stats->latency.max_ns = RK_MAX(stats->latency.max_ns, stall_ns);
}

static rk_actor_state judge(rk_actor *actor, int64_t now, uint64_t progress, bool work_waits,
                            bool ended)
{
    struct rk_actor_history *history = actor->history;
    bool restarting = false;
    for (uint32_t at = 0; at < actor->spreader.shards; at++)
        restarting |= actor->recovery->restart_at[at] > 0;
    if (!work_waits || ended || actor->paused || restarting)
        history->still_since = 0;
    else if (progress != history->progress || !history->still_since)
        history->still_since = now;
    history->progress = progress;
    int64_t still_ns = history->still_since ? now - history->still_since : 0;
    history->longest_stall_ns = RK_MAX(history->longest_stall_ns, still_ns);

    if (*actor->cause)
        return RK_ACTOR_FAILED;
    if (ended)
        return RK_ACTOR_ENDED;
    if (restarting)
        return RK_ACTOR_RESTARTING;
    return actor->paused          ? RK_ACTOR_PAUSED
           : still_ns >= STALL_NS ? RK_ACTOR_STALLED
                                  : RK_ACTOR_RUNNING;
}

static void look_into_stall(rk_actor *actor, rk_actor_stats *stats)
{
    uint64_t key;
    RK_EACH_SHARD(shard, actor) {
        const struct rk_engine_ops *ops = rk_shard_engine(shard)->ops;
        if (stats->state == RK_ACTOR_STALLED && !stats->has_key_in_hand && ops->key_in_hand &&
            ops->key_in_hand(shard, &key)) {
            stats->has_key_in_hand = true;
            stats->key_in_hand = key;
        }
    }
    actor->history->has_key_in_hand = stats->has_key_in_hand;
    actor->history->key_in_hand = stats->key_in_hand;
}

void rk_collect_actor(rk_actor *actor, int64_t now, rk_actor_stats *stats)
{
    bool ended;
    *stats = (rk_actor_stats){ .size = sizeof *stats,
                               .backend = rk_shard_engine(actor->shards)->backend,
                               .shards = actor->spreader.shards,
                               .rate = actor->history->rate,
                               .collected_ns = actor->spawned_at };
    const rk_engine_set engines = rk_actor_engines(actor);
    RK_EACH_ENGINE(engine, &actor->runtime->engines)
        if (engines & rk_engine_bit(engine))
            stats->invocations += rk_load_relaxed(&engine->launches); /* only counted */
    rk_actor_name_devices(actor, stats->device);
    memcpy(stats->name, actor->name, sizeof stats->name);
    memcpy(stats->type, actor->type->name,
           RK_MIN(strlen(actor->type->name), sizeof stats->type - 1));
    rk_telemetry_reset(&stats->block);
    uint64_t progress = add_shards(actor, stats, &ended);
    bool work_waits = add_links(actor, stats, ended);
    stats->state = judge(actor, now, progress, work_waits, ended);
    rk_history_set_state(actor, stats->state);
    look_into_stall(actor, stats);
    stats->dropped_other = actor->dropped_other;
    stats->restarts = actor->recovery->restarts;
    memcpy(stats->cause, actor->cause, sizeof stats->cause);
    add_latencies(actor, stats);
    rk_collect_busy(actor, stats);
    rk_collect_event_time(actor, stats);
    rk_uptime_advance(stats, now);
}

void rk_collect_runtime(rk_runtime *runtime, int64_t now, rk_runtime_stats *stats)
{
    *stats = runtime->about;
    stats->actors = runtime->actor_count;
    stats->actors_freed = runtime->actors_freed;
    stats->collected_ns = now;
    stats->uptime_ns = now - runtime->opened_at;
    if (runtime->stats->actors_in[RK_ACTOR_STALLED])
        stats->state = RK_STALLED;
    if (rk_engines_describe_losses(&runtime->engines, stats->fallback)) {
        stats->state = RK_DEGRADED;
        stats->backend = rk_engines_preferred(&runtime->engines)->backend;
    }
    stats->events = (uint32_t)RK_MIN(runtime->events.newest, RK_EVENTS_KEPT);
    rk_health_judge(runtime, stats);
}

int rk_get_runtime_stats(rk_runtime *runtime, rk_runtime_stats *given)
{
    rk_runtime_stats stats;
    int status = rk_graph_lock(runtime);
    if (status)
        return status;
    rk_collect_runtime(runtime, rk_now_ns(), &stats);
    rk_graph_unlock_unchanged(runtime);
    return rk_write_result(given, &stats, sizeof stats, "rk_runtime_stats");
}

int rk_get_actor_stats(rk_actor *handle, rk_actor_stats *given)
{
    RK_PINNED rk_actor *actor = NULL;
    rk_actor_stats stats;
    int status = rk_actor_lock(handle, &actor);
    if (status)
        return status;
    rk_collect_actor(actor, rk_now_ns(), &stats);
    rk_graph_unlock_unchanged(actor->runtime);
    return rk_write_result(given, &stats, sizeof stats, "rk_actor_stats");
}

int rk_get_actor_buckets(rk_actor *handle, rk_measure measure, rk_buckets *buckets)
{
    RK_PINNED rk_actor *actor = NULL;
    struct rk_histogram sum;
    if ((unsigned)measure > RK_PROCESSING)
        return rk_fail(-EINVAL, "%d is no rk_measure", (int)measure);
    int status = rk_actor_lock(handle, &actor);
    if (status)
        return status;
    merge_histograms(actor, measure, &sum);
    rk_graph_unlock_unchanged(actor->runtime);
    rk_histogram_to_buckets(&sum, buckets);
    return 0;
}
