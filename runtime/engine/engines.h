/* A runtime's engines. The first runs on the host, and takes over from any that is lost. */
#ifndef RK_ENGINE_ENGINES_H
#define RK_ENGINE_ENGINES_H

#include "engine/engine.h"
#include "engine/names.h"

enum { RK_MOST_ENGINES = 32 };

/* Engines are only ever added, so reading it needs no lock. */
struct rk_engines {
    struct rk_engine *all[RK_MOST_ENGINES];
    uint32_t count;
    char why_no_device[RK_TEXT_SIZE]; /* why those that were tried did not open, or "" */
    bool has_stuck_thread;            /* it may still read the setup, which must never be freed */
};

/* A bit for each engine, by its index. */
typedef uint32_t rk_engine_set;
#define RK_ALL_ENGINES UINT32_MAX

static inline rk_engine_set rk_engine_bit(const struct rk_engine *engine)
{
    return UINT32_C(1) << engine->index;
}

static inline uint32_t rk_engines_count(const struct rk_engines *engines)
{
    return rk_load_acquire(&engines->count); /* pairs with the release in rk_engines_add() */
}

#define RK_EACH_ENGINE(engine, engines)                                                       \
    for (struct rk_engine *const *engine##_at = (engines)->all, *engine;                      \
         engine##_at < (engines)->all + rk_engines_count(engines) && (engine = *engine##_at); \
         engine##_at++)

/* `engines` starts zeroed. The second opens the default device: the first that can start of those
 * that the setup's back end stands for. If none can and the program did not insist, it says why in
 * `why_no_device` and returns 0. */
int rk_engines_open_host(struct rk_engines *engines, const struct rk_engine_setup *setup);
int rk_engines_open_default(struct rk_engines *engines, const struct rk_engine_setup *setup);

/* For a device that is named later, by one thread at a time. The first leaves `*opened` NULL if the
 * device is open already. What it opens is quiesced, and goes to the second or else to its `close`.
 */
int rk_engines_open_named(struct rk_engines *engines, const struct rk_engine_setup *setup,
                          struct rk_device_name name, struct rk_engine **opened);
void rk_engines_add(struct rk_engines *engines, struct rk_engine *engine);

/* They are quiesced, and have no executors. After an error the setup must never be freed. */
int rk_engines_close(struct rk_engines *engines, struct rk_patience patience);

static inline struct rk_engine *rk_engines_host(const struct rk_engines *engines)
{
    return engines->all[0];
}

/* The device that opened with the runtime, lost or not; or NULL. */
static inline struct rk_engine *rk_engines_default(const struct rk_engines *engines)
{
    return rk_engines_count(engines) > 1 && engines->all[1]->is_default ? engines->all[1] : NULL;
}

/* Where actors run unless they choose: the default device unless it is lost, or else the host. */
struct rk_engine *rk_engines_preferred(const struct rk_engines *engines);

/* The engine of that name, or NULL if it is not open. Of several, one that is not lost. */
struct rk_engine *rk_engines_find(const struct rk_engines *engines, struct rk_device_name name);

/* Says why each lost engine is lost. False if none is, and then it leaves `text` alone. */
bool rk_engines_describe_losses(const struct rk_engines *engines, char text[RK_TEXT_SIZE]);

/* With the graph's lock: whether an engine is lost, and has not been taken over yet. */
bool rk_engines_need_takeover(const struct rk_engines *engines);

/* The engine that gives host memory for handlers on `user`, which may later move to any other.
 * Pinning interrupts a kernel, so where the driver allows, it is put off until a device needs the
 * memory. */
struct rk_engine *rk_engines_provider(const struct rk_engines *engines, struct rk_engine *user);

/* Zeroed host memory from that engine, or from the host if that is lost or `user` is NULL. Any
 * other device needs rk_memory_expose() first. */
int rk_engines_allocate(const struct rk_engines *engines, size_t bytes, struct rk_engine *user,
                        struct rk_memory *memory);

#endif
