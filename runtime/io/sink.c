/* Sinks: from a receiver's rings to an endpoint. */
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/pages.h"
#include "endpoint/drain.h"
#include "endpoint/receiver.h"
#include "io/socket.h"
#include "io/stream.h"

enum { MOST_DATAGRAMS = 256, DELIVERY_POLL_MS = 2, MOST_DISCARDS = 256 };

/* What a sink still gets when waiting for its actor has used up the deadline. */
#define LAST_WRITE_NS (250 * RK_MS)

struct rk_sink {
    struct rk_stream stream;
    rk_receiver *receiver;
    size_t most;           /* messages in a burst */
    uint64_t last_outputs; /* how many more to write after RK_FINISH: what the rings can hold */
    char *buffer;          /* for outputs that do not lie in the ring as they are written */
    struct mmsghdr *headers;
    struct iovec *places;
    char refusal[RK_TEXT_SIZE]; /* the first */
    rk_encode_fn *encode;
    void *context;
    char *header; /* or NULL */
};

static int check(const rk_sink *sink)
{
    int status = rk_stream_check(&sink->stream, RK_ABANDON);
    return status <= 0 ? status
                       : rk_fail(-ETIMEDOUT, "it was closed, and its reader had not taken the last "
                                             "outputs by the runtime's deadline");
}

/* -ENODATA at the end of the stream, and once an order to finish has been carried out. */
static int peek(rk_sink *sink, rk_burst *burst)
{
    struct rk_stream *stream = &sink->stream;
    for (int64_t timeout_ns = stream->spin_ns;;) {
        int finishing = rk_stream_check(stream, RK_FINISH);
        if (finishing < 0 || (finishing && !sink->last_outputs))
            return finishing < 0 ? finishing : -ENODATA;
        int status = rk_peek(sink->receiver, sink->most, burst, finishing ? 0 : timeout_ns);
        if (finishing)
            sink->last_outputs -= RK_MIN(sink->last_outputs, status ? 1 : burst->count);
        if (status == -ENOSPC) {
            if (!stream->counts.refused)
                snprintf(sink->refusal, sizeof sink->refusal, "%s", rk_last_error());
            rk_stream_count(&stream->counts.refused, 1);
        } else if (status == -ETIMEDOUT) {
            timeout_ns = stream->always_spins ? timeout_ns : 0;
        } else if (status == -EAGAIN) {
            status = finishing ? -ENODATA : rk_channel_rest(&stream->channel, -1);
            if (status != -EAGAIN)
                return status;
        } else if (status != -ENOMSG) {
            return status;
        }
    }
}

static int write_all(rk_sink *sink, const char *bytes, size_t length, size_t *written)
{
    struct rk_stream *stream = &sink->stream;
    for (*written = 0; *written < length;) {
        ssize_t done = check(sink);
        if (!done)
            done = rk_channel_transfer(&stream->channel, &stream->endpoint,
                                       (char *)bytes + *written, length - *written);
        if (done > 0)
            *written += (size_t)done;
        else if (done != -EAGAIN)
            return done ? (int)done : rk_fail(-ENOSPC, "cannot write: it takes no more bytes");
    }
    return 0;
}

/* Counts the messages that the first `written` bytes hold in full. */
static void count_written(struct rk_stream *stream, const rk_burst *burst, size_t count,
                          size_t written)
{
    size_t whole = 0, bytes = 0;
    for (; whole < count; whole++) {
        size_t size = rk_framer_output_size(&stream->framer,
                                            (const char *)burst->messages + whole * burst->stride,
                                            burst->envelopes[whole].length);
        if (bytes + size > written)
            break;
        bytes += size;
    }
    rk_stream_count(&stream->counts.messages, whole);
    rk_stream_count(&stream->counts.bytes, bytes);
}

static int write_records(rk_sink *sink, const rk_burst *burst)
{
    const struct rk_framer *framer = &sink->stream.framer;
    const char *messages = burst->messages;
    bool packed = rk_framer_longest(framer) == framer->stride;
    size_t count = 0, length = 0, written;
    int misfit = 0;
    for (; count < burst->count; count++) {
        misfit = rk_framer_check_output(framer, messages + count * burst->stride,
                                        burst->envelopes[count].length);
        if (misfit)
            break;
        packed &= length == count * burst->stride;
        length += burst->envelopes[count].length;
    }
    if (!packed) {
        length = 0;
        for (size_t at = 0; at < count; at++)
            length += rk_framer_put(framer, messages + at * burst->stride,
                                    burst->envelopes[at].length, sink->buffer + length);
    }
    int status = write_all(sink, packed ? messages : sink->buffer, length, &written);
    count_written(&sink->stream, burst, count, written);
    return status ? status : misfit;
}

/* Appends one output to the `length` bytes that the buffer holds. */
static int encode_output(rk_sink *sink, const rk_burst *burst, size_t at, size_t *length)
{
    rk_encoding record = { .message = (const char *)burst->messages + at * burst->stride,
                           .message_length = burst->envelopes[at].length,
                           .key = burst->envelopes[at].key,
                           .bytes = sink->buffer + *length };
    int status = sink->encode(sink->context, &record);
    if (status < 0)
        return rk_fail(status, "%s", record.error ? record.error : "its encoder has failed");
    if (record.length > sink->stream.framer.record_size)
        return rk_fail(-EMSGSIZE, "its encoder has written %zu bytes, and record_size is %u",
                       record.length, sink->stream.framer.record_size);
    *length += record.length;
    return 0;
}

/* The buffer has room for one more record as long as it holds less than RK_TRANSFER_BYTES. */
static int write_encoded(rk_sink *sink, const rk_burst *burst)
{
    int misfit = 0;
    for (size_t at = 0; !misfit && at < burst->count;) {
        const size_t first = at;
        size_t length = 0, written;
        while (at < burst->count && length < RK_TRANSFER_BYTES &&
               !(misfit = encode_output(sink, burst, at, &length)))
            at++;
        int status = write_all(sink, sink->buffer, length, &written);
        if (status)
            return status;
        rk_stream_count(&sink->stream.counts.messages, at - first);
        rk_stream_count(&sink->stream.counts.bytes, length);
    }
    return misfit;
}

/* A snapshot from before this step has offset 0, so a restart cuts the header off and writes it
 * again. */
static int write_header(rk_sink *sink)
{
    struct rk_stream *stream = &sink->stream;
    size_t written;
    if (!sink->header || stream->file.offset)
        return 0;
    int status = write_all(sink, sink->header, strlen(sink->header), &written);
    uint64_t bytes = written;
    if (status || (status = rk_file_advance_of_sink(stream, &bytes)))
        return status;
    rk_file_begin_step(&stream->file);
    rk_file_end_step(&stream->file, bytes);
    return 0;
}

static int write_datagrams(rk_sink *sink, const rk_burst *burst)
{
    struct rk_stream *stream = &sink->stream;
    size_t sent = 0;
    int status = 0;
    for (size_t at = 0; at < burst->count; at++) {
        sink->places[at] = (struct iovec){ (char *)burst->messages + at * burst->stride,
                                           burst->envelopes[at].length };
        sink->headers[at].msg_hdr =
            (struct msghdr){ .msg_iov = &sink->places[at], .msg_iovlen = 1 };
    }
    while (sent < burst->count && (!status || status == -EAGAIN) && !(status = check(sink))) {
        int count = sendmmsg(stream->endpoint.fd, sink->headers + sent,
                             (unsigned)(burst->count - sent), MSG_DONTWAIT | MSG_NOSIGNAL);
        if (count >= 0)
            sent += (size_t)count;
        else if (errno == EAGAIN)
            status = rk_channel_await(&stream->channel, stream->endpoint.fd, POLLOUT, -1);
        else if (errno != EINTR && (errno != ECONNREFUSED || !stream->endpoint.port))
            status =
                rk_fail_errno("cannot send a datagram of %u bytes", burst->envelopes[sent].length);
    }
    count_written(stream, burst, sent, SIZE_MAX);
    return status;
}

/* Until then a reset would go unnoticed. And closing with unread input would cause one. */
static int await_delivery(rk_sink *sink)
{
    const struct rk_endpoint *endpoint = &sink->stream.endpoint;
    int status = -EAGAIN;
    while (status == -EAGAIN && (status = rk_socket_check_delivered(endpoint)) == -EAGAIN)
        if (!(status = check(sink)))
            status = rk_channel_rest(&sink->stream.channel, DELIVERY_POLL_MS);
    for (int left = status || endpoint->is_given ? 0 : MOST_DISCARDS; left; left--)
        if (recv(endpoint->fd, sink->buffer, RK_TRANSFER_BYTES, MSG_DONTWAIT) <= 0)
            break;
    return status;
}

static int await_reader(rk_sink *sink)
{
    rk_burst burst;
    int status;
    while ((status = rk_stream_await_peer(&sink->stream)) == -EAGAIN)
        continue;
    if (status != RK_OBEYED)
        return status;
    status = peek(sink, &burst);
    return status ? status
                  : rk_fail(-ENOTCONN, "it was closed with outputs that no reader came for");
}

static int write_stream(rk_sink *sink)
{
    rk_burst burst = { 0 };
    sink->last_outputs = /* only now, as a restore may enlarge the rings */
        (sink->receiver->inputs->ring.capacity + UINT64_C(1)) * sink->receiver->input_count;
    rk_returned_set_heard(sink->receiver->handle.link, false);
    int status = await_reader(sink);
    if (!status)
        status = write_header(sink);
    while (!status && !(status = peek(sink, &burst))) {
        uint64_t before = sink->stream.counts.bytes;
        status = sink->headers  ? write_datagrams(sink, &burst)
                 : sink->encode ? write_encoded(sink, &burst)
                                : write_records(sink, &burst);
        uint64_t bytes = sink->stream.counts.bytes - before;
        if (status || (status = rk_file_advance_of_sink(&sink->stream, &bytes)))
            break;
        rk_file_begin_step(&sink->stream.file);
        status = rk_release(sink->receiver, burst.count);
        rk_file_end_step(&sink->stream.file, bytes);
    }
    return status == -ENODATA ? 0 : status;
}

static int run(struct rk_stream *stream)
{
    rk_sink *sink = (rk_sink *)stream;
    const struct rk_endpoint *endpoint = &stream->endpoint;
    int status = write_stream(sink);
    stream->has_written_all = !status;
    if (!status && endpoint->is_tcp && endpoint->fd >= 0)
        status = await_delivery(sink);
    if (!status)
        status = rk_file_sync(stream);
    if (status || !stream->counts.refused)
        return status;
    rk_returned_set_heard(sink->receiver->handle.link, true);
    return rk_fail(-EOVERFLOW, "%" PRIu64 " refused, for %s", stream->counts.refused,
                   sink->refusal);
}

static int open_receiver(struct rk_stream *stream, const void *opts)
{
    rk_sink *sink = (rk_sink *)stream;
    int status = rk_receiver_open(stream->actor->handle, opts, &sink->receiver);
    if (status)
        return status;
    stream->handle = sink->receiver;
    sink->receiver->is_for_sink = true;
    return 0;
}

static int close_receiver(void *receiver)
{
    return rk_receiver_close(receiver);
}

static void free_sink(struct rk_stream *stream)
{
    rk_sink *sink = (rk_sink *)stream;
    free(sink->header);
    free(sink->places);
    free(sink->headers);
    free(sink->buffer);
    free(sink);
}

static const struct rk_stream_ops sink_ops = { "sink", open_receiver, run, close_receiver,
                                               free_sink };

static int allocate(rk_sink *sink)
{
    const struct rk_framer *framer = &sink->stream.framer;
    size_t largest = rk_framer_longest(framer);
    if (framer->kind == RK_FRAME_DATAGRAMS && sink->header)
        return rk_fail(-EINVAL, "a sink of datagrams has no header");
    if (framer->kind == RK_FRAME_DATAGRAMS) {
        sink->most = MOST_DATAGRAMS;
        sink->headers = rk_alloc_lines(MOST_DATAGRAMS * sizeof *sink->headers);
        sink->places = rk_alloc_lines(MOST_DATAGRAMS * sizeof *sink->places);
        return sink->headers && sink->places ? 0 : -ENOMEM;
    }
    sink->most = RK_MAX(1, RK_TRANSFER_BYTES / (sink->encode ? framer->stride : largest));
    sink->buffer = rk_alloc_lines(sink->encode ? largest + RK_TRANSFER_BYTES
                                               : RK_MAX(largest, RK_TRANSFER_BYTES));
    return sink->buffer ? 0 : -ENOMEM;
}

static int start(rk_sink *sink, rk_actor *handle, const struct rk_address *address,
                 rk_receiver_opts *receiving)
{
    struct rk_stream *stream = &sink->stream;
    int status = rk_stream_open(stream, handle, address, receiving->port, receiving->spin_ns);
    if (!status && rk_stream_shares_file(stream))
        status =
            rk_fail(-EINVAL, "%s is the file that a source reads; choose another", stream->name);
    if (!status)
        status = allocate(sink);
    if (status)
        return status;
    receiving->size = sizeof *receiving;
    if (!receiving->capacity)
        receiving->capacity = rk_stream_capacity(stream, stream->actor->type->traits.max_outputs);
    return rk_stream_start(stream, receiving);
}

static int open_sink(rk_actor *actor, const struct rk_address *address, const rk_sink_opts *given,
                     rk_sink **opened)
{
    const uint32_t flags = RK_STREAM_LITTLE_PREFIX | RK_STREAM_NO_URING | RK_STREAM_NO_RESUME |
                           RK_SINK_APPEND | RK_SINK_SYNC | RK_SINK_OPTIONAL;
    rk_sink_opts opts;
    rk_receiver_opts receiving;
    int status = rk_read_options(&opts, sizeof opts, given, "rk_sink_opts");
    if (!status)
        status = rk_read_options(&receiving, sizeof receiving, opts.receiver, "rk_receiver_opts");
    if (status)
        return status;
    if (opts.flags & ~flags)
        return rk_fail(-EINVAL, "rk_sink_opts has a flag that is not for sinks");
    rk_sink *sink = rk_alloc_lines(sizeof *sink);
    if (!sink || (opts.header && !(sink->header = strdup(opts.header)))) {
        free(sink);
        return rk_fail(-ENOMEM, "out of memory for a sink");
    }
    sink->encode = opts.encode;
    sink->context = opts.context;
    sink->stream =
        (struct rk_stream){ .ops = &sink_ops,
                            .flags = opts.flags,
                            .endpoint = { .writes = true, .appends = opts.flags & RK_SINK_APPEND },
                            .framer = { .kind = opts.framing,
                                        .record_size = opts.record_size,
                                        .prefix_size = opts.prefix_size,
                                        .is_coded = opts.encode != NULL } };
    status = start(sink, actor, address, &receiving);
    if (status)
        rk_stream_free(&sink->stream);
    else
        *opened = sink;
    return status;
}

int rk_sink_open(rk_actor *actor, const char *address, const rk_sink_opts *opts, rk_sink **sink)
{
    struct rk_address parsed;
    int status = rk_address_parse(address, STDOUT_FILENO, &parsed);
    return status ? status : open_sink(actor, &parsed, opts, sink);
}

int rk_sink_open_fd(rk_actor *actor, int fd, const rk_sink_opts *opts, rk_sink **sink)
{
    return open_sink(actor, &(struct rk_address){ RK_BY_DESCRIPTOR, .fd = fd }, opts, sink);
}

int rk_sink_receiver(rk_sink *sink, rk_receiver **receiver)
{
    void *handle = NULL;
    int status = rk_stream_lend_handle((struct rk_stream *)sink, &handle);
    *receiver = handle;
    return status;
}

int rk_sink_wait(rk_sink *sink, int64_t timeout_ns)
{
    return rk_stream_wait((struct rk_stream *)sink, timeout_ns);
}

int rk_sink_close(rk_sink *sink)
{
    int status = sink ? rk_check_process(sink->stream.generation) : 0;
    if (status || !sink)
        return status;
    rk_actor *actor = sink->stream.actor;
    int64_t patience_ns = actor->runtime->setup.opts.deadline_ns;
    struct rk_patience patience = rk_patience_of(patience_ns);
    char undrained[RK_STREAM_SENTENCE_SIZE] = "";
    if (rk_load_relaxed(&actor->runtime->started) &&
        !rk_stream_await_end(&sink->stream, rk_patience_of(0)) &&
        (status = rk_actor_drain(actor, patience_ns, false)))
        snprintf(undrained, sizeof undrained, "%s", rk_last_error());
    int closed = rk_stream_close(&sink->stream, rk_patience_at_least(patience, LAST_WRITE_NS));
    return closed || !status ? closed : rk_fail(status, "%s", undrained);
}

int rk_get_sink_stats(rk_sink *sink, rk_stream_stats *stats)
{
    return rk_stream_get_stats((struct rk_stream *)sink, stats);
}
