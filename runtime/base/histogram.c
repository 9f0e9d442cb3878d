#include "base/histogram.h"

void rk_histogram_add_buckets(struct rk_histogram *sum, const uint64_t *buckets, uint64_t max_ns)
{
    for (uint32_t at = 0; at < RK_BUCKET_COUNT; at++) {
        uint64_t count = rk_load_relaxed(&buckets[at]);
        sum->buckets[at] += count;
        sum->samples += count;
    }
    sum->max_ns = RK_MAX(sum->max_ns, max_ns);
}

void rk_histogram_add(struct rk_histogram *sum, const struct rk_histogram *other)
{
    rk_histogram_add_buckets(sum, other->buckets, rk_load_relaxed(&other->max_ns));
    sum->sum_ns += rk_load_relaxed(&other->sum_ns);
}

uint64_t rk_bucket_value(uint32_t bucket)
{
    uint32_t shift = RK_MAX(bucket >> RK_BUCKET_BITS, 1) - 1;
    uint64_t lowest = (uint64_t)(bucket - (shift << RK_BUCKET_BITS)) << shift;
    return lowest + (UINT64_C(1) << shift) / 2;
}

static uint64_t percentile(const struct rk_histogram *histogram, uint64_t per_mille)
{
    uint64_t rank = (uint64_t)(((__uint128_t)histogram->samples * per_mille + 999) / 1000),
             seen = 0;
    uint32_t bucket = 0;
    while ((seen += histogram->buckets[bucket]) < rank)
        bucket++;
    return RK_MIN(rk_bucket_value(bucket), histogram->max_ns);
}

rk_latency rk_histogram_summarise(const struct rk_histogram *histogram)
{
    return (rk_latency){ histogram->samples,         percentile(histogram, 500),
                         percentile(histogram, 900), percentile(histogram, 990),
                         percentile(histogram, 999), histogram->max_ns };
}

void rk_histogram_to_buckets(const struct rk_histogram *histogram, rk_buckets *buckets)
{
    for (uint32_t at = 0; at < RK_BUCKET_COUNT; at++)
        if (histogram->buckets[at])
            rk_buckets_record(buckets, (rk_bucket_value(at) + 999) / 1000, histogram->buckets[at]);
}
