/* The kinds of engine that this library has. */
#ifndef RK_ENGINE_KINDS_H
#define RK_ENGINE_KINDS_H

#include <rk/base.h>
#include <stdbool.h>

struct rk_engine;
struct rk_engine_setup;

struct rk_engine_kind {
    rk_backend backend;
    const char *name;  /* as in RK_BACKEND and in statistics */
    const char *title; /* for sentences */
    bool is_on_device; /* see rk_engine_is_accelerator() */
    /* After -ETIMEDOUT a thread is stuck in a driver, and `setup` must never be freed. */
    int (*open)(const struct rk_engine_setup *setup, uint32_t ordinal, struct rk_engine **engine);
    bool has_own_memory; /* see rk_engine_is_device() */
    /* Not all of its devices are GPUs. For RK_ANY_ORDINAL it opens one that is, or gives -ENXIO. */
    bool finds_gpu;
};

/* The host's comes first, and the others in order of preference. The last has no name. */
extern const struct rk_engine_kind rk_engine_kinds[];

/* NULL for RK_BACKEND_AUTO, and for a value that this library does not know. */
const struct rk_engine_kind *rk_engine_kind_of(rk_backend backend);

static inline bool rk_backend_is_known(rk_backend backend)
{
    return backend == RK_BACKEND_AUTO || rk_engine_kind_of(backend);
}

static inline bool rk_backend_is_device(rk_backend backend)
{
    const struct rk_engine_kind *kind = rk_engine_kind_of(backend);
    return kind && kind->is_on_device;
}

#endif
