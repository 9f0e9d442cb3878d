/* All that snapshots know of a shard and its table. The engines are quiesced. */
#ifndef RK_PERSIST_SNAPSHOT_SHARDS_H
#define RK_PERSIST_SNAPSHOT_SHARDS_H

#include "graph/graph.h"
#include "persist/snapshot/tables.h"

int rk_shard_save(const rk_actor *actor, const struct rk_shard *shard, bool has_clocks,
                  struct rk_tables *tables, struct rk_writer *out);

/* Builds a host copy of the table, and changes nothing else. free() its index, even after a
 * failure. `shift` moves the times of rows. */
int rk_shard_rebuild(const rk_actor *actor, uint32_t index, const struct rk_saved_shard *saved,
                     int64_t shift, struct rk_table *table);

int rk_shard_restore(rk_actor *actor, uint32_t index, const struct rk_saved_shard *saved,
                     int64_t shift, const struct rk_table *table);

/* A time of the saving process's clock on ours. It stays positive, as 0 means none. */
static inline int64_t rk_shifted(int64_t time, int64_t shift)
{
    int64_t sum;
    if (__builtin_add_overflow(time, shift, &sum))
        return RK_FOREVER;
    return time ? RK_MAX(sum, 1) : 0;
}

#endif
