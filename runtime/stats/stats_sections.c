#include "stats/stats_sections.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "device/base.h"
#include "stats/uptime.h"

enum { LARGEST_RECORD = 1 << 16 };

/* A later version's records need not be aligned, so each is copied out. */
union record {
    struct rk_record_key key;
    struct rk_runtime_record runtime;
    struct rk_actor_record actor;
    struct rk_event_record event;
    struct rk_kernel_record kernel;
    struct rk_link_record link;
    struct rk_histogram_record histogram;
    struct rk_pipeline_record pipeline;
    struct rk_tile_record tiles;
    struct rk_span_record span;
};

/* The size of a record in the first release, whose files must stay readable. */
static size_t least_record_size(enum rk_section_kind kind)
{
    return kind == RK_SECTION_ACTORS    ? offsetof(struct rk_actor_record, messages_fast)
           : kind == RK_SECTION_RUNTIME ? offsetof(struct rk_runtime_record, actors_freed)
           : kind == RK_SECTION_KERNEL  ? offsetof(struct rk_kernel_record, device_name)
                                        : rk_record_sizes[kind];
}

/* Fields that an earlier version did not write read as 0. */
static union record *fetch(const rk_stats *stats, enum rk_section_kind kind, size_t index,
                           union record *record)
{
    const struct rk_section *section = &stats->sections[kind];
    memset(record, 0, rk_record_sizes[kind]);
    return memcpy(record, section->records + index * section->record_size,
                  RK_MIN(section->record_size, rk_record_sizes[kind]));
}

static bool find_sections(rk_stats *stats)
{
    for (size_t at = 0; at < stats->size;) {
        struct rk_section_head head;
        if (stats->size - at < sizeof head)
            return false;
        memcpy(&head, stats->bytes + at, sizeof head);
        at += sizeof head;
        if (head.record_size == 0 || head.record_size > LARGEST_RECORD ||
            head.count > (stats->size - at) / head.record_size)
            return false;
        if (head.kind < RK_SECTION_KINDS) {
            struct rk_section *section = &stats->sections[head.kind];
            if (section->records || head.record_size < least_record_size(head.kind))
                return false;
            *section = (struct rk_section){ stats->bytes + at, head.record_size, head.count };
        }
        at += head.count * head.record_size;
    }
    return stats->sections[RK_SECTION_RUNTIME].count == 1;
}

static uint64_t rank_of(struct rk_record_key key)
{
    return (uint64_t)key.actor << 32 | key.part;
}

static bool keys_are_sound(const rk_stats *stats, enum rk_section_kind kind)
{
    union record record;
    for (uint64_t at = 0, least = 0; at < stats->sections[kind].count; at++) {
        struct rk_record_key key = fetch(stats, kind, at, &record)->key;
        if (key.actor >= stats->runtime.actors || rank_of(key) < least)
            return false;
        least = rank_of(key) + 1;
    }
    return true;
}

static bool decode(rk_stats *stats, enum rk_section_kind kind, size_t index)
{
    union record record;
    uint64_t actors = stats->sections[RK_SECTION_ACTORS].count;
    fetch(stats, kind, index, &record);
    switch (kind) {
    case RK_SECTION_RUNTIME:
        stats->idle_actors = record.runtime.idle_actors;
        return rk_stats_decode_runtime(&stats->runtime, &record.runtime);
    case RK_SECTION_ACTORS:
        return rk_stats_decode_actor(&stats->actors[index], &record.actor);
    case RK_SECTION_KERNEL:
        return rk_stats_decode_kernel(&(rk_kernel_stats){ 0 }, &record.kernel);
    case RK_SECTION_LINKS:
        return rk_stats_decode_link(&(rk_link_stats){ 0 }, &record.link, actors);
    case RK_SECTION_HISTOGRAMS:
        return rk_stats_decode_histogram(&(rk_histogram_stats){ 0 }, &record.histogram);
    case RK_SECTION_SPANS:
        return rk_stats_decode_span(&(rk_span){ 0 }, &record.span, actors);
    default:
        return true;
    }
}

/* The owner does not rewrite an idle actor's record, so its times are those of its last review. */
static void advance_idle_actors(rk_stats *stats)
{
    int64_t now = stats->runtime.collected_ns;
    for (size_t at = 0; stats->idle_actors && at < stats->runtime.actors; at++) {
        rk_actor_stats *actor = &stats->actors[at];
        if (actor->collected_ns >= 0 && actor->collected_ns < now && actor->uptime_ns >= 0)
            rk_uptime_advance(actor, now);
    }
}

int rk_stats_unpack(rk_stats *stats, const char **damage)
{
    const struct rk_section *sections = stats->sections;
    *damage = "its sections' sizes are impossible";
    if (!find_sections(stats))
        return -EBADMSG;
    size_t actors = sections[RK_SECTION_ACTORS].count;
    stats->actors = reallocarray(NULL, actors + 1, sizeof *stats->actors);
    if (!stats->actors)
        return rk_fail(-ENOMEM, "no memory for the statistics of %zu actors", actors);

    *damage = "it holds impossible values";
    for (enum rk_section_kind kind = 0; kind < RK_SECTION_KINDS; kind++)
        for (size_t at = 0; at < sections[kind].count; at++)
            if (!decode(stats, kind, at))
                return -EBADMSG;
    size_t events = sections[RK_SECTION_EVENTS].count; /* a later version may keep more */
    stats->runtime.actors = actors;
    stats->runtime.events = (uint32_t)(events < RK_EVENTS_KEPT ? events : RK_EVENTS_KEPT);
    stats->runtime.links = (uint32_t)sections[RK_SECTION_LINKS].count;
    stats->runtime.spans = (uint32_t)sections[RK_SECTION_SPANS].count;
    advance_idle_actors(stats);
    bool sound = keys_are_sound(stats, RK_SECTION_HISTOGRAMS) &&
                 keys_are_sound(stats, RK_SECTION_PIPELINES) &&
                 keys_are_sound(stats, RK_SECTION_TILES);
    return sound ? 0 : -EBADMSG;
}

/* Leaves `record` alone if there is none. */
static void look_up(const rk_stats *stats, enum rk_section_kind kind, size_t actor, uint32_t part,
                    union record *record)
{
    const struct rk_section *section = &stats->sections[kind];
    uint64_t wanted = rank_of((struct rk_record_key){ (uint32_t)actor, part });
    for (size_t low = 0, high = section->count; low < high;) {
        size_t middle = (low + high) / 2;
        struct rk_record_key key;
        memcpy(&key, section->records + middle * section->record_size, sizeof key);
        if (rank_of(key) == wanted) {
            fetch(stats, kind, middle, record);
            return;
        }
        if (rank_of(key) < wanted)
            low = middle + 1;
        else
            high = middle;
    }
}

static int refuse_null(void)
{
    return rk_fail(-EINVAL, "the statistics are NULL; get them from rk_stats_read()");
}

static int check_index(const rk_stats *stats, enum rk_section_kind kind, const char *what,
                       size_t index)
{
    if (!stats)
        return refuse_null();
    size_t count = kind == RK_SECTION_EVENTS ? stats->runtime.events : stats->sections[kind].count;
    if (index >= count)
        return rk_fail(-EINVAL, "there is no %s %zu: the runtime '%s' shows %zu", what, index,
                       stats->runtime.name, count);
    return 0;
}

int rk_stats_runtime(const rk_stats *stats, rk_runtime_stats *runtime)
{
    if (!stats)
        return refuse_null();
    return rk_write_result(runtime, &stats->runtime, sizeof stats->runtime, "rk_runtime_stats");
}

int rk_stats_actor(const rk_stats *stats, size_t index, rk_actor_stats *actor)
{
    int status = check_index(stats, RK_SECTION_ACTORS, "actor", index);
    if (status)
        return status;
    return rk_write_result(actor, &stats->actors[index], sizeof *stats->actors, "rk_actor_stats");
}

int rk_stats_event(const rk_stats *stats, size_t index, rk_event *given)
{
    union record record;
    rk_event event;
    int status = check_index(stats, RK_SECTION_EVENTS, "event", index);
    if (status)
        return status;
    index += stats->sections[RK_SECTION_EVENTS].count - stats->runtime.events;
    rk_stats_decode_event(&event, &fetch(stats, RK_SECTION_EVENTS, index, &record)->event);
    return rk_write_result(given, &event, sizeof event, "rk_event");
}

int rk_stats_kernel_at(const rk_stats *stats, size_t index, rk_kernel_stats *given)
{
    union record record;
    rk_kernel_stats kernel;
    if (!stats)
        return refuse_null();
    if (index >= stats->sections[RK_SECTION_KERNEL].count)
        return rk_fail(-ENODEV, "the runtime '%s' shows no %skernel", stats->runtime.name,
                       index ? "further " : "");
    rk_stats_decode_kernel(&kernel, &fetch(stats, RK_SECTION_KERNEL, index, &record)->kernel);
    if (stats->runtime.state == RK_DEAD && kernel.status != RK_KERNEL_COMPLETED)
        kernel.status = RK_KERNEL_FAILED;
    return rk_write_result(given, &kernel, sizeof kernel, "rk_kernel_stats");
}

int rk_stats_kernel(const rk_stats *stats, rk_kernel_stats *given)
{
    return rk_stats_kernel_at(stats, 0, given);
}

int rk_stats_link(const rk_stats *stats, size_t index, rk_link_stats *given)
{
    union record record;
    rk_link_stats link;
    int status = check_index(stats, RK_SECTION_LINKS, "link", index);
    if (status)
        return status;
    rk_stats_decode_link(&link, &fetch(stats, RK_SECTION_LINKS, index, &record)->link,
                         stats->runtime.actors);
    return rk_write_result(given, &link, sizeof link, "rk_link_stats");
}

int rk_stats_histogram(const rk_stats *stats, size_t actor, rk_measure measure,
                       rk_histogram_stats *given)
{
    union record record = { .histogram = { .sum_ns = 0 } };
    rk_histogram_stats histogram;
    int status = check_index(stats, RK_SECTION_ACTORS, "actor", actor);
    if (status)
        return status;
    if ((unsigned)measure > RK_PROCESSING)
        return rk_fail(-EINVAL, "%d is no rk_measure", (int)measure);
    look_up(stats, RK_SECTION_HISTOGRAMS, actor, measure, &record);
    rk_stats_decode_histogram(&histogram, &record.histogram);
    return rk_write_result(given, &histogram, sizeof histogram, "rk_histogram_stats");
}

int rk_stats_pipeline(const rk_stats *stats, size_t actor, rk_pipeline_stats *given)
{
    union record record = { .pipeline = { .input_ns = NAN,
                                          .compute_ns = NAN,
                                          .reduce_ns = NAN,
                                          .output_ns = NAN,
                                          .total_ns = NAN,
                                          .operations_per_second = NAN,
                                          .bytes_per_second = NAN,
                                          .achieved_flops = NAN,
                                          .theoretical_flops = NAN,
                                          .theoretical_bandwidth = NAN,
                                          .compute_efficiency = NAN,
                                          .memory_efficiency = NAN } };
    rk_pipeline_stats pipeline;
    int status = check_index(stats, RK_SECTION_ACTORS, "actor", actor);
    if (status)
        return status;
    look_up(stats, RK_SECTION_PIPELINES, actor, 0, &record);
    rk_stats_decode_pipeline(&pipeline, &record.pipeline);
    return rk_write_result(given, &pipeline, sizeof pipeline, "rk_pipeline_stats");
}

int rk_stats_tiles(const rk_stats *stats, size_t actor, rk_tile_level level, rk_tile_stats *given)
{
    union record record = { .tiles = { .count = 0 } };
    rk_tile_stats tiles;
    int status = check_index(stats, RK_SECTION_ACTORS, "actor", actor);
    if (status)
        return status;
    if ((unsigned)level >= RK_TILE_LEVELS)
        return rk_fail(-EINVAL, "%d is no rk_tile_level", (int)level);
    look_up(stats, RK_SECTION_TILES, actor, level, &record);
    rk_stats_decode_tiles(&tiles, &record.tiles);
    return rk_write_result(given, &tiles, sizeof tiles, "rk_tile_stats");
}

int rk_stats_span(const rk_stats *stats, size_t index, rk_span *given)
{
    union record record;
    rk_span span;
    int status = check_index(stats, RK_SECTION_SPANS, "span", index);
    if (status)
        return status;
    rk_stats_decode_span(&span, &fetch(stats, RK_SECTION_SPANS, index, &record)->span,
                         stats->runtime.actors);
    return rk_write_result(given, &span, sizeof span, "rk_span");
}

void rk_stats_free(rk_stats *stats)
{
    if (stats)
        free(stats->actors);
    free(stats);
}
