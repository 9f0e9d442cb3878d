#include "graph/rings.h"

#include <stdlib.h>

#include "base/pages.h"
#include "ring/backup.h"
#include "ring/handover.h"

enum { USUAL_SLOTS = 1024, FEWEST_SLOTS = 4, USUAL_RING_BYTES = 1 << 20 };
enum { CLIENT_SPARE_MESSAGES = 64 };

struct rk_ring_ends rk_link_ends(const struct rk_link *link, uint32_t ring)
{
    const struct rk_shard *producer = rk_link_producer(link, ring);
    const struct rk_shard *consumer = rk_link_consumer(link, ring);
    return (struct rk_ring_ends){ producer ? rk_shard_engine(producer) : NULL,
                                  consumer ? rk_shard_engine(consumer) : NULL };
}

static enum rk_medium choose_medium(const struct rk_link_spec *spec, struct rk_ring_ends ends)
{
    if (spec->from && spec->to) {
        if (!rk_engine_is_device(ends.consumer))
            return rk_engine_is_device(ends.producer) ? RK_RING_FROM_DEVICE : RK_RING_ON_HOST;
        return ends.producer == ends.consumer ? RK_RING_ON_DEVICE : RK_RING_TO_DEVICE;
    }
    bool has_device = rk_actor_is_stranded(rk_link_actor(spec));
    RK_EACH_ENGINE(engine, &rk_link_runtime(spec)->engines)
        has_device |= rk_engine_is_device(engine) && !engine->taken_over;
    return !has_device ? RK_RING_ON_HOST : spec->to ? RK_RING_TO_DEVICE : RK_RING_FROM_DEVICE;
}

int rk_ring_choose_shape(const struct rk_link_spec *spec, struct rk_ring_ends ends,
                         struct rk_ring_shape *shape)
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

    /* A shard takes a message only while each of its rings has room for the outputs. So a receiver
     * with `replies_to` that has used up its capacity must still have room, or the others would
     * wait. */
    if (!to && spec->origin)
        capacity =
            RK_MIN(capacity + RK_MIN(CLIENT_SPARE_MESSAGES * least, slots - 1), RK_MAX_CAPACITY);

    /* A kernel could not check an inline record against another device's replay log. */
    const enum rk_medium medium = choose_medium(spec, ends);
    const bool joins_devices = medium == RK_RING_TO_DEVICE && rk_engine_is_device(ends.producer);
    *shape =
        (struct rk_ring_shape){ .medium = medium,
                                .capacity = (uint32_t)capacity,
                                .stride = (uint32_t)stride,
                                .has_inline_record =
                                    medium == RK_RING_FROM_DEVICE ? !to : medium && !joins_devices,
                                .sharing = !spec->is_for_client ? RK_RING_PRIVATE
                                           : to                 ? RK_RING_CLIENT_PRODUCES
                                                                : RK_RING_CLIENT_CONSUMES,
                                .joins_devices = joins_devices };
    if (to && medium == RK_RING_TO_DEVICE && runtime->setup.opts.recovery == RK_RECOVERY_FAILOVER)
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

static int make_on_device(rk_runtime *runtime, struct rk_ring_shape shape, struct rk_engine *device,
                          const struct rk_ring_contents *contents, struct rk_ring *ring)
{
    bool keeps = runtime->setup.opts.recovery == RK_RECOVERY_FAILOVER;
    size_t bytes = rk_ring_bytes(shape), head = rk_ring_head_bytes(shape);
    int status = device->ops->allocate(device, keeps ? bytes : head, true, &ring->shared);
    if (!status)
        status = device->ops->allocate(device, bytes, false, &ring->on_device);
    if (!status && !(ring->host_mirror = calloc(1, bytes)))
        status = rk_fail(-ENOMEM, "out of memory for a ring of %zu bytes", bytes);
    if (status)
        return status;
    rk_ring_lay_out(ring, shape);
    rk_ring_set_positions(&ring->host, contents->consumed, contents->tail, contents->controls);
    struct rk_ring_view kept = rk_ring_view_at(ring, ring->host_mirror);
    fill(&kept, contents);
    status = device->ops->upload(device, ring->on_device.native, ring->host_mirror,
                                 contents->next == contents->tail ? head : bytes);
    if (!keeps) {
        free(ring->host_mirror);
        ring->host_mirror = NULL;
    }
    return status;
}

static int allocate(rk_runtime *runtime, struct rk_ring_shape shape, struct rk_ring_ends ends,
                    struct rk_memory *memory)
{
    struct rk_engine *user = shape.medium == RK_RING_ON_HOST     ? NULL
                             : shape.medium == RK_RING_TO_DEVICE ? ends.consumer
                                                                 : ends.producer;
    int status = rk_engines_allocate(&runtime->engines, rk_ring_bytes(shape), user, memory);
    return status ? status : rk_memory_expose(memory, ends.producer); /* if the consumer is lost */
}

int rk_ring_make(rk_runtime *runtime, struct rk_ring_shape shape, struct rk_ring_ends ends,
                 const struct rk_ring_contents *contents, struct rk_ring *ring)
{
    static const struct rk_ring_contents nothing = { NULL, RK_FIRST_POSITION, RK_FIRST_POSITION,
                                                     RK_FIRST_POSITION, 0 };
    contents = contents ? contents : &nothing;
    if (rk_records_between(contents->consumed, contents->tail) > shape.capacity)
        shape.least_slots = rk_ring_least_slots((uint32_t)(contents->tail - contents->consumed));
    if (shape.medium == RK_RING_ON_DEVICE)
        return make_on_device(runtime, shape, ends.consumer, contents, ring);
    int status = ring->shared.bytes ? 0 : allocate(runtime, shape, ends, &ring->shared);
    if (status)
        return status;
    rk_ring_lay_out(ring, shape);
    fill(&ring->host, contents);
    return 0;
}

void rk_ring_free(struct rk_ring *ring)
{
    rk_memory_free(&ring->shared);
    rk_memory_free(&ring->on_device);
    rk_memory_free(&ring->replaced);
    rk_backup_free(ring->backup);
    ring->backup = NULL;
    free(ring->host_mirror);
    ring->host_mirror = NULL;
}

struct rk_ring_view rk_link_producer_view(const struct rk_link *link, const struct rk_ring *ring)
{
    const struct rk_ring_ends ends = rk_link_ends(link, (uint32_t)(ring - link->rings));
    if (rk_engine_is_device(ends.producer))
        return rk_ring_device_view(ring, true);
    struct rk_ring_view view = ring->host;
    view.has_inline_record = rk_engine_is_device(ends.consumer);
    return view;
}

struct rk_ring_view rk_link_consumer_view(const struct rk_link *link, const struct rk_ring *ring)
{
    const struct rk_ring_ends ends = rk_link_ends(link, (uint32_t)(ring - link->rings));
    if (rk_engine_is_device(ends.consumer))
        return rk_ring_device_view(ring, false);
    struct rk_ring_view view = ring->host;
    if (ends.consumer && !rk_engine_is_device(ends.producer))
        view.medium = RK_RING_ON_HOST;
    return view;
}

struct rk_route *rk_link_find_route(const struct rk_link *link, uint32_t ring)
{
    if (!link->spec.from)
        return NULL;
    struct rk_route *route = rk_link_producer(link, ring)->routes;
    while (route->ring.owner != &link->rings[ring])
        route++;
    return route;
}

struct rk_input *rk_link_find_input(const struct rk_link *link, uint32_t ring)
{
    if (!link->spec.to)
        return NULL;
    struct rk_input *input = rk_link_consumer(link, ring)->inputs;
    while (input->ring.owner != &link->rings[ring])
        input++;
    return input;
}

uint64_t rk_input_credit(const struct rk_shard_view *view, const struct rk_input *input)
{
    return input->next - (view->sweep && input->next != RK_FIRST_POSITION);
}

/* `sleeper` waits on the notifier, and `other` is at the ring's other end. NULL is the handle. */
static void set_notifier(struct rk_link *link, struct rk_ring *ring, enum rk_ring_event event,
                         const struct rk_shard *sleeper, const struct rk_shard *other)
{
    const struct rk_notifier_targets wanted = { sleeper ? sleeper->executor->waiter : &link->waiter,
                                                other ? rk_shard_engine(other)->watcher : NULL };
    rk_notifier_retarget(rk_ring_notifier(&ring->host, event), &ring->targets[event], wanted);
}

void rk_link_set_notifiers(struct rk_link *link, uint32_t ring)
{
    const struct rk_shard *from = rk_link_producer(link, ring), *to = rk_link_consumer(link, ring);
    set_notifier(link, &link->rings[ring], RK_RING_FILLED, to, from);
    set_notifier(link, &link->rings[ring], RK_RING_DRAINED, from, to);
}

static void rebind_input(const struct rk_link *link, uint32_t at, struct rk_input *input)
{
    struct rk_ring *ring = input->ring.owner;
    const struct rk_shard *shard = rk_link_consumer(link, at);
    input->ring = rk_link_consumer_view(link, ring);
    input->index = input->next;
    input->mailbox = rk_engine_address(rk_shard_engine(shard), &link->mailbox);
    if (input->expected & RK_EXPECT_NOTHING) /* found by another engine, or in a replay */
        rk_ring_credits_of(&ring->host)->host_found_damage = input->waits_turn = true;
    if (ring->shape.medium == RK_RING_TO_DEVICE)
        rk_ring_hand_to(ring, rk_engine_is_device(rk_shard_engine(shard)),
                        rk_input_credit(&shard->view, input));
}

static void rebind_route(const struct rk_link *link, struct rk_route *route)
{
    const struct rk_ring *ring = route->ring.owner;
    route->ring = rk_link_producer_view(link, ring);
    route->consumed = rk_ring_at_most(rk_ring_producer_credit(ring), route->tail);
    if (ring->shape.has_inline_record && !route->ring.has_inline_record)
        rk_ring_void_inline(&ring->host, route->tail);
}

static void rebind(struct rk_link *link)
{
    for (uint32_t at = 0; link->attached && at < rk_link_ring_count(link); at++) {
        if (link->spec.to)
            rebind_input(link, at, rk_link_find_input(link, at));
        if (link->spec.from)
            rebind_route(link, rk_link_find_route(link, at));
        rk_link_set_notifiers(link, at);
    }
    if (!link->spec.from)
        rk_link_alert(link); /* its sender then sees whether a kernel reads inline records */
}

void rk_actor_rebind_links(const rk_actor *actor)
{
    for (struct rk_link *link = actor->feeds; link; link = link->next_feed)
        rebind(link);
    for (struct rk_link *link = actor->readers; link; link = link->next_reader)
        rebind(link);
}
