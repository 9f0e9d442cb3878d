/* The metrics of actors. A stopped actor's name may be used again, and a name is one series. So
 * counters and histograms add up all its bearers, and the rest describes the newest. */
#include <stdlib.h>
#include <string.h>

#include "clocks.h"
#include "scrape.h"
#include "text.h"

/* The actors of one name, oldest first. */
struct bearers {
    const struct copy *copy;
    const size_t *indices;
    size_t count;
};

static uint64_t add_field(const struct bearers *bearers, size_t offset)
{
    uint64_t sum = 0;
    for (size_t at = 0; at < bearers->count; at++) {
        uint64_t field;
        memcpy(&field, (const char *)&bearers->copy->actors[bearers->indices[at]] + offset,
               sizeof field);
        sum += field;
    }
    return sum;
}
#define SUM(field) add_field(bearers, offsetof(rk_actor_stats, field))

/* `family` is FAMILIES for a field that has no metric. */
static void put_field(const struct series *actor, enum family family, const char *field,
                      const char *label, const char *value, uint64_t count)
{
    struct series series = label ? with_label(actor, label, value) : *actor;
    if (family != FAMILIES)
        (strstr(field, "_ns") ? put_seconds : put_count)(&series, family, count);
}

/* A counter adds up all the bearers, and a gauge is the newest one's. */
static void put_counters(const struct series *actor, const struct bearers *bearers)
{
    const struct bearers *of_counter = bearers;
    const struct bearers *of_gauge =
        &(struct bearers){ bearers->copy, bearers->indices + bearers->count - 1, 1 };
    enum family family = FAMILIES;
    put_count(actor, FAMILY_actor_messages_processed_total, SUM(block.messages_processed));
#define BEGIN_METRIC(name, kind, help) family = FAMILY_##name, bearers = of_##kind;
#define PUT_FIELD(field, label, value) put_field(actor, family, #field, label, value, SUM(field));
    RK_ACTOR_COUNTERS(BEGIN_METRIC, PUT_FIELD)
}

static void put_work(const struct series *actor, const struct bearers *bearers)
{
    uint64_t operations = 0, bytes = 0;
    for (size_t at = 0; at < bearers->count; at++) {
        rk_pipeline_stats pipeline = { .size = sizeof pipeline };
        if (rk_stats_pipeline(bearers->copy->stats, bearers->indices[at], &pipeline) != 0)
            return;
        operations += pipeline.operations;
        bytes += pipeline.bytes;
    }
    put_count(actor, FAMILY_actor_work_operations_total, operations);
    put_count(actor, FAMILY_actor_work_bytes_total, bytes);
}

static bool add_histograms(const struct bearers *bearers, rk_measure measure,
                           rk_histogram_stats *sum)
{
    *sum = (rk_histogram_stats){ 0 };
    for (size_t at = 0; at < bearers->count; at++) {
        rk_histogram_stats one = { .size = sizeof one };
        if (rk_stats_histogram(bearers->copy->stats, bearers->indices[at], measure, &one) != 0)
            return false;
        memcpy(sum->bounds_ns, one.bounds_ns, sizeof sum->bounds_ns);
        for (size_t bucket = 0; bucket < RK_HISTOGRAM_BOUNDS; bucket++)
            sum->counts[bucket] += one.counts[bucket];
        sum->overflow += one.overflow;
        sum->samples += one.samples;
        sum->sum_ns += one.sum_ns;
    }
    return true;
}

static bool has_receiver(const struct copy *copy, size_t index)
{
    for (size_t at = 0; at < copy->runtime.links; at++)
        if (copy->links[at].from == index && copy->links[at].to == RK_NO_ACTOR)
            return true;
    return false;
}

static void put_histograms(const struct series *actor, const struct bearers *bearers, size_t newest)
{
    rk_histogram_stats sum;
    if (add_histograms(bearers, RK_PROCESSING, &sum))
        put_histogram(actor, FAMILY_actor_processing_seconds, &sum);
    /* An empty one is shown too, or rate() would miss the first samples. */
    if (add_histograms(bearers, RK_SEND_TO_RECEIVE, &sum) &&
        (sum.samples || has_receiver(bearers->copy, newest)))
        put_histogram(actor, FAMILY_actor_latency_seconds, &sum);
}

static void put_gauges(const struct series *actor, const rk_actor_stats *stats)
{
    struct series info = with_label(actor, "type", stats->type);
    info = with_label(&info, "backend", rk_backend_name(stats->backend));
    put_count(&info, FAMILY_actor_info, 1);
    for (rk_actor_state each = RK_ACTOR_RUNNING; each <= RK_ACTOR_RESTARTING; each++)
        put_choice(actor, FAMILY_actor_state, "state", rk_actor_state_name(each),
                   rk_actor_state_name(stats->state));
    put_count(actor, FAMILY_actor_last_error_code, stats->block.last_error);
    put_count(actor, FAMILY_actor_input_queue_messages, stats->block.input_queue_depth);
    put_count(actor, FAMILY_actor_output_queue_messages, stats->block.output_queue_depth);
    put_count(actor, FAMILY_actor_profiler_enabled, stats->profiled);
}

static void put_clock(const struct series *actor, const rk_actor_stats *stats)
{
    if (stats->clock)
        put_seconds(actor, FAMILY_actor_clock_seconds, (uint64_t)stats->clock);
    if (stats->holder_kind == RK_HOLDER_NONE)
        return;
    struct series info = with_label(actor, "kind", holder_kind_name(stats));
    info = with_label(&info, "holder", stats->holder);
    info = with_number(&info, "port", stats->holder_port);
    put_count(&info, FAMILY_actor_clock_holder_info, 1);
}

static void put_stage(const struct series *actor, const char *stage, double ns)
{
    struct series series = with_label(actor, "stage", stage);
    put_real(&series, FAMILY_actor_stage_mean_seconds, ns / 1e9);
}

static void put_last_second(const struct series *actor, const struct copy *copy, size_t index)
{
    rk_pipeline_stats pipeline = { .size = sizeof pipeline };
    put_real(actor, FAMILY_actor_busy_ratio, copy->actors[index].busy);
    if (rk_stats_pipeline(copy->stats, index, &pipeline) != 0)
        return;
    put_stage(actor, "input", pipeline.input_ns);
    put_stage(actor, "compute", pipeline.compute_ns);
    put_stage(actor, "reduce", pipeline.reduce_ns);
    put_stage(actor, "output", pipeline.output_ns);
    put_real(actor, FAMILY_actor_achieved_flops, pipeline.achieved_flops);
    put_real(actor, FAMILY_actor_theoretical_flops, pipeline.theoretical_flops);
    put_real(actor, FAMILY_actor_compute_efficiency_ratio, pipeline.compute_efficiency / 100);
    put_real(actor, FAMILY_actor_memory_efficiency_ratio, pipeline.memory_efficiency / 100);
}

/* Only the newest bearer's, so that a reset of the profiler takes these counters to 0. */
static void put_tiles(const struct series *actor, const struct copy *copy, size_t index)
{
    for (rk_tile_level level = RK_TILE_MACRO; level < RK_TILE_LEVELS; level++) {
        rk_tile_stats tiles = { .size = sizeof tiles };
        if (rk_stats_tiles(copy->stats, index, level, &tiles) != 0 ||
            (!tiles.count && !copy->actors[index].profiled))
            continue;
        struct series series = with_label(actor, "level", rk_tile_level_name(level));
        put_count(&series, FAMILY_actor_tiles_total, tiles.count);
        put_seconds(&series, FAMILY_actor_tile_seconds_total, tiles.total_ns);
        put_count(&series, FAMILY_actor_tile_elements_total, tiles.elements);
        put_count(&series, FAMILY_actor_tile_operations_total, tiles.operations);
        if (tiles.count) {
            put_seconds(&series, FAMILY_actor_tile_min_seconds, tiles.min_ns);
            put_seconds(&series, FAMILY_actor_tile_max_seconds, tiles.max_ns);
        }
    }
}

static void put_name(const struct series *runtime, const struct bearers *bearers)
{
    const struct copy *copy = bearers->copy;
    size_t newest = bearers->indices[bearers->count - 1];
    struct series actor = with_label(runtime, "actor", copy->actors[newest].name);
    put_counters(&actor, bearers);
    put_work(&actor, bearers);
    put_histograms(&actor, bearers, newest);
    put_gauges(&actor, &copy->actors[newest]);
    put_clock(&actor, &copy->actors[newest]);
    put_tiles(&actor, copy, newest);
    if (copy->is_fresh)
        put_last_second(&actor, copy, newest);
}

static int by_name_then_age(const void *one, const void *other, void *context)
{
    const rk_actor_stats *actors = context;
    size_t first = *(const size_t *)one, second = *(const size_t *)other;
    int order = strcmp(actors[first].name, actors[second].name);
    int64_t first_age = actors[first].uptime_ns, second_age = actors[second].uptime_ns;
    order = order ? order : (first_age < second_age) - (first_age > second_age);
    return order ? order : (first > second) - (first < second);
}

void put_actors(const struct series *runtime, const struct copy *copy)
{
    size_t count = copy->runtime.actors, *indices = must_have(calloc(count + 1, sizeof *indices));
    for (size_t at = 0; at < count; at++)
        indices[at] = at;
    qsort_r(indices, count, sizeof *indices, by_name_then_age, copy->actors);
    for (size_t first = 0, end = 0; first < count; first = end) {
        const char *name = copy->actors[indices[first]].name;
        while (end < count && strcmp(copy->actors[indices[end]].name, name) == 0)
            end++;
        /* Once actors are freed, a sum over those that are left could fall, as a counter must not.
         */
        first = copy->runtime.actors_freed ? end - 1 : first;
        put_name(runtime, &(struct bearers){ copy, indices + first, end - first });
    }
    free(indices);
}
