/* The calls of rk/control.h. */
#include "engine/names.h"
#include "supervisor/control/call.h"
#include <rk/control.h>
#include <stdio.h>

static int ask(const char *runtime, const char *actor, enum rk_control_verb verb, uint32_t argument,
               int64_t timeout_ns)
{
    struct rk_control_call call = { runtime, { .head = { .verb = verb, .argument = argument } } };
    return rk_control_call(&call, actor, timeout_ns);
}

int rk_control_pause(const char *runtime, const char *actor, int64_t timeout_ns)
{
    return ask(runtime, actor, RK_CONTROL_PAUSE, 0, timeout_ns);
}

int rk_control_resume(const char *runtime, const char *actor, int64_t timeout_ns)
{
    return ask(runtime, actor, RK_CONTROL_RESUME, 0, timeout_ns);
}

int rk_control_move(const char *runtime, const char *actor, rk_backend backend, int64_t timeout_ns)
{
    return ask(runtime, actor, RK_CONTROL_MOVE, backend, timeout_ns);
}

int rk_control_move_to(const char *runtime, const char *actor, const char *devices,
                       int64_t timeout_ns)
{
    struct rk_control_call call = { runtime, { .head.verb = RK_CONTROL_MOVE_TO } };
    struct rk_device_names names;
    int status = rk_device_names_read(devices, &names);
    if (status)
        return status;
    if (names.count == 1 && names.all->ordinal == RK_ANY_ORDINAL) /* which any release knows */
        return rk_control_move(runtime, actor, names.all->kind->backend, timeout_ns);
    snprintf(call.request.devices, sizeof call.request.devices, "%s", devices);
    return rk_control_call(&call, actor, timeout_ns);
}

int rk_control_profile(const char *runtime, const char *actor, rk_profiler_action action,
                       int64_t timeout_ns)
{
    return ask(runtime, actor, RK_CONTROL_PROFILE, action, timeout_ns);
}
