/* Bringing the host's copy of a shard's memory up to a checkpoint. */

#include "engine/shard.h"
#include "engine/table_layout.h"

static bool is_indexed(const struct rk_row *row)
{
    return row->touched != RK_ROW_FREE;
}

/* The mirror keeps indexes of its own, so the GPU's are never sent. Old keys are removed before new
 * ones are added, as a key may have moved to another row. */
static void apply_rows(const struct rk_table *table, uint32_t used_before, uint32_t count,
                       struct rk_delta delta)
{
    const size_t size = table->row_size;
    for (uint32_t at = 0; at < count; at++) {
        const struct rk_row *saved = (const struct rk_row *)(delta.rows + at * size);
        uint32_t row = delta.row_numbers[at];
        struct rk_row *old = rk_table_row(table, row);
        if (row < used_before && is_indexed(old)) {
            if (is_indexed(saved) && saved->key == old->key)
                continue;
            rk_table_unindex_row(table, row);
        }
        old->touched = RK_ROW_FREE;
    }
    for (uint32_t at = 0; at < count; at++) {
        const struct rk_row *saved = (const struct rk_row *)(delta.rows + at * size);
        uint32_t row = delta.row_numbers[at];
        if (is_indexed(saved) && !is_indexed(rk_table_row(table, row)))
            rk_table_index_row(table, saved->key, row);
        memcpy(rk_table_row(table, row), saved, size);
        rk_table_index_times(table, row);
    }
}

void rk_shard_update_mirror(const struct rk_shard *shard, const struct rk_shard_view *before,
                            const struct rk_shard_view *saved, struct rk_delta delta)
{
    const struct rk_table *now = &saved->table;
    if (saved->params_changed)
        memcpy(shard->mirror.host, delta.params, saved->params_size);
    if (!now->capacity)
        return;
    const struct rk_table mirrored =
                              rk_table_at(*now, (char *)shard->mirror.host + shard->table_offset),
                          *table = &mirrored;
    uint32_t listed_from = now->capacity - now->listed;
    apply_rows(table, before->table.used, now->changed, delta);
    memcpy(table->free_rows + now->least_freed, delta.free_rows + now->least_freed,
           (now->freed - now->least_freed) * sizeof *table->free_rows);
    memcpy(table->free_rows + listed_from, delta.free_rows + listed_from,
           (now->listed - now->least_listed) * sizeof *table->free_rows);
}
