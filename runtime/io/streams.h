/* A runtime's sources and sinks, as the rest of the library sees them. */
#ifndef RK_IO_STREAMS_H
#define RK_IO_STREAMS_H

#include <pthread.h>
#include <rk/base.h>
#include <stdbool.h>

#include "base/patience.h"

/* Zeroed, it is ready. The graph's lock may be held while this one is taken, never the reverse. */
struct rk_streams {
    pthread_mutex_t lock;
    pthread_cond_t ended;
    struct rk_stream *first;
    uint64_t ends; /* of streams, so far */
    bool closing;
    bool has_suspended; /* a source has stopped without ending its stream */
    bool has_gap;       /* a source has ended its stream early, or a sink has lost what it wrote */
};

/* For rk_start(). */
void rk_streams_start(rk_runtime *runtime);

/* For the last snapshot of a folder: these end the sources, and the sinks once they have written
 * what waits for them. Their handles stay. */
void rk_streams_stop_sources(rk_runtime *runtime, struct rk_patience patience);
void rk_streams_finish_sinks(rk_runtime *runtime, struct rk_patience patience);

/* The steps of rk_close(), without the graph's lock. The first ends the sources. The second, once
 * the actors have settled, lets the sinks write the rest, and frees both kinds. It returns an error
 * that the program has not seen, and sets `*stuck` if a thread is left that may use the runtime.
 * If that is set already, it frees nothing. */
void rk_streams_end_sources(rk_runtime *runtime, struct rk_patience patience);
int rk_streams_close(rk_runtime *runtime, struct rk_patience patience, bool *stuck);

/* Whether a source or a sink will close this sender or receiver itself. */
bool rk_streams_own(rk_runtime *runtime, const void *handle);

bool rk_streams_are_closing(rk_runtime *runtime);
bool rk_streams_have_gap(rk_runtime *runtime);

/* The stream with this link, or NULL. It needs the graph's lock, which keeps the result alive. */
struct rk_link;
struct rk_stream *rk_streams_find(rk_runtime *runtime, const struct rk_link *link);

/* Whether one has failed, and has not been closed since. */
bool rk_streams_find_failure(rk_runtime *runtime, char *sentence, size_t capacity);

/* Whether a source that reconnects has tried in vain, or has lost its connection. */
bool rk_streams_find_outage(rk_runtime *runtime, char *sentence, size_t capacity);

#endif
