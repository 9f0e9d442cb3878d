/* Latency histograms with fixed buckets. */
#include <inttypes.h>
#include <rk/telemetry.h>
#include <string.h>

#include "base/error.h"

static const uint64_t default_bounds_us[] = { 1, 10, 100, 1000, 10000, 100000, 1000000 };

int rk_buckets_init(rk_buckets *buckets, const uint64_t *bounds_us, size_t count)
{
    if (!buckets)
        return rk_fail(-EINVAL, "the rk_buckets to fill is NULL");
    if (!bounds_us) {
        bounds_us = default_bounds_us;
        count = sizeof default_bounds_us / sizeof *default_bounds_us;
    }
    if (count == 0 || count > RK_MAX_BUCKETS)
        return rk_fail(-EINVAL, "%zu bucket bounds were given; give 1 to %d", count,
                       RK_MAX_BUCKETS);
    for (size_t at = 1; at < count; at++)
        if (bounds_us[at] <= bounds_us[at - 1])
            return rk_fail(-EINVAL, "bucket bounds must rise, but %" PRIu64 " follows %" PRIu64,
                           bounds_us[at], bounds_us[at - 1]);

    rk_buckets empty = { .count = count }; /* the bounds may be those of `buckets` itself */
    memcpy(empty.bounds_us, bounds_us, count * sizeof *bounds_us);
    *buckets = empty;
    return 0;
}

void rk_buckets_record(rk_buckets *buckets, uint64_t latency_us, uint64_t times)
{
    for (size_t at = 0; at < buckets->count; at++) {
        if (latency_us <= buckets->bounds_us[at]) {
            buckets->counts[at] += times;
            return;
        }
    }
    buckets->overflow += times;
}

/* ceil(total * percent / 100), from 1 to total. It counts in billionths, since in floating point
 * 99.9% of 1000 can come to a hair more than 999. */
static uint64_t rank_of(uint64_t total, double percent)
{
    const uint64_t whole = 1000000000;
    if (percent >= 100)
        return total;
    uint64_t share = percent > 0 ? (uint64_t)(percent * 1e7 + 0.5) : 0;
    uint64_t rank = total / whole * share + (total % whole * share + whole - 1) / whole;
    return rank ? rank : 1;
}

uint64_t rk_buckets_percentile(const rk_buckets *buckets, double percent)
{
    uint64_t total = buckets->overflow;
    for (size_t at = 0; at < buckets->count; at++)
        total += buckets->counts[at];
    if (total == 0 || buckets->count == 0)
        return 0;

    uint64_t rank = rank_of(total, percent), running = 0;
    for (size_t at = 0; at < buckets->count; at++) {
        running += buckets->counts[at];
        if (running >= rank)
            return buckets->bounds_us[at];
    }
    uint64_t last = buckets->bounds_us[buckets->count - 1];
    return last == UINT64_MAX ? last : last + 1;
}
