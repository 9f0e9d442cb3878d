/* The engines of this process that use a GPU's driver, in whichever runtime. */
#ifndef RK_ENGINE_PROCESS_H
#define RK_ENGINE_PROCESS_H

#include "engine/engine.h"

/* Before an engine's first call of its driver. Refuses one that may have started before a fork. */
int rk_process_use_driver(rk_backend backend);

/* The first refuses a device that another runtime cannot share. The second accepts an engine that
 * was not added. */
int rk_process_add_engine(struct rk_engine *engine, const rk_runtime_opts *opts);
void rk_process_remove_engine(struct rk_engine *engine);

/* Makes kernels stop if the process exits without rk_close(). Call it once the driver has started,
 * so that this comes before the driver's own exit handlers. */
int rk_process_watch_exit(rk_backend backend);

#endif
