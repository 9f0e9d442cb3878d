#include "endpoint/attachment.h"
#include "base/clock.h"
#include "base/pages.h"
#include "base/shared_pages.h"
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>

/* The supervisor writes the time into each notice ten times a second. */
#define LONGEST_SILENCE_NS (250 * RK_MS)

/* Or the runtime would not see this process die while a child of it lived. */
static void close_in_child(void *context)
{
    struct rk_attachment *attachment = context;
    if (attachment->runtime.fd >= 0)
        (void)close(attachment->runtime.fd); /* the parent has it still */
    attachment->runtime.fd = -1;
}

int rk_attachment_make(const char *runtime, struct rk_attachment **made)
{
    struct rk_attachment *attachment = rk_alloc_lines(sizeof *attachment);
    if (!attachment)
        return -ENOMEM;
    rk_waiter_init(&attachment->runtime, NULL);
    attachment->runtime.is_socket = true;
    attachment->fork_hook =
        (struct rk_fork_hook){ .in_child = close_in_child, .context = attachment };
    snprintf(attachment->runtime_name, sizeof attachment->runtime_name, "%s", runtime);
    int status = rk_fork_hook_add(&attachment->fork_hook, NULL);
    if (status)
        free(attachment);
    else
        *made = attachment;
    return status;
}

static int map_ring(struct rk_attachment *attachment, uint32_t at)
{
    const struct rk_client_layout *layout = &attachment->grant.layout;
    const struct rk_ring_part own = rk_ring_client_part(layout->shape);
    struct rk_ring *ring = &attachment->rings[at];
    char *base = attachment->mapping + rk_client_ring_offset(layout, at);
    ring->shape = layout->shape;
    ring->host = rk_ring_view_at(ring, base);
    /* The runtime knows whom to wake, and whether that is a watcher. */
    for (int event = 0; event < RK_RING_EVENTS; event++)
        ring->targets[event] =
            (struct rk_notifier_targets){ &attachment->runtime, &attachment->runtime };
    int status = rk_shared_pages_allow_writes(base + own.offset, own.bytes);
    rk_shared_pages_touch(base, rk_ring_bytes(layout->shape));
    if (status || layout->shape.medium != RK_RING_FROM_DEVICE)
        return status;
    ring->successor =
        attachment->mapping + rk_client_ring_offset(layout, layout->spreader.shards + at);
    return rk_shared_pages_allow_writes(ring->successor + own.offset, own.bytes);
}

int rk_attachment_map(struct rk_attachment *attachment, const int fds[RK_GRANT_FDS])
{
    const struct rk_client_layout *layout = &attachment->grant.layout;
    struct rk_replay_log *log = &attachment->replay_log;
    if (!(attachment->rings = rk_alloc_lines(layout->spreader.shards * sizeof *attachment->rings)))
        return -ENOMEM;
    int status = rk_shared_pages_map(fds[RK_GRANT_MEMORY], rk_client_bytes(layout),
                                     (void **)&attachment->mapping);
    if (!status && layout->mailbox_bytes)
        status = rk_shared_pages_allow_writes(attachment->mapping + rk_client_mailbox_offset(),
                                              layout->mailbox_bytes);
    for (uint32_t at = 0; !status && at < layout->spreader.shards; at++)
        status = map_ring(attachment, at);
    if (!status && fds[RK_GRANT_REPLAY_LOG] >= 0)
        status =
            rk_shared_pages_map(fds[RK_GRANT_REPLAY_LOG], sizeof *log->pages, (void **)&log->pages);
    return status;
}

/* It fails only if the runtime has gone, or has stopped reading. */
static void tell(const struct rk_attachment *attachment, char byte)
{
    (void)send(attachment->runtime.fd, &byte, 1, MSG_NOSIGNAL | MSG_DONTWAIT);
}

void rk_attachment_close(struct rk_attachment *attachment)
{
    if (attachment->runtime.fd >= 0)
        tell(attachment, RK_CLOSE_BYTE);
    rk_fork_hold_off();
    rk_waiter_close_fd(&attachment->runtime);
    rk_fork_allow();
    rk_fork_hook_remove(&attachment->fork_hook);
    if (attachment->mapping)
        rk_pages_unmap(attachment->mapping, rk_client_bytes(&attachment->grant.layout));
    rk_pages_unmap(attachment->replay_log.pages, sizeof *attachment->replay_log.pages);
    free(attachment->rings);
    free(attachment);
}

static int read_notice(const struct rk_attachment *attachment)
{
    return rk_load_acquire(&rk_attachment_notice(attachment)->status); /* pairs with post_error() */
}

int rk_attachment_check(const struct rk_attachment *attachment)
{
    const struct rk_notice *notice = rk_attachment_notice(attachment);
    const int status = read_notice(attachment);
    if (RK_UNLIKELY(status))
        return rk_fail(status, "%.*s", (int)sizeof notice->sentence, notice->sentence);
    if (RK_UNLIKELY(attachment->has_hung_up))
        return rk_fail(-ECONNRESET,
                       "the runtime '%s' is dead: its process ended without rk_close()",
                       attachment->runtime_name);
    return 0;
}

static void poll_socket(struct rk_attachment *attachment, int64_t timeout_ns)
{
    struct pollfd socket = { attachment->runtime.fd, POLLIN, 0 };
    const struct timespec timeout = rk_timespec(timeout_ns);
    /* However it ends, the caller looks again. */
    if (ppoll(&socket, 1, &timeout, NULL) > 0 && (socket.revents & (POLLHUP | POLLERR | POLLNVAL)))
        attachment->has_hung_up = true;
}

void rk_attachment_check_pulse(struct rk_attachment *attachment, int64_t now)
{
    const int64_t alive_at =
        rk_load_relaxed(&rk_attachment_notice(attachment)->alive_at); /* a hint */
    if (llabs(now - alive_at) > LONGEST_SILENCE_NS && !attachment->has_hung_up)
        poll_socket(attachment, 0);
}

/* While a runtime closes it still takes what was sent, so only its hanging up ends a wait. Records
 * may have come between the caller's last look and the error, so it gets one more. */
int rk_attachment_abort_reason(struct rk_attachment *attachment, bool awaits_end, int64_t now)
{
    rk_attachment_check_pulse(attachment, now);
    const int status = read_notice(attachment);
    const bool goes_on =
        !status || status == -ESHUTDOWN ||
        (awaits_end && rk_load_relaxed(&rk_attachment_notice(attachment)->ends_by_itself));
    if (goes_on && !attachment->has_hung_up)
        return 0;
    if (attachment->has_seen_end)
        return rk_attachment_check(attachment);
    attachment->has_seen_end = true;
    return RK_LOOK_AGAIN;
}

void rk_attachment_reset(struct rk_attachment *attachment)
{
    char byte;
    ssize_t size;
    while ((size = recv(attachment->runtime.fd, &byte, 1, MSG_DONTWAIT)) > 0)
        continue;
    attachment->has_hung_up |= !size || (errno != EAGAIN && errno != EINTR);
}

void rk_attachment_sleep(struct rk_attachment *attachment, int64_t timeout_ns)
{
    poll_socket(attachment, timeout_ns);
}

int rk_attachment_fd(struct rk_attachment *attachment)
{
    if (!attachment->is_polled) {
        attachment->is_polled = true;
        tell(attachment, RK_PING_BYTE);
        poll_socket(attachment, RK_SECOND); /* or it turns readable when the runtime goes on */
    }
    return attachment->runtime.fd;
}
