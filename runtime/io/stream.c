#include "io/stream.h"

#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/thread.h"
#include "endpoint/handle.h"
#include "graph/abort.h"
#include "graph/roster.h"
#include "io/socket.h"

enum { MOST_SLOTS = 1 << 14, FEWEST_SLOTS = 8, RING_BYTES = 1 << 20, PIPE_RETRY_MS = 10 };

/* A thread that spins must still hear its orders. */
#define LONGEST_SPIN_NS RK_MS

/* How long a thread gets to notice RK_ABANDON. */
#define LAST_CHANCE_NS RK_SECOND

static int check_may_open(const struct rk_stream *stream)
{
    rk_runtime *runtime = stream->actor->runtime;
    if ((stream->flags & RK_STREAM_NO_RESUME) && runtime->setup.opts.snapshot_dir)
        return rk_fail(-EINVAL, "RK_STREAM_NO_RESUME does not go with a snapshot_dir, as a crash "
                                "would then repeat or lose messages; see RK_SOURCE_NO_END");
    int status = rk_graph_lock(runtime);
    if (status)
        return status;
    status = (stream->flags & RK_SOURCE_NO_END) && runtime->started
                 ? rk_fail(-EBUSY, "a source with RK_SOURCE_NO_END is opened before rk_start()")
                 : rk_graph_check_may_grow(runtime);
    rk_graph_unlock_unchanged(runtime);
    return status;
}

/* Whether a later run is to go on from where it stops. */
static bool is_resumable(const struct rk_stream *stream)
{
    return (stream->flags & RK_SOURCE_NO_END) || stream->actor->runtime->setup.opts.snapshot_dir;
}

int rk_stream_open(struct rk_stream *stream, rk_actor *handle, const struct rk_address *address,
                   uint32_t port, int64_t spin_ns)
{
    struct rk_endpoint *endpoint = &stream->endpoint;
    endpoint->fd = endpoint->listener = stream->file.fd = -1;
    int status = rk_actor_pin(handle, &stream->actor);
    if (status)
        return status;
    const rk_actor *actor = stream->actor;
    const struct rk_value_type *ports = endpoint->writes ? actor->type->out : actor->type->in;
    stream->generation = actor->runtime->generation;
    if ((status = check_may_open(stream))) /* before a file is made, or a peer called */
        return status;
    if (port >= RK_MAX_PORTS || !ports[port].name || !ports[port].size)
        return rk_fail(-EINVAL, "actor '%s' has no %s port %u", actor->name,
                       endpoint->writes ? "output" : "input", port);
    spin_ns = spin_ns ? spin_ns : actor->runtime->setup.opts.spin_ns;
    stream->spin_ns = RK_MIN(spin_ns, LONGEST_SPIN_NS);
    stream->always_spins = spin_ns == RK_FOREVER;
    stream->framer.stride = (uint32_t)ports[port].size;
    stream->framer.little_prefix = stream->flags & RK_STREAM_LITTLE_PREFIX;
    if (address->name)
        snprintf(stream->name, sizeof stream->name, "%s", address->name);
    else
        snprintf(stream->name, sizeof stream->name, "descriptor %d", address->fd);

    /* Bad options make no file and call no peer. Only a descriptor has to be looked at first. */
    struct rk_address named = *address;
    bool given = address->transport == RK_BY_DESCRIPTOR;
    named.name = address->name ? address->name : stream->name;
    if (!given)
        status = rk_framer_settle(&stream->framer, address->transport == RK_BY_UDP);
    endpoint->is_socket = stream->flags & RK_SOURCE_RECONNECT; /* which its thread connects */
    if (!status)
        status = endpoint->is_socket ? rk_socket_check_port(endpoint, &named)
                                     : rk_endpoint_open(endpoint, &named, actor);
    if (!status && given)
        status = rk_framer_settle(&stream->framer, endpoint->is_datagram);
    if (!status)
        status = rk_file_open(stream, &named);
    return status ? status
                  : rk_channel_open(&stream->channel, actor->runtime,
                                    !(stream->flags & RK_STREAM_NO_URING));
}

bool rk_stream_shares_file(const struct rk_stream *stream)
{
    struct rk_streams *streams = stream->actor->runtime->streams;
    const struct rk_endpoint *own = &stream->endpoint;
    bool shares = false;
    pthread_mutex_lock(&streams->lock);
    for (const struct rk_stream *other = streams->first; other; other = other->next)
        shares |= own->is_regular && other->endpoint.device == own->device &&
                  other->endpoint.inode == own->inode &&
                  (own->writes ? !other->endpoint.writes : other->endpoint.writes && !other->ended);
    pthread_mutex_unlock(&streams->lock);
    return shares;
}

/* Deeper than a sender's usual ring, so that small records still make large reads and writes. */
uint64_t rk_stream_capacity(const struct rk_stream *stream, uint64_t least)
{
    uint64_t slots = MOST_SLOTS;
    while (slots > FEWEST_SLOTS && slots * stream->framer.stride > RING_BYTES)
        slots /= 2;
    while (slots <= 2 * least)
        slots *= 2;
    return RK_MIN(slots - 1, RK_MAX_CAPACITY);
}

static void describe_failure(struct rk_stream *stream)
{
    const rk_stream_stats *counts = &stream->counts;
    snprintf(stream->sentence, sizeof stream->sentence,
             "%s %s: %.256s (after %" PRIu64 " message%s, %" PRIu64 " bytes)", stream->ops->kind,
             stream->name, rk_last_error(), counts->messages, counts->messages == 1 ? "" : "s",
             counts->bytes);
}

/* A stream that is to be resumed needs its position from the restore, which may be still to come.
 * So before the start it heeds no stop and no interrupt, but only its closing. */
static int check_before_start(const struct rk_stream *stream)
{
    if (!is_resumable(stream))
        return rk_stream_check(stream, RK_FINISH);
    const enum rk_order closing = stream->endpoint.writes ? RK_FINISH : RK_ABANDON;
    return rk_load_relaxed(&stream->order) >= closing ? RK_OBEYED : 0; /* only compared */
}

/* Until then the program may still connect actors or restore a snapshot. */
static int await_start(struct rk_stream *stream)
{
    rk_runtime *runtime = stream->actor->runtime;
    for (;;) {
        int ordered = check_before_start(stream);
        pthread_mutex_lock(&runtime->lock);
        bool started = runtime->started;
        pthread_mutex_unlock(&runtime->lock);
        if (started || ordered)
            return started ? 0 : ordered;
        int status = rk_channel_rest(&stream->channel, -1);
        if (status != -EAGAIN)
            return status;
    }
}

/* A source's link goes once it is read out, and a later snapshot still needs its position. If the
 * source `suspends` the stream, its sender stays open, and rk_close() frees that. */
static void close_handle(struct rk_stream *stream, bool suspends)
{
    rk_runtime *runtime = stream->actor->runtime;
    struct rk_identity *identity = ((struct rk_handle *)stream->handle)->link->identity;
    struct rk_file_position position;
    if (stream->endpoint.writes && runtime->save_last_snapshot)
        runtime->save_last_snapshot(runtime); /* while that can still find the sink's file */
    uint32_t steps = rk_file_read_position(&stream->file, &position);
    (void)rk_file_confirm_position(&stream->file, steps, &position); /* no step is under way */
    pthread_mutex_lock(&runtime->lock);
    identity->file = position;
    identity->is_suspended = suspends;
    stream->link = NULL;
    pthread_mutex_unlock(&runtime->lock);
    if (!suspends)
        (void)stream->ops->close_handle(stream->handle); /* it fails only in a forked child */
    pthread_mutex_lock(&runtime->streams->lock);
    stream->handle = NULL;
    stream->keeps_handle = false;
    pthread_mutex_unlock(&runtime->streams->lock);
}

/* A snapshot must still have a sink that has written everything. After an interrupt it must also
 * have the unwritten outputs, and a source's stream must not look as if it had ended. */
static bool is_kept_for_snapshots(const struct rk_stream *stream)
{
    bool has_read_all =
        stream->endpoint.writes && (!stream->status || stream->status == -EOVERFLOW);
    return !stream->actor->runtime->streams->closing &&
           (has_read_all || stream->status == -ECANCELED);
}

/* Whether a source that was started, and has come to `result`, leaves its stream for a later run.
 */
static bool is_suspending(const struct rk_stream *stream, int result)
{
    return !stream->endpoint.writes && is_resumable(stream) &&
           (result == RK_OBEYED || result == -ECANCELED ||
            (!result && (stream->flags & RK_SOURCE_NO_END)));
}

static void *work(void *argument)
{
    struct rk_stream *stream = argument;
    struct rk_streams *streams = stream->actor->runtime->streams;
    while (sem_wait(&stream->opened) && errno == EINTR)
        continue;
    if (!stream->handle)
        return NULL;
    int status = await_start(stream);
    const bool is_started = !status;
    if (!status)
        status = rk_file_start(stream);
    if (!status) {
        rk_channel_enter(&stream->channel, &stream->endpoint);
        status = stream->ops->run(stream);
    }
    const bool suspends = is_started && is_suspending(stream, status);
    const bool has_read_all = suspends && !status;
    if (status < 0)
        describe_failure(stream);
    rk_channel_leave(&stream->channel, &stream->endpoint);
    int closed = rk_endpoint_close(&stream->endpoint);
    if (status >= 0 && (status = closed))
        describe_failure(stream);
    if (has_read_all || (stream->has_written_all && !status))
        rk_file_complete(&stream->file);
    rk_file_unlock(&stream->file);
    rk_stream_note_result(stream, status);

    pthread_mutex_lock(&streams->lock);
    if (!(stream->keeps_handle = !suspends && is_kept_for_snapshots(stream))) {
        pthread_mutex_unlock(&streams->lock);
        close_handle(stream, suspends);
        pthread_mutex_lock(&streams->lock);
    }
    stream->ended = true;
    streams->ends++;
    streams->has_suspended |= suspends;
    pthread_cond_broadcast(&streams->ended);
    pthread_mutex_unlock(&streams->lock);
    return NULL;
}

/* The handle comes last, and nothing can fail after it. Closing a sender again would end the
 * actor's stream, and closing a receiver would discard the port's backlog. */
static int start_thread_and_open_handle(struct rk_stream *stream, const void *opts)
{
    struct rk_streams *streams = stream->actor->runtime->streams;
    if (sem_init(&stream->opened, 0, 0))
        return rk_fail_errno("cannot make a semaphore");
    int status = rk_thread_start(&stream->thread, stream->endpoint.writes ? "rk-sink" : "rk-source",
                                 NULL, work, stream);
    if (status)
        return status;
    status = stream->ops->open_handle(stream, opts);
    pthread_mutex_lock(&streams->lock);
    if (!status) {
        rk_handle_adopt_fd(stream->handle, stream->channel.alarms[RK_HANDLE]);
        stream->link = ((const struct rk_handle *)stream->handle)->link;
        stream->next = streams->first;
        streams->first = stream;
    }
    (void)sem_post(&stream->opened); /* it fails only if the count overflows */
    pthread_mutex_unlock(&streams->lock);
    if (status)
        pthread_join(stream->thread, NULL);
    return status;
}

int rk_stream_start(struct rk_stream *stream, const void *opts)
{
    int *fd = &stream->channel.alarms[RK_HANDLE];
    int status = rk_handle_make_fd(stream->actor, fd);
    if (!status && (status = start_thread_and_open_handle(stream, opts)))
        (void)close(*fd); /* an eventfd has nothing to lose */
    if (!status && (stream->flags & RK_SOURCE_NO_END)) {
        pthread_mutex_lock(&stream->actor->runtime->lock);
        stream->actor->runtime->has_endless_source = true;
        pthread_mutex_unlock(&stream->actor->runtime->lock);
    }
    return status;
}

void rk_stream_free(struct rk_stream *stream)
{
    rk_channel_close(&stream->channel);
    (void)rk_endpoint_close(&stream->endpoint); /* still open only if nothing was written */
    rk_file_close(&stream->file);
    rk_actor_unpin(&stream->actor);
    stream->ops->free(stream);
}

int rk_stream_check(const struct rk_stream *stream, enum rk_order last)
{
    /* After an actor's failure a sink still has outputs to write; rk_peek() tells it the rest. */
    bool may_end = !stream->endpoint.writes || rk_is_interrupted(stream->actor->runtime);
    int status = may_end ? rk_actor_abort_reason(stream->actor, 0) : 0;
    if (status)
        return status;
    return rk_load_acquire(&stream->order) >= last ? RK_OBEYED : 0; /* see rk_stream_order() */
}

int rk_stream_await_peer(struct rk_stream *stream)
{
    struct rk_endpoint *endpoint = &stream->endpoint;
    while (endpoint->fd < 0) {
        int status = rk_endpoint_take_peer(endpoint);
        if (status != -EAGAIN) {
            rk_stream_count(&stream->counts.peers, !status && endpoint->listener >= 0);
            rk_endpoint_stop_listening(endpoint);
            return status;
        }
        status = rk_stream_check(stream, RK_FINISH);
        if (!status)
            status = rk_channel_await(&stream->channel, endpoint->listener, POLLIN,
                                      endpoint->unread_pipe ? PIPE_RETRY_MS : -1);
        if (status)
            return status;
    }
    return 0;
}

void rk_stream_order(struct rk_stream *stream, enum rk_order order)
{
    /* Pairs with rk_stream_check(): a sink that sees the order sees the outputs before it. */
    for (uint32_t before = rk_load_relaxed(&stream->order); before < order;)
        if (__atomic_compare_exchange_n(&stream->order, &before, order, true, __ATOMIC_RELEASE,
                                        __ATOMIC_RELAXED))
            break;
    rk_channel_kick(&stream->channel);
}

bool rk_stream_await_end(struct rk_stream *stream, struct rk_patience patience)
{
    struct rk_streams *streams = stream->actor->runtime->streams;
    pthread_mutex_lock(&streams->lock);
    while (!stream->ended && rk_patience_wait(patience, &streams->ended, &streams->lock))
        continue;
    bool ended = stream->ended;
    pthread_mutex_unlock(&streams->lock);
    return ended;
}

bool rk_stream_end(struct rk_stream *stream, struct rk_patience patience)
{
    rk_stream_order(stream, RK_FINISH);
    if (rk_stream_await_end(stream, patience))
        return true;
    rk_stream_order(stream, RK_ABANDON);
    return rk_stream_await_end(stream, rk_patience_of(LAST_CHANCE_NS));
}

void rk_stream_remove(struct rk_stream *stream)
{
    struct rk_streams *streams = stream->actor->runtime->streams;
    if (stream->keeps_handle)
        close_handle(stream, false);
    pthread_mutex_lock(&streams->lock);
    struct rk_stream **place = &streams->first;
    while (*place != stream)
        place = &(*place)->next;
    *place = stream->next;
    pthread_mutex_unlock(&streams->lock);
    pthread_join(stream->thread, NULL);
    rk_stream_free(stream);
}

int rk_stream_report(struct rk_stream *stream)
{
    stream->reported = true;
    return stream->status ? rk_fail(stream->status, "%s", stream->sentence) : 0;
}

int rk_stream_wait(struct rk_stream *stream, int64_t timeout_ns)
{
    int status =
        stream ? rk_check_process(stream->generation) : rk_fail(-EINVAL, "the handle is NULL");
    if (status)
        return status;
    rk_runtime *runtime = stream->actor->runtime;
    int64_t began = rk_now_ns();
    pthread_mutex_lock(&runtime->streams->lock);
    while (!status && !stream->ended)
        status = rk_streams_sleep(stream, began, timeout_ns);
    if (!status)
        status = rk_stream_report(stream);
    pthread_mutex_unlock(&runtime->streams->lock);
    return status;
}

int rk_stream_close(struct rk_stream *stream, struct rk_patience patience)
{
    if (!rk_stream_end(stream, patience)) /* it stays on the list, for rk_close() */
        return rk_fail(-ETIMEDOUT, "%s %s is stuck in a system call", stream->ops->kind,
                       stream->name);
    int status = rk_stream_wait(stream, 0);
    rk_stream_remove(stream);
    return status;
}

int rk_stream_lend_handle(const struct rk_stream *stream, void **handle)
{
    int status = rk_graph_lock(stream ? stream->actor->runtime : NULL);
    if (status || !stream)
        return status;
    rk_runtime *runtime = stream->actor->runtime;
    if (runtime->started || rk_stream_check(stream, RK_FINISH))
        status = rk_fail(-EBUSY, "%s %s lends its handle only until it is started or stopped",
                         stream->ops->kind, stream->name);
    else
        *handle = stream->handle;
    rk_graph_unlock(runtime);
    return status;
}

int rk_stream_get_stats(const struct rk_stream *stream, rk_stream_stats *stats)
{
    int status =
        stream ? rk_check_process(stream->generation) : rk_fail(-EINVAL, "the handle is NULL");
    if (status)
        return status;
    const rk_stream_stats *counts = &stream->counts;
    rk_stream_stats known = { .size = sizeof known,
                              .messages = rk_load_relaxed(&counts->messages),
                              .bytes = rk_load_relaxed(&counts->bytes),
                              .lost = rk_load_relaxed(&counts->lost),
                              .too_long = rk_load_relaxed(&counts->too_long),
                              .too_short = rk_load_relaxed(&counts->too_short),
                              .refused = rk_load_relaxed(&counts->refused),
                              .peers = rk_load_relaxed(&counts->peers),
                              .failed_peers = rk_load_relaxed(&counts->failed_peers),
                              .port = stream->endpoint.port,
                              .uses_uring = rk_load_relaxed(&stream->channel.uses_uring) };
    return rk_write_result(stats, &known, sizeof known, "rk_stream_stats");
}
