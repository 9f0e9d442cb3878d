/* Between the API's structs and the stats file's records. */
#include "telemetry/stats_layout.h"

#include <math.h>
#include <string.h>

static uint64_t fnv1a(uint64_t hash, const void *bytes, size_t size)
{
    for (size_t at = 0; at < size; at++)
        hash = (hash ^ ((const unsigned char *)bytes)[at]) * UINT64_C(0x100000001b3);
    return hash;
}

uint64_t rk_stats_checksum(const struct rk_stats_header *header, const struct rk_stats_copy *copy,
                           const void *records, size_t size)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    hash = fnv1a(hash, header, offsetof(struct rk_stats_header, copies));
    hash = fnv1a(hash, copy, offsetof(struct rk_stats_copy, checksum));
    return fnv1a(hash, records, size);
}

/* Pads with zeros, so that nothing else of the owner's memory reaches the file. */
static void copy_text(char *to, size_t to_size, const char *from, size_t from_size)
{
    size_t length = strnlen(from, (to_size < from_size ? to_size : from_size) - 1);
    memcpy(to, from, length);
    memset(to + length, 0, to_size - length);
}

/* A record and its struct use the same names, so one list of fields serves both directions. */
#define COPY(field) (to->field = from->field)
#define COPY_TEXT(field) copy_text(to->field, sizeof to->field, from->field, sizeof from->field)

#define COPY_LATENCY(field)                                                           \
    (COPY(field.samples), COPY(field.p50_ns), COPY(field.p90_ns), COPY(field.p99_ns), \
     COPY(field.p999_ns), COPY(field.max_ns))

#define COPY_RUNTIME()                                                                          \
    (COPY_TEXT(name), COPY(state), COPY(backend), COPY(pid), COPY(workers), COPY(collected_ns), \
     COPY(uptime_ns), COPY_TEXT(isa), COPY_TEXT(device), COPY_TEXT(residency),                  \
     COPY_TEXT(fallback), COPY_TEXT(notes), to->ready = from->ready != 0, COPY_TEXT(reason))

#define COPY_ACTOR()                                                                              \
    (COPY_TEXT(name), COPY_TEXT(type), COPY(backend), COPY(state), COPY(shards), COPY(block),     \
     COPY(messages_offered), COPY(messages_failed), COPY(keys), COPY(key_capacity), COPY(rate),   \
     COPY_LATENCY(latency), COPY_LATENCY(processing), COPY(collected_ns), COPY(uptime_ns),        \
     COPY(invocations), COPY(bytes_to_device), COPY(bytes_from_device), COPY(transfer_bandwidth), \
     COPY(gpu_memory_used), COPY(host_memory_used), COPY(restarts), COPY_TEXT(cause))

#define COPY_EVENT() \
    (COPY(number), COPY(time_ns), COPY(unix_ns), COPY(kind), COPY_TEXT(actor), COPY_TEXT(text))

static double rate_or_zero(double rate)
{
    return isfinite(rate) && rate > 0 ? rate : 0;
}

void rk_stats_encode_runtime(struct rk_runtime_record *to, const rk_runtime_stats *from)
{
    COPY_RUNTIME();
}

void rk_stats_encode_actor(struct rk_actor_record *to, const rk_actor_stats *from)
{
    COPY_ACTOR();
}

void rk_stats_encode_event(struct rk_event_record *to, const rk_event *from)
{
    to->reserved = 0;
    COPY_EVENT();
}

void rk_stats_decode_event(rk_event *to, const struct rk_event_record *from)
{
    *to = (rk_event){ .size = sizeof *to };
    COPY_EVENT();
}

bool rk_stats_decode_runtime(rk_runtime_stats *to, const struct rk_runtime_record *from)
{
    *to = (rk_runtime_stats){ .size = sizeof *to };
    COPY_RUNTIME();
    return from->state <= RK_DEAD && from->backend <= RK_BACKEND_SIMD && from->collected_ns >= 0 &&
           from->uptime_ns >= 0;
}

bool rk_stats_decode_actor(rk_actor_stats *to, const struct rk_actor_record *from)
{
    *to = (rk_actor_stats){ .size = sizeof *to };
    COPY_ACTOR();
    to->rate = rate_or_zero(to->rate);
    to->transfer_bandwidth = rate_or_zero(to->transfer_bandwidth);
    return from->state <= RK_ACTOR_RESTARTING && from->backend <= RK_BACKEND_SIMD;
}
