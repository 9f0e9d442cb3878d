/* Opening and closing senders, their waits, and the records that steer an actor. */
#include "graph/sender.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/pages.h"
#include "graph/connect.h"
#include "journal/journal.h"

enum { STAGED_MESSAGES = 256, STAGED_BYTES = 64 << 10 };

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

static bool arm(struct rk_handle *handle)
{
    rk_sender *sender = (rk_sender *)handle;
    bool needs_barrier = false;
    for (uint32_t shard = 0; shard < sender->spreader.shards; shard++)
        if (sender->needs_mailbox ||
            rk_records_between(sender->routes[shard].consumed, sender->needed_consumed[shard]))
            needs_barrier |= rk_bell_arm(&sender->routes[shard].ring.owner->drained,
                                         sender->routes[shard].consumed);
    return needs_barrier;
}

/* Only a kernel reads the doorbell's copy. It does without until we get here. */
static void follow_moves(rk_sender *sender)
{
    for (uint32_t shard = 0; shard < sender->spreader.shards; shard++) {
        struct rk_route *route = &sender->routes[shard];
        bool copies = rk_load_relaxed(&route->ring.owner->kernel_consumed);
        if (route->ring.copies_newest && !copies)
            rk_ring_void_copy(&route->ring, route->tail);
        route->ring.copies_newest = copies;
    }
}

int rk_sender_check(rk_sender *sender)
{
    int status = rk_check_process(sender->handle.generation);
    if (status)
        return status;
    sender->quick = 0;
    uint32_t attention = rk_load_acquire(&sender->attention); /* pairs with the two that set it */
    if ((attention & RK_SENDER_REFUSED) && *sender->handle.actor->cause)
        return rk_actor_refuse_as_failed(sender->handle.actor);
    if (attention & RK_SENDER_REFUSED)
        return rk_fail(-EPIPE, "actor '%s' was stopped", sender->handle.actor->name);
    if (attention & RK_SENDER_ENDED)
        return rk_fail_plainly(-EPIPE, "the sender was closed before the snapshot was taken");
    if (rk_load_relaxed(&sender->handle.actor->cut_off))
        return rk_actor_check_cut_off(sender->handle.actor);
    if (attention) {
        __atomic_fetch_and(&sender->attention, ~(uint32_t)RK_SENDER_RESAMPLE, __ATOMIC_ACQUIRE);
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

static void broadcast(rk_sender *sender, rk_envelope record)
{
    rk_handle_begin_step(&sender->handle);
    for (uint32_t shard = 0; shard < sender->spreader.shards; shard++) {
        rk_ring_append(&sender->routes[shard], record, NULL);
        rk_ring_publish(&sender->routes[shard], 1);
    }
    rk_handle_end_step(&sender->handle);
}

static int journal_control(rk_sender *sender, struct rk_entry entry, struct rk_wait *wait)
{
    int status = sender->journal ? rk_journal_wait(sender, entry.length, wait) : 0;
    if (!status && sender->journal)
        rk_journal_add(sender->journal, &entry, rk_now_ns());
    return status;
}

int rk_send_tick(rk_sender *sender, int64_t time, int64_t timeout_ns)
{
    struct rk_wait wait = { .timeout_ns = timeout_ns };
    int status = rk_sender_check(sender);
    if (!status && time <= 0)
        status = rk_fail(-EINVAL, "a tick's time must be positive, not %lld", (long long)time);
    if (!status)
        status = rk_sender_wait_for_room(sender, RK_EVERY_SHARD, &wait);
    if (!status)
        status = journal_control(sender, (struct rk_entry){ RK_ENTRY_TICK, .key = (uint64_t)time },
                                 &wait);
    if (!status)
        broadcast(sender, (rk_envelope){ .key = (uint64_t)time, .mark = RK_RECORD_TICK });
    return status;
}

static int add_mailbox(const struct rk_handle *handle)
{
    int status = rk_graph_begin_change(handle->actor->runtime);
    if (status)
        return status;
    status = rk_link_add_mailbox(handle->link);
    rk_graph_end_change(handle->actor->runtime);
    return status;
}

/* No checkpoint will bring these back from the GPU. */
static void remember_params(rk_actor *actor, const void *params, size_t size)
{
    if (actor->runtime->setup.opts.recovery != RK_RECOVERY_FRESH || rk_graph_lock(actor->runtime))
        return;
    for (uint32_t at = 0; rk_actor_is_on_gpu(actor) && at < actor->spreader.shards; at++)
        memcpy(actor->members[at].image.host, params, size);
    rk_graph_unlock(actor->runtime);
}

int rk_send_params(rk_sender *sender, const void *params, size_t size, int64_t timeout_ns)
{
    const struct rk_memory *mailbox = &sender->handle.link->mailbox;
    struct rk_wait wait = { .timeout_ns = timeout_ns };
    int status = rk_sender_check(sender);
    if (!status)
        status = rk_check_params(sender->handle.actor, params, size);
    if (!status && !mailbox->bytes)
        status = add_mailbox(&sender->handle);
    if (status)
        return status;
    memcpy(sender->needed_consumed, sender->params_sent_at, sizeof sender->params_sent_at);
    sender->needs_mailbox = true;
    status = rk_sender_wait(sender, &wait);
    wait.armed = false;
    if (!status)
        status = rk_sender_wait_for_room(sender, RK_EVERY_SHARD, &wait);
    if (!status)
        status = journal_control(
            sender, (struct rk_entry){ RK_ENTRY_PARAMS, (uint32_t)size, .bytes = params }, &wait);
    if (status)
        return status;
    memcpy(mailbox->host, params, size);
    for (uint32_t shard = 0; shard < sender->spreader.shards; shard++) {
        const struct rk_route *route = &sender->routes[shard];
        sender->params_sent_at[shard] = route->tail + 1;
        /* The record publishes it. Nobody would look once the kernel has taken that and left. */
        rk_store_relaxed(&route->ring.owner->wanted_released, route->tail + 1);
    }
    broadcast(sender, (rk_envelope){ .mark = RK_RECORD_PARAMS });
    remember_params(sender->handle.actor, params, size);
    return 0;
}

static int open_sender(const struct rk_link_spec *spec, const rk_sender_opts *opts,
                       int (*open_link)(const struct rk_link_spec *, struct rk_link **),
                       rk_sender **opened)
{
    rk_actor *actor = spec->to;
    uint32_t shards = actor->spreader.shards;
    struct rk_link *link;
    rk_sender *sender = rk_alloc_lines(sizeof *sender + shards * sizeof *sender->routes);
    int status = sender ? 0 : -ENOMEM;
    if (!status && shards > 1 && spec->to_port < RK_MAX_PORTS) {
        size_t stride = RK_MAX(actor->type->in[spec->to_port].size, 1);
        sender->stage_count = (uint32_t)RK_MAX(1, RK_MIN(STAGED_BYTES / stride, STAGED_MESSAGES));
        sender->stage = rk_alloc_lines(sender->stage_count * stride);
        status = sender->stage ? 0 : -ENOMEM;
    }
    if (!status)
        status = open_link(spec, &link);
    if (status) {
        free(sender ? sender->stage : NULL);
        free(sender);
        return status;
    }
    rk_handle_init(&sender->handle, actor, link, opts->spin_ns);
    sender->handle.arm = arm;
    sender->handle.would_wait = "the actor's ring is full; it may be slow, paused, or held back by "
                                "outputs that nobody reads";
    sender->mark = opts->flags & RK_COMPLETIONS ? RK_MARK_ANSWER : 0;
    sender->flags = opts->flags;
    sender->max_age_ns = opts->max_age_ns;
    sender->spreader = actor->spreader;
    sender->sample_interval = 1;
    for (uint32_t shard = 0; shard < shards; shard++) {
        sender->routes[shard] = rk_link_route(link, 0, shard);
        sender->params_sent_at[shard] = sender->routes[shard].tail;
    }
    *opened = sender;
    return 0;
}

int rk_sender_open_internal(rk_actor *actor, bool is_timer, rk_sender **sender)
{
    struct rk_link_spec spec = { .to = actor, .capacity = 1, .is_timer = is_timer };
    return open_sender(&spec, &(rk_sender_opts){ 0 }, rk_link_open, sender);
}

int rk_sender_open(rk_actor *actor, const rk_sender_opts *given, rk_sender **sender)
{
    rk_sender_opts opts;
    if (!actor)
        return rk_fail(-EINVAL, "the actor is NULL");
    int status = rk_read_options(&opts, sizeof opts, given, "rk_sender_opts");
    if (!status && ((opts.flags & ~(uint32_t)(RK_DROP_WHEN_FULL | RK_COMPLETIONS)) ||
                    opts.max_age_ns < 0 || opts.spin_ns < 0))
        status = rk_fail(-EINVAL, "rk_sender_opts has an unknown flag or a negative time");
    if (!status)
        status = rk_graph_begin_change(actor->runtime);
    if (status)
        return status;
    struct rk_link_spec spec = { .to = actor, .to_port = opts.port, .capacity = opts.capacity };
    struct rk_identity *identity = NULL;
    status = rk_identity_make(actor, true, opts.name, &identity);
    if (!status)
        status = open_sender(&spec, &opts, rk_link_add, sender);
    if (status)
        free(identity);
    else
        rk_identity_give(identity, (*sender)->handle.link);
    rk_graph_end_change(actor->runtime);
    return status;
}

void rk_sender_end(rk_sender *sender)
{
    struct rk_link *link = sender->handle.link;
    if (link->attached && !link->spec.is_timer && !link->has_end) {
        broadcast(sender, (rk_envelope){ .mark = RK_RECORD_END });
        link->has_end = true;
    }
    if (sender->journal)
        rk_journal_detach(sender->journal);
    link->handle = NULL;
    free(sender->stage);
    free(sender);
}

/* A descriptor closes only while nobody can be about to write to it; or else with its link. */
static void close_descriptor(rk_runtime *runtime, struct rk_waiter *waiter)
{
    if (waiter->fd < 0 || rk_graph_hold(runtime, rk_deadline(runtime->setup.opts.deadline_ns)))
        return;
    (void)close(waiter->fd); /* an eventfd has nothing to lose */
    waiter->fd = -1;
    rk_graph_release(runtime);
}

int rk_sender_close(rk_sender *sender)
{
    if (!sender)
        return 0;
    rk_runtime *runtime = sender->handle.actor->runtime;
    struct rk_link *link = sender->handle.link;
    int status = rk_graph_lock(runtime);
    if (status)
        return status;
    bool had_end = link->has_end; /* from a snapshot */
    rk_sender_end(sender);
    if (link->attached && !had_end)
        rk_link_end(link);
    close_descriptor(runtime, &link->waiter);
    rk_graph_unlock(runtime);
    return 0;
}

void rk_sender_refuse(rk_sender *sender)
{
    __atomic_fetch_or(&sender->attention, RK_SENDER_REFUSED,
                      __ATOMIC_RELEASE); /* rk_sender_check() */
    rk_waiter_wake(&sender->handle.link->waiter);
}

void rk_sender_resample(rk_sender *sender)
{
    __atomic_fetch_or(&sender->attention, RK_SENDER_RESAMPLE,
                      __ATOMIC_RELEASE); /* rk_sender_check() */
}

int rk_sender_fd(rk_sender *sender, int *fd)
{
    return rk_handle_fd(&sender->handle, fd);
}
