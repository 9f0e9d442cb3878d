/* Reading what `rkctl trace` wrote. */
#ifndef TESTS_EXPORT_SLICES_H
#define TESTS_EXPORT_SLICES_H

#include "child.h"

struct slice {
    const char *actor, *stage, *backend; /* the actor is the name of its process */
    json_int_t thread, message;
    int64_t sent_ns, began_ns, ended_ns; /* on the clock of rk_now_ns() */
    const struct slice *previous;        /* from where a flow leads to it */
};

struct trace {
    json_t *json;
    struct slice *slices;
    size_t count;
    json_int_t messages;
};

/* Fails the test unless a viewer can import it: no slices overlap on a track, and each flow runs
 * forwards between two slices of one message. */
struct trace load_trace(const char *path);
void free_trace(struct trace *trace);

/* NULL if there is none. */
const struct slice *find_slice(const struct trace *trace, json_int_t message, const char *actor,
                               const char *stage);

/* Starts `rkctl trace` for an hour, and returns once it has taken its first copy. */
struct child start_tracing(const char *name, const char *path);

#endif
