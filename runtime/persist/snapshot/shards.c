#include "persist/snapshot/shards.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/pages.h"
#include "engine/table_layout.h"
#include "graph/shard_memory.h"
#include "recovery/recovery.h"

/* By the bit of a saved shard's `due`. */
static const uint32_t parts[] = { RK_SWEEP_TIMERS, RK_SWEEP_TICK, RK_SWEEP_WATERMARK,
                                  RK_SWEEP_LAST_TIMERS, RK_SWEEP_END };

static enum rk_saved_phase phase_of(const struct rk_shard_view *view)
{
    if (view->sweep & RK_SWEEP_END)
        return RK_SAVED_FINISHING;
    if (view->sweep)
        return view->sweep == RK_SWEEP_EVICT ? RK_SAVED_EVICTING : RK_SAVED_TICKING;
    return view->ended ? RK_SAVED_ENDED : RK_SAVED_RUNNING;
}

static void save_clock(const struct rk_shard_view *view, struct rk_writer *out)
{
    uint32_t due = view->tick_expires ? RK_SAVED_DUE_EXPIRY : 0;
    for (size_t bit = 0; bit < sizeof parts / sizeof *parts; bit++)
        due |= view->sweep & parts[bit] ? 1u << bit : 0;
    rk_put(out, (uint64_t)view->clock.time, 8);
    rk_put(out, (uint64_t)view->clock.newest, 8);
    rk_put(out, view->meter.late, 8);
    rk_put(out, due, 4);
}

/* A pass over timers starts again, which leaves out those that have fired. Expiry goes by an index
 * or by a tick handler's pass, and the actor may have neither any more. */
static void restore_sweep(struct rk_shard_view *view, const struct rk_saved_shard *saved)
{
    view->sweep = saved->phase == RK_SAVED_EVICTING ? RK_SWEEP_EVICT : 0;
    for (size_t bit = 0; bit < sizeof parts / sizeof *parts; bit++)
        view->sweep |= saved->due >> bit & 1 ? parts[bit] : 0;
    view->tick_expires = (saved->due & RK_SAVED_DUE_EXPIRY) && view->key_ttl_ns;
    if (rk_sweep_fires_timers(view) || rk_sweep_part(view) == RK_SWEEP_WATERMARK ||
        (rk_sweep_is_indexed(view) && !view->tick_expires))
        return;
    view->sweep_row = saved->sweep_row;
    view->sweep_end = saved->sweep_end;
}

static bool has_halted_at_error(const struct rk_shard_view *view)
{
    return view->halted && view->halted != RK_HALTED_TO_GROW;
}

/* A shard that waits out its back-off is saved as it will be once it has restarted. */
static struct rk_shard_view as_restarted(struct rk_shard_view view)
{
    if (has_halted_at_error(&view)) {
        view.table.used = view.table.freed = view.table.listed = 0;
        view.sweep_row = view.sweep_end = view.evictions = 0;
    }
    return view;
}

int rk_shard_save(const rk_actor *actor, const struct rk_shard *shard, bool has_clocks,
                  struct rk_tables *tables, struct rk_writer *out)
{
    if (has_halted_at_error(&shard->view) && rk_halt_fails_actor(actor, shard->view.halted))
        return rk_fail(-EIO, "no snapshot can be taken, as a handler of actor '%s' has failed",
                       actor->name);
    const struct rk_shard_view copy = as_restarted(shard->view), *view = &copy;
    const struct rk_table *table = &view->table;
    rk_put(out, view->meter.processed, 8);
    rk_put(out, view->meter.dropped, 8);
    rk_put(out, view->meter.failed, 8);
    rk_put(out, view->meter.total_ns, 8);
    rk_put(out, view->meter.min_ns, 8);
    rk_put(out, view->meter.max_ns, 8);
    rk_put(out, (uint64_t)view->tick_time, 8);
    rk_put(out, phase_of(view), 4);
    bool has_rows_left = view->sweep && view->sweep_row < view->sweep_end;
    rk_put(out, has_rows_left ? view->sweep_row : 0, 4);
    rk_put(out, has_rows_left ? view->sweep_end : 0, 4);
    rk_put(out, view->evictions, 4);
    if (has_clocks)
        save_clock(view, out);

    int status = rk_tables_save_bytes(rk_shard_engine(shard), view->params, view->params_size, out);
    rk_put(out, table->capacity, 4);
    rk_put(out, table->used, 4);
    rk_put(out, table->freed, 4);
    rk_put(out, table->listed, 4);
    return status || !table->used ? status
                                  : rk_tables_save(tables, rk_shard_engine(shard), shard, out);
}

/* With a timer, no key's time is ahead of it, but a version 1 snapshot may have a message's. */
static int64_t restored_time(const struct rk_table *table, int64_t time, int64_t now)
{
    return table->timed_mark || time <= now ? time : 0;
}

static int rebuild_rows(const rk_actor *actor, uint32_t index, const struct rk_saved_shard *saved,
                        int64_t shift, struct rk_table *table)
{
    struct rk_reader in = saved->rows;
    bool has_stamps = rk_shard_evicts(&actor->shards[index].view);
    const int64_t now = rk_now_ns();
    for (uint32_t at = 0; at < saved->used; at++) {
        struct rk_saved_row from = rk_image_get_row(&in, table->state_size);
        struct rk_row *row = rk_table_row(table, at);
        *row = (struct rk_row){ from.key, RK_ROW_FREE };
        if (from.kind == RK_SAVED_FREE)
            continue;
        if (rk_table_find(table, from.key) != RK_NO_ROW ||
            rk_pick_shard(actor->spreader, from.key, 0) != index)
            return rk_fail(-EBADMSG,
                           "the snapshot has key %llu of actor '%s' twice, or in the wrong shard",
                           (unsigned long long)from.key, actor->name);
        rk_table_index_row(table, from.key, at);
        row->touched =
            from.state ? restored_time(table, rk_shifted(from.time, shift), now) : RK_ROW_FORGOTTEN;
        if (from.state) {
            memcpy(rk_table_state(table, at), from.state, table->state_size);
            table->count++;
        }
        if (has_stamps)
            *rk_row_stamp(table, at) = from.stamp;
        if (table->has_timers)
            *rk_row_timer(table, at) = from.timer;
        rk_table_index_times(table, at);
    }
    return 0;
}

int rk_shard_rebuild(const rk_actor *actor, uint32_t index, const struct rk_saved_shard *saved,
                     int64_t shift, struct rk_table *table)
{
    const struct rk_table *native = &actor->shards[index].view.table;
    if (!native->capacity)
        return 0;
    char *copy = rk_alloc_lines(rk_table_bytes(native, saved->used));
    if (!copy)
        return -ENOMEM;
    *table = rk_table_at(*native, copy);
    table->count = 0;
    table->used = saved->used;
    table->freed = saved->freed;
    table->listed = saved->listed;
    int status = rebuild_rows(actor, index, saved, shift, table);
    for (uint32_t at = 0; !status && at < saved->freed; at++)
        table->free_rows[at] = rk_image_number(saved->stacks, at);
    for (uint32_t at = 0; !status && at < saved->listed; at++) {
        uint32_t number = rk_image_number(saved->stacks, (size_t)saved->freed + at);
        struct rk_row *row = rk_table_row(table, number);
        int64_t time = row->touched;
        table->free_rows[table->capacity - 1 - at] = number;
        if (rk_row_is_live(row)) { /* its key came back while it was listed */
            row->touched = RK_ROW_FORGOTTEN;
            rk_row_touch(row, time);
        }
    }
    return status;
}

int rk_shard_restore(rk_actor *actor, uint32_t index, const struct rk_saved_shard *saved,
                     int64_t shift, const struct rk_table *table)
{
    struct rk_shard *shard = &actor->shards[index];
    struct rk_shard_view *view = &shard->view;
    struct rk_engine *engine = rk_shard_engine(shard);
    view->meter.processed = saved->processed;
    view->meter.dropped = saved->dropped;
    view->meter.failed = saved->failed;
    view->meter.total_ns = saved->total_ns;
    view->meter.min_ns = saved->min_ns;
    view->meter.max_ns = saved->max_ns;
    view->tick_time = rk_shifted(saved->tick_time, shift);
    view->meter.late = saved->late;
    view->clock.time = saved->clock;
    view->clock.newest = saved->newest_watermark;
    view->ended = saved->phase == RK_SAVED_ENDED;
    restore_sweep(view, saved);
    view->evictions = saved->evictions;
    view->table.count = table->count;
    view->table.used = table->used;
    view->table.freed = table->freed;
    view->table.listed = table->listed;
    for (uint32_t row = 0; rk_shard_evicts(view) && row < table->used; row++)
        view->next_stamp = RK_MAX(view->next_stamp, *rk_row_stamp(table, row) + 1);
    rk_shard_write_report(shard);

    int status = view->params_size
                     ? engine->ops->upload(engine, view->params, saved->params, view->params_size)
                     : 0;
    if (!status && table->index)
        status = engine->ops->upload(engine, view->table.index, table->index,
                                     rk_table_bytes(table, table->used));
    return status;
}
