#include "graph/link.h"

#include <stdlib.h>

#include "base/pages.h"
#include "graph/backlog.h"
#include "graph/rings.h"
#include "ring/backup.h"
#include "ring/handover.h"

static int make_ring(struct rk_link *link, uint32_t index)
{
    struct rk_ring *ring = &link->rings[index];
    const struct rk_ring_ends ends = rk_link_ends(link, index);
    struct rk_ring_shape shape;
    int status = rk_ring_choose_shape(&link->spec, ends, &shape);
    if (!status)
        status = rk_backlog_make_ring(link, index, shape);
    if (status)
        return status;
    if (rk_ring_has_seals(shape) &&
        rk_backup_make(ring, link->mailbox.host, link->spec.to->type->params.size))
        return rk_fail(-ENOMEM, "out of memory for the backup of a client's ring");
    ring->link = link;
    rk_link_set_notifiers(link, index);
    if (shape.medium == RK_RING_TO_DEVICE)
        rk_ring_hand_to(ring, rk_engine_is_device(ends.consumer), RK_FIRST_POSITION);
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
    const bool is_untrusted = rk_link_is_untrusted(link);
    int step = producer + 1 < link->producers ? 1 : -(int)producer;
    return (struct rk_input){
        .ring = rk_link_consumer_view(link, ring),
        .next = RK_FIRST_POSITION,
        .index = RK_FIRST_POSITION,
        .run_end = RK_FIRST_POSITION,
        .held_at = RK_FIRST_POSITION,
        .expected = RK_HAS(RK_EXTRA_SENT) | (is_untrusted ? RK_EXPECT_ANYTHING : 0),
        .mailbox = rk_engine_address(rk_link_ends(link, consumer).consumer, &link->mailbox),
        .is_untrusted = is_untrusted,
        .origin = spec->origin,
        .turn_step = (int16_t)(is_ordered(spec->from) ? step : 0),
        .port = (uint8_t)spec->to_port,
        .waits_turn = is_ordered(spec->from) && producer > 0,
        .continues_link = producer > 0,
        .brings_only_watermarks = spec->from,
        .is_timer = spec->is_timer
    };
}

/* An array has room for the least power of two that is no less than its count. */
static size_t room_for(size_t count)
{
    return count <= 1 ? count : (size_t)2 << (63 - __builtin_clzll(count - 1));
}

static void *grown(void *array, size_t count, size_t more, size_t each, int *status)
{
    if (*status || count + more <= room_for(count))
        return array;
    void *larger = rk_alloc_lines(room_for(count + more) * each);
    if (!larger) {
        *status = -ENOMEM;
        return array;
    }
    if (count)
        memcpy(larger, array, count * each);
    free(array);
    return larger;
}

static void enlist(struct rk_link *link)
{
    rk_actor *from = link->spec.from, *to = link->spec.to;
    if (from && (link->next_reader = from->readers))
        link->next_reader->reader_place = &link->next_reader;
    if (from)
        *(link->reader_place = &from->readers) = link;
    if (to && (link->next_feed = to->feeds))
        link->next_feed->feed_place = &link->next_feed;
    if (to)
        *(link->feed_place = &to->feeds) = link;
}

static void delist(const struct rk_link *link)
{
    if (link->spec.from && (*link->reader_place = link->next_reader))
        link->next_reader->reader_place = link->reader_place;
    if (link->spec.to && (*link->feed_place = link->next_feed))
        link->next_feed->feed_place = link->feed_place;
}

/* All the room comes first, so that a failure changes nothing. */
static int attach(struct rk_link *link)
{
    rk_actor *from = link->spec.from, *to = link->spec.to;
    int status = 0;
    for (uint32_t at = 0; from && at < link->producers; at++) {
        struct rk_shard *shard = &from->shards[at];
        shard->routes = grown(shard->routes, shard->view.route_count, link->consumers,
                              sizeof *shard->routes, &status);
    }
    for (uint32_t at = 0; to && at < link->consumers; at++) {
        struct rk_shard *shard = &to->shards[at];
        shard->inputs = grown(shard->inputs, shard->view.input_count, link->producers,
                              sizeof *shard->inputs, &status);
    }
    if (status)
        return status;

    for (uint32_t producer = 0; producer < link->producers; producer++)
        for (uint32_t consumer = 0; consumer < link->consumers; consumer++) {
            if (from) {
                struct rk_shard *shard = &from->shards[producer];
                shard->routes[shard->view.route_count++] = rk_link_route(link, producer, consumer);
            }
            if (to) {
                struct rk_shard *shard = &to->shards[consumer];
                shard->inputs[shard->view.input_count++] = rk_link_input(link, producer, consumer);
                shard->view.open_inputs += rk_link_brings_end(link);
            }
        }
    enlist(link);
    link->attached = true;
    return 0;
}

static void free_link(struct rk_link *link)
{
    rk_runtime *runtime = rk_link_runtime(&link->spec);
    rk_identity_retire(link);
    for (uint32_t at = 0; at < rk_link_ring_count(link); at++)
        rk_ring_free(&link->rings[at]);
    rk_memory_free(&link->mailbox);
    rk_client_free(link->client);
    rk_waiter_close_fd(&link->waiter);
    runtime->origin_users[link->spec.origin]--;
    free(link->reception);
    free(link->flow);
    free(link);
}

int rk_link_open(const struct rk_link_spec *spec, struct rk_link **opened)
{
    rk_runtime *runtime = rk_link_runtime(spec);
    struct rk_ring_shape shape;
    int status = rk_ring_choose_shape(spec, RK_RING_FOR_HOST, &shape); /* that of a handle's */
    if (!status && spec->to && runtime->started)
        status = rk_backlogs_provide(spec->to);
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

    if (spec->is_for_client)
        status = rk_client_make(link, shape);
    for (uint32_t at = 0; !status && at < rk_link_ring_count(link); at++)
        status = make_ring(link, at);
    if (!status)
        status = attach(link);
    if (status) {
        free_link(link);
        return status;
    }
    rk_backlogs_hand_over(link);
    *opened = link;
    return 0;
}

int rk_link_add_mailbox(struct rk_link *link)
{
    rk_actor *to = link->spec.to;
    int status = rk_engines_allocate(&to->runtime->engines, rk_mailbox_bytes(to->type),
                                     rk_shard_engine(to->shards), &link->mailbox);
    if (!status && (status = rk_actor_expose(to, &link->mailbox)))
        rk_memory_free(&link->mailbox);
    for (uint32_t at = 0; !status && link->attached && at < link->consumers; at++)
        rk_link_find_input(link, at)->mailbox =
            rk_engine_address(rk_shard_engine(&to->shards[at]), &link->mailbox);
    return status;
}

int rk_link_expose(struct rk_link *link, uint32_t ring, struct rk_engine *engine)
{
    if (link->client)
        return rk_client_expose(link, engine);
    int status = rk_memory_expose(&link->mailbox, engine);
    return status ? status : rk_memory_expose(&link->rings[ring].shared, engine);
}

static bool is_attached(const struct rk_ring_view *ring)
{
    return ((const struct rk_link *)ring->owner->link)->attached;
}

void rk_actor_drop_detached_rings(rk_actor *actor)
{
    for (struct rk_shard *shard = actor->shards; shard < actor->shards + actor->spreader.shards;
         shard++) {
        uint32_t routes = 0, inputs = 0;
        for (uint32_t at = 0; at < shard->view.route_count; at++)
            if (is_attached(&shard->routes[at].ring))
                shard->routes[routes++] = shard->routes[at];
        for (uint32_t at = 0; at < shard->view.input_count; at++)
            if (is_attached(&shard->inputs[at].ring))
                shard->inputs[inputs++] = shard->inputs[at];
        shard->view.route_count = routes;
        shard->view.input_count = inputs;
    }
}

void rk_link_mark_detached(struct rk_link *link)
{
    link->attached = false;
    rk_link_actor(&link->spec)->has_closed_links = true;
}

void rk_link_detach(struct rk_link *link)
{
    if (!link->attached)
        return;
    rk_link_mark_detached(link);
    if (link->spec.from)
        rk_actor_drop_detached_rings(link->spec.from);
    if (link->spec.to)
        rk_actor_drop_detached_rings(link->spec.to);
}

uint64_t rk_link_index(const struct rk_link *link, uint32_t at)
{
    const struct rk_ring *ring = &link->rings[at];
    const uint64_t index = rk_ring_index(ring);
    if (!rk_link_is_untrusted(link))
        return index;
    if (!link->client->is_open || rk_ring_is_damaged(ring))
        return link->client->positions[at];
    const uint64_t consumed = rk_ring_consumed(ring);
    return index - consumed <= ring->host.mask ? index : consumed;
}

uint64_t rk_link_messages(const struct rk_link *link)
{
    uint64_t messages = 0;
    for (uint32_t at = 0; at < rk_link_ring_count(link); at++) {
        uint64_t records = rk_link_index(link, at) - RK_FIRST_POSITION;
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
    rk_actor *to = link->spec.to;
    rk_link_detach(link);
    if (rk_link_is_in_use(link))
        return;
    delist(link);
    if (to) {
        to->past_offered += rk_link_offered(link);
        to->past_dropped += link->dropped;
    }
    free_link(link);
}

bool rk_link_is_read_out(const struct rk_link *link)
{
    for (uint32_t at = 0; at < rk_link_ring_count(link); at++)
        if ((int64_t)(rk_link_index(link, at) - rk_ring_consumed(&link->rings[at])) > 0)
            return false;
    return true;
}

void rk_link_alert(struct rk_link *link)
{
    /* Pairs with the acquire in rk_sender_check(). */
    rk_store_release(&link->attention, link->attention + RK_LINK_ALERT);
    rk_close_all_cursors();
    if (link->client)
        rk_client_post_notice(link);
}

void rk_link_refuse(struct rk_link *link, uint32_t why)
{
    rk_store_release(&link->attention, link->attention | why); /* as in rk_link_alert() */
    rk_close_all_cursors();
    if (link->client)
        rk_client_post_notice(link);
    rk_waiter_wake(&link->waiter);
}

static void wake_handle(struct rk_link *link)
{
    if (!rk_link_is_open(link))
        return;
    rk_link_alert(link);
    rk_waiter_wake(&link->waiter);
}

void rk_actor_wake_handles(const rk_actor *actor)
{
    for (struct rk_link *link = actor->feeds; link; link = link->next_feed)
        wake_handle(link);
    for (struct rk_link *link = actor->readers; link; link = link->next_reader)
        wake_handle(link);
}

/* The producer's end of a ring, as its last user left it. */
static struct rk_route route_as_left(struct rk_link *link, uint32_t consumer)
{
    struct rk_route route = rk_link_route(link, 0, consumer);
    route.tail = rk_ring_index(&link->rings[consumer]);
    route.consumed = rk_ring_credit(&route.ring);
    route.controls = *route.ring.controls;
    return route;
}

bool rk_link_send_control(struct rk_link *link, rk_envelope record)
{
    for (uint32_t at = 0; record.mark != RK_RECORD_END && at < link->consumers; at++) {
        const struct rk_route route = route_as_left(link, at);
        if (!rk_room(&route.ring, route.tail, route.consumed))
            return false;
    }
    for (uint32_t at = 0; at < link->consumers; at++) {
        struct rk_route route = route_as_left(link, at);
        rk_ring_append(&route, record, NULL);
        rk_ring_publish(&route, 1);
    }
    return true;
}

void rk_link_send_end(struct rk_link *link)
{
    if (link->attached && !link->has_end)
        link->has_end = rk_link_send_control(link, (rk_envelope){ .mark = RK_RECORD_END });
    link->spec.to->has_closed_links = true;
}
