/* What a snapshot holds, and what it covers of a sender's or a receiver's stream. */
#include "endpoint/receiver.h"
#include "endpoint/sender.h"
#include "graph/actor_clock.h"
#include "persist/snapshot/image.h"

static bool has_ended(const rk_snapshot *snapshot, const struct rk_saved_link *link)
{
    bool ended = link->closed || rk_image_is_empty(link);
    for (uint32_t at = 0; at < link->producers; at++)
        ended &= rk_image_has_ended(snapshot, link, at);
    return ended;
}

static int find_position(const rk_snapshot *snapshot, const struct rk_handle *handle,
                         bool of_sender, rk_position *given)
{
    if (!snapshot || !handle)
        return rk_fail(-EINVAL, "the snapshot or the handle is NULL");
    int status =
        rk_handle_check_own(handle, of_sender ? "rk_snapshot_sent" : "rk_snapshot_received");
    if (status)
        return status;
    const char *name = handle->link->identity->name;
    uint32_t actor = rk_image_find_actor(snapshot, handle->actor->name);
    for (uint32_t at = snapshot->link_count; actor != RK_SAVED_NONE && at-- > 0;) {
        const struct rk_saved_link *link = &snapshot->links[at];
        if ((of_sender ? link->from : link->to) != RK_SAVED_NONE || strcmp(link->name, name) != 0 ||
            (of_sender ? link->to : link->from) != actor)
            continue;
        rk_position position = { sizeof position, link->messages, link->controls,
                                 has_ended(snapshot, link) };
        return rk_write_result(given, &position, sizeof position, "rk_position");
    }
    return rk_fail(-ENOENT, "the snapshot has no %s '%s' of actor '%s'",
                   of_sender ? "sender" : "receiver", name, handle->actor->name);
}

int rk_snapshot_sent(const rk_snapshot *snapshot, const rk_sender *sender, rk_position *position)
{
    return find_position(snapshot, sender ? &sender->handle : NULL, true, position);
}

int rk_snapshot_received(const rk_snapshot *snapshot, const rk_receiver *receiver,
                         rk_position *position)
{
    return find_position(snapshot, receiver ? &receiver->handle : NULL, false, position);
}

int rk_snapshot_describe(const rk_snapshot *snapshot, rk_snapshot_info *given)
{
    if (!snapshot)
        return rk_fail(-EINVAL, "the snapshot is NULL");
    const rk_snapshot_info info = { .size = sizeof info,
                                    .unix_ns = snapshot->real_ns,
                                    .format = snapshot->version,
                                    .bytes = snapshot->body_size,
                                    .actors = snapshot->actor_count,
                                    .links = snapshot->link_count };
    return rk_write_result(given, &info, sizeof info, "rk_snapshot_info");
}

static struct rk_shard_clock clock_of_shard(const struct rk_saved_shard *shard)
{
    return (struct rk_shard_clock){ .time = shard->clock,
                                    .has_ended = shard->phase == RK_SAVED_ENDED };
}

static uint64_t count_timers(const struct rk_saved_actor *actor, const struct rk_saved_shard *shard)
{
    uint64_t count = 0;
    struct rk_reader in = shard->rows;
    for (uint32_t left = actor->flags & RK_SAVED_CLOCKS ? shard->used : 0; left; left--)
        count += rk_image_get_row(&in, actor->state_size).timer != 0;
    return count;
}

int rk_snapshot_actor(const rk_snapshot *snapshot, size_t index, rk_snapshot_actor_info *given)
{
    if (!snapshot || index >= snapshot->actor_count)
        return rk_fail(snapshot ? -ERANGE : -EINVAL, "the snapshot has no actor %zu", index);
    const struct rk_saved_actor *actor = &snapshot->actors[index];
    rk_snapshot_actor_info info = { .size = sizeof info,
                                    .shards = actor->shard_count,
                                    .state_version = actor->state_version,
                                    .state_size =
                                        actor->flags & RK_SAVED_STATEFUL ? actor->state_size : 0,
                                    .ended_shards = rk_image_count_shards(actor, RK_SAVED_ENDED),
                                    .dropped = actor->dropped_outside };
    memcpy(info.name, actor->name, sizeof info.name);
    memcpy(info.type, actor->type, sizeof info.type);
    struct rk_shard_clock clock = clock_of_shard(actor->shards);
    for (const struct rk_saved_shard *shard = actor->shards;
         shard < actor->shards + actor->shard_count; shard++) {
        info.keys += shard->keys;
        info.processed += shard->processed;
        info.dropped += shard->dropped;
        info.failed += shard->failed;
        info.tick_time = RK_MAX(info.tick_time, shard->tick_time);
        info.timers += count_timers(actor, shard);
        clock = rk_actor_clock_of(clock_of_shard(shard), clock, actor->spread == RK_SPREAD_ORDERED);
    }
    info.clock = clock.time;
    return rk_write_result(given, &info, sizeof info, "rk_snapshot_actor_info");
}

static uint64_t count_queued(const struct rk_saved_link *link)
{
    uint64_t count = 0;
    for (uint32_t at = 0; at < link->producers * link->consumers; at++) {
        struct rk_reader in = link->rings[at].records;
        for (uint32_t left = link->rings[at].count; left; left--)
            count += rk_image_get_record(&in).kind == RK_SAVED_MESSAGE;
    }
    return count;
}

int rk_snapshot_link(const rk_snapshot *snapshot, size_t index, rk_snapshot_link_info *given)
{
    if (!snapshot || index >= snapshot->link_count)
        return rk_fail(snapshot ? -ERANGE : -EINVAL, "the snapshot has no link %zu", index);
    const struct rk_saved_link *link = &snapshot->links[index];
    rk_snapshot_link_info info = { .size = sizeof info,
                                   .from_port = link->from_port,
                                   .to_port = link->to_port,
                                   .messages = link->messages,
                                   .controls = link->controls,
                                   .ended = has_ended(snapshot, link),
                                   .queued = count_queued(link),
                                   .offset = link->file.flags & RK_FILE_HAS_OFFSET
                                                 ? (int64_t)link->file.offset
                                                 : -1 };
    if (link->from != RK_SAVED_NONE)
        memcpy(info.from, snapshot->actors[link->from].name, sizeof info.from);
    if (link->to != RK_SAVED_NONE)
        memcpy(info.to, snapshot->actors[link->to].name, sizeof info.to);
    memcpy(info.name, link->name, sizeof info.name);
    return rk_write_result(given, &info, sizeof info, "rk_snapshot_link_info");
}
