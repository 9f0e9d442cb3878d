#include "supervisor/setup.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/pages.h"
#include "engine/kinds.h"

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

static int read_module(struct rk_engine_setup *setup, const rk_module *module)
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
    setup->module = module;
    setup->types = types;
    for (uint32_t at = 0; !status && at < module->type_count; at++) {
        types[at] = module->entries[at].describe();
        status = check_type(&types[at]);
    }
    return status;
}

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

/* Leaves `choice` alone if the variable is not set. */
static int read_choice(const char *name, const char *const choices[3], unsigned *choice)
{
    const char *value = variable(name);
    for (unsigned at = 0; value && at < 3; at++)
        if (!strcmp(value, choices[at])) {
            *choice = at;
            return 0;
        }
    return value ? rk_fail(-EINVAL, "%s is '%.40s'; set it to %s, %s or %s", name, value,
                           choices[0], choices[1], choices[2])
                 : 0;
}

const char *const rk_residency_names[3] = { "leased", "resident", "event-driven" };

static int read_recovery(rk_runtime_opts *opts)
{
    static const char *const recoveries[] = { "failover", "stop", "fresh" };
    const char *silence = variable("RK_SILENCE_MS");
    unsigned recovery = opts->recovery;
    if (recovery > RK_RECOVERY_FRESH)
        return rk_fail(-EINVAL, "rk_runtime_opts has an unknown recovery");
    if (opts->retention == 1 || (opts->retention & (opts->retention - 1)))
        return rk_fail(-EINVAL, "rk_runtime_opts.retention is %u; make it 2, 4, 8 and so on",
                       opts->retention);
    if (silence) {
        char *end;
        long long ms = strtoll(silence, &end, 10);
        if (*end || ms < 1 || ms > RK_FOREVER / RK_MS)
            return rk_fail(-EINVAL, "RK_SILENCE_MS is '%.40s'; set it to a number of milliseconds",
                           silence);
        opts->silence_ns = ms * RK_MS;
    }
    int status = read_choice("RK_RECOVERY", recoveries, &recovery);
    opts->recovery = recovery;
    return status;
}

static int read_environment(rk_runtime *runtime)
{
    const char *const backends[] = { rk_backend_name(0), rk_backend_name(1), rk_backend_name(2) };
    rk_runtime_opts *opts = &runtime->setup.opts;
    unsigned backend = opts->backend, residency = opts->residency;
    if (!rk_backend_is_known(backend) || residency > RK_EVENT_DRIVEN)
        return rk_fail(-EINVAL, "rk_runtime_opts has an unknown backend or residency");
    int status = read_choice("RK_BACKEND", backends, &backend);
    if (!status)
        status = read_choice("RK_RESIDENCY", rk_residency_names, &residency);
    opts->backend = backend;
    opts->residency = residency;
    opts->isa = variable("RK_ISA") ? variable("RK_ISA") : opts->isa;
    runtime->is_forced_to_host =
        variable("RK_BACKEND") && backend != RK_BACKEND_AUTO && !rk_backend_is_device(backend);
    return status ? status : read_recovery(opts);
}

/* The environment can close the control socket, but not open one that the program refuses. */
static int read_flags(rk_runtime_opts *opts)
{
    const char *control = variable("RK_CONTROL");
    if (opts->flags & ~RK_NO_CONTROL)
        return rk_fail(-EINVAL, "rk_runtime_opts has a flag that rk %s does not know",
                       rk_version());
    if (control && strcmp(control, "off") == 0)
        opts->flags |= RK_NO_CONTROL;
    else if (control && strcmp(control, "on") != 0)
        return rk_fail(-EINVAL, "RK_CONTROL is '%.40s'; set it to on or off", control);
    return 0;
}

static int read_name(rk_runtime *runtime)
{
    static unsigned unnamed;
    rk_runtime_opts *opts = &runtime->setup.opts;
    char *name = runtime->about.name;
    int status = opts->name ? rk_check_name(opts->name, "runtime") : 0;
    if (opts->name) {
        snprintf(name, RK_NAME_SIZE, "%s", opts->name);
    } else {
        unsigned number = __atomic_add_fetch(&unnamed, 1, __ATOMIC_RELAXED);
        snprintf(name, RK_NAME_SIZE, number == 1 ? "%.36s-%d" : "%.36s-%d-%u",
                 program_invocation_short_name, getpid(), number);
    }
    opts->name = name;
    return status;
}

static int fill_defaults(struct rk_engine_setup *setup)
{
    rk_runtime_opts *opts = &setup->opts;
    uint32_t usable = setup->machine.usable;
    if (opts->spin_ns < 0 || opts->lease_ns < 0 || opts->idle_ns < 0 || opts->deadline_ns < 0 ||
        opts->checkpoint_ns < 0 || opts->silence_ns < 0 || opts->snapshot_ns < 0)
        return rk_fail(-EINVAL, "rk_runtime_opts has a negative time");
    if (opts->snapshot_ns && !opts->snapshot_dir)
        return rk_fail(-EINVAL, "rk_runtime_opts.snapshot_ns needs a snapshot_dir");
    if (opts->workers > RK_MAX_WORKERS)
        return rk_fail(-E2BIG, "a runtime has at most %d workers, not %u", RK_MAX_WORKERS,
                       opts->workers);
    if (!opts->workers) /* one CPU is for the threads that send and receive */
        opts->workers = setup->machine.pinned ? usable : RK_MAX(usable, 2) - 1;
    if (!opts->spin_ns) /* on one CPU, spinning only keeps the other side from running */
        opts->spin_ns = usable > 1 || setup->machine.pinned ? 50 * RK_US : 1;
    opts->lease_ns = opts->lease_ns ? opts->lease_ns : 100 * RK_MS;
    opts->idle_ns = opts->idle_ns ? opts->idle_ns : 10 * RK_MS;
    opts->deadline_ns = opts->deadline_ns ? opts->deadline_ns : 10 * RK_SECOND;
    opts->checkpoint_ns = opts->checkpoint_ns ? opts->checkpoint_ns : 100 * RK_MS;
    opts->snapshot_ns = opts->snapshot_ns ? opts->snapshot_ns : 10 * RK_SECOND;
    opts->silence_ns = opts->silence_ns ? opts->silence_ns : 2 * RK_SECOND;
    return 0;
}

int rk_setup_read(rk_runtime *runtime, const rk_module *module, const rk_runtime_opts *opts)
{
    struct rk_engine_setup *setup = &runtime->setup;
    setup->supervisor = &runtime->wakes_supervisor;
    int status = rk_read_options(&setup->opts, sizeof setup->opts, opts, "rk_runtime_opts");
    if (!status)
        status = read_module(setup, module);
    if (!status)
        status = read_environment(runtime);
    if (!status)
        status = read_flags(&setup->opts);
    if (!status)
        status = read_name(runtime);
    if (!status)
        status = rk_machine_probe(setup->opts.cpus, &setup->machine);
    return status ? status : fill_defaults(setup);
}
