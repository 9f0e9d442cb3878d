#include "graph/events.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "graph/graph.h"

/* After the deadline, how long the call in progress gets to return. */
#define LAST_CHANCE_NS RK_SECOND

enum { BACKLOG = 8192 };
static_assert(BACKLOG >= 2 * RK_MAX_ACTORS, "every actor may stall and fail at once");

struct rk_kept_event {
    rk_event event;
    rk_actor *actor;
};

static _Thread_local const rk_runtime *delivering_for;

int rk_events_open(rk_runtime *runtime)
{
    struct rk_events *events = &runtime->events;
    *events =
        (struct rk_events){ .lock = PTHREAD_MUTEX_INITIALIZER,
                            .changed = PTHREAD_COND_INITIALIZER,
                            .capacity = runtime->setup.opts.on_event ? BACKLOG : RK_EVENTS_KEPT };
    events->kept = calloc(events->capacity, sizeof *events->kept);
    return events->kept ? 0 : rk_fail(-ENOMEM, "no memory for the runtime's events");
}

void rk_events_free(rk_runtime *runtime)
{
    free(runtime->events.kept);
}

static rk_log_level level_of(const rk_runtime *runtime, rk_event_kind kind)
{
    if (kind == RK_EVENT_FALLBACK) /* a machine without a GPU is no fault */
        return rk_engines_count(&runtime->engines) > 1 ? RK_LOG_ERROR : RK_LOG_INFO;
    return kind == RK_EVENT_FAILURE || kind == RK_EVENT_STREAM || kind == RK_EVENT_SNAPSHOT
               ? RK_LOG_ERROR
           : kind == RK_EVENT_MOVE ? RK_LOG_INFO
                                   : RK_LOG_WARNING;
}

static int64_t unix_now_ns(void)
{
    struct timespec now;
    return clock_gettime(CLOCK_REALTIME, &now) ? 0 : now.tv_sec * RK_SECOND + now.tv_nsec;
}

void rk_graph_event(rk_runtime *runtime, rk_event_kind kind, const rk_actor *actor,
                    const char *format, ...)
{
    struct rk_events *events = &runtime->events;
    char sentence[2 * RK_TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sentence, sizeof sentence, format, arguments);
    va_end(arguments);

    struct rk_kept_event kept = { .event = { .size = sizeof kept.event,
                                             .number = events->newest + 1,
                                             .time_ns = rk_now_ns(),
                                             .unix_ns = unix_now_ns(),
                                             .kind = kind },
                                  .actor = actor ? actor->handle : NULL };
    memcpy(kept.event.text, sentence, strnlen(sentence, sizeof kept.event.text - 1));
    if (actor)
        memcpy(kept.event.actor, actor->name, sizeof kept.event.actor);
    pthread_mutex_lock(&events->lock);
    events->kept[++events->newest % events->capacity] = kept;
    pthread_mutex_unlock(&events->lock);

    rk_graph_log(runtime, level_of(runtime, kind), "%s", sentence);
    rk_waiter_wake(&runtime->wakes_supervisor);
}

size_t rk_events_latest(const rk_runtime *runtime, rk_event latest[RK_EVENTS_KEPT])
{
    const struct rk_events *events = &runtime->events;
    size_t count = RK_MIN(events->newest, RK_EVENTS_KEPT);
    for (size_t at = 0; at < count; at++)
        latest[at] = events->kept[(events->newest - count + 1 + at) % events->capacity].event;
    return count;
}

int rk_get_event(rk_runtime *runtime, uint64_t after, rk_event *given)
{
    int status = rk_graph_check(runtime);
    if (status)
        return status;
    struct rk_events *events = &runtime->events;
    pthread_mutex_lock(&events->lock);
    after = RK_MAX(after, events->newest - RK_MIN(events->newest, events->capacity));
    status = after < events->newest
                 ? rk_write_result(given, &events->kept[(after + 1) % events->capacity].event,
                                   sizeof *given, "rk_event")
                 : rk_fail_plainly(-EAGAIN, "there is no later event");
    pthread_mutex_unlock(&events->lock);
    return status;
}

void rk_events_announce(rk_runtime *runtime)
{
    struct rk_events *events = &runtime->events;
    if (events->announced == events->newest)
        return;
    pthread_mutex_lock(&events->lock);
    events->announced = events->newest;
    pthread_cond_broadcast(&events->changed);
    pthread_mutex_unlock(&events->lock);
}

/* False once there will be no more. What the callback causes while the runtime closes is left out,
 * or it could keep itself busy until the deadline. */
static bool await_next(struct rk_events *events, uint64_t *last, struct rk_kept_event *next)
{
    for (;; pthread_cond_wait(&events->changed, &events->lock)) {
        if (events->newest - events->delivered > events->capacity)
            events->delivered = events->newest - events->capacity;
        if (events->stopping)
            *last = RK_MIN(*last, events->newest);
        if (events->abandoned || events->delivered >= *last)
            return false;
        if (events->stopping || events->delivered < events->announced)
            break;
    }
    *next = events->kept[++events->delivered % events->capacity];
    return true;
}

static void *deliver(void *argument)
{
    rk_runtime *runtime = argument;
    struct rk_events *events = &runtime->events;
    const rk_runtime_opts *opts = &runtime->setup.opts;
    struct rk_kept_event next;
    delivering_for = runtime;
    pthread_mutex_lock(&events->lock);
    for (uint64_t last = UINT64_MAX; await_next(events, &last, &next);) {
        pthread_mutex_unlock(&events->lock);
        opts->on_event(opts->event_context, runtime, next.actor, &next.event);
        pthread_mutex_lock(&events->lock);
    }
    events->finished = true;
    pthread_cond_broadcast(&events->changed);
    pthread_mutex_unlock(&events->lock);
    return NULL;
}

int rk_events_start(rk_runtime *runtime)
{
    if (!runtime->setup.opts.on_event)
        return 0;
    int status = rk_thread_start(&runtime->events.thread, "rk-events", NULL, deliver, runtime);
    runtime->events.has_thread = !status;
    return status;
}

static bool finishes_within(struct rk_events *events, int64_t timeout_ns)
{
    struct rk_patience patience = rk_patience_of(timeout_ns);
    while (!events->finished && rk_patience_wait(patience, &events->changed, &events->lock))
        ;
    return events->finished;
}

int rk_events_stop(rk_runtime *runtime)
{
    struct rk_events *events = &runtime->events;
    if (delivering_for == runtime)
        return rk_fail(-EDEADLK, "the event callback cannot close its runtime; let it call "
                                 "rk_interrupt(), and close from another thread");
    if (!events->has_thread)
        return 0;
    pthread_mutex_lock(&events->lock);
    events->stopping = true;
    pthread_cond_broadcast(&events->changed);
    events->abandoned = !finishes_within(events, runtime->setup.opts.deadline_ns);
    bool finished = finishes_within(events, LAST_CHANCE_NS);
    pthread_mutex_unlock(&events->lock);
    if (finished) {
        pthread_join(events->thread, NULL);
        return 0;
    }
    pthread_detach(events->thread);
    return rk_fail(-ETIMEDOUT, "the event callback has not returned, so the runtime and its "
                               "handles are left allocated");
}
