/* A source with RK_SOURCE_KEEP_LISTENING. Its peers take turns, one read each, so that a silent or
 * a busy one shuts no other out. */
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "io/socket.h"
#include "io/source.h"

/* A newcomer may be an earlier peer that has connected again, and whose last bytes are still on
 * their way. So it is taken once no peer has anything to read, or after this long. */
#define NEWCOMER_WAIT_NS RK_SECOND

/* Samples are one signal, which two peers' bytes would garble. So a peer that has sent some is the
 * only one to be read, until it has gone or has been silent for this long. */
#define SAMPLES_PAUSE_NS RK_SECOND

enum { RETRY_MS = 100, LISTENER_AT = RK_ALARMS, FIRST_PEER_AT };

struct peer {
    int fd;
    char *rest; /* the start of a record, or NULL */
    size_t held;
};

struct listener {
    rk_source *source;
    struct peer peers[RK_MAX_PEERS]; /* in the order in which they came */
    size_t count;
    struct pollfd watched[FIRST_PEER_AT + RK_MAX_PEERS];
    int64_t newcomer_since; /* or 0 */
    int64_t retry_at;       /* after a newcomer could not be taken; or 0 */
    uint64_t refusals;
    int only_fd; /* the peer that has the signal until `only_until` */
    int64_t only_until;
};

static void drop(struct peer *peer)
{
    (void)close(peer->fd); /* it was only read */
    free(peer->rest);
    *peer = (struct peer){ .fd = -1 };
}

static int keep_rest(rk_source *source, struct peer *peer)
{
    const struct rk_framer *framer = &source->stream.framer;
    if (source->held && !peer->rest && !(peer->rest = malloc(rk_framer_longest(framer)))) {
        source->input_failed = true;
        return rk_fail(-ENOMEM, "out of memory for a part of its record");
    }
    if ((peer->held = source->held))
        memcpy(peer->rest, source->buffer, peer->held);
    return 0;
}

/* -EAGAIN if it has nothing. Any other error is the whole source's. */
static int read_once(rk_source *source, struct peer *peer)
{
    if ((source->held = peer->held))
        memcpy(source->buffer, peer->rest, peer->held);
    ssize_t got = recv(peer->fd, source->buffer + source->held, source->buffer_size - source->held,
                       MSG_DONTWAIT);
    if (got < 0 && (errno == EAGAIN || errno == EINTR))
        return -EAGAIN;
    source->input_failed = false;
    source->held += got > 0 ? (size_t)got : 0;
    int status = got > 0 ? rk_source_send_buffer(source)
                         : rk_source_end_input(source, got ? rk_fail_errno("cannot read") : 0);
    if (!status && got > 0)
        status = keep_rest(source, peer);
    if (status && !source->input_failed)
        return status;
    if (status)
        rk_source_lose_peer(source);
    if (status || got <= 0)
        drop(peer);
    return 0;
}

static bool is_kept_waiting(const struct listener *listener, const struct peer *peer)
{
    return listener->only_until && peer->fd != listener->only_fd;
}

/* A peer that has hung up is read to its end, so that it stays ahead of its next connection. */
static int read_peers(struct listener *listener, bool *had_input)
{
    size_t kept = 0;
    int status = 0;
    for (size_t at = 0; at < listener->count; at++) {
        struct peer *peer = &listener->peers[at];
        int events =
            is_kept_waiting(listener, peer) ? 0 : listener->watched[FIRST_PEER_AT + at].revents;
        *had_input |= events != 0;
        for (bool reads = events != 0; !status && reads && peer->fd >= 0;
             reads = events & POLLRDHUP)
            status = read_once(listener->source, peer);
        status = status == -EAGAIN ? 0 : status;
        if (events && listener->source->stream.framer.kind == RK_FRAME_SAMPLES) {
            listener->only_fd = peer->fd;
            listener->only_until = peer->fd < 0 ? 0 : rk_deadline(SAMPLES_PAUSE_NS);
        }
        if (peer->fd >= 0)
            listener->peers[kept++] = *peer;
    }
    listener->count = kept;
    return status;
}

/* Without room, the newcomer stays in the kernel's queue, and loses nothing. */
static int take_peer(struct listener *listener)
{
    struct rk_stream *stream = &listener->source->stream;
    int status = listener->count < RK_MAX_PEERS
                     ? rk_socket_accept(&stream->endpoint)
                     : rk_fail(-EMFILE, "it has %d already, which is the most", RK_MAX_PEERS);
    if (!status) {
        listener->peers[listener->count++] = (struct peer){ .fd = stream->endpoint.fd };
        stream->endpoint.fd = -1;
        rk_stream_count(&stream->counts.peers, 1);
    } else if (status == -EMFILE || status == -ENFILE || status == -ENOBUFS || status == -ENOMEM) {
        if (!listener->retry_at)
            rk_source_announce(stream, ++listener->refusals, "cannot take another peer yet");
        listener->retry_at = rk_deadline(RETRY_MS * RK_MS);
        return -EAGAIN;
    }
    listener->retry_at = 0;
    return status;
}

static int take_newcomers(struct listener *listener, bool had_input)
{
    int64_t now = rk_now_ns();
    listener->newcomer_since = listener->newcomer_since ? listener->newcomer_since : now;
    if (had_input && now - listener->newcomer_since < NEWCOMER_WAIT_NS)
        return 0;
    listener->newcomer_since = 0;
    int status = take_peer(listener);
    for (int left = RK_MAX_PEERS; !status && had_input && left; left--)
        status = take_peer(listener);
    return status == -EAGAIN ? 0 : status;
}

static int serve_once(struct listener *listener)
{
    struct rk_stream *stream = &listener->source->stream;
    bool rests = listener->retry_at && rk_now_ns() < listener->retry_at, had_input = false;
    struct pollfd *watched = listener->watched;
    watched[LISTENER_AT] = (struct pollfd){ rests ? -1 : stream->endpoint.listener, POLLIN };
    for (size_t at = 0; at < listener->count; at++)
        watched[FIRST_PEER_AT + at] = (struct pollfd){
            is_kept_waiting(listener, &listener->peers[at]) ? -1 : listener->peers[at].fd,
            POLLIN | POLLRDHUP
        };
    int status = rk_channel_poll(&stream->channel, watched, FIRST_PEER_AT + listener->count,
                                 rests || listener->only_until ? RETRY_MS : -1);
    if (!status || status == -EAGAIN)
        status = read_peers(listener, &had_input);
    if (!had_input && rk_now_ns() >= listener->only_until)
        listener->only_until = 0;
    return status || !watched[LISTENER_AT].revents ? status : take_newcomers(listener, had_input);
}

int rk_source_serve_peers(rk_source *source)
{
    struct listener *listener = calloc(1, sizeof *listener);
    if (!listener)
        return rk_fail(-ENOMEM, "out of memory for its peers");
    listener->source = source;
    int status = 0;
    while (!status && !(status = rk_source_check(source)))
        status = serve_once(listener);
    for (size_t at = 0; at < listener->count; at++)
        drop(&listener->peers[at]);
    free(listener);
    return status;
}
