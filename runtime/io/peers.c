/* Events about the peers of a source that outlasts them. */
#include "io/source.h"

void rk_source_announce(const struct rk_stream *stream, uint64_t number, const char *what)
{
    rk_runtime *runtime = stream->actor->runtime;
    if (number & (number - 1)) {
        rk_graph_log(runtime, RK_LOG_WARNING, "source %s %s: %s", stream->name, what,
                     rk_last_error());
    } else if (!rk_graph_lock(runtime)) {
        rk_graph_event(runtime, RK_EVENT_PEER, stream->actor, "source %s %s: %s", stream->name,
                       what, rk_last_error());
        rk_graph_unlock(runtime);
    }
}

void rk_source_lose_peer(rk_source *source)
{
    rk_source_announce(&source->stream, source->stream.counts.failed_peers + 1, "lost a peer");
    rk_stream_count(&source->stream.counts.failed_peers, 1);
}
