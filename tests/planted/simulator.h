/* Calling the functions of gpusim.h. */
#ifndef RK_TESTS_PLANTED_SIMULATOR_H
#define RK_TESTS_PLANTED_SIMULATOR_H

#include <dlfcn.h>

#include "gpusim/gpusim.h"
#include "verdict.h"

#define SIMULATOR(function) ((gpusim_##function##_fn *)find_in_simulator("gpusim_" #function))

static inline void *find_in_simulator(const char *name)
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW),
         *function = driver ? dlsym(driver, name) : NULL;
    if (!function)
        give_verdict(VERDICT_NOT_RUN, "this needs the simulated GPU");
    return function;
}

#endif
