/* The coarse form of a histogram that a stats file shows. */
#ifndef RK_STATS_TALLY_H
#define RK_STATS_TALLY_H

#include "base/histogram.h"

/* Nothing in it ever falls, though what it follows may: a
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
