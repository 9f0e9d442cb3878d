/* The rings of a takeover: frozen, drafted, and then published. */
#include <stdlib.h>

#include "base/pages.h"
#include "graph/failover/failover.h"

static uint64_t later_of(uint64_t one, uint64_t other)
{
    return rk_records_between(one, other) ? other : one;
}

static struct rk_player *player_of(const struct rk_takeover *takeover, const rk_actor *actor,
                                   uint32_t shard)
{
    return rk_actor_is_on_gpu(actor) ? &takeover->players[actor->first_player + shard] : NULL;
}

static void freeze(const struct rk_takeover *takeover, struct rk_link *link, uint32_t at,
                   struct rk_draft *draft)
{
    draft->link = link;
    draft->real = &link->rings[at];
    draft->producer = player_of(takeover, link->spec.from, at / link->consumers);
    draft->consumer = player_of(takeover, link->spec.to, at % link->consumers);
    draft->route = draft->producer ? rk_link_find_route(link, at) : NULL;
    draft->input = rk_link_find_input(link, at);
    draft->ended_before = draft->producer && draft->producer->member->node->shard.ended;
    if (!link->spec.to)
        rk_ring_freeze(draft->real);
    draft->owed = draft->index = rk_ring_index(draft->real);
    if (!link->spec.to) { /* a copy can be ahead of the index; its tag says how far */
        uint64_t header = rk_load_acquire(draft->real->host.doorbell + RK_DOORBELL_HEADER);
        int32_t ahead = (int32_t)((uint32_t)(header >> 32) - (uint32_t)draft->index);
        draft->owed += (uint64_t)RK_MAX(ahead, 0);
    }
}

/* The kernel may still be at work. So the room and the input that the replay gets are read after
 * every index, and are enough for all that those show. A sender's index comes after the doorbell's
 * copy, which the kernel may have answered; its stamp comes before. */
static void read_room_and_input(struct rk_draft *draft)
{
    const struct rk_ring_view *ring = &draft->real->host;
    if (draft->producer) {
        draft->consumed = rk_ring_consumed(draft->real);
        return;
    }
    draft->consumed = rk_ring_disown_kernel(draft->real);
    while ((rk_ring_mark(&ring->envelopes[rk_slot(ring, draft->index)]) & RK_MARK_LAP) ==
           rk_lap_stamp(ring, draft->index))
        draft->index++;
}

/* Counts the link's rings, and freezes them if there are drafts for them yet. */
static void list_link(struct rk_takeover *takeover, struct rk_link *link)
{
    for (uint32_t at = 0; link->attached && at < rk_link_ring_count(link); at++) {
        if (takeover->drafts)
            freeze(takeover, link, at, &takeover->drafts[takeover->draft_count]);
        takeover->draft_count++;
    }
}

static void list_links(struct rk_takeover *takeover)
{
    const rk_runtime *runtime = takeover->runtime;
    takeover->draft_count = 0;
    for (uint32_t id = 0; id < runtime->actor_count; id++) {
        const rk_actor *actor = runtime->actors[id];
        if (!rk_actor_is_on_gpu(actor))
            continue;
        for (struct rk_link *link = actor->feeds; link; link = link->next_feed)
            list_link(takeover, link);
        for (struct rk_link *link = actor->readers; link; link = link->next_reader)
            if (!rk_actor_is_on_gpu(link->spec.to))
                list_link(takeover, link);
    }
}

int rk_drafts_freeze(struct rk_takeover *takeover)
{
    list_links(takeover);
    takeover->drafts = rk_alloc_lines(takeover->draft_count * sizeof *takeover->drafts);
    if (!takeover->drafts) {
        takeover->draft_count = 0;
        return -ENOMEM;
    }
    list_links(takeover);
    for (size_t at = 0; at < takeover->draft_count; at++)
        read_room_and_input(&takeover->drafts[at]);
    return 0;
}

/* Nothing follows an end, so its slot stays as it is. */
bool rk_draft_has_end(const struct rk_draft *draft)
{
    const struct rk_ring_view *ring = &draft->real->host;
    uint32_t mark = rk_ring_mark(&ring->envelopes[rk_slot(ring, draft->index - 1)]);
    return (mark & RK_MARK_KIND) == RK_RECORD_END;
}

/* The sender does not touch its mailbox while a record that points there is retained. */
static int copy_mailbox(struct rk_draft *draft)
{
    const struct rk_ring_view *ring = &draft->ring.host;
    const struct rk_memory *mailbox = &draft->link->mailbox;
    for (uint64_t at = draft->first; rk_records_between(at, draft->index); at++)
        if ((ring->envelopes[rk_slot(ring, at)].mark & RK_MARK_KIND) == RK_RECORD_PARAMS) {
            if (!(draft->mailbox = rk_alloc_lines(mailbox->bytes)))
                return -ENOMEM;
            memcpy(draft->mailbox, mailbox->host, draft->link->spec.to->type->params.size);
            break;
        }
    return 0;
}

/* A consumer may be ahead of its producer's tail. It then waits, while the producer writes again
 * what it has read already; so a draft is read by its index, as if a kernel wrote it. */
static int make_draft(rk_runtime *runtime, struct rk_draft *draft)
{
    const struct rk_ring *real = draft->real;
    struct rk_ring_view source = real->kept ? rk_ring_view_at(real, real->kept) : real->host;
    uint64_t tail = draft->route ? draft->route->tail : draft->index;
    uint64_t next = draft->consumer ? draft->input->next : tail;
    struct rk_ring_shape shape = { .capacity = real->shape.capacity, .stride = real->shape.stride };
    int status = draft->producer ? rk_ring_make(runtime, shape, NULL, &draft->successor) : 0;

    draft->first = next;
    if (!draft->producer)
        shape.capacity = RK_MAX(rk_records_between(next, tail), 1);
    struct rk_ring_contents contents = { &source, draft->consumer ? next : draft->consumed, next,
                                         tail, 0 };
    if (!status)
        status = rk_ring_make(runtime, shape, &contents, &draft->ring);
    draft->ring.host.medium = RK_RING_FROM_GPU;
    return status || draft->producer ? status : copy_mailbox(draft);
}

int rk_drafts_make(struct rk_takeover *takeover)
{
    int status = 0;
    for (size_t at = 0; !status && at < takeover->draft_count; at++)
        status = make_draft(takeover->runtime, &takeover->drafts[at]);
    return status;
}

void rk_drafts_enter(const struct rk_takeover *takeover)
{
    for (size_t at = 0; at < takeover->draft_count; at++) {
        const struct rk_draft *draft = &takeover->drafts[at];
        if (draft->producer) {
            draft->route->ring = draft->ring.host;
            draft->route->consumed = *draft->ring.host.consumed;
        }
        if (draft->consumer) {
            draft->input->ring = draft->ring.host;
            draft->input->index = draft->input->next;
            draft->input->mailbox = draft->mailbox;
        }
    }
}

/* What the GPU had published stands, and the replay only adds to it. */
static void fill_successor(struct rk_draft *draft, bool replays)
{
    const struct rk_ring_view *successor = &draft->successor.host;
    struct rk_route *route = draft->route;
    uint64_t next = draft->input ? draft->input->next : draft->consumed;
    uint64_t published = draft->consumer ? next : draft->index;
    bool has_end = !draft->consumer && rk_draft_has_end(draft);
    if (replays && (has_end ? route->tail != published
                            : rk_records_between(route->tail, later_of(published, next))))
        draft->producer->diverged = true;
    route->tail = has_end ? published : later_of(route->tail, published);
    next = rk_records_between(route->tail, next) ? route->tail : next;

    const rk_actor *to = draft->link->spec.to;
    uint32_t shard = (uint32_t)(draft->real - draft->link->rings) % draft->link->consumers;
    uint64_t credit = to ? rk_input_credit(&to->members[shard].node->shard, draft->input) : next;
    rk_ring_set_positions(successor, credit, route->tail, route->controls);
    /* An end is kept even if it has been read, so that the producer sees it and adds no other. */
    rk_ring_copy_records(successor, &draft->real->host, next - (has_end && next == published),
                         published);
    rk_ring_copy_records(successor, &draft->ring.host, later_of(next, published), route->tail);
}

void rk_drafts_publish(const struct rk_takeover *takeover)
{
    bool replays = takeover->runtime->setup.opts.recovery == RK_RECOVERY_FAILOVER;
    for (size_t at = 0; at < takeover->draft_count; at++) {
        struct rk_draft *draft = &takeover->drafts[at];
        if (draft->consumer)
            draft->input->ring.owner = draft->real;
        if (!draft->producer)
            continue;
        draft->route->ring.owner = draft->real;
        fill_successor(draft, replays);
        if (draft->link->spec.to)
            rk_ring_swap(draft->real, &draft->successor);
        else
            rk_ring_replace(draft->real, &draft->successor);
    }
}

void rk_drafts_free(const struct rk_takeover *takeover)
{
    for (size_t at = 0; at < takeover->draft_count; at++) {
        rk_ring_free(takeover->runtime, &takeover->drafts[at].ring);
        rk_ring_free(takeover->runtime, &takeover->drafts[at].successor);
        free(takeover->drafts[at].mailbox);
    }
    free(takeover->drafts);
}
