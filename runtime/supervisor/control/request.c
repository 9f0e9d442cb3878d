#include "supervisor/control/request.h"

#include <stdio.h>
#include <sys/socket.h>

#include "graph/change.h"
#include "graph/graph.h"
#include "graph/lifecycle.h"
#include "supervisor/control/grant.h"

static bool tell(int fd, enum rk_control_stage stage, int status)
{
    struct rk_control_reply reply = { stage, status, "" };
    if (status)
        snprintf(reply.sentence, sizeof reply.sentence, "%s", rk_last_error());
    return send(fd, &reply, sizeof reply, MSG_NOSIGNAL | MSG_DONTWAIT) == (ssize_t)sizeof reply;
}

static bool is_text(const char *text, size_t size)
{
    return memchr(text, '\0', size);
}

static int check(const struct rk_port_request *request, size_t size)
{
    const struct rk_control_request *head = &request->head;
    const bool is_long = size >= sizeof *head && rk_control_is_long(head->verb);
    if (size != (is_long ? sizeof *request : sizeof *head) ||
        memcmp(head->magic, RK_CONTROL_MAGIC, sizeof head->magic) != 0 ||
        !is_text(head->actor, sizeof head->actor) ||
        (is_long && (!is_text(request->type, sizeof request->type) ||
                     !is_text(request->name, sizeof request->name) ||
                     request->replies_origin > RK_MAX_ORIGIN)))
        return rk_fail(-EPROTO, "the request is damaged, or of a format that rk %s cannot read",
                       rk_version());
    if (head->verb < RK_CONTROL_PAUSE || head->verb > RK_CONTROL_MOVE_TO)
        return rk_fail(-EOPNOTSUPP, "the runtime uses rk %s, which does not know this request",
                       rk_version());
    if (rk_control_is_about_port(head->verb) && request->wire_version != RK_WIRE_VERSION)
        return rk_fail(-EPROTO,
                       "the runtime uses rk %s, whose rings are of version %d, and this program's "
                       "are of version %u; use one release for both",
                       rk_version(), RK_WIRE_VERSION, request->wire_version);
    return 0;
}

/* rkctl status still lists an actor that was stopped or has failed, so say which it was. */
static int explain_absence(rk_runtime *runtime, const char *name)
{
    int status = rk_graph_lock(runtime);
    if (status)
        return status;
    status = -ENOENT; /* with the sentence of rk_find() */
    for (uint32_t id = 0; id < runtime->actor_count; id++) {
        const rk_actor *actor = runtime->actors[id];
        if (actor->stopped && strcmp(actor->name, name) == 0)
            status = actor->cause[0]
                         ? rk_fail(-EPIPE, "actor '%s' has failed: %s", name, actor->cause)
                         : rk_fail(-EPIPE, "actor '%s' was stopped", name);
    }
    rk_graph_unlock_unchanged(runtime);
    return status;
}

static int carry_out(rk_runtime *runtime, rk_actor *actor, const struct rk_control_request *request)
{
    if (request->verb == RK_CONTROL_MOVE) /* its event goes to the log */
        return rk_move(actor, (rk_backend)request->argument);
    if (request->verb == RK_CONTROL_PROFILE)
        return rk_profile(actor, (rk_profiler_action)request->argument);
    bool pauses = request->verb == RK_CONTROL_PAUSE;
    int status = pauses ? rk_actor_pause_from_outside(actor) : rk_resume(actor);
    /* The lock keeps calls of the log from overlapping. The change is made even without it. */
    if (status || rk_graph_lock(runtime))
        return status;
    rk_graph_log(runtime, RK_LOG_INFO, "actor '%s' was %s through the control socket",
                 request->actor, pauses ? "paused" : "resumed");
    rk_graph_unlock(runtime);
    return 0;
}

void rk_control_refuse(int fd, int status)
{
    (void)tell(fd, RK_CONTROL_DONE, status); /* the caller may have gone */
}

int rk_control_read(int fd, uid_t owner, struct rk_port_request *request)
{
    ssize_t size = recv(fd, request, sizeof *request, MSG_DONTWAIT | MSG_TRUNC);
    if (size <= 0)
        return size ? rk_errno_status() : -ECONNRESET;
    int status = rk_control_peer(fd).uid == owner
                     ? check(request, (size_t)size)
                     : rk_fail(-EPERM, "only the user who owns the runtime may control it");
    if (status)
        rk_control_refuse(fd, status);
    return status;
}

void rk_control_answer(rk_runtime *runtime, int fd, const struct rk_port_request *request)
{
    rk_actor *actor = NULL;
    rk_graph_await_change(runtime); /* while the caller can still withdraw */
    int status = rk_find(runtime, request->head.actor, &actor);
    if (status == -ENOENT)
        status = explain_absence(runtime, request->head.actor);
    if (!status && rk_control_is_about_port(request->head.verb)) {
        status = rk_control_grant(actor, fd, request);
        if (!status)
            return;
    }
    if (!status && !tell(fd, RK_CONTROL_BEGUN, 0))
        return;
    if (!status)
        status = request->head.verb == RK_CONTROL_MOVE_TO
                     ? rk_move_to(actor, request->devices)
                     : carry_out(runtime, actor, &request->head);
    (void)tell(fd, RK_CONTROL_DONE, status); /* the caller may have gone */
}
