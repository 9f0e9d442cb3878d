/* Waiting for and closing all of a runtime's sources and sinks. */
#include "io/streams.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/thread.h"
#include "io/stream.h"

/* An interrupt ends the threads, and so the wait; this is for a thread that is stuck. */
#define SLICE_NS (100 * RK_MS)

int rk_streams_sleep(const struct rk_stream *awaited, int64_t began, int64_t timeout_ns)
{
    struct rk_streams *streams = &awaited->actor->runtime->streams;
    int64_t now = rk_now_ns();
    int status = rk_graph_way_out(awaited->actor, now - began);
    if (status && status != -EIO) /* a failed actor's streams end by themselves */
        return status;
    if (now - began >= timeout_ns)
        return rk_fail(timeout_ns > 0 ? -ETIMEDOUT : -EAGAIN, "%s %s has not ended yet",
                       awaited->ops->kind, awaited->name);
    (void)rk_cond_wait(&streams->ended, &streams->lock, /* the caller looks again */
                       RK_MIN(rk_later(began, timeout_ns), now + SLICE_NS));
    return 0;
}

struct survey {
    struct rk_stream *failed; /* the first to fail, of those that the program has not heard of */
    struct rk_stream *running;
    bool source_runs, cancelled;
};

static struct survey survey(const struct rk_streams *streams)
{
    struct survey found = { 0 };
    for (struct rk_stream *stream = streams->first; stream; stream = stream->next) {
        if (!stream->ended) {
            found.running = stream;
            found.source_runs |= !stream->endpoint.writes;
        } else if (stream->status == -ECANCELED) {
            found.cancelled = true;
        } else if (stream->status && !stream->reported &&
                   (!found.failed || stream->ended_at < found.failed->ended_at)) {
            found.failed = stream;
        }
    }
    return found;
}

static bool sinks_get_time(const rk_runtime *runtime, const struct survey *found)
{
    return !found->failed->endpoint.writes && found->running && !found->source_runs &&
           rk_now_ns() - found->failed->ended_at < runtime->setup.opts.deadline_ns;
}

int rk_streams_wait(rk_runtime *runtime, int64_t timeout_ns)
{
    int status =
        runtime ? rk_check_process(runtime->generation) : rk_fail(-EINVAL, "the handle is NULL");
    if (status)
        return status;
    pthread_mutex_lock(&runtime->streams.lock);
    for (int64_t began = rk_now_ns(); !status;) {
        struct survey found = survey(&runtime->streams);
        if (found.failed && !sinks_get_time(runtime, &found))
            status = rk_stream_report(found.failed);
        else if (found.cancelled)
            status = rk_fail_plainly(-ECANCELED, "the wait was ended by rk_interrupt()");
        else if (found.running)
            status = rk_streams_sleep(found.running, began, timeout_ns);
        else
            break;
    }
    pthread_mutex_unlock(&runtime->streams.lock);
    return status;
}

void rk_streams_start(rk_runtime *runtime)
{
    pthread_mutex_lock(&runtime->streams.lock);
    for (struct rk_stream *stream = runtime->streams.first; stream; stream = stream->next)
        rk_channel_kick(&stream->channel);
    pthread_mutex_unlock(&runtime->streams.lock);
}

bool rk_streams_own(rk_runtime *runtime, const void *handle)
{
    pthread_mutex_lock(&runtime->streams.lock);
    const struct rk_stream *stream = runtime->streams.first;
    while (stream && stream->handle != handle)
        stream = stream->next;
    pthread_mutex_unlock(&runtime->streams.lock);
    return stream;
}

/* From here on only rk_close() changes the list, so it may be walked without the lock. */

/* The sinks are kicked too: the supervisor may stop before it has told them of an interrupt. */
void rk_streams_end_sources(rk_runtime *runtime, int64_t deadline)
{
    for (struct rk_stream *stream = runtime->streams.first; stream; stream = stream->next)
        rk_stream_order(stream, stream->endpoint.writes ? RK_RUN : RK_ABANDON);
    for (struct rk_stream *stream = runtime->streams.first; stream; stream = stream->next)
        if (!stream->endpoint.writes)
            (void)rk_stream_await_end(stream, deadline); /* rk_streams_close() looks again */
}

int rk_streams_close(rk_runtime *runtime, int64_t deadline, bool *stuck)
{
    struct rk_streams *streams = &runtime->streams;
    for (struct rk_stream *stream = streams->first; stream; stream = stream->next)
        rk_stream_order(stream, RK_FINISH);
    for (struct rk_stream *stream = streams->first; stream; stream = stream->next)
        if (!rk_stream_await_end(stream, deadline))
            rk_stream_order(stream, RK_ABANDON);
    for (struct rk_stream *stream = streams->first; stream; stream = stream->next)
        if (!rk_stream_end(stream, deadline)) {
            *stuck = true;
            return rk_fail(-ETIMEDOUT, "%s %s is stuck in a system call", stream->ops->kind,
                           stream->name);
        }
    struct rk_stream *failed = survey(streams).failed;
    int status = failed ? rk_stream_report(failed) : 0;
    while (!*stuck && streams->first)
        rk_stream_remove(streams->first);
    return status;
}
