/* Error policies, and what an actor's failure means for those around it. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "graph/member.h"
#include "graph/sender.h"

/* Short, so that a stuck handler elsewhere does not keep the supervisor from its other work. */
#define HOLD_PATIENCE_NS RK_SECOND
#define RETRY_NS (10 * RK_MS)

void rk_actor_wake_handles(const rk_actor *actor)
{
    for (struct rk_link *link = actor->feeds; link; link = link->next_feed)
        if (link->handle) {
            rk_sender_resample(link->handle); /* off its quick path, where it checks nothing */
            rk_waiter_wake(&link->waiter);
        }
    for (struct rk_link *link = actor->readers; link; link = link->next_reader)
        if (link->handle)
            rk_waiter_wake(&link->waiter);
}

/* Downstream of a failed actor replies will not come, and upstream of it outputs would be lost. */
static void mark_joined(rk_actor *actor, uint64_t visit)
{
    if (actor->visit == visit)
        return;
    actor->visit = visit;
    for (const struct rk_link *link = actor->feeds; link; link = link->next_feed)
        if (link->attached && link->spec.from)
            mark_joined(link->spec.from, visit);
    for (const struct rk_link *link = actor->readers; link; link = link->next_reader)
        if (link->attached && link->spec.to)
            mark_joined(link->spec.to, visit);
}

/* No handler of it runs again, and its stream ends. */
static int silence(rk_actor *actor)
{
    for (uint32_t at = 0; at < actor->spreader.shards; at++) {
        struct rk_shard *shard = &actor->members[at].node->shard;
        shard->hooks = 0;
        shard->attached = true;
        shard->halted = 0;
        shard->sweep_row = shard->sweep_end;
        rk_member_tell(&actor->members[at]);
    }
    return actor->stopped ? 0 : rk_actor_stop(actor);
}

void rk_actor_fail(rk_actor *actor, const char *format, ...)
{
    rk_runtime *runtime = actor->runtime;
    bool first = !*actor->cause;
    va_list arguments;
    va_start(arguments, format);
    if (first)
        vsnprintf(actor->cause, sizeof actor->cause, format, arguments);
    va_end(arguments);

    uint64_t visit = ++runtime->visits;
    mark_joined(actor, visit);
    bool stranded = rk_actor_is_on_gpu(actor) && runtime->taken_over;
    bool ends = !stranded && !silence(actor);
    for (uint32_t id = 0; id < runtime->actor_count; id++) {
        rk_actor *other = runtime->actors[id];
        if (other->visit != visit)
            continue;
        rk_store_relaxed(&other->ends_by_itself, ends && other->ending);
        if (!other->cut_off) /* pairs with the acquire in rk_actor_check_cut_off() */
            rk_store_release(&other->cut_off, actor);
        rk_actor_wake_handles(other);
    }
    if (first)
        rk_graph_event(runtime, RK_EVENT_FAILURE, actor, "actor '%s' has failed: %s", actor->name,
                       actor->cause);
}

int rk_actor_check_cut_off(const rk_actor *actor)
{
    const rk_actor *failed = rk_load_acquire(&actor->cut_off); /* pairs with rk_actor_fail() */
    return failed ? rk_actor_refuse_as_failed(failed) : 0;
}

int rk_actor_refuse_as_failed(const rk_actor *actor)
{
    return rk_fail(-EIO, "actor '%s' has failed: %s", actor->name, actor->cause);
}

static int empty_table(const rk_actor *actor, struct rk_table *table)
{
    size_t bytes = ((size_t)table->index_mask + 1) * sizeof *table->index;
    void *zeros = calloc(1, bytes);
    int status = zeros ? actor->engine->ops->upload(actor->engine, table->index, zeros, bytes)
                       : rk_fail(-ENOMEM, "out of memory");
    free(zeros);
    table->count = table->used = table->freed = table->listed = 0;
    return status;
}

static void restart(rk_actor *actor, struct rk_member *member)
{
    struct rk_shard *shard = &member->node->shard;
    uint32_t code = shard->halted;
    if (shard->table.capacity && empty_table(actor, &shard->table)) {
        rk_actor_fail(actor, "it could not be restarted: %s", rk_last_error());
        return;
    }
    shard->sweep_row = shard->sweep_end;
    shard->next_victim = shard->halted = 0;
    shard->attach_status = 0;
    shard->attached = false;
    rk_member_tell(member);
    actor->restarts++;
    rk_graph_event(actor->runtime, RK_EVENT_RESTART, actor,
                   "actor '%s' was restarted, as a handler had failed with code -%u", actor->name,
                   code);
}

/* Returns when the shard may go on, or -1 if its restarts are used up. */
static int64_t book_restart(struct rk_policy *policy, int64_t now)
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

/* With the engines held. */
static void apply_policy(rk_actor *actor, struct rk_member *member)
{
    const struct rk_policy *policy = &actor->policy;
    uint32_t code = member->node->shard.halted;
    bool restarts = member->restart_at > 0;
    member->restart_at = 0;
    if (code && restarts)
        restart(actor, member);
    else if (code && policy->on_error == RK_ERROR_STOP)
        rk_actor_fail(actor, "a handler failed with code -%u, and its policy is to stop", code);
    else if (code)
        rk_actor_fail(actor, "a handler failed with code -%u after %u restarts within %.3g s", code,
                      policy->max_restarts, (double)policy->window_ns / RK_SECOND);
}

static int64_t tend_member(rk_actor *actor, struct rk_member *member)
{
    int64_t now = rk_now_ns();
    if (!rk_load_relaxed(&rk_member_report(member)->words[RK_REPORT_HALTED])) /* a hint */
        return RK_FOREVER;
    if (!member->restart_at)
        member->restart_at =
            actor->policy.on_error == RK_ERROR_STOP ? -1 : book_restart(&actor->policy, now);
    if (now < member->restart_at && !actor->stopped) /* its end does not wait for the back-off */
        return member->restart_at;
    if (rk_graph_hold(actor->runtime, now + HOLD_PATIENCE_NS))
        return rk_deadline(RETRY_NS);
    apply_policy(actor, member);
    rk_graph_release(actor->runtime);
    return RK_FOREVER;
}

int64_t rk_graph_tend(rk_runtime *runtime)
{
    int64_t next = RK_FOREVER;
    if (rk_graph_gpu_loss(runtime) && !runtime->taken_over) {
        if (rk_graph_hold(runtime, rk_deadline(HOLD_PATIENCE_NS))) /* which takes over */
            return rk_deadline(RETRY_NS);
        rk_graph_release(runtime);
    }
    for (uint32_t id = 0; id < runtime->actor_count; id++) {
        rk_actor *actor = runtime->actors[id];
        for (uint32_t at = 0; actor->policy.on_error && at < actor->spreader.shards; at++) {
            int64_t due = tend_member(actor, &actor->members[at]);
            next = RK_MIN(next, due);
        }
    }
    return next;
}
