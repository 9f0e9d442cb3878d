/* Events: what a runtime did or met that its operator should know of. */
#ifndef RK_EVENTS_H
#define RK_EVENTS_H

#include "base.h"

#define RK_EVENTS_KEPT 32 /* the latest that statistics show */

/* Later versions may add kinds. */
typedef enum rk_event_kind {
    RK_EVENT_FALLBACK, /* the GPU could not start, or was lost */
    RK_EVENT_RESTART,  /* an actor was restarted by its error policy */
    RK_EVENT_STALL,    /* an actor's work has waited for 2 s with nothing moving */
    RK_EVENT_MOVE,     /* an actor went to other devices */
    RK_EVENT_FAILURE,  /* an actor has failed */
    RK_EVENT_LOSS,     /* messages have failed or were lost; again when their count has doubled */
    RK_EVENT_STREAM,   /* a source or a sink has failed */
    RK_EVENT_PEER,     /* a source has lost a peer, cannot take another, or is reconnecting */
    RK_EVENT_CLIENT,   /* a process with an attached handle has died, or was cut off */
    RK_EVENT_SNAPSHOT  /* a snapshot could not be saved to the runtime's folder */
} rk_event_kind;

/* The kind in lower case, as "fallback"; or "unknown". */
RK_API const char *rk_event_kind_name(rk_event_kind kind);

typedef struct rk_event {
    size_t size;
    uint64_t number; /* a runtime's events count from 1, so a gap shows what was missed */
    int64_t time_ns; /* on the clock of rk_now_ns() */
    int64_t unix_ns; /* the same moment on the wall clock */
    rk_event_kind kind;
    uint32_t reserved;
    char actor[RK_NAME_SIZE]; /* its name, or "" for the runtime as a whole */
    char text[RK_TEXT_SIZE];  /* a sentence that stands alone */
} rk_event;

/* Called for each event in order, on a thread of its own, perhaps before rk_open() has returned.
 * `actor` may be NULL, and `event` is valid until the return. It may make any call but rk_close(),
 * and take its time: only later events wait for it, and beyond 8,192 the oldest are left out.
 * rk_close() first waits for those, up to the runtime's deadline; what happens after that goes only
 * to the log. */
typedef void rk_event_fn(void *context, rk_runtime *runtime, rk_actor *actor,
                         const rk_event *event);

/* For a program that would rather ask: gives the oldest event still kept whose number is above
 * `after`, and never waits. Set event->size first. -EAGAIN: there is none. */
RK_API int rk_get_event(rk_runtime *runtime, uint64_t after, rk_event *event);

#endif
