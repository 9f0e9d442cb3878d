#include "supervisor/supervisor.h"

#include "base/clock.h"
#include "base/thread.h"
#include "endpoint/losses.h"
#include "graph/lifecycle.h"
#include "graph/link.h"
#include "recovery/recovery.h"
#include "stats/collect.h"
#include "stats/details.h"
#include "stats/health.h"
#include "stats/idle.h"
#include "stats/profile.h"
#include "stats/stats_file.h"
#include "supervisor/clients/clients.h"

#define PUBLISH_PERIOD_NS (100 * RK_MS)
#define EVENT_PERIOD_NS (10 * RK_MS) /* an event is published early, but not sooner than this */

struct watch {
    rk_runtime *runtime;
    bool saw_interrupt;
};

static void pass_on_interrupt(struct watch *watch)
{
    const rk_runtime *runtime = watch->runtime;
    if (watch->saw_interrupt || !rk_is_interrupted(runtime))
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
        if (!actor->timer || actor->cut_off)
            continue;
        if (now >= actor->next_tick) {
            (void)rk_link_send_control(
                actor->timer, (rk_envelope){ .key = (uint64_t)now, .mark = RK_RECORD_TICK });
            actor->next_tick =
                rk_later(now - (now - actor->next_tick) % actor->tick_ns, actor->tick_ns);
        }
        next = RK_MIN(next, actor->next_tick);
    }
    return next;
}

static void review(rk_actor *actor, int64_t now, rk_actor_stats *stats)
{
    rk_idle_begin_review(actor);
    rk_profile_close_period(actor, now);
    rk_collect_actor(actor, now, stats);
    stats->rate = actor->history->rate = rk_rate_update(
        &actor->history->processed, now, stats->block.messages_processed, actor->spawned_at);
    rk_losses_announce(actor);
    if (stats->state == RK_ACTOR_STALLED && !actor->history->stall_reported) {
        char stall[RK_TEXT_SIZE];
        rk_health_describe_stall(actor, stall);
        rk_graph_event(actor->runtime, RK_EVENT_STALL, actor, "%s", stall);
    }
    actor->history->stall_reported = stats->state == RK_ACTOR_STALLED;
    for (struct rk_link *link = actor->feeds; link; link = link->next_feed)
        if (rk_link_is_open(link))
            rk_link_alert(link); /* its rate may have dropped */
    rk_details_of_actor(actor, now);
    rk_idle_end_review(actor, now);
}

static void publish(struct watch *watch, int64_t now)
{
    rk_runtime *runtime = watch->runtime;
    rk_runtime_stats stats;
    rk_idle_check_all(runtime, now);
    rk_spans_gather(runtime, now);
    for (uint32_t id = 0; id < runtime->actor_count; id++)
        if (!rk_idle_holds(runtime, id) || !rk_stats_file_keep_actor(runtime->stats->file, id))
            review(runtime->actors[id], now, &runtime->stats->published[id]);
    rk_collect_runtime(runtime, now, &stats);
    rk_health_post(runtime, &stats, runtime->stats->published);
    if (runtime->events.announced != runtime->events.newest) {
        rk_event latest[RK_EVENTS_KEPT];
        rk_stats_file_set_events(runtime->stats->file, latest, rk_events_latest(runtime, latest));
    }
    rk_details_of_runtime(runtime);
    rk_stats_file_publish(runtime->stats->file, &stats, runtime->stats->published);
    rk_events_announce(runtime);
}

int64_t rk_supervisor_service(rk_runtime *runtime)
{
    const int64_t recovery_due = rk_recovery_service(runtime);
    const int64_t clients_due = rk_clients_service(runtime);
    const int64_t readers_due = rk_graph_release_awaiting(runtime);
    return RK_MIN(RK_MIN(recovery_due, clients_due), readers_due);
}

static void *supervise(void *argument)
{
    struct watch watch = { .runtime = argument };
    rk_runtime *runtime = argument;
    int64_t next_publish = 0, published_at = 0;
    bool published_start = false;
    for (;;) {
        rk_waiter_reset(&runtime->wakes_supervisor);
        pthread_mutex_lock(&runtime->lock);
        if (runtime->supervisor->is_closing)
            break;
        pass_on_interrupt(&watch);
        int64_t next_service = rk_supervisor_service(runtime);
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
        rk_waiter_sleep(&runtime->wakes_supervisor,
                        RK_MIN(RK_MIN(next_tick, next_service), next_publish) - rk_now_ns());
    }
    pthread_mutex_unlock(&runtime->lock);
    return NULL;
}

int rk_supervisor_start(rk_runtime *runtime)
{
    int status =
        rk_thread_start(&runtime->supervisor->thread, "rk-supervisor", NULL, supervise, runtime);
    runtime->supervisor->has_thread = !status;
    return status;
}

void rk_supervisor_stop(rk_runtime *runtime)
{
    if (!runtime->supervisor->has_thread)
        return;
    pthread_mutex_lock(&runtime->lock);
    runtime->supervisor->is_closing = true;
    pthread_mutex_unlock(&runtime->lock);
    rk_waiter_wake(&runtime->wakes_supervisor);
    pthread_join(runtime->supervisor->thread, NULL);
}
