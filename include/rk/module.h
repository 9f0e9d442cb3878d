/* Loading a module from a shared library, and asking what actor types a module has. Any thread may
 * make these calls. */
#ifndef RK_MODULE_H
#define RK_MODULE_H

#include "base.h"

/* Loads the module that RK_MODULE(name, ...) defines in the library at `path`, or with a NULL
 * `name` its only one. This runs the library's code. The path is not searched for.
 * -ENOEXEC: it is no shared library for this machine, or it needs something that is missing.
 * -ENOENT: there is no such file or module. -EINVAL: it has several, and no name was given.
 * -EPROTO: the module was built for another wire version. -ESTALE: the file has changed, and the
 * earlier one at that path is still loaded. Or an error of open(2) or read(2). */
RK_API int rk_module_load(const char *path, const char *name, const rk_module **module);

/* Undoes one rk_module_load(). The library stays until every runtime on the module is closed too.
 * Accepts NULL. -EINVAL: it is not loaded. */
RK_API int rk_module_unload(const rk_module *module);

/* The strings in these structs last as long as the module. */
typedef struct rk_module_info {
    size_t size;
    const char *name;
    uint32_t types;        /* how many actor types it has */
    uint32_t has_gpu_code; /* 0 or 1 */
} rk_module_info;

#define RK_PORTS 4 /* the most inputs of an actor, and the most outputs */

/* A C type of params, state or messages. */
typedef struct rk_value_info {
    const char *name; /* as it was spelt, such as "rk_none"; NULL for a port that is not there */
    size_t bytes, alignment;
} rk_value_info;

typedef struct rk_type_info {
    size_t size;
    const char *name;
    uint32_t is_team; /* 1 for RK_TEAM_ACTOR, and 0 for RK_LANE_ACTOR */
    uint32_t max_outputs;
    uint32_t buffers; /* that RK_BUFFERS declares */
    uint32_t state_version;
    rk_value_info params, state, inputs[RK_PORTS], outputs[RK_PORTS];
} rk_type_info;

/* These also take a module that is linked into the program, and refuse one that rk_open() would.
 * Set info->size first. -ERANGE: no such index. */
RK_API int rk_module_describe(const rk_module *module, rk_module_info *info);
RK_API int rk_module_type(const rk_module *module, size_t index, rk_type_info *info);

#endif
