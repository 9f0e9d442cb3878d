/* Export and import of keyed state, through host copies of the shards' tables. */
#include <stdlib.h>

#include "base/pages.h"
#include "engine/table_layout.h"
#include "graph/abort.h"
#include "graph/change.h"
#include "graph/growth.h"
#include "graph/roster.h"

struct copies {
    uint32_t count;
    struct rk_table tables[RK_MAX_SHARDS];
};

static size_t table_bytes(const struct rk_shard *shard)
{
    return shard->memory.bytes - shard->table_offset;
}

static int check_has_state(const rk_actor *actor)
{
    if (*actor->cause)
        return rk_actor_refuse_as_failed(actor);
    return actor->type->stateless ? rk_fail(-EINVAL, "actor '%s' has no state", actor->name) : 0;
}

static int download(const rk_actor *actor, struct copies *copies)
{
    int status = 0;
    while (!status && copies->count < actor->spreader.shards) {
        const struct rk_shard *shard = &actor->shards[copies->count];
        struct rk_engine *engine = rk_shard_engine(shard);
        char *copy = rk_alloc_lines(table_bytes(shard));
        if (!copy)
            return -ENOMEM;
        copies->tables[copies->count++] = rk_table_at(shard->view.table, copy);
        status = engine->ops->download(engine, copy, shard->view.table.index, table_bytes(shard));
    }
    return status;
}

static void free_copies(const struct copies *copies)
{
    for (uint32_t at = 0; at < copies->count; at++)
        free(copies->tables[at].index);
}

int rk_export_state(rk_actor *handle, rk_state_fn *visit, void *context)
{
    RK_PINNED rk_actor *actor = NULL;
    struct copies copies = { 0 };
    int status = rk_actor_begin_change(handle, &actor);
    if (status)
        return status;
    status = check_has_state(actor);
    if (!status)
        status = download(actor, &copies);
    rk_change_end(actor->runtime);

    for (const struct rk_table *table = copies.tables; table < copies.tables + copies.count;
         table++)
        for (uint32_t row = 0; !status && row < table->used; row++)
            if (rk_row_is_live(rk_table_row(table, row)))
                status = visit(context, rk_table_row(table, row)->key, rk_table_state(table, row));
    free_copies(&copies);
    return status;
}

/* As if every key were a new one. */
static int make_room(rk_actor *actor, const uint64_t *keys, size_t count)
{
    uint64_t more[RK_MAX_SHARDS] = { 0 };
    int status = 0;
    for (size_t at = 0; at < count; at++)
        more[rk_pick_shard(actor->spreader, keys[at], 0)]++;
    for (uint32_t at = 0; !status && at < actor->spreader.shards; at++) {
        struct rk_shard *shard = &actor->shards[at];
        status = rk_shard_grow(actor, shard, shard->view.table.count + more[at]);
    }
    return status;
}

static int set_states(rk_actor *actor, struct copies *copies, const uint64_t *keys,
                      const char *states, size_t count)
{
    for (size_t at = 0; copies->count && at < count; at++) {
        uint32_t picked = rk_pick_shard(actor->spreader, keys[at], 0);
        struct rk_shard_view *view = &actor->shards[picked].view;
        struct rk_table *table = &copies->tables[picked];
        bool fresh;
        uint32_t row = rk_table_enter(table, keys[at], 0, &fresh);
        if (row == RK_NO_ROW && rk_table_reclaim(table))
            row = rk_table_enter(table, keys[at], 0, &fresh);
        if (row == RK_NO_ROW)
            return rk_fail(-ENOSPC,
                           "only %zu of the %zu keys fit the state table of actor '%s', so none "
                           "was imported; raise rk_actor_opts.keys",
                           at, count, actor->name);
        memcpy(rk_table_state(table, row), states + at * table->state_size, table->state_size);
        if (rk_shard_evicts(view))
            rk_row_note_use(table, row, view->next_stamp++);
    }
    return 0;
}

int rk_import_state(rk_actor *handle, const uint64_t *keys, const void *states, size_t state_size,
                    size_t count)
{
    RK_PINNED rk_actor *actor = NULL;
    struct copies copies = { 0 };
    int status = rk_actor_begin_change(handle, &actor);
    if (status)
        return status;
    const struct rk_value_type *state = &actor->type->state;
    status = check_has_state(actor);
    if (!status && state_size != state->size)
        status =
            rk_fail(-EINVAL, "the state of actor '%s' is of type %s, which has %llu bytes, not %zu",
                    actor->name, state->name, (unsigned long long)state->size, state_size);
    if (!status)
        status = make_room(actor, keys, count);
    if (!status)
        status = download(actor, &copies);
    if (!status)
        status = set_states(actor, &copies, keys, states, count);
    for (uint32_t at = 0; !status && at < copies.count; at++) {
        struct rk_table *table = &actor->shards[at].view.table;
        table->count = copies.tables[at].count;
        table->used = copies.tables[at].used;
        table->freed = copies.tables[at].freed;
        table->listed = copies.tables[at].listed;
        struct rk_report *report = actor->shards[at].report.host;
        rk_store_relaxed(&report->words[RK_REPORT_KEYS], table->count); /* its writer is quiesced */
        struct rk_engine *engine = rk_shard_engine(&actor->shards[at]);
        status = engine->ops->upload(engine, table->index, copies.tables[at].index,
                                     table_bytes(&actor->shards[at]));
    }
    rk_change_end(actor->runtime);
    free_copies(&copies);
    return status;
}
