/* Dealing a saved actor's keys, counts and backlogs out to other shards. */
#include "persist/snapshot/adapt.h"

struct resharding {
    struct rk_adapted *adapted;
    const rk_actor *actor;
    const struct rk_saved_actor *saved;
    struct rk_saved_shard *made;
    uint32_t count; /* of those */
};

int rk_reshard_refuse(const rk_actor *actor, const char *why)
{
    return rk_fail(
        -EINVAL,
        "actor '%s' cannot go on with other shards, as %s; restore it with those that it "
        "had, call rk_drain(), read all outputs, and take a new snapshot",
        actor->name, why);
}

/* A sweep that a timer began is given up, as a timer may leave out a tick. One that event time
 * began is refused, here or in requeue.c. */
static int check_shards_agree(const rk_actor *actor, const struct rk_saved_actor *saved)
{
    if (rk_image_is_finishing(saved) && rk_shard_has(&actor->shards->view, RK_CALL_end))
        return rk_reshard_refuse(actor, "only some of its keys had come to the end of the stream");
    for (uint32_t at = 0; rk_heeds_watermarks(actor) && at < saved->shard_count; at++)
        if ((saved->shards[at].due & RK_SAVED_DUE_TICK) ||
            saved->shards[at].clock != saved->shards->clock)
            return rk_reshard_refuse(actor, "a tick had reached only some of its keys");
    for (uint32_t at = 1; at < saved->shard_count; at++)
        if (memcmp(saved->shards[at].params, saved->shards->params, saved->params_size) != 0)
            return rk_reshard_refuse(actor, "its shards had different params");
    return 0;
}

/* The new shards start from the clock of the one that was furthest behind, and requeue.c gives them
 * the watermarks that it still had to take. They first fire what any shard had left unfired, and
 * tell their readers of that clock. */
static struct rk_saved_shard make_blank(const struct resharding *resharding)
{
    const struct rk_saved_actor *saved = resharding->saved;
    const bool is_ordered = rk_spread_of(resharding->actor) == RK_SPREAD_ORDERED;
    struct rk_saved_shard blank = { .min_ns = UINT64_MAX,
                                    .clock = INT64_MAX,
                                    .params = saved->shards->params };
    for (const struct rk_saved_shard *old = saved->shards; old < saved->shards + saved->shard_count;
         old++) {
        blank.tick_time = RK_MAX(blank.tick_time, old->tick_time);
        blank.clock = RK_MIN(blank.clock, old->clock);
        blank.newest_watermark = RK_MAX(blank.newest_watermark, old->newest_watermark);
    }
    if (rk_image_count_shards(saved, RK_SAVED_ENDED) == saved->shard_count) {
        blank.phase = RK_SAVED_ENDED;
    } else if ((saved->flags & RK_SAVED_CLOCKS) && !is_ordered) {
        blank.phase = RK_SAVED_TICKING;
        blank.due = RK_SAVED_DUE_TIMERS | RK_SAVED_DUE_WATERMARK;
    }
    return blank;
}

static void deal_counts(const struct resharding *resharding)
{
    const struct rk_saved_actor *saved = resharding->saved;
    const struct rk_saved_shard blank = make_blank(resharding);
    for (uint32_t at = 0; at < resharding->count; at++)
        resharding->made[at] = blank;
    for (uint32_t at = 0; at < saved->shard_count; at++) {
        const struct rk_saved_shard *old = &saved->shards[at];
        struct rk_saved_shard *shard = &resharding->made[rk_heir_of(at, resharding->count)];
        shard->processed += old->processed;
        shard->dropped += old->dropped;
        shard->failed += old->failed;
        shard->late += old->late;
        shard->total_ns += old->total_ns;
        shard->min_ns = RK_MIN(shard->min_ns, old->min_ns);
        shard->max_ns = RK_MAX(shard->max_ns, old->max_ns);
    }
}

static uint64_t newest_stamp(const struct rk_saved_shard *shard, uint32_t state_size)
{
    struct rk_reader in = shard->rows;
    uint64_t newest = 0;
    for (uint32_t at = 0; at < shard->used; at++) {
        const uint64_t stamp = rk_image_get_row(&in, state_size).stamp;
        newest = RK_MAX(newest, stamp);
    }
    return newest;
}

/* Each shard has counted its stamps by itself, so they are moved until the newest of each agree.
 * Otherwise a quiet shard's busiest key would be evicted before a busy shard's idlest. */
static int deal_rows(const struct resharding *resharding)
{
    const struct rk_saved_actor *saved = resharding->saved;
    struct rk_writer rows[RK_MAX_SHARDS] = { 0 };
    uint64_t newest[RK_MAX_SHARDS] = { 0 }, newest_of_all = 0;
    for (uint32_t at = 0;
         rk_shard_evicts(&resharding->actor->shards->view) && at < saved->shard_count; at++) {
        newest[at] = newest_stamp(&saved->shards[at], saved->state_size);
        newest_of_all = RK_MAX(newest_of_all, newest[at]);
    }
    for (uint32_t at = 0; at < saved->shard_count; at++) {
        struct rk_reader in = saved->shards[at].rows;
        for (uint32_t left = saved->shards[at].used; left; left--) {
            struct rk_saved_row row = rk_image_get_row(&in, saved->state_size);
            if (!row.state)
                continue;
            const uint32_t picked = rk_pick_shard(resharding->actor->spreader, row.key, 0);
            row.stamp += newest_of_all - newest[at];
            rk_image_put_row(&rows[picked], &row, saved->state_size);
            resharding->made[picked].keys++;
        }
    }
    for (uint32_t at = 0; at < resharding->count; at++) {
        struct rk_saved_shard *shard = &resharding->made[at];
        shard->capacity = shard->used = shard->keys;
        shard->rows = rk_reader_of(&rows[at]);
    }
    return rk_adapted_keep(resharding->adapted, rows, resharding->count);
}

/* An output goes to the shard of its own key, as its input's is not known. Unless the handler
 * changes keys, that keeps it ahead of the key's later outputs. */
static int deal_backlogs(const struct resharding *resharding, uint32_t port)
{
    const struct rk_saved_actor *saved = resharding->saved;
    struct rk_writer records[RK_MAX_SHARDS] = { 0 };
    for (uint32_t at = 0; at < saved->shard_count; at++) {
        const struct rk_saved_backlog *old = &saved->shards[at].backlogs[port];
        struct rk_reader in = old->records;
        resharding->made[rk_heir_of(at, resharding->count)].backlogs[port].made +=
            old->made - old->kept;
        for (uint32_t left = old->kept; left; left--) {
            const struct rk_saved_record record = rk_image_get_record(&in);
            const uint32_t picked = rk_new_shard_of(resharding->actor, at, record.key);
            struct rk_saved_backlog *backlog = &resharding->made[picked].backlogs[port];
            rk_image_put_record(&records[picked], &record);
            backlog->stride = RK_MAX(backlog->stride, old->stride);
            backlog->kept++;
            backlog->made++;
        }
    }
    for (uint32_t at = 0; at < resharding->count; at++)
        resharding->made[at].backlogs[port].records = rk_reader_of(&records[at]);
    return rk_adapted_keep(resharding->adapted, records, resharding->count);
}

int rk_reshard(struct rk_adapted *adapted, const rk_actor *actor, struct rk_saved_actor *saved)
{
    struct resharding resharding = { adapted, actor, saved, .count = actor->spreader.shards };
    int status = check_shards_agree(actor, saved);
    if (status)
        return status;
    resharding.made = rk_adapted_allocate(adapted, resharding.count, sizeof *resharding.made);
    if (!resharding.made)
        return -ENOMEM;
    deal_counts(&resharding);
    status = deal_rows(&resharding);
    for (uint32_t port = 0; !status && port < RK_SAVED_PORTS; port++)
        status = deal_backlogs(&resharding, port);
    if (status)
        return status;
    saved->shards = resharding.made;
    saved->shard_count = resharding.count;
    saved->spread = rk_spread_of(actor);
    saved->run_length = rk_run_length_of(actor);
    saved->flags &= ~(uint32_t)RK_SAVED_AWAITS_READERS; /* requeue.c decides that anew */
    return 0;
}
