#include "graph/lifecycle.h"
#include "base/clock.h"
#include "graph/abort.h"
#include "graph/change.h"
#include "graph/link.h"
#include "graph/roster.h"

#define READER_POLL_NS (2 * RK_MS)

static void tell_shards(rk_actor *actor)
{
    for (uint32_t at = 0; at < actor->spreader.shards; at++)
        actor->shards[at].paused = actor->paused || actor->awaits_readers;
}

void rk_actor_set_paused(rk_actor *actor, bool paused)
{
    actor->paused = paused;
    actor->paused_from_outside = false;
    tell_shards(actor);
}

void rk_actor_await_readers(rk_actor *actor)
{
    actor->awaits_readers = actor->runtime->has_awaiting_actors = true;
    tell_shards(actor);
}

static bool have_readers_caught_up(const rk_actor *actor)
{
    for (const struct rk_link *link = actor->readers; link; link = link->next_reader)
        if (link->attached && link->spec.to && !rk_link_is_read_out(link))
            return false;
    return true;
}

/* The readers are quiesced too, so that no failover takes them back to before this. */
static void release_if_due(rk_actor *actor)
{
    rk_engine_set engines = rk_engines_around(actor);
    if (!have_readers_caught_up(actor) || rk_graph_quiesce_for_chores(actor->runtime, &engines))
        return;
    actor->awaits_readers = !have_readers_caught_up(actor);
    tell_shards(actor);
    rk_graph_resume(actor->runtime, engines);
}

int64_t rk_graph_release_awaiting(rk_runtime *runtime)
{
    if (!runtime->has_awaiting_actors || !runtime->started)
        return RK_FOREVER;
    runtime->has_awaiting_actors = false;
    for (uint32_t id = 0; id < runtime->actor_count; id++) {
        if (runtime->actors[id]->awaits_readers)
            release_if_due(runtime->actors[id]);
        runtime->has_awaiting_actors |= runtime->actors[id]->awaits_readers;
    }
    return runtime->has_awaiting_actors ? rk_deadline(READER_POLL_NS) : RK_FOREVER;
}

static int change_pause(rk_actor *handle, bool paused)
{
    RK_PINNED rk_actor *actor = NULL;
    int status = rk_actor_begin_change(handle, &actor);
    if (status)
        return status;
    rk_actor_set_paused(actor, paused);
    rk_change_end(actor->runtime);
    return 0;
}

int rk_pause(rk_actor *handle)
{
    return change_pause(handle, true);
}

int rk_resume(rk_actor *handle)
{
    return change_pause(handle, false);
}

int rk_actor_pause_from_outside(rk_actor *handle)
{
    RK_PINNED rk_actor *actor = NULL;
    int status = rk_actor_begin_change(handle, &actor);
    if (status)
        return status;
    if (!actor->paused) {
        rk_actor_set_paused(actor, true);
        actor->paused_from_outside = true;
    }
    rk_change_end(actor->runtime);
    return 0;
}

void rk_actor_lift_outside_pause(rk_actor *actor)
{
    if (actor->paused_from_outside)
        rk_actor_set_paused(actor, false);
}

int rk_set_params(rk_actor *handle, const void *params, size_t size)
{
    RK_PINNED rk_actor *actor = NULL;
    int status = rk_actor_begin_change(handle, &actor);
    if (status)
        return status;
    status = *actor->cause ? rk_actor_refuse_as_failed(actor)
                           : rk_check_params(actor->name, &actor->type->params, params, size);
    for (uint32_t at = 0; !status && at < actor->spreader.shards; at++) {
        struct rk_shard_view *view = &actor->shards[at].view;
        view->attached = false;
        struct rk_engine *engine = rk_shard_engine(&actor->shards[at]);
        status = engine->ops->upload(engine, view->params, params, size);
    }
    rk_change_end(actor->runtime);
    return status;
}
