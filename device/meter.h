/* What a shard counts, and the report in host memory through which the supervisor sees it. */
#ifndef RK_DEVICE_METER_H
#define RK_DEVICE_METER_H

#include "span.h"
#include "tile.h"
#include "type.h"

/* Log-linear: exact below 64 ns, then 32 buckets to each doubling, up to about 18 minutes. */
enum { RK_BUCKET_BITS = 5, RK_BUCKET_COUNT = 36 << RK_BUCKET_BITS };

RK_INLINE uint32_t rk_bucket_of(uint64_t ns)
{
#if RK_ON_GPU
    int top = 63 - __clzll((long long)(ns | 1 << RK_BUCKET_BITS));
#else
    int top = 63 - __builtin_clzll(ns | 1 << RK_BUCKET_BITS);
#endif
    int shift = top - RK_BUCKET_BITS;
    uint32_t bucket = ((uint32_t)shift << RK_BUCKET_BITS) + (uint32_t)(ns >> shift);
    return RK_MIN(bucket, (uint32_t)RK_BUCKET_COUNT - 1);
}

/* The shard's own. Nanoseconds, or a 200 ns handler would add nothing for ever. */
struct rk_meter {
    uint64_t processed, dropped, failed;
    uint64_t total_ns, min_ns, max_ns;
    uint64_t bytes_in, bytes_out; /* across the bus */
    uint64_t batches, busy_ns;
    uint64_t expired, turned_away;   /* the two causes of `dropped` */
    uint64_t operations, work_bytes; /* that handlers have declared */
    uint64_t fast;                   /* of `processed`, those on the kernel's fast path */
    uint64_t failed_hooks;
    uint64_t late; /* of `processed` and `failed` */
    struct rk_span_writer spans;
    uint32_t last_error;
};

/* The first eight are the 64-byte telemetry block. The GPU writes them with no fence, so a reader
 * tells a whole block from a torn one by its checksum. Each later word stands alone. */
enum rk_report_word {
    RK_REPORT_PROCESSED,
    RK_REPORT_DROPPED,
    RK_REPORT_TOTAL_US,
    RK_REPORT_MIN_US,
    RK_REPORT_MAX_US,
    RK_REPORT_DEPTHS, /* input, and output above it */
    RK_REPORT_ERROR,  /* and a sequence number above it */
    RK_REPORT_CHECKSUM,
    RK_REPORT_FAILED,
    RK_REPORT_MAX_NS,
    RK_REPORT_KEYS,
    RK_REPORT_BYTES_IN,
    RK_REPORT_BYTES_OUT,
    RK_REPORT_ENDED,
    RK_REPORT_HALTED,
    RK_REPORT_BUSY_NS,
    RK_REPORT_USUAL_WORDS, /* in most shards, a SIMD worker changes none of the rest */
    RK_REPORT_EXPIRED = RK_REPORT_USUAL_WORDS,
    RK_REPORT_TURNED_AWAY,
    RK_REPORT_OPERATIONS,
    RK_REPORT_WORK_BYTES,
    RK_REPORT_FAST,
    RK_REPORT_FAILED_HOOKS,
    RK_REPORT_LATE,
    RK_REPORT_WORDS, /* that follow a batch; the rest follow a control record */
    RK_REPORT_CLOCK = RK_REPORT_WORDS,
    RK_REPORT_CLOCK_HOLDER /* the host's address of a struct rk_ring, only to compare; or 0 */
};

struct rk_report {
    alignas(128) uint64_t words[32];
    /* The GPU may not add to host memory, so it keeps these two in its own and sends copies. */
    uint64_t buckets[RK_BUCKET_COUNT]; /* messages, by processing time */
    uint64_t tiles[RK_ALL_TILE_WORDS];
    struct rk_span_slots spans;
    /* From the GPU only, for a recovery without checkpoints: how many outputs each backlog has had.
     */
    uint64_t backlog_counts[RK_MAX_PORTS];
};

enum { RK_TALLY_WORDS = RK_BUCKET_COUNT + RK_ALL_TILE_WORDS };

RK_INLINE uint64_t rk_block_checksum(const uint64_t *words)
{
    uint64_t sum = 1;
#if !RK_ON_GPU
    /* A loop would put the words on the stack, by vector loads of counters that were just stored.
     * Such a load waits for every earlier store, and those go to lines that another core has. */
#pragma GCC unroll 8
#endif
    for (int at = 0; at < RK_REPORT_CHECKSUM; at++)
        sum += words[at] * (UINT64_C(0x9e3779b97f4a7c15) + UINT64_C(0x2545f4914f6cdd1e) * at * at);
    return sum;
}

/* Accounts for `messages` that took `ns` each, and returns their bucket. */
RK_INLINE uint32_t rk_meter_time(struct rk_meter *meter, uint64_t ns, uint32_t messages)
{
    meter->total_ns += ns * messages;
    meter->min_ns = RK_MIN(meter->min_ns, ns);
    meter->max_ns = RK_MAX(meter->max_ns, ns);
    return rk_bucket_of(ns);
}

#endif
