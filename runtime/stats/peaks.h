/* What the hardware under an actor could do at best. It needs the graph's lock. */
#ifndef RK_STATS_PEAKS_H
#define RK_STATS_PEAKS_H

#include "graph/graph.h"

/* How many of its shards can be at work at the same time. */
uint32_t rk_shards_at_once(const rk_actor *actor);

/* Fills the theoretical figures and the efficiencies. `achieved_bandwidth` is over the same time as
 * pipeline->achieved_flops. */
void rk_pipeline_add_peaks(const rk_actor *actor, double achieved_bandwidth,
                           rk_pipeline_stats *pipeline);

#endif
