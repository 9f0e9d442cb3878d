/* One shard's keyed state, in the same bytes on both back ends.
 *
 * Rows are dense and never move, so a large state costs no slack and a sweep is a plain loop. An
 * open-addressed index, under two thirds full, leads from a key to its row.
 *
 * Sweeps and evictions go by row, so which row a key gets must not depend on how messages were
 * batched. A GPU batch takes its rows before any handler has forgotten a key. So a forgotten key
 * keeps its row, on a list, until some new key finds no other. */
#ifndef RK_DEVICE_TABLE_H
#define RK_DEVICE_TABLE_H

#include "due.h"
#include "hash.h"
#if RK_ON_GPU
#include "gpu/sync.cuh"
#endif

#define RK_ROW_FREE INT64_MIN
#define RK_ROW_FORGOTTEN (INT64_MIN + 1) /* it is listed, and still in the index */

struct rk_row {
    uint64_t key;
    /* One of the two above, or else the newest time of its messages. After a message without a time
     * it is 0, until a tick gives it one. The time is complemented if the key came back while its
     * row was listed. */
    int64_t touched;
};

struct rk_table {
    uint64_t *index;     /* 0, or the hash's upper half above row + 1; NULL without state */
    uint32_t *free_rows; /* a stack of `freed` from the start, and one of `listed` from the end */
    char *rows;
    uint64_t row_size;
    uint32_t state_offset, state_size;
    uint32_t index_mask, capacity;
    uint32_t count; /* live keys */
    uint32_t used;  /* rows that have ever held one; the rest are garbage */
    uint32_t freed, listed;

    /* The bit of a mark by which a message's time counts as its key's. It is 0 in an actor with a
     * timer, whose keys take their times from that. */
    uint32_t timed_mark;
    bool has_timers, has_expiries; /* these indexes, also where only the sizes are set */
    struct rk_due_index timers, expiries;

    /* What a checkpoint has to save; NULL and unused but on a GPU that fails over. */
    uint32_t *changed_bits, *changed_rows;
    uint32_t changed;
    uint32_t least_freed, least_listed;
};

#if RK_ON_GPU
/* Returns the word of marks as it was. */
RK_INLINE uint32_t rk_table_mark_change(uint32_t *changed_bits, uint32_t row)
{
    __builtin_assume(__isGlobal(changed_bits));
    return atomicOr(&changed_bits[row / 32], 1u << row % 32);
}

/* Lists a row that `marks` shows not to have been marked before. */
RK_INLINE void rk_table_list_change(struct rk_table *table, uint32_t row, uint32_t marks)
{
    if (!(marks >> row % 32 & 1))
        table->changed_rows[atomicAdd(&table->changed, 1)] = row;
}

/* Those of the row's neighbours too. It is atomic, as other threads do the same for them. */
RK_INLINE void rk_table_clear_marks(uint32_t *changed_bits, uint32_t row)
{
    __builtin_assume(__isGlobal(changed_bits));
    atomicAnd(&changed_bits[row / 32], 0);
}
#endif

RK_INLINE void rk_table_note_change(struct rk_table *table RK_UNUSED, uint32_t row RK_UNUSED)
{
#if RK_ON_GPU
    if (table->changed_bits)
        rk_table_list_change(table, row, rk_table_mark_change(table->changed_bits, row));
#endif
}

/* On the GPU, warps look keys up while another changes the index. Each entry is then released with
 * its row's key, by rk_index_store() or rk_index_fill(), to the acquire in rk_look_up_rows(). A key
 * that is missed that way is looked up again in turn. */
#if RK_ON_GPU
#define rk_index_load(entry) rk_load_in_block(entry)
#define rk_index_store(entry, value) RK_RELEASE_IN_BLOCK(index_entry_moved, entry, value)
#define rk_index_fill(entry, value) RK_FILL_IN_BLOCK(index_entry_added, entry, value)
#define rk_table_count_keys(table, more) ((void)atomicAdd(&(table)->count, (uint32_t)(more)))
#else
#define rk_index_load(entry) (*(entry))
#define rk_index_store(entry, value) ((void)(*(entry) = (value)))
#define rk_index_fill(entry, value) (!*(entry) && (*(entry) = (value)))
#define rk_table_count_keys(table, more) ((void)((table)->count += (uint32_t)(more)))
#endif

RK_INLINE bool rk_row_is_live(const struct rk_row *row)
{
    return row->touched > RK_ROW_FORGOTTEN;
}

RK_INLINE int64_t rk_row_time(const struct rk_row *row)
{
    return row->touched < 0 ? ~row->touched : row->touched;
}

/* Also brings a forgotten key back. */
RK_INLINE void rk_row_touch(struct rk_row *row, int64_t time)
{
    row->touched = RK_UNLIKELY(row->touched < 0) ? RK_MAX(~time, RK_ROW_FORGOTTEN + 1) : time;
}

/* For the usual message: false, with nothing changed, unless the row is live, is not listed, and
 * has no later time. One unsigned comparison tests all three. */
RK_INLINE bool rk_row_renew(struct rk_row *row, int64_t time)
{
    const bool is_usual = (uint64_t)row->touched <= (uint64_t)time;
    if (RK_LIKELY(is_usual))
        row->touched = time;
    return is_usual;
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

/* In a table that has timers: the key's, or 0. It lies right before the state. */
RK_INLINE int64_t *rk_row_timer(const struct rk_table *table, uint32_t row)
{
    return (int64_t *)rk_table_state(table, row) - 1;
}

RK_INLINE int64_t rk_row_firing(const struct rk_table *table, uint32_t row)
{
    const bool is_set =
        table->has_timers && rk_row_is_live(rk_table_row(table, row)) && *rk_row_timer(table, row);
    return is_set ? *rk_row_timer(table, row) : RK_NEVER;
}

/* The time from which a key's lifetime counts. A key does not expire while its timer is set. */
RK_INLINE int64_t rk_row_idle_since(const struct rk_table *table, uint32_t row)
{
    const struct rk_row *entry = rk_table_row(table, row);
    return rk_row_is_live(entry) && rk_row_firing(table, row) == RK_NEVER ? rk_row_time(entry)
                                                                          : RK_NEVER;
}

/* Brings the row's entries in the table's indexes by time up to date. */
RK_INLINE void rk_table_index_times(const struct rk_table *table, uint32_t row)
{
    if (table->has_timers)
        rk_due_set(table->timers, row, rk_row_firing(table, row));
    if (table->has_expiries)
        rk_due_set(table->expiries, row, rk_row_idle_since(table, row));
}

RK_INLINE uint32_t rk_table_find(const struct rk_table *table, uint64_t key)
{
    uint32_t tag = rk_table_tag(key);
    for (uint32_t at = tag;; at++) {
        uint64_t entry = rk_index_load(&table->index[at & table->index_mask]);
        if (!entry)
            return RK_NO_ROW;
        if (entry >> 32 == tag && rk_table_row(table, (uint32_t)entry - 1)->key == key)
            return (uint32_t)entry - 1;
    }
}

/* For a table that has had a key: the row that probably has the key with this tag, or else some row
 * that has been used. It reads only the index. */
RK_INLINE uint32_t rk_table_guess(const struct rk_table *table, uint32_t tag)
{
    uint64_t entry = table->index[tag & table->index_mask];
    uint64_t second = table->index[(tag + 1) & table->index_mask];
    entry = second >> 32 == tag ? second : entry; /* no branch: it could not be predicted */
    for (uint32_t at = tag + 1; RK_UNLIKELY(entry >> 32 != tag) && entry; at++)
        entry = table->index[at & table->index_mask];
    return entry ? (uint32_t)entry - 1 : 0;
}

RK_INLINE uint32_t rk_table_room(const struct rk_table *table)
{
    return table->freed + table->capacity - table->used;
}

RK_INLINE void rk_table_index_row(const struct rk_table *table, uint64_t key, uint32_t row)
{
    uint32_t tag = rk_table_tag(key);
    uint64_t entry = (uint64_t)tag << 32 | (row + 1);
    for (uint32_t at = tag; !rk_index_fill(&table->index[at & table->index_mask], entry); at++)
        ;
}

/* Later entries of the run move back into the hole, so churn leaves no tombstones. */
RK_INLINE void rk_table_unindex_row(const struct rk_table *table, uint32_t row)
{
    uint32_t mask = table->index_mask;
    uint32_t hole = rk_table_tag(rk_table_row(table, row)->key) & mask;
    while ((uint32_t)table->index[hole] != row + 1)
        hole = (hole + 1) & mask;
    for (uint32_t at = (hole + 1) & mask; table->index[at]; at = (at + 1) & mask) {
        uint32_t home = (uint32_t)(table->index[at] >> 32);
        if (((at - home) & mask) >= ((at - hole) & mask)) {
            rk_index_store(&table->index[hole], table->index[at]);
            hole = at;
        }
    }
    rk_index_store(&table->index[hole], 0);
}

/* Gives a row to the `rank`th of several new keys, which GPU threads may do side by side. The
 * caller has checked for room, zeroes the state, and then calls rk_table_grow() once. */
RK_INLINE uint32_t rk_table_claim(const struct rk_table *table, uint64_t key, uint32_t rank)
{
    uint32_t freed = table->freed;
    uint32_t row = rank < freed ? table->free_rows[freed - 1 - rank] : table->used + rank - freed;
    rk_table_row(table, row)->key = key;
    rk_table_row(table, row)->touched = 0;
    rk_table_index_row(table, key, row);
    return row;
}

RK_INLINE void rk_table_grow(struct rk_table *table, uint32_t claimed)
{
    uint32_t reused = RK_MIN(claimed, table->freed);
    table->freed -= reused;
    table->used += claimed - reused;
    table->least_freed = RK_MIN(table->least_freed, table->freed);
}

/* Readies a key's row for a message of that time. True if the key is new to it, having just
 * `claimed` the row or come back to it; its state is then still to be zeroed. */
RK_INLINE bool rk_table_occupy(struct rk_table *table, uint32_t row, bool claimed, int64_t time)
{
    struct rk_row *entry = rk_table_row(table, row);
    const bool fresh = claimed || !rk_row_is_live(entry);
    if (fresh || !time || time > rk_row_time(entry))
        rk_row_touch(entry, time);
    if (fresh)
        rk_table_count_keys(table, 1);
    if (fresh && table->has_timers)
        *rk_row_timer(table, row) = 0;
    if (table->has_expiries && (fresh || !time))
        rk_due_set(table->expiries, row, time);
    return fresh;
}

/* RK_NO_ROW if the key is new and there is no room; rk_table_reclaim() may make some. A `fresh`
 * row's state is still to be zeroed. */
RK_INLINE uint32_t rk_table_enter(struct rk_table *table, uint64_t key, int64_t time, bool *fresh)
{
    uint32_t row = rk_table_find(table, key);
    bool is_new = row == RK_NO_ROW;
    if (RK_UNLIKELY(is_new)) {
        *fresh = false;
        if (!rk_table_room(table))
            return RK_NO_ROW;
        row = rk_table_claim(table, key, 0);
        rk_table_grow(table, 1);
    }
    *fresh = RK_UNLIKELY(is_new || !rk_row_renew(rk_table_row(table, row), time)) &&
             rk_table_occupy(table, row, is_new, time);
    return row;
}

/* A straight-line shortcut for rk_table_enter(): the row of a live key whose entry is the first
 * that is looked at, as most are, and which rk_row_renew() would take. For any other key it gives
 * RK_NO_ROW and changes nothing. */
RK_INLINE uint32_t rk_table_reenter(const struct rk_table *table, uint64_t key, int64_t time)
{
    uint64_t entry = table->index[rk_table_tag(key) & table->index_mask];
    uint32_t row = (uint32_t)entry - 1;
    if (RK_UNLIKELY(row == RK_NO_ROW))
        return RK_NO_ROW;
    struct rk_row *found = rk_table_row(table, row);
    if (RK_UNLIKELY((found->key != key) | ((uint64_t)found->touched > (uint64_t)time)))
        return RK_NO_ROW;
    found->touched = time;
    return row;
}

/* Forgets a live key. True if its row is not listed yet, and so needs rk_table_retire(). */
RK_INLINE bool rk_table_give_up(struct rk_table *table, uint32_t row)
{
    struct rk_row *entry = rk_table_row(table, row);
    bool listed = entry->touched < 0;
    entry->touched = RK_ROW_FORGOTTEN;
    rk_table_count_keys(table, -1);
    return !listed;
}

/* For a row that rk_table_give_up() has just given up. No key is added during a sweep, so a sweep
 * frees rows `at_once`. */
RK_INLINE void rk_table_retire(struct rk_table *table, uint32_t row, bool at_once)
{
    if (!at_once) {
        table->free_rows[table->capacity - ++table->listed] = row;
        return;
    }
    rk_table_unindex_row(table, row);
    rk_table_row(table, row)->touched = RK_ROW_FREE;
    table->free_rows[table->freed++] = row;
}

RK_INLINE void rk_table_forget(struct rk_table *table, uint32_t row, bool at_once)
{
    if (rk_table_give_up(table, row))
        rk_table_retire(table, row, at_once);
}

/* For a table without room: frees some listed rows. False if every row has a live key. */
RK_INLINE bool rk_table_reclaim(struct rk_table *table)
{
    const uint32_t enough = 64;
    while (table->listed && table->freed < enough) {
        uint32_t row = table->free_rows[table->capacity - table->listed--];
        struct rk_row *entry = rk_table_row(table, row);
        rk_table_note_change(table, row);
        if (rk_row_is_live(entry))
            entry->touched = rk_row_time(entry);
        else
            rk_table_retire(table, row, true);
    }
    table->least_listed = RK_MIN(table->least_listed, table->listed);
    return table->freed;
}

#endif
