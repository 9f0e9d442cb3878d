/* The thread that publishes statistics, sends timer ticks and ends waits that can no longer
 * succeed. It never calls a device's driver itself. */
#ifndef RK_SUPERVISOR_SUPERVISOR_H
#define RK_SUPERVISOR_SUPERVISOR_H

#include "graph/graph.h"

struct rk_supervisor {
    struct rk_library *library; /* of the module, if rk_module_load() gave it */
    pthread_t thread;
    bool has_thread;
    bool is_closing; /* under the graph's lock */
    struct rk_control *control;
    struct rk_fork_hook fork_hook; /* for the stats file */
};

int rk_supervisor_start(rk_runtime *runtime);

/* With the lock: does what the graph needs in order to go on. Returns when that is next due. */
int64_t rk_supervisor_service(rk_runtime *runtime);

/* Call it without the lock. */
void rk_supervisor_stop(rk_runtime *runtime);

#endif
