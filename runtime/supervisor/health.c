#include "supervisor/health.h"

#include <stdarg.h>
#include <stdio.h>

#include "supervisor/collect.h"
#include "telemetry/silence.h"

/* Spawning an actor under the name of one that has failed is how a program mends that. */
static bool is_replaced(const rk_actor *actor)
{
    const rk_runtime *runtime = actor->runtime;
    for (uint32_t id = actor->id + 1; id < runtime->actor_count; id++)
        if (strcmp(runtime->actors[id]->name, actor->name) == 0)
            return true;
    return false;
}

static const rk_actor *first_in(const rk_runtime *runtime, rk_actor_state state)
{
    for (uint32_t id = 0; id < runtime->actor_count; id++)
        if (runtime->actors[id]->history.state == state && !is_replaced(runtime->actors[id]))
            return runtime->actors[id];
    return NULL;
}

__attribute__((format(printf, 2, 3))) static void give_reason(rk_runtime_stats *stats,
                                                              const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(stats->reason, sizeof stats->reason, format, arguments);
    va_end(arguments);
}

void rk_health_judge(const rk_runtime *runtime, rk_runtime_stats *stats)
{
    const rk_actor *failed = first_in(runtime, RK_ACTOR_FAILED);
    const rk_actor *stalled = first_in(runtime, RK_ACTOR_STALLED);
    stats->ready = runtime->started && !failed && !stalled;
    if (failed)
        give_reason(stats, "actor '%s' has failed: %s", failed->name, failed->cause);
    else if (!runtime->started)
        give_reason(stats, "rk_start() has not been called");
    else if (stalled)
        give_reason(stats, "actor '%s' is stalled: work waits and has not moved for 2 s",
                    stalled->name);
    else
        give_reason(stats, "%s", stats->state == RK_DEGRADED ? stats->fallback : "");
}

void rk_health_post(rk_runtime *runtime, const rk_runtime_stats *stats,
                    const rk_actor_stats *actors)
{
    bool work_waits = false;
    for (size_t at = 0; actors && at < stats->actors; at++)
        work_waits = work_waits || rk_silence_stalls(&actors[at]);
    pthread_mutex_lock(&runtime->health.lock);
    runtime->health.stats = *stats;
    runtime->health.work_waits = work_waits;
    pthread_mutex_unlock(&runtime->health.lock);
}

void rk_health_refresh(rk_runtime *runtime)
{
    rk_runtime_stats stats;
    rk_collect_runtime(runtime, rk_now_ns(), &stats);
    rk_health_post(runtime, &stats, NULL);
}

int rk_get_health(rk_runtime *runtime, rk_health *given)
{
    if (!runtime)
        return rk_fail(-EINVAL, "the handle is NULL");
    int status = rk_check_process(runtime->generation);
    if (status)
        return status;
    pthread_mutex_lock(&runtime->health.lock);
    rk_runtime_stats stats = runtime->health.stats;
    bool work_waits = runtime->health.work_waits;
    pthread_mutex_unlock(&runtime->health.lock);

    (void)rk_silence_judge(&stats, work_waits);
    rk_health health = { sizeof health, stats.state, stats.ready, stats.collected_ns, "" };
    memcpy(health.reason, stats.reason, sizeof health.reason);
    return rk_write_result(given, &health, sizeof health, "rk_health");
}
