/* Over loopback a sender costs more than a reader, so a live stream would time the sender. Instead
 * the socket is filled first, and the clock runs while it is emptied. */
#include <errno.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include "cases/cases.h"
#include "harness/contest.h"
#include "harness/cpus.h"
#include "harness/fail.h"
#include "harness/intake.h"

enum { SOCKET_BUFFER = 32 << 20, FEW_DATAGRAMS = 20000, FILLINGS = 2, MOST_AT_ONCE = 256 };
enum { KERNEL_BYTES_A_DATAGRAM = 1536 }; /* more than it charges, so that none is dropped */
enum { RK, RK_PLAINLY, RECVMMSG_32, RECVMMSG_256 };

static message slots[MOST_AT_ONCE];
static struct iovec places[MOST_AT_ONCE];
static struct mmsghdr headers[MOST_AT_ONCE];

struct sockets {
    int reader, writer;
    uint64_t room; /* in datagrams */
};

static struct sockets open_sockets(void)
{
    struct sockaddr_in place = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
    struct sockaddr *name = (struct sockaddr *)&place;
    struct sockets pair = { socket(AF_INET, SOCK_DGRAM, 0), socket(AF_INET, SOCK_DGRAM, 0) };
    int bytes = settings.quick ? SOCKET_BUFFER / 16 : SOCKET_BUFFER;
    if ((setsockopt(pair.reader, SOL_SOCKET, SO_RCVBUFFORCE, &bytes, sizeof bytes) &&
         setsockopt(pair.reader, SOL_SOCKET, SO_RCVBUF, &bytes, sizeof bytes)) ||
        getsockopt(pair.reader, SOL_SOCKET, SO_RCVBUF, &bytes, &(socklen_t){ sizeof bytes }) ||
        bind(pair.reader, name, sizeof place) ||
        getsockname(pair.reader, name, &(socklen_t){ sizeof place }) ||
        connect(pair.writer, name, sizeof place))
        fail_call("a pair of UDP sockets", errno);
    pair.room = (uint64_t)bytes / KERNEL_BYTES_A_DATAGRAM;
    if (pair.room < FEW_DATAGRAMS)
        add_note(
            "The socket holds so few that rk's start weighs heavily; raise net.core.rmem_max.");
    return pair;
}

static void fill(const struct sockets *pair)
{
    pin_to_seat(CLIENT_SEAT);
    for (uint64_t number = 0; number < pair->room; number++) {
        message sent = make_message(number);
        if (send(pair->writer, &sent, sizeof sent, 0) != sizeof sent)
            fail_call("send", errno);
    }
}

static int64_t empty_by_rk(const struct sockets *pair, uint32_t flags)
{
    struct intake intake = open_intake("take_messages", pair->reader, flags, pair->room);
    fill(pair);
    int64_t took = time_intake(&intake);
    close_rig(&intake.rig);
    return took;
}

static int64_t empty_by_recvmmsg(const struct sockets *pair, unsigned at_once)
{
    for (unsigned at = 0; at < at_once; at++) {
        places[at] = (struct iovec){ &slots[at], sizeof *slots };
        headers[at].msg_hdr = (struct msghdr){ .msg_iov = &places[at], .msg_iovlen = 1 };
    }
    fill(pair);
    int64_t began = rk_now_ns();
    for (uint64_t number = 0; number < pair->room;) {
        int count = recvmmsg(pair->reader, headers, at_once, MSG_WAITFORONE, NULL);
        if (count < 0)
            fail_call("recvmmsg", errno);
        for (int at = 0; at < count; at++)
            check_reply(&slots[at], number++);
    }
    return rk_now_ns() - began;
}

static void play(int variant, double *figures)
{
    struct sockets pair = open_sockets();
    int fillings = settings.quick ? 1 : FILLINGS;
    int64_t took = 0;
    for (int filling = 0; filling < fillings; filling++)
        took += variant <= RK_PLAINLY
                    ? empty_by_rk(&pair, variant == RK ? 0 : RK_STREAM_NO_URING)
                    : empty_by_recvmmsg(&pair, variant == RECVMMSG_32 ? 32 : MOST_AT_ONCE);
    figures[0] = (double)pair.room * fillings * 1e3 / (double)took;
    if (close(pair.reader) || close(pair.writer))
        fail_call("close", errno);
}

void stream_udp_case(void)
{
    const unsigned peers = PEER(RECVMMSG_32) | PEER(RECVMMSG_256);
    hold_contest(&(struct contest){
        .name = "stream-udp",
        .title = "32-byte datagrams, from a full socket until each is checked",
        .measures = { { "rate", "M/s", .more_is_better = true } },
        .contenders = {
            [RK] = { "rk", play, RK },
            [RK_PLAINLY] = { "rk, without io_uring", play, RK_PLAINLY },
            [RECVMMSG_32] = { "recvmmsg, 32 at once", play, RECVMMSG_32 },
            [RECVMMSG_256] = { "recvmmsg, 256 at once", play, RECVMMSG_256 },
        },
        .targets = { { RK, 0, peers, .least = 1 }, { RK_PLAINLY, 0, peers } },
    });
}
