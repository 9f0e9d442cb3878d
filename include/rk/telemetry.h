/* The 64-byte telemetry block, fixed-bucket histograms, and their arithmetic. */
#ifndef RK_TELEMETRY_H
#define RK_TELEMETRY_H

#include "base.h"

/* Latency here is processing time. */
typedef struct rk_telemetry {
    uint64_t messages_processed;
    uint64_t messages_dropped; /* queue full, or expired */
    uint64_t total_latency_us;
    uint64_t min_latency_us; /* UINT64_MAX until a message is processed */
    uint64_t max_latency_us;
    uint32_t input_queue_depth;
    uint32_t output_queue_depth;
    uint32_t last_error; /* the last failure's code, made positive; 0 for none */
    uint32_t reserved[3];
} rk_telemetry;

RK_API void rk_telemetry_reset(rk_telemetry *block);

/* Joins a later period of the same shard: its depths replace the earlier ones. */
RK_API void rk_telemetry_merge(rk_telemetry *block, const rk_telemetry *later);

/* Adds a shard that runs side by side: depths add. */
RK_API void rk_telemetry_add(rk_telemetry *block, const rk_telemetry *other);

/* Each is 0 when its divisor is. */
RK_API double rk_telemetry_average_us(const rk_telemetry *block);
RK_API double rk_telemetry_throughput(const rk_telemetry *block, double seconds);
RK_API double rk_telemetry_drop_rate(const rk_telemetry *block);

#define RK_MAX_BUCKETS 32

typedef struct rk_buckets {
    size_t count;
    uint64_t bounds_us[RK_MAX_BUCKETS]; /* inclusive upper bounds, rising */
    uint64_t counts[RK_MAX_BUCKETS];
    uint64_t overflow;
} rk_buckets;

/* NULL bounds mean 1, 10, 100 and so on to 1,000,000. -EINVAL: none, too many, or not rising. */
RK_API int rk_buckets_init(rk_buckets *buckets, const uint64_t *bounds_us, size_t count);

RK_API void rk_buckets_record(rk_buckets *buckets, uint64_t latency_us, uint64_t times);

/* The bound of the first bucket at which the running count reaches ceil(total * percent / 100);
 * 0 when empty, and the last bound + 1 in the overflow. */
RK_API uint64_t rk_buckets_percentile(const rk_buckets *buckets, double percent);

#endif
