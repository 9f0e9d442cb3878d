/* Carrying the shards of a running actor to other engines. Everything that can fail comes first. */
#include <stdlib.h>

#include "base/pages.h"
#include "graph/change.h"
#include "graph/devices.h"
#include "graph/reclaim.h"
#include "graph/rings.h"
#include "graph/roster.h"
#include "graph/shard_memory.h"
#include "graph/spares.h"
#include "ring/handover.h"

struct move {
    rk_actor *actor;
    struct rk_engine *to[RK_MAX_SHARDS];
    rk_engine_set targets;                 /* of the shards that are not there already */
    struct rk_shard shards[RK_MAX_SHARDS]; /* zeroed for one that stays */
    struct edge {
        struct edge *next;
        struct rk_link *link;
        struct rk_ring rings[]; /* likewise */
    } * edges;
};

static int carry_memory(const struct rk_shard *old, struct rk_shard *made)
{
    struct rk_engine *from = rk_shard_engine(old), *to = rk_shard_engine(made);
    size_t bytes = RK_MIN(old->memory.bytes, made->memory.bytes);
    if (made->memory.host)
        return from->ops->download(from, made->memory.host, old->memory.native, bytes);
    if (old->memory.host)
        return to->ops->upload(to, made->memory.native, old->memory.host, bytes);
    char *copy = rk_alloc_lines(bytes);
    int status = copy ? from->ops->download(from, copy, old->memory.native, bytes) : -ENOMEM;
    if (!status)
        status = to->ops->upload(to, made->memory.native, copy, bytes);
    free(copy);
    return status;
}

static int prepare_shard(struct move *move, uint32_t at)
{
    struct rk_shard *old = &move->actor->shards[at], *made = &move->shards[at];
    if (move->to[at] == rk_shard_engine(old))
        return 0;
    int status = rk_shard_prepare(move->actor, move->to[at], old, made);
    if (!status)
        status = carry_memory(old, made);
    if (!status)
        status = rk_shard_upload_tallies(move->to[at], made, rk_shard_report(old));
    return status ? status : rk_shard_bind_buffers(move->actor, move->to[at], made);
}

static int copy_ring(struct rk_link *link, uint32_t at, struct rk_ring_ends ends,
                     struct rk_ring *made)
{
    const struct rk_ring *ring = &link->rings[at];
    const struct rk_route *route = rk_link_find_route(link, at);
    const struct rk_input *input = rk_link_find_input(link, at);
    struct rk_ring_view source =
        ring->host_mirror ? rk_ring_view_at(ring, ring->host_mirror) : ring->host;
    struct rk_ring_shape shape;
    char *downloaded = NULL;
    int status = rk_ring_choose_shape(&link->spec, ends, &shape);
    if (!status && ring->on_device.bytes && !ring->host_mirror && input->next != route->tail) {
        struct rk_engine *device = ring->on_device.owner;
        downloaded = rk_alloc_lines(ring->on_device.bytes);
        if (!downloaded)
            return -ENOMEM;
        source = rk_ring_view_at(ring, downloaded);
        status = device->ops->download(device, downloaded, ring->on_device.native,
                                       ring->on_device.bytes);
    }
    struct rk_ring_contents contents = { &source,
                                         rk_input_credit(&rk_link_consumer(link, at)->view, input),
                                         input->next, route->tail, route->controls };
    if (!status)
        status = rk_ring_make(rk_link_runtime(&link->spec), shape, ends, &contents, made);
    free(downloaded);
    return status;
}

/* Sets `ends` to what they will be, and returns whether that is a change. */
static bool moves_end(const struct move *move, const struct rk_link *link, uint32_t at,
                      struct rk_ring_ends *ends)
{
    const bool consumes = link->spec.to == move->actor;
    const uint32_t shard = consumes ? at % link->consumers : at / link->consumers;
    *ends = rk_link_ends(link, at);
    *(consumes ? &ends->consumer : &ends->producer) = move->to[shard];
    return move->shards[shard].executor;
}

static int prepare_edge(struct move *move, struct rk_link *link)
{
    struct edge *edge =
        rk_alloc_lines(sizeof *edge + rk_link_ring_count(link) * sizeof *edge->rings);
    if (!edge)
        return -ENOMEM;
    edge->link = link;
    edge->next = move->edges;
    move->edges = edge;

    struct rk_ring_ends ends;
    int status = 0;
    for (uint32_t at = 0; !status && at < rk_link_ring_count(link); at++)
        if (moves_end(move, link, at, &ends))
            status = copy_ring(link, at, ends, &edge->rings[at]);
    return status;
}

/* A failover gives a receiver a ring that is only fit for the host. A sender keeps its own, and a
 * silent kernel may yet write a position there, in the word that another kernel would use. */
static bool is_fit_for_device(const struct rk_link *link, uint32_t at)
{
    const struct rk_ring *ring = &link->rings[at];
    return ring->shape.medium != RK_RING_ON_HOST &&
           !(link->client ? link->client->memory : ring->shared).is_stranded;
}

/* A handle's rings stay where they are. */
static int prepare_handle(const struct move *move, struct rk_link *link)
{
    int status = 0;
    for (uint32_t at = 0; !status && at < rk_link_ring_count(link); at++) {
        if (!move->shards[at].executor || !rk_engine_is_device(move->to[at]))
            continue;
        if (!is_fit_for_device(link, at))
            return rk_fail(-ENODEV,
                           "actor '%s' cannot move to %s, as the loss of a GPU has left the rings "
                           "of a sender, a receiver or its timer fit only for the host",
                           move->actor->name, move->to[at]->name);
        status = rk_link_expose(link, at, move->to[at]);
    }
    return status;
}

static int prepare_link(struct move *move, struct rk_link *link)
{
    if (!link->attached)
        return 0;
    return link->spec.from && link->spec.to ? prepare_edge(move, link) : prepare_handle(move, link);
}

/* They are made again when they are needed, so none may stand in the way. */
static void drop_unfit_spares(rk_actor *actor)
{
    bool are_fit = true;
    for (const struct rk_link *spare = actor->spares; spare; spare = spare->next_spare)
        for (uint32_t at = 0; at < rk_link_ring_count(spare); at++)
            are_fit = are_fit && is_fit_for_device(spare, at);
    if (are_fit)
        return;
    rk_spares_drop(actor);
    rk_actor_reclaim_links(actor);
}

static int prepare(struct move *move)
{
    int status = 0;
    drop_unfit_spares(move->actor);
    for (uint32_t at = 0; !status && at < move->actor->spreader.shards; at++)
        status = prepare_shard(move, at);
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
    char devices[RK_DEVICE_LIST_SIZE];
    for (uint32_t at = 0; at < actor->spreader.shards; at++)
        if (move->shards[at].executor)
            rk_shard_swap(actor, &actor->shards[at], &move->shards[at]);
    for (struct edge *edge = move->edges; edge; edge = edge->next)
        for (uint32_t at = 0; at < rk_link_ring_count(edge->link); at++)
            if (edge->rings[at].shared.bytes)
                rk_ring_swap(&edge->link->rings[at], &edge->rings[at]);
    rk_actor_rebind_links(actor);
    rk_actor_name_devices(actor, devices);
    rk_graph_event(actor->runtime, RK_EVENT_MOVE, actor, "actor '%s' has moved to %s", actor->name,
                   devices);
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

static int plan(struct move *move, const struct rk_device_names *names)
{
    const rk_actor *actor = move->actor;
    if (*actor->cause)
        return rk_fail(-EPIPE, "actor '%s' has failed: %s", actor->name, actor->cause);
    if (actor->stopped)
        return rk_fail(-EPIPE, "actor '%s' was stopped", actor->name);
    int status = rk_actor_choose_engines(actor, names, move->to);
    move->targets = 0;
    for (uint32_t at = 0; !status && at < actor->spreader.shards; at++)
        if (move->to[at] != rk_shard_engine(&actor->shards[at]))
            move->targets |= rk_engine_bit(move->to[at]);
    return status;
}

static int move_actor(rk_actor *actor, const struct rk_device_names *names)
{
    rk_runtime *runtime = actor->runtime;
    struct move move = { .actor = actor };
    int status;
    /* An engine may be lost while others quiesce, and then the plan changes. */
    while (!(status = plan(&move, names)) && move.targets &&
           ((rk_engines_around(actor) | move.targets) & ~runtime->change.quiesced))
        if ((status = rk_change_quiesce(runtime, rk_engines_around(actor) | move.targets)))
            return status;
    if (status || !move.targets)
        return status;
    for (uint32_t at = 0; at < actor->spreader.shards; at++)
        actor->pinners |= rk_engine_is_device(move.to[at]) ? rk_engine_bit(move.to[at]) : 0;
    status = prepare(&move);
    if (!status)
        carry_out(&move);
    clear_away(&move);
    return status;
}

static int move_to_named(rk_actor *handle, const struct rk_device_names *names)
{
    RK_PINNED rk_actor *actor = NULL;
    int status = rk_actor_pin(handle, &actor);
    if (!status)
        status = rk_check_devices_fit(names, actor->spreader.shards);
    if (!status)
        status = rk_graph_open_devices(actor->runtime, names);
    if (!status)
        status = rk_change_begin(actor->runtime);
    if (status)
        return status;
    status = move_actor(actor, names);
    rk_change_end(actor->runtime);
    return status;
}

int rk_move(rk_actor *handle, rk_backend backend)
{
    const struct rk_device_names names = rk_device_names_of(backend);
    if (!names.count)
        return rk_fail(-EINVAL,
                       "an actor moves to RK_BACKEND_CUDA, RK_BACKEND_OPENCL or RK_BACKEND_SIMD");
    return move_to_named(handle, &names);
}

int rk_move_to(rk_actor *handle, const char *devices)
{
    struct rk_device_names names;
    int status = rk_device_names_read(devices, &names);
    return status ? status : move_to_named(handle, &names);
}
