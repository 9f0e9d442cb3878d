/* What the failure of a source or a sink means for the rest of the runtime. */
#include <stdio.h>

#include "base/clock.h"
#include "graph/change.h"
#include "graph/link.h"
#include "io/stream.h"
#include "recovery/recovery.h"

/* Or its requests would go on being handled, with nobody to hear the replies. */
static void refuse_requests(const rk_runtime *runtime, uint16_t origin)
{
    for (uint32_t id = 0; id < runtime->actor_count; id++)
        for (struct rk_link *link = runtime->actors[id]->feeds; link; link = link->next_feed)
            if (link->handle && link->spec.origin == origin)
                rk_link_refuse(link, RK_LINK_UNANSWERED);
}

/* The sink's ring holds the actor back meanwhile, so no output is lost while a handler is slow. */
static void fail_actor(const struct rk_stream *stream)
{
    rk_actor *actor = stream->actor;
    while (rk_change_actor(actor, rk_engines_around))
        if (rk_stream_check(stream, RK_FINISH) || rk_streams_are_closing(actor->runtime))
            return;
    rk_actor_fail(actor, "%s", stream->sentence);
    rk_change_end(actor->runtime);
}

/* The rest are the program's own doing, or follow from something that has been reported. */
static bool is_own_fault(const struct rk_stream *stream, int status)
{
    bool is_ordered = rk_load_relaxed(&stream->order) != RK_RUN; /* only compared */
    return !is_ordered && status != -ECANCELED && status != -EOVERFLOW &&
           !(status == -EIO && stream->actor->cut_off) &&
           !(status == -EPIPE && !stream->endpoint.writes);
}

/* Whether its position would claim more than is true. A sink that has written everything can only
 * have failed to sync or to close its file. */
static bool leaves_gap(const struct rk_stream *stream, int status)
{
    if (status >= 0)
        return false;
    if (stream->endpoint.writes)
        return stream->has_written_all && stream->endpoint.is_on_disk && status != -EOVERFLOW;
    return status != -ECANCELED && status != -EPIPE;
}

void rk_stream_note_result(struct rk_stream *stream, int status)
{
    rk_runtime *runtime = stream->actor->runtime;
    uint16_t origin = stream->endpoint.writes ? stream->link->spec.origin : 0;
    pthread_mutex_lock(&runtime->lock);
    bool has_failed = status < 0 && is_own_fault(stream, status);
    pthread_mutex_lock(&runtime->streams->lock);
    stream->status = status;
    stream->ended_at = rk_now_ns();
    stream->has_failed = has_failed;
    runtime->streams->has_gap |= leaves_gap(stream, status);
    pthread_mutex_unlock(&runtime->streams->lock);
    if (has_failed)
        rk_graph_event(runtime, RK_EVENT_STREAM, stream->actor, "%s", stream->sentence);
    else if (status < 0 && status != -ECANCELED)
        rk_graph_log(runtime, RK_LOG_ERROR, "%s", stream->sentence);
    bool discards = has_failed && stream->endpoint.writes && !stream->has_written_all;
    if (discards && origin)
        refuse_requests(runtime, origin);
    pthread_mutex_unlock(&runtime->lock);
    if (discards && !origin && !(stream->flags & RK_SINK_OPTIONAL))
        fail_actor(stream);
}

bool rk_streams_find_failure(rk_runtime *runtime, char *sentence, size_t capacity)
{
    pthread_mutex_lock(&runtime->streams->lock);
    const struct rk_stream *stream = runtime->streams->first;
    while (stream && !stream->has_failed)
        stream = stream->next;
    if (stream)
        snprintf(sentence, capacity, "%s", stream->sentence);
    pthread_mutex_unlock(&runtime->streams->lock);
    return stream;
}

bool rk_streams_find_outage(rk_runtime *runtime, char *sentence, size_t capacity)
{
    pthread_mutex_lock(&runtime->streams->lock);
    const struct rk_stream *stream = runtime->streams->first;
    while (stream && !*stream->outage)
        stream = stream->next;
    if (stream)
        snprintf(sentence, capacity, "%s", stream->outage);
    pthread_mutex_unlock(&runtime->streams->lock);
    return stream;
}
