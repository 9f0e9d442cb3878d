/* A runtime's latest events, and the thread that hands them to the program. */
#ifndef RK_GRAPH_EVENTS_H
#define RK_GRAPH_EVENTS_H

#include <rk/events.h>

#include "base/thread.h"

struct rk_events {
    pthread_mutex_t lock; /* never held over a call, so the callback's thread delays nobody */
    pthread_cond_t changed;
    struct rk_kept_event *kept; /* event N is at N % capacity */
    uint64_t capacity;
    /* Events' numbers. The first two change only with the runtime's lock as well. */
    uint64_t newest, announced, delivered;
    pthread_t thread;
    bool has_thread, stopping, abandoned, finished;
};

/* With the runtime's lock. `actor` may be NULL. The sentence also goes to the log, so it names the
 * actor itself. */
void rk_graph_event(rk_runtime *runtime, rk_event_kind kind, const rk_actor *actor,
                    const char *format, ...) __attribute__((format(printf, 4, 5)));

int rk_events_open(rk_runtime *runtime);
void rk_events_free(rk_runtime *runtime);

/* With the runtime's lock. Copies the latest, oldest first, and returns how many. */
size_t rk_events_latest(const rk_runtime *runtime, rk_event latest[RK_EVENTS_KEPT]);

/* With the runtime's lock. The callback hears of events only once they are announced, so that the
 * health call and the stats file can show their effects first. */
void rk_events_announce(rk_runtime *runtime);

/* Starts the callback's thread, if there is a callback. */
int rk_events_start(rk_runtime *runtime);

/* Without the runtime's lock: delivers what waits and ends the thread.
 * -EDEADLK: this is that thread. -ETIMEDOUT: the callback has not returned. */
int rk_events_stop(rk_runtime *runtime);

#endif
