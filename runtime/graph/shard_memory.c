/* An actor's shards, and the memory of each: report, params, buffer addresses, state table and
 * backlogs. */
#include "graph/shard_memory.h"

#include <stdlib.h>

#include "engine/table_layout.h"
#include "graph/backlog.h"

enum { FIRST_KEYS = 1024, FIRST_STATE_BYTES = 16 << 20 };
enum { USUAL_LETTERS = 64, USUAL_LETTER_BYTES = 64 << 10 };

static size_t buffers_offset(const rk_actor *actor)
{
    return RK_ROUND_UP(actor->type->params.size, RK_PART_ALIGNMENT);
}

int rk_shard_bind_buffers(const rk_actor *actor, struct rk_engine *engine,
                          const struct rk_shard *shard)
{
    void *addresses[RK_MAX_BUFFERS] = { 0 };
    for (size_t at = 0; at < actor->buffer_count; at++)
        addresses[at] = rk_engine_is_device(engine) ? (void *)(uintptr_t)actor->buffers[at].device
                                                    : actor->buffers[at].host;
    if (!actor->buffer_count)
        return 0;
    return engine->ops->upload(engine, (char *)shard->memory.native + buffers_offset(actor),
                               addresses, sizeof addresses);
}

static bool has_whole_mirror(const rk_actor *actor)
{
    return actor->runtime->setup.opts.recovery == RK_RECOVERY_FAILOVER;
}

int rk_shard_allocate(const rk_actor *actor, struct rk_engine *engine, const struct rk_table *table,
                      struct rk_shard *shard)
{
    shard->table_offset =
        buffers_offset(actor) + RK_ROUND_UP(RK_MAX_BUFFERS * sizeof(void *), RK_PART_ALIGNMENT);
    size_t bytes = shard->table_offset + rk_table_bytes(table, table->capacity);
    int status =
        shard->memory.bytes ? 0 : engine->ops->allocate(engine, bytes, false, &shard->memory);
    if (status || !rk_engine_is_device(engine))
        return status;
    return rk_engines_allocate(&actor->runtime->engines,
                               has_whole_mirror(actor) ? bytes : shard->table_offset, NULL,
                               &shard->mirror);
}

/* For a zeroed shard, which may have memory or a retired executor. `table` gives only the sizes. */
static int place_on_engine(rk_actor *actor, struct rk_engine *engine, const struct rk_table *table,
                           struct rk_shard *shard)
{
    const struct rk_type *types = actor->runtime->setup.types;
    rk_shard_init(shard, types, (uint32_t)(actor->type - types), actor->blocks, actor->name);
    shard->key_capacity = table->capacity;
    int status = engine->ops->add_executor(engine, shard);
    if (!status)
        status = rk_shard_allocate(actor, engine, table, shard);
    if (status)
        return status;
    actor->blocks = shard->blocks;
    shard->view.table = *table;
    shard->view.table.changed_bits = shard->view.table.changed_rows = NULL;
    return engine->ops->expect_memory(engine, shard, table);
}

int rk_shard_upload_tallies(struct rk_engine *engine, const struct rk_shard *shard,
                            const struct rk_report *report)
{
    static_assert(offsetof(struct rk_report, tiles) ==
                      offsetof(struct rk_report, buckets) + sizeof report->buckets,
                  "they are copied as one");
    if (!shard->executor->buckets)
        return 0;
    return engine->ops->upload(engine, shard->executor->buckets,
                               (const char *)report + offsetof(struct rk_report, buckets),
                               RK_TALLY_WORDS * sizeof *report->buckets);
}

void rk_shard_point_at_tiles(const rk_actor *actor, struct rk_shard *shard)
{
    uint64_t *buckets = shard->executor->buckets;
    shard->view.tiles = !actor->profiled ? NULL
                        : buckets        ? buckets + RK_BUCKET_COUNT
                                         : rk_shard_report(shard)->tiles;
}

void rk_shard_point_at_memory(const rk_actor *actor, struct rk_shard *shard)
{
    struct rk_shard_view *view = &shard->view;
    char *base = shard->memory.native;

    view->report = rk_engine_address(rk_shard_engine(shard), &shard->report);
    view->dead_letters.box = (struct rk_dead_letter_ring *)(view->report + 1);
    view->params = base;
    rk_shard_point_at_tiles(actor, shard);
    view->buffers = actor->buffer_count ? (void *const *)(base + buffers_offset(actor)) : NULL;
    if (shard->key_capacity)
        view->table = rk_table_at(view->table, base + shard->table_offset);
    for (int port = 0; port < RK_MAX_PORTS; port++)
        view->backlogs[port].entries =
            rk_engine_address(rk_shard_engine(shard), &shard->backlogs[port]);
}

static struct rk_dead_letters size_letters(const rk_actor *actor, uint64_t wanted)
{
    size_t stride = 0;
    for (int port = 0; port < RK_MAX_PORTS; port++)
        stride = RK_MAX(stride, actor->type->in[port].size);
    stride = rk_dead_record_stride(stride);
    if (!wanted)
        wanted = RK_MAX(1, RK_MIN(USUAL_LETTERS, USUAL_LETTER_BYTES / stride));
    return (struct rk_dead_letters){ .capacity = (uint32_t)wanted, .stride = (uint32_t)stride };
}

static int add_shard(rk_actor *actor, struct rk_shard *shard, struct rk_engine *engine,
                     const struct rk_table *table, uint32_t most_keys, const rk_actor_opts *opts)
{
    const struct rk_dead_letters letters = shard->dead_letters =
        size_letters(actor, opts->dead_letters);
    size_t report_bytes = sizeof(struct rk_report) + sizeof(struct rk_dead_letter_ring) +
                          (size_t)letters.capacity * letters.stride;

    int status = place_on_engine(actor, engine, table, shard);
    if (!status)
        status =
            rk_engines_allocate(&actor->runtime->engines, report_bytes, engine, &shard->report);
    if (status)
        return status;

    struct rk_shard_view *view = &shard->view;
    view->actor_id = actor->id;
    view->when_full = table->capacity ? opts->when_full : RK_TABLE_REFUSE; /* no rows to stamp */
    view->most_keys = most_keys;
    view->unread_ports = rk_backlog_ports_of(actor->type);
    view->key_ttl_ns = opts->key_ttl_ns;
    view->ticks_by_period = actor->tick_ns != RK_FOREVER;
    view->halts = rk_actor_halts_at_errors(actor);
    view->dead_letters = letters;
    rk_shard_point_at_memory(actor, shard);
    rk_shard_write_report(shard);
    if (opts->params)
        status = engine->ops->upload(engine, view->params, opts->params, opts->params_size);
    return status ? status : rk_shard_bind_buffers(actor, engine, shard);
}

/* Keys never spread quite evenly, so each of several shards gets more than its share. */
static uint64_t keys_per_shard(const rk_actor *actor, uint64_t keys)
{
    uint64_t shards = actor->spreader.shards, share = (keys - 1) / shards + 1;
    return shards == 1 ? keys : RK_MIN(keys, share + share / 4 + 64);
}

/* The sizes that each shard's table starts with, and the keys that it may grow to. */
static int choose_table_sizes(const rk_actor *actor, const rk_actor_opts *opts,
                              struct rk_table *table, uint32_t *most_keys)
{
    const struct rk_value_type *state = &actor->type->state;
    const uint32_t hooks = actor->type->hooks;
    const bool has_timers = hooks >> RK_CALL_timer & 1;
    uint64_t header = sizeof(struct rk_row) + (has_timers ? sizeof(int64_t) : 0) +
                      (opts->when_full == RK_TABLE_EVICT ? sizeof(uint64_t) : 0);
    uint64_t align = RK_MAX(state->align, alignof(struct rk_row));
    uint64_t state_offset = RK_ROUND_UP(header, align);
    *table =
        (struct rk_table){ .row_size = RK_ROUND_UP(state_offset + state->size, align),
                           .state_offset = (uint32_t)state_offset,
                           .state_size = (uint32_t)state->size,
                           .timed_mark = actor->tick_ns == RK_FOREVER ? RK_HAS(RK_EXTRA_TIME) : 0,
                           .has_timers = has_timers,
                           /* A tick handler takes a pass over all rows anyway. */
                           .has_expiries = opts->key_ttl_ns && !(hooks >> RK_CALL_tick & 1) };

    uint64_t keys = opts->keys
                        ? opts->keys
                        : RK_MAX(1, RK_MIN(FIRST_KEYS, FIRST_STATE_BYTES / RK_MAX(state->size, 1)));
    if (keys > RK_MAX_KEYS * RK_MAX_SHARDS || keys_per_shard(actor, keys) > RK_MAX_KEYS)
        return rk_fail(
            -E2BIG,
            "actor '%s' asks for %llu keys, and a shard holds at most %llu; use more shards",
            actor->name, (unsigned long long)keys, (unsigned long long)RK_MAX_KEYS);
    rk_table_set_capacity(table, (uint32_t)keys_per_shard(actor, keys));
    uint64_t grown =
        opts->keys ? 0 : RK_GROWN_STATE_BYTES / actor->spreader.shards / table->row_size;
    *most_keys = (uint32_t)RK_MAX(table->capacity, grown);
    return 0;
}

int rk_actor_add_shards(rk_actor *actor, const rk_actor_opts *opts,
                        struct rk_engine *const *engines)
{
    struct rk_table table = { 0 };
    uint32_t most_keys = 0;
    int status = actor->type->stateless ? 0 : choose_table_sizes(actor, opts, &table, &most_keys);
    for (uint32_t at = 0; !status && at < actor->spreader.shards; at++)
        status = add_shard(actor, &actor->shards[at], engines[at], &table, most_keys, opts);
    return status;
}

int rk_shard_prepare(rk_actor *actor, struct rk_engine *engine, struct rk_shard *old,
                     struct rk_shard *made)
{
    struct rk_executor **retired = &old->retired;
    while (*retired && (*retired)->engine != engine)
        retired = &(*retired)->next_retired;
    if ((made->executor = *retired))
        *retired = made->executor->next_retired;
    int status = rk_memory_expose(&old->report, engine);
    for (int port = 0; !status && port < RK_MAX_PORTS; port++)
        status = rk_memory_expose(&old->backlogs[port], engine);
    return status ? status : place_on_engine(actor, engine, &old->view.table, made);
}

static void swap_memory(struct rk_memory *one, struct rk_memory *other)
{
    struct rk_memory kept = *one;
    *one = *other;
    *other = kept;
}

void rk_shard_swap_memory(const rk_actor *actor, struct rk_shard *shard, struct rk_shard *made)
{
    swap_memory(&shard->memory, &made->memory);
    swap_memory(&shard->mirror, &made->mirror);
    if (made->report.bytes)
        swap_memory(&shard->report, &made->report);
    for (int port = 0; port < RK_MAX_PORTS; port++)
        if (made->backlogs[port].bytes)
            swap_memory(&shard->backlogs[port], &made->backlogs[port]);
    shard->key_capacity = shard->view.table.capacity;
    rk_shard_point_at_memory(actor, shard);
}

void rk_shard_swap(const rk_actor *actor, struct rk_shard *shard, struct rk_shard *made)
{
    const struct rk_shard_view own = made->view;
    struct rk_executor *executor = made->executor;
    made->view = shard->view;
    made->executor = shard->executor;
    made->executor->shard = made;
    shard->executor = executor;
    executor->shard = shard;
    shard->blocks = made->blocks;
    shard->view.batch_most = own.batch_most;
    shard->view.scratch = own.scratch;
    shard->view.local = own.local;
    shard->view.table.changed_bits = own.table.changed_bits;
    shard->view.table.changed_rows = own.table.changed_rows;
    shard->view.attached = false;
    rk_shard_swap_memory(actor, shard, made);
    /* Their times are on the old engine's clock. */
    memset(&rk_shard_report(shard)->spans, 0, sizeof(struct rk_span_slots));
}

static void free_memory(struct rk_shard *shard)
{
    rk_memory_free(&shard->report);
    rk_memory_free(&shard->memory);
    rk_memory_free(&shard->mirror);
    for (int port = 0; port < RK_MAX_PORTS; port++)
        rk_memory_free(&shard->backlogs[port]);
}

static void remove_executor(struct rk_executor *executor)
{
    if (executor)
        executor->engine->ops->remove_executor(executor->engine, executor);
}

void rk_shard_discard(struct rk_shard *shard, struct rk_shard *unused)
{
    struct rk_executor *executor = unused->executor;
    if (executor && executor->engine->ops->retire_executor) {
        executor->engine->ops->retire_executor(executor->engine, executor);
        executor->next_retired = shard->retired;
        shard->retired = executor;
    } else {
        remove_executor(executor);
    }
    free_memory(unused);
}

void rk_actor_remove_shards(rk_actor *actor)
{
    for (struct rk_shard *shard = actor->shards; shard < actor->shards + actor->spreader.shards;
         shard++) {
        remove_executor(shard->executor);
        for (struct rk_executor *retired; (retired = shard->retired); remove_executor(retired))
            shard->retired = retired->next_retired;
        free(shard->inputs);
        free(shard->routes);
        free_memory(shard);
    }
}
