/* Between the API's structs and the stats file's records. */
#include "stats/stats_layout.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/checksum.h"
#include "engine/kinds.h"
#include "stats/counters.h"
#include "stats/tally.h"

const uint32_t rk_record_sizes[RK_SECTION_KINDS] = {
    [RK_SECTION_RUNTIME] = sizeof(struct rk_runtime_record),
    [RK_SECTION_ACTORS] = sizeof(struct rk_actor_record),
    [RK_SECTION_EVENTS] = sizeof(struct rk_event_record),
    [RK_SECTION_KERNEL] = sizeof(struct rk_kernel_record),
    [RK_SECTION_LINKS] = sizeof(struct rk_link_record),
    [RK_SECTION_HISTOGRAMS] = sizeof(struct rk_histogram_record),
    [RK_SECTION_PIPELINES] = sizeof(struct rk_pipeline_record),
    [RK_SECTION_TILES] = sizeof(struct rk_tile_record),
    [RK_SECTION_SPANS] = sizeof(struct rk_span_record),
};

uint32_t rk_stats_checksum_start(const struct rk_stats_header *header,
                                 const struct rk_stats_copy *copy)
{
    uint32_t sum = rk_checksum(0, header, offsetof(struct rk_stats_header, copies));
    return rk_checksum(sum, copy, offsetof(struct rk_stats_copy, checksum));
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
#define COPY_ARRAY(field) memcpy(to->field, from->field, sizeof to->field)
#define COPY_FIGURE(field) (to->field = figure_or_unknown(from->field))
#define COPY_TEXT(field) copy_text(to->field, sizeof to->field, from->field, sizeof from->field)

#define COPY_LATENCY(field)                                                           \
    (COPY(field.samples), COPY(field.p50_ns), COPY(field.p90_ns), COPY(field.p99_ns), \
     COPY(field.p999_ns), COPY(field.max_ns))

#define COPY_RUNTIME()                                                                          \
    (COPY_TEXT(name), COPY(state), COPY(backend), COPY(pid), COPY(workers), COPY(collected_ns), \
     COPY(uptime_ns), COPY_TEXT(isa), COPY_TEXT(device), COPY_TEXT(residency),                  \
     COPY_TEXT(fallback), COPY_TEXT(notes), to->ready = from->ready != 0, COPY_TEXT(reason),    \
     COPY(actors_freed))

#define COPY_COUNTER(field, ...) COPY(field),
#define COPY_ACTOR()                                                                               \
    (RK_ACTOR_COUNTERS(RK_SKIP_ROW, COPY_COUNTER) COPY_TEXT(name), COPY_TEXT(type), COPY(backend), \
     COPY(state), COPY(block), COPY(rate), COPY_LATENCY(latency), COPY_LATENCY(processing),        \
     COPY(collected_ns), COPY(uptime_ns), COPY(transfer_bandwidth), COPY_TEXT(cause), COPY(busy),  \
     COPY(profiled), COPY(clock), COPY(holder_kind), COPY(holder_port), COPY_TEXT(holder),         \
     COPY(has_key_in_hand), COPY(key_in_hand), COPY_TEXT(device))

#define COPY_EVENT() \
    (COPY(number), COPY(time_ns), COPY(unix_ns), COPY(kind), COPY_TEXT(actor), COPY_TEXT(text))

#define COPY_KERNEL()                                                                       \
    (COPY_TEXT(name), COPY_TEXT(pci_address), COPY(device), COPY(status), COPY_ARRAY(grid), \
     COPY_ARRAY(block), COPY(shared_memory), COPY(registers), COPY(blocks), COPY(threads),  \
     COPY_FIGURE(occupancy), COPY(elapsed_ns), COPY(launches), COPY(messages_accepted),     \
     COPY(messages_done), COPY_TEXT(device_name))

#define COPY_LINK()                                                                         \
    (COPY(from), COPY(to), COPY(from_port), COPY(to_port), COPY_TEXT(name), COPY(messages), \
     COPY(depth), COPY(capacity), COPY(rate), COPY(pid))

#define COPY_HISTOGRAM() (COPY(sum_ns), COPY_ARRAY(counts), COPY(overflow))

#define COPY_PIPELINE()                                                                     \
    (COPY(samples), COPY_FIGURE(input_ns), COPY_FIGURE(compute_ns), COPY_FIGURE(reduce_ns), \
     COPY_FIGURE(output_ns), COPY_FIGURE(total_ns), COPY(operations), COPY(bytes),          \
     COPY_FIGURE(operations_per_second), COPY_FIGURE(bytes_per_second),                     \
     COPY_FIGURE(achieved_flops), COPY_FIGURE(theoretical_flops),                           \
     COPY_FIGURE(theoretical_bandwidth), COPY_FIGURE(compute_efficiency),                   \
     COPY_FIGURE(memory_efficiency))

#define COPY_TILES()                                                                            \
    (COPY(count), COPY(total_ns), COPY(min_ns), COPY(max_ns), COPY(elements), COPY(operations), \
     COPY(slowest_row), COPY(slowest_column))

#define COPY_SPAN()                                                                    \
    (COPY(number), COPY(kind), COPY(backend), COPY(actor), COPY(shard), COPY(sent_ns), \
     COPY(began_ns), COPY(reduce_began_ns), COPY(ended_ns))

static double figure_or_unknown(double figure)
{
    return isfinite(figure) && figure >= 0 ? figure : NAN;
}

static double rate_or_zero(double rate)
{
    return isfinite(rate) && rate > 0 ? rate : 0;
}

void rk_stats_encode_runtime(struct rk_runtime_record *to, const rk_runtime_stats *from)
{
    to->idle_actors = 0;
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

void rk_stats_encode_kernel(struct rk_kernel_record *to, const rk_kernel_stats *from)
{
    COPY_KERNEL();
}

void rk_stats_encode_link(struct rk_link_record *to, const rk_link_stats *from)
{
    COPY_LINK();
}

void rk_stats_encode_histogram(struct rk_histogram_record *to, const rk_histogram_stats *from)
{
    COPY_HISTOGRAM();
}

void rk_stats_encode_pipeline(struct rk_pipeline_record *to, const rk_pipeline_stats *from)
{
    COPY_PIPELINE();
}

void rk_stats_encode_tiles(struct rk_tile_record *to, const rk_tile_stats *from)
{
    COPY_TILES();
}

void rk_stats_encode_span(struct rk_span_record *to, const rk_span *from)
{
    COPY_SPAN();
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
    return from->state <= RK_DEAD && rk_backend_is_known(from->backend) &&
           from->collected_ns >= 0 && from->uptime_ns >= 0;
}

bool rk_stats_decode_actor(rk_actor_stats *to, const struct rk_actor_record *from)
{
    *to = (rk_actor_stats){ .size = sizeof *to };
    COPY_ACTOR();
    if (!*to->device) /* the first release names none */
        snprintf(to->device, sizeof to->device, "%s", rk_backend_name(to->backend));
    to->rate = rate_or_zero(to->rate);
    to->transfer_bandwidth = rate_or_zero(to->transfer_bandwidth);
    to->busy = RK_MIN(rate_or_zero(to->busy), 1);
    return from->state <= RK_ACTOR_RESTARTING && rk_backend_is_known(from->backend) &&
           from->clock >= 0 && from->holder_kind <= RK_HOLDER_ACTOR;
}

bool rk_stats_decode_kernel(rk_kernel_stats *to, const struct rk_kernel_record *from)
{
    *to = (rk_kernel_stats){ .size = sizeof *to };
    COPY_KERNEL();
    if (!*to->device_name) /* the first release names none */
        snprintf(to->device_name, sizeof to->device_name, "cuda:%u", to->device);
    return from->status <= RK_KERNEL_FAILED && from->elapsed_ns >= 0 &&
           from->messages_done <= from->messages_accepted;
}

bool rk_stats_decode_link(rk_link_stats *to, const struct rk_link_record *from, uint64_t actors)
{
    *to = (rk_link_stats){ .size = sizeof *to };
    COPY_LINK();
    to->rate = rate_or_zero(to->rate);
    if (from->from == RK_NO_ACTOR)
        return from->to < actors;
    return from->from < actors && (from->to < actors || from->to == RK_NO_ACTOR);
}

bool rk_stats_decode_histogram(rk_histogram_stats *to, const struct rk_histogram_record *from)
{
    static_assert(sizeof to->counts == sizeof from->counts, "the format fixes the bounds");
    bool wraps = false;
    *to = (rk_histogram_stats){ .size = sizeof *to, .samples = from->overflow };
    COPY_HISTOGRAM();
    memcpy(to->bounds_ns, rk_tally_bounds_ns, sizeof to->bounds_ns);
    for (int at = 0; at < RK_HISTOGRAM_BOUNDS; at++)
        wraps |= __builtin_add_overflow(to->samples, to->counts[at], &to->samples);
    return !wraps;
}

void rk_stats_decode_pipeline(rk_pipeline_stats *to, const struct rk_pipeline_record *from)
{
    *to = (rk_pipeline_stats){ .size = sizeof *to };
    COPY_PIPELINE();
}

void rk_stats_decode_tiles(rk_tile_stats *to, const struct rk_tile_record *from)
{
    *to = (rk_tile_stats){ .size = sizeof *to };
    COPY_TILES();
}

bool rk_stats_decode_span(rk_span *to, const struct rk_span_record *from, uint64_t actors)
{
    *to = (rk_span){ .size = sizeof *to };
    COPY_SPAN();
    return from->actor < actors && rk_backend_is_known(from->backend);
}
