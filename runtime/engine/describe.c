/* Telling a program about a module and its actor types. */
#include <rk/module.h>
#include <stdlib.h>

#include "base/error.h"
#include "engine/types.h"

static_assert(RK_PORTS == RK_MAX_PORTS, "rk_type_info has room for every port");

static int check_module(const rk_module *module)
{
    const struct rk_type *types = NULL;
    int status = rk_types_read(module, &types);
    free((void *)types);
    return status;
}

int rk_module_describe(const rk_module *module, rk_module_info *given)
{
    int status = check_module(module);
    if (status)
        return status;
    const rk_module_info info = { sizeof info, module->name, module->type_count,
                                  module->fatbin != NULL };
    return rk_write_result(given, &info, sizeof info, "rk_module_info");
}

static rk_value_info describe_value(struct rk_value_type type)
{
    return (rk_value_info){ type.name, type.size, type.align };
}

int rk_module_type(const rk_module *module, size_t index, rk_type_info *given)
{
    int status = check_module(module);
    if (status)
        return status;
    if (index >= module->type_count)
        return rk_fail(-ERANGE, "module '%s' has %u types, so none has the index %zu", module->name,
                       module->type_count, index);
    const struct rk_type type = module->entries[index].describe();
    rk_type_info info = { .size = sizeof info,
                          .name = type.name,
                          .is_team = type.kind == RK_KIND_TEAM,
                          .max_outputs = type.traits.max_outputs,
                          .buffers = type.buffer_count,
                          .state_version = type.traits.state_version,
                          .params = describe_value(type.params),
                          .state = describe_value(type.state) };
    for (int port = 0; port < RK_PORTS; port++) {
        info.inputs[port] = describe_value(type.in[port]);
        info.outputs[port] = describe_value(type.out[port]);
    }
    return rk_write_result(given, &info, sizeof info, "rk_type_info");
}
