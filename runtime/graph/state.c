/* Export and import of keyed state, through host copies of the shards' tables. */
#include <stdlib.h>

#include "base/pages.h"
#include "graph/graph.h"

struct copies {
    uint32_t count;
    struct rk_table tables[RK_MAX_SHARDS];
};

static size_t table_bytes(const struct rk_member *member)
{
    return member->memory.bytes - member->table_offset;
}

static int download(const rk_actor *actor, struct copies *copies)
{
    struct rk_engine *engine = actor->engine;
    if (*actor->cause)
        return rk_actor_refuse_as_failed(actor);
    if (actor->type->stateless)
        return rk_fail(-EINVAL, "actor '%s' has no state", actor->name);
    int status = 0;
    while (!status && copies->count < actor->spreader.shards) {
        const struct rk_member *member = &actor->members[copies->count];
        char *copy = rk_alloc_lines(table_bytes(member));
        if (!copy)
            return -ENOMEM;
        copies->tables[copies->count++] = rk_member_table_at(member, copy);
        status = engine->ops->download(engine, copy, member->node->shard.table.index,
                                       table_bytes(member));
    }
    return status;
}

static void free_copies(const struct copies *copies)
{
    for (uint32_t at = 0; at < copies->count; at++)
        free(copies->tables[at].index);
}

int rk_export_state(rk_actor *actor, rk_state_fn *visit, void *context)
{
    struct copies copies = { 0 };
    int status = rk_graph_begin_change(rk_runtime_of(actor));
    if (status)
        return status;
    status = download(actor, &copies);
    rk_graph_end_change(actor->runtime);

    for (const struct rk_table *table = copies.tables; table < copies.tables + copies.count;
         table++)
        for (uint32_t row = 0; !status && row < table->used; row++)
            if (rk_row_is_live(rk_table_row(table, row)))
                status = visit(context, rk_table_row(table, row)->key, rk_table_state(table, row));
    free_copies(&copies);
    return status;
}

static int set_states(const rk_actor *actor, struct copies *copies, const uint64_t *keys,
                      const char *states, size_t count)
{
    for (size_t at = 0; copies->count && at < count; at++) {
        struct rk_table *table = &copies->tables[rk_pick_shard(actor->spreader, keys[at], 0)];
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
    }
    return 0;
}

int rk_import_state(rk_actor *actor, const uint64_t *keys, const void *states, size_t state_size,
                    size_t count)
{
    struct copies copies = { 0 };
    int status = rk_graph_begin_change(rk_runtime_of(actor));
    if (status)
        return status;
    const struct rk_value_type *state = &actor->type->state;
    status = download(actor, &copies);
    if (!status && state_size != state->size)
        status =
            rk_fail(-EINVAL, "the state of actor '%s' is of type %s, which has %llu bytes, not %zu",
                    actor->name, state->name, (unsigned long long)state->size, state_size);
    if (!status)
        status = set_states(actor, &copies, keys, states, count);
    for (uint32_t at = 0; !status && at < copies.count; at++) {
        struct rk_table *table = &actor->members[at].node->shard.table;
        table->count = copies.tables[at].count;
        table->used = copies.tables[at].used;
        table->freed = copies.tables[at].freed;
        table->listed = copies.tables[at].listed;
        struct rk_report *report = actor->members[at].report.host;
        rk_store_relaxed(&report->words[RK_REPORT_KEYS], table->count); /* its writer is held */
        status = actor->engine->ops->upload(actor->engine, table->index, copies.tables[at].index,
                                            table_bytes(&actor->members[at]));
    }
    rk_graph_end_change(actor->runtime);
    free_copies(&copies);
    return status;
}
