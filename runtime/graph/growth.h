/* Enlarging a shard's state table. Rows keep their numbers, so no result depends on when a table
 * grew. Both calls need the engines quiesced, which also gives a GPU a checkpoint. So a replay
 * starts with the size that the kernel had. */
#ifndef RK_GRAPH_GROWTH_H
#define RK_GRAPH_GROWTH_H

#include "graph/graph.h"

/* Doubles the table until it has `keys` rows or is at its limit. A failure changes nothing. */
int rk_shard_grow(rk_actor *actor, struct rk_shard *shard, uint64_t keys);

/* For a shard that has halted with RK_HALTED_TO_GROW. */
void rk_shard_grow_and_resume(rk_actor *actor, struct rk_shard *shard);

#endif
