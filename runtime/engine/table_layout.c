#include "engine/table_layout.h"
#include "base/memory.h"

void rk_table_set_capacity(struct rk_table *table, uint32_t capacity)
{
    uint64_t places = 2;
    while (places <= (uint64_t)capacity + capacity / 2)
        places *= 2;
    table->index_mask = (uint32_t)(places - 1);
    table->capacity = capacity;

    uint32_t first_leaf = 1;
    for (uint64_t leaves = RK_DUE_CHILDREN; leaves < capacity; leaves *= RK_DUE_CHILDREN)
        first_leaf += (uint32_t)leaves;
    table->timers.first_leaf = table->expiries.first_leaf = first_leaf;
}

static size_t free_rows_offset(const struct rk_table *table)
{
    return ((size_t)table->index_mask + 1) * sizeof *table->index;
}

/* Where an index by time starts, behind `before` others. */
static size_t due_offset(const struct rk_table *table, size_t before)
{
    const size_t stacks_end = free_rows_offset(table) + table->capacity * sizeof *table->free_rows;
    const size_t nodes = table->timers.first_leaf + RK_ROUND_UP(table->capacity, RK_DUE_CHILDREN);
    return RK_ROUND_UP(stacks_end, RK_PART_ALIGNMENT) +
           before * RK_ROUND_UP(nodes * sizeof *table->timers.nodes, RK_PART_ALIGNMENT);
}

size_t rk_table_bytes(const struct rk_table *table, uint32_t rows)
{
    const size_t rows_offset = due_offset(table, (size_t)table->has_timers + table->has_expiries);
    return table->capacity ? rows_offset + rows * table->row_size : 0;
}

struct rk_table rk_table_at(struct rk_table table, char *base)
{
    table.index = (uint64_t *)base;
    table.free_rows = (uint32_t *)(base + free_rows_offset(&table));
    if (table.has_timers)
        table.timers.nodes = (uint64_t *)(base + due_offset(&table, 0));
    if (table.has_expiries)
        table.expiries.nodes = (uint64_t *)(base + due_offset(&table, table.has_timers));
    table.rows = base + rk_table_bytes(&table, 0);
    return table;
}
