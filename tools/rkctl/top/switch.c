#include "top/switch.h"

#include <rk/control.h>
#include <stdio.h>
#include <string.h>

#define TIMEOUT_NS (3 * RK_SECOND)

static void *ask(void *argument)
{
    static const char *const results[] = {
        [RK_PROFILER_OFF] = "is off", [RK_PROFILER_ON] = "is on", [RK_PROFILER_RESET] = "was reset"
    };
    struct profiler_switch *request = argument;
    request->has_failed =
        rk_control_profile(request->runtime, request->actor, request->action, TIMEOUT_NS) != 0;
    if (request->has_failed)
        snprintf(request->answer, sizeof request->answer, "%s", rk_last_error());
    else
        snprintf(request->answer, sizeof request->answer, "the profiler of '%s' %s", request->actor,
                 results[request->action]);
    /* Pairs with the acquire in switch_take_answer(). */
    atomic_store_explicit(&request->is_answered, true, memory_order_release);
    return NULL;
}

bool switch_ask(struct profiler_switch *request, const char *runtime, const char *actor,
                rk_profiler_action action)
{
    if (request->is_asking || atomic_load(&request->is_answered))
        return false;
    snprintf(request->runtime, sizeof request->runtime, "%s", runtime);
    snprintf(request->actor, sizeof request->actor, "%s", actor);
    request->action = action;
    int code = pthread_create(&request->thread, NULL, ask, request);
    request->is_asking = code == 0;
    if (code) {
        snprintf(request->answer, sizeof request->answer, "cannot start a thread: %s",
                 strerror(code));
        request->has_failed = true;
        atomic_store(&request->is_answered, true);
    }
    return true;
}

bool switch_take_answer(struct profiler_switch *request)
{
    /* Pairs with the release in ask(). */
    if (!atomic_exchange_explicit(&request->is_answered, false, memory_order_acquire))
        return false;
    switch_finish(request);
    return true;
}

void switch_finish(struct profiler_switch *request)
{
    if (request->is_asking)
        pthread_join(request->thread, NULL);
    request->is_asking = false;
}
