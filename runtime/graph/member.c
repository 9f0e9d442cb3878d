/* An actor's shards, and the memory of each: report, params, buffer addresses and state table. */
#include <stdlib.h>

#include "graph/link.h"

enum { ALIGNMENT = 128, USUAL_KEYS = 1024, USUAL_STATE_BYTES = 16 << 20 };

/* Keys never spread quite evenly, so each of several shards gets more than its share. */
static uint64_t keys_per_shard(const rk_actor *actor, uint64_t keys)
{
    uint64_t shards = actor->spreader.shards, share = (keys - 1) / shards + 1;
    return shards == 1 ? keys : RK_MIN(keys, share + share / 4 + 64);
}

static int size_table(const rk_actor *actor, uint64_t keys, struct rk_table *table)
{
    const struct rk_value_type *state = &actor->type->state;
    if (!keys)
        keys = RK_MAX(1, RK_MIN(USUAL_KEYS, USUAL_STATE_BYTES / RK_MAX(state->size, 1)));
    if (keys > RK_MAX_KEYS * RK_MAX_SHARDS || keys_per_shard(actor, keys) > RK_MAX_KEYS)
        return rk_fail(
            -E2BIG,
            "actor '%s' asks for %llu keys, and a shard holds at most %llu; use more shards",
            actor->name, (unsigned long long)keys, (unsigned long long)RK_MAX_KEYS);
    uint64_t capacity = keys_per_shard(actor, keys), places = 2;
    while (places <= capacity + capacity / 2)
        places *= 2;
    uint64_t align = RK_MAX(state->align, alignof(struct rk_row));
    uint64_t state_offset = RK_ROUND_UP(sizeof(struct rk_row), align);
    *table = (struct rk_table){ .row_size = RK_ROUND_UP(state_offset + state->size, align),
                                .state_offset = (uint32_t)state_offset,
                                .state_size = (uint32_t)state->size,
                                .index_mask = (uint32_t)(places - 1),
                                .capacity = (uint32_t)capacity };
    return 0;
}

static size_t free_rows_offset(const struct rk_table *table)
{
    return ((size_t)table->index_mask + 1) * sizeof *table->index;
}

static size_t rows_offset(const struct rk_table *table)
{
    return RK_ROUND_UP(free_rows_offset(table) + table->capacity * sizeof *table->free_rows,
                       ALIGNMENT);
}

struct rk_table rk_member_table_at(const struct rk_member *member, char *base)
{
    struct rk_table table = member->node->shard.table;
    table.index = (uint64_t *)base;
    table.free_rows = (uint32_t *)(base + free_rows_offset(&table));
    table.rows = base + rows_offset(&table);
    return table;
}

static int bind_buffers(const rk_actor *actor, struct rk_shard *shard, void *native,
                        const rk_actor_opts *opts)
{
    void *addresses[RK_MAX_BUFFERS] = { 0 };
    for (size_t at = 0; at < opts->buffer_count; at++)
        addresses[at] = actor->engine->backend == RK_BACKEND_CUDA
                            ? (void *)(uintptr_t)opts->buffers[at].device
                            : opts->buffers[at].host;
    shard->buffers = native;
    return actor->engine->ops->upload(actor->engine, native, addresses, sizeof addresses);
}

static int add_member(rk_actor *actor, struct rk_member *member, uint32_t type,
                      const struct rk_table *table, const rk_actor_opts *opts)
{
    struct rk_engine *engine = actor->engine;
    size_t buffers_offset = RK_ROUND_UP(actor->type->params.size, ALIGNMENT);
    member->table_offset = buffers_offset + RK_ROUND_UP(RK_MAX_BUFFERS * sizeof(void *), ALIGNMENT);
    size_t table_bytes =
        table->capacity ? rows_offset(table) + table->capacity * table->row_size : 0;
    member->key_capacity = table->capacity;
    rk_telemetry_reset(&member->block);

    int status = engine->ops->add_node(engine, type, actor->name, &member->node);
    if (!status)
        status = engine->ops->allocate(engine, sizeof(struct rk_report), true, &member->report);
    if (!status)
        status = engine->ops->allocate(engine, member->table_offset + table_bytes, false,
                                       &member->memory);
    if (status)
        return status;

    struct rk_shard *shard = &member->node->shard;
    char *base = member->memory.native;
    shard->actor_id = actor->id;
    shard->when_full = opts->when_full;
    shard->key_ttl_ns = opts->key_ttl_ns;
    shard->report = member->report.native;
    shard->params = base;
    shard->table = *table;
    if (table->capacity)
        shard->table = rk_member_table_at(member, base + member->table_offset);
    rk_shard_compose_report(shard, 0, 0, ((struct rk_report *)member->report.host)->words);
    if (opts->params)
        status = engine->ops->upload(engine, base, opts->params, opts->params_size);
    if (!status && opts->buffer_count)
        status = bind_buffers(actor, shard, base + buffers_offset, opts);
    return status;
}

int rk_actor_add_members(rk_actor *actor, uint32_t type, const rk_actor_opts *opts)
{
    struct rk_table table = { 0 };
    int status = actor->type->stateless ? 0 : size_table(actor, opts->keys, &table);
    for (uint32_t at = 0; !status && at < actor->spreader.shards; at++)
        status = add_member(actor, &actor->members[at], type, &table, opts);
    return status;
}

/* Accepts a half-made actor. Its links must be closed first. */
void rk_actor_free(rk_actor *actor)
{
    struct rk_engine *engine = actor->engine;
    for (struct rk_member *member = actor->members;
         member < actor->members + actor->spreader.shards && member->node; member++) {
        free(member->node->inputs);
        free(member->node->routes);
        engine->ops->remove_node(engine, member->node);
        engine->ops->deallocate(engine, &member->report);
        engine->ops->deallocate(engine, &member->memory);
    }
    rk_identities_free(actor);
    free(actor->past_latency);
    free(actor);
}
