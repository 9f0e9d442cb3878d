/* Saving and restoring the outputs that wait for a port's first reader. The engines are
 * quiesced. */
#ifndef RK_PERSIST_SNAPSHOT_BACKLOGS_H
#define RK_PERSIST_SNAPSHOT_BACKLOGS_H

#include "graph/graph.h"
#include "persist/snapshot/image.h"

bool rk_backlogs_are_empty(const rk_actor *actor);
void rk_backlogs_save(const struct rk_shard *shard, struct rk_writer *out);

/* Refuses outputs that the actor's ports could not have had, or else makes room for them. */
int rk_backlogs_prepare(rk_actor *actor, const struct rk_saved_actor *saved);
void rk_backlogs_restore(rk_actor *actor, struct rk_shard *shard,
                         const struct rk_saved_shard *saved);

#endif
