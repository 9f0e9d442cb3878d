/* rkctl status, for scripts. */
#include "status_json.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "attached.h"
#include "clocks.h"
#include "stats/counters.h"
#include "status.h"
#include "text.h"

#define PUT_FIGURE(object, from, field) json_put(object, #field, figure((from)->field))

static json_t *figure(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

static json_t *sampled(const rk_latency *latency, uint64_t ns)
{
    return latency->samples ? json_count(ns) : json_null();
}

json_t *latency_json(const rk_latency *latency)
{
    json_t *object = json_object();
    json_put(object, "p50", sampled(latency, latency->p50_ns));
    json_put(object, "p90", sampled(latency, latency->p90_ns));
    json_put(object, "p99", sampled(latency, latency->p99_ns));
    json_put(object, "p999", sampled(latency, latency->p999_ns));
    json_put(object, "max", sampled(latency, latency->max_ns));
    PUT_COUNT(object, latency, samples);
    return object;
}

static void put_block(json_t *object, const rk_telemetry *block)
{
    PUT_COUNT(object, block, messages_processed);
    PUT_COUNT(object, block, messages_dropped);
    PUT_COUNT(object, block, total_latency_us);
    json_put(object, "min_latency_us",
             block->min_latency_us == UINT64_MAX ? json_null() : json_count(block->min_latency_us));
    PUT_COUNT(object, block, max_latency_us);
    PUT_COUNT(object, block, input_queue_depth);
    PUT_COUNT(object, block, output_queue_depth);
    PUT_COUNT(object, block, last_error);
    json_put(object, "average_latency_us", json_real(rk_telemetry_average_us(block)));
    json_put(object, "drop_rate", json_real(rk_telemetry_drop_rate(block)));
}

static json_t *holder_json(const rk_actor_stats *actor)
{
    if (actor->holder_kind == RK_HOLDER_NONE)
        return json_null();
    json_t *object = json_object();
    json_put(object, "kind", json_text(holder_kind_name(actor)));
    json_put(object, "name", json_text(actor->holder));
    json_put(object, "port", json_count(actor->holder_port));
    return object;
}

/* A string, as keys are often hashes, which a JSON number would round. */
static json_t *key_in_hand_json(const rk_actor_stats *actor)
{
    return actor->has_key_in_hand ? json_sprintf("%" PRIu64, actor->key_in_hand) : json_null();
}

json_t *actor_json(const rk_actor_stats *actor)
{
    json_t *object = json_object();
    PUT_TEXT(object, actor, name);
    PUT_TEXT(object, actor, type);
    json_put(object, "backend", json_text(rk_backend_name(actor->backend)));
    PUT_TEXT(object, actor, device);
    json_put(object, "state", json_text(rk_actor_state_name(actor->state)));
    put_block(object, &actor->block);
#define PUT_COUNTER(field, ...) PUT_COUNT(object, actor, field);
    RK_ACTOR_COUNTERS(RK_SKIP_ROW, PUT_COUNTER)
    json_put(object, "clock", clock_json(actor->clock));
    json_put(object, "holder", holder_json(actor));
    json_put(object, "key_in_hand", key_in_hand_json(actor));
    PUT_FIGURE(object, actor, busy);
    json_put(object, "profiled", json_boolean(actor->profiled));
    json_put(object, "rate", json_real(actor->rate));
    json_put(object, "latency_ns", latency_json(&actor->latency));
    json_put(object, "processing_ns", latency_json(&actor->processing));
    json_put(object, "collected_ns", json_integer(actor->collected_ns));
    json_put(object, "uptime_ns", json_integer(actor->uptime_ns));
    json_put(object, "transfer_bandwidth", json_real(actor->transfer_bandwidth));
    PUT_TEXT(object, actor, cause);
    char summary[RK_TEXT_SIZE];
    rk_actor_summary(actor, summary, sizeof summary);
    json_put(object, "summary", json_text(summary));
    return object;
}

json_t *pipeline_json(const rk_pipeline_stats *pipeline)
{
    json_t *object = json_object();
    PUT_COUNT(object, pipeline, samples);
    PUT_FIGURE(object, pipeline, input_ns);
    PUT_FIGURE(object, pipeline, compute_ns);
    PUT_FIGURE(object, pipeline, reduce_ns);
    PUT_FIGURE(object, pipeline, output_ns);
    PUT_FIGURE(object, pipeline, total_ns);
    PUT_COUNT(object, pipeline, operations);
    PUT_COUNT(object, pipeline, bytes);
    PUT_FIGURE(object, pipeline, operations_per_second);
    PUT_FIGURE(object, pipeline, bytes_per_second);
    PUT_FIGURE(object, pipeline, achieved_flops);
    PUT_FIGURE(object, pipeline, theoretical_flops);
    PUT_FIGURE(object, pipeline, theoretical_bandwidth);
    PUT_FIGURE(object, pipeline, compute_efficiency);
    PUT_FIGURE(object, pipeline, memory_efficiency);
    return object;
}

json_t *tile_json(const rk_tile_stats *tiles)
{
    if (!tiles->count)
        return json_null();
    json_t *object = json_object();
    PUT_COUNT(object, tiles, count);
    PUT_COUNT(object, tiles, total_ns);
    PUT_COUNT(object, tiles, min_ns);
    PUT_COUNT(object, tiles, max_ns);
    PUT_COUNT(object, tiles, elements);
    PUT_COUNT(object, tiles, operations);
    PUT_COUNT(object, tiles, slowest_row);
    PUT_COUNT(object, tiles, slowest_column);
    return object;
}

static json_t *counts_json(const uint64_t *counts, size_t length)
{
    json_t *array = json_array();
    for (size_t at = 0; at < length; at++)
        json_add(array, json_count(counts[at]));
    return array;
}

static json_t *histogram_json(const rk_stats *stats, size_t actor, rk_measure measure)
{
    rk_histogram_stats histogram = { .size = sizeof histogram };
    if (rk_stats_histogram(stats, actor, measure, &histogram) || !histogram.samples)
        return json_null();
    json_t *object = json_object();
    PUT_COUNT(object, &histogram, samples);
    PUT_COUNT(object, &histogram, sum_ns);
    json_put(object, "bounds_ns", counts_json(histogram.bounds_ns, RK_HISTOGRAM_BOUNDS));
    json_put(object, "counts", counts_json(histogram.counts, RK_HISTOGRAM_BOUNDS));
    PUT_COUNT(object, &histogram, overflow);
    return object;
}

static json_t *detailed_actor_json(const struct surveyed *found, size_t actor)
{
    const rk_stats *stats = found->stats;
    json_t *object = actor_json(&found->actors[actor]), *levels = json_object();
    json_put(object, "latency_histogram", histogram_json(stats, actor, RK_SEND_TO_RECEIVE));
    json_put(object, "processing_histogram", histogram_json(stats, actor, RK_PROCESSING));
    rk_pipeline_stats pipeline = { .size = sizeof pipeline };
    json_put(object, "pipeline",
             rk_stats_pipeline(stats, actor, &pipeline) ? json_null() : pipeline_json(&pipeline));
    for (rk_tile_level level = 0; level < RK_TILE_LEVELS; level++) {
        rk_tile_stats tiles = { .size = sizeof tiles };
        json_put(levels, rk_tile_level_name(level),
                 rk_stats_tiles(stats, actor, level, &tiles) ? json_null() : tile_json(&tiles));
    }
    json_put(object, "tiles", levels);
    return object;
}

static json_t *dimensions_json(const uint32_t *sizes)
{
    return counts_json((const uint64_t[]){ sizes[0], sizes[1], sizes[2] }, 3);
}

json_t *kernel_json(const rk_kernel_stats *kernel)
{
    json_t *object = json_object();
    PUT_TEXT(object, kernel, name);
    PUT_COUNT(object, kernel, device);
    PUT_TEXT(object, kernel, device_name);
    PUT_TEXT(object, kernel, pci_address);
    json_put(object, "status", json_text(rk_kernel_status_name(kernel->status)));
    json_put(object, "grid", dimensions_json(kernel->grid));
    json_put(object, "block", dimensions_json(kernel->block));
    PUT_COUNT(object, kernel, blocks);
    PUT_COUNT(object, kernel, threads);
    PUT_COUNT(object, kernel, shared_memory);
    PUT_COUNT(object, kernel, registers);
    PUT_FIGURE(object, kernel, occupancy);
    json_put(object, "elapsed_ns", json_integer(kernel->elapsed_ns));
    PUT_COUNT(object, kernel, launches);
    PUT_COUNT(object, kernel, messages_accepted);
    PUT_COUNT(object, kernel, messages_done);
    json_put(object, "progress",
             kernel->messages_accepted
                 ? figure((double)kernel->messages_done / (double)kernel->messages_accepted)
                 : json_null());
    return object;
}

static json_t *link_end_json(uint32_t actor)
{
    return actor == RK_NO_ACTOR ? json_null() : json_count(actor);
}

static json_t *link_json(const rk_link_stats *link)
{
    json_t *object = json_object();
    json_put(object, "from", link_end_json(link->from));
    json_put(object, "to", link_end_json(link->to));
    PUT_COUNT(object, link, from_port);
    PUT_COUNT(object, link, to_port);
    PUT_TEXT(object, link, name);
    PUT_COUNT(object, link, messages);
    PUT_COUNT(object, link, depth);
    PUT_COUNT(object, link, capacity);
    PUT_FIGURE(object, link, rate);
    json_put(object, "pid", link->pid ? json_integer(link->pid) : json_null());
    return object;
}

static json_t *handle_json(const struct attached *handle)
{
    json_t *object = json_object();
    PUT_TEXT(object, handle, name);
    PUT_TEXT(object, handle, kind);
    PUT_TEXT(object, handle, actor);
    PUT_COUNT(object, handle, port);
    PUT_COUNT(object, handle, link);
    return object;
}

static json_t *attached_json(const struct surveyed *found)
{
    size_t count;
    struct attached *list = attached_list(found, &count);
    json_t *processes = json_array();
    for (size_t at = 0; at < count;) {
        const int64_t pid = list[at].pid;
        json_t *process = json_object(), *handles = json_array();
        for (; at < count && list[at].pid == pid; at++)
            json_add(handles, handle_json(&list[at]));
        json_put(process, "pid", json_integer(pid));
        json_put(process, "handles", handles);
        json_add(processes, process);
    }
    free(list);
    return processes;
}

static json_t *event_json(const rk_event *event)
{
    json_t *object = json_object();
    PUT_COUNT(object, event, number);
    json_put(object, "kind", json_text(rk_event_kind_name(event->kind)));
    PUT_TEXT(object, event, actor);
    PUT_TEXT(object, event, text);
    json_put(object, "time_ns", json_integer(event->time_ns));
    json_put(object, "unix_ns", json_integer(event->unix_ns));
    return object;
}

json_t *runtime_json(const struct surveyed *found)
{
    const rk_runtime_stats *runtime = &found->runtime;
    json_t *object = json_object();
    PUT_TEXT(object, runtime, name);
    json_put(object, "state", json_text(rk_state_name(runtime->state)));
    json_put(object, "backend", json_text(rk_backend_name(runtime->backend)));
    json_put(object, "ready", json_boolean(runtime->ready));
    PUT_TEXT(object, runtime, reason);
    json_put(object, "pid", json_integer(runtime->pid));
    PUT_COUNT(object, runtime, workers);
    PUT_TEXT(object, runtime, isa);
    PUT_TEXT(object, runtime, device);
    PUT_TEXT(object, runtime, residency);
    PUT_TEXT(object, runtime, fallback);
    PUT_TEXT(object, runtime, notes);
    json_put(object, "collected_ns", json_integer(runtime->collected_ns));
    json_put(object, "age_ns", json_integer(rk_now_ns() - runtime->collected_ns));
    json_put(object, "uptime_ns", json_integer(runtime->uptime_ns));
    if (found->error) { /* the same keys, all unknown */
        for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
            json_object_iter_set_new(object, at, json_null());
        PUT_TEXT(object, runtime, name);
    }
    PUT_TEXT(object, found, error);

    json_t *actors = json_array();
    for (size_t at = 0; at < runtime->actors; at++)
        json_add(actors, detailed_actor_json(found, at));
    json_put(object, "actors", actors);

    json_t *links = json_array();
    rk_link_stats link = { .size = sizeof link };
    for (size_t at = 0; at < runtime->links && !rk_stats_link(found->stats, at, &link); at++)
        json_add(links, link_json(&link));
    json_put(object, "links", links);
    json_put(object, "attached", attached_json(found));

    rk_kernel_stats kernel = { .size = sizeof kernel };
    json_put(object, "kernel",
             rk_stats_kernel(found->stats, &kernel) ? json_null() : kernel_json(&kernel));
    json_t *kernels = json_array();
    for (size_t at = 0; !rk_stats_kernel_at(found->stats, at, &kernel); at++)
        json_add(kernels, kernel_json(&kernel));
    json_put(object, "kernels", kernels);

    json_t *events = json_array();
    for (size_t at = 0; at < runtime->events; at++)
        json_add(events, event_json(&found->events[at]));
    json_put(object, "events", events);
    return object;
}

void status_print_json(const struct survey *survey)
{
    json_t *runtimes = json_array();
    for (size_t at = 0; at < survey->count; at++)
        json_add(runtimes, runtime_json(&survey->runtimes[at]));
    print_json(json_pack("{s:o}", "runtimes", runtimes));
}
