/* Opening and closing senders. */
#include "base/pages.h"
#include "endpoint/opening.h"
#include "endpoint/sender.h"
#include "graph/change.h"
#include "graph/connect.h"
#include "graph/roster.h"
#include <stdlib.h>

enum { STAGED_MESSAGES = 256, STAGED_BYTES = 64 << 10 };

static void free_sender(rk_sender *sender)
{
    free(sender->stage);
    free(sender);
}

/* Sets up all of a sender but its handle and its routes. */
static int make_sender(struct rk_spreader spreader, size_t message_size, const rk_sender_opts *opts,
                       rk_sender **made)
{
    rk_sender *sender = rk_alloc_lines(sizeof *sender + spreader.shards * sizeof *sender->routes);
    if (!sender)
        return -ENOMEM;
    if (spreader.shards > 1) {
        size_t stride = RK_MAX(message_size, 1);
        sender->stage_count = (uint32_t)RK_MAX(1, RK_MIN(STAGED_BYTES / stride, STAGED_MESSAGES));
        if (!(sender->stage = rk_alloc_lines(sender->stage_count * stride))) {
            free(sender);
            return -ENOMEM;
        }
    }
    rk_cursor_init(&sender->handle, &sender->routes->tail);
    sender->handle.arm = rk_sender_arm;
    sender->handle.would_wait = "the actor's ring is full; it may be slow, paused, or held back by "
                                "outputs that nobody reads";
    sender->mark = opts->flags & RK_COMPLETIONS ? RK_MARK_ANSWER : 0;
    sender->flags = opts->flags;
    sender->has_ticked = opts->flags & RK_EVENT_TIME;
    sender->max_age_ns = opts->max_age_ns;
    sender->spreader = spreader;
    sender->sample_interval = 1;
    for (uint32_t shard = 0; shard < spreader.shards; shard++)
        sender->params_sent_at[shard] = RK_FIRST_POSITION;
    *made = sender;
    return 0;
}

static int open_sender(rk_actor *actor, const rk_sender_opts *opts, rk_sender **opened)
{
    const struct rk_link_spec spec = { .to = actor,
                                       .to_port = opts->port,
                                       .capacity = opts->capacity,
                                       .has_event_time = opts->flags & RK_EVENT_TIME };
    const size_t size = opts->port < RK_MAX_PORTS ? actor->type->in[opts->port].size : 0;
    struct rk_link *link;
    rk_sender *sender;
    int status = make_sender(actor->spreader, size, opts, &sender);
    if (status)
        return status;
    status = rk_open_handle_link(spec, opts->name, NULL, &link);
    if (status) {
        free_sender(sender);
        return status;
    }
    rk_handle_init(&sender->handle, link, opts->spin_ns);
    sender->attention = &link->attention;
    sender->has_runs = link->rings->shape.medium == RK_RING_ON_HOST;
    for (uint32_t shard = 0; shard < link->consumers; shard++)
        sender->routes[shard] = rk_link_route(link, 0, shard);
    *opened = sender;
    return 0;
}

int rk_sender_open(rk_actor *handle, const rk_sender_opts *given, rk_sender **sender)
{
    RK_PINNED rk_actor *actor = NULL;
    rk_sender_opts opts;
    int status = rk_read_options(&opts, sizeof opts, given, "rk_sender_opts");
    if (!status)
        status = rk_check_sender_opts(&opts);
    if (!status)
        status = rk_actor_pin(handle, &actor);
    if (!status)
        status = rk_change_begin(actor->runtime);
    if (status)
        return status;
    status = open_sender(actor, &opts, sender);
    rk_change_end(actor->runtime);
    return status;
}

int rk_sender_of_attachment(struct rk_attachment *attachment, const rk_sender_opts *opts,
                            rk_sender **made)
{
    const struct rk_grant *grant = &attachment->grant;
    int status = make_sender(grant->layout.spreader, grant->message_size, opts, made);
    if (status)
        return status;
    rk_sender *sender = *made;
    rk_handle_init_attached(&sender->handle, attachment, opts->spin_ns);
    sender->attention = &rk_attachment_notice(attachment)->attention;
    sender->seals = rk_ring_has_seals(grant->layout.shape);
    sender->heeded = UINT32_MAX; /* so its first send sees whether a kernel reads inline records */
    for (uint32_t shard = 0; shard < sender->spreader.shards; shard++)
        sender->routes[shard] = (struct rk_route){ .ring = attachment->rings[shard].host,
                                                   .tail = RK_FIRST_POSITION,
                                                   .consumed = RK_FIRST_POSITION };
    return 0;
}

void rk_sender_end(rk_sender *sender)
{
    struct rk_link *link = sender->handle.link;
    if (link->attached && !link->has_end && !link->identity->is_suspended) {
        rk_sender_broadcast(sender, RK_RECORD_END, 0);
        link->has_end = true;
    }
    if (sender->tap)
        sender->tap->detach(sender->tap);
    rk_waiter_close_fd(&link->waiter);
    link->handle = NULL;
    link->spec.to->has_closed_links = true;
    free_sender(sender);
}

/* A live runtime takes what is still queued. If the runtime may never do so, this fails. */
static int close_attached(rk_sender *sender)
{
    struct rk_attachment *attachment = sender->handle.attachment;
    uint64_t untaken = 0;
    int status = rk_check_process(sender->handle.generation);
    if (status)
        return status;
    rk_attachment_sleep(attachment, 0);
    for (uint32_t shard = 0; shard < sender->spreader.shards; shard++)
        untaken += rk_records_between(rk_ring_consumed(&attachment->rings[shard]),
                                      sender->routes[shard].tail);
    status = untaken ? rk_attachment_check(attachment) : 0;
    if (status)
        rk_set_error("%llu of this sender's messages may never be handled: %s",
                     (unsigned long long)untaken, rk_last_error());
    rk_attachment_close(attachment);
    free_sender(sender);
    return status;
}

int rk_sender_close(rk_sender *sender)
{
    if (!sender)
        return 0;
    if (sender->handle.attachment)
        return close_attached(sender);
    rk_runtime *runtime = sender->handle.actor->runtime;
    struct rk_link *link = sender->handle.link;
    int status = rk_graph_lock(runtime);
    if (status)
        return status;
    bool had_end = link->has_end; /* from a snapshot */
    rk_sender_end(sender);
    if (link->attached && !had_end)
        rk_link_end(link);
    rk_graph_unlock(runtime);
    return 0;
}
