/* rkctl status, for scripts. */
#include "status.h"
#include "text.h"

/* The key is the field's own name. */
#define PUT_COUNT(object, from, field) json_put(object, #field, json_count((from)->field))
#define PUT_TEXT(object, from, field) json_put(object, #field, json_text((from)->field))

static json_t *sampled(const rk_latency *latency, uint64_t ns)
{
    return latency->samples ? json_count(ns) : json_null();
}

static json_t *latency_json(const rk_latency *latency)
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

static json_t *actor_json(const rk_actor_stats *actor)
{
    json_t *object = json_object();
    PUT_TEXT(object, actor, name);
    PUT_TEXT(object, actor, type);
    json_put(object, "backend", json_text(rk_backend_name(actor->backend)));
    json_put(object, "state", json_text(rk_actor_state_name(actor->state)));
    PUT_COUNT(object, actor, shards);
    put_block(object, &actor->block);
    PUT_COUNT(object, actor, messages_offered);
    PUT_COUNT(object, actor, messages_failed);
    json_put(object, "rate", json_real(actor->rate));
    json_put(object, "latency_ns", latency_json(&actor->latency));
    json_put(object, "processing_ns", latency_json(&actor->processing));
    PUT_COUNT(object, actor, keys);
    PUT_COUNT(object, actor, key_capacity);
    json_put(object, "collected_ns", json_integer(actor->collected_ns));
    json_put(object, "uptime_ns", json_integer(actor->uptime_ns));
    PUT_COUNT(object, actor, invocations);
    PUT_COUNT(object, actor, bytes_to_device);
    PUT_COUNT(object, actor, bytes_from_device);
    json_put(object, "transfer_bandwidth", json_real(actor->transfer_bandwidth));
    PUT_COUNT(object, actor, gpu_memory_used);
    PUT_COUNT(object, actor, host_memory_used);
    PUT_COUNT(object, actor, restarts);
    PUT_TEXT(object, actor, cause);
    char summary[RK_TEXT_SIZE];
    rk_actor_summary(actor, summary, sizeof summary);
    json_put(object, "summary", json_text(summary));
    return object;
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

static json_t *runtime_json(const struct surveyed *found)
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
        json_add(actors, actor_json(&found->actors[at]));
    json_put(object, "actors", actors);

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
