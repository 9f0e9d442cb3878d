/* Sources: from an endpoint into a sender's ring. */
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/pages.h"
#include "endpoint/sender.h"
#include "io/datagrams.h"
#include "io/lines.h"
#include "io/socket.h"
#include "io/source.h"

enum { LOSS_PERIOD_MS = 100, MOST_IN_BATCH = 8192, FEW_DATAGRAMS = 64 };

/* Datagrams that never reach the actor also count as its dropped messages, so rkctl shows them. */
static int count_losses(rk_source *source, bool now)
{
    rk_stream_stats *counts = &source->stream.counts;
    uint32_t drops;
    if (!source->datagrams || (!now && rk_now_ns() < source->drops_due))
        return 0;
    int status = rk_socket_drops(source->stream.endpoint.fd, &drops);
    if (status)
        return status;
    rk_stream_count(&counts->lost, drops - source->drops);
    rk_store_relaxed(&((struct rk_handle *)source->sender)->link->dropped, /* only counted */
                     counts->lost + counts->too_long + counts->too_short + source->abandoned);
    uint64_t losses =
        counts->lost + counts->too_long + (source->skips_short ? 0 : counts->too_short);
    __atomic_add_fetch(&source->stream.actor->losses->datagrams, losses - source->losses,
                       __ATOMIC_RELAXED); /* likewise */
    source->losses = losses;
    source->drops = drops;
    source->drops_due = rk_deadline(LOSS_PERIOD_MS * RK_MS / 2);
    return 0;
}

int rk_source_reserve(rk_source *source, enum rk_order last, struct rk_intake *batch)
{
    struct rk_stream *stream = &source->stream;
    *batch = (struct rk_intake){ .keys = source->keys, .lengths = source->lengths };
    for (int64_t timeout_ns = stream->spin_ns;;) {
        void *messages = NULL;
        int status = rk_stream_check(stream, last);
        if (!status)
            status = count_losses(source, false);
        if (!status)
            status = rk_reserve(source->sender, source->most, &messages, &batch->room, timeout_ns);
        batch->messages = messages;
        if (status == -EAGAIN)
            status = rk_channel_rest(&stream->channel, source->datagrams ? LOSS_PERIOD_MS : -1);
        if (status != -EAGAIN && status != -ETIMEDOUT)
            return status;
        timeout_ns = stream->always_spins ? timeout_ns : 0;
    }
}

int rk_source_commit(rk_source *source, const struct rk_intake *batch, const int64_t *times,
                     size_t bytes)
{
    struct rk_stream_file *file = &source->stream.file;
    rk_file_begin_step(file);
    int status =
        times ? rk_commit_timed(source->sender, batch->count, batch->keys, batch->lengths, times)
              : rk_commit(source->sender, batch->count, batch->keys, batch->lengths);
    if (times && !status)
        rk_file_set_newest(file, source->timekeeper.newest);
    rk_file_end_step(file, status ? 0 : bytes);
    if (!status) {
        rk_stream_count(&source->stream.counts.messages, batch->count);
        rk_stream_count(&source->stream.counts.bytes, bytes);
    }
    return status;
}

int rk_source_check(rk_source *source)
{
    void *messages;
    size_t room;
    int status = rk_stream_check(&source->stream, RK_FINISH);
    if (!status)
        status = rk_timekeeper_check_idle(source);
    if (!status)
        status = rk_reserve(source->sender, 1, &messages, &room, 0);
    return status == -EAGAIN ? 0 : status ? status : rk_commit(source->sender, 0, NULL, NULL);
}

static int blame_input(rk_source *source, int status)
{
    source->input_failed = status < 0;
    return status;
}

int rk_source_end_input(rk_source *source, ssize_t result)
{
    return blame_input(
        source,
        result ? (int)result : rk_framer_end(&source->stream.framer, source->buffer, source->held));
}

/* Only the start of a record that a read has cut passes through the buffer. */
static int read_in_place(rk_source *source)
{
    struct rk_stream *stream = &source->stream;
    const struct rk_framer *framer = &stream->framer;
    for (;;) {
        struct rk_intake batch;
        int status = rk_source_reserve(source, RK_FINISH, &batch);
        if (status)
            return status;
        size_t length = source->held;
        ssize_t got;
        memcpy(batch.messages, source->buffer, length);
        do {
            got = rk_channel_transfer(&stream->channel, &stream->endpoint, batch.messages + length,
                                      batch.room * framer->stride - length);
            length += got > 0 ? (size_t)got : 0;
        } while (got > 0 && length < framer->record_size && !stream->channel.alarmed);
        size_t used = rk_framer_cut(framer, batch.messages, length, &batch);
        source->held = length - used;
        memcpy(source->buffer, batch.messages + used, source->held);
        status = rk_source_commit(source, &batch, NULL, used);
        if (status || (got <= 0 && got != -EAGAIN))
            return status ? status : rk_source_end_input(source, got);
    }
}

/* A file can be read again. What came from a pipe or a socket is gone with the source. Any other
 * status reaches the program as the source's own failure. */
bool rk_source_abandons(const rk_source *source, int status)
{
    return !source->stream.endpoint.is_on_disk && (status == RK_OBEYED || status == -ECANCELED);
}

void rk_source_count_abandoned(rk_source *source, uint64_t records)
{
    /* Relaxed, as both are only counted. */
    source->abandoned = records;
    rk_store_relaxed(&((struct rk_handle *)source->sender)->link->dropped, records);
    __atomic_add_fetch(&source->stream.actor->losses->records, records, __ATOMIC_RELAXED);
}

int rk_source_send_buffer(rk_source *source)
{
    const struct rk_framer *framer = &source->stream.framer;
    const char *rest = source->buffer;
    int found;
    if (source->stage.messages)
        return rk_stage_send_buffer(source, false);
    while ((found = rk_framer_look(framer, rest, source->held)) > 0) {
        struct rk_intake batch;
        int status = rk_source_reserve(source, RK_ABANDON, &batch);
        if (rk_source_abandons(source, status))
            rk_source_count_abandoned(source, rk_framer_count(framer, rest, source->held));
        if (status)
            return status;
        size_t used = rk_framer_cut(framer, rest, source->held, &batch);
        status = rk_source_commit(source, &batch, NULL, used - source->has_added_lf);
        if (status)
            return status;
        rest += used;
        source->held -= used;
    }
    if (rest != source->buffer)
        memmove(source->buffer, rest, source->held);
    return blame_input(source, found);
}

/* A file's last line may lack its end. A connection's may not, as a peer that has died closes it
 * like any other. */
static int send_last_line(rk_source *source)
{
    int status = blame_input(source, rk_lines_complete(source->buffer, &source->held));
    source->has_added_lf = true;
    return status ? status : rk_source_send_buffer(source);
}

static int send_last_record(rk_source *source)
{
    int status = rk_stage_send_buffer(source, true);
    return status ? status : rk_source_end_input(source, 0);
}

static int read_through_buffer(rk_source *source)
{
    struct rk_stream *stream = &source->stream;
    int status = 0;
    while (!status && !(status = rk_source_check(source))) {
        /* A decoder's buffer is for its longest record, and may be far larger than a cache. */
        const size_t room = source->buffer_size - source->held;
        ssize_t got =
            rk_channel_transfer(&stream->channel, &stream->endpoint, source->buffer + source->held,
                                stream->framer.is_coded ? RK_MIN(room, RK_TRANSFER_BYTES) : room);
        if (got == -EAGAIN)
            continue;
        if (!got && stream->framer.kind == RK_FRAME_LINES && !stream->endpoint.is_socket)
            return send_last_line(source);
        if (!got && stream->framer.is_coded && !stream->endpoint.is_socket)
            return send_last_record(source);
        if (got <= 0)
            return rk_source_end_input(source, got);
        source->held += (size_t)got;
        status = rk_source_send_buffer(source);
        if (!status)
            status = rk_timekeeper_keep_pace(source);
    }
    return status;
}

static bool reads_in_place(const rk_source *source)
{
    return rk_framer_is_in_place(&source->stream.framer) && !source->stage.messages &&
           !(source->stream.flags & RK_SOURCE_KEEP_LISTENING);
}

int rk_source_read(rk_source *source)
{
    return reads_in_place(source) ? read_in_place(source) : read_through_buffer(source);
}

/* Leaves out the datagrams of a wrong length, finds the others' keys, and returns their bytes. */
static size_t sift(struct rk_stream *stream, struct rk_intake *batch)
{
    const struct rk_framer *framer = &stream->framer;
    size_t kept = 0, bytes = 0;
    for (size_t at = 0; at < batch->count; at++) {
        uint32_t length = batch->lengths[at];
        char *message = batch->messages + kept * framer->stride;
        if (length > framer->stride || length < framer->min_length) {
            rk_stream_count(
                length > framer->stride ? &stream->counts.too_long : &stream->counts.too_short, 1);
            continue;
        }
        if (kept != at)
            memcpy(message, batch->messages + at * framer->stride, length);
        if (batch->keys)
            batch->keys[kept] = rk_framer_key(framer, message);
        batch->lengths[kept++] = length;
        bytes += length;
    }
    batch->count = kept;
    return bytes;
}

/* Datagrams arrive in the ring, unless ticks may have to come between them. */
static int find_room_for_datagrams(rk_source *source, struct rk_intake *batch)
{
    if (!source->stage.messages)
        return rk_source_reserve(source, RK_FINISH, batch);
    *batch = (struct rk_intake){ source->stage.messages, source->most, 0, source->keys,
                                 source->lengths };
    int status = rk_source_check(source);
    return status ? status : count_losses(source, false);
}

/* Batches grow only while a backlog lasts: small ones reach the actor sooner. */
static int read_datagrams(rk_source *source)
{
    struct rk_stream *stream = &source->stream;
    struct rk_intake batch;
    size_t appetite = FEW_DATAGRAMS;
    int status = 0;
    while (!status && !(status = find_room_for_datagrams(source, &batch))) {
        batch.room = RK_MIN(batch.room, appetite);
        int received =
            rk_datagrams_receive(source->datagrams, &stream->channel, stream->endpoint.fd,
                                 stream->framer.stride, &batch, LOSS_PERIOD_MS);
        appetite =
            batch.count == batch.room ? RK_MIN(4 * appetite, RK_MOST_DATAGRAMS) : FEW_DATAGRAMS;
        const size_t bytes = sift(stream, &batch);
        status = source->stage.messages ? rk_stage_send_datagrams(source, batch.count)
                                        : rk_source_commit(source, &batch, NULL, bytes);
        status = status ? status : received;
    }
    int counted = count_losses(source, true);
    return counted ? counted : status;
}

static int await_input(rk_source *source)
{
    struct rk_stream *stream = &source->stream;
    int status = -EAGAIN;
    /* A named pipe that no writer has opened yet would read as one that has ended. */
    bool awaits_writer = stream->endpoint.is_pipe && !stream->endpoint.is_given;
    while (status == -EAGAIN && !(status = rk_source_check(source)))
        status = awaits_writer ? rk_channel_await(&stream->channel, stream->endpoint.fd, POLLIN, -1)
                               : rk_stream_await_peer(stream);
    return status;
}

static bool had_ended_before_snapshot(const rk_source *source)
{
    return source->stream.file.is_restored && source->stream.endpoint.is_on_disk &&
           (rk_load_relaxed(source->sender->attention) & RK_LINK_ENDED); /* a mere flag */
}

static int check_nothing_follows(const struct rk_stream *stream)
{
    char next;
    const ssize_t got = pread(stream->endpoint.fd, &next, 1, (off_t)stream->file.offset);
    if (got < 0)
        return rk_fail_errno("cannot read");
    return got ? rk_fail(-EPIPE, "its file has more than the last run read, but its stream had "
                                 "ended, as it was closed before the snapshot was taken")
               : 0;
}

static int run(struct rk_stream *stream)
{
    rk_source *source = (rk_source *)stream;
    if (had_ended_before_snapshot(source))
        return check_nothing_follows(stream);
    int status = rk_timekeeper_start(source);
    if (status)
        return status;
    if (source->datagrams)
        return read_datagrams(source);
    if (stream->flags & RK_SOURCE_KEEP_LISTENING)
        return rk_source_serve_peers(source);
    if (stream->flags & RK_SOURCE_RECONNECT)
        return rk_source_keep_connecting(source);
    status = await_input(source);
    return status ? status : rk_source_read(source);
}

static int open_sender(struct rk_stream *stream, const void *opts)
{
    rk_source *source = (rk_source *)stream;
    int status = rk_sender_open(stream->actor->handle, opts, &source->sender);
    if (!status)
        stream->handle = source->sender;
    return status;
}

static int close_sender(void *sender)
{
    return rk_sender_close(sender);
}

static void free_source(struct rk_stream *stream)
{
    rk_source *source = (rk_source *)stream;
    rk_datagrams_close(source->datagrams);
    rk_stage_free(&source->stage);
    free(source->buffer);
    free(source->lengths);
    free(source->keys);
    free(source);
}

static const struct rk_stream_ops source_ops = { "source", open_sender, run, close_sender,
                                                 free_source };

/* A batch takes a quarter of the ring at most, so that the actor works while the next is read. */
static int allocate(rk_source *source, uint64_t capacity)
{
    const struct rk_framer *framer = &source->stream.framer;
    bool datagrams = framer->kind == RK_FRAME_DATAGRAMS;
    size_t most =
        datagrams ? RK_MOST_DATAGRAMS : RK_MIN(RK_TRANSFER_BYTES / framer->stride, MOST_IN_BATCH);
    source->most = RK_MAX(1, RK_MIN(most, (capacity + 1) / 4));
    if ((framer->is_coded || source->stream.file.has_newest) &&
        rk_stage_allocate(&source->stage, source->most, framer->stride))
        return -ENOMEM;
    if ((framer->key || framer->key_size || framer->is_coded) &&
        !(source->keys = rk_alloc_lines(source->most * sizeof *source->keys)))
        return -ENOMEM;
    if (!rk_framer_is_plain(framer) &&
        !(source->lengths = rk_alloc_lines(source->most * sizeof *source->lengths)))
        return -ENOMEM;
    if (datagrams) {
        int status = rk_socket_drops(source->stream.endpoint.fd, &source->drops);
        return status ? status : rk_datagrams_open(&source->stream.channel, &source->datagrams);
    }
    source->buffer_size =
        rk_framer_longest(framer) + (reads_in_place(source) ? 0 : RK_TRANSFER_BYTES);
    source->buffer = rk_alloc_lines(source->buffer_size);
    return source->buffer ? 0 : -ENOMEM;
}

static int start(rk_source *source, rk_actor *handle, const struct rk_address *address,
                 rk_sender_opts *sending)
{
    struct rk_stream *stream = &source->stream;
    source->address = *address;
    source->address.name = stream->name;
    int status = rk_stream_open(stream, handle, address, sending->port, sending->spin_ns);
    if (status)
        return status;
    if ((stream->flags & RK_SOURCE_KEEP_LISTENING) && stream->endpoint.listener < 0)
        return rk_fail(-EINVAL, "RK_SOURCE_KEEP_LISTENING needs a listener, and %s is none",
                       stream->name);
    if (rk_stream_shares_file(stream))
        return rk_fail(-EINVAL, "%s is the file that a sink writes; choose another", stream->name);
    sending->size = sizeof *sending;
    sending->flags = stream->file.has_newest ? RK_EVENT_TIME : 0;
    sending->capacity = sending->capacity ? sending->capacity : rk_stream_capacity(stream, 1);
    status = allocate(source, sending->capacity);
    return status ? status : rk_stream_start(stream, sending);
}

static struct rk_framer framer_of(const rk_source_opts *opts)
{
    return (struct rk_framer){ .kind = opts->framing,
                               .record_size = opts->record_size,
                               .prefix_size = opts->prefix_size,
                               .min_length = opts->min_length,
                               .key_offset = opts->key_offset,
                               .key_size = opts->key_size,
                               .key = opts->key,
                               .time_offset = opts->time_offset,
                               .time_size = opts->time_size,
                               .time_unit_ns = opts->time_unit_ns,
                               .big_key = opts->flags & RK_SOURCE_BIG_KEY,
                               .big_time = opts->flags & RK_SOURCE_BIG_TIME,
                               .is_coded = opts->decode != NULL };
}

static int open_source(rk_actor *actor, const struct rk_address *address,
                       const rk_source_opts *given, rk_source **opened)
{
    const uint32_t flags = RK_STREAM_LITTLE_PREFIX | RK_STREAM_NO_URING | RK_STREAM_NO_RESUME |
                           RK_SOURCE_BIG_KEY | RK_SOURCE_KEEP_LISTENING | RK_SOURCE_RECONNECT |
                           RK_SOURCE_NO_END | RK_SOURCE_BIG_TIME | RK_SOURCE_DECODES_TIME;
    rk_source_opts opts;
    rk_sender_opts sending;
    int status = rk_read_options(&opts, sizeof opts, given, "rk_source_opts");
    if (!status)
        status = rk_read_options(&sending, sizeof sending, opts.sender, "rk_sender_opts");
    if (status)
        return status;
    if ((opts.flags & ~flags) || sending.flags)
        return rk_fail(-EINVAL, "rk_source_opts or its sender has a flag that is not for sources");
    if ((opts.flags & RK_SOURCE_RECONNECT) && address->transport != RK_BY_CONNECTING)
        return rk_fail(-EINVAL, "RK_SOURCE_RECONNECT is only for tcp:// and unix://");
    struct rk_timekeeper timekeeper;
    if ((status = rk_timekeeper_settle(&timekeeper, &opts)))
        return status;
    rk_source *source = rk_alloc_lines(sizeof *source);
    if (!source)
        return -ENOMEM;
    source->stream = (struct rk_stream){ .ops = &source_ops,
                                         .flags = opts.flags,
                                         .endpoint.socket_buffer = opts.socket_buffer,
                                         .file.has_newest = timekeeper.step_ns != 0,
                                         .framer = framer_of(&opts) };
    source->stage = (struct rk_stage){ .decode = opts.decode, .context = opts.context };
    source->timekeeper = timekeeper;
    source->skips_short = opts.min_length;
    status = start(source, actor, address, &sending);
    if (status)
        rk_stream_free(&source->stream);
    else
        *opened = source;
    return status;
}

int rk_source_open(rk_actor *actor, const char *address, const rk_source_opts *opts,
                   rk_source **source)
{
    struct rk_address parsed;
    int status = rk_address_parse(address, STDIN_FILENO, &parsed);
    return status ? status : open_source(actor, &parsed, opts, source);
}

int rk_source_open_fd(rk_actor *actor, int fd, const rk_source_opts *opts, rk_source **source)
{
    return open_source(actor, &(struct rk_address){ RK_BY_DESCRIPTOR, .fd = fd }, opts, source);
}

int rk_source_sender(rk_source *source, rk_sender **sender)
{
    void *handle = NULL;
    int status = rk_stream_lend_handle((struct rk_stream *)source, &handle);
    *sender = handle;
    return status;
}

int rk_source_wait(rk_source *source, int64_t timeout_ns)
{
    return rk_stream_wait((struct rk_stream *)source, timeout_ns);
}

void rk_source_stop(rk_source *source)
{
    if (source && source->stream.generation == rk_fork_generation)
        rk_stream_order(&source->stream, RK_FINISH);
}

int rk_source_close(rk_source *source)
{
    int status = source ? rk_check_process(source->stream.generation) : 0;
    if (status || !source)
        return status;
    rk_stream_order(&source->stream, RK_ABANDON);
    return rk_stream_close(&source->stream,
                           rk_patience_of(source->stream.actor->runtime->setup.opts.deadline_ns));
}

int rk_get_source_stats(rk_source *source, rk_stream_stats *stats)
{
    return rk_stream_get_stats((struct rk_stream *)source, stats);
}
