/* Opening and closing receivers. */
#include "endpoint/receiver.h"

#include <stdlib.h>

#include "base/pages.h"
#include "endpoint/opening.h"
#include "endpoint/sender.h"
#include "graph/change.h"
#include "graph/reclaim.h"
#include "graph/roster.h"

static bool arm(struct rk_handle *handle)
{
    rk_receiver *receiver = (rk_receiver *)handle;
    bool needs_barrier = false;
    for (struct rk_input *input = receiver->inputs;
         input < receiver->inputs + receiver->input_count; input++)
        if (!input->waits_turn)
            needs_barrier |= rk_ring_arm(&input->ring, RK_RING_FILLED, input->next);
    return needs_barrier;
}

static void free_receiver(rk_receiver *receiver)
{
    free(receiver->copy_payload);
    free(receiver);
}

/* Sets up all of a receiver but its handle and its inputs. */
static int make_receiver(uint32_t shards, size_t message_size, rk_receiver **made)
{
    rk_receiver *receiver = rk_alloc_lines(sizeof *receiver + shards * sizeof *receiver->inputs);
    if (!receiver || !(receiver->copy_payload = rk_alloc_lines(message_size))) {
        free(receiver);
        return -ENOMEM;
    }
    rk_cursor_init(&receiver->handle, &receiver->inputs->next);
    receiver->handle.is_receiver = true;
    receiver->handle.arm = arm;
    receiver->handle.would_wait = "no output is ready";
    receiver->input_count = shards;
    receiver->counted = receiver->sampled = RK_FIRST_POSITION;
    *made = receiver;
    return 0;
}

static void mark_requests(rk_sender *sender, uint32_t origin)
{
    if (!sender)
        return;
    sender->mark |= origin << RK_MARK_ORIGIN_SHIFT;
    sender->handle.cursor.mark |= sender->mark;
}

/* The shards of an actor that is not ending may be at work, and none of them has ended. */
uint32_t rk_count_ended_shards(const struct rk_link *link)
{
    const rk_actor *actor = link->spec.from;
    uint32_t count = 0;
    for (uint32_t at = 0; actor->ending && at < link->producers; at++)
        count +=
            actor->shards[at].view.ended && rk_ring_index(&link->rings[at]) == RK_FIRST_POSITION;
    return count;
}

static int open_receiver(rk_actor *actor, const rk_receiver_opts *opts, rk_receiver **opened)
{
    const struct rk_link_spec spec = { .from = actor,
                                       .from_port = opts->port,
                                       .capacity = opts->capacity };
    const struct rk_engine *device = rk_engines_default(&actor->runtime->engines);
    struct rk_link *link;
    rk_receiver *receiver;
    /* No other port's type is larger. */
    int status = make_receiver(actor->spreader.shards, actor->type->out[0].size, &receiver);
    if (status)
        return status;
    struct rk_reception *reception = rk_alloc_lines(sizeof *reception);
    /* Last, as it takes the port's backlog. */
    status =
        reception
            ? rk_open_handle_link(spec, opts->name,
                                  opts->replies_to ? opts->replies_to->handle.link : NULL, &link)
            : -ENOMEM;
    if (status) {
        free_receiver(receiver);
        free(reception);
        return status;
    }
    link->reception = reception;
    rk_returned_open(link);
    rk_handle_init(&receiver->handle, link, opts->spin_ns);
    mark_requests(opts->replies_to, link->spec.origin);
    receiver->replay_log = device ? &device->replay_log : NULL;
    receiver->open_inputs = link->producers - rk_count_ended_shards(link);
    for (uint32_t shard = 0; shard < link->producers; shard++)
        receiver->inputs[shard] = rk_link_input(link, shard, 0);
    *opened = receiver;
    return 0;
}

int rk_receiver_open(rk_actor *handle, const rk_receiver_opts *given, rk_receiver **receiver)
{
    RK_PINNED rk_actor *actor = NULL;
    rk_receiver_opts opts;
    int status = rk_read_options(&opts, sizeof opts, given, "rk_receiver_opts");
    if (!status)
        status = rk_check_receiver_opts(&opts);
    if (!status && opts.replies_to && opts.replies_to->handle.attachment)
        status =
            rk_fail(-EINVAL, "replies_to was attached, so its receiver needs rk_receiver_attach()");
    if (!status)
        status = rk_actor_pin(handle, &actor);
    if (!status)
        status = rk_change_begin(actor->runtime);
    if (status)
        return status;
    status = open_receiver(actor, &opts, receiver);
    rk_change_end(actor->runtime);
    return status;
}

int rk_receiver_of_attachment(struct rk_attachment *attachment, const rk_receiver_opts *opts,
                              rk_receiver **made)
{
    const struct rk_grant *grant = &attachment->grant;
    int status = make_receiver(grant->layout.spreader.shards, grant->message_size, made);
    if (status)
        return status;
    rk_receiver *receiver = *made;
    rk_handle_init_attached(&receiver->handle, attachment, opts->spin_ns);
    mark_requests(opts->replies_to, grant->origin);
    receiver->replay_log = &attachment->replay_log;
    receiver->open_inputs = receiver->input_count - grant->ended_shards;
    for (uint32_t shard = 0; shard < receiver->input_count; shard++)
        receiver->inputs[shard] = (struct rk_input){ .ring = attachment->rings[shard].host,
                                                     .next = RK_FIRST_POSITION,
                                                     .index = RK_FIRST_POSITION,
                                                     .run_end = RK_FIRST_POSITION };
    return 0;
}

/* The actor's figures must not fall when a receiver closes. Without memory they do. */
static void keep_latencies(const struct rk_link *link)
{
    struct rk_histogram **past = &link->spec.from->past_latency;
    if (*past || (*past = calloc(1, sizeof **past)))
        rk_histogram_add(*past, &link->reception->latency);
}

void rk_receiver_free(rk_receiver *receiver)
{
    struct rk_link *link = receiver->handle.link;
    rk_returned_close(link);
    keep_latencies(link);
    free(link->reception);
    link->reception = NULL;
    link->handle = NULL;
    rk_waiter_close_fd(&link->waiter);
    rk_link_abandon(link);
    free_receiver(receiver);
}

static int close_attached(rk_receiver *receiver)
{
    int status = rk_check_process(receiver->handle.generation);
    if (status)
        return status;
    rk_attachment_close(receiver->handle.attachment);
    free_receiver(receiver);
    return 0;
}

int rk_receiver_close(rk_receiver *receiver)
{
    if (!receiver)
        return 0;
    if (receiver->handle.attachment)
        return close_attached(receiver);
    rk_runtime *runtime = receiver->handle.actor->runtime;
    if (runtime->save_last_snapshot)
        runtime->save_last_snapshot(runtime);
    int status = rk_graph_lock(runtime);
    if (status)
        return status;
    rk_receiver_free(receiver);
    rk_graph_unlock(runtime);
    return 0;
}

int rk_receiver_fd(rk_receiver *receiver, int *fd)
{
    return rk_handle_fd(&receiver->handle, fd);
}
