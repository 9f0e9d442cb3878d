#include "graph/link.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/pages.h"
#include "graph/rings.h"

static int make_ring(struct rk_link *link, uint32_t index, struct rk_ring_shape shape)
{
    struct rk_ring *ring = &link->rings[index];
    int status = rk_ring_make(rk_link_runtime(&link->spec), shape, NULL, ring);
    if (status)
        return status;
    rk_bell_init(&ring->filled, NULL, NULL);
    rk_bell_init(&ring->drained, NULL, NULL);
    rk_link_hang_bells(link, index);
    if (shape.medium == RK_RING_TO_GPU)
        rk_ring_hand_to(ring, rk_actor_is_on_gpu(link->spec.to), RK_FIRST_POSITION);
    return 0;
}

static bool is_ordered(const rk_actor *actor)
{
    return actor && actor->spreader.pick == RK_PICK_IN_ORDER;
}

struct rk_route rk_link_route(struct rk_link *link, uint32_t producer, uint32_t consumer)
{
    const struct rk_link_spec *spec = &link->spec;
    const struct rk_ring *ring = &link->rings[producer * link->consumers + consumer];
    return (struct rk_route){ .ring = rk_link_producer_view(link, ring),
                              .tail = RK_FIRST_POSITION,
                              .consumed = RK_FIRST_POSITION,
                              .spreader = spec->to ? spec->to->spreader
                                                   : (struct rk_spreader){ .shards = 1 },
                              .shard = (uint16_t)consumer,
                              .port = (uint16_t)spec->from_port,
                              .origin = spec->origin,
                              .answers = spec->to || spec->origin,
                              .passes_turns = is_ordered(spec->from) };
}

struct rk_input rk_link_input(struct rk_link *link, uint32_t producer, uint32_t consumer)
{
    const struct rk_link_spec *spec = &link->spec;
    const struct rk_ring *ring = &link->rings[producer * link->consumers + consumer];
    int step = producer + 1 < link->producers ? 1 : -(int)producer;
    return (struct rk_input){ .ring = rk_link_consumer_view(link, ring),
                              .next = RK_FIRST_POSITION,
                              .index = RK_FIRST_POSITION,
                              .run_end = RK_FIRST_POSITION,
                              .extras = RK_HAS(RK_EXTRA_SENT),
                              .turn_step = (int16_t)(is_ordered(spec->from) ? step : 0),
                              .port = (uint8_t)spec->to_port,
                              .waits_turn = is_ordered(spec->from) && producer > 0 };
}

static void *grown(void *array, size_t count, size_t more, size_t each, int *status)
{
    void *larger = *status ? NULL : rk_alloc_lines((count + more) * each);
    if (!larger) {
        *status = -ENOMEM;
        return array;
    }
    if (count)
        memcpy(larger, array, count * each);
    free(array);
    return larger;
}

/* All the room comes first, so that a failure changes nothing. */
static int attach(struct rk_link *link)
{
    rk_actor *from = link->spec.from, *to = link->spec.to;
    int status = 0;
    for (uint32_t at = 0; from && at < link->producers; at++) {
        struct rk_node *node = from->members[at].node;
        node->routes = grown(node->routes, node->shard.route_count, link->consumers,
                             sizeof *node->routes, &status);
    }
    for (uint32_t at = 0; to && at < link->consumers; at++) {
        struct rk_node *node = to->members[at].node;
        node->inputs = grown(node->inputs, node->shard.input_count, link->producers,
                             sizeof *node->inputs, &status);
    }
    if (status)
        return status;

    for (uint32_t producer = 0; producer < link->producers; producer++)
        for (uint32_t consumer = 0; consumer < link->consumers; consumer++) {
            if (from) {
                struct rk_node *node = from->members[producer].node;
                node->routes[node->shard.route_count++] = rk_link_route(link, producer, consumer);
            }
            if (to) {
                struct rk_node *node = to->members[consumer].node;
                node->inputs[node->shard.input_count++] = rk_link_input(link, producer, consumer);
                node->shard.open_inputs += !link->spec.is_timer;
            }
        }
    if (from) {
        link->next_reader = from->readers;
        from->readers = link;
    }
    if (to) {
        link->next_feed = to->feeds;
        to->feeds = link;
    }
    link->attached = true;
    return 0;
}

static void free_link(struct rk_link *link)
{
    rk_runtime *runtime = rk_link_runtime(&link->spec);
    rk_identity_retire(link);
    for (uint32_t at = 0; at < rk_link_ring_count(link); at++)
        rk_ring_free(runtime, &link->rings[at]);
    rk_graph_free(runtime, &link->mailbox);
    if (link->waiter.fd >= 0)
        (void)close(link->waiter.fd); /* an eventfd has nothing to lose */
    runtime->origin_users[link->spec.origin]--;
    free(link->latency);
    free(link->arrivals);
    free(link);
}

int rk_link_open(const struct rk_link_spec *spec, struct rk_link **opened)
{
    rk_runtime *runtime = rk_link_runtime(spec);
    struct rk_ring_shape shape;
    int status = rk_ring_choose_shape(spec, &shape);
    if (status)
        return status;
    uint32_t producers = spec->from ? spec->from->spreader.shards : 1;
    uint32_t consumers = spec->to ? spec->to->spreader.shards : 1;
    struct rk_link *link =
        rk_alloc_lines(sizeof *link + sizeof *link->rings * producers * consumers);
    if (!link)
        return -ENOMEM;
    link->spec = *spec;
    link->opened_at = rk_now_ns();
    link->producers = producers;
    link->consumers = consumers;
    rk_waiter_init(&link->waiter, NULL);
    runtime->origin_users[spec->origin]++;

    if (!spec->to && (!(link->latency = rk_alloc_lines(sizeof *link->latency)) ||
                      !(link->arrivals = rk_alloc_lines(sizeof *link->arrivals))))
        status = -ENOMEM;
    for (uint32_t at = 0; !status && at < rk_link_ring_count(link); at++)
        status = make_ring(link, at, shape);
    if (!status)
        status = attach(link);
    if (status)
        free_link(link);
    else
        *opened = link;
    return status;
}

static bool has_ring(const struct rk_link *link, const struct rk_ring_view *ring)
{
    return (uintptr_t)ring->owner - (uintptr_t)link->rings <
           rk_link_ring_count(link) * sizeof *link->rings;
}

int rk_link_add_mailbox(struct rk_link *link)
{
    const rk_actor *to = link->spec.to;
    size_t bytes = RK_ROUND_UP(RK_MAX(to->type->params.size, 1), 16);
    int status = rk_graph_map(to->runtime, bytes, true, &link->mailbox);
    for (uint32_t shard = 0; !status && shard < link->consumers; shard++) {
        struct rk_node *node = to->members[shard].node;
        for (uint32_t at = 0; at < node->shard.input_count; at++)
            if (has_ring(link, &node->inputs[at].ring))
                node->inputs[at].mailbox =
                    rk_actor_is_on_gpu(to) ? link->mailbox.native : link->mailbox.host;
    }
    return status;
}

void rk_link_detach(struct rk_link *link)
{
    for (uint32_t shard = 0; link->attached && link->spec.from && shard < link->producers;
         shard++) {
        struct rk_node *node = link->spec.from->members[shard].node;
        uint32_t kept = 0;
        for (uint32_t at = 0; at < node->shard.route_count; at++)
            if (!has_ring(link, &node->routes[at].ring))
                node->routes[kept++] = node->routes[at];
        node->shard.route_count = kept;
    }
    for (uint32_t shard = 0; link->attached && link->spec.to && shard < link->consumers; shard++) {
        struct rk_node *node = link->spec.to->members[shard].node;
        uint32_t kept = 0;
        for (uint32_t at = 0; at < node->shard.input_count; at++)
            if (!has_ring(link, &node->inputs[at].ring))
                node->inputs[kept++] = node->inputs[at];
        node->shard.input_count = kept;
    }
    link->attached = false;
}

uint64_t rk_link_messages(const struct rk_link *link)
{
    uint64_t messages = 0;
    for (uint32_t at = 0; at < rk_link_ring_count(link); at++) {
        uint64_t records = rk_ring_index(&link->rings[at]) - RK_FIRST_POSITION;
        uint64_t controls = rk_load_relaxed(link->rings[at].host.controls); /* only counted */
        messages += records - RK_MIN(controls, records);
    }
    return messages;
}

uint64_t rk_link_offered(const struct rk_link *link)
{
    uint64_t dropped = rk_load_relaxed(&link->dropped); /* only counted */
    return dropped + rk_link_messages(link);
}

void rk_link_close(struct rk_link *link)
{
    rk_actor *from = link->spec.from, *to = link->spec.to;
    rk_link_detach(link);
    if (link->handle || link->pins)
        return;
    if (from) {
        struct rk_link **place = &from->readers;
        while (*place != link)
            place = &(*place)->next_reader;
        *place = link->next_reader;
    }
    if (to) {
        struct rk_link **place = &to->feeds;
        while (*place != link)
            place = &(*place)->next_feed;
        *place = link->next_feed;
        to->past_offered += rk_link_offered(link);
        to->past_dropped += link->dropped;
    } else if (from && from->past_latency) {
        rk_histogram_add(from->past_latency, link->latency);
    } else if (from) {
        from->past_latency = link->latency;
        link->latency = NULL;
    }
    free_link(link);
}

static bool is_read_out(const struct rk_link *link)
{
    for (uint32_t at = 0; at < rk_link_ring_count(link); at++)
        if (rk_ring_consumed(&link->rings[at]) != rk_ring_index(&link->rings[at]))
            return false;
    return true;
}

void rk_links_reclaim(rk_runtime *runtime)
{
    for (uint32_t id = 0; id < runtime->actor_count; id++)
        for (struct rk_link *link = runtime->actors[id]->feeds, *next; link; link = next) {
            next = link->next_feed;
            if (!link->handle && (!link->attached || (!link->spec.from && is_read_out(link))))
                rk_link_close(link);
        }
}
