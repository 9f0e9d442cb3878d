/* Stopping an actor: its queued messages are dropped, and its stream ends. */
#include "endpoint/returned.h"
#include "graph/change.h"
#include "graph/connect.h"
#include "graph/lifecycle.h"
#include "graph/reclaim.h"
#include "graph/roster.h"
#include "graph/spares.h"
#include "recovery/recovery.h"
#include "ring/handover.h"

/* A shard that has met its end already would never read another. */
static void expect_one_end(struct rk_shard *shard)
{
    struct rk_input *input = shard->inputs;
    shard->view.open_inputs = 1;
    if (shard->view.ended || (shard->view.sweep & RK_SWEEP_END))
        input->next++;
    if (shard->view.ended)
        rk_ring_hand_to(input->ring.owner, rk_ring_device_consumes(&input->ring.owner->host),
                        input->next);
}

/* Replaces the actor's feeds with one that carries nothing but the end of the stream. */
int rk_actor_stop(rk_actor *actor)
{
    struct rk_link *last;
    int status = rk_link_open(&(struct rk_link_spec){ .to = actor, .capacity = 1 }, &last);
    if (status)
        return status;
    rk_returned_lose_feeds(actor);
    rk_spares_end(actor);
    for (struct rk_link *link = last->next_feed; link; link = link->next_feed) {
        rk_link_detach(link);
        rk_link_refuse(link, RK_LINK_REFUSED);
    }
    actor->is_held_open = false;
    actor->timer = NULL;
    rk_link_send_end(last);
    for (uint32_t at = 0; at < actor->spreader.shards; at++)
        expect_one_end(&actor->shards[at]);
    rk_actor_set_paused(actor, false);
    rk_actor_begin_end(actor);
    actor->stopped = true;
    actor->recovery->stop_number = ++actor->runtime->recovery->stops;
    rk_actor_reclaim_links(actor);
    return 0;
}

int rk_stop(rk_actor *handle)
{
    RK_PINNED rk_actor *actor = NULL;
    int status = rk_actor_pin(handle, &actor);
    if (!status)
        status = rk_change_actor(actor, rk_engines_around);
    if (status)
        return status;
    actor->recovery->is_given_up = true;
    if (!actor->stopped)
        status = rk_actor_stop(actor);
    rk_change_end(actor->runtime);
    return status;
}
