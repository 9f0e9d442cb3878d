/* What an actor's failure means for the actors around it. */
#include <stdarg.h>
#include <stdio.h>

#include "graph/link.h"
#include "recovery/recovery.h"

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
        struct rk_shard_view *view = &actor->shards[at].view;
        view->hooks = 0;
        view->key_ttl_ns = 0;
        view->tick_expires = false;
        view->attached = true;
        view->halted = 0;
        view->sweep_row = view->sweep_end;
        rk_shard_write_report(&actor->shards[at]);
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
    bool stranded = rk_actor_is_stranded(actor);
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
