#include "engine/engines.h"

#include <stdio.h>

#include "base/error.h"

static int open_engine(struct rk_engines *engines, const struct rk_engine_setup *setup,
                       struct rk_device_name name, struct rk_engine **opened)
{
    int status = name.kind->open(setup, name.ordinal, opened);
    engines->has_stuck_thread |= status == -ETIMEDOUT;
    if (status)
        return status;
    (*opened)->index = engines->count;
    name.ordinal = (*opened)->ordinal;
    rk_device_name_write(name, (*opened)->name);
    return 0;
}

void rk_engines_add(struct rk_engines *engines, struct rk_engine *engine)
{
    engines->all[engine->index] = engine;
    rk_store_release(&engines->count, engine->index + 1); /* pairs with rk_engines_count() */
}

int rk_engines_open_host(struct rk_engines *engines, const struct rk_engine_setup *setup)
{
    struct rk_engine *engine;
    int status = open_engine(engines, setup, (struct rk_device_name){ rk_engine_kinds }, &engine);
    if (!status)
        rk_engines_add(engines, engine);
    return status;
}

/* Two reasons share the room. */
static void add_reason(char reasons[RK_TEXT_SIZE], const char *reason)
{
    const size_t kept = RK_MIN(strlen(reasons), RK_TEXT_SIZE / 3);
    snprintf(reasons + kept, RK_TEXT_SIZE - kept, "%s%s", kept ? "; and " : "", reason);
}

int rk_engines_open_default(struct rk_engines *engines, const struct rk_engine_setup *setup)
{
    const rk_backend wanted = setup->opts.backend;
    for (const struct rk_engine_kind *kind = rk_engine_kinds; kind->name; kind++) {
        struct rk_engine *engine;
        if (!kind->is_on_device || (wanted != RK_BACKEND_AUTO && wanted != kind->backend))
            continue;
        const bool finds_gpu = wanted == RK_BACKEND_AUTO && kind->finds_gpu;
        const struct rk_device_name name = { kind,
                                             finds_gpu ? RK_ANY_ORDINAL : setup->opts.device };
        int status = open_engine(engines, setup, name, &engine);
        if (!status) {
            engine->is_default = true;
            rk_engines_add(engines, engine);
            return 0;
        }
        if (status == -EPROTO) /* a broken build, which falling back would hide */
            return status;
        if (wanted == kind->backend)
            return rk_fail(-ENODEV, "the %s back end cannot start: %s", kind->title,
                           rk_last_error());
        if (!finds_gpu || status != -ENXIO)
            add_reason(engines->why_no_device, rk_last_error());
    }
    return 0;
}

static int check_may_open(const struct rk_engines *engines, const struct rk_engine_setup *setup,
                          const struct rk_engine_kind *kind)
{
    if (setup->opts.backend == RK_BACKEND_SIMD)
        return rk_fail(-ENODEV, "the runtime was opened with RK_BACKEND_SIMD");
    if (kind->has_own_memory && !rk_engine_is_device(rk_engines_default(engines)))
        return rk_fail(-ENODEV,
                       "a runtime that has opened without %s cannot take it up later, as the rings "
                       "of its senders and receivers are not fit for that%s%s",
                       kind->title, *engines->why_no_device ? ": " : "", engines->why_no_device);
    if (engines->count == RK_MOST_ENGINES)
        return rk_fail(-ENODEV, "a runtime has at most %d devices", RK_MOST_ENGINES - 1);
    return 0;
}

int rk_engines_open_named(struct rk_engines *engines, const struct rk_engine_setup *setup,
                          struct rk_device_name name, struct rk_engine **opened)
{
    *opened = NULL;
    if (rk_engines_find(engines, name))
        return 0;
    name.ordinal = name.ordinal == RK_ANY_ORDINAL ? 0 : name.ordinal;
    int status = check_may_open(engines, setup, name.kind);
    return status ? status : open_engine(engines, setup, name, opened);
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
    struct rk_engine *device = rk_engines_default(engines);
    return device && !rk_engine_loss(device) ? device : rk_engines_host(engines);
}

struct rk_engine *rk_engines_find(const struct rk_engines *engines, struct rk_device_name name)
{
    struct rk_engine *found = NULL;
    RK_EACH_ENGINE(engine, engines)
        if (engine->backend == name.kind->backend &&
            (name.ordinal == RK_ANY_ORDINAL || name.ordinal == engine->ordinal) &&
            (!found || rk_engine_loss(found)))
            found = engine;
    return found;
}

/* Each gets an equal share of the room, so that one long cause hides no other. */
bool rk_engines_describe_losses(const struct rk_engines *engines, char text[RK_TEXT_SIZE])
{
    const char *losses[RK_MOST_ENGINES];
    int count = 0, used = 0;
    RK_EACH_ENGINE(engine, engines)
        if ((losses[count] = rk_engine_loss(engine)))
            count++;
    for (int at = 0; at < count; at++)
        used += snprintf(text + used, (size_t)(RK_TEXT_SIZE - used), "%s%.*s", at ? "; " : "",
                         (RK_TEXT_SIZE + 1) / count - 2, losses[at]);
    return count;
}

bool rk_engines_need_takeover(const struct rk_engines *engines)
{
    RK_EACH_ENGINE(engine, engines)
        if (rk_engine_loss(engine) && !engine->taken_over)
            return true;
    return false;
}

struct rk_engine *rk_engines_provider(const struct rk_engines *engines, struct rk_engine *user)
{
    if (rk_engine_is_device(user) && !rk_engine_loss(user))
        return user;
    RK_EACH_ENGINE(engine, engines)
        if (rk_engine_is_device(engine) && !rk_engine_loss(engine) && !engine->pins_host_memory)
            return engine;
    return rk_engines_host(engines);
}

int rk_engines_allocate(const struct rk_engines *engines, size_t bytes, struct rk_engine *user,
                        struct rk_memory *memory)
{
    struct rk_engine *host = rk_engines_host(engines);
    struct rk_engine *engine = user ? rk_engines_provider(engines, user) : host;
    int status = engine->ops->allocate(engine, bytes, true, memory);
    return status && rk_engine_loss(engine) ? host->ops->allocate(host, bytes, true, memory)
                                            : status;
}

/* A lost device addresses nothing any more, and its actors go on from the host's addresses. */
int rk_memory_expose(struct rk_memory *memory, struct rk_engine *engine)
{
    if (!memory->bytes || !rk_engine_is_device(engine) || rk_engine_is_device(memory->owner) ||
        memory->pinned_by || rk_engine_loss(engine))
        return 0;
    if (!engine->pins_host_memory)
        return rk_fail(-EOPNOTSUPP,
                       "the driver of %s will not pin memory that another process shares, or that "
                       "dates from a failover; run the actor on SIMD workers",
                       engine->facts.title);
    int status = engine->ops->pin(engine, memory);
    if (!status)
        memory->pinned_by = engine;
    return rk_engine_loss(engine) ? 0 : status;
}

bool rk_memory_unpin(struct rk_memory *memory)
{
    struct rk_engine *giver = memory->pinned_by ? memory->pinned_by : memory->owner;
    if (memory->is_stranded && giver)
        giver->has_stranded_memory = true;
    return !memory->is_stranded && (!memory->pinned_by || !giver->ops->unpin(giver, memory));
}

void rk_memory_free(struct rk_memory *memory)
{
    if (memory->owner && rk_memory_unpin(memory))
        memory->owner->ops->deallocate(memory->owner, memory);
    *memory = (struct rk_memory){ 0 };
}
