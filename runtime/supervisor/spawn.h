/* Making actors with the state of every layer, and freeing them. */
#ifndef RK_SUPERVISOR_SPAWN_H
#define RK_SUPERVISOR_SPAWN_H

#include "graph/graph.h"

/* With its engine quiesced, and its links closed. It accepts a half-made actor. */
void rk_actor_free(rk_actor *actor);

#endif
