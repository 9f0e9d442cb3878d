/* Copying state tables into a snapshot. Large ones would keep the actors waiting for long. So those
 * are left out at first, frozen all at once, and put in while the actors run on. */
#ifndef RK_PERSIST_SNAPSHOT_TABLES_H
#define RK_PERSIST_SNAPSHOT_TABLES_H

#include "base/frozen.h"
#include "graph/graph.h"
#include "persist/snapshot/image.h"

struct rk_tables {
    bool defers;
    struct rk_writer deferred; /* an array, in the order of the body */
    struct rk_frozen frozen;   /* its child is 0 unless they are frozen */
};

/* ---- With the engines quiesced. ---- */

struct rk_tables rk_tables_begin(const rk_runtime *runtime);

/* Writes the stacks and the rows of a shard's table, or notes where they belong. */
int rk_tables_save(struct rk_tables *tables, struct rk_engine *engine, const struct rk_shard *shard,
                   struct rk_writer *out);

/* Writes some of an engine's memory as it is. */
int rk_tables_save_bytes(struct rk_engine *engine, const void *native, size_t size,
                         struct rk_writer *out);

/* Once the rest of the body is written. Where the system cannot freeze the tables, this puts them
 * in at once. */
int rk_tables_freeze(struct rk_tables *tables, struct rk_writer *body);

/* ---- Afterwards. ---- */

/* Puts in those that are frozen. `interrupts` gives only the interrupts that end it. */
int rk_tables_put_in(struct rk_tables *tables, struct rk_writer *body, int64_t deadline_ns,
                     struct rk_patience interrupts);
void rk_tables_end(struct rk_tables *tables);

#endif
