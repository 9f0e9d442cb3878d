/* Making each shard expect exactly the ends of streams that are still to reach it.
 *
 * A shard counts its open inputs, and a takeover can make that count wrong. A consumer's checkpoint
 * may have an end that its producer's lacks, and a producer that cannot be replayed then ends
 * again. Without checkpoints, nothing says which ends the kernel had taken. */
#include "recovery/failover/failover.h"

static uint64_t tail_of(const struct rk_shadow_ring *shadow)
{
    return shadow->producer ? shadow->route->tail : shadow->index;
}

static bool producer_has_ended(const struct rk_shadow_ring *shadow)
{
    const struct rk_link *link = shadow->link;
    if (!link->spec.from)
        return link->has_end;
    return link->spec.from->shards[(shadow->real - link->rings) / link->consumers].view.ended;
}

static bool brings_an_end(const struct rk_shadow_ring *shadow)
{
    return rk_link_brings_end(shadow->link) &&
           (!producer_has_ended(shadow) ||
            rk_records_between(shadow->input->next, tail_of(shadow)));
}

static bool is_ending(const struct rk_shard_view *view)
{
    return view->ended || (view->sweep & RK_SWEEP_END);
}

/* The consumer has read records that its producer will not make again, and the last was an end. */
static void note_end_taken(struct rk_shadow_ring *shadow)
{
    shadow->route->controls++;
    shadow->end_is_taken = is_ending(rk_recovering_view(shadow->consumer));
}

void rk_recount_ends(const struct rk_takeover *takeover)
{
    for (size_t at = 0; at < takeover->ring_count; at++) {
        const struct rk_shadow_ring *shadow = &takeover->rings[at];
        if (shadow->consumer)
            shadow->consumer->ends_to_come += brings_an_end(shadow);
    }
    for (size_t at = 0; at < takeover->ring_count; at++) {
        struct rk_shadow_ring *shadow = &takeover->rings[at];
        if (!shadow->consumer || !shadow->producer)
            continue;
        struct rk_shard_view *view = rk_recovering_view(shadow->consumer);
        if (view->open_inputs < shadow->consumer->ends_to_come &&
            rk_records_between(tail_of(shadow), shadow->input->next)) {
            view->open_inputs++;
            note_end_taken(shadow);
        }
    }
    for (size_t at = 0; at < takeover->shard_count; at++) {
        const struct rk_recovering_shard *recovering = &takeover->shards[at];
        struct rk_shard_view *view = rk_recovering_view(recovering);
        view->open_inputs = is_ending(view) ? 0 : recovering->ends_to_come;
        if (recovering->actor->ending && !view->open_inputs && !is_ending(view) && !view->sweep)
            rk_sweep_begin(view, RK_SWEEP_ENDING);
    }
}
