/* Finding the actors whose statistics have not changed, so that a publication can leave them out.
 *
 * Statistics change in two ways. A thread that holds the graph's lock may change anything, and then
 * the runtime's `revision` rises. Other threads write only to rings, reports and a few counts, so
 * for an idle actor the supervisor reads just a list of those words. All of it needs the lock. */
#ifndef RK_STATS_IDLE_H
#define RK_STATS_IDLE_H

#include "stats/history.h"

/* Starts a publication: each actor that may have changed stops being idle. */
void rk_idle_check_all(rk_runtime *runtime, int64_t now);

static inline bool rk_idle_holds(const rk_runtime *runtime, uint32_t id)
{
    return runtime->stats->watches[id].is_idle;
}

/* These come before and after the supervisor collects an actor. The first makes up for the
 * publications that left it out, and the second decides whether it is idle. */
void rk_idle_begin_review(rk_actor *actor);
void rk_idle_end_review(rk_actor *actor, int64_t now);

#endif
