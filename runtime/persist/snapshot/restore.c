/* Putting a runtime into a snapshot's state. Whatever can refuse it comes before any change. */
#include <stdlib.h>

#include "base/clock.h"
#include "endpoint/receiver.h"
#include "graph/change.h"
#include "graph/connect.h"
#include "graph/growth.h"
#include "graph/lifecycle.h"
#include "graph/watermarks.h"
#include "persist/snapshot/adapt.h"
#include "persist/snapshot/backlogs.h"
#include "persist/snapshot/files.h"
#include "persist/snapshot/restore.h"
#include "persist/snapshot/shards.h"
#include "recovery/recovery.h"
#include "stats/history.h"

struct restoring {
    const rk_snapshot *snapshot; /* the adapted one */
    struct rk_adapted adapted;
    int64_t shift;
    struct rk_table *tables[RK_MAX_ACTORS]; /* host copies, by saved actor and then by shard */
    struct rk_match match;
};

/* What to add to the saving process's monotonic times. After a reboot, or on another machine, only
 * the wall clock can tell how long ago they were. */
static int64_t clock_shift(const rk_snapshot *snapshot)
{
    int64_t passed = RK_MAX(rk_real_ns() - snapshot->real_ns, 0), shift;
    if (__builtin_sub_overflow(rk_now_ns() - snapshot->monotonic_ns, passed, &shift))
        return INT64_MIN;
    return shift > -RK_SECOND && shift < RK_SECOND ? 0 : shift;
}

/* Without a timer, an actor's times are the program's own. */
static int64_t shift_for(const struct restoring *restoring, uint32_t number)
{
    return restoring->snapshot->actors[number].flags & RK_SAVED_TIMED ? restoring->shift : 0;
}

static int prepare_shards(struct restoring *restoring, uint32_t number)
{
    const struct rk_saved_actor *saved = &restoring->snapshot->actors[number];
    struct rk_table *tables = calloc(saved->shard_count, sizeof *tables);
    int status = tables ? 0 : rk_fail(-ENOMEM, "out of memory for a snapshot");
    restoring->tables[number] = tables;
    rk_actor *actor = restoring->match.actors[number];
    if (!status)
        status = rk_backlogs_prepare(actor, saved);
    for (uint32_t at = 0; !status && at < saved->shard_count; at++)
        status = rk_shard_grow(actor, &actor->shards[at], saved->shards[at].capacity);
    for (uint32_t at = 0; !status && at < saved->shard_count; at++)
        status = rk_shard_rebuild(actor, at, &saved->shards[at], shift_for(restoring, number),
                                  &tables[at]);
    return status;
}

static int restore_shards(const struct restoring *restoring, uint32_t number)
{
    const struct rk_saved_actor *saved = &restoring->snapshot->actors[number];
    rk_actor *actor = restoring->match.actors[number];
    uint64_t processed = 0, total_ns = 0;
    int status = 0;
    if (saved->flags & RK_SAVED_HELD_OPEN)
        rk_actor_hold_open(actor);
    if (saved->flags & RK_SAVED_AWAITS_READERS)
        rk_actor_await_readers(actor);
    actor->feeds_ever += (saved->flags & RK_SAVED_HAD_OWN_FEEDS) != 0;
    rk_actor_count_outside_drops(actor, saved->dropped_outside);
    for (uint32_t at = 0; !status && at < saved->shard_count; at++) {
        const struct rk_saved_shard *shard = &saved->shards[at];
        status = rk_shard_restore(actor, at, shard, shift_for(restoring, number),
                                  &restoring->tables[number][at]);
        rk_backlogs_restore(actor, &actor->shards[at], shard);
        actor->past_offered += shard->processed + shard->dropped + shard->failed;
        actor->dropped_other += shard->dropped;
        processed += shard->processed;
        actor->losses->restored_failures += shard->failed;
        actor->losses->restored_drops += shard->dropped;
        total_ns += shard->total_ns / 1000 * 1000; /* as a report will round it */
    }
    rk_history_note_restored(actor, processed, total_ns);
    return status;
}

static void translate(const struct restoring *restoring, const struct rk_link *link,
                      struct rk_saved_record *record)
{
    record->origin = restoring->match.origins[record->origin];
    record->deadline = rk_shifted(record->deadline, restoring->shift);
    if (record->kind == RK_SAVED_REFUSAL) {
        const rk_actor *full = restoring->match.actors[record->length];
        record->length = (full ? full : link->spec.from)->id;
    }
}

static int restore_ring(const struct restoring *restoring, const struct rk_saved_link *saved,
                        struct rk_link *link, uint32_t index)
{
    const struct rk_saved_ring *ring = &saved->rings[index];
    struct rk_reader in = ring->records;
    struct rk_window window;
    bool ends_turn = false;
    int status = rk_access_open(link, index, &window);
    if (!status && ring->has_params && !link->mailbox.bytes)
        status = rk_link_add_mailbox(link);
    for (uint32_t at = 0; !status && at < ring->count; at++) {
        struct rk_saved_record record = rk_image_get_record(&in);
        translate(restoring, link, &record);
        if (link->reception)
            link->reception->returned.restored +=
                record.kind == RK_SAVED_REFUSAL ||
                (record.kind == RK_SAVED_NOTICE && (record.flags & RK_SAVED_ANSWER) &&
                 rk_is_failure_code(record.length, true));
        ends_turn |= record.flags & RK_SAVED_TURN;
        rk_access_append(&window, &record);
    }
    if (ends_turn && !link->spec.to && link->spec.from->spreader.pick != RK_PICK_IN_ORDER)
        rk_receiver_read_ahead(link->handle, index);
    if (!status)
        status = rk_access_publish(
            &window, ring, rk_image_has_ended(restoring->snapshot, saved, index / link->consumers));
    rk_access_close(&window);
    return status;
}

static int open_link_of_closed_sender(rk_actor *actor, const struct rk_saved_link *saved,
                                      struct rk_link **link)
{
    struct rk_link_spec spec = { .to = actor,
                                 .to_port = saved->to_port,
                                 .capacity = RK_MAX(rk_image_depth(saved), 1) };
    actor->feeds_ever += !actor->is_held_open; /* or it may be a client's, which does not count */
    actor->has_closed_links = true;
    int status = rk_link_open(&spec, link);
    if (!status)
        (*link)->has_end = true;
    return status;
}

static int restore_link(const struct restoring *restoring, uint32_t number)
{
    const struct rk_saved_link *saved = &restoring->snapshot->links[number];
    struct rk_link *link = restoring->match.links[number];
    int status = 0;
    if (!link && saved->closed && restoring->match.actors[saved->to] && !rk_image_is_empty(saved))
        status = open_link_of_closed_sender(restoring->match.actors[saved->to], saved, &link);
    if (status || !link)
        return status;
    for (uint32_t at = 0; !status && at < rk_link_ring_count(link); at++)
        status = restore_ring(restoring, saved, link, at);
    for (uint32_t at = 0; at < link->consumers; at++)
        rk_access_set_turn(link, at, rk_image_number(saved->turns, at));
    if (link->identity)
        rk_access_set_position(link, saved);
    return status;
}

/* A client that held a clock is not there any more. */
static int restore_clock(const struct restoring *restoring, uint32_t number)
{
    rk_actor *actor = restoring->match.actors[number];
    const bool has_clocks = rk_image_has_clocks(restoring->snapshot, number);
    for (uint32_t at = 0; at < actor->spreader.shards; at++) {
        struct rk_clock *clock = &actor->shards[at].view.clock;
        clock->is_used = has_clocks;
        clock->told = has_clocks ? RK_TOLD_UNKNOWN : clock->told;
        rk_shard_survey_clock(&actor->shards[at]);
    }
    return has_clocks ? rk_actor_review_clock(actor) : 0;
}

static int restore_end(const struct restoring *restoring, uint32_t number)
{
    rk_actor *actor = restoring->match.actors[number];
    uint32_t flags = restoring->snapshot->actors[number].flags;
    if (flags & RK_SAVED_ENDING)
        rk_actor_begin_end(actor);
    return flags & RK_SAVED_STOPPED ? rk_actor_stop(actor) : restore_clock(restoring, number);
}

static int restore(rk_runtime *runtime, const rk_snapshot *original, struct restoring *restoring)
{
    const rk_snapshot *snapshot = restoring->snapshot = &restoring->adapted.snapshot;
    rk_actor *const *actors = restoring->match.actors;
    if (runtime->started || runtime->restored)
        return rk_fail(-EBUSY, "rk_restore() comes once, and before rk_start()");
    int status = rk_match_actors(runtime, original, &restoring->match);
    if (!status)
        status = rk_adapt(original, &restoring->match, &restoring->adapted);
    if (!status)
        status = rk_match_rest(runtime, snapshot, &restoring->match);
    if (status)
        return status;
    struct rk_link *const *links = restoring->match.links;
    status = rk_files_check(runtime, snapshot, &restoring->match);
    for (uint32_t at = 0; !status && at < snapshot->actor_count; at++)
        status = actors[at] ? prepare_shards(restoring, at) : 0;
    /* After a failover or with fewer shards, more can wait than the rings' capacity. */
    for (uint32_t at = 0; !status && at < snapshot->link_count; at++)
        status =
            links[at] ? rk_access_make_room(links[at], rk_image_depth(&snapshot->links[at])) : 0;

    runtime->restored = !status;
    runtime->has_snapshot |= !status;
    if (!status)
        rk_files_restore(runtime, snapshot, &restoring->match);
    for (uint32_t at = 0; !status && at < snapshot->actor_count; at++)
        status = actors[at] ? restore_shards(restoring, at) : 0;
    for (uint32_t at = 0; !status && at < snapshot->link_count; at++)
        status = restore_link(restoring, at);
    for (uint32_t at = 0; !status && at < snapshot->actor_count; at++)
        status = actors[at] ? restore_end(restoring, at) : 0;
    return status;
}

static void free_restoring(struct restoring *restoring)
{
    for (uint32_t number = 0; number < RK_MAX_ACTORS; number++) {
        struct rk_table *tables = restoring->tables[number];
        for (uint32_t at = 0; tables && at < restoring->snapshot->actors[number].shard_count; at++)
            free(tables[at].index);
        free(tables);
    }
    rk_adapted_free(&restoring->adapted);
    free(restoring->match.links);
    free(restoring);
}

int rk_restore_runtime(rk_runtime *runtime, const rk_snapshot *snapshot)
{
    struct restoring *restoring = calloc(1, sizeof *restoring);
    if (!restoring)
        return rk_fail(-ENOMEM, "out of memory for a snapshot");
    restoring->shift = clock_shift(snapshot);
    int status = rk_change_everything(runtime);
    if (!status) {
        status = restore(runtime, snapshot, restoring);
        rk_change_end(runtime);
    }
    free_restoring(restoring);
    return status;
}

int rk_restore(rk_runtime *runtime, const rk_snapshot *snapshot)
{
    int status = snapshot ? rk_graph_check(runtime) : rk_fail(-EINVAL, "the snapshot is NULL");
    if (!status && runtime->setup.opts.snapshot_dir)
        return rk_fail(-EBUSY,
                       "a runtime with a snapshot_dir restores itself; to start from another "
                       "snapshot, copy it to %.300s/" RK_SNAPSHOT_FILE,
                       runtime->setup.opts.snapshot_dir);
    return status ? status : rk_restore_runtime(runtime, snapshot);
}
