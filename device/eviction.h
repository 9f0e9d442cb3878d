/* Which key a full table gives up: the one that has been idle longest, among a sample of its rows.
 *
 * Only a table that evicts has a stamp in its rows, between the header and the state. A later
 * message leaves a higher one. Nothing but their order counts, so the choice is the same on every
 * back end, however messages were batched. */
#ifndef RK_DEVICE_EVICTION_H
#define RK_DEVICE_EVICTION_H

#include "table.h"

enum { RK_EVICTION_SAMPLE = 32 };

RK_INLINE uint64_t *rk_row_stamp(const struct rk_table *table, uint32_t row)
{
    return (uint64_t *)(void *)(rk_table_row(table, row) + 1);
}

/* GPU threads stamp a row in any order, so there the highest wins. */
RK_INLINE void rk_row_note_use(const struct rk_table *table, uint32_t row, uint64_t stamp)
{
#if RK_ON_GPU
    __builtin_assume(__isGlobal(rk_row_stamp(table, row)));
    atomicMax((unsigned long long *)rk_row_stamp(table, row), stamp);
#else
    *rk_row_stamp(table, row) = stamp;
#endif
}

/* The sample has one row from each of as many equal parts of the table, so neither a run of busy
 * keys nor a pattern of them fills it. It covers a small table whole. `draw` varies it. */
RK_INLINE uint32_t rk_table_idlest_row(const struct rk_table *table, uint32_t draw)
{
    uint32_t idlest = 0;
    uint64_t oldest = UINT64_MAX;
#if RK_ON_GPU
#pragma unroll 4
#endif
    for (uint64_t part = 0; part < RK_EVICTION_SAMPLE; part++) {
        const uint32_t first = (uint32_t)(part * table->capacity / RK_EVICTION_SAMPLE);
        const uint32_t end = (uint32_t)((part + 1) * table->capacity / RK_EVICTION_SAMPLE);
        const uint64_t chance = rk_table_tag(part << 32 | draw);
        const uint32_t row = first + (uint32_t)(chance * (end - first) >> 32);
        const uint64_t stamp = *rk_row_stamp(table, row);
        idlest = stamp < oldest ? row : idlest;
        oldest = RK_MIN(stamp, oldest);
    }
    return idlest;
}

#endif
