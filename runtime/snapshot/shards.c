#include "snapshot/shards.h"

#include <stdlib.h>

#include "base/pages.h"
#include "graph/member.h"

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

static struct rk_saved_row row_at(const struct rk_table *table, uint32_t index)
{
    const struct rk_row *row = rk_table_row(table, index);
    if (rk_row_is_live(row))
        return (struct rk_saved_row){ RK_SAVED_LIVE, row->key, rk_row_time(row),
                                      rk_table_state(table, index) };
    return (struct rk_saved_row){ .kind = row->touched == RK_ROW_FREE ? RK_SAVED_FREE
                                                                      : RK_SAVED_FORGOTTEN,
                                  .key = row->key };
}

/* By chunks, so that a large table is not in host memory twice. */
static int save_rows(struct rk_engine *engine, const struct rk_table *table, struct rk_writer *out)
{
    struct rk_table chunk = *table;
    uint32_t most = (uint32_t)RK_MAX(CHUNK_BYTES / table->row_size, 1);
    int status = 0;
    for (uint32_t first = 0; !status && first < table->used; first += most) {
        uint32_t count = RK_MIN(most, table->used - first);
        chunk.rows = fetch(engine, rk_table_row(table, first), count * table->row_size, &status);
        for (uint32_t at = 0; chunk.rows && at < count; at++) {
            struct rk_saved_row row = row_at(&chunk, at);
            rk_image_put_row(out, &row, table->state_size);
        }
        free(chunk.rows);
    }
    return status;
}

/* A shard that waits out its back-off is saved as it will be once it has restarted. */
static struct rk_shard as_restarted(struct rk_shard shard)
{
    if (shard.halted) {
        shard.table.used = shard.table.freed = shard.table.listed = 0;
        shard.sweep_row = shard.sweep_end = shard.next_victim = 0;
    }
    return shard;
}

int rk_shard_save(const rk_actor *actor, const struct rk_member *member, struct rk_writer *out)
{
    if (member->node->shard.halted && actor->policy.on_error == RK_ERROR_STOP)
        return rk_fail(-EIO, "no snapshot can be taken, as a handler of actor '%s' has failed",
                       actor->name);
    const struct rk_shard copy = as_restarted(member->node->shard), *shard = &copy;
    const struct rk_table *table = &shard->table;
    uint32_t phase = shard->ended ? RK_SAVED_ENDED : RK_SAVED_RUNNING;
    while (phase < RK_SAVED_ENDED && sweeps[phase] != shard->sweep)
        phase++;
    rk_put(out, shard->meter.processed, 8);
    rk_put(out, shard->meter.dropped, 8);
    rk_put(out, shard->meter.failed, 8);
    rk_put(out, shard->meter.total_ns, 8);
    rk_put(out, shard->meter.min_ns, 8);
    rk_put(out, shard->meter.max_ns, 8);
    rk_put(out, (uint64_t)shard->tick_time, 8);
    rk_put(out, phase, 4);
    bool has_rows_left = shard->sweep && shard->sweep_row < shard->sweep_end;
    rk_put(out, has_rows_left ? shard->sweep_row : 0, 4);
    rk_put(out, has_rows_left ? shard->sweep_end : 0, 4);
    rk_put(out, shard->next_victim, 4);

    int status = 0;
    void *params = fetch(actor->engine, shard->params, shard->params_size, &status);
    if (!params)
        return status;
    rk_put_bytes(out, params, shard->params_size);
    free(params);
    rk_put(out, table->capacity, 4);
    rk_put(out, table->used, 4);
    rk_put(out, table->freed, 4);
    rk_put(out, table->listed, 4);
    if (!table->used)
        return 0;
    status = save_stacks(actor->engine, table, out);
    return status ? status : save_rows(actor->engine, table, out);
}

/* The index and the stacks come before the rows. */
static size_t bytes_in_use(const struct rk_table *table)
{
    return (size_t)(table->rows - (char *)table->index) + table->used * table->row_size;
}

static int rebuild_rows(const rk_actor *actor, uint32_t index, const struct rk_saved_shard *saved,
                        int64_t shift, struct rk_table *table)
{
    struct rk_reader in = saved->rows;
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
    }
    return 0;
}

int rk_shard_rebuild(const rk_actor *actor, uint32_t index, const struct rk_saved_shard *saved,
                     int64_t shift, struct rk_table *table)
{
    const struct rk_member *member = &actor->members[index];
    struct rk_table native = member->node->shard.table;
    if (!native.capacity)
        return 0;
    native.used = saved->used;
    char *copy = rk_alloc_lines(bytes_in_use(&native));
    if (!copy)
        return -ENOMEM;
    *table = rk_member_table_at(member, copy);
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
    struct rk_member *member = &actor->members[index];
    struct rk_shard *shard = &member->node->shard;
    struct rk_engine *engine = actor->engine;
    shard->meter.processed = saved->processed;
    shard->meter.dropped = saved->dropped;
    shard->meter.failed = saved->failed;
    shard->meter.total_ns = saved->total_ns;
    shard->meter.min_ns = saved->min_ns;
    shard->meter.max_ns = saved->max_ns;
    shard->tick_time = rk_shifted(saved->tick_time, shift);
    shard->sweep = sweeps[saved->phase];
    shard->ended = saved->phase == RK_SAVED_ENDED;
    shard->sweep_row = saved->sweep_row;
    shard->sweep_end = saved->sweep_end;
    shard->next_victim = saved->next_victim;
    shard->table.count = table->count;
    shard->table.used = table->used;
    shard->table.freed = table->freed;
    shard->table.listed = table->listed;
    rk_member_tell(member);

    int status = shard->params_size
                     ? engine->ops->upload(engine, shard->params, saved->params, shard->params_size)
                     : 0;
    if (!status && table->index)
        status = engine->ops->upload(engine, shard->table.index, table->index, bytes_in_use(table));
    return status;
}
