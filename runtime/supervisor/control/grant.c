#include "supervisor/control/grant.h"
#include "base/clock.h"
#include "endpoint/opening.h"
#include "endpoint/receiver.h"
#include "graph/change.h"
#include "graph/connect.h"
#include "graph/roster.h"
#include "supervisor/clients/clients.h"
#include <poll.h>
#include <stdio.h>

static int describe_port(const rk_actor *actor, const struct rk_port_request *request,
                         struct rk_grant *grant)
{
    int status = rk_check_port(actor, request->is_output, request->port);
    if (status)
        return status;
    const struct rk_value_type *type =
        &(request->is_output ? actor->type->out : actor->type->in)[request->port];
    grant->spin_ns = actor->runtime->setup.opts.spin_ns;
    grant->message_size = type->size;
    grant->params_size = actor->type->params.size;
    snprintf(grant->actor, sizeof grant->actor, "%s", actor->name);
    snprintf(grant->message_type, sizeof grant->message_type, "%s", type->name);
    snprintf(grant->params_type, sizeof grant->params_type, "%s", actor->type->params.name);
    return 0;
}

static int check_type(const struct rk_port_request *request, const struct rk_grant *grant)
{
    if (request->type_size == grant->message_size && !strcmp(request->type, grant->message_type))
        return 0;
    return rk_fail(-EPROTOTYPE,
                   "actor '%s' %s %.100s (%llu bytes) on port %u, and not %.100s (%llu bytes)",
                   grant->actor, request->is_output ? "emits" : "takes", grant->message_type,
                   (unsigned long long)grant->message_size, request->port, request->type,
                   (unsigned long long)request->type_size);
}

static int send_reply(int socket, const struct rk_port_reply *reply, const int *fds,
                      size_t fd_count)
{
    union rk_grant_rights rights = { .head = { CMSG_LEN(fd_count * sizeof *fds), SOL_SOCKET,
                                               SCM_RIGHTS } };
    struct iovec part = { (void *)reply, sizeof *reply };
    struct msghdr message = { .msg_iov = &part, .msg_iovlen = 1 };
    if (fd_count) {
        memcpy(CMSG_DATA(&rights.head), fds, fd_count * sizeof *fds);
        message.msg_control = &rights;
        message.msg_controllen = CMSG_SPACE(fd_count * sizeof *fds);
    }
    return sendmsg(socket, &message, MSG_NOSIGNAL | MSG_DONTWAIT) < 0
               ? rk_fail_errno("cannot answer a client")
               : 0;
}

static int find_requests(const struct rk_clients *clients, const struct rk_port_request *request,
                         struct rk_link **link)
{
    const struct rk_client *sender = clients->senders[request->replies_origin];
    *link = NULL;
    if (!request->is_output || !request->replies_serial)
        return 0;
    if (!sender || sender->serial != request->replies_serial)
        return rk_fail(-EINVAL, "replies_to is attached to another runtime, or has been cut off");
    *link = sender->link;
    return 0;
}

static int open_link(rk_actor *actor, const struct rk_port_request *request, struct rk_link **link)
{
    rk_runtime *runtime = actor->runtime;
    const struct rk_link_spec spec = { .from = request->is_output ? actor : NULL,
                                       .to = request->is_output ? NULL : actor,
                                       .from_port = request->is_output ? request->port : 0,
                                       .to_port = request->is_output ? 0 : request->port,
                                       .capacity = request->capacity,
                                       .is_for_client = true,
                                       .has_event_time =
                                           !request->is_output && request->has_event_time };
    struct rk_link *requests;
    if (!runtime->started)
        return rk_fail(-ENOTCONN, "the runtime '%s' has not called rk_start() yet",
                       runtime->about.name);
    int status = rk_clients_open(runtime);
    if (status)
        return status;
    /* The client that has the name may have closed a moment ago. */
    if (*request->name && rk_identity_is_taken(actor, !request->is_output, request->name)) {
        rk_clients_hear(runtime->clients);
        rk_clients_review(runtime->clients);
    }
    status = find_requests(runtime->clients, request, &requests);
    if (status)
        return status;
    if (requests)
        rk_link_pin(requests); /* its process may die while the engine quiesces */
    status = rk_open_handle_link(spec, *request->name ? request->name : NULL, requests, link);
    if (requests)
        rk_link_unpin(requests);
    return status;
}

static int hand_over(struct rk_link *link, int socket, struct rk_port_reply *reply)
{
    struct rk_client *client = link->client;
    const struct rk_engine *device = rk_engines_default(&rk_link_runtime(&link->spec)->engines);
    const int fds[RK_GRANT_FDS] = { client->memory_fd,
                                    device && !link->spec.to ? device->replay_log.fd : -1 };
    reply->grant.layout = client->layout;
    reply->grant.serial = client->serial;
    reply->grant.origin = link->spec.origin;
    reply->grant.ended_shards = link->spec.to ? 0 : rk_count_ended_shards(link);
    rk_client_notice(client)->alive_at = rk_now_ns();
    rk_client_post_notice(link);
    return send_reply(socket, reply, fds, fds[RK_GRANT_REPLAY_LOG] < 0 ? 1 : RK_GRANT_FDS);
}

/* Within a change. No notifier of the client's is armed, so no wake goes ahead of the reply. */
static int attach(rk_actor *actor, int socket, const struct rk_port_request *request,
                  bool has_barrier, struct rk_port_reply *reply)
{
    struct rk_link *link;
    int status = open_link(actor, request, &link);
    if (status)
        return status;
    struct rk_client *client = link->client;
    client->lacks_barrier = !has_barrier;
    for (uint32_t at = 0; at < rk_link_ring_count(link); at++)
        rk_client_prepare_notifiers(client, &link->rings[at]);
    client->pid = rk_control_peer(socket).pid;
    status = rk_clients_add(actor->runtime->clients, client, socket);
    if (!status)
        status = hand_over(link, socket, reply);
    (void)close(client->memory_fd); /* nothing was written through it */
    client->memory_fd = -1;
    if (status)
        rk_client_dismiss(actor->runtime->clients, client);
    return status;
}

int rk_control_grant(const rk_actor *handle, int socket, const struct rk_port_request *request)
{
    RK_PINNED rk_actor *actor = NULL;
    struct rk_port_reply reply;
    memset(&reply, 0, sizeof reply); /* its padding goes to the client too */
    reply.head.stage = RK_CONTROL_DONE;
    int status = rk_actor_pin(handle, &actor);
    if (!status)
        status = describe_port(actor, request, &reply.grant);
    if (status || request->head.verb == RK_CONTROL_DESCRIBE_PORT)
        return status ? status : send_reply(socket, &reply, NULL, 0);
    status = check_type(request, &reply.grant);
    const bool has_barrier = !status && rk_notifier_prepare_sharing() && request->has_barrier;
    if (!status)
        status = rk_change_begin(actor->runtime);
    if (status)
        return status;
    /* A receiver would take the port's backlog with it. */
    status = poll(&(struct pollfd){ socket, 0, 0 }, 1, 0) > 0
                 ? rk_fail(-ECONNRESET, "the client has given up")
                 : attach(actor, socket, request, has_barrier, &reply);
    rk_change_end(actor->runtime);
    return status;
}
