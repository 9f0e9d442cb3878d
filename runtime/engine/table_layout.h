/* Where the parts of a shard's state table lie. */
#ifndef RK_ENGINE_TABLE_LAYOUT_H
#define RK_ENGINE_TABLE_LAYOUT_H

#include "device/table.h"

void rk_table_set_capacity(struct rk_table *table, uint32_t capacity);

/* The index and the stacks come first, so this is also what holds the first `rows` rows. */
size_t rk_table_bytes(const struct rk_table *table, uint32_t rows);

/* The table as it would lie at `base`. */
struct rk_table rk_table_at(struct rk_table table, char *base);

#endif
