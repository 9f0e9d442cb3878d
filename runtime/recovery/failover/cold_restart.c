/* Without checkpoints, shards go on from the positions and counts that the kernel last showed. */
#include "base/clock.h"
#include "endpoint/handle.h"
#include "graph/reclaim.h"
#include "recovery/failover/failover.h"

static void empty_shard(const struct rk_recovering_shard *recovering)
{
    struct rk_shard_view *view = rk_recovering_view(recovering);
    const uint64_t *words = rk_shard_report(recovering->shard)->words;
    view->table.count = view->table.used = view->table.freed = view->table.listed = 0;
    view->sweep = 0;
    view->evictions = 0;
    view->open_inputs = recovering->actor->is_held_open;
    view->halted = (uint32_t)rk_load_relaxed(&words[RK_REPORT_HALTED]); /* each stands alone */
    view->meter.processed = rk_load_relaxed(&words[RK_REPORT_PROCESSED]);
    view->meter.dropped = rk_load_relaxed(&words[RK_REPORT_DROPPED]);
    view->meter.expired = rk_load_relaxed(&words[RK_REPORT_EXPIRED]);
    view->meter.turned_away = rk_load_relaxed(&words[RK_REPORT_TURNED_AWAY]);
    view->meter.failed = rk_load_relaxed(&words[RK_REPORT_FAILED]);
    view->meter.failed_hooks = rk_load_relaxed(&words[RK_REPORT_FAILED_HOOKS]);
    view->meter.late = rk_load_relaxed(&words[RK_REPORT_LATE]);
    view->clock.time = (int64_t)rk_load_relaxed(&words[RK_REPORT_CLOCK]);
    view->clock.newest = RK_MAX(view->clock.newest, view->clock.time);
    view->clock.is_used |= view->clock.time != 0;
    view->clock.told = view->clock.is_used ? RK_TOLD_UNKNOWN : view->clock.told;
    view->dead_letters.ordinal = rk_shard_dead_letters_posted(recovering->shard).told;
}

/* What the last kernel wrote into them may not have arrived, so it counts as not kept. */
static void cut_backlogs(const struct rk_recovering_shard *recovering)
{
    struct rk_shard_view *view = rk_recovering_view(recovering);
    for (int port = 0; port < RK_MAX_PORTS; port++) {
        struct rk_backlog *backlog = &view->backlogs[port];
        uint64_t made = rk_load_relaxed(
            &rk_shard_report(recovering->shard)->backlog_counts[port]); /* only counted */
        if (view->unread_ports >> port & 1)
            rk_backlog_set_counts(backlog, rk_backlog_kept(backlog), RK_MAX(made, backlog->made));
    }
}

/* An end that the kernel had taken is taken again. What lay in device memory is gone. */
static void place_consumer(const struct rk_shadow_ring *shadow)
{
    struct rk_shard_view *view = rk_recovering_view(shadow->consumer);
    struct rk_input *input = shadow->input;
    view->open_inputs += rk_link_brings_end(shadow->link);
    rk_end_turns(input);
    if (shadow->producer || view->ended)
        input->next = shadow->index;
    else
        input->next =
            shadow->consumed - (shadow->consumed == shadow->index &&
                                rk_link_brings_end(shadow->link) && rk_shadow_ring_has_end(shadow));
}

/* The ends, ticks and notices before the consumer's position. A sender may be adding more. */
static uint64_t controls_passed(const struct rk_shadow_ring *shadow)
{
    enum { MOST_TRIES = 1000 };
    if (shadow->producer)
        return shadow->route->controls;
    const struct rk_handle *sender = shadow->link->handle;
    const struct rk_ring_view *ring = &shadow->real->host;
    uint64_t controls = 0, index = 0;
    for (int tries = 0; tries < MOST_TRIES; tries++) {
        uint32_t steps =
            sender ? rk_load_acquire(&sender->steps) : 0; /* see rk_handle_begin_step() */
        controls = rk_load_acquire(ring->controls);
        index = rk_link_index(shadow->link, (uint32_t)(shadow->real - shadow->link->rings));
        if (!sender || (steps % 2 == 0 && steps == rk_load_relaxed(&sender->steps)))
            break;
        rk_nap(20 * RK_US);
    }
    return controls - rk_ring_count_controls(ring, shadow->input->next, index);
}

/* The kernel showed its counts and its positions at different moments. Messages that have passed
 * uncounted are dropped, and those that will be handled again are not yet processed. */
static void balance_counts(const struct rk_takeover *takeover,
                           const struct rk_recovering_shard *first)
{
    rk_actor *actor = first->actor;
    uint64_t passed = actor->past_offered - actor->past_dropped;
    uint64_t counted = rk_actor_count_settled(actor);
    for (size_t at = 0; at < takeover->ring_count; at++) {
        const struct rk_shadow_ring *shadow = &takeover->rings[at];
        if (shadow->consumer && shadow->link->spec.to == actor)
            passed += shadow->input->next - RK_FIRST_POSITION - controls_passed(shadow);
    }
    bool is_exact = true; /* if not, nothing better is to be had */
    RK_EACH_SHARD(shard, actor)
        for (uint32_t at = 0; !rk_shard_is_lost(takeover, shard) && at < shard->view.input_count;
             at++)
            passed += rk_input_count_taken(&shard->inputs[at], &is_exact);
    if (passed > counted) {
        rk_recovering_view(first)->meter.dropped += passed - counted;
        actor->dropped_other += passed - counted;
    }
    for (uint32_t at = 0; counted > passed && at < actor->spreader.shards; at++) {
        struct rk_meter *meter = &actor->shards[at].view.meter;
        if (!rk_shard_is_lost(takeover, &actor->shards[at]))
            continue;
        uint64_t again = RK_MIN(counted - passed, meter->processed);
        uint64_t failing_again = RK_MIN(counted - passed - again, meter->failed);
        meter->processed -= again;
        meter->failed -= failing_again;
        counted -= again + failing_again;
    }
}

void rk_cold_restart_begin(const struct rk_takeover *takeover)
{
    for (size_t at = 0; at < takeover->shard_count; at++) {
        empty_shard(&takeover->shards[at]);
        cut_backlogs(&takeover->shards[at]);
    }
    for (size_t at = 0; at < takeover->ring_count; at++) {
        const struct rk_shadow_ring *shadow = &takeover->rings[at];
        if (!shadow->producer)
            continue;
        shadow->route->tail = shadow->index;
        shadow->route->controls = rk_load_relaxed(shadow->real->host.controls); /* only counted */
        if (!shadow->consumer && rk_shadow_ring_has_end(shadow))
            rk_recovering_view(shadow->producer)->ended = true;
    }
    for (size_t at = 0; at < takeover->ring_count; at++)
        if (takeover->rings[at].consumer)
            place_consumer(&takeover->rings[at]);
    for (size_t at = 0; at < takeover->shard_count; at++) {
        const struct rk_recovering_shard *recovering = &takeover->shards[at];
        if (rk_is_first_of_actor(takeover, recovering) && !recovering->actor->stopped)
            balance_counts(takeover, recovering);
    }
}

/* On the shadow rings. A shard's end may have reached only some of its readers. */
void rk_cold_restart_add_ends(const struct rk_takeover *takeover)
{
    for (size_t at = 0; at < takeover->ring_count; at++) {
        const struct rk_shadow_ring *shadow = &takeover->rings[at];
        if (!shadow->producer || !rk_recovering_view(shadow->producer)->ended)
            continue;
        if (shadow->consumer ? !rk_recovering_view(shadow->consumer)->ended
                             : !rk_shadow_ring_has_end(shadow) && !shadow->ended_before)
            rk_ring_append(shadow->route, (rk_envelope){ .mark = RK_RECORD_END }, NULL);
    }
}
