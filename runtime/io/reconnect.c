/* A source with RK_SOURCE_RECONNECT. It reads one connection after another. */
#include <stdio.h>

#include "base/clock.h"
#include "device/table.h"
#include "io/source.h"

#define FIRST_BACK_OFF_NS (10 * RK_MS)
#define LONGEST_BACK_OFF_NS (2 * RK_SECOND)

struct reconnecting {
    rk_source *source;
    int64_t back_off_ns;
    uint64_t outages;
    bool is_out;
};

/* `cause` is "" while there is a connection. Health shows it. */
static void set_outage(struct rk_stream *stream, const char *cause)
{
    struct rk_streams *streams = stream->actor->runtime->streams;
    pthread_mutex_lock(&streams->lock);
    snprintf(stream->outage, sizeof stream->outage, "%s", cause);
    pthread_mutex_unlock(&streams->lock);
}

/* Its cause is the last error. */
static void note_outage(struct reconnecting *reconnecting)
{
    struct rk_stream *stream = &reconnecting->source->stream;
    if (!reconnecting->is_out)
        rk_source_announce(stream, ++reconnecting->outages, "has no connection, and tries again");
    reconnecting->is_out = true;
    rk_set_error("source %s has no connection: %s", stream->name, rk_last_error());
    set_outage(stream, rk_last_error());
}

/* It takes between half of the back-off and all of it, so that the clients of a server that
 * restarts do not all come at once. */
static int back_off(struct reconnecting *reconnecting)
{
    const int64_t half = reconnecting->back_off_ns / 2, now = rk_now_ns();
    const int64_t until = now + half + (int64_t)(rk_hash((uint64_t)now) % (uint64_t)half);
    int status = -EAGAIN;
    reconnecting->back_off_ns = RK_MIN(2 * reconnecting->back_off_ns, LONGEST_BACK_OFF_NS);
    while (status == -EAGAIN && !(status = rk_source_check(reconnecting->source))) {
        const int64_t left = until - rk_now_ns();
        if (left > 0)
            status =
                rk_channel_rest(&reconnecting->source->stream.channel, (int)(left / RK_MS) + 1);
    }
    return status;
}

/* Other threads read the source's own endpoint, so it gets only the descriptor. */
static int connect_once(rk_source *source)
{
    struct rk_stream *stream = &source->stream;
    struct rk_endpoint made = { .socket_buffer = stream->endpoint.socket_buffer,
                                .give_up = &stream->order,
                                .fd = -1,
                                .listener = -1 };
    int status = rk_endpoint_open(&made, &source->address, stream->actor);
    if (status)
        (void)rk_endpoint_close(&made); /* it was not written to */
    stream->endpoint.fd = made.fd;
    return status;
}

/* 0 once the connection has ended, and the last error says how. */
static int read_connection(struct reconnecting *reconnecting)
{
    rk_source *source = reconnecting->source;
    struct rk_stream *stream = &source->stream;
    const uint64_t messages = stream->counts.messages;
    rk_stream_count(&stream->counts.peers, 1);
    set_outage(stream, "");
    source->held = 0;
    source->input_failed = false;
    int status = rk_source_read(source);
    (void)rk_endpoint_close_peer(&stream->endpoint); /* it was only read */
    if (status && !source->input_failed)
        return status;
    if (status)
        rk_source_lose_peer(source);
    else
        rk_set_error("its peer has closed the connection");
    if (stream->counts.messages != messages) { /* or a server that hangs up at once is hammered */
        reconnecting->back_off_ns = FIRST_BACK_OFF_NS;
        reconnecting->is_out = false;
    }
    return 0;
}

int rk_source_keep_connecting(rk_source *source)
{
    struct reconnecting reconnecting = { source, FIRST_BACK_OFF_NS };
    int status = rk_source_check(source);
    while (!status) {
        status = connect_once(source) ? rk_source_check(source) : read_connection(&reconnecting);
        if (!status) {
            note_outage(&reconnecting);
            status = back_off(&reconnecting);
        }
    }
    set_outage(&source->stream, "");
    return status;
}
