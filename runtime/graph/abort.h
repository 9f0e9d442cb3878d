/* Why a call on an actor must give up. None of this needs the lock. */
#ifndef RK_GRAPH_ABORT_H
#define RK_GRAPH_ABORT_H

#include "graph/graph.h"

/* -EIO with the cause. The first gives 0 unless the actor is cut off by a failure. */
int rk_actor_check_cut_off(const rk_actor *actor);
int rk_actor_refuse_as_failed(const rk_actor *actor);

/* Whether a wait on the actor must end: 0, -ECANCELED, -EIO or -ENOTCONN. The second is for a wait
 * for its outputs. */
int rk_actor_abort_reason(const rk_actor *actor, int64_t waited_ns);
int rk_actor_reader_abort_reason(const rk_actor *actor, int64_t waited_ns);

#endif
