/* The counters of an actor. The stats file's copying, rkctl's JSON and its metrics follow from this
 * table. A new counter needs a row here, and a uint64_t of the same name at the ends of
 * rk_actor_stats and rk_actor_record.
 *
 * FIELD(field, label, value) names a field, and that name is its JSON key too. It is a sample of
 * the METRIC(name, kind, help) above it, if there is one, and has that label unless it is NULL. A
 * field in nanoseconds has "_ns" in its name, and its metric is in seconds. Scripts and dashboards
 * depend on all these names, so add but never change. */
#ifndef RK_STATS_COUNTERS_H
#define RK_STATS_COUNTERS_H

/* clang-format off */
#define RK_ACTOR_COUNTERS(METRIC, FIELD) \
        FIELD(invocations, NULL, NULL) \
    METRIC(actor_shards, gauge, "Blocks or workers that share the actor's messages.") \
        FIELD(shards, NULL, NULL) \
    METRIC(actor_messages_offered_total, counter, "Messages sent to the actor, dropped ones included.") \
        FIELD(messages_offered, NULL, NULL) \
    METRIC(actor_messages_failed_total, counter, "Messages that failed.") \
        FIELD(messages_failed, NULL, NULL) \
    METRIC(actor_messages_fast_total, counter, "Processed messages that took the GPU's fast path.") \
        FIELD(messages_fast, NULL, NULL) \
    METRIC(actor_messages_late_total, counter, "Messages that were older than a watermark.") \
        FIELD(messages_late, NULL, NULL) \
    METRIC(actor_messages_dropped_total, counter, "Messages dropped before their handler, by cause.") \
        FIELD(dropped_ring_full, "cause", "ring_full") \
        FIELD(dropped_table_full, "cause", "table_full") \
        FIELD(dropped_expired, "cause", "expired") \
        FIELD(dropped_at_stop, "cause", "stopped") \
        FIELD(dropped_other, "cause", "other") \
    METRIC(actor_restarts_total, counter, "Restarts by the actor's error policy.") \
        FIELD(restarts, NULL, NULL) \
    METRIC(actor_keys, gauge, "Keys in the actor's state tables.") \
        FIELD(keys, NULL, NULL) \
    METRIC(actor_max_keys, gauge, "Keys that the actor's state tables can hold.") \
        FIELD(key_capacity, NULL, NULL) \
    METRIC(actor_memory_bytes, gauge, "Memory that the actor holds, on the host or the GPU.") \
        FIELD(host_memory_used, "memory", "host") \
        FIELD(gpu_memory_used, "memory", "gpu") \
    METRIC(actor_transferred_bytes_total, counter, "Bytes of ring records, with their envelopes.") \
        FIELD(bytes_to_device, "direction", "to_device") \
        FIELD(bytes_from_device, "direction", "from_device") \
    METRIC(actor_busy_seconds_total, counter, "Time spent on batches, added over the shards.") \
        FIELD(busy_ns, NULL, NULL)
/* clang-format on */

/* For the kind of row that a user of the table has no need of. */
#define RK_SKIP_ROW(...)

#endif
