#include "graph/reclaim.h"
#include "base/clock.h"
#include "graph/change.h"
#include "graph/connect.h"
#include "graph/rings.h"
#include "graph/spares.h"
#include "graph/watermarks.h"
#include "ring/handover.h"

#define TIDYING_DELAY_NS (10 * RK_SECOND)

void rk_actor_postpone_tidying(rk_actor *actor)
{
    if (actor->tidying_is_urgent)
        return;
    actor->tidy_at = rk_deadline(TIDYING_DELAY_NS);
    if (!actor->runtime->tidy_at)
        actor->runtime->tidy_at = actor->tidy_at;
}

void rk_actor_plan_tidying(rk_actor *actor)
{
    actor->has_closed_links = true;
    if (!actor->tidy_at)
        rk_actor_postpone_tidying(actor);
}

void rk_actor_hasten_tidying(rk_actor *actor)
{
    actor->has_closed_links = actor->tidying_is_urgent = true;
    actor->runtime->tidy_at = actor->tidy_at = rk_now_ns();
}

void rk_link_abandon(struct rk_link *link)
{
    for (uint32_t at = 0; at < rk_link_ring_count(link); at++)
        rk_ring_abandon(&link->rings[at]);
    rk_actor_plan_tidying(link->spec.from);
}

static bool is_closed(const struct rk_link *link)
{
    if (link->is_spare)
        return link->is_given_up;
    if (link->spec.from && link->spec.to)
        return !link->attached;
    return link->client ? !link->client->is_served
                        : !link->handle && (!link->spec.is_timer || !link->attached);
}

static bool is_damaged(const struct rk_link *link)
{
    return link->client && link->client->is_damaged;
}

/* A client's link may have been read out once already, before a failover rewound it. */
static bool is_needed(const struct rk_link *link)
{
    if (!link->attached || !link->spec.to || is_damaged(link))
        return false;
    return !rk_link_is_read_out(link) || (!link->client && !link->has_end);
}

/* Returns whether it has held its actor's clock, as only a client's link still can. */
static bool detach_unless_needed(struct rk_link *link)
{
    if (!is_closed(link) || is_needed(link))
        return false;
    const bool has_held_clock = link->spec.to && rk_link_holds_clock(link);
    rk_link_mark_detached(link);
    return has_held_clock;
}

/* Returns whether it is closed, and has to wait. */
static bool free_if_unused(struct rk_link *link)
{
    if (!is_closed(link))
        return false;
    if (link->attached || rk_link_is_in_use(link))
        return true;
    rk_link_close(link);
    return false;
}

uint64_t rk_input_count_taken(const struct rk_input *input, bool *is_exact)
{
    const struct rk_ring *ring = input->ring.owner;
    const struct rk_link *link = ring->link;
    const uint64_t records = input->next - RK_FIRST_POSITION;
    uint64_t controls = rk_load_acquire(ring->host.controls); /* pairs with rk_ring_append() */
    const uint64_t index = rk_link_index(link, (uint32_t)(ring - link->rings));
    const bool some_may_wait = controls && rk_records_between(input->next, index);
    if (rk_link_is_untrusted(link) && rk_ring_is_damaged(ring))
        *is_exact = false;
    if (some_may_wait && ring->host.medium == RK_RING_ON_DEVICE) {
        *is_exact = false;
    } else if (some_may_wait) {
        const uint32_t to_come = rk_ring_count_controls(&ring->host, input->next, index);
        controls -= RK_MIN(controls, to_come);
    }
    return records - RK_MIN(controls, records);
}

/* A damaged ring does not say how many messages it has brought. The shards' counts do, less what
 * the other rings have brought. A stray write may have changed another client's count too, so the
 * recount stays due for as long as the actor has clients. Only right after damage is an inexact
 * count better than the one that stands. */
static void recount_offered(rk_actor *actor, bool follows_damage)
{
    uint64_t offered = actor->past_dropped + rk_actor_count_settled(actor);
    bool has_clients = false, is_exact = true;
    for (const struct rk_shard *shard = actor->shards;
         shard < actor->shards + actor->spreader.shards; shard++)
        for (uint32_t at = 0; at < shard->view.input_count; at++)
            offered -= rk_input_count_taken(&shard->inputs[at], &is_exact);
    for (const struct rk_link *link = actor->feeds; link; link = link->next_feed) {
        has_clients |= link->client && !link->is_spare;
        offered -= link->attached ? 0 : rk_link_messages(link);
    }
    if ((int64_t)offered >= 0 && (is_exact || follows_damage))
        actor->past_offered = offered;
    actor->needs_recount = has_clients || !is_exact;
}

/* Such an actor has dropped messages unread, and a recount would leave those out. */
static bool is_cut_short(const rk_actor *actor)
{
    return actor->stopped || *actor->cause || (actor->paused && actor->runtime->is_closing);
}

void rk_actor_reclaim_links(rk_actor *actor)
{
    bool some_wait = false, had_damage = false, frees_clock = false;
    for (struct rk_link *link = actor->feeds; link; link = link->next_feed)
        frees_clock |= detach_unless_needed(link);
    for (struct rk_link *link = actor->readers; link; link = link->next_reader)
        if (!link->spec.to)
            detach_unless_needed(link);
    rk_actor_drop_detached_rings(actor);

    for (struct rk_link *link = actor->feeds, *next; link; link = next) {
        next = link->next_feed;
        had_damage |= link->client && !link->attached && rk_client_is_miscounted(link->client);
        some_wait |= free_if_unused(link);
    }
    for (struct rk_link *link = actor->readers, *next; link; link = next) {
        next = link->next_reader;
        some_wait |= !link->spec.to && free_if_unused(link);
    }
    actor->has_closed_links = some_wait;
    if ((had_damage || actor->needs_recount) && !is_cut_short(actor))
        recount_offered(actor, had_damage);
    if (frees_clock) /* without the memory for this, the next tick or end does the same */
        (void)rk_actor_review_clock(actor);
}

static void tidy(rk_actor *actor)
{
    rk_engine_set engines = rk_engine_of(actor);
    if (actor->has_closed_links || actor->spares) {
        if (rk_graph_quiesce_for_chores(actor->runtime, &engines))
            return; /* it is still due */
        rk_spares_drop(actor);
        rk_actor_reclaim_links(actor);
        rk_graph_resume(actor->runtime, engines);
    }
    actor->tidy_at = 0;
    actor->tidying_is_urgent = false;
}

void rk_graph_tidy(rk_runtime *runtime, int64_t now)
{
    int64_t next = 0;
    if (!runtime->tidy_at || now < runtime->tidy_at)
        return;
    for (uint32_t id = 0; id < runtime->actor_count; id++) {
        rk_actor *actor = runtime->actors[id];
        if (actor->tidy_at && now >= actor->tidy_at)
            tidy(actor);
        if (actor->tidy_at && (!next || actor->tidy_at < next))
            next = actor->tidy_at;
    }
    runtime->tidy_at = next;
}
