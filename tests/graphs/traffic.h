/* The threads at a graph's ends. Each handle has its own, so only the runtime can deadlock. */
#ifndef GRAPHS_TRAFFIC_H
#define GRAPHS_TRAFFIC_H

#include <pthread.h>
#include <stdatomic.h>

#include "reference.h"

struct errand {
    pthread_t thread;
    uint64_t random;
    atomic_bool done;
    atomic_size_t moved;
    char trouble[RK_TEXT_SIZE + 32]; /* "" if all went well */
};

struct feeder {
    struct errand errand;
    const struct source *source;
    const struct stream *messages;
    rule how;          /* of its actor, as last sent */
    rk_sender *sender; /* closed by the thread */
};

struct reader {
    struct errand errand;
    const struct sink *sink;
    rk_receiver *receiver;
    struct stream got;
    uint64_t completions, completed_tags; /* their count, and the sum of their tags */
};

/* Thread bodies, for a feeder and for a reader. */
void *feed(void *argument);
void *read_all(void *argument);

#endif
