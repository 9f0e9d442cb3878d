#include "control/request.h"

#include <stdio.h>
#include <sys/socket.h>

#include "control/protocol.h"
#include "graph/graph.h"

static bool tell(int fd, enum rk_control_stage stage, int status)
{
    struct rk_control_reply reply = { stage, status, "" };
    if (status)
        snprintf(reply.sentence, sizeof reply.sentence, "%s", rk_last_error());
    return send(fd, &reply, sizeof reply, MSG_NOSIGNAL | MSG_DONTWAIT) == (ssize_t)sizeof reply;
}

static int check(const struct rk_control_request *request, size_t size)
{
    if (size != sizeof *request ||
        memcmp(request->magic, RK_CONTROL_MAGIC, sizeof request->magic) != 0 ||
        !memchr(request->actor, '\0', sizeof request->actor))
        return rk_fail(-EPROTO, "the request is damaged, or of a format that rk %s cannot read",
                       rk_version());
    if (request->verb < RK_CONTROL_PAUSE || request->verb > RK_CONTROL_PROFILE)
        return rk_fail(-EOPNOTSUPP, "the runtime uses rk %s, which does not know this request",
                       rk_version());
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
    rk_graph_unlock(runtime);
    return status;
}

static int carry_out(rk_actor *actor, const struct rk_control_request *request)
{
    if (request->verb == RK_CONTROL_MOVE) /* its event goes to the log */
        return rk_move(actor, (rk_backend)request->argument);
    if (request->verb == RK_CONTROL_PROFILE)
        return rk_profile(actor, (rk_profiler_action)request->argument);
    bool pauses = request->verb == RK_CONTROL_PAUSE;
    int status = pauses ? rk_actor_pause_from_outside(actor) : rk_resume(actor);
    if (!status)
        status = rk_graph_lock(actor->runtime); /* so that calls of the log never overlap */
    if (status)
        return status;
    rk_graph_log(actor->runtime, RK_LOG_INFO, "actor '%s' was %s through the control socket",
                 actor->name, pauses ? "paused" : "resumed");
    rk_graph_unlock(actor->runtime);
    return 0;
}

void rk_control_answer(rk_runtime *runtime, int fd, uid_t owner)
{
    struct rk_control_request request;
    rk_actor *actor = NULL;
    ssize_t size = recv(fd, &request, sizeof request, MSG_DONTWAIT | MSG_TRUNC);
    if (size <= 0)
        return;
    int status = rk_control_peer_is(fd, owner)
                     ? check(&request, (size_t)size)
                     : rk_fail(-EPERM, "only the user who owns the runtime may control it");
    if (!status) /* this waits out other changes, while the caller can still withdraw */
        status = rk_find(runtime, request.actor, &actor);
    if (status == -ENOENT)
        status = explain_absence(runtime, request.actor);
    if (!status && !tell(fd, RK_CONTROL_BEGUN, 0))
        return;
    if (!status)
        status = carry_out(actor, &request);
    (void)tell(fd, RK_CONTROL_DONE, status); /* the caller may have gone */
}
