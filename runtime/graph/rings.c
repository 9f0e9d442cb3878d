#include "graph/rings.h"

#include <stdlib.h>

#include "base/pages.h"
#include "graph/sender.h"

enum { USUAL_SLOTS = 1024, FEWEST_SLOTS = 4, USUAL_RING_BYTES = 1 << 20 };

int rk_ring_choose_shape(const struct rk_link_spec *spec, struct rk_ring_shape *shape)
{
    const rk_actor *from = spec->from, *to = spec->to;
    const rk_runtime *runtime = rk_link_runtime(spec);
    uint64_t stride =
        from ? from->type->out[spec->from_port].size : to->type->in[spec->to_port].size;
    uint64_t least = from ? from->type->traits.max_outputs : 1, slots = USUAL_SLOTS;
    while (slots > FEWEST_SLOTS && slots * stride > USUAL_RING_BYTES)
        slots /= 2;
    while (slots <= 2 * least)
        slots *= 2;
    uint64_t capacity = spec->capacity ? spec->capacity : slots - 1;
    if (capacity < least || capacity > RK_MAX_CAPACITY)
        return rk_fail(-EINVAL, "a capacity of %llu is out of range; this ring holds %llu to %llu",
                       (unsigned long long)capacity, (unsigned long long)least,
                       (unsigned long long)RK_MAX_CAPACITY);

    bool has_gpu = runtime->cuda && !runtime->taken_over;
    enum rk_medium medium = (rk_actor_is_on_gpu(from) || (has_gpu && !to) ? RK_RING_FROM_GPU : 0) |
                            (rk_actor_is_on_gpu(to) || (has_gpu && !from) ? RK_RING_TO_GPU : 0);
    *shape = (struct rk_ring_shape){ .medium = medium,
                                     .capacity = (uint32_t)capacity,
                                     .stride = (uint32_t)stride,
                                     .copies_newest = (medium & RK_RING_TO_GPU) ||
                                                      (medium == RK_RING_FROM_GPU && !to) };
    if (to && medium == RK_RING_TO_GPU && runtime->setup.opts.recovery == RK_RECOVERY_FAILOVER)
        shape->retaining_slots =
            rk_ring_retaining_slots(*shape, to->spreader.shards, runtime->setup.opts.retention);
    return 0;
}

static void fill(const struct rk_ring_view *view, const struct rk_ring_contents *contents)
{
    rk_ring_set_positions(view, contents->consumed, contents->tail, contents->controls);
    if (contents->source)
        rk_ring_copy_records(view, contents->source, contents->next, contents->tail);
}

static int make_on_device(rk_runtime *runtime, struct rk_ring_shape shape,
                          const struct rk_ring_contents *contents, struct rk_ring *ring)
{
    struct rk_engine *gpu = runtime->cuda;
    bool keeps = runtime->setup.opts.recovery == RK_RECOVERY_FAILOVER;
    size_t bytes = rk_ring_bytes(shape), head = sizeof(struct rk_ring_head);
    int status = gpu->ops->allocate(gpu, keeps ? bytes : head, true, &ring->shared);
    if (!status)
        status = gpu->ops->allocate(gpu, bytes, false, &ring->on_device);
    if (!status && !(ring->kept = calloc(1, bytes)))
        status = rk_fail(-ENOMEM, "out of memory for a ring of %zu bytes", bytes);
    if (status)
        return status;
    rk_ring_lay_out(ring, shape);
    rk_ring_set_positions(&ring->host, contents->consumed, contents->tail, contents->controls);
    struct rk_ring_view kept = rk_ring_view_at(ring, ring->kept);
    fill(&kept, contents);
    status = gpu->ops->upload(gpu, ring->on_device.native, ring->kept,
                              contents->next == contents->tail ? head : bytes);
    if (!keeps) {
        free(ring->kept);
        ring->kept = NULL;
    }
    return status;
}

int rk_ring_make(rk_runtime *runtime, struct rk_ring_shape shape,
                 const struct rk_ring_contents *contents, struct rk_ring *ring)
{
    static const struct rk_ring_contents nothing = { NULL, RK_FIRST_POSITION, RK_FIRST_POSITION,
                                                     RK_FIRST_POSITION, 0 };
    contents = contents ? contents : &nothing;
    if (shape.medium == RK_RING_ON_GPU)
        return make_on_device(runtime, shape, contents, ring);
    int status =
        rk_graph_map(runtime, rk_ring_bytes(shape), shape.medium != RK_RING_ON_CPU, &ring->shared);
    if (status)
        return status;
    rk_ring_lay_out(ring, shape);
    fill(&ring->host, contents);
    return 0;
}

void rk_ring_free(rk_runtime *runtime, struct rk_ring *ring)
{
    rk_graph_free(runtime, &ring->shared);
    rk_graph_free(runtime, &ring->on_device);
    rk_graph_free(runtime, &ring->replaced);
    free(ring->kept);
    ring->kept = NULL;
}

struct rk_ring_view rk_link_producer_view(const struct rk_link *link, const struct rk_ring *ring)
{
    if (rk_actor_is_on_gpu(link->spec.from))
        return ring->device;
    struct rk_ring_view view = ring->host;
    view.copies_newest = rk_actor_is_on_gpu(link->spec.to);
    return view;
}

struct rk_ring_view rk_link_consumer_view(const struct rk_link *link, const struct rk_ring *ring)
{
    if (rk_actor_is_on_gpu(link->spec.to))
        return ring->device;
    struct rk_ring_view view = ring->host;
    if (link->spec.to && !rk_actor_is_on_gpu(link->spec.from))
        view.medium = RK_RING_ON_CPU;
    return view;
}

struct rk_route *rk_link_find_route(const struct rk_link *link, uint32_t ring)
{
    if (!link->spec.from)
        return NULL;
    struct rk_route *route = link->spec.from->members[ring / link->consumers].node->routes;
    while (route->ring.owner != &link->rings[ring])
        route++;
    return route;
}

struct rk_input *rk_link_find_input(const struct rk_link *link, uint32_t ring)
{
    if (!link->spec.to)
        return NULL;
    struct rk_input *input = link->spec.to->members[ring % link->consumers].node->inputs;
    while (input->ring.owner != &link->rings[ring])
        input++;
    return input;
}

uint64_t rk_input_credit(const struct rk_shard *shard, const struct rk_input *input)
{
    return input->next - (shard->sweep && input->next != RK_FIRST_POSITION);
}

void rk_link_hang_bells(struct rk_link *link, uint32_t ring)
{
    const rk_actor *from = link->spec.from, *to = link->spec.to;
    rk_bell_rehang(&link->rings[ring].filled,
                   to ? to->members[ring % link->consumers].node->waiter : &link->waiter,
                   from ? from->engine->relay : NULL);
    rk_bell_rehang(&link->rings[ring].drained,
                   from ? from->members[ring / link->consumers].node->waiter : &link->waiter,
                   to ? to->engine->relay : NULL);
}

static void rebind_input(const struct rk_link *link, uint32_t at, struct rk_input *input)
{
    struct rk_ring *ring = input->ring.owner;
    const struct rk_shard *shard = &link->spec.to->members[at % link->consumers].node->shard;
    bool on_gpu = rk_actor_is_on_gpu(link->spec.to);
    input->ring = rk_link_consumer_view(link, ring);
    input->index = input->next;
    input->mailbox = on_gpu ? link->mailbox.native : link->mailbox.host;
    if (ring->shape.medium == RK_RING_TO_GPU)
        rk_ring_hand_to(ring, on_gpu, rk_input_credit(shard, input));
}

static void rebind_route(const struct rk_link *link, struct rk_route *route)
{
    const struct rk_ring *ring = route->ring.owner;
    route->ring = rk_link_producer_view(link, ring);
    route->consumed = rk_ring_consumed(ring);
    if (ring->shape.copies_newest && !route->ring.copies_newest)
        rk_ring_void_copy(&ring->host, route->tail);
}

static void rebind(struct rk_link *link)
{
    for (uint32_t at = 0; link->attached && at < rk_link_ring_count(link); at++) {
        if (link->spec.to)
            rebind_input(link, at, rk_link_find_input(link, at));
        if (link->spec.from)
            rebind_route(link, rk_link_find_route(link, at));
        rk_link_hang_bells(link, at);
    }
    if (!link->spec.from && link->handle)
        rk_sender_resample(link->handle); /* it then sees whether a kernel reads its copies */
}

/* After the actor has changed engines, and its rings to other actors have changed with it. */
void rk_actor_rebind_links(const rk_actor *actor)
{
    for (struct rk_link *link = actor->feeds; link; link = link->next_feed)
        rebind(link);
    for (struct rk_link *link = actor->readers; link; link = link->next_reader)
        rebind(link);
}
