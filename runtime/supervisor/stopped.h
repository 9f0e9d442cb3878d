/* Freeing stopped actors, so that a service can spawn and stop them for ever. It needs their
 * engines quiesced. */
#ifndef RK_SUPERVISOR_STOPPED_H
#define RK_SUPERVISOR_STOPPED_H

#include "graph/graph.h"

/* An actor that was stopped before the last RK_STOPPED_KEPT, and that nothing needs any more; or
 * NULL. Its handle is invalid from here on, and the caller gives its place to another. */
rk_actor *rk_stopped_withdraw(rk_runtime *runtime);

/* For such an actor, once it has lost its place. */
void rk_stopped_free(rk_actor *actor);

/* The engines that a change has to quiesce before rk_stopped_withdraw() can accept any actor. */
rk_engine_set rk_stopped_engines(const rk_runtime *runtime);

#endif
