#include "telemetry/histogram.h"

#include <string.h>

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

/* The middle of the bucket, which is within 1.6% of anything in it. */
static uint64_t value_of(uint32_t bucket)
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
    return RK_MIN(value_of(bucket), histogram->max_ns);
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
            rk_buckets_record(buckets, (value_of(at) + 999) / 1000, histogram->buckets[at]);
}

const uint64_t rk_tally_bounds_ns[RK_HISTOGRAM_BOUNDS] = {
    100,        200,        500,        1000,       2000,      5000,      10000,
    20000,      50000,      100000,     200000,     500000,    1000000,   2000000,
    5000000,    10000000,   20000000,   50000000,   100000000, 200000000, 500000000,
    1000000000, 2000000000, 5000000000, 10000000000
};

void rk_tally_follow_counts(struct rk_tally *tally, const struct rk_histogram *histogram)
{
    uint32_t fine = 0;
    tally->samples = 0;
    for (int at = 0; at <= RK_HISTOGRAM_BOUNDS; at++) {
        uint64_t bound = at < RK_HISTOGRAM_BOUNDS ? rk_tally_bounds_ns[at] : UINT64_MAX, count = 0;
        for (; fine < RK_BUCKET_COUNT && value_of(fine) <= bound; fine++)
            count += histogram->buckets[fine];
        tally->counts[at] = RK_MAX(tally->counts[at], count);
        tally->samples += tally->counts[at];
    }
}

void rk_tally_follow_sum(struct rk_tally *tally, uint64_t sum_ns)
{
    tally->sum_ns += sum_ns - RK_MIN(tally->seen_sum_ns, sum_ns);
    tally->seen_sum_ns = sum_ns;
}

bool rk_tally_tell(const struct rk_tally *tally, rk_histogram_stats *stats)
{
    if (!tally->samples)
        return false;
    *stats = (rk_histogram_stats){ .size = sizeof *stats,
                                   .samples = tally->samples,
                                   .sum_ns = tally->sum_ns,
                                   .overflow = tally->counts[RK_HISTOGRAM_BOUNDS] };
    memcpy(stats->bounds_ns, rk_tally_bounds_ns, sizeof stats->bounds_ns);
    memcpy(stats->counts, tally->counts, sizeof stats->counts);
    return true;
}
