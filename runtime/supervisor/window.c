/* Spawning the actors of a window; device/window.h says what each does. */
#include <stdio.h>

#include "device/window_shape.h"
#include "engine/types.h"
#include "graph/roster.h"

/* A gap window's result waits for the end of a cell, so shorter cells make it come sooner. */
enum { CELLS_IN_GAP = 8 };

enum stage { OUT, CELLS, IN, STAGES };

struct building {
    rk_runtime *runtime;
    const struct rk_type *types[STAGES]; /* that of CELLS only for a gap window */
    rk_actor *actors[STAGES];
    rk_actor_opts opts;
    rk_window_shape shape;
};

static const struct rk_type *find_stage(const rk_runtime *runtime, const char *type,
                                        const char *suffix)
{
    const size_t length = strlen(type);
    for (uint32_t at = 0; at < runtime->setup.module->type_count; at++) {
        const char *name = runtime->setup.types[at].name;
        if (!strncmp(name, type, length) && !strcmp(name + length, suffix))
            return &runtime->setup.types[at];
    }
    return NULL;
}

static int find_stages(struct building *building, const char *type)
{
    const struct rk_type *in = building->types[IN] = find_stage(building->runtime, type, "_in");
    const struct rk_type *out = building->types[OUT] = find_stage(building->runtime, type, "");
    const bool is_window = in && out && rk_type_assigns_windows(in);
    const bool has_gap = is_window && strcmp(in->out[0].name, out->in[0].name) != 0;
    building->types[CELLS] = has_gap ? find_stage(building->runtime, type, "_cells") : NULL;
    if (is_window && (!has_gap || building->types[CELLS]))
        return 0;
    return rk_fail(-ENOENT,
                   "module '%s' has no window '%.60s'; RK_MODULE has to list that type, "
                   "%.60s_in and, for a gap window, %.60s_cells",
                   building->runtime->setup.module->name, type, type, type);
}

static int choose_shape(struct building *building, const rk_window_opts *opts)
{
    const int64_t longest = INT64_MAX / 4, size = opts->size_ns;
    const int64_t slide = opts->slide_ns ? opts->slide_ns : size;
    const uint32_t most = building->types[IN]->traits.max_outputs;
    const int64_t cell = RK_MAX(size / CELLS_IN_GAP, 1);
    if (opts->flags & ~(uint64_t)(RK_WINDOW_LATE_TO_PORT | RK_WINDOW_ALL_KEYS))
        return rk_fail(-EINVAL, "rk_window_opts has an unknown flag");
    if (size <= 0 || size > longest)
        return rk_fail(-EINVAL, "a window's size_ns is from 1 to %lld, not %lld",
                       (long long)longest, (long long)size);
    if (slide <= 0 || slide > size || opts->offset_ns < 0 || opts->offset_ns >= slide)
        return rk_fail(-EINVAL, "a window's slide_ns is from 1 to its size_ns, and its offset_ns "
                                "from 0 to less than the slide");
    if (building->types[CELLS] && (slide != size || opts->offset_ns))
        return rk_fail(-EINVAL, "a gap window has no slide_ns and no offset_ns");
    if ((size - 1) / slide + 1 > most)
        return rk_fail(-EINVAL,
                       "a message would be in %lld windows at once, and type '%s' allows %u; "
                       "declare it with RK_SLIDING_WINDOW and a larger overlap",
                       (long long)((size - 1) / slide + 1), building->types[OUT]->name, most);
    building->shape = building->types[CELLS] ? (rk_window_shape){ cell, cell, .gap = size }
                                             : (rk_window_shape){ size, slide, opts->offset_ns };
    building->shape.sends_late_to_port = (opts->flags & RK_WINDOW_LATE_TO_PORT) != 0;
    building->shape.has_one_key = (opts->flags & RK_WINDOW_ALL_KEYS) != 0;
    return 0;
}

static int check_actor_options(const rk_actor_opts *opts)
{
    if (opts->spread <= RK_SPREAD_HASH && (!opts->tick_ns || opts->tick_ns == RK_FOREVER) &&
        !opts->key_ttl_ns && opts->when_full != RK_TABLE_EVICT && !opts->buffer_count)
        return 0;
    return rk_fail(-EINVAL, "a window's actors take no spread, tick_ns, key_ttl_ns, eviction or "
                            "buffers");
}

/* Only the actor that accumulates has several shards. The others do little for each message, and
 * each pair of shards would need a ring. They run on the first of its devices. */
static int spawn_stage(struct building *building, enum stage stage, const char *name)
{
    rk_actor_opts opts = building->opts;
    const char *devices = opts.device;
    char first_device[RK_NAME_SIZE];
    opts.name = name;
    if (stage == IN)
        opts = (rk_actor_opts){ .size = sizeof opts,
                                .name = name,
                                .params = &building->shape,
                                .params_size = sizeof building->shape,
                                .backend = opts.backend,
                                .on_error = opts.on_error,
                                .dead_letters = opts.dead_letters };
    else if (stage == OUT && building->types[CELLS])
        opts.shards = 1;
    if (devices && opts.shards != building->opts.shards) {
        snprintf(first_device, sizeof first_device, "%.*s", (int)strcspn(devices, ","), devices);
        devices = first_device;
    }
    opts.device = devices;
    return rk_spawn(building->runtime, building->types[stage]->name, &opts,
                    &building->actors[stage]);
}

/* Spawns the actor of `stage`, named after the last one, and connects it to `reader`. */
static int add_feeder(struct building *building, enum stage stage, enum stage reader)
{
    RK_PINNED rk_actor *out = NULL;
    char name[2 * RK_NAME_SIZE];
    int status = rk_actor_pin(building->actors[OUT], &out);
    if (status)
        return status;
    snprintf(name, sizeof name, "%s-%s", out->name, stage == IN ? "in" : "cells");
    status = spawn_stage(building, stage, name);
    return status ? status : rk_connect(building->actors[stage], building->actors[reader], NULL);
}

static int build(struct building *building)
{
    const bool has_cells = building->types[CELLS];
    int status = spawn_stage(building, OUT, building->opts.name);
    if (!status && has_cells)
        status = add_feeder(building, CELLS, OUT);
    if (!status)
        status = add_feeder(building, IN, has_cells ? CELLS : OUT);
    if (!status)
        return 0;
    char cause[2 * RK_TEXT_SIZE];
    snprintf(cause, sizeof cause, "%s", rk_last_error());
    for (int stage = 0; stage < STAGES; stage++)
        if (building->actors[stage])
            (void)rk_stop(building->actors[stage]); /* the first error is the one to tell */
    return rk_fail(status, "%s", cause);
}

int rk_spawn_window(rk_runtime *runtime, const char *type, const rk_window_opts *given,
                    rk_actor **in, rk_actor **out)
{
    struct building building = { runtime };
    rk_window_opts opts;
    int status = rk_graph_check(runtime);
    if (!status)
        status = rk_read_options(&opts, sizeof opts, given, "rk_window_opts");
    if (!status)
        status = rk_read_options(&building.opts, sizeof building.opts, opts.actor, "rk_actor_opts");
    building.opts.size = sizeof building.opts;
    if (!status)
        status = check_actor_options(&building.opts);
    if (!status)
        status = find_stages(&building, type ? type : "");
    if (!status)
        status = choose_shape(&building, &opts);
    if (!status)
        status = build(&building);
    if (status)
        return status;
    *in = building.actors[IN];
    *out = building.actors[OUT];
    return 0;
}
