#include "stats/health.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "io/streams.h"
#include "recovery/recovery.h"
#include "stats/collect.h"
#include "stats/silence.h"

static const rk_actor *first_in(const rk_runtime *runtime, rk_actor_state state)
{
    for (uint32_t id = 0; runtime->stats->actors_in[state] && id < runtime->actor_count; id++)
        if (runtime->actors[id]->history->state == state &&
            !runtime->actors[id]->recovery->is_replaced)
            return runtime->actors[id];
    return NULL;
}

/* A handler that does not return stalls its worker's other actors too, and those upstream. */
static const rk_actor *find_stalled(const rk_runtime *runtime)
{
    const rk_actor *first = first_in(runtime, RK_ACTOR_STALLED);
    for (uint32_t id = 0; first && id < runtime->actor_count; id++)
        if (runtime->actors[id]->history->has_key_in_hand)
            return runtime->actors[id];
    return first;
}

void rk_health_describe_stall(const rk_actor *actor, char text[RK_TEXT_SIZE])
{
    char handler[80] = "";
    if (actor->history->has_key_in_hand)
        snprintf(handler, sizeof handler, "; its handler has not returned for key %" PRIu64,
                 actor->history->key_in_hand);
    snprintf(text, RK_TEXT_SIZE, "actor '%s' is stalled: work waits and has not moved for 2 s%s",
             actor->name, handler);
}

__attribute__((format(printf, 2, 3))) static void give_reason(rk_runtime_stats *stats,
                                                              const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(stats->reason, sizeof stats->reason, format, arguments);
    va_end(arguments);
}

void rk_health_judge(rk_runtime *runtime, rk_runtime_stats *stats)
{
    const rk_actor *failed = first_in(runtime, RK_ACTOR_FAILED);
    const rk_actor *stalled = find_stalled(runtime);
    char of_stream[RK_TEXT_SIZE];
    bool stream_failed = rk_streams_find_failure(runtime, of_stream, sizeof of_stream) ||
                         rk_streams_find_outage(runtime, of_stream, sizeof of_stream);
    stats->ready =
        runtime->started && !failed && !stream_failed && !stalled && !*runtime->snapshot_trouble;
    if (failed)
        give_reason(stats, "actor '%s' has failed: %s", failed->name, failed->cause);
    else if (stream_failed)
        give_reason(stats, "%s", of_stream);
    else if (!runtime->started)
        give_reason(stats, "rk_start() has not been called");
    else if (stalled)
        rk_health_describe_stall(stalled, stats->reason);
    else if (*runtime->snapshot_trouble)
        give_reason(stats, "%s", runtime->snapshot_trouble);
    else
        give_reason(stats, "%s", stats->state == RK_DEGRADED ? stats->fallback : "");
}

void rk_health_post(rk_runtime *runtime, const rk_runtime_stats *stats,
                    const rk_actor_stats *actors)
{
    bool work_waits = false;
    for (size_t at = 0; actors && at < stats->actors; at++)
        work_waits = work_waits || rk_silence_stalls(&actors[at]);
    pthread_mutex_lock(&runtime->stats->health.lock);
    runtime->stats->health.stats = *stats;
    runtime->stats->health.work_waits = work_waits;
    pthread_mutex_unlock(&runtime->stats->health.lock);
}

void rk_health_refresh(rk_runtime *runtime)
{
    rk_runtime_stats stats;
    rk_collect_runtime(runtime, rk_now_ns(), &stats);
    rk_health_post(runtime, &stats, NULL);
}

int rk_get_health(rk_runtime *runtime, rk_health *given)
{
    int status = rk_graph_check(runtime);
    if (status)
        return status;
    pthread_mutex_lock(&runtime->stats->health.lock);
    rk_runtime_stats stats = runtime->stats->health.stats;
    bool work_waits = runtime->stats->health.work_waits;
    pthread_mutex_unlock(&runtime->stats->health.lock);

    (void)rk_silence_judge(&stats, work_waits);
    rk_health health = { sizeof health, stats.state, stats.ready, stats.collected_ns, "" };
    memcpy(health.reason, stats.reason, sizeof health.reason);
    return rk_write_result(given, &health, sizeof health, "rk_health");
}
