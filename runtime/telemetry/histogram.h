/* Log-linear histograms of nanoseconds. One thread records; any may read. */
#ifndef RK_TELEMETRY_HISTOGRAM_H
#define RK_TELEMETRY_HISTOGRAM_H

#include <rk/stats.h>

#include "device/meter.h"
#include "device/order.h"

struct rk_histogram {
    uint64_t samples, max_ns, sum_ns;
    uint64_t buckets[RK_BUCKET_COUNT];
};

/* Relaxed throughout: a reader may be a sample behind in any word. */
static inline void rk_histogram_record(struct rk_histogram *histogram, uint64_t ns)
{
    uint64_t *bucket = &histogram->buckets[rk_bucket_of(ns)];
    rk_store_relaxed(bucket, *bucket + 1);
    rk_store_relaxed(&histogram->max_ns, RK_MAX(histogram->max_ns, ns));
    rk_store_relaxed(&histogram->sum_ns, histogram->sum_ns + ns);
    rk_store_relaxed(&histogram->samples, histogram->samples + 1);
}

void rk_histogram_add_buckets(struct rk_histogram *sum, const uint64_t *buckets, uint64_t max_ns);
void rk_histogram_add(struct rk_histogram *sum, const struct rk_histogram *other);

rk_latency rk_histogram_summarise(const struct rk_histogram *histogram);

void rk_histogram_to_buckets(const struct rk_histogram *histogram, rk_buckets *buckets);

/* The coarse form that a stats file shows. Nothing in it ever falls, though what it follows may: a
 * takeover puts a shard back to its checkpoint. */
struct rk_tally {
    uint64_t samples, sum_ns;
    uint64_t seen_sum_ns;
    uint64_t counts[RK_HISTOGRAM_BOUNDS + 1]; /* the last is the overflow */
};

extern const uint64_t rk_tally_bounds_ns[RK_HISTOGRAM_BOUNDS];

void rk_tally_follow_counts(struct rk_tally *tally, const struct rk_histogram *histogram);
void rk_tally_follow_sum(struct rk_tally *tally, uint64_t sum_ns);

/* Fills nothing, and returns false, if it has no samples. */
bool rk_tally_tell(const struct rk_tally *tally, rk_histogram_stats *stats);

#endif
