#include "io/channel.h"

#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "graph/graph.h"
#include "io/uring_needs.h"

enum { SUBMISSIONS = 8 };

static void note_ordinary_calls(rk_runtime *runtime, int code)
{
    static const char start[] = "io_uring is not available";
    char note[RK_TEXT_SIZE], cause[128];
    snprintf(note, sizeof note, "%s (%s), so sources and sinks use ordinary calls (%s)", start,
             strerror_r(code, cause, sizeof cause), rk_uring_remedy(code));
    if (rk_graph_lock(runtime))
        return;
    if (!strstr(runtime->about.notes, start))
        rk_graph_add_note(runtime, note);
    rk_graph_unlock(runtime);
}

static void close_uring(struct rk_channel *channel)
{
    if (channel->uring.ring_fd >= 0)
        io_uring_queue_exit(&channel->uring);
    channel->uring.ring_fd = -1;
    channel->transferring = false;
}

void rk_channel_do_without(struct rk_channel *channel, int code)
{
    close_uring(channel);
    rk_store_relaxed(&channel->uses_uring, false); /* only shown */
    note_ordinary_calls(channel->runtime, code);
}

int rk_channel_open(struct rk_channel *channel, rk_runtime *runtime, bool wants_uring)
{
    struct io_uring_params params = { .flags = RK_URING_FLAGS | IORING_SETUP_CQSIZE,
                                      .cq_entries = RK_CHANNEL_DEPTH };
    channel->uring.ring_fd = -1;
    channel->position = -1;
    channel->alarms[RK_KICK] = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (channel->alarms[RK_KICK] < 0)
        return rk_fail_errno("cannot make an eventfd");
    channel->runtime = runtime;
    if (!wants_uring)
        return 0;
    int status = io_uring_queue_init_params(SUBMISSIONS, &channel->uring, &params);
    channel->uses_uring = !status;
    if (status) {
        channel->uring.ring_fd = -1;
        note_ordinary_calls(runtime, -status);
    }
    return 0;
}

void rk_channel_close(struct rk_channel *channel)
{
    if (!channel->runtime)
        return;
    close_uring(channel);
    (void)close(channel->alarms[RK_KICK]); /* an eventfd has nothing to lose */
}

void rk_channel_enter(struct rk_channel *channel, const struct rk_endpoint *endpoint)
{
    if (endpoint->is_on_disk && !endpoint->writes)
        channel->position = lseek(endpoint->fd, 0, SEEK_CUR);
    int status = channel->uses_uring ? io_uring_register((unsigned)channel->uring.ring_fd,
                                                         IORING_REGISTER_ENABLE_RINGS, NULL, 0)
                                     : 0;
    if (status)
        rk_channel_do_without(channel, -status);
}

void rk_channel_kick(const struct rk_channel *channel)
{
    int saved = errno;
    (void)eventfd_write(channel->alarms[RK_KICK], 1); /* if it is full, it is readable already */
    errno = saved;
}

static void silence(struct rk_channel *channel, uint64_t alarm)
{
    eventfd_t count;
    channel->alarmed = true;
    (void)eventfd_read(channel->alarms[alarm], &count); /* it may be silent already */
}

/* Cuts a timeout, which is negative for none, to what is left until `wake_at`. */
static int64_t time_to_wake(const struct rk_channel *channel, int64_t timeout_ns)
{
    const int64_t left = channel->wake_at - rk_now_ns();
    return timeout_ns >= 0 && timeout_ns < left ? timeout_ns : RK_MAX(left, 0);
}

static void note_empty_wait(struct rk_channel *channel)
{
    channel->is_overdue = channel->wake_at && rk_now_ns() >= channel->wake_at;
}

int rk_channel_poll(struct rk_channel *channel, struct pollfd *watched, size_t count,
                    int timeout_ms)
{
    for (int alarm = 0; alarm < RK_ALARMS; alarm++)
        watched[alarm] = (struct pollfd){ channel->alarms[alarm], POLLIN };
    if (channel->wake_at) {
        const int64_t left = time_to_wake(channel, timeout_ms * RK_MS);
        timeout_ms = (int)RK_MIN(left / RK_MS + (left % RK_MS != 0), INT_MAX);
    }
    int ready = poll(watched, count, timeout_ms);
    if (!ready)
        note_empty_wait(channel);
    if (ready < 0 && errno != EINTR)
        return rk_fail_errno("cannot poll");
    int status = ready > 0 ? 0 : -EAGAIN;
    for (int alarm = 0; alarm < RK_ALARMS; alarm++)
        if (watched[alarm].revents) {
            silence(channel, alarm);
            status = -EAGAIN;
        }
    return status;
}

int rk_channel_await(struct rk_channel *channel, int fd, short events, int timeout_ms)
{
    struct pollfd watched[] = { [RK_ALARMS] = { fd, events } };
    return rk_channel_poll(channel, watched, RK_ALARMS + 1, timeout_ms);
}

bool rk_channel_complete(struct rk_channel *channel, const struct io_uring_cqe *completion)
{
    uint64_t purpose = completion->user_data;
    if (purpose < RK_ALARMS) {
        channel->watching[purpose] = false;
        silence(channel, purpose);
    } else if (purpose == RK_TRANSFER && !(completion->flags & IORING_CQE_F_MORE)) {
        channel->transferring = false;
    }
    return purpose == RK_TRANSFER;
}

static bool is_passing(int status)
{
    return status >= 0 || status == -EINTR || status == -ETIME || status == -EAGAIN ||
           status == -EBUSY;
}

int rk_channel_submit(struct rk_channel *channel, struct __kernel_timespec *timeout)
{
    struct io_uring_cqe *first;
    for (int alarm = 0; alarm < RK_ALARMS; alarm++) {
        if (channel->watching[alarm])
            continue;
        struct io_uring_sqe *request = io_uring_get_sqe(&channel->uring);
        io_uring_prep_poll_add(request, channel->alarms[alarm], POLLIN);
        request->user_data = (uint64_t)alarm;
        channel->watching[alarm] = true;
    }
    struct __kernel_timespec sooner;
    if (channel->wake_at) {
        const int64_t left =
            time_to_wake(channel, timeout ? timeout->tv_sec * RK_SECOND + timeout->tv_nsec : -1);
        sooner = (struct __kernel_timespec){ left / RK_SECOND, left % RK_SECOND };
        timeout = &sooner;
    }
    int status = io_uring_submit_and_wait_timeout(&channel->uring, &first, 1, timeout, NULL);
    if (channel->wake_at && !io_uring_cq_ready(&channel->uring))
        note_empty_wait(channel);
    if (is_passing(status))
        return 0;
    rk_channel_do_without(channel, -status); /* a filter was installed since */
    return -EAGAIN;
}

/* The transfer's result, or -EAGAIN if it has none yet. */
static int reap(struct rk_channel *channel)
{
    struct io_uring_cqe *completion;
    unsigned head, count = 0;
    int result = -EAGAIN;
    io_uring_for_each_cqe(&channel->uring, head, completion)
    {
        if (rk_channel_complete(channel, completion))
            result = completion->res;
        count++;
    }
    io_uring_cq_advance(&channel->uring, count);
    return result;
}

/* The buffer is the kernel's until the transfer has completed, which it may still do in full. */
static int cancel(struct rk_channel *channel)
{
    struct io_uring_sqe *request = io_uring_get_sqe(&channel->uring);
    int result = -EAGAIN;
    io_uring_prep_cancel64(request, RK_TRANSFER, 0);
    request->user_data = RK_CANCEL;
    while (channel->transferring) {
        int status = io_uring_submit_and_wait(&channel->uring, 1);
        if (is_passing(status))
            result = reap(channel);
        else
            rk_channel_do_without(channel, -status);
    }
    return result;
}

void rk_channel_leave(struct rk_channel *channel, const struct rk_endpoint *endpoint)
{
    if (channel->position >= 0)
        (void)lseek(endpoint->fd, channel->position, SEEK_SET); /* it could seek before */
    if (channel->transferring)
        (void)cancel(channel); /* of datagrams, which have no offers left */
    close_uring(channel);
}

static ssize_t transfer_by_uring(struct rk_channel *channel, const struct rk_endpoint *endpoint,
                                 void *bytes, size_t length)
{
    const uint64_t position = (uint64_t)channel->position;
    struct io_uring_sqe *request = io_uring_get_sqe(&channel->uring);
    if (endpoint->is_socket && endpoint->writes)
        io_uring_prep_send(request, endpoint->fd, bytes, length, MSG_NOSIGNAL);
    else if (endpoint->is_socket)
        io_uring_prep_recv(request, endpoint->fd, bytes, length, 0);
    else if (endpoint->writes)
        io_uring_prep_write(request, endpoint->fd, bytes, (unsigned)length, position);
    else
        io_uring_prep_read(request, endpoint->fd, bytes, (unsigned)length, position);
    request->user_data = RK_TRANSFER;
    channel->transferring = true;
    if (rk_channel_submit(channel, NULL))
        return -EINTR;
    int result = reap(channel);
    if (channel->transferring)
        result = cancel(channel);
    return result == -ECANCELED || (result == -EAGAIN && channel->alarmed) ? -EINTR : result;
}

static ssize_t transfer_plainly(struct rk_channel *channel, const struct rk_endpoint *endpoint,
                                void *bytes, size_t length)
{
    ssize_t done;
    if (endpoint->may_block) {
        int status =
            rk_channel_await(channel, endpoint->fd, endpoint->writes ? POLLOUT : POLLIN, -1);
        if (status)
            return status == -EAGAIN ? -EINTR : status;
        if (endpoint->writes) /* all the room that poll() promises */
            length = RK_MIN(length, PIPE_BUF);
    }
    if (endpoint->is_socket)
        done = endpoint->writes ? send(endpoint->fd, bytes, length, MSG_DONTWAIT | MSG_NOSIGNAL)
                                : recv(endpoint->fd, bytes, length, MSG_DONTWAIT);
    else if (channel->position >= 0)
        done = pread(endpoint->fd, bytes, length, channel->position);
    else
        done = endpoint->writes ? write(endpoint->fd, bytes, length)
                                : read(endpoint->fd, bytes, length);
    return done < 0 ? -errno : done;
}

/* SIGPIPE and SIGXFSZ go to the thread that wrote, which has them blocked. */
ssize_t rk_channel_transfer(struct rk_channel *channel, const struct rk_endpoint *endpoint,
                            void *bytes, size_t length)
{
    /* io_uring would hand a write to a disk to another thread, and we have nothing else to do. */
    bool plainly = endpoint->is_on_disk && endpoint->writes;
    channel->alarmed = false;
    for (;;) {
        ssize_t done = channel->uses_uring && !plainly
                           ? transfer_by_uring(channel, endpoint, bytes, length)
                           : transfer_plainly(channel, endpoint, bytes, length);
        if (done > 0 && channel->position >= 0)
            channel->position += done;
        if (done >= 0 || done == -EINTR)
            return done >= 0 ? done : -EAGAIN;
        if (done != -EAGAIN) {
            errno = (int)-done;
            return rk_fail_errno("cannot %s", endpoint->writes ? "write" : "read");
        }
        int status =
            rk_channel_await(channel, endpoint->fd, endpoint->writes ? POLLOUT : POLLIN, -1);
        if (status)
            return status;
    }
}
