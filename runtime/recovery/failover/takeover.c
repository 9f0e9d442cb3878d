/* SIMD workers take over from lost GPUs. Everything that can fail comes before the first swap. */
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/pages.h"
#include "recovery/failover/failover.h"

#define EACH_RECOVERING(recovering, takeover)                         \
    for (struct rk_recovering_shard *recovering = (takeover)->shards; \
         recovering < (takeover)->shards + (takeover)->shard_count; recovering++)

static int list_shards(struct rk_takeover *takeover)
{
    const rk_runtime *runtime = takeover->runtime;
    size_t count = 0;
    for (uint32_t id = 0; id < runtime->actor_count; id++) {
        runtime->actors[id]->recovery->first_recovering = count;
        RK_EACH_SHARD(shard, runtime->actors[id])
            count += rk_shard_is_lost(takeover, shard);
    }
    if (!(takeover->shards = rk_alloc_lines(count * sizeof *takeover->shards)))
        return -ENOMEM;
    for (uint32_t id = 0; id < runtime->actor_count; id++) {
        rk_actor *actor = runtime->actors[id];
        RK_EACH_SHARD(shard, actor)
            if (rk_shard_is_lost(takeover, shard))
                takeover->shards[takeover->shard_count++] =
                    (struct rk_recovering_shard){ .actor = actor,
                                                  .shard = shard,
                                                  .lost = rk_shard_engine(shard),
                                                  .dead_letters =
                                                      rk_shard_dead_letters_posted(shard),
                                                  .ends_to_come = actor->is_held_open,
                                                  .most_moves = UINT64_MAX };
    }
    return 0;
}

/* The kernel could write the old report and dead letters, so there are new ones. Dead letters that
 * had arrived are kept, and the replay leaves them out. */
static int copy_report(rk_runtime *runtime, struct rk_recovering_shard *recovering)
{
    struct rk_shard *shard = recovering->shard, *spare = &recovering->spare;
    int status = rk_engines_allocate(&runtime->engines, shard->report.bytes, NULL, &spare->report);
    if (status)
        return status;
    struct rk_dead_letters *letters = &shard->view.dead_letters, old = recovering->dead_letters;
    struct rk_dead_letter_ring *box = rk_shard_dead_letter_ring(spare);
    for (uint64_t number = old.taken; number != old.posted; number++)
        memcpy(rk_dead_letter_at(&old, box, number),
               rk_dead_letter_at(&old, rk_shard_dead_letter_ring(shard), number), old.stride);
    letters->posted = old.posted;
    letters->told = old.told;
    box->taken = letters->taken = old.taken;
    box->posted = rk_dead_letters_word(letters);
    return 0;
}

/* The kernel could write the old ones too, though not the entries that a checkpoint has. */
static int copy_backlogs(rk_runtime *runtime, struct rk_recovering_shard *recovering)
{
    int status = 0;
    for (uint32_t port = 0; !status && port < RK_MAX_PORTS; port++) {
        const struct rk_backlog old = rk_shard_backlog(recovering->shard, port);
        struct rk_memory *made = &recovering->spare.backlogs[port];
        if (old.entries &&
            !(status = rk_engines_allocate(&runtime->engines,
                                           recovering->shard->backlogs[port].bytes, NULL, made)))
            memcpy(made->host, old.entries, (size_t)rk_backlog_kept(&old) * old.stride);
    }
    return status;
}

/* With failover the mirror is the state, so its size costs no time here. */
static int prepare_shard(const struct rk_takeover *takeover, struct rk_recovering_shard *recovering)
{
    rk_runtime *runtime = takeover->runtime;
    struct rk_shard *shard = recovering->shard, *spare = &recovering->spare;
    size_t copied = shard->mirror.bytes;
    if (runtime->setup.opts.recovery == RK_RECOVERY_FAILOVER) {
        spare->memory = shard->mirror;
        shard->mirror = (struct rk_memory){ 0 };
        copied = 0;
    }
    int status = rk_shard_prepare(recovering->actor, takeover->heir, shard, spare);
    if (!status && copied)
        memcpy(spare->memory.host, shard->mirror.host, copied);
    if (!status)
        status = rk_shard_bind_buffers(recovering->actor, takeover->heir, spare);
    if (!status)
        status = copy_backlogs(runtime, recovering);
    recovering->log = shard->executor->log;
    recovering->log_entry = shard->view.log_entry;
    return status ? status : copy_report(runtime, recovering);
}

static const char *why_it_cannot_go_on(const struct rk_takeover *takeover, const rk_actor *actor)
{
    rk_recovery recovery = actor->runtime->setup.opts.recovery;
    if (recovery == RK_RECOVERY_STOP)
        return "the runtime does not fail over";
    if (recovery == RK_RECOVERY_FRESH && takeover->rolls_back &&
        actor->spreader.pick == RK_PICK_IN_ORDER)
        return "the order of its stream cannot be taken up afresh";
    for (size_t at = 0; at < actor->buffer_count; at++)
        if (!actor->buffers[at].host)
            return "one of its buffers has no host copy";
    return NULL;
}

static int roll_back(struct rk_takeover *takeover)
{
    int status = rk_shadow_rings_freeze(takeover);
    RK_EACH_LOST(lost, takeover) /* it reads the replay log, which must come after the freeze */
        status = status ? status : lost->ops->roll_back(lost);
    if (!status && takeover->runtime->setup.opts.recovery != RK_RECOVERY_FAILOVER)
        rk_cold_restart_begin(takeover);
    return status;
}

/* A lost engine counts as quiesced, though its worker may need a moment more to notice the loss. */
static int await_workers(const struct rk_takeover *takeover)
{
    int status = 0;
    RK_EACH_LOST(lost, takeover) {
        const int quiesced =
            lost->ops->quiesce(lost, rk_patience_of(takeover->runtime->setup.opts.deadline_ns));
        status = status ? status : quiesced;
        lost->ops->resume(lost);
    }
    return status;
}

static int prepare(struct rk_takeover *takeover)
{
    RK_EACH_LOST(lost, takeover)
        if (lost->exiting)
            return rk_fail(-ECANCELED, "no handler may run any more");
    int status = list_shards(takeover);
    if (!status)
        status = takeover->rolls_back ? roll_back(takeover) : await_workers(takeover);
    EACH_RECOVERING(recovering, takeover) {
        const char *why = why_it_cannot_go_on(takeover, recovering->actor);
        if (!status)
            status = takeover->rolls_back ? prepare_shard(takeover, recovering)
                                          : rk_unfinished_prepare(takeover, recovering);
        if (why && !rk_recovering_view(recovering)->ended) {
            snprintf(recovering->cause, sizeof recovering->cause, "%.250s; %s",
                     recovering->lost->loss, why);
            recovering->most_moves = 0;
        }
    }
    return status || !takeover->rolls_back ? status : rk_shadow_rings_make(takeover);
}

static void replay(struct rk_takeover *takeover)
{
    rk_runtime *runtime = takeover->runtime;
    rk_recovery recovery = runtime->setup.opts.recovery;
    if (recovery != RK_RECOVERY_FAILOVER && takeover->rolls_back)
        rk_cold_restart_add_ends(takeover);
    takeover->now = rk_now_ns();
    bool poisoned = recovery != RK_RECOVERY_STOP && takeover->handlers_are_suspect &&
                    rk_probe_for_poison(takeover);
    runtime->recovery->failover.detected_ns = takeover->now;
    RK_EACH_LOST(lost, takeover)
        runtime->recovery->failover.detected_ns =
            RK_MIN(runtime->recovery->failover.detected_ns, lost->lost_at);
    runtime->recovery->failover.replay_began_ns = rk_now_ns();
    if (poisoned || (recovery == RK_RECOVERY_FAILOVER && takeover->rolls_back && runtime->started))
        rk_replay_logs(takeover, poisoned ? 1 : UINT32_MAX);
    if (poisoned)
        rk_replay_freely(takeover);
}

/* Times of the replay are left out: the GPU's stand for those messages. */
static void copy_tallies(const struct rk_recovering_shard *recovering)
{
    struct rk_report *report = rk_shard_report(recovering->shard);
    for (int at = 0; at < RK_BUCKET_COUNT; at++)
        report->buckets[at] = rk_load_relaxed(&rk_shard_report(&recovering->spare)->buckets[at]);
    for (int at = 0; at < RK_ALL_TILE_WORDS; at++)
        report->tiles[at] = rk_load_relaxed(&rk_shard_report(&recovering->spare)->tiles[at]);
}

static void bring_report_up_to_date(const struct rk_recovering_shard *recovering)
{
    struct rk_shard_view *view = rk_recovering_view(recovering);
    if (recovering->poison) {
        view->meter.failed++;
        view->meter.last_error = EFAULT;
        rk_shard_post_poison(recovering->shard, recovering->poison);
    }
    rk_shard_write_report(recovering->shard);
}

static bool has_met_damage(const struct rk_takeover *takeover,
                           const struct rk_recovering_shard *recovering)
{
    for (const struct rk_shadow_ring *shadow = takeover->rings;
         shadow < takeover->rings + takeover->ring_count; shadow++)
        if (shadow->consumer == recovering && rk_link_is_untrusted(shadow->link) &&
            (rk_ring_is_damaged(shadow->real) ||
             rk_records_between(shadow->index, shadow->consumed)))
            return true;
    return false;
}

static void fail_those_that_must(const struct rk_takeover *takeover)
{
    EACH_RECOVERING(recovering, takeover) /* first, as a failure frees links */
        recovering->has_skipped |= recovering->diverged && has_met_damage(takeover, recovering);
    EACH_RECOVERING(recovering, takeover)
        if (*recovering->cause)
            rk_actor_fail(recovering->actor, "%s", recovering->cause);
    EACH_RECOVERING(recovering, takeover)
        if (recovering->diverged && recovering->has_skipped)
            rk_actor_fail(recovering->actor, "another process had written over messages that the "
                                             "replay needed for a reader of all outputs");
        else if (recovering->diverged)
            rk_actor_fail(recovering->actor,
                          "its replay has diverged: SIMD workers made other outputs than the GPU "
                          "had delivered; counts, keys and ports must not depend on the back end");
}

static void go_on_from_checkpoints(struct rk_takeover *takeover)
{
    EACH_RECOVERING(recovering, takeover)
        rk_shard_swap(recovering->actor, recovering->shard, &recovering->spare);
    rk_shadow_rings_enter(takeover);
    replay(takeover);
    rk_recount_ends(takeover);
    rk_shadow_rings_publish(takeover);
    EACH_RECOVERING(recovering, takeover) {
        copy_tallies(recovering);
        if (rk_is_first_of_actor(takeover, recovering))
            rk_actor_rebind_links(recovering->actor);
    }
}

static void go_on_in_place(struct rk_takeover *takeover)
{
    EACH_RECOVERING(recovering, takeover)
        rk_unfinished_swap(recovering);
    EACH_RECOVERING(recovering, takeover)
        if (rk_is_first_of_actor(takeover, recovering))
            rk_actor_rebind_links(recovering->actor);
    replay(takeover);
}

static void carry_out(struct rk_takeover *takeover)
{
    rk_runtime *runtime = takeover->runtime;
    if (takeover->rolls_back)
        go_on_from_checkpoints(takeover);
    else
        go_on_in_place(takeover);
    EACH_RECOVERING(recovering, takeover)
        bring_report_up_to_date(recovering);
    runtime->recovery->failover.resumed_ns = rk_now_ns();
    RK_EACH_LOST(lost, takeover)
        rk_graph_event(runtime, RK_EVENT_FALLBACK, NULL, "%s%s", lost->loss,
                       runtime->setup.opts.recovery == RK_RECOVERY_STOP ? ""
                                                                        : "; SIMD workers go on");
    fail_those_that_must(takeover);
}

/* The GPU's engine still copies to and from a mirror. */
static void give_mirrors_back(const struct rk_takeover *takeover)
{
    EACH_RECOVERING(recovering, takeover)
        if (takeover->rolls_back && !recovering->shard->mirror.bytes) {
            recovering->shard->mirror = recovering->spare.memory;
            recovering->spare.memory = (struct rk_memory){ 0 };
        }
}

static void strand_actors(const struct rk_takeover *takeover)
{
    rk_runtime *runtime = takeover->runtime;
    char why[RK_TEXT_SIZE];
    snprintf(why, sizeof why, "%s", rk_last_error());
    RK_EACH_LOST(lost, takeover) {
        rk_graph_event(runtime, RK_EVENT_FALLBACK, NULL, "%s", lost->loss);
        for (uint32_t id = 0; id < runtime->actor_count; id++)
            if (rk_actor_engines(runtime->actors[id]) & rk_engine_bit(lost))
                rk_actor_fail(runtime->actors[id], "%.170s; workers cannot take over: %.120s",
                              lost->loss, why);
    }
}

static void strand_ring(struct rk_ring *ring)
{
    struct rk_link *link = ring->link;
    ring->shared.is_stranded = link->mailbox.is_stranded = true;
    if (link->client)
        link->client->memory.is_stranded = true;
}

/* A silent device frees nothing of its own. But another device may have given this memory. */
static void strand_memory(struct rk_shard *shard)
{
    shard->report.is_stranded = true;
    for (int port = 0; port < RK_MAX_PORTS; port++)
        shard->backlogs[port].is_stranded = true;
    for (uint32_t at = 0; at < shard->view.input_count; at++)
        strand_ring(shard->inputs[at].ring.owner);
    for (uint32_t at = 0; at < shard->view.route_count; at++)
        strand_ring(shard->routes[at].ring.owner);
}

static void include(struct rk_takeover *takeover, struct rk_engine *lost)
{
    const rk_runtime *runtime = takeover->runtime;
    takeover->lost |= rk_engine_bit(lost);
    takeover->handlers_are_suspect |= lost->handlers_are_suspect;
    lost->taken_over = true;
    for (uint32_t id = 0; lost->may_wake && id < runtime->actor_count; id++)
        RK_EACH_SHARD(shard, runtime->actors[id])
            if (rk_shard_engine(shard) == lost)
                strand_memory(shard);
}

static void take_over(struct rk_takeover takeover)
{
    int status = prepare(&takeover);
    if (status) {
        give_mirrors_back(&takeover);
        strand_actors(&takeover);
    } else {
        carry_out(&takeover);
    }
    rk_shadow_rings_free(&takeover);
    EACH_RECOVERING(recovering, &takeover) {
        rk_shard_discard(recovering->shard, &recovering->spare);
        free(recovering->poison);
    }
    free(takeover.shards);
}

/* Engines that roll back come first: until they have, their shards' ends of the rings are stale. */
void rk_take_over(rk_runtime *runtime)
{
    for (int rolls_back = true; rolls_back >= false; rolls_back--) {
        struct rk_takeover takeover = { runtime, .heir = rk_engines_host(&runtime->engines),
                                        .rolls_back = rolls_back };
        RK_EACH_ENGINE(engine, &runtime->engines)
            if (rk_engine_is_device(engine) == takeover.rolls_back && rk_engine_loss(engine) &&
                !engine->taken_over)
                include(&takeover, engine);
        if (takeover.lost)
            take_over(takeover);
    }
}

int rk_get_recovery_stats(rk_runtime *runtime, rk_recovery_stats *given)
{
    int status = rk_graph_lock(runtime);
    if (status)
        return status;
    rk_recovery_stats stats = runtime->recovery->failover;
    rk_graph_unlock(runtime);
    stats.size = sizeof stats;
    RK_EACH_ENGINE(engine, &runtime->engines) { /* all of these are only counted */
        stats.checkpoints += rk_load_relaxed(&engine->checkpoints);
        stats.bytes_saved += rk_load_relaxed(&engine->bytes_saved) +
                             rk_replay_log_length(&engine->replay_log) * sizeof(uint64_t[2]);
    }
    return rk_write_result(given, &stats, sizeof stats, "rk_recovery_stats");
}
