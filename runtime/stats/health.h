/* Whether a runtime is ready, and a copy of that answer that can be read without the graph's
 * lock. */
#ifndef RK_STATS_HEALTH_H
#define RK_STATS_HEALTH_H

#include "graph/graph.h"

/* With the lock. Fills in `ready` and `reason`, from the rest and the actors' last collection. */
void rk_health_judge(rk_runtime *runtime, rk_runtime_stats *stats);

/* With the lock, for an actor that was stalled at its last collection. */
void rk_health_describe_stall(const rk_actor *actor, char text[RK_TEXT_SIZE]);

/* With the lock. From now on rk_get_health() goes by these figures. `actors` may be NULL. */
void rk_health_post(rk_runtime *runtime, const rk_runtime_stats *stats,
                    const rk_actor_stats *actors);

/* With the lock. Posts without waiting for the supervisor, while no handler has run. */
void rk_health_refresh(rk_runtime *runtime);

#endif
