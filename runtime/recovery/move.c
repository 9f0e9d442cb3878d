/* Carrying a running actor to the other back end. Everything that can fail comes first. */
#include <stdlib.h>

#include "base/pages.h"
#include "engine/kinds.h"
#include "graph/change.h"
#include "graph/rings.h"
#include "graph/roster.h"
#include "graph/shard_memory.h"
#include "ring/handover.h"

struct move {
    rk_actor *actor;
    struct rk_engine *from, *to;
    struct rk_shard shards[RK_MAX_SHARDS];
    struct edge {
        struct edge *next;
        struct rk_link *link;
        struct rk_ring rings[];
    } * edges;
};

static int carry_memory(const struct move *move, const struct rk_shard *old, struct rk_shard *made)
{
    size_t bytes = RK_MIN(old->memory.bytes, made->memory.bytes);
    if (made->memory.host)
        return move->from->ops->download(move->from, made->memory.host, old->memory.native, bytes);
    return move->to->ops->upload(move->to, made->memory.native, old->memory.host, bytes);
}

static int prepare_shards(struct move *move)
{
    rk_actor *actor = move->actor;
    int status = 0;
    for (uint32_t at = 0; !status && at < actor->spreader.shards; at++) {
        struct rk_shard *old = &actor->shards[at], *made = &move->shards[at];
        status = rk_shard_prepare(actor, move->to, old, made);
        if (!status)
            status = carry_memory(move, old, made);
        if (!status)
            status = rk_shard_upload_tallies(move->to, made, rk_shard_report(old));
        if (!status)
            status = rk_shard_bind_buffers(actor, move->to, made);
    }
    return status;
}

static int copy_ring(const struct move *move, struct rk_link *link, uint32_t at,
                     struct rk_ring_shape shape, struct rk_ring *made)
{
    const struct rk_ring *ring = &link->rings[at];
    const struct rk_route *route = rk_link_find_route(link, at);
    const struct rk_input *input = rk_link_find_input(link, at);
    const struct rk_shard_view *consumer = &link->spec.to->shards[at % link->consumers].view;
    struct rk_ring_view source =
        ring->host_mirror ? rk_ring_view_at(ring, ring->host_mirror) : ring->host;
    char *downloaded = NULL;
    int status = 0;
    if (ring->on_device.bytes && !ring->host_mirror && input->next != route->tail) {
        downloaded = rk_alloc_lines(ring->on_device.bytes);
        if (!downloaded)
            return -ENOMEM;
        source = rk_ring_view_at(ring, downloaded);
        status = move->from->ops->download(move->from, downloaded, ring->on_device.native,
                                           ring->on_device.bytes);
    }
    struct rk_ring_contents contents = { &source, rk_input_credit(consumer, input), input->next,
                                         route->tail, route->controls };
    if (!status)
        status = rk_ring_make(move->actor->runtime, shape, &contents, made);
    free(downloaded);
    return status;
}

static int prepare_link(struct move *move, struct rk_link *link)
{
    if (!link->attached)
        return 0;
    if (!link->spec.from || !link->spec.to) /* a handle's rings stay where they are */
        return rk_link_expose(link, move->to);
    struct edge *edge =
        rk_alloc_lines(sizeof *edge + rk_link_ring_count(link) * sizeof *edge->rings);
    if (!edge)
        return -ENOMEM;
    edge->link = link;
    edge->next = move->edges;
    move->edges = edge;

    struct rk_ring_shape shape;
    move->actor->engine = move->to; /* the shape is that for where it will be */
    int status = rk_ring_choose_shape(&link->spec, &shape);
    move->actor->engine = move->from;
    for (uint32_t at = 0; !status && at < rk_link_ring_count(link); at++)
        status = copy_ring(move, link, at, shape, &edge->rings[at]);
    return status;
}

static int prepare(struct move *move)
{
    int status = prepare_shards(move);
    for (struct rk_link *link = move->actor->feeds; !status && link; link = link->next_feed)
        status = prepare_link(move, link);
    for (struct rk_link *link = move->actor->readers; !status && link; link = link->next_reader)
        status = prepare_link(move, link);
    return status;
}

/* Leaves in `move` what the actor no longer needs. */
static void carry_out(struct move *move)
{
    rk_actor *actor = move->actor;
    actor->engine = move->to;
    for (uint32_t at = 0; at < actor->spreader.shards; at++)
        rk_shard_swap(actor, &actor->shards[at], &move->shards[at]);
    for (struct edge *edge = move->edges; edge; edge = edge->next)
        for (uint32_t at = 0; at < rk_link_ring_count(edge->link); at++)
            rk_ring_swap(&edge->link->rings[at], &edge->rings[at]);
    rk_actor_rebind_links(actor);
    rk_graph_event(actor->runtime, RK_EVENT_MOVE, actor, "actor '%s' has moved to %s", actor->name,
                   move->to->facts.title);
}

static void clear_away(struct move *move)
{
    rk_actor *actor = move->actor;

    for (uint32_t at = 0; at < actor->spreader.shards; at++)
        rk_shard_discard(&actor->shards[at], &move->shards[at]);
    for (struct edge *edge; (edge = move->edges); free(edge)) {
        move->edges = edge->next;
        for (uint32_t at = 0; at < rk_link_ring_count(edge->link); at++)
            rk_ring_free(&edge->rings[at]);
    }
}

static int plan(struct move *move, rk_backend backend)
{
    const rk_actor *actor = move->actor;
    move->from = actor->engine;
    if (*actor->cause)
        return rk_fail(-EPIPE, "actor '%s' has failed: %s", actor->name, actor->cause);
    if (actor->stopped)
        return rk_fail(-EPIPE, "actor '%s' was stopped", actor->name);
    return rk_actor_find_engine(actor, backend, &move->to);
}

static int move_actor(rk_actor *actor, rk_backend backend)
{
    struct move move = { .actor = actor };
    int status = plan(&move, backend);
    if (!status && move.to != move.from)
        status =
            rk_change_quiesce(actor->runtime, rk_engines_around(actor) | rk_engine_bit(move.to));
    if (!status) /* again, as an engine may have been lost meanwhile */
        status = plan(&move, backend);
    if (status || move.to == move.from)
        return status;
    actor->pinners |= rk_engine_is_device(move.to) ? rk_engine_bit(move.to) : 0;
    status = prepare(&move);
    if (!status)
        carry_out(&move);
    clear_away(&move);
    return status;
}

int rk_move(rk_actor *handle, rk_backend backend)
{
    RK_PINNED rk_actor *actor = NULL;
    if (!rk_engine_kind_of(backend))
        return rk_fail(-EINVAL, "an actor moves to RK_BACKEND_CUDA or RK_BACKEND_SIMD");
    int status = rk_actor_pin(handle, &actor);
    if (!status)
        status = rk_change_begin(actor->runtime);
    if (status)
        return status;
    status = move_actor(actor, backend);
    rk_change_end(actor->runtime);
    return status;
}
