/* Pausing, stopping and changing the params of a running actor. */
#include "graph/connect.h"
#include "graph/sender.h"

static void set_paused(rk_actor *actor, bool paused)
{
    actor->paused = paused;
    actor->paused_from_outside = false;
    for (uint32_t at = 0; at < actor->spreader.shards; at++)
        actor->members[at].node->paused = paused;
}

static int change_pause(rk_actor *actor, bool paused)
{
    int status = rk_graph_begin_change(rk_runtime_of(actor));
    if (status)
        return status;
    set_paused(actor, paused);
    rk_graph_end_change(actor->runtime);
    return 0;
}

int rk_pause(rk_actor *actor)
{
    return change_pause(actor, true);
}

int rk_resume(rk_actor *actor)
{
    return change_pause(actor, false);
}

int rk_actor_pause_from_outside(rk_actor *actor)
{
    int status = rk_graph_begin_change(actor->runtime);
    if (status)
        return status;
    if (!actor->paused) {
        set_paused(actor, true);
        actor->paused_from_outside = true;
    }
    rk_graph_end_change(actor->runtime);
    return 0;
}

void rk_actor_lift_outside_pause(rk_actor *actor)
{
    if (actor->paused_from_outside)
        set_paused(actor, false);
}

/* A shard that has met its end already would never read another. */
static void expect_one_end(struct rk_node *node)
{
    struct rk_input *input = node->inputs;
    node->shard.open_inputs = 1;
    if (node->shard.ended || node->shard.sweep == RK_SWEEP_END)
        input->next++;
    if (node->shard.ended)
        rk_ring_hand_to(input->ring.owner, input->ring.owner->kernel_consumed, input->next);
}

/* Every feed gives way to one that holds nothing but the end of the stream. */
int rk_actor_stop(rk_actor *actor)
{
    rk_sender *last;
    int status = rk_sender_open_internal(actor, false, &last);
    if (status)
        return status;
    for (struct rk_link *link = last->handle.link->next_feed; link; link = link->next_feed) {
        rk_link_detach(link);
        if (link->handle)
            rk_sender_refuse(link->handle);
    }
    rk_sender_end(last);
    for (uint32_t at = 0; at < actor->spreader.shards; at++)
        expect_one_end(actor->members[at].node);
    set_paused(actor, false);
    rk_actor_begin_end(actor);
    actor->stopped = true;
    rk_links_reclaim(actor->runtime);
    return 0;
}

int rk_stop(rk_actor *actor)
{
    int status = rk_graph_begin_change(rk_runtime_of(actor));
    if (status)
        return status;
    if (!actor->stopped)
        status = rk_actor_stop(actor);
    rk_graph_end_change(actor->runtime);
    return status;
}

int rk_set_params(rk_actor *actor, const void *params, size_t size)
{
    int status = rk_graph_begin_change(rk_runtime_of(actor));
    if (status)
        return status;
    status =
        *actor->cause ? rk_actor_refuse_as_failed(actor) : rk_check_params(actor, params, size);
    for (uint32_t at = 0; !status && at < actor->spreader.shards; at++) {
        struct rk_shard *shard = &actor->members[at].node->shard;
        shard->attached = false;
        status = actor->engine->ops->upload(actor->engine, shard->params, params, size);
    }
    rk_graph_end_change(actor->runtime);
    return status;
}
