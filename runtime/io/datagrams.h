/* Receiving datagrams straight into a batch's messages, many to a system call. */
#ifndef RK_IO_DATAGRAMS_H
#define RK_IO_DATAGRAMS_H

#include "io/channel.h"
#include "io/framing.h"

enum { RK_MOST_DATAGRAMS = RK_CHANNEL_DEPTH / 2 };

struct rk_datagrams {
    struct io_uring_buf_ring *offers; /* the messages that io_uring may fill */
    uint16_t taken;                   /* how many it has, ever */
    struct mmsghdr headers[RK_MOST_DATAGRAMS];
    struct iovec places[RK_MOST_DATAGRAMS];
};

/* Before the channel's thread starts, and after it has ended. */
int rk_datagrams_open(struct rk_channel *channel, struct rk_datagrams **opened);
void rk_datagrams_close(struct rk_datagrams *datagrams);

/* Sets the batch's count, which may be 0, and each datagram's own length, which may be more than
 * `stride`. Those that came before an error count too. */
int rk_datagrams_receive(struct rk_datagrams *datagrams, struct rk_channel *channel, int fd,
                         uint32_t stride, struct rk_intake *batch, int timeout_ms);

#endif
