/* Error policies: restarting or failing an actor whose shard has halted. */
#include "base/clock.h"
#include "graph/change.h"
#include "graph/growth.h"
#include "recovery/recovery.h"
#include <stdlib.h>

#define RETRY_NS (10 * RK_MS)

enum { USUAL_RESTARTS = 3 };

int rk_recovery_add_actor(rk_actor *actor, const rk_actor_opts *opts)
{
    if ((unsigned)opts->on_error > RK_ERROR_IGNORE || opts->restart_window_ns < 0 ||
        opts->backoff_ns < 0)
        return rk_fail(-EINVAL, "rk_actor_opts has an unknown on_error, or a negative time");
    if (opts->max_restarts > RK_MAX_RESTARTS || opts->dead_letters > RK_MAX_DEAD_LETTERS)
        return rk_fail(-E2BIG, "max_restarts is at most %d, and dead_letters at most %d",
                       RK_MAX_RESTARTS, RK_MAX_DEAD_LETTERS);
    struct rk_actor_recovery *policy =
        calloc(1, sizeof *policy + opts->shards * sizeof *policy->restart_at);
    if (!policy)
        return rk_fail(-ENOMEM, "out of memory for an actor");
    policy->max_restarts = opts->max_restarts ? opts->max_restarts : USUAL_RESTARTS;
    policy->window_ns = opts->restart_window_ns ? opts->restart_window_ns : 60 * RK_SECOND;
    policy->backoff_ns = opts->backoff_ns ? opts->backoff_ns : RK_MS;
    actor->on_error = opts->on_error;
    actor->recovery = policy;
    return 0;
}

static int empty_table(struct rk_engine *engine, struct rk_table *table)
{
    size_t bytes = ((size_t)table->index_mask + 1) * sizeof *table->index;
    void *zeros = calloc(1, bytes);
    int status = zeros ? engine->ops->upload(engine, table->index, zeros, bytes)
                       : rk_fail(-ENOMEM, "out of memory");
    free(zeros);
    table->count = table->used = table->freed = table->listed = 0;
    return status;
}

static void restart(rk_actor *actor, struct rk_shard *shard)
{
    struct rk_shard_view *view = &shard->view;
    uint32_t code = view->halted;
    if (view->table.capacity && empty_table(rk_shard_engine(shard), &view->table)) {
        rk_actor_fail(actor, "it could not be restarted: %s", rk_last_error());
        return;
    }
    view->sweep_row = view->sweep_end;
    view->evictions = view->halted = 0;
    view->attach_status = 0;
    view->attached = false;
    rk_shard_write_report(shard);
    actor->recovery->restarts++;
    rk_graph_event(actor->runtime, RK_EVENT_RESTART, actor,
                   "actor '%s' was restarted, as a handler had failed with code -%u", actor->name,
                   code);
}

/* Returns when the shard may go on, or -1 if its restarts are used up. */
static int64_t book_restart(struct rk_actor_recovery *policy, int64_t now)
{
    uint32_t recent = 0;
    for (uint32_t at = 0; at < policy->max_restarts; at++)
        recent += policy->booked[at] && now - policy->booked[at] < policy->window_ns;
    if (recent == policy->max_restarts)
        return -1;
    policy->booked[policy->bookings++ % policy->max_restarts] = now;
    int64_t backoff_ns = policy->backoff_ns;
    for (; recent && backoff_ns < policy->window_ns; recent--)
        backoff_ns = rk_later(backoff_ns, backoff_ns);
    return rk_later(now, backoff_ns);
}

/* With the engines quiesced. */
static void apply_policy(rk_actor *actor, struct rk_shard *shard)
{
    const struct rk_actor_recovery *policy = actor->recovery;
    uint32_t code = shard->view.halted;
    int64_t *restart_at = &actor->recovery->restart_at[shard - actor->shards];
    bool restarts = *restart_at > 0;
    *restart_at = 0;
    if (code == RK_HALTED_TO_GROW)
        rk_shard_grow_and_resume(actor, shard);
    else if (code == RK_HALTED_BY_CHECK)
        rk_actor_fail(actor, "RK_CHECK: %s", shard->executor->finding);
    else if (code && restarts)
        restart(actor, shard);
    else if (code && actor->on_error == RK_ERROR_STOP)
        rk_actor_fail(actor, "a handler failed with code -%u, and its policy is to stop", code);
    else if (code)
        rk_actor_fail(actor, "a handler failed with code -%u after %u restarts within %.3g s", code,
                      policy->max_restarts, (double)policy->window_ns / RK_SECOND);
}

static int64_t service_shard(rk_actor *actor, struct rk_shard *shard)
{
    uint64_t code = rk_shard_word(shard, RK_REPORT_HALTED); /* a hint, until it is quiesced */
    if (!code || *actor->cause)
        return RK_FOREVER;
    int64_t now = rk_now_ns(), *restart_at = &actor->recovery->restart_at[shard - actor->shards];
    if (!*restart_at && code != RK_HALTED_TO_GROW)
        *restart_at =
            rk_halt_fails_actor(actor, (uint32_t)code) ? -1 : book_restart(actor->recovery, now);
    if (now < *restart_at && !actor->stopped) /* its end does not wait for the back-off */
        return *restart_at;
    rk_engine_set engines =
        code == RK_HALTED_TO_GROW ? rk_engine_of(actor) : rk_engines_around(actor);
    if (rk_graph_quiesce(actor->runtime, &engines, rk_patience_of(RK_SERVICE_PATIENCE_NS)))
        return rk_deadline(RETRY_NS);
    if (shard->view.halted == code || *restart_at) /* a replay may halt otherwise */
        apply_policy(actor, shard);
    rk_graph_resume(actor->runtime, engines);
    return RK_FOREVER;
}

int64_t rk_recovery_service(rk_runtime *runtime)
{
    int64_t next = RK_FOREVER;
    if (rk_engines_need_takeover(&runtime->engines)) {
        rk_engine_set all = RK_ALL_ENGINES;
        if (rk_graph_quiesce(runtime, &all,
                             rk_patience_of(RK_SERVICE_PATIENCE_NS))) /* which takes over */
            return rk_deadline(RETRY_NS);
        rk_graph_resume(runtime, all);
    }
    for (uint32_t id = 0; id < runtime->actor_count; id++) {
        rk_actor *actor = runtime->actors[id];
        for (uint32_t at = 0; at < actor->spreader.shards; at++) {
            int64_t due = service_shard(actor, &actor->shards[at]);
            next = RK_MIN(next, due);
        }
    }
    return next;
}
