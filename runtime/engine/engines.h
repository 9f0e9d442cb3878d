/* A runtime's engines. The first runs on the host, and takes over from any that is lost. */
#ifndef RK_ENGINE_ENGINES_H
#define RK_ENGINE_ENGINES_H

#include "engine/engine.h"

enum { RK_MOST_ENGINES = 8 };

/* It does not change once the runtime is open, so reading it needs no lock. */
struct rk_engines {
    struct rk_engine *all[RK_MOST_ENGINES];
    uint32_t count;
    char why_no_device[RK_TEXT_SIZE]; /* if one was wanted, or else "" */
    bool has_stuck_thread;            /* it may still read the setup, which must never be freed */
};

/* A bit for each engine, by its index. */
typedef uint32_t rk_engine_set;
#define RK_ALL_ENGINES UINT32_MAX

static inline rk_engine_set rk_engine_bit(const struct rk_engine *engine)
{
    return UINT32_C(1) << engine->index;
}

#define RK_EACH_ENGINE(engine, engines)                                              \
    for (struct rk_engine *const *engine##_at = (engines)->all, *engine;             \
         engine##_at < (engines)->all + (engines)->count && (engine = *engine##_at); \
         engine##_at++)

/* `engines` starts zeroed. The second opens the devices that the setup's back end stands for. If
 * none can start and the program did not insist, it says why in `why_no_device` and returns 0. */
int rk_engines_open_host(struct rk_engines *engines, const struct rk_engine_setup *setup);
int rk_engines_open_devices(struct rk_engines *engines, const struct rk_engine_setup *setup);

/* They are quiesced, and have no executors. After an error the setup must never be freed. */
int rk_engines_close(struct rk_engines *engines, struct rk_patience patience);

static inline struct rk_engine *rk_engines_host(const struct rk_engines *engines)
{
    return engines->all[0];
}

/* The first engine on a device, lost or not; or NULL. */
static inline struct rk_engine *rk_engines_device(const struct rk_engines *engines)
{
    return engines->count > 1 ? engines->all[1] : NULL;
}

/* Where actors run unless they choose: the first device that is not lost, or else the host. */
struct rk_engine *rk_engines_preferred(const struct rk_engines *engines);

/* The engine of that kind, for the actor `name`. -ENODEV says why there is none that works. */
int rk_engines_find(const struct rk_engines *engines, rk_backend backend, const char *name,
                    struct rk_engine **found);

/* Why the first lost engine is lost, or NULL. */
const char *rk_engines_loss(const struct rk_engines *engines);

/* With the graph's lock: whether an engine is lost, and has not been taken over yet. */
bool rk_engines_need_takeover(const struct rk_engines *engines);

/* Pinning memory interrupts a kernel, so it is put off until a device needs the memory. */
enum rk_memory_use {
    RK_FOR_HOST,
    RK_FOR_DEVICE,      /* as well, unless it is lost */
    RK_FOR_DEVICE_LATER /* after rk_memory_expose() */
};

/* Zeroed host memory. */
int rk_engines_allocate(const struct rk_engines *engines, size_t bytes, enum rk_memory_use use,
                        struct rk_memory *memory);

#endif
