/* What a stats file has beside the actors' own statistics. */
#ifndef RK_SUPERVISOR_DETAILS_H
#define RK_SUPERVISOR_DETAILS_H

#include "graph/graph.h"

/* With the graph's lock, once `published` is fresh: adds them to the next publication. */
void rk_details_publish(rk_runtime *runtime, int64_t now);

#endif
