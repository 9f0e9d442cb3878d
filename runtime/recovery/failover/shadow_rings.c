/* The rings of a takeover: frozen, shadowed, and then published. */
#include <stdlib.h>

#include "base/pages.h"
#include "recovery/failover/failover.h"
#include "ring/backup.h"

static uint64_t later_of(uint64_t one, uint64_t other)
{
    return rk_records_between(one, other) ? other : one;
}

static struct rk_recovering_shard *recovering_of(const struct rk_takeover *takeover,
                                                 const rk_actor *actor,
                                                 const struct rk_shard *shard)
{
    if (!actor || !rk_shard_is_lost(takeover, shard))
        return NULL;
    struct rk_recovering_shard *recovering = takeover->shards + actor->recovery->first_recovering;
    while (recovering->shard != shard)
        recovering++;
    return recovering;
}

static void freeze(const struct rk_takeover *takeover, struct rk_link *link, uint32_t at,
                   struct rk_shadow_ring *shadow)
{
    shadow->link = link;
    shadow->real = &link->rings[at];
    shadow->producer = recovering_of(takeover, link->spec.from, rk_link_producer(link, at));
    shadow->consumer = recovering_of(takeover, link->spec.to, rk_link_consumer(link, at));
    shadow->route = shadow->producer ? rk_link_find_route(link, at) : NULL;
    shadow->input = rk_link_find_input(link, at);
    shadow->ended_before = shadow->producer && rk_recovering_view(shadow->producer)->ended;
    if (!link->spec.to)
        rk_ring_freeze(shadow->real);
    shadow->owed = shadow->index = rk_link_index(link, at);
    if (!link->spec.to) { /* an inline record can be ahead of the index; its tag says how far */
        uint64_t header = rk_load_acquire(shadow->real->host.doorbell + RK_DOORBELL_HEADER);
        int32_t ahead = (int32_t)((uint32_t)(header >> 32) - (uint32_t)shadow->index);
        shadow->owed += (uint64_t)RK_MAX(ahead, 0);
    }
}

/* The kernel may still be at work. So the room and the input that the replay gets are read after
 * every index, and are enough for all that those show. A sender's index comes after its inline
 * record, which the kernel may have answered; its stamp comes before. */
static void read_room_and_input(struct rk_shadow_ring *shadow)
{
    if (!shadow->producer) {
        shadow->consumed = rk_ring_disown_device(shadow->real);
        if (!shadow->link->spec.from)
            shadow->index = rk_ring_find_end(&shadow->real->host, shadow->index);
        return;
    }
    shadow->consumed = rk_ring_is_bound_by_release(shadow->real->shape)
                           ? rk_ring_released(shadow->real)
                           : rk_ring_consumed(shadow->real);
    /* No replay could reach a position that a client has made up. It is cut off for that. */
    const uint64_t least = shadow->index - shadow->real->host.capacity - 1;
    struct rk_client *client = shadow->link->client;
    const bool is_made_up =
        client && client->is_open && shadow->consumed - least > shadow->owed - least;
    if (is_made_up)
        client->has_diverged = true;
    shadow->is_abandoned = is_made_up || rk_link_is_abandoned(shadow->link);
    if (shadow->is_abandoned)
        shadow->consumed = shadow->index + RK_FAR_AHEAD;
}

/* Counts the lost shards' rings, and freezes them once the array of shadow rings has been
 * allocated. */
static void list_link(struct rk_takeover *takeover, struct rk_link *link)
{
    for (uint32_t at = 0; link->attached && at < rk_link_ring_count(link); at++) {
        if (!rk_shard_is_lost(takeover, rk_link_producer(link, at)) &&
            !rk_shard_is_lost(takeover, rk_link_consumer(link, at)))
            continue;
        if (takeover->rings)
            freeze(takeover, link, at, &takeover->rings[takeover->ring_count]);
        takeover->ring_count++;
    }
}

static void list_links(struct rk_takeover *takeover)
{
    const rk_runtime *runtime = takeover->runtime;
    takeover->ring_count = 0;
    for (uint32_t id = 0; id < runtime->actor_count; id++) {
        const rk_actor *actor = runtime->actors[id];
        for (struct rk_link *link = actor->feeds; link; link = link->next_feed)
            list_link(takeover, link);
        for (struct rk_link *link = actor->readers; link; link = link->next_reader)
            if (!link->spec.to)
                list_link(takeover, link);
    }
}

int rk_shadow_rings_freeze(struct rk_takeover *takeover)
{
    list_links(takeover);
    takeover->rings = rk_alloc_lines(takeover->ring_count * sizeof *takeover->rings);
    if (!takeover->rings) {
        takeover->ring_count = 0;
        return -ENOMEM;
    }
    list_links(takeover);
    for (size_t at = 0; at < takeover->ring_count; at++)
        read_room_and_input(&takeover->rings[at]);
    return 0;
}

/* Nothing follows an end, so its slot stays as it is. */
bool rk_shadow_ring_has_end(const struct rk_shadow_ring *shadow)
{
    const struct rk_ring_view *ring = &shadow->real->host;
    uint32_t mark = rk_ring_mark(&ring->envelopes[rk_slot(ring, shadow->index - 1)]);
    return (mark & RK_MARK_KIND) == RK_RECORD_END;
}

/* The sender does not touch its mailbox while a record that points there is retained. */
static int copy_mailbox(struct rk_shadow_ring *shadow)
{
    const struct rk_ring_view *ring = &shadow->ring.host;
    const struct rk_memory *mailbox = &shadow->link->mailbox;
    const struct rk_backup *backup = shadow->real->backup;
    for (uint64_t at = shadow->first; mailbox->bytes && rk_records_between(at, shadow->index); at++)
        if ((ring->envelopes[rk_slot(ring, at)].mark & RK_MARK_KIND) == RK_RECORD_PARAMS) {
            if (!(shadow->mailbox = rk_alloc_lines(mailbox->bytes)))
                return -ENOMEM;
            memcpy(shadow->mailbox, backup ? backup->params : mailbox->host,
                   shadow->link->spec.to->type->params.size);
            break;
        }
    return 0;
}

/* Of a client's ring, only the stamps say which slots hold records. */
static struct rk_ring_view find_records(struct rk_shadow_ring *shadow)
{
    struct rk_ring *real = shadow->real;
    if (real->backup) {
        rk_backup_finish(real, shadow->input->next);
        shadow->index = real->backup->end;
        return real->backup->records;
    }
    if (rk_link_is_untrusted(shadow->link))
        shadow->index = rk_ring_find_end(&real->host, shadow->input->next);
    return real->host_mirror ? rk_ring_view_at(real, real->host_mirror) : real->host;
}

/* The slots for as many records as the ring has been able to hold, if that is over its capacity. */
static uint32_t slots_to_keep(const struct rk_ring *ring)
{
    return rk_ring_is_bound_by_release(ring->shape) ? ring->host.mask + 1 : ring->shape.least_slots;
}

/* Its consumer may be on a GPU that goes on. */
static int make_successor(const struct rk_takeover *takeover, struct rk_shadow_ring *shadow)
{
    const struct rk_link *link = shadow->link;
    const uint32_t at = (uint32_t)(shadow->real - link->rings);
    const struct rk_ring_ends ends = { takeover->heir, shadow->consumer
                                                           ? takeover->heir
                                                           : rk_link_ends(link, at).consumer };
    struct rk_ring_shape shape = rk_ring_successor_shape(shadow->real->shape);
    int status = link->spec.to ? rk_ring_choose_shape(&link->spec, ends, &shape) : 0;
    shape.least_slots = slots_to_keep(shadow->real);
    if (link->client)
        shadow->successor.shared = rk_client_successor(link->client, at);
    if (!status)
        status = rk_ring_make(takeover->runtime, shape, ends, NULL, &shadow->successor);
    if (!status && link->client)
        rk_client_prepare_notifiers(link->client, &shadow->successor);
    return status;
}

/* A consumer may be ahead of its producer's tail. It then waits, while the producer writes again
 * what it has read already; so a shadow ring is read by its index, as if a kernel wrote it. */
static int make_shadow(const struct rk_takeover *takeover, struct rk_shadow_ring *shadow)
{
    const struct rk_ring *real = shadow->real;
    const struct rk_ring_view source = find_records(shadow);
    uint64_t tail = shadow->route ? shadow->route->tail : shadow->index;
    uint64_t next = shadow->consumer ? shadow->input->next : tail;
    struct rk_ring_shape shape = { .capacity = shadow->route
                                                   ? shadow->route->ring.capacity
                                                   : RK_MAX(rk_records_between(next, tail), 1),
                                   .stride = real->shape.stride,
                                   .least_slots = slots_to_keep(real) };
    int status = shadow->producer ? make_successor(takeover, shadow) : 0;

    shadow->first = next;
    struct rk_ring_contents contents = { &source, shadow->consumer ? next : shadow->consumed, next,
                                         tail, 0 };
    if (!status)
        status = rk_ring_make(takeover->runtime, shape, RK_RING_FOR_HOST, &contents, &shadow->ring);
    shadow->ring.host.medium = RK_RING_FROM_DEVICE;
    return status || shadow->producer ? status : copy_mailbox(shadow);
}

int rk_shadow_rings_make(struct rk_takeover *takeover)
{
    int status = 0;
    for (size_t at = 0; !status && at < takeover->ring_count; at++)
        status = make_shadow(takeover, &takeover->rings[at]);
    return status;
}

void rk_shadow_rings_enter(const struct rk_takeover *takeover)
{
    for (size_t at = 0; at < takeover->ring_count; at++) {
        const struct rk_shadow_ring *shadow = &takeover->rings[at];
        if (shadow->producer) {
            shadow->route->ring = shadow->ring.host;
            shadow->route->consumed =
                rk_ring_at_most(*shadow->ring.host.consumed, shadow->route->tail);
        }
        if (shadow->consumer) {
            shadow->input->ring = shadow->ring.host;
            shadow->input->index = shadow->input->next;
            shadow->input->mailbox = shadow->mailbox;
        }
    }
}

/* A client's replies depend on messages that it may have changed, so only it is cut off. */
static void note_divergence(const struct rk_shadow_ring *shadow)
{
    if (shadow->link->client && shadow->route->origin)
        shadow->link->client->has_diverged = true;
    else
        shadow->producer->diverged = true;
}

/* What the GPU had published stands, and the replay only adds to it. */
static void fill_successor(struct rk_shadow_ring *shadow, bool replays)
{
    const struct rk_ring_view *successor = &shadow->successor.host;
    struct rk_route *route = shadow->route;
    if (shadow->is_abandoned) {
        route->tail = later_of(route->tail, shadow->index);
        rk_ring_set_positions(successor, shadow->consumed, route->tail, route->controls);
        return;
    }
    uint64_t next = shadow->input ? shadow->input->next : shadow->consumed;
    uint64_t published = shadow->consumer ? next : shadow->index;
    bool has_end = !shadow->consumer && rk_shadow_ring_has_end(shadow);
    if (replays && (has_end ? route->tail != published
                            : rk_records_between(route->tail, later_of(published, next))))
        note_divergence(shadow);
    if (shadow->producer->has_skipped && !route->origin) /* it had outputs of those messages */
        shadow->producer->diverged = true;
    route->tail = has_end ? published : later_of(route->tail, published);
    next = rk_records_between(route->tail, next) ? route->tail : next;

    const rk_actor *to = shadow->link->spec.to;
    uint32_t shard = (uint32_t)(shadow->real - shadow->link->rings) % shadow->link->consumers;
    uint64_t credit = to ? rk_input_credit(&to->shards[shard].view, shadow->input) : next;
    rk_ring_set_positions(successor, credit, route->tail, route->controls);
    /* An end is kept even if it has been read, so that the producer sees it and adds no other. */
    rk_ring_copy_records(successor, &shadow->real->host, next - (has_end && next == published),
                         published);
    rk_ring_copy_records(successor, &shadow->ring.host, later_of(next, published), route->tail);
    if (shadow->end_is_taken)
        successor->envelopes[rk_slot(successor, route->tail - 1)].mark =
            RK_RECORD_END | rk_lap_stamp(successor, route->tail - 1);
}

void rk_shadow_rings_publish(const struct rk_takeover *takeover)
{
    bool replays = takeover->runtime->setup.opts.recovery == RK_RECOVERY_FAILOVER;
    for (size_t at = 0; at < takeover->ring_count; at++) {
        struct rk_shadow_ring *shadow = &takeover->rings[at];
        if (shadow->consumer) {
            struct rk_clock *clock = &rk_recovering_view(shadow->consumer)->clock;
            clock->holder = clock->holder == &shadow->ring ? shadow->real : clock->holder;
            shadow->input->ring.owner = shadow->real;
            if (!shadow->producer && shadow->real->shape.joins_devices)
                rk_ring_leave_to_host(
                    shadow->real,
                    rk_input_credit(rk_recovering_view(shadow->consumer), shadow->input));
        }
        if (!shadow->producer)
            continue;
        shadow->route->ring.owner = shadow->real;
        fill_successor(shadow, replays);
        if (shadow->link->spec.to)
            rk_ring_swap(shadow->real, &shadow->successor);
        else
            rk_ring_replace(shadow->real, &shadow->successor);
    }
}

void rk_shadow_rings_free(const struct rk_takeover *takeover)
{
    for (size_t at = 0; at < takeover->ring_count; at++) {
        rk_ring_free(&takeover->rings[at].ring);
        rk_ring_free(&takeover->rings[at].successor);
        free(takeover->rings[at].mailbox);
    }
    free(takeover->rings);
}
