/* The caller's side of the control socket. */
#include <fcntl.h>
#include <poll.h>
#include <rk/control.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "control/protocol.h"
#include "telemetry/stats_folder.h"

#define BACKLOG_NAP_NS (5 * RK_MS)

enum { LARGEST_ERRNO = 4095 };

struct call {
    const char *runtime;
    int folder, fd;
    int64_t deadline;
};

static int check_owner(const struct call *call)
{
    char entry[RK_STATS_ENTRY_SIZE];
    rk_stats_entry(entry, RK_STATS_PUBLISHED, call->runtime);
    int fd = rk_stats_entry_open(call->folder, entry, O_RDONLY);
    if (fd == -ENOENT)
        return rk_fail(-ESRCH, "this user has no runtime named '%s' in %s", call->runtime,
                       rk_stats_folder_path());
    if (fd < 0)
        return fd;
    int lives = rk_stats_owner_lives(fd);
    close(fd);
    if (lives == 0)
        return rk_fail(-ECONNREFUSED,
                       "the runtime '%s' is dead: its process ended without rk_close()",
                       call->runtime);
    return lives < 0 ? lives : 0;
}

static int fail_unheard(const struct call *call)
{
    return rk_fail(-ECONNREFUSED,
                   "the runtime '%s' takes no requests: it is opening or closing, RK_CONTROL=off "
                   "or RK_NO_CONTROL is set, or its notes in 'rkctl status' give the reason",
                   call->runtime);
}

static int fail_untaken(const struct call *call)
{
    return rk_fail(-ETIMEDOUT,
                   "the runtime '%s' did not take the request in time, and will not act on it; "
                   "its process is stopped, or busy with another change",
                   call->runtime);
}

static int fail_foreign(const char *entry)
{
    return rk_fail(-EPERM, "%s/%s is not a socket of this user's", rk_stats_folder_path(), entry);
}

static int dial(const struct call *call)
{
    char entry[RK_STATS_ENTRY_SIZE];
    struct stat found;
    rk_stats_entry(entry, RK_STATS_CONTROL, call->runtime);
    if (fstatat(call->folder, entry, &found, AT_SYMLINK_NOFOLLOW) == 0 &&
        !rk_control_is_our_socket(&found))
        return fail_foreign(entry);
    struct sockaddr_un address = rk_control_address(call->folder, entry);
    while (connect(call->fd, (const struct sockaddr *)&address, sizeof address) != 0) {
        if (errno == ENOENT || errno == ECONNREFUSED)
            return fail_unheard(call);
        if (errno != EAGAIN)
            return rk_fail_errno("cannot connect to %s/%s", rk_stats_folder_path(), entry);
        if (rk_now_ns() >= call->deadline)
            return fail_untaken(call);
        rk_nap(BACKLOG_NAP_NS);
    }
    return rk_control_peer_is(call->fd, geteuid()) ? 0 : fail_foreign(entry);
}

static int fail_ended(const struct call *call)
{
    return rk_fail(-ECONNRESET, "the runtime '%s' ended before it answered", call->runtime);
}

static bool is_reply(const struct rk_control_reply *reply, ssize_t size)
{
    return size == (ssize_t)sizeof *reply && reply->status <= 0 &&
           reply->status >= -LARGEST_ERRNO &&
           (reply->stage == RK_CONTROL_BEGUN || reply->stage == RK_CONTROL_DONE);
}

static int await_answer(const struct call *call)
{
    bool begun = false, gave_up = false;
    for (;;) {
        struct pollfd answer = { call->fd, POLLIN, 0 };
        if (poll(&answer, 1, rk_control_ms_until(call->deadline)) < 0 && errno != EINTR)
            return rk_fail_errno("cannot wait for the runtime '%s'", call->runtime);
        if (!gave_up && rk_now_ns() >= call->deadline) {
            if (shutdown(call->fd, SHUT_RDWR) != 0)
                return rk_fail_errno("cannot withdraw a request to '%s'", call->runtime);
            gave_up = true;
        }
        struct rk_control_reply reply;
        ssize_t size = recv(call->fd, &reply, sizeof reply, 0);
        if (size <= 0 && gave_up)
            break;
        if (size < 0 && (errno == EAGAIN || errno == EINTR))
            continue;
        if (size <= 0)
            return fail_ended(call);
        if (!is_reply(&reply, size))
            return rk_fail(-EPROTO, "the runtime '%s' gave an answer that rk %s cannot read",
                           call->runtime, rk_version());
        if (reply.stage == RK_CONTROL_DONE)
            return reply.status
                       ? rk_fail(reply.status, "%.*s", (int)sizeof reply.sentence, reply.sentence)
                       : 0;
        begun = true;
    }
    return begun ? rk_fail(-EINPROGRESS,
                           "the runtime '%s' has begun and not finished in time; 'rkctl status' "
                           "will show the outcome",
                           call->runtime)
                 : fail_untaken(call);
}

static int converse(struct call *call, const struct rk_control_request *request)
{
    call->fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (call->fd < 0)
        return rk_fail_errno("cannot make a socket");
    int status = dial(call);
    if (!status && send(call->fd, request, sizeof *request, MSG_NOSIGNAL) < 0)
        status = errno == EPIPE || errno == ECONNRESET
                     ? fail_ended(call)
                     : rk_fail_errno("cannot send to the runtime '%s'", call->runtime);
    if (!status)
        status = await_answer(call);
    close(call->fd);
    return status;
}

static int ask(const char *runtime, const char *actor, enum rk_control_verb verb, uint32_t argument,
               int64_t timeout_ns)
{
    struct rk_control_request request = { RK_CONTROL_MAGIC, verb, argument, "" };
    int status = rk_check_name(runtime, "runtime");
    if (!status)
        status = rk_check_name(actor, "actor");
    if (status)
        return status;
    if (timeout_ns <= 0)
        return rk_fail(-EAGAIN, "a request to another process needs a timeout above 0");
    memcpy(request.actor, actor, strlen(actor) + 1);

    struct call call = { runtime, rk_stats_folder_open(), -1, rk_deadline(timeout_ns) };
    if (call.folder < 0)
        return call.folder == -ENOENT ? -ESRCH : call.folder;
    status = check_owner(&call);
    if (!status)
        status = converse(&call, &request);
    close(call.folder);
    return status;
}

int rk_control_pause(const char *runtime, const char *actor, int64_t timeout_ns)
{
    return ask(runtime, actor, RK_CONTROL_PAUSE, 0, timeout_ns);
}

int rk_control_resume(const char *runtime, const char *actor, int64_t timeout_ns)
{
    return ask(runtime, actor, RK_CONTROL_RESUME, 0, timeout_ns);
}

int rk_control_move(const char *runtime, const char *actor, rk_backend backend, int64_t timeout_ns)
{
    return ask(runtime, actor, RK_CONTROL_MOVE, backend, timeout_ns);
}

int rk_control_profile(const char *runtime, const char *actor, rk_profiler_action action,
                       int64_t timeout_ns)
{
    return ask(runtime, actor, RK_CONTROL_PROFILE, action, timeout_ns);
}
