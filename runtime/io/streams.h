/* A runtime's sources and sinks, as the rest of the library sees them. */
#ifndef RK_IO_STREAMS_H
#define RK_IO_STREAMS_H

#include <pthread.h>
#include <rk/base.h>
#include <stdbool.h>

/* Zeroed, it is ready. The graph's lock may be held while this one is taken, never the reverse. */
struct rk_streams {
    pthread_mutex_t lock;
    pthread_cond_t ended;
    struct rk_stream *first;
};

/* For rk_start(). */
void rk_streams_start(rk_runtime *runtime);

/* The steps of rk_close(), without the graph's lock. The first ends the sources. The second, once
 * the actors have settled, lets the sinks write the rest, and frees both kinds. It returns an error
 * that the program has not seen, and sets `*stuck` if a thread is left that may use the runtime.
 * If that is set already, it frees nothing. */
void rk_streams_end_sources(rk_runtime *runtime, int64_t deadline);
int rk_streams_close(rk_runtime *runtime, int64_t deadline, bool *stuck);

/* Whether a source or a sink will close this sender or receiver itself. */
bool rk_streams_own(rk_runtime *runtime, const void *handle);

#endif
