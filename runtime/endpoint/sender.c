/* A sender's waits, and its control records: ticks, idle records, params and the end. */
#include "endpoint/sender.h"

#include "base/checksum.h"
#include "graph/abort.h"
#include "graph/change.h"
#include "graph/watermarks.h"

/* Params that a replay may need stay in the mailbox until a checkpoint has them. */
static bool awaits_checkpoint(const rk_sender *sender, uint32_t shard)
{
    const struct rk_ring_view *ring = &sender->routes[shard].ring;
    /* Pairs with the release in rk_ring_release_slots() or rk_ring_give_back(). */
    return sender->needs_mailbox && ring->owner->shape.retaining_slots &&
           rk_records_between(rk_load_acquire(ring->consumed), sender->needed_consumed[shard]);
}

static bool is_behind(rk_sender *sender, uint32_t shard)
{
    struct rk_route *route = &sender->routes[shard];
    if (!sender->needs_mailbox &&
        !rk_records_between(route->consumed, sender->needed_consumed[shard]))
        return false;
    rk_ring_room(route, UINT32_MAX);
    return rk_records_between(route->consumed, sender->needed_consumed[shard]) ||
           awaits_checkpoint(sender, shard);
}

bool rk_sender_arm(struct rk_handle *handle)
{
    rk_sender *sender = (rk_sender *)handle;
    bool needs_barrier = false;
    for (uint32_t shard = 0; shard < sender->spreader.shards; shard++)
        if (sender->needs_mailbox ||
            rk_records_between(sender->routes[shard].consumed, sender->needed_consumed[shard]))
            needs_barrier |= rk_ring_arm(&sender->routes[shard].ring, RK_RING_DRAINED,
                                         sender->routes[shard].consumed);
    return needs_barrier;
}

/* Only a kernel reads the inline record. After a move to the GPU, it uses the slots until this has
 * run. */
static void follow_moves(rk_sender *sender)
{
    for (uint32_t shard = 0; shard < sender->spreader.shards; shard++) {
        struct rk_route *route = &sender->routes[shard];
        bool is_read = rk_ring_device_consumes(&route->ring);
        if (route->ring.has_inline_record && !is_read)
            rk_ring_void_inline(&route->ring, route->tail);
        route->ring.has_inline_record = is_read;
    }
}

static int check_actor(const rk_actor *actor, uint32_t attention)
{
    if ((attention & RK_LINK_REFUSED) && *actor->cause)
        return rk_actor_refuse_as_failed(actor);
    if (attention & RK_LINK_REFUSED)
        return rk_fail(-EPIPE, "actor '%s' was stopped", actor->name);
    if (attention & RK_LINK_UNANSWERED)
        return rk_fail_plainly(-EPIPE, "the sink for this sender's replies has failed");
    if (attention & RK_LINK_ENDED)
        return rk_fail_plainly(-EPIPE, "the sender was closed before the snapshot was taken");
    return rk_load_relaxed(&actor->cut_off) ? rk_actor_check_cut_off(actor) : 0;
}

/* It reads the clock only when the next message would anyway. */
static int check_runtime(const rk_sender *sender)
{
    if (sender->ordinal >= sender->next_sample)
        rk_attachment_check_pulse(sender->handle.attachment, rk_now_ns());
    return rk_attachment_check(sender->handle.attachment);
}

int rk_sender_check(rk_sender *sender)
{
    int status = rk_check_process(sender->handle.generation);
    if (status)
        return status;
    if (sender->handle.has_open_cursor)
        sender->ordinal += sender->routes->tail - sender->cursor_start;
    rk_cursor_close(&sender->handle);
    uint32_t attention = rk_load_acquire(sender->attention); /* pairs with rk_link_alert() */
    status = sender->handle.attachment ? check_runtime(sender)
                                       : check_actor(sender->handle.actor, attention);
    if (status)
        return status;
    if (attention != sender->heeded) {
        sender->heeded = attention;
        sender->next_sample = sender->ordinal;
        follow_moves(sender);
    }
    if (sender->reserved)
        return rk_fail_plainly(-EBUSY, "the sender has a reservation open; rk_commit() it first");
    return 0;
}

int rk_sender_wait(rk_sender *sender, struct rk_wait *wait)
{
    int status = 0;
    for (uint32_t shard = 0; !status && shard < sender->spreader.shards; shard++)
        while (!status && is_behind(sender, shard)) {
            status = rk_sender_check(sender);
            if (!status)
                status = rk_wait(&sender->handle, wait);
        }
    return status;
}

int rk_sender_wait_for_room(rk_sender *sender, uint32_t shard, struct rk_wait *wait)
{
    sender->needs_mailbox = false;
    for (uint32_t at = 0; at < sender->spreader.shards; at++) {
        const struct rk_route *route = &sender->routes[at];
        sender->needed_consumed[at] = shard == at || shard == RK_EVERY_SHARD
                                          ? route->tail + 1 - route->ring.capacity
                                          : route->consumed;
    }
    return rk_sender_wait(sender, wait);
}

/* A runtime that closes refuses sends, and still takes what it has. So only the wait may fail. */
int rk_sender_drain(rk_sender *sender, int64_t timeout_ns)
{
    struct rk_wait wait = { .timeout_ns = timeout_ns };
    int status = rk_check_process(sender->handle.generation);
    sender->needs_mailbox = false;
    for (uint32_t shard = 0; shard < sender->spreader.shards; shard++)
        sender->needed_consumed[shard] = sender->routes[shard].tail;
    for (uint32_t shard = 0; shard < sender->spreader.shards; shard++)
        while (!status && is_behind(sender, shard)) {
            status =
                sender->handle.attachment
                    ? 0
                    : check_actor(sender->handle.actor,
                                  rk_load_acquire(sender->attention)); /* see rk_sender_check() */
            if (!status)
                status = rk_wait(&sender->handle, &wait);
        }
    if (status == -EAGAIN || status == -ETIMEDOUT)
        return rk_fail(status,
                       "actor '%s' has not taken all of this sender's messages yet; it may be "
                       "slow, paused, or held back by outputs that nobody reads",
                       sender->handle.actor_name);
    return status;
}

void rk_sender_broadcast(rk_sender *sender, enum rk_record_kind kind, uint64_t key)
{
    const rk_envelope record = { key, sender->handle.attachment ? RK_CONTROL_SEAL : 0, kind };
    /* Every ring gets a record, so that all count the same controls. A notice has no effect. */
    const rk_envelope stand_in = { key, 0, RK_RECORD_NOTICE };
    const bool is_watermark = kind == RK_RECORD_TICK || kind == RK_RECORD_IDLE;
    rk_handle_begin_step(&sender->handle);
    for (uint32_t shard = 0; shard < sender->spreader.shards; shard++) {
        struct rk_route *route = &sender->routes[shard];
        const bool gets_it =
            !is_watermark || rk_shard_gets_watermark(sender->spreader, shard, sender->ordinal);
        rk_ring_append(route, gets_it ? record : stand_in, NULL);
        if (sender->handle.attachment) /* after the stamp; see rk_client_is_miscounted() */
            rk_store_release(&rk_ring_head_of(&route->ring)->controls_seal,
                             rk_client_controls_seal(route->controls));
        rk_sender_publish(sender, route, 1);
    }
    rk_handle_end_step(&sender->handle);
}

static int tap_control(rk_sender *sender, enum rk_record_kind kind, uint64_t key, const void *bytes,
                       size_t length, struct rk_wait *wait)
{
    int status = sender->tap ? sender->tap->wait(sender, length, wait) : 0;
    if (!status && sender->tap)
        sender->tap->add(sender->tap, kind, &(rk_send_opts){ .key = key }, bytes, length,
                         rk_now_ns());
    return status;
}

/* For a sender of this process: makes a change to its link, within the timeout of its call. */
static int change_link(const struct rk_handle *handle, struct rk_wait *wait,
                       int (*change)(struct rk_link *link))
{
    rk_runtime *runtime = handle->actor->runtime;
    wait->began = wait->timeout_ns > 0 ? rk_now_ns() : 0;
    int status = rk_change_begin_within(runtime, rk_graph_patience(runtime, wait->timeout_ns));
    if (!status) {
        status = change(handle->link);
        rk_change_end(runtime);
    }
    if (status != -ETIMEDOUT || wait->timeout_ns > 0)
        return status;
    rk_waiter_wake(&handle->link->waiter); /* nothing else will raise its descriptor */
    return -EAGAIN;
}

static int announce_ticks(struct rk_link *link)
{
    const bool may_race = rk_watermarks_may_race(link);
    int status = may_race ? rk_change_quiesce(link->spec.to->runtime, RK_ALL_ENGINES) : 0;
    if (status)
        return status;
    link->brings_watermarks = true;
    if (may_race)
        rk_watermarks_expect(link->spec.to);
    return 0;
}

static int send_watermark(rk_sender *sender, enum rk_record_kind kind, int64_t time,
                          struct rk_wait *wait)
{
    int status = rk_sender_wait_for_room(sender, RK_EVERY_SHARD, wait);
    if (!status)
        status = tap_control(sender, kind, (uint64_t)time, NULL, 0, wait);
    if (!status)
        rk_sender_broadcast(sender, kind, (uint64_t)time);
    return status;
}

int rk_send_tick(rk_sender *sender, int64_t time, int64_t timeout_ns)
{
    struct rk_wait wait = { .timeout_ns = timeout_ns };
    int status = rk_sender_check(sender);
    if (!status && time <= 0)
        status = rk_fail(-EINVAL, "a tick's time must be positive, not %lld", (long long)time);
    if (!status && RK_UNLIKELY(!sender->has_ticked && sender->handle.link)) {
        status = change_link(&sender->handle, &wait, announce_ticks);
        sender->has_ticked = !status;
    }
    return status ? status : send_watermark(sender, RK_RECORD_TICK, time, &wait);
}

int rk_send_idle(rk_sender *sender, int64_t timeout_ns)
{
    struct rk_wait wait = { .timeout_ns = timeout_ns };
    int status = rk_sender_check(sender);
    return status ? status : send_watermark(sender, RK_RECORD_IDLE, 0, &wait);
}

static int add_mailbox(struct rk_link *link)
{
    int status = rk_change_quiesce(link->spec.to->runtime, rk_engine_of(link->spec.to));
    return status ? status : rk_link_add_mailbox(link);
}

static int find_mailbox(const struct rk_handle *handle, struct rk_wait *wait, void **mailbox)
{
    const struct rk_attachment *attachment = handle->attachment;
    if (attachment && !attachment->grant.layout.mailbox_bytes)
        return rk_fail(-EOPNOTSUPP,
                       "the runtime '%s' has a GPU and RK_RECOVERY_FRESH, so it would lose another "
                       "process's params with the GPU",
                       attachment->runtime_name);
    int status =
        attachment || handle->link->mailbox.bytes ? 0 : change_link(handle, wait, add_mailbox);
    *mailbox =
        attachment ? attachment->mapping + rk_client_mailbox_offset() : handle->link->mailbox.host;
    return status;
}

/* No checkpoint will bring these back from the GPU. */
static void remember_params(rk_actor *actor, const void *params, size_t size)
{
    if (actor->runtime->setup.opts.recovery != RK_RECOVERY_FRESH || rk_graph_lock(actor->runtime))
        return;
    RK_EACH_SHARD(shard, actor)
        if (rk_engine_is_device(rk_shard_engine(shard)))
            memcpy(shard->mirror.host, params, size);
    rk_graph_unlock(actor->runtime);
}

int rk_send_params(rk_sender *sender, const void *params, size_t size, int64_t timeout_ns)
{
    void *mailbox;
    struct rk_wait wait = { .timeout_ns = timeout_ns };
    int status = rk_sender_check(sender);
    if (!status)
        status =
            rk_check_params(sender->handle.actor_name, &sender->handle.params_type, params, size);
    if (!status)
        status = find_mailbox(&sender->handle, &wait, &mailbox);
    if (status)
        return status;
    memcpy(sender->needed_consumed, sender->params_sent_at, sizeof sender->params_sent_at);
    sender->needs_mailbox = true;
    status = rk_sender_wait(sender, &wait);
    wait.armed = false;
    if (!status)
        status = rk_sender_wait_for_room(sender, RK_EVERY_SHARD, &wait);
    if (!status)
        status = tap_control(sender, RK_RECORD_PARAMS, 0, params, size, &wait);
    if (status)
        return status;
    memcpy(mailbox, params, size);
    for (uint32_t shard = 0; shard < sender->spreader.shards; shard++) {
        const struct rk_route *route = &sender->routes[shard];
        sender->params_sent_at[shard] = route->tail + 1;
        /* The record publishes it. Nobody would look once the kernel has taken that and exited. */
        rk_store_relaxed(&rk_ring_head_of(&route->ring)->wanted_released, route->tail + 1);
    }
    rk_sender_broadcast(sender, RK_RECORD_PARAMS, sender->seals ? rk_checksum(0, params, size) : 0);
    if (sender->handle.actor)
        remember_params(sender->handle.actor, params, size);
    return 0;
}

int rk_sender_fd(rk_sender *sender, int *fd)
{
    return rk_handle_fd(&sender->handle, fd);
}
