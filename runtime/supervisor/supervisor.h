/* The thread that publishes statistics, sends timer ticks and ends waits that can no longer
 * succeed. It makes no CUDA call. */
#ifndef RK_SUPERVISOR_SUPERVISOR_H
#define RK_SUPERVISOR_SUPERVISOR_H

#include "graph/graph.h"

int rk_supervisor_start(rk_runtime *runtime);

/* Call it without the lock. */
void rk_supervisor_stop(rk_runtime *runtime);

#endif
