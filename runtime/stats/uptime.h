/* The part of an actor's statistics that changes with time alone. */
#ifndef RK_STATS_UPTIME_H
#define RK_STATS_UPTIME_H

#include "base/clock.h"
#include <rk/stats.h>

/* Moves the statistics on from their `collected_ns` to `now`, which is no earlier. */
static inline void rk_uptime_advance(rk_actor_stats *stats, int64_t now)
{
    stats->uptime_ns = rk_later(stats->uptime_ns, now - stats->collected_ns);
    stats->collected_ns = now;
    if (stats->uptime_ns > 0)
        stats->transfer_bandwidth = (double)(stats->bytes_to_device + stats->bytes_from_device) *
                                    RK_SECOND / (double)stats->uptime_ns;
}

#endif
