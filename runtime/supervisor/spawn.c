/* Making actors and finding them again. */
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/pages.h"
#include "endpoint/losses.h"
#include "engine/kinds.h"
#include "engine/types.h"
#include "graph/change.h"
#include "graph/devices.h"
#include "graph/link.h"
#include "graph/roster.h"
#include "graph/shard_memory.h"
#include "recovery/recovery.h"
#include "stats/history.h"
#include "supervisor/spawn.h"
#include "supervisor/stopped.h"

/* Lanes take their turns in runs, so that a shard's batches stay worth having. */
enum { LANE_RUN_SHIFT = 5, TICKS_PER_TTL = 4 };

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
    for (uint32_t id = 0; id < actor->runtime->actor_count; id++)
        number += actor->runtime->actors[id]->type == actor->type;
    do
        snprintf(actor->name, sizeof actor->name, number == 1 ? "%.50s" : "%.50s-%u",
                 actor->type->name, number);
    while (number++, find_actor(actor->runtime, actor->name));
    return 0;
}

static int take_buffers(rk_actor *actor, const rk_actor_opts *opts)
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
    rk_spread spread = opts->spread ? opts->spread : RK_SPREAD_HASH;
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

static int check_options(const rk_actor_opts *opts)
{
    if (opts->shards > RK_MAX_SHARDS)
        return rk_fail(-E2BIG, "an actor has at most %d shards, not %u", RK_MAX_SHARDS,
                       opts->shards);
    if (!rk_backend_is_known(opts->backend) || (unsigned)opts->spread > RK_SPREAD_ORDERED ||
        (unsigned)opts->when_full > RK_TABLE_EVICT)
        return rk_fail(-EINVAL, "rk_actor_opts has an unknown backend, spread or when_full");
    if (opts->key_ttl_ns < 0 || (opts->tick_ns && opts->tick_ns < RK_MS))
        return rk_fail(-EINVAL, "key_ttl_ns may not be negative, nor tick_ns less than 1 ms");
    return 0;
}

static int64_t choose_tick_period(const rk_actor_opts *opts)
{
    return opts->tick_ns      ? opts->tick_ns
           : opts->key_ttl_ns ? RK_MAX(opts->key_ttl_ns / TICKS_PER_TTL, RK_MS)
                              : RK_FOREVER;
}

static int start_timer(rk_actor *actor)
{
    actor->next_tick = rk_later(actor->spawned_at, actor->tick_ns);
    if (actor->tick_ns == RK_FOREVER)
        return 0;
    rk_waiter_wake(&actor->runtime->wakes_supervisor);
    return rk_link_open(&(struct rk_link_spec){ .to = actor, .capacity = 1, .is_timer = true },
                        &actor->timer);
}

/* An engine may be lost while others quiesce, and then the choice changes. */
static int quiesce_for(rk_actor *actor, const struct rk_device_names *names,
                       struct rk_engine *chosen[RK_MAX_SHARDS])
{
    rk_runtime *runtime = actor->runtime;
    for (;;) {
        rk_engine_set engines = 0;
        int status = rk_actor_choose_engines(actor, names, chosen);
        actor->pinners = 0;
        for (uint32_t at = 0; !status && at < actor->spreader.shards; at++) {
            const struct rk_engine *provider = rk_engines_provider(&runtime->engines, chosen[at]);
            actor->pinners |= rk_engine_is_device(provider) ? rk_engine_bit(provider) : 0;
            engines |= rk_engine_bit(chosen[at]) | actor->pinners;
        }
        if (status || !(engines & ~runtime->change.quiesced) ||
            (status = rk_change_quiesce(runtime, engines)))
            return status;
    }
}

static int build(rk_actor *actor, const rk_actor_opts *opts, struct rk_engine *const *engines)
{
    int status = rk_recovery_add_actor(actor, opts);
    if (!status && opts->params && !opts->params_size)
        status = rk_fail(-EINVAL, "actor '%s' was given params; set params_size to sizeof(%s) too",
                         actor->name, actor->type->params.name);
    if (!status && (opts->params || opts->params_size))
        status =
            rk_check_params(actor->name, &actor->type->params, opts->params, opts->params_size);
    if (!status)
        status = choose_blocks(actor, opts);
    if (!status)
        status = rk_history_open(actor);
    if (!status && !(actor->losses = rk_alloc_lines(sizeof *actor->losses)))
        status = -ENOMEM;
    if (!status)
        status = rk_actor_add_shards(actor, opts, engines);
    return status ? status : start_timer(actor);
}

void rk_actor_free(rk_actor *actor)
{
    rk_actor_remove_shards(actor);
    rk_identities_free(actor);
    rk_history_close(actor);
    free(actor->past_latency);
    free(actor->losses);
    free(actor->recovery);
    free(actor);
}

static int spawn(rk_runtime *runtime, const char *type_name, const rk_actor_opts *opts,
                 const struct rk_device_names *names, rk_actor **spawned)
{
    struct rk_engine *engines[RK_MAX_SHARDS];
    uint32_t type;
    int status = rk_types_find(runtime->setup.module, runtime->setup.types, type_name, &type);
    if (!status)
        status = rk_graph_check_may_grow(runtime);
    if (!status)
        status = rk_change_quiesce(runtime, rk_stopped_engines(runtime));
    if (status)
        return status;
    rk_actor *old = rk_stopped_withdraw(runtime); /* if this spawn fails, the next finds it again */
    if (!old && runtime->actor_count == RK_MAX_ACTORS)
        return rk_fail(-E2BIG,
                       "a runtime holds at most %d actors, with the last %d that were stopped, "
                       "those whose senders or receivers are still open, and failed ones that "
                       "rk_stop() was not called for",
                       RK_MAX_ACTORS, RK_STOPPED_KEPT);
    rk_actor *actor = rk_alloc_lines(sizeof *actor + opts->shards * sizeof *actor->shards);
    if (!actor)
        return -ENOMEM;
    actor->runtime = runtime;
    actor->type = &runtime->setup.types[type];
    actor->id = old ? old->id : runtime->actor_count;
    actor->spawned_at = rk_now_ns();
    actor->tick_ns = choose_tick_period(opts);
    actor->drops_when_full = opts->when_full == RK_TABLE_DROP;
    status = choose_name(actor, opts->name);
    if (!status)
        status = take_buffers(actor, opts);
    if (!status)
        status = choose_spreader(actor, opts);
    if (!status)
        status = quiesce_for(actor, names, engines);
    if (status) {
        free(actor);
        return status;
    }
    status = build(actor, opts, engines);
    if (status) {
        rk_actor_free(actor);
        return status;
    }
    for (uint32_t id = 0; id < runtime->actor_count; id++)
        if (strcmp(runtime->actors[id]->name, actor->name) == 0)
            runtime->actors[id]->recovery->is_replaced = true;
    rk_roster_enter(actor);
    if (old)
        rk_stopped_free(old);
    *spawned = actor->handle;
    return 0;
}

static int open_devices(rk_runtime *runtime, const rk_actor_opts *opts,
                        struct rk_device_names *names)
{
    *names = rk_device_names_of(opts->backend);
    int status = opts->device ? rk_device_names_read(opts->device, names) : 0;
    if (!status)
        status = rk_check_devices_fit(names, opts->shards);
    if (runtime->is_forced_to_host)
        *names = rk_device_names_of(rk_engines_host(&runtime->engines)->backend);
    return status ? status : rk_graph_open_devices(runtime, names);
}

int rk_spawn(rk_runtime *runtime, const char *type, const rk_actor_opts *given, rk_actor **actor)
{
    rk_actor_opts opts;
    struct rk_device_names names;
    int status = rk_read_options(&opts, sizeof opts, given, "rk_actor_opts");
    if (!status)
        status = check_options(&opts);
    if (!status)
        status = rk_graph_check(runtime);
    if (status)
        return status;
    opts.shards = RK_MAX(opts.shards, 1);
    status = open_devices(runtime, &opts, &names);
    if (!status)
        status = rk_change_begin(runtime);
    if (status)
        return status;
    status = spawn(runtime, type, &opts, &names, actor);
    rk_change_end(runtime);
    return status;
}

int rk_find(rk_runtime *runtime, const char *name, rk_actor **actor)
{
    int status = rk_check_name(name, "actor");
    if (!status)
        status = rk_graph_lock(runtime);
    if (status)
        return status;
    const rk_actor *found = find_actor(runtime, name);
    *actor = found ? found->handle : NULL;
    rk_graph_unlock_unchanged(runtime);
    return *actor ? 0 : rk_fail(-ENOENT, "this runtime has no actor named '%s'", name);
}
