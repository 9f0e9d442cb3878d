/* Making actors and finding them again. */
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/pages.h"
#include "graph/sender.h"
#include "telemetry/stats_file.h"

/* Lanes take their turns in runs, so that a shard's batches stay worth having. */
enum { LANE_RUN_SHIFT = 5, TICKS_PER_TTL = 4, USUAL_RESTARTS = 3 };

static int find_type(const rk_runtime *runtime, const char *name, uint32_t *type)
{
    const rk_module *module = runtime->setup.module;
    char known[RK_TEXT_SIZE] = "";
    for (*type = 0; *type < module->type_count; ++*type) {
        const char *candidate = runtime->setup.types[*type].name;
        size_t used = strlen(known);
        if (name && !strcmp(name, candidate))
            return 0;
        snprintf(known + used, sizeof known - used, "%s%s", used ? ", " : "", candidate);
    }
    return rk_fail(-ENOENT, "module '%s' has no actor type '%.80s'; its types are %s", module->name,
                   name ? name : "", known);
}

static rk_actor *find_actor(const rk_runtime *runtime, const char *name)
{
    for (uint32_t id = 0; id < runtime->actor_count; id++)
        if (!runtime->actors[id]->stopped && !strcmp(runtime->actors[id]->name, name))
            return runtime->actors[id];
    return NULL;
}

static int choose_name(rk_actor *actor, const char *wanted)
{
    if (wanted) {
        int status = rk_check_name(wanted, "actor");
        if (!status && find_actor(actor->runtime, wanted))
            status = rk_fail(-EEXIST, "this runtime has an actor named '%s' already", wanted);
        snprintf(actor->name, sizeof actor->name, "%s", wanted);
        return status;
    }
    uint32_t number = 1;
    for (uint32_t id = 0; id < actor->id; id++)
        number += actor->runtime->actors[id]->type == actor->type;
    do
        snprintf(actor->name, sizeof actor->name, number == 1 ? "%.50s" : "%.50s-%u",
                 actor->type->name, number);
    while (number++, find_actor(actor->runtime, actor->name));
    return 0;
}

int rk_actor_find_engine(const rk_actor *actor, rk_backend wanted, struct rk_engine **engine)
{
    const rk_runtime *runtime = actor->runtime;
    bool on_device = true, on_host = true;
    for (size_t at = 0; at < actor->buffer_count; at++) {
        on_device = on_device && actor->buffers[at].device;
        on_host = on_host && actor->buffers[at].host;
    }

    const char *loss = rk_graph_gpu_loss(runtime);
    bool has_gpu = runtime->cuda && !loss;
    if (wanted == RK_BACKEND_AUTO)
        wanted = has_gpu && on_device ? RK_BACKEND_CUDA : RK_BACKEND_SIMD;
    if (wanted == RK_BACKEND_CUDA && !has_gpu)
        return rk_fail(-ENODEV, "actor '%s' asks for the GPU, but %s", actor->name,
                       loss                       ? loss
                       : *runtime->about.fallback ? runtime->about.fallback
                                                  : "the runtime was opened with RK_BACKEND_SIMD");
    if (wanted == RK_BACKEND_CUDA ? !on_device : !on_host)
        return rk_fail(-ENODEV,
                       "actor '%s' is to run on the back end %s, and one of its buffers has no %s",
                       actor->name, rk_backend_name(wanted),
                       wanted == RK_BACKEND_CUDA ? "device address" : "host copy");
    *engine = wanted == RK_BACKEND_CUDA ? runtime->cuda : runtime->simd;
    return 0;
}

static int choose_engine(rk_actor *actor, const rk_actor_opts *opts)
{
    if (opts->buffer_count > RK_MAX_BUFFERS || (opts->buffer_count && !opts->buffers))
        return rk_fail(-EINVAL, "actor '%s' has %zu buffers; give an array of at most %d",
                       actor->name, opts->buffer_count, RK_MAX_BUFFERS);
    if (opts->buffer_count < actor->type->buffer_count)
        return rk_fail(-EINVAL, "actor '%s' uses %u buffers, and rk_actor_opts.buffer_count is %zu",
                       actor->name, actor->type->buffer_count, opts->buffer_count);
    for (size_t at = 0; at < opts->buffer_count; at++)
        if (opts->buffers[at].reserved[0] || opts->buffers[at].reserved[1])
            return rk_fail(-EINVAL, "buffer %zu of actor '%s' has a reserved field that is not 0",
                           at, actor->name);
    for (; actor->buffer_count < opts->buffer_count; actor->buffer_count++)
        actor->buffers[actor->buffer_count] = opts->buffers[actor->buffer_count];
    return rk_actor_find_engine(
        actor, actor->runtime->forced_to_simd ? RK_BACKEND_SIMD : opts->backend, &actor->engine);
}

static int read_policy(rk_actor *actor, const rk_actor_opts *opts)
{
    if ((unsigned)opts->on_error > RK_ERROR_STOP || opts->restart_window_ns < 0 ||
        opts->backoff_ns < 0)
        return rk_fail(-EINVAL, "rk_actor_opts has an unknown on_error, or a negative time");
    if (opts->max_restarts > RK_MAX_RESTARTS || opts->dead_letters > RK_MAX_DEAD_LETTERS)
        return rk_fail(-E2BIG, "max_restarts is at most %d, and dead_letters at most %d",
                       RK_MAX_RESTARTS, RK_MAX_DEAD_LETTERS);
    actor->policy = (struct rk_policy){
        .on_error = opts->on_error,
        .max_restarts = opts->max_restarts ? opts->max_restarts : USUAL_RESTARTS,
        .window_ns = opts->restart_window_ns ? opts->restart_window_ns : 60 * RK_SECOND,
        .backoff_ns = opts->backoff_ns ? opts->backoff_ns : RK_MS
    };
    return 0;
}

static int choose_blocks(rk_actor *actor, const rk_actor_opts *opts)
{
    const struct rk_type *type = actor->type;
    if (opts->blocks > 1 && type->traits.blocks == 1)
        return rk_fail(-EINVAL,
                       "type '%s' is compiled for one block; give it a trait .blocks above 1 to "
                       "set rk_actor_opts.blocks",
                       type->name);
    bool divides = type->traits.gpu_local_parts > 0;
    uint32_t least = type->traits.least_blocks            ? type->traits.least_blocks
                     : type->traits.gpu_local && !divides ? type->traits.blocks
                                                          : 1;
    if (opts->blocks && opts->blocks < least)
        return rk_fail(
            -EINVAL,
            "actor '%s' asks for %llu blocks, and type '%s' is sized for %u; if a block's "
            "share fits its .gpu_local with fewer, say so with .least_blocks",
            actor->name, (unsigned long long)opts->blocks, type->name, least);
    if (opts->blocks > RK_MOST_BLOCKS)
        return rk_fail(-E2BIG, "actor '%s' asks for %llu blocks, and a team has at most %d",
                       actor->name, (unsigned long long)opts->blocks, RK_MOST_BLOCKS);
    actor->blocks = opts->blocks || divides ? (uint32_t)opts->blocks : type->traits.blocks;
    return 0;
}

static int choose_spreader(rk_actor *actor, const rk_actor_opts *opts)
{
    static const uint16_t picks[] = { [RK_SPREAD_HASH] = RK_PICK_HASH,
                                      [RK_SPREAD_MODULO] = RK_PICK_MODULO,
                                      [RK_SPREAD_EVENLY] = RK_PICK_IN_TURN,
                                      [RK_SPREAD_ORDERED] = RK_PICK_IN_ORDER };
    bool stateless = actor->type->stateless;
    rk_spread spread = opts->spread ? opts->spread : stateless ? RK_SPREAD_EVENLY : RK_SPREAD_HASH;
    if (spread >= RK_SPREAD_EVENLY && !stateless)
        return rk_fail(-EINVAL, "actor '%s' has state, so it must be spread by key", actor->name);
    if (spread == RK_SPREAD_ORDERED && opts->shards > 1 && (actor->type->hooks >> RK_CALL_tick & 1))
        return rk_fail(-EINVAL,
                       "actor '%s' has a tick handler, whose outputs would have no place in the "
                       "stream's order; spread it evenly, or give it one shard",
                       actor->name);
    actor->spreader =
        (struct rk_spreader){ .pick = opts->shards > 1 ? picks[spread] : RK_PICK_HASH,
                              .shards = (uint16_t)opts->shards,
                              .run_shift = actor->type->kind == RK_KIND_LANE ? LANE_RUN_SHIFT : 0 };
    return 0;
}

int rk_check_params(const rk_actor *actor, const void *params, size_t size)
{
    const struct rk_value_type *type = &actor->type->params;
    if (!params)
        return rk_fail(-EINVAL, "the params for actor '%s' are NULL", actor->name);
    if (size != type->size)
        return rk_fail(-EINVAL, "actor '%s' takes params of type %s, which has %llu bytes, not %zu",
                       actor->name, type->name, (unsigned long long)type->size, size);
    return 0;
}

static int check_options(const rk_actor_opts *opts)
{
    if (opts->shards > RK_MAX_SHARDS)
        return rk_fail(-E2BIG, "an actor has at most %d shards, not %u", RK_MAX_SHARDS,
                       opts->shards);
    if ((unsigned)opts->backend > RK_BACKEND_SIMD || (unsigned)opts->spread > RK_SPREAD_ORDERED ||
        (unsigned)opts->when_full > RK_TABLE_EVICT)
        return rk_fail(-EINVAL, "rk_actor_opts has an unknown backend, spread or when_full");
    if (opts->key_ttl_ns < 0 || (opts->tick_ns && opts->tick_ns < RK_MS))
        return rk_fail(-EINVAL, "key_ttl_ns may not be negative, nor tick_ns less than 1 ms");
    return 0;
}

static int start_timer(rk_actor *actor, const rk_actor_opts *opts)
{
    actor->tick_ns = opts->tick_ns      ? opts->tick_ns
                     : opts->key_ttl_ns ? RK_MAX(opts->key_ttl_ns / TICKS_PER_TTL, RK_MS)
                                        : RK_FOREVER;
    actor->next_tick = rk_later(actor->spawned_at, actor->tick_ns);
    if (actor->tick_ns == RK_FOREVER)
        return 0;
    rk_waiter_wake(&actor->runtime->supervisor);
    return rk_sender_open_internal(actor, true, &actor->timer);
}

static int make_room_to_publish(rk_actor *actor, size_t actors)
{
    rk_runtime *runtime = actor->runtime;
    struct rk_last_second *window = &actor->window;
    window->departures = malloc(RK_DEPARTURES_KEPT * sizeof *window->departures);
    rk_actor_stats *larger =
        window->departures ? reallocarray(runtime->published, actors, sizeof *larger) : NULL;
    if (!larger)
        return rk_fail(-ENOMEM, "out of memory for the statistics of %zu actors", actors);
    runtime->published = larger;
    return rk_stats_file_reserve(runtime->stats_file, actors);
}

static int build(rk_actor *actor, const rk_actor_opts *opts)
{
    int status = choose_name(actor, opts->name);
    if (!status)
        status = choose_engine(actor, opts);
    if (!status)
        status = read_policy(actor, opts);
    if (!status && opts->params && !opts->params_size)
        status = rk_fail(-EINVAL, "actor '%s' was given params; set params_size to sizeof(%s) too",
                         actor->name, actor->type->params.name);
    if (!status && (opts->params || opts->params_size))
        status = rk_check_params(actor, opts->params, opts->params_size);
    if (!status)
        status = choose_spreader(actor, opts);
    if (!status)
        status = choose_blocks(actor, opts);
    if (!status)
        status = make_room_to_publish(actor, actor->id + 1);
    if (!status)
        status = rk_actor_add_members(actor, opts);
    return status ? status : start_timer(actor, opts);
}

static int spawn(rk_runtime *runtime, const char *type_name, const rk_actor_opts *opts,
                 rk_actor **spawned)
{
    uint32_t type;
    int status = find_type(runtime, type_name, &type);
    if (status)
        return status;
    if (runtime->actor_count == RK_MAX_ACTORS)
        return rk_fail(-E2BIG, "a runtime holds at most %d actors, stopped ones included",
                       RK_MAX_ACTORS);
    rk_actor *actor = rk_alloc_lines(sizeof *actor + opts->shards * sizeof *actor->members);
    if (!actor)
        return -ENOMEM;
    actor->runtime = runtime;
    actor->type = &runtime->setup.types[type];
    actor->id = runtime->actor_count;
    actor->spawned_at = rk_now_ns();
    status = build(actor, opts);
    if (status) {
        rk_actor_free(actor);
        return status;
    }
    *spawned = runtime->actors[runtime->actor_count++] = actor;
    return 0;
}

int rk_spawn(rk_runtime *runtime, const char *type, const rk_actor_opts *given, rk_actor **actor)
{
    rk_actor_opts opts;
    int status = rk_read_options(&opts, sizeof opts, given, "rk_actor_opts");
    if (!status)
        status = check_options(&opts);
    if (!status)
        status = rk_graph_begin_change(runtime);
    if (status)
        return status;
    opts.shards = RK_MAX(opts.shards, 1);
    status = spawn(runtime, type, &opts, actor);
    rk_graph_end_change(runtime);
    return status;
}

int rk_find(rk_runtime *runtime, const char *name, rk_actor **actor)
{
    int status = rk_check_name(name, "actor");
    if (!status)
        status = rk_graph_lock(runtime);
    if (status)
        return status;
    *actor = find_actor(runtime, name);
    rk_graph_unlock(runtime);
    return *actor ? 0 : rk_fail(-ENOENT, "this runtime has no actor named '%s'", name);
}
