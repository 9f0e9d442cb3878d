#include "engine/table_layout.h"
#include "base/memory.h"

void rk_table_set_capacity(struct rk_table *table, uint32_t capacity)
{
    uint64_t places = 2;
    while (places <= (uint64_t)capacity + capacity / 2)
        places *= 2;
    table->index_mask = (uint32_t)(places - 1);
    table->capacity = capacity;
}

static size_t free_rows_offset(const struct rk_table *table)
{
    return ((size_t)table->index_mask + 1) * sizeof *table->index;
}

size_t rk_table_bytes(const struct rk_table *table, uint32_t rows)
{
    size_t stacks_end = free_rows_offset(table) + table->capacity * sizeof *table->free_rows;
    return table->capacity ? RK_ROUND_UP(stacks_end, RK_PART_ALIGNMENT) + rows * table->row_size
                           : 0;
}

struct rk_table rk_table_at(struct rk_table table, char *base)
{
    table.index = (uint64_t *)base;
    table.free_rows = (uint32_t *)(base + free_rows_offset(&table));
    table.rows = base + rk_table_bytes(&table, 0);
    return table;
}
