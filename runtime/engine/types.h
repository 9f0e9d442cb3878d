/* The actor types of a module. */
#ifndef RK_ENGINE_TYPES_H
#define RK_ENGINE_TYPES_H

#include "device/module.h"

/* Refuses a module that this library cannot run. free() `*read`, also after an error. */
int rk_types_read(const rk_module *module, const struct rk_type **read);

int rk_types_find(const rk_module *module, const struct rk_type *types, const char *name,
                  uint32_t *type);

/* The first actor of a window, whose params are its shape. */
static inline bool rk_type_assigns_windows(const struct rk_type *type)
{
    return !strcmp(type->params.name, "rk_window_shape");
}

#endif
