/* Waiting for and closing all of a runtime's sources and sinks. */
#include "io/streams.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/thread.h"
#include "graph/abort.h"
#include "io/stream.h"

/* An interrupt ends the threads, and so the wait; this is for a thread that is stuck. */
#define SLICE_NS (100 * RK_MS)

/* Another thread may close `awaited` while the lock is dropped, so it is not looked at afterwards.
 */
int rk_streams_sleep(const struct rk_stream *awaited, int64_t began, int64_t timeout_ns)
{
    rk_runtime *runtime = awaited->actor->runtime;
    struct rk_streams *streams = runtime->streams;
    const int64_t now = rk_now_ns(), until = RK_MIN(rk_later(began, timeout_ns), now + SLICE_NS);
    const uint64_t ends = streams->ends;
    char name[RK_STREAM_NAME_SIZE];
    const char *kind = awaited->ops->kind;
    int status = rk_actor_abort_reason(awaited->actor, now - began);
    if (status && status != -EIO) /* a failed actor's streams end by themselves */
        return status;
    memcpy(name, awaited->name, sizeof name);
    if (awaited->endpoint.writes)
        rk_streams_finish_suspended(runtime, until);
    if (now - began >= timeout_ns)
        return rk_fail(timeout_ns > 0 ? -ETIMEDOUT : -EAGAIN, "%s %s has not ended yet", kind,
                       name);
    if (streams->ends == ends)
        (void)rk_cond_wait(&streams->ended, &streams->lock, until); /* the caller looks again */
    return 0;
}

struct survey {
    struct rk_stream *failed; /* the first to fail, of those that the program has not heard of */
    struct rk_stream *running;
    bool source_runs, cancelled;
    bool is_failing; /* one has failed and not yet ended, and may be the cause of `failed` */
};

static struct survey survey(const struct rk_streams *streams)
{
    struct survey found = { 0 };
    for (struct rk_stream *stream = streams->first; stream; stream = stream->next) {
        if (!stream->ended) {
            found.running = stream;
            found.source_runs |= !stream->endpoint.writes;
            found.is_failing |= stream->has_failed;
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

/* The streams have ended whatever becomes of this, and rk_close() tells what it does not. */
static int tell_losses(rk_runtime *runtime, int64_t timeout_ns)
{
    if (rk_graph_lock_within(runtime, rk_graph_patience(runtime, timeout_ns)))
        return 0;
    int status = rk_losses_tell(runtime, NULL);
    rk_graph_unlock(runtime);
    return status;
}

int rk_streams_wait(rk_runtime *runtime, int64_t timeout_ns)
{
    int status = rk_graph_check(runtime);
    if (status)
        return status;
    int64_t began = rk_now_ns();
    pthread_mutex_lock(&runtime->streams->lock);
    while (!status) {
        struct survey found = survey(runtime->streams);
        if (found.failed && !found.is_failing && !sinks_get_time(runtime, &found))
            status = rk_stream_report(found.failed);
        else if (found.cancelled)
            status = rk_fail_as_interrupted();
        else if (found.running)
            status = rk_streams_sleep(found.running, began, timeout_ns);
        else
            break;
    }
    pthread_mutex_unlock(&runtime->streams->lock);
    return status ? status
                  : tell_losses(runtime, timeout_ns > 0 ? timeout_ns - (rk_now_ns() - began) : 0);
}

void rk_streams_start(rk_runtime *runtime)
{
    pthread_mutex_lock(&runtime->streams->lock);
    for (struct rk_stream *stream = runtime->streams->first; stream; stream = stream->next)
        rk_channel_kick(&stream->channel);
    pthread_mutex_unlock(&runtime->streams->lock);
}

bool rk_streams_own(rk_runtime *runtime, const void *handle)
{
    pthread_mutex_lock(&runtime->streams->lock);
    const struct rk_stream *stream = runtime->streams->first;
    while (stream && stream->handle != handle)
        stream = stream->next;
    pthread_mutex_unlock(&runtime->streams->lock);
    return stream;
}

bool rk_streams_are_closing(rk_runtime *runtime)
{
    pthread_mutex_lock(&runtime->streams->lock);
    bool closing = runtime->streams->closing;
    pthread_mutex_unlock(&runtime->streams->lock);
    return closing;
}

bool rk_streams_have_gap(rk_runtime *runtime)
{
    pthread_mutex_lock(&runtime->streams->lock);
    bool has_gap = runtime->streams->has_gap;
    pthread_mutex_unlock(&runtime->streams->lock);
    return has_gap;
}

struct rk_stream *rk_streams_find(rk_runtime *runtime, const struct rk_link *link)
{
    pthread_mutex_lock(&runtime->streams->lock);
    struct rk_stream *stream = runtime->streams->first;
    while (stream && stream->link != link)
        stream = stream->next;
    pthread_mutex_unlock(&runtime->streams->lock);
    return stream;
}

/* From here on only rk_close() changes the list, so it may be walked without the lock. */

/* The sinks are kicked too: the supervisor may stop before it has told them of an interrupt. */
void rk_streams_stop_sources(rk_runtime *runtime, struct rk_patience patience)
{
    for (struct rk_stream *stream = runtime->streams->first; stream; stream = stream->next)
        rk_stream_order(stream, stream->endpoint.writes ? RK_RUN : RK_ABANDON);
    for (struct rk_stream *stream = runtime->streams->first; stream; stream = stream->next)
        if (!stream->endpoint.writes)
            (void)rk_stream_await_end(stream, patience); /* rk_streams_close() looks again */
}

void rk_streams_end_sources(rk_runtime *runtime, struct rk_patience patience)
{
    pthread_mutex_lock(&runtime->streams->lock);
    runtime->streams->closing = true;
    for (struct rk_stream *stream = runtime->streams->first; stream; stream = stream->next)
        if (stream->keeps_handle) { /* rk_close() closes it like one of the program's */
            stream->keeps_handle = false;
            stream->handle = NULL;
        }
    pthread_mutex_unlock(&runtime->streams->lock);
    rk_streams_stop_sources(runtime, patience);
}

void rk_streams_finish_sinks(rk_runtime *runtime, struct rk_patience patience)
{
    struct rk_streams *streams = runtime->streams;
    for (struct rk_stream *stream = streams->first; stream; stream = stream->next)
        rk_stream_order(stream, RK_FINISH);
    for (struct rk_stream *stream = streams->first; stream; stream = stream->next)
        if (!rk_stream_await_end(stream, patience))
            rk_stream_order(stream, RK_ABANDON);
}

int rk_streams_close(rk_runtime *runtime, struct rk_patience patience, bool *stuck)
{
    struct rk_streams *streams = runtime->streams;
    rk_streams_finish_sinks(runtime, patience);
    for (struct rk_stream *stream = streams->first; stream; stream = stream->next)
        if (!rk_stream_end(stream, patience)) {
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
