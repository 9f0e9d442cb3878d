#include "supervisor/control/call.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "stats/stats_folder.h"

#define REDIAL_NAP_NS (5 * RK_MS)

enum { LARGEST_ERRNO = 4095 };
enum { TURNED_AWAY = 1 }; /* in place of a status: the runtime hung up before it had begun */

static int check_owner(const struct rk_control_call *call)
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

static int fail_unheard(const struct rk_control_call *call)
{
    return rk_fail(-ECONNREFUSED,
                   "the runtime '%s' takes no requests: it is opening or closing, RK_CONTROL=off "
                   "or RK_NO_CONTROL is set, or its notes in 'rkctl status' give the reason",
                   call->runtime);
}

static int fail_untaken(const struct rk_control_call *call)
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

static int dial(const struct rk_control_call *call)
{
    char entry[RK_STATS_ENTRY_SIZE];
    struct stat found;
    rk_stats_entry(entry, RK_STATS_CONTROL, call->runtime);
    if (fstatat(call->folder, entry, &found, AT_SYMLINK_NOFOLLOW) == 0 &&
        !rk_control_is_our_socket(&found))
        return fail_foreign(entry);
    struct sockaddr_un address = rk_control_address(call->folder, entry);
    while (connect(*call->socket, (const struct sockaddr *)&address, sizeof address) != 0) {
        if (errno == ENOENT || errno == ECONNREFUSED)
            return fail_unheard(call);
        if (errno != EAGAIN)
            return rk_fail_errno("cannot connect to %s/%s", rk_stats_folder_path(), entry);
        if (rk_now_ns() >= call->deadline)
            return fail_untaken(call);
        rk_nap(REDIAL_NAP_NS);
    }
    return rk_control_peer(*call->socket).uid == geteuid() ? 0 : fail_foreign(entry);
}

static int fail_ended(const struct rk_control_call *call)
{
    return rk_fail(-ECONNRESET, "the runtime '%s' ended before it answered", call->runtime);
}

static bool is_reply(const struct rk_control_call *call, const struct rk_control_reply *reply,
                     ssize_t size)
{
    const bool has_grant = rk_control_is_about_port(call->request.head.verb) &&
                           reply->stage == RK_CONTROL_DONE && !reply->status;
    return size == (ssize_t)(has_grant ? sizeof call->reply : sizeof *reply) &&
           reply->status <= 0 && reply->status >= -LARGEST_ERRNO &&
           (reply->stage == RK_CONTROL_BEGUN || reply->stage == RK_CONTROL_DONE);
}

static ssize_t receive(struct rk_control_call *call)
{
    union rk_grant_rights rights;
    struct iovec part = { &call->reply, sizeof call->reply };
    struct msghdr message = {
        .msg_iov = &part, .msg_iovlen = 1, .msg_control = &rights, .msg_controllen = sizeof rights
    };
    const ssize_t size = recvmsg(*call->socket, &message, MSG_CMSG_CLOEXEC);
    const struct cmsghdr *head = size > 0 ? CMSG_FIRSTHDR(&message) : NULL;
    if (head && head->cmsg_level == SOL_SOCKET && head->cmsg_type == SCM_RIGHTS)
        memcpy(call->fds, CMSG_DATA(head), RK_MIN(head->cmsg_len - CMSG_LEN(0), sizeof call->fds));
    return size;
}

static int await_answer(struct rk_control_call *call)
{
    bool begun = false, gave_up = false;
    for (;;) {
        struct pollfd answer = { *call->socket, POLLIN, 0 };
        if (poll(&answer, 1, rk_control_ms_until(call->deadline)) < 0 && errno != EINTR)
            return rk_fail_errno("cannot wait for the runtime '%s'", call->runtime);
        if (!gave_up && rk_now_ns() >= call->deadline) {
            if (shutdown(*call->socket, SHUT_RDWR) != 0)
                return rk_fail_errno("cannot withdraw a request to '%s'", call->runtime);
            gave_up = true;
        }
        const struct rk_control_reply *reply = &call->reply.head;
        ssize_t size = receive(call);
        /* A grant is of no use without its socket. */
        if (gave_up && (size <= 0 || call->request.head.verb == RK_CONTROL_ATTACH))
            break;
        if (size < 0 && (errno == EAGAIN || errno == EINTR))
            continue;
        if (size <= 0)
            return begun ? fail_ended(call) : TURNED_AWAY;
        if (!is_reply(call, reply, size))
            return rk_fail(-EPROTO, "the runtime '%s' gave an answer that rk %s cannot read",
                           call->runtime, rk_version());
        if (reply->stage == RK_CONTROL_DONE)
            return reply->status ? rk_fail(reply->status, "%.*s", (int)sizeof reply->sentence,
                                           reply->sentence)
                                 : 0;
        begun = true;
    }
    return begun ? rk_fail(-EINPROGRESS,
                           "the runtime '%s' has begun and not finished in time; 'rkctl status' "
                           "will show the outcome",
                           call->runtime)
                 : fail_untaken(call);
}

static int converse(struct rk_control_call *call)
{
    const struct rk_control_request *head = &call->request.head;
    const size_t size = rk_control_is_long(head->verb) ? sizeof call->request : sizeof *head;
    rk_fork_hold_off();
    *call->socket = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    int status = *call->socket < 0 ? rk_fail_errno("cannot make a socket") : 0;
    rk_fork_allow();
    if (status)
        return status;
    status = dial(call);
    if (!status && send(*call->socket, &call->request, size, MSG_NOSIGNAL) < 0)
        status = errno == EPIPE || errno == ECONNRESET
                     ? TURNED_AWAY
                     : rk_fail_errno("cannot send to the runtime '%s'", call->runtime);
    if (!status)
        status = await_answer(call);
    if (status || head->verb != RK_CONTROL_ATTACH) {
        rk_fork_hold_off();
        close(*call->socket);
        *call->socket = -1;
        rk_fork_allow();
    }
    return status;
}

/* A runtime turns callers away to make room for others, and when it closes. One that has not
 * started is about to. */
static int persist(struct rk_control_call *call)
{
    int status = converse(call);
    while (status == TURNED_AWAY ||
           (status == -ENOTCONN && rk_deadline(2 * REDIAL_NAP_NS) < call->deadline)) {
        if (rk_now_ns() >= call->deadline)
            return fail_untaken(call);
        rk_nap(REDIAL_NAP_NS);
        status = converse(call);
        if (status == -ECONNREFUSED)
            return fail_ended(call);
    }
    return status;
}

int rk_control_call(struct rk_control_call *call, const char *actor, int64_t timeout_ns)
{
    struct rk_control_request *head = &call->request.head;
    int own_socket = -1, status = rk_check_name(call->runtime, "runtime");
    for (int at = 0; at < RK_GRANT_FDS; at++)
        call->fds[at] = -1;
    if (!status)
        status = rk_check_name(actor, "actor");
    if (status)
        return status;
    if (timeout_ns <= 0)
        return rk_fail(-EAGAIN, "a request to another process needs a timeout above 0");
    memcpy(head->magic, RK_CONTROL_MAGIC, sizeof head->magic);
    memcpy(head->actor, actor, strlen(actor) + 1);
    call->request.wire_version = RK_WIRE_VERSION;
    call->deadline = rk_deadline(timeout_ns);
    call->folder = rk_stats_folder_open();
    if (call->folder < 0)
        return call->folder == -ENOENT ? -ESRCH : call->folder;
    int *const given_socket = call->socket;
    call->socket = given_socket ? given_socket : &own_socket;
    status = check_owner(call);
    if (!status)
        status = persist(call);
    call->socket = given_socket;
    close(call->folder);
    return status;
}
