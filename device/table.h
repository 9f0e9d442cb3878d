/* One shard's keyed state, in the same bytes on both back ends.
 *
 * Rows are dense and never move, so a large state costs no slack and a sweep is a plain loop. An
 * open-addressed index, under two thirds full, leads from a key to its row. */
#ifndef RK_DEVICE_TABLE_H
#define RK_DEVICE_TABLE_H

#include "base.h"

#define RK_NO_ROW UINT32_MAX
#define RK_ROW_FREE INT64_C(-1)

struct rk_row {
    uint64_t key;
    int64_t touched; /* time of its last message; 0 until a tick gives it one; or RK_ROW_FREE */
};

struct rk_table {
    uint64_t *index;     /* 0, or the hash's upper half above row + 1; NULL without state */
    uint32_t *free_rows; /* a stack of used - count rows */
    char *rows;
    uint64_t row_size;
    uint32_t state_offset, state_size;
    uint32_t index_mask, capacity;
    uint32_t count; /* live keys */
    uint32_t used;  /* rows that have ever held one; the rest are garbage */
};

/* The table uses the upper half and sharding the lower, so a shard's keys do not cluster. */
RK_INLINE uint64_t rk_hash(uint64_t key)
{
    key = (key ^ key >> 32) * UINT64_C(0x9e3779b97f4a7c15);
    key = (key ^ key >> 29) * UINT64_C(0xbf58476d1ce4e5b9);
    return key ^ key >> 32;
}

RK_INLINE uint32_t rk_table_tag(uint64_t key)
{
    return (uint32_t)(rk_hash(key) >> 32);
}

RK_INLINE struct rk_row *rk_table_row(const struct rk_table *table, uint32_t row)
{
    return (struct rk_row *)(void *)(table->rows + row * table->row_size);
}

RK_INLINE void *rk_table_state(const struct rk_table *table, uint32_t row)
{
    return (char *)rk_table_row(table, row) + table->state_offset;
}

RK_INLINE uint32_t rk_table_find(const struct rk_table *table, uint64_t key)
{
    uint32_t tag = rk_table_tag(key);
    for (uint32_t at = tag;; at++) {
        uint64_t entry = table->index[at & table->index_mask];
        if (!entry)
            return RK_NO_ROW;
        if (entry >> 32 == tag && rk_table_row(table, (uint32_t)entry - 1)->key == key)
            return (uint32_t)entry - 1;
    }
}

/* Gives a row to the `rank`th of several new keys, which GPU threads may do side by side. The
 * caller has checked for room, zeroes the state, and then calls rk_table_grow() once. */
RK_INLINE uint32_t rk_table_claim(const struct rk_table *table, uint64_t key, uint32_t rank)
{
    uint32_t freed = table->used - table->count;
    uint32_t row = rank < freed ? table->free_rows[freed - 1 - rank] : table->count + rank;
    uint32_t tag = rk_table_tag(key);
    uint64_t entry = (uint64_t)tag << 32 | (row + 1);
    rk_table_row(table, row)->key = key;
    for (uint32_t at = tag;; at++) {
        uint64_t *place = &table->index[at & table->index_mask];
#if RK_ON_GPU
        if (!atomicCAS((unsigned long long *)place, 0, entry))
            return row;
#else
        if (!*place) {
            *place = entry;
            return row;
        }
#endif
    }
}

RK_INLINE void rk_table_grow(struct rk_table *table, uint32_t claimed)
{
    table->count += claimed;
    table->used = RK_MAX(table->used, table->count);
}

/* RK_NO_ROW if the key is new and the table full. A `fresh` row's state is still to be zeroed. */
RK_INLINE uint32_t rk_table_find_or_add(struct rk_table *table, uint64_t key, bool *fresh)
{
    uint32_t row = rk_table_find(table, key);
    *fresh = row == RK_NO_ROW && table->count < table->capacity;
    if (RK_UNLIKELY(*fresh)) {
        row = rk_table_claim(table, key, 0);
        rk_table_grow(table, 1);
    }
    return row;
}

/* Later entries of the run move back into the hole, so churn leaves no tombstones. */
RK_INLINE void rk_table_remove(struct rk_table *table, uint32_t row)
{
    uint32_t mask = table->index_mask;
    uint32_t hole = rk_table_tag(rk_table_row(table, row)->key) & mask;
    while ((uint32_t)table->index[hole] != row + 1)
        hole = (hole + 1) & mask;
    for (uint32_t at = (hole + 1) & mask; table->index[at]; at = (at + 1) & mask) {
        uint32_t home = (uint32_t)(table->index[at] >> 32);
        if (((at - home) & mask) >= ((at - hole) & mask)) {
            table->index[hole] = table->index[at];
            hole = at;
        }
    }
    table->index[hole] = 0;
    rk_table_row(table, row)->touched = RK_ROW_FREE;
    table->free_rows[table->used - table->count] = row;
    table->count--;
}

#endif
