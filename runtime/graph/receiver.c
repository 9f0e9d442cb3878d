/* Opening and closing receivers. */
#include "graph/receiver.h"

#include <stdlib.h>

#include "base/pages.h"
#include "graph/connect.h"
#include "graph/sender.h"

static bool arm(struct rk_handle *handle)
{
    rk_receiver *receiver = (rk_receiver *)handle;
    bool needs_barrier = false;
    for (struct rk_input *input = receiver->inputs;
         input < receiver->inputs + receiver->input_count; input++)
        if (!input->waits_turn)
            needs_barrier |= rk_bell_arm(&input->ring.owner->filled, input->next);
    return needs_barrier;
}

/* Numbers are handed out in a circle, so that replies still on their way to a closed receiver are
 * long gone before its number is used again. */
static int origin_of(rk_sender *sender, rk_actor *actor, uint16_t *origin)
{
    rk_runtime *runtime = actor->runtime;
    struct rk_link_spec *spec = &sender->handle.link->spec;
    if (spec->to->runtime != runtime || !rk_actor_reaches(spec->to, actor))
        return rk_fail(-EINVAL,
                       "replies_to feeds actor '%s', whose outputs do not lead to actor '%s'; "
                       "connect them first",
                       spec->to->name, actor->name);
    for (int tries = 0; !spec->origin && tries < RK_MAX_ORIGIN; tries++) {
        runtime->last_origin = runtime->last_origin % RK_MAX_ORIGIN + 1;
        if (runtime->origin_users[runtime->last_origin])
            continue;
        spec->origin = (uint16_t)runtime->last_origin;
        runtime->origin_users[spec->origin]++;
        sender->mark |= (uint32_t)spec->origin << RK_MARK_ORIGIN_SHIFT;
    }
    *origin = spec->origin;
    return *origin ? 0
                   : rk_fail(-E2BIG, "at most %d senders of a runtime may have their own replies",
                             RK_MAX_ORIGIN);
}

static int open_receiver(rk_actor *actor, const rk_receiver_opts *opts, rk_receiver **opened)
{
    struct rk_link_spec spec = { .from = actor,
                                 .from_port = opts->port,
                                 .capacity = opts->capacity };
    struct rk_link *link;
    uint32_t shards = actor->spreader.shards;
    int status = opts->replies_to ? origin_of(opts->replies_to, actor, &spec.origin) : 0;
    if (!status)
        status = rk_link_add(&spec, &link);
    if (status)
        return status;
    rk_receiver *receiver = rk_alloc_lines(sizeof *receiver + shards * sizeof *receiver->inputs);
    char *copy_payload = rk_alloc_lines(link->rings->host.stride);
    if (!receiver || !copy_payload) {
        free(receiver);
        free(copy_payload);
        rk_link_close(link);
        return -ENOMEM;
    }
    rk_handle_init(&receiver->handle, actor, link, opts->spin_ns);
    receiver->handle.arm = arm;
    receiver->handle.would_wait = "no output is ready";
    receiver->copy_payload = copy_payload;
    receiver->choices = actor->runtime->cuda ? &actor->runtime->cuda->choices : NULL;
    receiver->input_count = shards;
    for (uint32_t shard = 0; shard < shards; shard++) {
        receiver->inputs[shard] = rk_link_input(link, shard, 0);
        receiver->open_inputs += !actor->members[shard].node->shard.ended;
    }
    *opened = receiver;
    return 0;
}

int rk_receiver_open(rk_actor *actor, const rk_receiver_opts *given, rk_receiver **receiver)
{
    rk_receiver_opts opts;
    int status = rk_read_options(&opts, sizeof opts, given, "rk_receiver_opts");
    if (!status && (opts.flags || opts.spin_ns < 0))
        status = rk_fail(-EINVAL, "rk_receiver_opts has an unknown flag or a negative time");
    if (!status)
        status = rk_graph_begin_change(rk_runtime_of(actor));
    if (status)
        return status;
    struct rk_identity *identity = NULL;
    status = rk_identity_make(actor, false, opts.name, &identity);
    if (!status)
        status = open_receiver(actor, &opts, receiver);
    if (status)
        free(identity);
    else
        rk_identity_give(identity, (*receiver)->handle.link);
    rk_graph_end_change(actor->runtime);
    return status;
}

void rk_receiver_free(rk_receiver *receiver)
{
    struct rk_link *link = receiver->handle.link;
    link->handle = NULL;
    rk_link_close(link);
    free(receiver->copy_payload);
    free(receiver);
}

int rk_receiver_close(rk_receiver *receiver)
{
    if (!receiver)
        return 0;
    rk_runtime *runtime = receiver->handle.actor->runtime;
    int status = rk_graph_begin_change(runtime);
    if (status)
        return status;
    rk_receiver_free(receiver);
    rk_graph_end_change(runtime);
    return 0;
}

int rk_receiver_fd(rk_receiver *receiver, int *fd)
{
    return rk_handle_fd(&receiver->handle, fd);
}
