#include "supervisor/supervisor.h"

#include "base/cpu_clock.h"
#include "base/thread.h"
#include "graph/sender.h"
#include "supervisor/collect.h"
#include "supervisor/details.h"
#include "supervisor/health.h"
#include "supervisor/profile.h"
#include "telemetry/stats_file.h"

#define PUBLISH_PERIOD_NS (100 * RK_MS)
#define EVENT_PERIOD_NS (10 * RK_MS) /* an event is published early, but not sooner than this */

struct watch {
    rk_runtime *runtime;
    bool saw_interrupt;
};

static void pass_on_interrupt(struct watch *watch)
{
    const rk_runtime *runtime = watch->runtime;
    if (watch->saw_interrupt || !rk_load_relaxed(&runtime->interrupted))
        return;
    watch->saw_interrupt = true;
    for (uint32_t id = 0; id < runtime->actor_count; id++)
        rk_actor_wake_handles(runtime->actors[id]);
}

/* Returns when the next is due. A tick is left out while a shard has not finished the last. */
static int64_t send_ticks(const rk_runtime *runtime, int64_t now)
{
    int64_t next = RK_FOREVER;
    for (uint32_t id = 0; runtime->started && id < runtime->actor_count; id++) {
        rk_actor *actor = runtime->actors[id];
        if (!actor->timer || actor->stopped)
            continue;
        if (now >= actor->next_tick) {
            (void)rk_send_tick(actor->timer, now, 0);
            actor->next_tick =
                rk_later(now - (now - actor->next_tick) % actor->tick_ns, actor->tick_ns);
        }
        next = RK_MIN(next, actor->next_tick);
    }
    return next;
}

static void review(rk_actor *actor, int64_t now, rk_actor_stats *stats)
{
    rk_collect_actor(actor, now, stats);
    stats->rate = actor->history.rate = rk_rate_update(
        &actor->history.processed, now, stats->block.messages_processed, actor->spawned_at);
    if (stats->block.last_error != actor->history.logged_error)
        rk_graph_log(actor->runtime, RK_LOG_WARNING,
                     "actor '%s' failed with code -%u; %llu of its messages have failed so far",
                     actor->name, stats->block.last_error,
                     (unsigned long long)stats->messages_failed);
    actor->history.logged_error = stats->block.last_error;
    if (stats->state == RK_ACTOR_STALLED && !actor->history.stall_reported)
        rk_graph_event(actor->runtime, RK_EVENT_STALL, actor,
                       "actor '%s' is stalled: work waits and has not moved for 2 s", actor->name);
    actor->history.stall_reported = stats->state == RK_ACTOR_STALLED;
    for (const struct rk_link *link = actor->feeds; link; link = link->next_feed)
        if (link->handle)
            rk_sender_resample(link->handle); /* its rate may have dropped */
}

static void publish(struct watch *watch, int64_t now)
{
    rk_runtime *runtime = watch->runtime;
    rk_runtime_stats stats;
    rk_profile_review(runtime, now);
    for (uint32_t id = 0; id < runtime->actor_count; id++) {
        review(runtime->actors[id], now, &runtime->published[id]);
        rk_details_of_actor(runtime->actors[id], now);
    }
    rk_collect_runtime(runtime, now, &stats);
    rk_health_post(runtime, &stats, runtime->published);
    if (runtime->events.announced != runtime->events.newest) {
        rk_event latest[RK_EVENTS_KEPT];
        rk_stats_file_set_events(runtime->stats_file, latest, rk_events_latest(runtime, latest));
    }
    rk_details_of_runtime(runtime);
    rk_stats_file_publish(runtime->stats_file, &stats, runtime->published);
    rk_events_announce(runtime);
}

static void *supervise(void *argument)
{
    struct watch watch = { .runtime = argument };
    rk_runtime *runtime = argument;
    int64_t next_publish = 0, published_at = 0;
    bool published_start = false;
    for (;;) {
        rk_waiter_reset(&runtime->supervisor);
        pthread_mutex_lock(&runtime->lock);
        if (runtime->closing)
            break;
        pass_on_interrupt(&watch);
        int64_t next_tending = rk_graph_tend(runtime);
        int64_t now = rk_now_ns(), next_tick = send_ticks(runtime, now);
        if (runtime->events.announced != runtime->events.newest)
            next_publish = RK_MIN(next_publish, published_at + EVENT_PERIOD_NS);
        if (now >= next_publish || runtime->started != published_start) {
            published_start = runtime->started;
            publish(&watch, now);
            published_at = now;
            next_publish = now + PUBLISH_PERIOD_NS;
        }
        pthread_mutex_unlock(&runtime->lock);
        rk_waiter_sleep(&runtime->supervisor,
                        RK_MIN(RK_MIN(next_tick, next_tending), next_publish) - rk_now_ns());
    }
    pthread_mutex_unlock(&runtime->lock);
    return NULL;
}

int rk_supervisor_start(rk_runtime *runtime)
{
    (void)rk_cpu_peak_hz(); /* its first call reads files, which must not happen under the lock */
    int status =
        rk_thread_start(&runtime->supervisor_thread, "rk-supervisor", NULL, supervise, runtime);
    runtime->supervised = !status;
    return status;
}

void rk_supervisor_stop(rk_runtime *runtime)
{
    if (!runtime->supervised)
        return;
    pthread_mutex_lock(&runtime->lock);
    runtime->closing = true;
    pthread_mutex_unlock(&runtime->lock);
    rk_waiter_wake(&runtime->supervisor);
    pthread_join(runtime->supervisor_thread, NULL);
}
