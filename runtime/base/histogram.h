/* Log-linear histograms of nanoseconds. One thread records; any may read. */
#ifndef RK_BASE_HISTOGRAM_H
#define RK_BASE_HISTOGRAM_H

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

/* The middle of the bucket, which is within 1.6% of anything in it. */
uint64_t rk_bucket_value(uint32_t bucket);

void rk_histogram_add_buckets(struct rk_histogram *sum, const uint64_t *buckets, uint64_t max_ns);
void rk_histogram_add(struct rk_histogram *sum, const struct rk_histogram *other);

rk_latency rk_histogram_summarise(const struct rk_histogram *histogram);

void rk_histogram_to_buckets(const struct rk_histogram *histogram, rk_buckets *buckets);

#endif
