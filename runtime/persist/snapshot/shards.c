#include "persist/snapshot/shards.h"

#include <stdlib.h>

#include "base/pages.h"
#include "engine/table_layout.h"
#include "graph/shard_memory.h"

enum { CHUNK_BYTES = 1 << 20 };

static const uint32_t sweeps[] = { [RK_SAVED_RUNNING] = RK_SWEEP_NONE,
                                   [RK_SAVED_TICKING] = RK_SWEEP_TICK,
                                   [RK_SAVED_EVICTING] = RK_SWEEP_EVICT,
                                   [RK_SAVED_FINISHING] = RK_SWEEP_END,
                                   [RK_SAVED_ENDED] = RK_SWEEP_NONE };

/* A host copy, to free(); NULL if `status` is, or becomes, an error. */
static void *fetch(struct rk_engine *engine, const void *native, size_t bytes, int *status)
{
    void *copy = *status ? NULL : calloc(RK_MAX(bytes, 1), 1);
    if (!*status && !copy)
        *status = rk_fail(-ENOMEM, "out of memory for a snapshot");
    if (copy && bytes && (*status = engine->ops->download(engine, copy, native, bytes))) {
        free(copy);
        return NULL;
    }
    return copy;
}

static int save_stacks(struct rk_engine *engine, const struct rk_table *table,
                       struct rk_writer *out)
{
    int status = 0;
    uint32_t *freed = fetch(engine, table->free_rows, table->freed * sizeof *freed, &status);
    uint32_t *listed = fetch(engine, table->free_rows + table->capacity - table->listed,
                             table->listed * sizeof *listed, &status);
    for (uint32_t at = 0; freed && at < table->freed; at++)
        rk_put(out, freed[at], 4);
    for (uint32_t at = table->listed; listed && at-- > 0;)
        rk_put(out, listed[at], 4);
    free(freed);
    free(listed);
    return status;
}

static struct rk_saved_row row_at(const struct rk_table *table, uint32_t index, bool has_stamps)
{
    const struct rk_row *row = rk_table_row(table, index);
    if (rk_row_is_live(row))
        return (struct rk_saved_row){ has_stamps ? RK_SAVED_STAMPED : RK_SAVED_LIVE, row->key,
                                      rk_row_time(row), rk_table_state(table, index),
                                      has_stamps ? *rk_row_stamp(table, index) : 0 };
    return (struct rk_saved_row){ .kind = row->touched == RK_ROW_FREE ? RK_SAVED_FREE
                                                                      : RK_SAVED_FORGOTTEN,
                                  .key = row->key };
}

/* By chunks, so that a large table is not in host memory twice. */
static int save_rows(struct rk_engine *engine, const struct rk_shard_view *view,
                     struct rk_writer *out)
{
    const struct rk_table *table = &view->table;
    struct rk_table chunk = *table;
    uint32_t most = (uint32_t)RK_MAX(CHUNK_BYTES / table->row_size, 1);
    int status = 0;
    for (uint32_t first = 0; !status && first < table->used; first += most) {
        uint32_t count = RK_MIN(most, table->used - first);
        chunk.rows = fetch(engine, rk_table_row(table, first), count * table->row_size, &status);
        for (uint32_t at = 0; chunk.rows && at < count; at++) {
            struct rk_saved_row row = row_at(&chunk, at, rk_shard_evicts(view));
            rk_image_put_row(out, &row, table->state_size);
        }
        free(chunk.rows);
    }
    return status;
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

int rk_shard_save(const rk_actor *actor, const struct rk_shard *shard, struct rk_writer *out)
{
    if (has_halted_at_error(&shard->view) && actor->on_error == RK_ERROR_STOP)
        return rk_fail(-EIO, "no snapshot can be taken, as a handler of actor '%s' has failed",
                       actor->name);
    const struct rk_shard_view copy = as_restarted(shard->view), *view = &copy;
    const struct rk_table *table = &view->table;
    uint32_t phase = view->ended ? RK_SAVED_ENDED : RK_SAVED_RUNNING;
    while (phase < RK_SAVED_ENDED && sweeps[phase] != view->sweep)
        phase++;
    rk_put(out, view->meter.processed, 8);
    rk_put(out, view->meter.dropped, 8);
    rk_put(out, view->meter.failed, 8);
    rk_put(out, view->meter.total_ns, 8);
    rk_put(out, view->meter.min_ns, 8);
    rk_put(out, view->meter.max_ns, 8);
    rk_put(out, (uint64_t)view->tick_time, 8);
    rk_put(out, phase, 4);
    bool has_rows_left = view->sweep && view->sweep_row < view->sweep_end;
    rk_put(out, has_rows_left ? view->sweep_row : 0, 4);
    rk_put(out, has_rows_left ? view->sweep_end : 0, 4);
    rk_put(out, view->evictions, 4);

    int status = 0;
    void *params = fetch(actor->engine, view->params, view->params_size, &status);
    if (!params)
        return status;
    rk_put_bytes(out, params, view->params_size);
    free(params);
    rk_put(out, table->capacity, 4);
    rk_put(out, table->used, 4);
    rk_put(out, table->freed, 4);
    rk_put(out, table->listed, 4);
    if (!table->used)
        return 0;
    status = save_stacks(actor->engine, table, out);
    return status ? status : save_rows(actor->engine, view, out);
}

static int rebuild_rows(const rk_actor *actor, uint32_t index, const struct rk_saved_shard *saved,
                        int64_t shift, struct rk_table *table)
{
    struct rk_reader in = saved->rows;
    bool has_stamps = rk_shard_evicts(&actor->shards[index].view);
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
        row->touched = from.state ? rk_shifted(from.time, shift) : RK_ROW_FORGOTTEN;
        if (from.state) {
            memcpy(rk_table_state(table, at), from.state, table->state_size);
            table->count++;
        }
        if (has_stamps)
            *rk_row_stamp(table, at) = from.stamp;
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
    struct rk_engine *engine = actor->engine;
    view->meter.processed = saved->processed;
    view->meter.dropped = saved->dropped;
    view->meter.failed = saved->failed;
    view->meter.total_ns = saved->total_ns;
    view->meter.min_ns = saved->min_ns;
    view->meter.max_ns = saved->max_ns;
    view->tick_time = rk_shifted(saved->tick_time, shift);
    view->sweep = sweeps[saved->phase];
    view->ended = saved->phase == RK_SAVED_ENDED;
    view->sweep_row = saved->sweep_row;
    view->sweep_end = saved->sweep_end;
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
