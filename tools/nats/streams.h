/* Finding a subject's stream, and asking what it still holds. */
#ifndef RK_NATS_STREAMS_H
#define RK_NATS_STREAMS_H

#include <stdbool.h>

#include "session.h"

struct extent {
    uint64_t first, last; /* an empty stream has first = last + 1 */
    uint64_t holes;       /* messages deleted between those */
};

/* Names the input and output streams, and refuses settings under which messages would be lost. */
int streams_find(rk_nats *worker);

int stream_extent(rk_nats *worker, const char *stream, struct extent *extent);

int stream_has_subject(rk_nats *worker, const char *stream, const char *subject, bool *has);

/* The highest sequence deleted from the middle of the stream, or 0. */
int stream_last_hole(rk_nats *worker, const char *stream, uint64_t *hole);

/* The sequence of the subject's first message after `after`, or 0. */
int stream_next_on(rk_nats *worker, const char *stream, const char *subject, uint64_t after,
                   uint64_t *next);

/* Gives NULL if the stream has no such message. The caller destroys it. */
int stream_message(rk_nats *worker, const char *stream, uint64_t sequence, natsMsg **message);

#endif
