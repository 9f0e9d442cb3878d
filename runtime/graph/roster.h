/* A runtime's actors by index, and the handles by which the program names them.
 *
 * A stopped actor is freed in the end, and its handle has to stay safe to use. So a handle is a
 * number that is never used twice, and no address. Every public call first looks its actor up. */
#ifndef RK_GRAPH_ROSTER_H
#define RK_GRAPH_ROSTER_H

#include "graph/graph.h"

/* -EMFILE: the process has too many runtimes. The second accepts a runtime that failed to open. */
int rk_roster_open(rk_runtime *runtime);
void rk_roster_close(rk_runtime *runtime);

/* With the lock: gives the actor its handle, and the place `actor->id`. That is either the next
 * one, or has an actor that rk_roster_withdraw() has accepted. */
void rk_roster_enter(rk_actor *actor);

/* With the lock: makes the actor's handle invalid, or fails if it is pinned. */
bool rk_roster_withdraw(rk_actor *actor);

/* A pinned actor is not freed. These need no lock. -EPIPE: it has been freed already. */
int rk_actor_pin(const rk_actor *handle, rk_actor **actor);
int rk_actor_pin_index(rk_runtime *runtime, uint32_t id, rk_actor **actor);
void rk_actor_unpin(rk_actor **actor); /* accepts a pointer to NULL */

/* For a variable that starts as NULL: it is unpinned when it goes out of scope. */
#define RK_PINNED __attribute__((cleanup(rk_actor_unpin)))

/* These pin it, and then do as rk_graph_lock(), and as rk_change_actor() for its own engine. */
int rk_actor_lock(const rk_actor *handle, rk_actor **actor);
int rk_actor_begin_change(const rk_actor *handle, rk_actor **actor);

#endif
