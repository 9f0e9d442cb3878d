#include "io/datagrams.h"

#include <poll.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/pages.h"

enum { OFFERS_BYTES = RK_MOST_DATAGRAMS * sizeof(struct io_uring_buf) };

int rk_datagrams_open(struct rk_channel *channel, struct rk_datagrams **opened)
{
    struct rk_datagrams *datagrams = *opened = rk_alloc_lines(sizeof *datagrams);
    void *offers;
    if (!datagrams)
        return -ENOMEM;
    if (!channel->uses_uring)
        return 0;
    int status = rk_pages_map(OFFERS_BYTES, RK_ANY_NODE, &offers);
    if (status)
        return status;
    datagrams->offers = offers;
    struct io_uring_buf_reg registration = { .ring_addr = (uintptr_t)offers,
                                             .ring_entries = RK_MOST_DATAGRAMS };
    status = io_uring_register_buf_ring(&channel->uring, &registration, 0);
    if (status)
        rk_channel_do_without(channel, -status);
    return 0;
}

void rk_datagrams_close(struct rk_datagrams *datagrams)
{
    if (datagrams)
        rk_pages_unmap(datagrams->offers, OFFERS_BYTES);
    free(datagrams);
}

/* A socket that is connected also hears of what its owner sent and nobody took. */
static int judge(int code)
{
    if (code == EAGAIN || code == EINTR || code == ECONNREFUSED)
        return 0;
    errno = code;
    return rk_fail_errno("cannot receive");
}

static int receive_plainly(struct rk_datagrams *datagrams, struct rk_channel *channel, int fd,
                           uint32_t stride, struct rk_intake *batch, int timeout_ms)
{
    for (size_t at = 0; at < batch->room; at++) {
        datagrams->places[at] = (struct iovec){ batch->messages + at * stride, stride };
        datagrams->headers[at].msg_hdr.msg_iov = &datagrams->places[at];
        datagrams->headers[at].msg_hdr.msg_iovlen = 1;
    }
    int count =
        recvmmsg(fd, datagrams->headers, (unsigned)batch->room, MSG_DONTWAIT | MSG_TRUNC, NULL);
    if (count < 0 && errno == EAGAIN) {
        int status = rk_channel_await(channel, fd, POLLIN, timeout_ms);
        return status == -EAGAIN ? 0 : status;
    }
    if (count < 0)
        return judge(errno);
    for (batch->count = 0; batch->count < (size_t)count; batch->count++)
        batch->lengths[batch->count] = datagrams->headers[batch->count].msg_len;
    return 0;
}

static int collect(struct rk_datagrams *datagrams, struct rk_channel *channel,
                   struct rk_intake *batch)
{
    struct io_uring_cqe *completion;
    unsigned head, count = 0;
    int status = 0;
    io_uring_for_each_cqe(&channel->uring, head, completion)
    {
        count++;
        if (!rk_channel_complete(channel, completion))
            continue;
        /* An empty datagram leaves its offer standing, and ends the request. */
        datagrams->taken += (completion->flags & IORING_CQE_F_BUFFER) != 0;
        if (completion->res >= 0)
            batch->lengths[batch->count++] = (uint32_t)completion->res;
        else if (completion->res != -ENOBUFS)
            status = judge(-completion->res);
    }
    io_uring_cq_advance(&channel->uring, count);
    return status;
}

/* One request stays armed and takes the offers in order. They stand only during this call. */
static int receive_by_uring(struct rk_datagrams *datagrams, struct rk_channel *channel, int fd,
                            uint32_t stride, struct rk_intake *batch, int timeout_ms)
{
    struct __kernel_timespec timeout = { timeout_ms / 1000, timeout_ms % 1000 * RK_MS };
    for (int at = 0; at < (int)batch->room; at++)
        io_uring_buf_ring_add(datagrams->offers, batch->messages + (size_t)at * stride, stride,
                              (uint16_t)at, RK_MOST_DATAGRAMS - 1, at);
    io_uring_buf_ring_advance(datagrams->offers, (int)batch->room);
    if (!channel->transferring) {
        struct io_uring_sqe *request = io_uring_get_sqe(&channel->uring);
        io_uring_prep_recv_multishot(request, fd, NULL, 0, MSG_TRUNC);
        request->flags |= IOSQE_BUFFER_SELECT;
        request->buf_group = 0;
        request->user_data = RK_TRANSFER;
        channel->transferring = true;
    }
    int status = rk_channel_submit(channel, &timeout) ? 0 : collect(datagrams, channel, batch);
    datagrams->offers->tail = datagrams->taken;
    return status;
}

int rk_datagrams_receive(struct rk_datagrams *datagrams, struct rk_channel *channel, int fd,
                         uint32_t stride, struct rk_intake *batch, int timeout_ms)
{
    batch->count = 0;
    return channel->uses_uring ? receive_by_uring(datagrams, channel, fd, stride, batch, timeout_ms)
                               : receive_plainly(datagrams, channel, fd, stride, batch, timeout_ms);
}
