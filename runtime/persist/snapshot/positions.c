/* What a snapshot covers of a sender's or a receiver's stream. */
#include "endpoint/receiver.h"
#include "endpoint/sender.h"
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
