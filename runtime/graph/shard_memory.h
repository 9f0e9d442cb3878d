/* A shard's memory, and how that changes with its engine. All of it needs the engines quiesced. */
#ifndef RK_GRAPH_SHARD_MEMORY_H
#define RK_GRAPH_SHARD_MEMORY_H

#include "graph/graph.h"

/* Gives a shard zeroed memory on `engine` for a table of these sizes, unless it has some, and on
 * the GPU a mirror of that. */
int rk_shard_allocate(const rk_actor *actor, struct rk_engine *engine, const struct rk_table *table,
                      struct rk_shard *shard);

/* Points the shard's view at its memory, by the addresses that its engine uses. */
void rk_shard_point_at_memory(const rk_actor *actor, struct rk_shard *shard);

/* Gives `made`, which is zeroed, an executor and zeroed memory on `engine`, to replace those of
 * `old`. If `made` has memory already, it keeps that. After a failure it is still to be
 * discarded. */
int rk_shard_prepare(rk_actor *actor, struct rk_engine *engine, struct rk_shard *old,
                     struct rk_shard *made);
int rk_shard_bind_buffers(const rk_actor *actor, struct rk_engine *engine,
                          const struct rk_shard *shard);

/* The shard goes on in what `made` has, on the engine of that, and `made` gets
 * what it had. The report and the backlogs change only if `made` has them. The second leaves the
 * shard its executor. */
void rk_shard_swap(const rk_actor *actor, struct rk_shard *shard, struct rk_shard *made);
void rk_shard_swap_memory(const rk_actor *actor, struct rk_shard *shard, struct rk_shard *made);

/* Frees what `unused` has. `shard` keeps a retired executor, for when it comes back. */
void rk_shard_discard(struct rk_shard *shard, struct rk_shard *unused);

/* Gives an engine that keeps its own buckets and tiles those of `report`. */
int rk_shard_upload_tallies(struct rk_engine *engine, const struct rk_shard *shard,
                            const struct rk_report *report);

/* Switches the shard's tile profiler to what the actor says. */
void rk_shard_point_at_tiles(const rk_actor *actor, struct rk_shard *shard);

/* `engines` has one for each shard. The second accepts an actor for which the first has failed. Its
 * links must be closed first. */
int rk_actor_add_shards(rk_actor *actor, const rk_actor_opts *opts,
                        struct rk_engine *const *engines);
void rk_actor_remove_shards(rk_actor *actor);

#endif
