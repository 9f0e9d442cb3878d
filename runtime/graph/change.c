#include "graph/change.h"
#include "base/clock.h"
#include "graph/link.h"
#include "graph/reclaim.h"

#define LONGEST_CHORE_PAUSE_NS (30 * RK_SECOND)

int rk_change_refuse_to_wait(struct rk_patience patience)
{
    return rk_patience_fail(patience, "another thread's change to the graph, or a failover, has "
                                      "not finished in time");
}

static int take_turn(rk_runtime *runtime, struct rk_patience patience)
{
    return rk_patience_lock(patience, &runtime->changing) ? 0 : rk_change_refuse_to_wait(patience);
}

struct rk_patience rk_change_patience(const rk_runtime *runtime, int64_t timeout_ns)
{
    struct rk_patience patience = rk_patience_of(timeout_ns);
    patience.interrupts = &runtime->interrupts;
    patience.ignored = rk_load_relaxed(&runtime->interrupts); /* only compared */
    return patience;
}

/* The host's engine comes last, as it is the quickest to stop. A lost engine counts as quiesced,
 * even if the deadline came first. Each is owed a resume in any case. */
static int quiesce_engines(const rk_runtime *runtime, rk_engine_set engines,
                           struct rk_patience patience)
{
    int statuses[RK_MOST_ENGINES] = { 0 }, status = 0;
    for (uint32_t at = rk_engines_count(&runtime->engines); at-- > 0;) {
        struct rk_engine *engine = runtime->engines.all[at];
        if (engines & rk_engine_bit(engine))
            statuses[at] = engine->ops->quiesce(engine, patience);
    }
    RK_EACH_ENGINE(engine, &runtime->engines)
        if (!status && !rk_engine_loss(engine))
            status = statuses[engine->index];
    return status;
}

/* A lost engine's actors go to another, and a takeover touches their neighbours too. */
static rk_engine_set widen_after_loss(const rk_runtime *runtime, rk_engine_set engines)
{
    RK_EACH_ENGINE(engine, &runtime->engines)
        if (rk_engine_loss(engine) && (!engine->taken_over || (engines & rk_engine_bit(engine))))
            return RK_ALL_ENGINES;
    return engines;
}

static void take_over_and_reclaim(rk_runtime *runtime, rk_engine_set quiesced)
{
    runtime->revision++; /* the supervisor makes its changes without rk_graph_unlock() */
    if (quiesced == RK_ALL_ENGINES && rk_engines_need_takeover(&runtime->engines))
        runtime->take_over(runtime);
    for (uint32_t id = 0; id < runtime->actor_count; id++) {
        rk_actor *actor = runtime->actors[id];
        if ((actor->has_closed_links || actor->needs_recount) && !(rk_engine_of(actor) & ~quiesced))
            rk_actor_reclaim_links(actor);
    }
}

int rk_graph_quiesce_for_good(rk_runtime *runtime, struct rk_patience patience)
{
    int status = quiesce_engines(runtime, RK_ALL_ENGINES, patience);
    if (!status)
        take_over_and_reclaim(runtime, RK_ALL_ENGINES);
    return status;
}

int rk_graph_quiesce(rk_runtime *runtime, rk_engine_set *engines, struct rk_patience patience)
{
    rk_engine_set quiesced = 0;
    int status = 0;
    while (!status && (*engines = widen_after_loss(runtime, *engines)) != quiesced) {
        status = quiesce_engines(runtime, *engines & ~quiesced, patience);
        quiesced = *engines;
    }
    if (status)
        rk_graph_resume(runtime, quiesced);
    else
        take_over_and_reclaim(runtime, quiesced);
    return status;
}

/* A try that fails has stopped every healthy actor of the engines for as long as it waited. */
int rk_graph_quiesce_for_chores(rk_runtime *runtime, rk_engine_set *engines)
{
    const rk_engine_set asked = *engines;
    for (uint32_t at = 0; !runtime->is_closing && at < rk_engines_count(&runtime->engines); at++)
        if (asked >> at & 1 && rk_now_ns() < runtime->chores[at].paused_until)
            return -EAGAIN;
    int status = rk_graph_quiesce(runtime, engines, rk_patience_of(RK_SERVICE_PATIENCE_NS));
    for (uint32_t at = 0; at < rk_engines_count(&runtime->engines); at++)
        if (asked >> at & 1) {
            int64_t *pause_ns = &runtime->chores[at].pause_ns;
            *pause_ns = status ? RK_MIN(2 * *pause_ns + RK_SECOND, LONGEST_CHORE_PAUSE_NS) : 0;
            runtime->chores[at].paused_until = rk_deadline(*pause_ns);
        }
    return status;
}

void rk_graph_resume(rk_runtime *runtime, rk_engine_set engines)
{
    RK_EACH_ENGINE(engine, &runtime->engines)
        if (engines & rk_engine_bit(engine))
            engine->ops->resume(engine);
}

int rk_change_begin_within(rk_runtime *runtime, struct rk_patience patience)
{
    int status = take_turn(runtime, patience);
    if (status)
        return status;
    runtime->change.patience = patience;
    runtime->change.quiesced = 0;
    status = rk_graph_lock_within(runtime, patience);
    runtime->change.has_lock = !status;
    if (status)
        rk_change_end(runtime);
    return status;
}

int rk_change_begin(rk_runtime *runtime)
{
    int status = rk_graph_check(runtime);
    return status ? status
                  : rk_change_begin_within(runtime, rk_change_patience(runtime, RK_FOREVER));
}

int rk_change_quiesce(rk_runtime *runtime, rk_engine_set engines)
{
    struct rk_patience for_handlers = runtime->change.patience;
    for_handlers.until =
        RK_MIN(for_handlers.until, rk_patience_of(runtime->setup.opts.deadline_ns).until);
    engines |= runtime->change.quiesced;
    while ((engines = widen_after_loss(runtime, engines)) != runtime->change.quiesced) {
        rk_graph_unlock(runtime);
        int status = quiesce_engines(runtime, engines & ~runtime->change.quiesced, for_handlers);
        runtime->change.quiesced = engines;
        if (!status)
            status = rk_graph_lock_within(runtime, runtime->change.patience);
        runtime->change.has_lock = !status;
        if (status)
            return status;
    }
    take_over_and_reclaim(runtime, engines);
    return 0;
}

void rk_change_end(rk_runtime *runtime)
{
    __atomic_add_fetch(&runtime->changes, 1, __ATOMIC_RELAXED);
    rk_graph_resume(runtime, runtime->change.quiesced);
    if (runtime->change.has_lock)
        rk_graph_unlock(runtime);
    pthread_mutex_unlock(&runtime->changing);
}

static int quiesce_or_end(rk_runtime *runtime, rk_engine_set engines)
{
    int status = rk_change_quiesce(runtime, engines);
    if (status)
        rk_change_end(runtime);
    return status;
}

int rk_change_actor(rk_actor *actor, rk_engine_set (*touched)(const rk_actor *actor))
{
    int status = rk_change_begin(actor->runtime);
    return status ? status : quiesce_or_end(actor->runtime, touched(actor));
}

int rk_change_everything(rk_runtime *runtime)
{
    int status = rk_change_begin(runtime);
    return status ? status : quiesce_or_end(runtime, RK_ALL_ENGINES);
}

rk_engine_set rk_engine_of(const rk_actor *actor)
{
    return rk_actor_engines(actor) | actor->pinners;
}

rk_engine_set rk_engines_around(const rk_actor *actor)
{
    rk_engine_set engines = rk_engine_of(actor);
    for (const struct rk_link *link = actor->feeds; link; link = link->next_feed)
        engines |= link->attached && link->spec.from ? rk_engine_of(link->spec.from) : 0;
    for (const struct rk_link *link = actor->readers; link; link = link->next_reader)
        engines |= link->attached && link->spec.to ? rk_engine_of(link->spec.to) : 0;
    return engines;
}

void rk_graph_await_change(rk_runtime *runtime)
{
    pthread_mutex_lock(&runtime->changing);
    pthread_mutex_unlock(&runtime->changing);
}

int rk_graph_flush(rk_runtime *runtime, rk_engine_set engines, struct rk_patience patience)
{
    int status = take_turn(runtime, patience);
    if (status)
        return status;
    status = quiesce_engines(runtime, engines, patience);
    rk_graph_resume(runtime, engines);
    pthread_mutex_unlock(&runtime->changing);
    return status;
}

static rk_engine_set accelerators(const rk_runtime *runtime)
{
    rk_engine_set engines = 0;
    RK_EACH_ENGINE(engine, &runtime->engines)
        engines |= rk_engine_is_accelerator(engine) ? rk_engine_bit(engine) : 0;
    return engines;
}

static void count_suspension(rk_runtime *runtime)
{
    pthread_mutex_lock(&runtime->suspensions.lock);
    runtime->suspensions.count++;
    pthread_mutex_unlock(&runtime->suspensions.lock);
}

/* Like a change, it ignores an earlier interrupt: the program may be freeing its buffers. It takes
 * its turn among changes, so that no device joins meanwhile. */
int rk_gpu_suspend(rk_runtime *runtime, int64_t timeout_ns)
{
    int status = rk_graph_check(runtime);
    if (status)
        return status;
    pthread_mutex_lock(&runtime->suspensions.lock);
    const bool has_none = !accelerators(runtime);
    runtime->suspensions.count += has_none;
    pthread_mutex_unlock(&runtime->suspensions.lock);
    const struct rk_patience patience = rk_change_patience(runtime, timeout_ns);
    if (has_none || (status = take_turn(runtime, patience)))
        return status;
    status = quiesce_engines(runtime, accelerators(runtime), patience);
    if (status)
        rk_graph_resume(runtime, accelerators(runtime));
    else
        count_suspension(runtime);
    pthread_mutex_unlock(&runtime->changing);
    return status;
}

void rk_graph_add_device(rk_runtime *runtime, struct rk_engine *engine)
{
    pthread_mutex_lock(&runtime->suspensions.lock);
    for (uint32_t left = runtime->suspensions.count; left; left--)
        (void)engine->ops->quiesce(engine, rk_patience_of(0)); /* it has run nothing yet */
    rk_engines_add(&runtime->engines, engine);
    pthread_mutex_unlock(&runtime->suspensions.lock);
}

static bool lift_one_suspension(rk_runtime *runtime)
{
    pthread_mutex_lock(&runtime->suspensions.lock);
    const bool is_suspended = runtime->suspensions.count;
    runtime->suspensions.count -= is_suspended;
    if (is_suspended)
        rk_graph_resume(runtime, accelerators(runtime));
    pthread_mutex_unlock(&runtime->suspensions.lock);
    return is_suspended;
}

int rk_gpu_resume(rk_runtime *runtime)
{
    int status = rk_graph_check(runtime);
    if (status || lift_one_suspension(runtime))
        return status;
    return rk_fail(-EINVAL, "rk_gpu_resume() has no rk_gpu_suspend() to match");
}

void rk_graph_lift_suspensions(rk_runtime *runtime)
{
    while (lift_one_suspension(runtime))
        continue;
}
