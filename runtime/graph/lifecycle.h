/* Pausing actors. */
#ifndef RK_GRAPH_LIFECYCLE_H
#define RK_GRAPH_LIFECYCLE_H

#include "graph/graph.h"

/* With its engine quiesced. The second resumes an actor that only another process has paused. */
void rk_actor_set_paused(rk_actor *actor, bool paused);
void rk_actor_lift_outside_pause(rk_actor *actor);

/* Like rk_pause(), but the program does not know of it, so rk_close() lifts it. */
int rk_actor_pause_from_outside(rk_actor *handle);

#endif
