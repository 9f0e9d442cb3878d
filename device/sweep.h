/* A sweep calls hooks for a table's rows, and the shard takes no message meanwhile. It has one or
 * more parts, which run in the order of enum rk_sweep. An engine repeats:
 *
 *   rk_sweep_plan()      picks the next rows
 *   rk_sweep_event()     for each of them, says which hook to call
 *   rk_sweep_advance()   once they have run, tells of a part that is over
 *
 * Which rows are picked, and in which order, depends only on the rows. It does not depend on how
 * they are batched or on the state of an index, so a replay makes the same outputs. */
#ifndef RK_DEVICE_SWEEP_H
#define RK_DEVICE_SWEEP_H

#include "shard.h"

/* Entries of an index that one plan checks at most, so that a step stays short. */
enum { RK_MOST_ROWS_CHECKED = 1024 };

RK_INLINE uint32_t rk_sweep_part(const struct rk_shard_view *shard)
{
    return shard->sweep & (0u - shard->sweep);
}

RK_INLINE bool rk_sweep_fires_timers(const struct rk_shard_view *shard)
{
    return rk_sweep_part(shard) & (RK_SWEEP_TIMERS | RK_SWEEP_LAST_TIMERS);
}

/* Whether its rows come from an index. Otherwise it takes each row in turn. */
RK_INLINE bool rk_sweep_is_indexed(const struct rk_shard_view *shard)
{
    return rk_sweep_fires_timers(shard) ||
           (rk_sweep_part(shard) == RK_SWEEP_TICK && shard->table.expiries.nodes);
}

/* What its hooks see, and their outputs carry. */
RK_INLINE int64_t rk_sweep_time(const struct rk_shard_view *shard)
{
    return rk_sweep_fires_timers(shard) ? shard->firing_time : shard->tick_time;
}

/* A key expires if its time is no later than this. One that has no time yet has 0. */
RK_INLINE int64_t rk_expiry_limit(const struct rk_shard_view *shard)
{
    return RK_MAX(shard->tick_time - shard->key_ttl_ns, 0);
}

/* Timers fire in the order of their times, so each time has a pass of its own over the index. */
RK_INLINE bool rk_sweep_has_rows(struct rk_shard_view *shard)
{
    const uint32_t part = rk_sweep_part(shard);
    if (rk_sweep_fires_timers(shard)) {
        if (!rk_shard_has(shard, RK_CALL_timer))
            return false;
        shard->firing_time = rk_due_earliest(shard->table.timers);
        return shard->firing_time < (part == RK_SWEEP_TIMERS ? shard->clock.time : RK_NEVER);
    }
    if (rk_sweep_is_indexed(shard))
        return shard->tick_expires &&
               rk_due_earliest(shard->table.expiries) <= rk_expiry_limit(shard);
    return (part == RK_SWEEP_TICK && rk_shard_has(shard, RK_CALL_tick)) ||
           (part == RK_SWEEP_END && rk_shard_has(shard, RK_CALL_end));
}

/* Begins the first of `parts` that has something to do. With none, no sweep is left. */
RK_INLINE void rk_sweep_begin(struct rk_shard_view *shard, uint32_t parts)
{
    shard->sweep_row = shard->sweep_end = 0;
    shard->is_at_due_row = false;
    for (shard->sweep = parts; shard->sweep; shard->sweep &= shard->sweep - 1) {
        if (rk_sweep_has_rows(shard))
            shard->sweep_end = shard->table.index ? shard->table.used : 1;
        if (shard->sweep_end || (rk_sweep_part(shard) & (RK_SWEEP_WATERMARK | RK_SWEEP_END)))
            return;
    }
}

/* Whether its next step has to wait until the readers have room for one message's outputs. */
RK_INLINE bool rk_sweep_needs_room(const struct rk_shard_view *shard)
{
    if (shard->sweep_row == shard->sweep_end)
        return rk_sweep_part(shard) == RK_SWEEP_WATERMARK;
    return shard->is_at_due_row || !rk_sweep_is_indexed(shard);
}

RK_INLINE struct rk_due_index rk_sweep_index(const struct rk_shard_view *shard)
{
    return rk_sweep_fires_timers(shard) ? shard->table.timers : shard->table.expiries;
}

RK_INLINE int64_t rk_sweep_due_time(const struct rk_shard_view *shard, uint32_t row)
{
    if (row >= shard->table.used) /* a restart empties the table, and leaves its indexes */
        return RK_NEVER;
    return rk_sweep_fires_timers(shard) ? rk_row_firing(&shard->table, row)
                                        : rk_row_idle_since(&shard->table, row);
}

/* Picks up to `most` rows, and returns how many. Rows from an index leave it, and go to `rows`. */
RK_INLINE uint32_t rk_sweep_plan(struct rk_shard_view *shard, uint32_t most, uint32_t *rows)
{
    if (!rk_sweep_is_indexed(shard) || shard->sweep_row == shard->sweep_end)
        return RK_MIN(shard->sweep_end - shard->sweep_row, most);
    const struct rk_due_index index = rk_sweep_index(shard);
    const int64_t limit =
        rk_sweep_fires_timers(shard) ? shard->firing_time : rk_expiry_limit(shard);
    uint32_t count = 0, row = shard->sweep_row;
    shard->is_at_due_row = false;
    for (uint32_t checked = 0; checked < RK_MOST_ROWS_CHECKED; row++) {
        if ((row = rk_due_next(index, row, limit)) == RK_NO_ROW)
            break;
        const int64_t due = rk_sweep_due_time(shard, row);
        if ((shard->is_at_due_row = due <= limit && count == most))
            break;
        if (due <= limit)
            rows[count++] = row;
        rk_due_postpone(index, row, due <= limit ? RK_NEVER : due);
        checked += row < shard->table.used;
    }
    shard->sweep_row = RK_MIN(row, shard->sweep_end);
    return count;
}

/* The row `at` of those that were picked. */
RK_INLINE uint32_t rk_sweep_row(const struct rk_shard_view *shard, const uint32_t *rows,
                                uint32_t at)
{
    return rk_sweep_is_indexed(shard) ? rows[at] : shard->sweep_row + at;
}

RK_INLINE bool rk_sweep_expires(struct rk_shard_view *shard, uint32_t row)
{
    struct rk_table *table = &shard->table;
    const int64_t since = rk_row_idle_since(table, row);
    if (since)
        return since <= rk_expiry_limit(shard);
    rk_row_touch(rk_table_row(table, row), shard->tick_time);
    rk_table_note_change(table, row);
    if (table->expiries.nodes)
        rk_due_set(table->expiries, row, shard->tick_time);
    return false;
}

/* The event for one row, whose hook is about to run. `input` becomes what its outputs inherit
 * from. */
RK_INLINE uint32_t rk_sweep_event(struct rk_shard_view *shard, uint32_t row, rk_envelope *input)
{
    const struct rk_row *entry = shard->table.index ? rk_table_row(&shard->table, row) : NULL;
    input->key = entry ? entry->key : 0;
    input->length = 0;
    input->mark = rk_sweep_time(shard) ? RK_HAS(RK_EXTRA_TIME) : 0;
    if (entry && !rk_row_is_live(entry))
        return RK_SKIP_UNCOUNTED;
    if (rk_sweep_fires_timers(shard)) {
        *rk_row_timer(&shard->table, row) = 0;
        return RK_CALL_timer;
    }
    if (rk_sweep_part(shard) != RK_SWEEP_TICK)
        return rk_sweep_part(shard) == RK_SWEEP_END ? RK_CALL_end : RK_CALL_expire;
    return entry && shard->tick_expires && rk_sweep_expires(shard, row) ? RK_CALL_expire
                                                                        : RK_CALL_tick;
}

/* After the first `handled` of the `planned` rows have run. Returns the part that is now over, or
 * 0. For a watermark or an end, the engine then puts that record into the shard's routes. */
RK_INLINE uint32_t rk_sweep_advance(struct rk_shard_view *shard, const uint32_t *rows,
                                    uint32_t planned, uint32_t handled)
{
    const uint32_t part = rk_sweep_part(shard);
    if (!rk_sweep_is_indexed(shard)) {
        shard->sweep_row += handled;
    } else if (handled < planned) {
        shard->sweep_row = rows[handled];
        for (uint32_t at = handled; at < planned; at++)
            rk_due_set(rk_sweep_index(shard), rows[at], rk_sweep_due_time(shard, rows[at]));
    }
    if (shard->sweep_row != shard->sweep_end || shard->halted)
        return 0;
    shard->ended = part == RK_SWEEP_END;
    rk_sweep_begin(shard, rk_sweep_fires_timers(shard) ? shard->sweep : shard->sweep - part);
    return part;
}

/* After a call for the key in `row`, in a type that has timers. Returns the call's result. Timers
 * must come to an end: so one cannot be set for a time that is firing, nor once the last fire. */
RK_INLINE int32_t rk_settle_timer(struct rk_shard_view *shard, uint32_t row, uint32_t event,
                                  const struct rk_call *call, int32_t result)
{
    if (event != RK_CALL_timer && !(call->time_flags & RK_CALL_SET_TIMER))
        return result;
    int64_t *timer = rk_row_timer(&shard->table, row);
    if (event == RK_CALL_timer && *timer) {
        result = *timer <= shard->firing_time ? -EINVAL : result;
        if (*timer <= shard->firing_time || rk_sweep_part(shard) == RK_SWEEP_LAST_TIMERS)
            *timer = 0;
    }
    rk_table_index_times(&shard->table, row);
    return result;
}

#endif
