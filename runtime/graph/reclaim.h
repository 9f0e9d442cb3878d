/* Freeing the links that nobody needs any more.
 *
 * Closing a handle quiesces no engine, so its rings stay with the shards until the next change that
 * does. A closed receiver still costs a copy of its outputs, and a client a mapping, so for those
 * the supervisor makes such a change after a while. All of this needs the lock. */
#ifndef RK_GRAPH_RECLAIM_H
#define RK_GRAPH_RECLAIM_H

#include "graph/link.h"

/* For a receiver's link whose receiver has gone. */
void rk_link_abandon(struct rk_link *link);

/* With the actor's engine quiesced. */
void rk_actor_reclaim_links(rk_actor *actor);

/* These have the supervisor free the actor's closed links and its spares. The first starts the
 * delay unless it is running, the second restarts it, and the third ends it now. */
void rk_actor_plan_tidying(rk_actor *actor);
void rk_actor_postpone_tidying(rk_actor *actor);
void rk_actor_hasten_tidying(rk_actor *actor);

/* For the supervisor. */
void rk_graph_tidy(rk_runtime *runtime, int64_t now);

/* The records that a quiesced shard has taken, less those that were no messages. The count is not
 * exact if the ring is damaged, or if it would take a look into device memory. */
uint64_t rk_input_count_taken(const struct rk_input *input, bool *is_exact);

#endif
