#include "graph/lifecycle.h"
#include "graph/abort.h"
#include "graph/change.h"
#include "graph/roster.h"

void rk_actor_set_paused(rk_actor *actor, bool paused)
{
    actor->paused = paused;
    actor->paused_from_outside = false;
    for (uint32_t at = 0; at < actor->spreader.shards; at++)
        actor->shards[at].paused = paused;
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
        status = actor->engine->ops->upload(actor->engine, view->params, params, size);
    }
    rk_change_end(actor->runtime);
    return status;
}
