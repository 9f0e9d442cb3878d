/* The bytes of a stats file, in the host's byte order. docs/formats.md describes them.
 *
 * Records grow only at their ends, and the header gives their sizes, so a reader skips what it does
 * not know. The version changes only when an older reader could no longer do that. */
#ifndef RK_TELEMETRY_STATS_LAYOUT_H
#define RK_TELEMETRY_STATS_LAYOUT_H

#include <assert.h>
#include <rk/stats.h>
#include <stdbool.h>

#define RK_STATS_MAGIC "rkstats"
#define RK_STATS_VERSION 1
#define RK_STATS_LARGEST_COPY (UINT64_C(64) << 20)

/* Where one copy of the figures is: a runtime record, actor records, then event records. */
struct rk_stats_copy {
    uint64_t sequence; /* the higher is the newer; 0 if never written */
    uint64_t offset;
    uint64_t actors;
    uint64_t events;
    uint64_t checksum;
};

struct rk_stats_header {
    char magic[8];
    uint32_t version;
    uint32_t header_size;
    uint32_t runtime_size;
    uint32_t actor_size;
    uint32_t event_size;
    uint32_t reserved;
    struct rk_stats_copy copies[2]; /* written in turn, so one is always whole */
};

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
};

struct rk_event_record {
    uint64_t number;
    int64_t time_ns, unix_ns;
    uint32_t kind, reserved;
    char actor[64];
    char text[320];
};

static_assert(sizeof(struct rk_stats_header) == 112, "the format is documented");
static_assert(sizeof(struct rk_runtime_record) == 1160, "the format is documented");
static_assert(sizeof(struct rk_actor_record) == 736, "the format is documented");
static_assert(sizeof(struct rk_event_record) == 416, "the format is documented");

/* Covers the header up to its copies, `copy` up to its checksum, and the records. */
uint64_t rk_stats_checksum(const struct rk_stats_header *header, const struct rk_stats_copy *copy,
                           const void *records, size_t size);

void rk_stats_encode_runtime(struct rk_runtime_record *to, const rk_runtime_stats *from);
void rk_stats_encode_actor(struct rk_actor_record *to, const rk_actor_stats *from);
void rk_stats_encode_event(struct rk_event_record *to, const rk_event *from);

/* These return false for values that no owner writes. Every string comes out terminated. */
bool rk_stats_decode_runtime(rk_runtime_stats *to, const struct rk_runtime_record *from);
bool rk_stats_decode_actor(rk_actor_stats *to, const struct rk_actor_record *from);

/* Any kind passes, as later versions may add some. */
void rk_stats_decode_event(rk_event *to, const struct rk_event_record *from);

#endif
