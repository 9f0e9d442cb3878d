/* Turning a module, the program's options and the environment into what a runtime is made from. */
#ifndef RK_SUPERVISOR_SETUP_H
#define RK_SUPERVISOR_SETUP_H

#include "graph/graph.h"

/* Fills in runtime->setup and the runtime's name. */
int rk_setup_read(rk_runtime *runtime, const rk_module *module, const rk_runtime_opts *opts);

extern const char *const rk_residency_names[];

#endif
