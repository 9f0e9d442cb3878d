/* The reads, writes and waits of one source's or sink's thread, through io_uring or without it.
 * Each of them also ends when the thread is kicked or its sender's or receiver's descriptor is
 * raised. It then gives -EAGAIN, and the caller looks at why before it tries again. */
#ifndef RK_IO_CHANNEL_H
#define RK_IO_CHANNEL_H

#include <liburing.h>
#include <poll.h>

#include "io/endpoint.h"

enum { RK_KICK, RK_HANDLE, RK_ALARMS };

/* What a request is for. Those below RK_ALARMS watch an alarm. */
enum { RK_TRANSFER = RK_ALARMS, RK_CANCEL };

/* Completions that may wait at once. */
enum { RK_CHANNEL_DEPTH = 2048 };

struct rk_channel {
    rk_runtime *runtime;
    int alarms[RK_ALARMS];
    bool uses_uring; /* other threads read it */
    bool watching[RK_ALARMS], transferring;
    bool alarmed; /* during the last transfer, even if that succeeded */
    /* In a file that is read, or -1. Left to io_uring, it would not move past bytes that came just
     * before an error, and they would be read twice. */
    off_t position;
    /* If it is not 0, every wait ends by this time with -EAGAIN. One that had nothing by then sets
     * `is_overdue`. */
    int64_t wake_at;
    bool is_overdue;
    struct io_uring uring;
};

int rk_channel_open(struct rk_channel *channel, rk_runtime *runtime, bool wants_uring);
void rk_channel_close(struct rk_channel *channel);

/* The thread calls these first and last. After the second, the kernel holds no file of ours. */
void rk_channel_enter(struct rk_channel *channel, const struct rk_endpoint *endpoint);
void rk_channel_leave(struct rk_channel *channel, const struct rk_endpoint *endpoint);

/* Safe in a signal handler. */
void rk_channel_kick(const struct rk_channel *channel);

/* 0 if `fd`, which may be -1, is ready. -EAGAIN also stands for the timeout. */
int rk_channel_await(struct rk_channel *channel, int fd, short events, int timeout_ms);

/* The same for `count` entries, of which it fills in the first RK_ALARMS. The caller looks at the
 * rest, also after -EAGAIN. */
int rk_channel_poll(struct rk_channel *channel, struct pollfd *watched, size_t count,
                    int timeout_ms);

/* Waits for an alarm alone. */
static inline int rk_channel_rest(struct rk_channel *channel, int timeout_ms)
{
    int status = rk_channel_await(channel, -1, 0, timeout_ms);
    return status ? status : -EAGAIN;
}

/* Reads or writes, as the endpoint does, and returns how many bytes. */
ssize_t rk_channel_transfer(struct rk_channel *channel, const struct rk_endpoint *endpoint,
                            void *bytes, size_t length);

/* ---- For a caller with a request of its own. ---- */

/* Submits, and waits for a completion or the timeout, which may be NULL. -EAGAIN: io_uring has
 * been taken away, and the request with it. */
int rk_channel_submit(struct rk_channel *channel, struct __kernel_timespec *timeout);

/* Deals with a completion; true if it is the transfer's. */
bool rk_channel_complete(struct rk_channel *channel, const struct io_uring_cqe *completion);

/* Turns to ordinary calls, and says so in the runtime's notes. */
void rk_channel_do_without(struct rk_channel *channel, int code);

#endif
