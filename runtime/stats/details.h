/* What a stats file has beside the actors' own statistics. */
#ifndef RK_STATS_DETAILS_H
#define RK_STATS_DETAILS_H

#include "graph/graph.h"

/* With the graph's lock, these add to the next publication. The first is for each actor in turn,
 * as soon as its entry in `published` is fresh and its rings are still in the cache. */
void rk_details_of_actor(rk_actor *actor, int64_t now);
void rk_details_of_runtime(rk_runtime *runtime);

#endif
