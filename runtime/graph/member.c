/* An actor's shards, and the memory of each: report, params, buffer addresses and state table. */
#include "graph/member.h"

#include <stdlib.h>

#include "graph/link.h"

enum { ALIGNMENT = 128, USUAL_KEYS = 1024, USUAL_STATE_BYTES = 16 << 20 };
enum { USUAL_LETTERS = 64, USUAL_LETTER_BYTES = 64 << 10 };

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

static size_t buffers_offset(const rk_actor *actor)
{
    return RK_ROUND_UP(actor->type->params.size, ALIGNMENT);
}

int rk_member_bind_buffers(const rk_actor *actor, struct rk_engine *engine,
                           const struct rk_member *member)
{
    void *addresses[RK_MAX_BUFFERS] = { 0 };
    for (size_t at = 0; at < actor->buffer_count; at++)
        addresses[at] = engine->backend == RK_BACKEND_CUDA
                            ? (void *)(uintptr_t)actor->buffers[at].device
                            : actor->buffers[at].host;
    if (!actor->buffer_count)
        return 0;
    return engine->ops->upload(engine, (char *)member->memory.native + buffers_offset(actor),
                               addresses, sizeof addresses);
}

static int add_image(rk_runtime *runtime, struct rk_member *member)
{
    bool whole = runtime->setup.opts.recovery == RK_RECOVERY_FAILOVER;
    size_t bytes = whole ? member->memory.bytes : member->table_offset;
    int status = rk_graph_map(runtime, bytes, false, &member->image);
    if (status)
        return status;
    struct rk_image *image = &member->node->image;
    *image = (struct rk_image){ .host = member->image.host,
                                .native = member->memory.native,
                                .bytes = bytes };
    if (whole && member->key_capacity)
        image->table = rk_member_table_at(member, image->host + member->table_offset);
    return runtime->cuda->ops->protect_node(runtime->cuda, member->node);
}

/* `table` gives only the sizes. */
static int add_node_and_memory(rk_actor *actor, struct rk_engine *engine,
                               const struct rk_table *table, struct rk_member *member)
{
    rk_runtime *runtime = actor->runtime;
    const struct rk_node_spec spec = { (uint32_t)(actor->type - runtime->setup.types),
                                       actor->blocks, actor->name };
    size_t table_bytes =
        table->capacity ? rows_offset(table) + table->capacity * table->row_size : 0;
    member->table_offset =
        buffers_offset(actor) + RK_ROUND_UP(RK_MAX_BUFFERS * sizeof(void *), ALIGNMENT);
    member->key_capacity = table->capacity;
    int status = member->node ? 0 : engine->ops->add_node(engine, &spec, &member->node);
    if (!status && !member->memory.bytes)
        status = engine->ops->allocate(engine, member->table_offset + table_bytes, false,
                                       &member->memory);
    if (status)
        return status;
    actor->blocks = member->node->blocks;
    member->node->shard.table = *table;
    member->node->shard.table.changed_bits = member->node->shard.table.changed_rows = NULL;
    return engine->backend == RK_BACKEND_CUDA ? add_image(runtime, member) : 0;
}

int rk_member_upload_tallies(struct rk_engine *engine, const struct rk_member *member,
                             const struct rk_report *report)
{
    static_assert(offsetof(struct rk_report, tiles) ==
                      offsetof(struct rk_report, buckets) + sizeof report->buckets,
                  "they are copied as one");
    if (!member->node->buckets)
        return 0;
    return engine->ops->upload(engine, member->node->buckets,
                               (const char *)report + offsetof(struct rk_report, buckets),
                               RK_TALLY_WORDS * sizeof *report->buckets);
}

void rk_member_point_at_tiles(const rk_actor *actor, const struct rk_member *member)
{
    struct rk_node *node = member->node;
    node->shard.tiles = !actor->profiled ? NULL
                        : node->buckets  ? node->buckets + RK_BUCKET_COUNT
                                         : rk_member_report(member)->tiles;
}

static void point_at_memory(const rk_actor *actor, struct rk_member *member)
{
    struct rk_shard *shard = &member->node->shard;
    char *base = member->memory.native;
    member->node->report = member->report.host;
    shard->report = rk_actor_is_on_gpu(actor) ? member->report.native : member->report.host;
    shard->letters.box = (struct rk_letter_box *)(shard->report + 1);
    shard->params = base;
    rk_member_point_at_tiles(actor, member);
    shard->buffers = actor->buffer_count ? (void *const *)(base + buffers_offset(actor)) : NULL;
    if (member->key_capacity)
        shard->table = rk_member_table_at(member, base + member->table_offset);
}

void rk_member_tell(struct rk_member *member)
{
    uint64_t words[RK_REPORT_WORDS];
    rk_shard_compose_report(&member->node->shard, 0, 0, words);
    for (int at = 0; at < RK_REPORT_WORDS; at++)
        rk_store_relaxed(&rk_member_report(member)->words[at], words[at]); /* its writer is held */
}

static struct rk_letters size_letters(const rk_actor *actor, uint64_t wanted)
{
    size_t stride = 0;
    for (int port = 0; port < RK_MAX_PORTS; port++)
        stride = RK_MAX(stride, actor->type->in[port].size);
    stride = sizeof(struct rk_letter) + RK_ROUND_UP(stride, alignof(struct rk_letter));
    if (!wanted)
        wanted = RK_MAX(1, RK_MIN(USUAL_LETTERS, USUAL_LETTER_BYTES / stride));
    return (struct rk_letters){ .capacity = (uint32_t)wanted, .stride = (uint32_t)stride };
}

static int add_member(rk_actor *actor, struct rk_member *member, const struct rk_table *table,
                      const rk_actor_opts *opts)
{
    struct rk_engine *engine = actor->engine;
    const struct rk_letters letters = member->letters = size_letters(actor, opts->dead_letters);
    size_t report_bytes = sizeof(struct rk_report) + sizeof(struct rk_letter_box) +
                          (size_t)letters.capacity * letters.stride;
    rk_telemetry_reset(&member->block);
    int status = add_node_and_memory(actor, engine, table, member);
    if (!status) /* wherever it runs now, as it may move */
        status = rk_graph_map(actor->runtime, report_bytes, true, &member->report);
    if (status)
        return status;

    struct rk_shard *shard = &member->node->shard;
    shard->actor_id = actor->id;
    shard->when_full = opts->when_full;
    shard->key_ttl_ns = opts->key_ttl_ns;
    shard->halts = opts->on_error != RK_ERROR_SKIP;
    shard->letters = letters;
    point_at_memory(actor, member);
    rk_member_tell(member);
    if (opts->params)
        status = engine->ops->upload(engine, shard->params, opts->params, opts->params_size);
    return status ? status : rk_member_bind_buffers(actor, engine, member);
}

int rk_actor_add_members(rk_actor *actor, const rk_actor_opts *opts)
{
    struct rk_table table = { 0 };
    int status = actor->type->stateless ? 0 : size_table(actor, opts->keys, &table);
    for (uint32_t at = 0; !status && at < actor->spreader.shards; at++)
        status = add_member(actor, &actor->members[at], &table, opts);
    return status;
}

int rk_member_prepare(rk_actor *actor, struct rk_engine *engine, struct rk_member *old,
                      struct rk_member *made)
{
    if (engine->backend == RK_BACKEND_SIMD) {
        made->node = old->retired;
        old->retired = NULL;
    }
    return add_node_and_memory(actor, engine, &old->node->shard.table, made);
}

static void swap_memory(struct rk_memory *one, struct rk_memory *other)
{
    struct rk_memory kept = *one;
    *one = *other;
    *other = kept;
}

void rk_member_swap(const rk_actor *actor, struct rk_member *member, struct rk_member *made)
{
    struct rk_node *old = member->node, *node = made->node;
    const struct rk_shard own = node->shard;
    node->shard = old->shard;
    node->shard.batch_most = own.batch_most;
    node->shard.scratch = own.scratch;
    node->shard.local = own.local;
    node->shard.table.changed_bits = own.table.changed_bits;
    node->shard.table.changed_rows = own.table.changed_rows;
    node->shard.attached = false;
    node->inputs = old->inputs;
    node->routes = old->routes;
    node->paused = old->paused;
    member->node = node;
    made->node = old;
    swap_memory(&member->memory, &made->memory);
    swap_memory(&member->image, &made->image);
    if (made->report.bytes)
        swap_memory(&member->report, &made->report);
    point_at_memory(actor, member);
}

static void free_memory(rk_runtime *runtime, struct rk_member *member)
{
    rk_graph_free(runtime, &member->report);
    rk_graph_free(runtime, &member->memory);
    rk_graph_free(runtime, &member->image);
}

void rk_member_discard(rk_actor *actor, struct rk_engine *engine, struct rk_member *member,
                       struct rk_member *unused)
{
    if (unused->node && engine->backend == RK_BACKEND_SIMD) {
        rk_simd_retire(unused->node);
        member->retired = unused->node;
    } else if (unused->node) {
        engine->ops->remove_node(engine, unused->node);
    }
    free_memory(actor->runtime, unused);
}

/* Accepts a half-made actor. Its links must be closed first. */
void rk_actor_free(rk_actor *actor)
{
    struct rk_engine *engine = actor->engine, *simd = actor->runtime->simd;
    for (struct rk_member *member = actor->members;
         member < actor->members + actor->spreader.shards && member->node; member++) {
        free(member->node->inputs);
        free(member->node->routes);
        engine->ops->remove_node(engine, member->node);
        if (member->retired)
            simd->ops->remove_node(simd, member->retired);
        free_memory(actor->runtime, member);
    }
    rk_identities_free(actor);
    free(actor->past_latency);
    free(actor->window.departures);
    free(actor);
}
