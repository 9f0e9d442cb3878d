#include "engine/types.h"

#include <rk/runtime.h>
#include <stdio.h>

#include "base/error.h"
#include "base/pages.h"

static int check_value(const struct rk_type *type, const struct rk_value_type *value)
{
    if (!value->name ||
        (value->size && value->size <= RK_MAX_TYPE_SIZE && value->align <= RK_MAX_ALIGNMENT))
        return 0;
    return rk_fail(-E2BIG,
                   "actor type '%s' uses %s, of %llu bytes aligned to %llu; a type has 1 byte to 1 "
                   "GiB, aligned to at most %d",
                   type->name, value->name, (unsigned long long)value->size,
                   (unsigned long long)value->align, RK_MAX_ALIGNMENT);
}

static int check_type(const struct rk_type *type)
{
    const struct rk_traits *traits = &type->traits;
    int status = check_value(type, &type->params);
    if (!status)
        status = check_value(type, &type->state);
    for (int port = 0; !status && port < 2 * RK_MAX_PORTS; port++)
        status = check_value(type, port < RK_MAX_PORTS ? &type->in[port]
                                                       : &type->out[port - RK_MAX_PORTS]);
    if (status)
        return status;
    for (int port = 1; port < RK_MAX_PORTS; port++)
        if (type->out[port].size > type->out[0].size || type->out[port].align > type->out[0].align)
            return rk_fail(-EINVAL,
                           "actor type '%s' emits %s on port %d, which is larger or more strictly "
                           "aligned than %s on port 0; swap the ports",
                           type->name, type->out[port].name, port, type->out[0].name);
    if (!traits->max_outputs || traits->max_outputs > RK_MAX_OUTPUTS ||
        traits->max_outputs * type->out[0].size > RK_MAX_TYPE_SIZE)
        return rk_fail(
            -E2BIG,
            "actor type '%s' has max_outputs %u; give it 1 to %d, of at most 1 GiB together",
            type->name, traits->max_outputs, RK_MAX_OUTPUTS);
    if (!traits->blocks || traits->threads > RK_MOST_THREADS)
        return rk_fail(
            -EINVAL,
            "actor type '%s' has %u blocks of %u threads; give it at least 1, of at most %d",
            type->name, traits->blocks, traits->threads, RK_MOST_THREADS);
    if (type->kind == RK_KIND_LANE && (traits->scratch || traits->blocks > 1))
        return rk_fail(
            -EINVAL,
            "actor type '%s' is a lane actor, and only a team actor has .scratch or .blocks",
            type->name);
    if (traits->gpu_local_parts &&
        (!traits->gpu_local || traits->gpu_local % traits->gpu_local_parts))
        return rk_fail(-EINVAL,
                       "actor type '%s' divides %u bytes of .gpu_local into %u parts; give it a "
                       "size above 0 that is a multiple of .gpu_local_parts",
                       type->name, traits->gpu_local, traits->gpu_local_parts);
    return 0;
}

int rk_types_read(const rk_module *module, const struct rk_type **read)
{
    if (!module)
        return rk_fail(-EINVAL, "the module is NULL");
    if (module->wire_version != RK_WIRE_VERSION)
        return rk_fail(-EPROTO,
                       "the module was built for wire version %u and this library, rk %s, has %d; "
                       "rebuild it with this library's headers",
                       module->wire_version, rk_version(), RK_WIRE_VERSION);
    struct rk_type *types = rk_alloc_lines(module->type_count * sizeof *types);
    int status = types ? 0 : -ENOMEM;
    *read = types;
    for (uint32_t at = 0; !status && at < module->type_count; at++) {
        types[at] = module->entries[at].describe();
        status = check_type(&types[at]);
    }
    return status;
}

int rk_types_find(const rk_module *module, const struct rk_type *types, const char *name,
                  uint32_t *type)
{
    char known[RK_TEXT_SIZE] = "";
    for (*type = 0; *type < module->type_count; ++*type) {
        const char *candidate = types[*type].name;
        size_t used = strlen(known);
        if (name && !strcmp(name, candidate))
            return 0;
        snprintf(known + used, sizeof known - used, "%s%s", used ? ", " : "", candidate);
    }
    return rk_fail(-ENOENT, "module '%s' has no actor type '%.80s'; its types are %s", module->name,
                   name ? name : "", known);
}
