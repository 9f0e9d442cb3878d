#include "stats/tally.h"
#include <string.h>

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
        for (; fine < RK_BUCKET_COUNT && rk_bucket_value(fine) <= bound; fine++)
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
