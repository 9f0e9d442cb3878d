/* Spawning the windows that <rk/window.h> declares. docs/event-time.md has the rules. */
#ifndef RK_EVENT_TIME_H
#define RK_EVENT_TIME_H

#include "graph.h"

/* The output ports of a window's first actor that late messages can go to, by their input port. */
enum { RK_LATE_PORT = 1, RK_LATE_RIGHT_PORT = 2 };

enum {
    /* Late messages go to RK_LATE_PORT. Without it they fail with -ESTALE, as dead letters. */
    RK_WINDOW_LATE_TO_PORT = 1,
    /* All messages count as key 0, as for a ranking of keys. */
    RK_WINDOW_ALL_KEYS = 2
};

typedef struct rk_window_opts {
    size_t size;
    int64_t size_ns;   /* of a window; for a gap window, the gap */
    int64_t slide_ns;  /* from one window's start to the next; default size_ns, and no more */
    int64_t offset_ns; /* windows start at this plus a multiple of the slide; less than that */
    uint64_t flags;
    /* For the actors that keep the accumulators; `keys` counts each key's open windows. Without
     * `spread`, ticks, lifetimes, eviction and buffers. */
    const rk_actor_opts *actor;
} rk_window_opts;

/* Spawns and connects the actors of the window `type`. Messages go to `in`, which is named NAME-in,
 * and results come from `out`, which is named NAME. Errors are those of rk_spawn(). After one, any
 * actors that it had spawned are stopped. */
RK_API int rk_spawn_window(rk_runtime *runtime, const char *type, const rk_window_opts *opts,
                           rk_actor **in, rk_actor **out);

#endif
