/* The sinks of a stream that its sources have left for a later run. No end will reach them, so the
 * thread that waits for them tells them when they have everything. */
#include "base/clock.h"
#include "endpoint/drain.h"
#include "graph/link.h"
#include "graph/roster.h"
#include "io/stream.h"

struct feeds {
    uint64_t visit;
    bool has_suspended, has_open;
};

/* With the graph's lock. */
static void survey_feeds(rk_actor *actor, struct feeds *feeds)
{
    if (actor->visit == feeds->visit)
        return;
    actor->visit = feeds->visit;
    for (const struct rk_link *link = actor->feeds; link; link = link->next_feed) {
        if (!link->attached || link->has_end)
            continue;
        if (link->spec.from)
            survey_feeds(link->spec.from, feeds);
        else if (link->identity && link->identity->is_suspended)
            feeds->has_suspended = true;
        else
            feeds->has_open |= rk_link_is_open(link);
    }
}

static bool is_running_sink(const struct rk_stream *stream)
{
    return stream->endpoint.writes && !stream->ended &&
           rk_load_relaxed(&stream->order) == RK_RUN; /* only compared */
}

/* Pins the first actor from `*id` on that has such a sink, or leaves `found` NULL. */
static void find_actor(rk_runtime *runtime, uint32_t *id, rk_actor **found)
{
    const rk_actor *first = NULL;
    pthread_mutex_lock(&runtime->streams->lock);
    for (struct rk_stream *stream = runtime->streams->first; stream; stream = stream->next) {
        if (!is_running_sink(stream) || stream->actor->id < *id ||
            (first && first->id <= stream->actor->id))
            continue;
        struct feeds feeds = { ++runtime->visits };
        survey_feeds(stream->actor, &feeds);
        first = feeds.has_suspended && !feeds.has_open ? stream->actor : first;
    }
    pthread_mutex_unlock(&runtime->streams->lock);
    if (first && !rk_actor_pin(first->handle, found))
        *id = first->id + 1;
}

static void finish_sinks_of(const rk_actor *actor)
{
    struct rk_streams *streams = actor->runtime->streams;
    pthread_mutex_lock(&streams->lock);
    for (struct rk_stream *stream = streams->first; stream; stream = stream->next)
        if (stream->actor == actor && is_running_sink(stream))
            rk_stream_order(stream, RK_FINISH);
    pthread_mutex_unlock(&streams->lock);
}

/* Whatever fails here is tried again by the next slice of the wait, or ends that wait itself. After
 * an actor's failure its sinks end by themselves. */
void rk_streams_finish_suspended(rk_runtime *runtime, int64_t until)
{
    if (!runtime->streams->has_suspended)
        return;
    pthread_mutex_unlock(&runtime->streams->lock);
    for (uint32_t id = 0;;) {
        RK_PINNED rk_actor *actor = NULL;
        if (rk_graph_lock_within(runtime, rk_graph_patience(runtime, until - rk_now_ns())))
            break;
        find_actor(runtime, &id, &actor);
        rk_graph_unlock_unchanged(runtime);
        if (!actor)
            break;
        if (!rk_actor_drain(actor, until - rk_now_ns(), false))
            finish_sinks_of(actor);
    }
    pthread_mutex_lock(&runtime->streams->lock);
}
