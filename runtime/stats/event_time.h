/* An actor's figures of event time. It needs the graph's lock. */
#ifndef RK_STATS_EVENT_TIME_H
#define RK_STATS_EVENT_TIME_H

#include <rk/stats.h>

#include "graph/graph.h"

/* Fills in its late messages, its clock and the input that holds that, which start zeroed. */
void rk_collect_event_time(const rk_actor *actor, rk_actor_stats *stats);

#endif
