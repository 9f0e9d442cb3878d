/* The bytes of a stats file, in the host's byte order. docs/architecture.md describes them.
 *
 * A copy of the figures is a run of sections, each of which states its kind and the size of its
 * records. Records grow only at their ends, so a reader skips what it does not know. The version
 * changes only when an older reader could no longer do that. */
#ifndef RK_STATS_STATS_LAYOUT_H
#define RK_STATS_STATS_LAYOUT_H

#include <assert.h>
#include <rk/stats.h>
#include <stdbool.h>

#define RK_STATS_MAGIC "rkstats"
#define RK_STATS_VERSION 1
#define RK_STATS_LARGEST_COPY (UINT64_C(64) << 20)

struct rk_stats_copy {
    uint64_t sequence; /* the higher is the newer; 0 if never written */
    uint64_t offset, size;
    uint64_t checksum;
};

struct rk_stats_header {
    char magic[8];
    uint32_t version;
    uint32_t header_size;
    struct rk_stats_copy copies[2]; /* written in turn, so one is always whole */
};

enum rk_section_kind {
    RK_SECTION_RUNTIME,
    RK_SECTION_ACTORS,
    RK_SECTION_EVENTS,
    RK_SECTION_KERNEL, /* from here on they are details, left out if the file cannot grow */
    RK_SECTION_LINKS,
    RK_SECTION_HISTOGRAMS,
    RK_SECTION_PIPELINES,
    RK_SECTION_TILES,
    RK_SECTION_SPANS,
    RK_SECTION_KINDS
};

/* Its records follow it. */
struct rk_section_head {
    uint32_t kind, record_size;
    uint64_t count;
};

extern const uint32_t rk_record_sizes[RK_SECTION_KINDS];

struct rk_runtime_record {
    char name[64];
    uint32_t state, backend;
    int32_t pid;
    uint32_t workers;
    int64_t collected_ns, uptime_ns;
    char isa[16];
    char device[64];
    char residency[16];
    char fallback[320];
    char notes[320];
    uint64_t ready;
    char reason[320];
    uint64_t actors_freed;
    /* Actors whose records are as an earlier publication wrote them. Their figures still hold at
     * this record's collected_ns, but for those that time alone changes. */
    uint64_t idle_actors;
};

struct rk_latency_record {
    uint64_t samples, p50_ns, p90_ns, p99_ns, p999_ns, max_ns;
};

struct rk_actor_record {
    char name[64];
    char type[64];
    uint32_t backend, state;
    uint64_t shards;
    rk_telemetry block;
    uint64_t messages_offered, messages_failed;
    uint64_t keys, key_capacity;
    double rate;
    struct rk_latency_record latency, processing;
    int64_t collected_ns, uptime_ns;
    uint64_t invocations;
    uint64_t bytes_to_device, bytes_from_device;
    double transfer_bandwidth;
    uint64_t gpu_memory_used, host_memory_used;
    uint64_t restarts;
    char cause[320];
    uint64_t dropped_ring_full, dropped_table_full, dropped_expired, dropped_at_stop, dropped_other;
    uint64_t busy_ns;
    double busy;
    uint64_t profiled;
    uint64_t messages_fast; /* the first release's record ends before this */
    uint64_t messages_late;
    int64_t clock;
    uint32_t holder_kind, holder_port;
    char holder[64];
    uint64_t has_key_in_hand, key_in_hand;
    char device[160];
};

struct rk_event_record {
    uint64_t number;
    int64_t time_ns, unix_ns;
    uint32_t kind, reserved;
    char actor[64];
    char text[320];
};

struct rk_kernel_record {
    char name[64];
    char pci_address[20];
    uint32_t device, status;
    uint32_t grid[3], block[3];
    uint32_t shared_memory, registers, blocks;
    uint64_t threads;
    double occupancy;
    int64_t elapsed_ns;
    uint64_t launches, messages_accepted, messages_done;
    char device_name[16]; /* the first release's record ends before this */
};

struct rk_link_record {
    uint32_t from, to, from_port, to_port;
    char name[64];
    uint64_t messages, depth, capacity;
    double rate;
    int64_t pid;
};

/* Starts each of the next three, which are in its rising order and absent where there is nothing
 * to tell. `part` is the measure, 0, or the level. */
struct rk_record_key {
    uint32_t actor, part;
};

struct rk_histogram_record {
    struct rk_record_key key;
    uint64_t sum_ns;
    uint64_t counts[25], overflow;
};

struct rk_pipeline_record {
    struct rk_record_key key;
    uint64_t samples;
    double input_ns, compute_ns, reduce_ns, output_ns, total_ns;
    uint64_t operations, bytes;
    double operations_per_second, bytes_per_second;
    double achieved_flops, theoretical_flops, theoretical_bandwidth;
    double compute_efficiency, memory_efficiency;
};

struct rk_tile_record {
    struct rk_record_key key;
    uint64_t count, total_ns, min_ns, max_ns, elements, operations;
    uint32_t slowest_row, slowest_column;
};

struct rk_span_record {
    uint64_t number;
    uint32_t kind, backend, actor, shard;
    int64_t sent_ns, began_ns, reduce_began_ns, ended_ns;
};

static_assert(sizeof(struct rk_stats_header) == 80, "the format is documented");
static_assert(sizeof(struct rk_section_head) == 16, "the format is documented");
static_assert(sizeof(struct rk_runtime_record) == 1176, "the format is documented");
static_assert(sizeof(struct rk_actor_record) == 1072, "the format is documented");
static_assert(sizeof(struct rk_event_record) == 416, "the format is documented");
static_assert(sizeof(struct rk_kernel_record) == 192, "the format is documented");
static_assert(sizeof(struct rk_link_record) == 120, "the format is documented");
static_assert(sizeof(struct rk_histogram_record) == 224, "the format is documented");
static_assert(sizeof(struct rk_pipeline_record) == 128, "the format is documented");
static_assert(sizeof(struct rk_tile_record) == 64, "the format is documented");
static_assert(sizeof(struct rk_span_record) == 56, "the format is documented");

/* Covers the header up to its copies, and `copy` up to its checksum. rk_checksum() then carries it
 * on over the copy's bytes. */
uint32_t rk_stats_checksum_start(const struct rk_stats_header *header,
                                 const struct rk_stats_copy *copy);

/* These leave a record's key alone. */
void rk_stats_encode_runtime(struct rk_runtime_record *to, const rk_runtime_stats *from);
void rk_stats_encode_actor(struct rk_actor_record *to, const rk_actor_stats *from);
void rk_stats_encode_event(struct rk_event_record *to, const rk_event *from);
void rk_stats_encode_kernel(struct rk_kernel_record *to, const rk_kernel_stats *from);
void rk_stats_encode_link(struct rk_link_record *to, const rk_link_stats *from);
void rk_stats_encode_histogram(struct rk_histogram_record *to, const rk_histogram_stats *from);
void rk_stats_encode_pipeline(struct rk_pipeline_record *to, const rk_pipeline_stats *from);
void rk_stats_encode_tiles(struct rk_tile_record *to, const rk_tile_stats *from);
void rk_stats_encode_span(struct rk_span_record *to, const rk_span *from);

/* These return false for values that no owner writes. Every string comes out terminated. */
bool rk_stats_decode_runtime(rk_runtime_stats *to, const struct rk_runtime_record *from);
bool rk_stats_decode_actor(rk_actor_stats *to, const struct rk_actor_record *from);
bool rk_stats_decode_kernel(rk_kernel_stats *to, const struct rk_kernel_record *from);
bool rk_stats_decode_link(rk_link_stats *to, const struct rk_link_record *from, uint64_t actors);
bool rk_stats_decode_histogram(rk_histogram_stats *to, const struct rk_histogram_record *from);
bool rk_stats_decode_span(rk_span *to, const struct rk_span_record *from, uint64_t actors);

/* Any kind of event or span passes, as later versions may add some. */
void rk_stats_decode_event(rk_event *to, const struct rk_event_record *from);
void rk_stats_decode_pipeline(rk_pipeline_stats *to, const struct rk_pipeline_record *from);
void rk_stats_decode_tiles(rk_tile_stats *to, const struct rk_tile_record *from);

#endif
