/* Keeping the library of a module from rk_module_load() loaded while a runtime uses it. */
#ifndef RK_ENGINE_LIBRARY_H
#define RK_ENGINE_LIBRARY_H

#include <rk/base.h>

struct rk_library;

/* NULL for any other module, which the program keeps by itself. */
struct rk_library *rk_library_hold(const rk_module *module);

/* Accepts NULL. */
void rk_library_release(struct rk_library *library);

#endif
