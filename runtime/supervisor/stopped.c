#include "supervisor/stopped.h"

#include <stdio.h>

#include "endpoint/losses.h"
#include "endpoint/returned.h"
#include "graph/change.h"
#include "graph/link.h"
#include "graph/roster.h"
#include "recovery/recovery.h"
#include "supervisor/spawn.h"

static bool has_ended(const rk_actor *actor)
{
    for (uint32_t at = 0; at < actor->spreader.shards; at++)
        if (!actor->shards[at].view.ended)
            return false;
    return true;
}

static bool has_links_in_use(const rk_actor *actor)
{
    for (const struct rk_link *link = actor->feeds; link; link = link->next_feed)
        if (rk_link_is_in_use(link))
            return true;
    for (const struct rk_link *link = actor->readers; link; link = link->next_reader)
        if (rk_link_is_in_use(link) ||
            (link->attached && link->spec.to && !rk_link_is_read_out(link)))
            return true;
    return false;
}

/* The errors of those that it has cut off quote its cause. So does health, which must not forget a
 * failure that the program has done nothing about. */
static bool is_blamed(const rk_actor *actor)
{
    const rk_runtime *runtime = actor->runtime;
    for (uint32_t id = 0; *actor->cause && id < runtime->actor_count; id++)
        if (runtime->actors[id] != actor && runtime->actors[id]->cut_off == actor)
            return true;
    return *actor->cause && !actor->recovery->is_replaced && !actor->recovery->is_given_up;
}

/* As far as can be told without quiescing its engine. */
static bool may_be_freed(const rk_actor *actor)
{
    return actor->stopped &&
           actor->runtime->recovery->stops - actor->recovery->stop_number >= RK_STOPPED_KEPT &&
           !has_links_in_use(actor) && !is_blamed(actor);
}

/* Its shards may still have executors on an engine that they have left. */
static rk_engine_set engines_touched_by_freeing(const rk_actor *actor)
{
    rk_engine_set engines = rk_engines_around(actor);
    RK_EACH_SHARD(shard, actor)
        for (const struct rk_executor *old = shard->retired; old; old = old->next_retired)
            engines |= rk_engine_bit(old->engine);
    return engines;
}

rk_engine_set rk_stopped_engines(const rk_runtime *runtime)
{
    rk_engine_set engines = 0;
    for (uint32_t id = 0; id < runtime->actor_count; id++)
        if (may_be_freed(runtime->actors[id]))
            engines |= engines_touched_by_freeing(runtime->actors[id]);
    return engines;
}

rk_actor *rk_stopped_withdraw(rk_runtime *runtime)
{
    for (uint32_t id = 0; id < runtime->actor_count; id++) {
        rk_actor *actor = runtime->actors[id];
        if (may_be_freed(actor) &&
            !(engines_touched_by_freeing(actor) & ~runtime->change.quiesced) && has_ended(actor) &&
            rk_roster_withdraw(actor)) {
            rk_returned_assign_all(runtime); /* while its refusals can still find it */
            return actor;
        }
    }
    return NULL;
}

void rk_stopped_free(rk_actor *actor)
{
    if (*actor->cause)
        snprintf(actor->runtime->recovery->freed_failure,
                 sizeof actor->runtime->recovery->freed_failure, "actor '%s' had failed: %s",
                 actor->name, actor->cause);
    else
        rk_losses_hand_over(actor);

    while (actor->feeds)
        rk_link_close(actor->feeds);
    while (actor->readers)
        rk_link_close(actor->readers);
    actor->runtime->actors_freed++;
    rk_actor_free(actor);
}
