#include "graph/growth.h"

#include <stdlib.h>

#include "base/pages.h"
#include "engine/table_layout.h"
#include "graph/shard_memory.h"

static int download(struct rk_engine *engine, void *host, const void *native, size_t bytes)
{
    return bytes ? engine->ops->download(engine, host, native, bytes) : 0;
}

/* Lays the shard's memory out anew at `host`, which is zeroed, around a table of `sizes`. */
static int rebuild(struct rk_engine *engine, const struct rk_shard *shard,
                   const struct rk_table *sizes, char *host)
{
    const struct rk_table *old = &shard->view.table;
    const struct rk_table table = rk_table_at(*sizes, host + shard->table_offset);
    const size_t number_size = sizeof *old->free_rows;
    int status = download(engine, host, shard->memory.native, shard->table_offset);
    if (!status)
        status = download(engine, table.rows, old->rows, old->used * old->row_size);
    if (!status)
        status = download(engine, table.free_rows, old->free_rows, old->freed * number_size);
    if (!status)
        status = download(engine, table.free_rows + table.capacity - old->listed,
                          old->free_rows + old->capacity - old->listed, old->listed * number_size);
    for (uint32_t row = 0; !status && row < old->used; row++) {
        if (rk_table_row(&table, row)->touched != RK_ROW_FREE)
            rk_table_index_row(&table, rk_table_row(&table, row)->key, row);
        rk_table_index_times(&table, row);
    }
    return status;
}

/* Device memory is filled by way of the host's. */
static int fill(struct rk_engine *engine, const struct rk_shard *shard,
                const struct rk_table *sizes, const struct rk_shard *made)
{
    if (made->memory.host)
        return rebuild(engine, shard, sizes, made->memory.host);
    size_t bytes = shard->table_offset + rk_table_bytes(sizes, sizes->used);
    char *copy = rk_alloc_lines(bytes);
    int status = copy ? rebuild(engine, shard, sizes, copy) : -ENOMEM;
    if (!status)
        status = engine->ops->upload(engine, made->memory.native, copy, bytes);
    if (!status)
        memcpy(made->mirror.host, copy, RK_MIN(bytes, made->mirror.bytes));
    free(copy);
    return status;
}

int rk_shard_grow(rk_actor *actor, struct rk_shard *shard, uint64_t keys)
{
    struct rk_engine *engine = rk_shard_engine(shard);
    struct rk_shard_view *view = &shard->view;
    uint64_t capacity = view->table.capacity;
    while (capacity < RK_MIN(keys, view->most_keys))
        capacity = RK_MIN(2 * capacity, view->most_keys);
    if (capacity == view->table.capacity)
        return 0;

    struct rk_table sizes = view->table;
    struct rk_shard made = { 0 };
    rk_table_set_capacity(&sizes, (uint32_t)capacity);
    int status = rk_shard_allocate(actor, engine, &sizes, &made);
    if (!status)
        status = fill(engine, shard, &sizes, &made);
    if (!status)
        status = engine->ops->expect_memory(engine, shard, &sizes);
    if (!status) {
        rk_table_set_capacity(&view->table, sizes.capacity);
        rk_shard_swap_memory(actor, shard, &made);
    }
    rk_shard_discard(shard, &made);
    return status;
}

void rk_shard_grow_and_resume(rk_actor *actor, struct rk_shard *shard)
{
    struct rk_shard_view *view = &shard->view;
    bool needs_room = !actor->stopped && !rk_table_room(&view->table);
    if (needs_room && rk_shard_grow(actor, shard, (uint64_t)view->table.capacity + 1)) {
        if (rk_engine_loss(rk_shard_engine(shard)))
            return; /* it grows once the host has taken over */
        view->most_keys = view->table.capacity;
        rk_graph_event(actor->runtime, RK_EVENT_LOSS, actor,
                       "a state table of actor '%s' cannot grow beyond %u keys: %.200s",
                       actor->name, view->most_keys, rk_last_error());
    }
    view->halted = 0;
    rk_shard_write_report(shard);
}
