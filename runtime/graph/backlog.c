#include "graph/backlog.h"

#include "graph/rings.h"
#include "graph/shard_memory.h"

uint32_t rk_backlog_ports_of(const struct rk_type *type)
{
    uint32_t ports = 0;
    for (uint32_t port = 0; port < RK_MAX_PORTS; port++)
        if (type->out[port].name && strcmp(type->out[port].name, "rk_none") != 0)
            ports |= 1u << port;
    return ports;
}

static int provide(rk_actor *actor, struct rk_shard *shard, uint32_t port)
{
    struct rk_backlog *backlog = &shard->view.backlogs[port];
    struct rk_ring_shape usual;
    int status = rk_ring_choose_shape(&(struct rk_link_spec){ .from = actor, .from_port = port },
                                      RK_RING_FOR_HOST, &usual);
    if (status)
        return status;
    uint32_t stride = rk_dead_record_stride(usual.stride);
    status = rk_engines_allocate(&actor->runtime->engines, (size_t)usual.capacity * stride,
                                 rk_shard_engine(shard), &shard->backlogs[port]);
    if (status)
        return status;
    backlog->capacity = usual.capacity;
    backlog->stride = stride;
    rk_shard_point_at_memory(actor, shard);
    return 0;
}

int rk_backlogs_provide(rk_actor *actor)
{
    int status = 0;
    if (actor->spreader.pick == RK_PICK_IN_ORDER) /* it refuses a reader that comes late */
        return 0;
    for (struct rk_shard *shard = actor->shards; shard < actor->shards + actor->spreader.shards;
         shard++)
        for (uint32_t port = 0; !status && port < RK_MAX_PORTS; port++)
            if ((shard->view.unread_ports >> port & 1) && !shard->backlogs[port].bytes)
                status = provide(actor, shard, port);
    return status;
}

/* The oldest outputs of one shard that the link takes. A receiver with `replies_to` takes none, as
 * nothing says whose they are. */
static uint32_t count_taken(const struct rk_link *link, uint32_t producer, uint32_t capacity)
{
    const struct rk_shard_view *view = &link->spec.from->shards[producer].view;
    return link->spec.origin
               ? 0
               : RK_MIN(rk_backlog_kept(&view->backlogs[link->spec.from_port]), capacity);
}

/* As if a message had just led to this one output. */
static void route_entry(struct rk_route *route, const struct rk_dead_record *entry)
{
    const uint64_t extras[RK_EXTRA_COUNT] = {
        [RK_EXTRA_TAG] = entry->tag, [RK_EXTRA_TIME] = (uint64_t)entry->time
    };
    const rk_envelope output = { entry->key, entry->length, entry->port };
    const uint32_t mark =
        (entry->tag ? RK_HAS(RK_EXTRA_TAG) : 0) | (entry->time ? RK_HAS(RK_EXTRA_TIME) : 0);
    const struct rk_outcome outcome = { { entry->key, 0, mark }, 1, &output, route->ordinal++ };
    rk_envelope record;
    if (!rk_route_record(route, &outcome, 0, &record))
        return;
    rk_copy_message(rk_payload(&route->ring, route->tail), entry + 1, rk_payload_length(record));
    rk_ring_append(route, record, extras);
}

/* The ring may lie in device memory, so it is made from a copy on the host. */
int rk_backlog_make_ring(struct rk_link *link, uint32_t index, struct rk_ring_shape shape)
{
    rk_runtime *runtime = rk_link_runtime(&link->spec);
    const uint32_t producer = index / link->consumers;
    const uint32_t count = link->spec.from ? count_taken(link, producer, shape.capacity) : 0;
    if (!count)
        return rk_ring_make(runtime, shape, rk_link_ends(link, index), NULL, &link->rings[index]);
    struct rk_ring copy = { 0 };
    int status =
        rk_ring_make(runtime, (struct rk_ring_shape){ .capacity = count, .stride = shape.stride },
                     RK_RING_FOR_HOST, NULL, &copy);
    if (status)
        return status;

    const struct rk_shard *shard = &link->spec.from->shards[producer];
    const struct rk_backlog backlog = rk_shard_backlog(shard, link->spec.from_port);
    struct rk_route route = rk_link_route(link, producer, index % link->consumers);
    route.ring = copy.host;
    for (uint32_t at = 0; at < count; at++)
        route_entry(&route, rk_backlog_entry(&backlog, at));
    if (shard->view.ended)
        rk_ring_append(&route, (rk_envelope){ .mark = RK_RECORD_END }, NULL);
    const struct rk_ring_contents contents = { &copy.host, RK_FIRST_POSITION, RK_FIRST_POSITION,
                                               route.tail, route.controls };
    status =
        rk_ring_make(runtime, shape, rk_link_ends(link, index), &contents, &link->rings[index]);
    rk_ring_free(&copy);
    return status;
}

void rk_backlogs_hand_over(struct rk_link *link)
{
    rk_actor *actor = link->spec.from;
    const uint32_t port = link->spec.from_port;
    for (uint32_t producer = 0; actor && producer < link->producers; producer++) {
        struct rk_shard *shard = &actor->shards[producer];
        struct rk_shard_view *view = &shard->view;
        const uint32_t taken = count_taken(link, producer, link->rings->shape.capacity);
        for (uint32_t at = producer * link->consumers;
             taken && at < (producer + 1) * link->consumers; at++) {
            struct rk_route *route = rk_link_find_route(link, at);
            route->tail = rk_ring_index(&link->rings[at]);
            route->controls = *link->rings[at].host.controls;
            route->ordinal = taken;
        }
        rk_backlog_count_missed(actor, view->backlogs[port].made - taken);
        view->unread_ports &= ~(1u << port);
        view->backlogs[port] = (struct rk_backlog){ 0 };
        rk_memory_free(&shard->backlogs[port]);
    }
}

void rk_backlog_count_missed(rk_actor *actor, uint64_t outputs)
{
    rk_actor_count_outside_drops(actor, outputs);
    actor->missed_outputs += outputs;
}
