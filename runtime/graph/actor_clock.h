/* An actor's clock, from those of its shards. Statistics and snapshots show it. */
#ifndef RK_GRAPH_ACTOR_CLOCK_H
#define RK_GRAPH_ACTOR_CLOCK_H

#include <stdbool.h>
#include <stdint.h>

struct rk_shard_clock {
    int64_t time;
    bool has_ended;
    uintptr_t holder; /* as RK_REPORT_CLOCK_HOLDER */
};

/* Of two shards' clocks, the one that stands for their actor: that of the slowest shard that still
 * runs. In an ordered actor only the shard whose turn it is gets a watermark, so there it is the
 * latest. */
static inline struct rk_shard_clock rk_actor_clock_of(struct rk_shard_clock one,
                                                      struct rk_shard_clock other, bool is_ordered)
{
    if (!is_ordered && one.has_ended != other.has_ended)
        return one.has_ended ? other : one;
    if (one.time == other.time)
        return one.holder ? one : other;
    return (one.time > other.time) == is_ordered ? one : other;
}

#endif
