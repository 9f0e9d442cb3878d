/* Pausing actors. */
#ifndef RK_GRAPH_LIFECYCLE_H
#define RK_GRAPH_LIFECYCLE_H

#include "graph/graph.h"

/* With its engine quiesced. The second resumes an actor that only another process has paused. */
void rk_actor_set_paused(rk_actor *actor, bool paused);
void rk_actor_lift_outside_pause(rk_actor *actor);

/* Like rk_pause(), but the program does not know of it, so rk_close() lifts it. */
int rk_actor_pause_from_outside(rk_actor *handle);

/* With its engine quiesced: its shards stand still until the actors that read it have taken all
 * that is queued for them. Other shards have made those outputs, and they must not be overtaken. */
void rk_actor_await_readers(rk_actor *actor);

/* The supervisor's part in that, with the lock. Returns when to call it again. */
int64_t rk_graph_release_awaiting(rk_runtime *runtime);

#endif
