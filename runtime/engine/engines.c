#include "engine/engines.h"

#include <stdio.h>

#include "base/error.h"
#include "engine/kinds.h"

static int open_engine(struct rk_engines *engines, const struct rk_engine_kind *kind,
                       const struct rk_engine_setup *setup)
{
    struct rk_engine *engine;
    int status = kind->open(setup, &engine);
    engines->has_stuck_thread |= status == -ETIMEDOUT;
    if (status)
        return status;
    engine->index = engines->count;
    engines->all[engines->count++] = engine;
    return 0;
}

int rk_engines_open_host(struct rk_engines *engines, const struct rk_engine_setup *setup)
{
    return open_engine(engines, rk_engine_kinds, setup);
}

int rk_engines_open_devices(struct rk_engines *engines, const struct rk_engine_setup *setup)
{
    const rk_backend wanted = setup->opts.backend;
    for (const struct rk_engine_kind *kind = rk_engine_kinds; kind->name; kind++) {
        if (!kind->is_on_device || (wanted != RK_BACKEND_AUTO && wanted != kind->backend))
            continue;
        int status = open_engine(engines, kind, setup);
        if (status == -EPROTO) /* a broken build, which falling back would hide */
            return status;
        if (status && wanted == kind->backend)
            return rk_fail(-ENODEV, "the %s back end cannot start: %s", kind->title,
                           rk_last_error());
        if (status)
            snprintf(engines->why_no_device, sizeof engines->why_no_device, "%s", rk_last_error());
    }
    return 0;
}

int rk_engines_close(struct rk_engines *engines, struct rk_patience patience)
{
    int status = 0;
    while (engines->count) {
        struct rk_engine *engine = engines->all[--engines->count];
        int closed = engine->ops->close(engine, patience);
        status = closed ? closed : status;
    }
    return status;
}

struct rk_engine *rk_engines_preferred(const struct rk_engines *engines)
{
    RK_EACH_ENGINE(engine, engines)
        if (rk_engine_is_device(engine) && !rk_engine_loss(engine))
            return engine;
    return rk_engines_host(engines);
}

int rk_engines_find(const struct rk_engines *engines, rk_backend backend, const char *name,
                    struct rk_engine **found)
{
    const char *why = *engines->why_no_device ? engines->why_no_device
                                              : "the runtime was opened with RK_BACKEND_SIMD";
    RK_EACH_ENGINE(engine, engines)
        if (engine->backend == backend && !(why = rk_engine_loss(engine))) {
            *found = engine;
            return 0;
        }
    return rk_fail(-ENODEV, "actor '%s' asks for the GPU, but %s", name, why);
}

const char *rk_engines_loss(const struct rk_engines *engines)
{
    RK_EACH_ENGINE(engine, engines)
        if (rk_engine_loss(engine))
            return engine->loss;
    return NULL;
}

bool rk_engines_need_takeover(const struct rk_engines *engines)
{
    RK_EACH_ENGINE(engine, engines)
        if (rk_engine_loss(engine) && !engine->taken_over)
            return true;
    return false;
}

int rk_engines_allocate(const struct rk_engines *engines, size_t bytes, enum rk_memory_use use,
                        struct rk_memory *memory)
{
    struct rk_engine *host = rk_engines_host(engines), *engine = rk_engines_preferred(engines);
    if (use == RK_FOR_HOST || (use == RK_FOR_DEVICE_LATER && engine->pins_host_memory))
        engine = host;
    int status = engine->ops->allocate(engine, bytes, true, memory);
    return status && rk_engine_loss(engine) ? host->ops->allocate(host, bytes, true, memory)
                                            : status;
}

/* A lost device addresses nothing any more, and its actors go on from the host's addresses. */
int rk_memory_expose(struct rk_memory *memory, struct rk_engine *engine)
{
    if (!memory->bytes || !rk_engine_is_device(engine) || memory->owner == engine ||
        memory->pinned_by || rk_engine_loss(engine))
        return 0;
    if (!engine->pins_host_memory)
        return rk_fail(-EOPNOTSUPP,
                       "the driver of %s will not pin memory that another process shares; run "
                       "the actor on SIMD workers",
                       engine->facts.title);
    int status = engine->ops->pin(engine, memory);
    if (!status)
        memory->pinned_by = engine;
    return rk_engine_loss(engine) ? 0 : status;
}

bool rk_memory_unpin(struct rk_memory *memory)
{
    return !memory->pinned_by || !memory->pinned_by->ops->unpin(memory->pinned_by, memory);
}

void rk_memory_free(struct rk_memory *memory)
{
    if (memory->owner && rk_memory_unpin(memory))
        memory->owner->ops->deallocate(memory->owner, memory);
    *memory = (struct rk_memory){ 0 };
}
