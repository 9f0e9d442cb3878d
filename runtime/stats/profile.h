/* Where actors' time goes. All of it needs the graph's lock. */
#ifndef RK_STATS_PROFILE_H
#define RK_STATS_PROFILE_H

#include "stats/history.h"

/* Closes one period of the actor's window. The supervisor calls it before it collects the actor. */
void rk_profile_close_period(rk_actor *actor, int64_t now);

/* Fills in the busy times, and the drops that shards count. */
void rk_collect_busy(const rk_actor *actor, rk_actor_stats *stats);

void rk_collect_pipeline(rk_actor *actor, const rk_actor_stats *stats, rk_pipeline_stats *pipeline);
void rk_collect_tiles(const rk_actor *actor, rk_tile_level level, rk_tile_stats *tiles);

/* Takes in what shards and receivers have noted, and adds it to the actors' open periods. Idle
 * actors are left out. */
void rk_spans_gather(rk_runtime *runtime, int64_t now);

/* Those of the last half second, oldest first. */
size_t rk_spans_kept(const rk_runtime *runtime);
const rk_span *rk_span_at(const rk_runtime *runtime, size_t index);

#endif
