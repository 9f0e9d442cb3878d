/* Merging shards' reports and rings' positions into statistics. It needs the graph's lock. */
#ifndef RK_STATS_COLLECT_H
#define RK_STATS_COLLECT_H

#include "graph/link.h"
#include "stats/history.h"

void rk_collect_actor(rk_actor *actor, int64_t now, rk_actor_stats *stats);

/* All but its rate. Takes the state of its producer from the last collection. */
void rk_collect_link(const struct rk_link *link, rk_link_stats *stats);

/* Takes the state of its actors from their last collection. */
void rk_collect_runtime(rk_runtime *runtime, int64_t now, rk_runtime_stats *stats);

#endif
