#include "supervisor/setup.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "engine/kinds.h"
#include "engine/types.h"

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

/* `choices` ends with NULL. Leaves `choice` alone if the variable is not set. */
static int read_choice(const char *name, const char *const *choices, unsigned *choice)
{
    const char *value = variable(name);
    char known[RK_NAME_SIZE] = "";
    for (unsigned at = 0; value && choices[at]; at++) {
        const size_t used = strlen(known);
        if (!strcmp(value, choices[at])) {
            *choice = at;
            return 0;
        }
        snprintf(known + used, sizeof known - used, "%s%s",
                 !at               ? ""
                 : choices[at + 1] ? ", "
                                   : " or ",
                 choices[at]);
    }
    return value ? rk_fail(-EINVAL, "%s is '%.40s'; set it to %s", name, value, known) : 0;
}

const char *const rk_residency_names[] = { "leased", "resident", "event-driven", NULL };

static int read_recovery(rk_runtime_opts *opts)
{
    static const char *const recoveries[] = { "failover", "stop", "fresh", NULL };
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

/* Checks run on SIMD workers, so that they need no other GPU code. */
static int read_check(struct rk_engine_setup *setup, unsigned *backend)
{
    const char *check = variable("RK_CHECK");
    if (!check || !strcmp(check, "0"))
        return 0;
    if (strcmp(check, "1") != 0)
        return rk_fail(-EINVAL, "RK_CHECK is '%.40s'; set it to 0 or 1", check);
    if (variable("RK_BACKEND") && rk_backend_is_device(*backend))
        return rk_fail(-EINVAL,
                       "RK_CHECK runs handlers on SIMD workers, but RK_BACKEND is %s; run the "
                       "program once with each",
                       rk_backend_name(*backend));
    setup->checks_handlers = true;
    *backend = rk_engine_kinds[0].backend; /* the host's */
    return 0;
}

static int read_environment(rk_runtime *runtime)
{
    const char *const backends[] = { rk_backend_name(0), rk_backend_name(1), rk_backend_name(2),
                                     rk_backend_name(3), NULL };
    rk_runtime_opts *opts = &runtime->setup.opts;
    unsigned backend = opts->backend, residency = opts->residency;
    if (!rk_backend_is_known(backend) || residency > RK_EVENT_DRIVEN)
        return rk_fail(-EINVAL, "rk_runtime_opts has an unknown backend or residency");
    int status = read_choice("RK_BACKEND", backends, &backend);
    if (!status)
        status = read_choice("RK_RESIDENCY", rk_residency_names, &residency);
    if (!status)
        status = read_check(&runtime->setup, &backend);
    opts->backend = backend;
    opts->residency = residency;
    opts->isa = variable("RK_ISA") ? variable("RK_ISA") : opts->isa;
    runtime->is_forced_to_host = (variable("RK_BACKEND") || runtime->setup.checks_handlers) &&
                                 backend != RK_BACKEND_AUTO && !rk_backend_is_device(backend);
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
    setup->module = module;
    int status = rk_read_options(&setup->opts, sizeof setup->opts, opts, "rk_runtime_opts");
    if (!status)
        status = rk_types_read(module, &setup->types);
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
