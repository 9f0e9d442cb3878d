#include "graph/roster.h"
#include "graph/change.h"

/* From its lowest bits up, a handle has the actor's index, its runtime's, and a serial number. */
enum { ID_BITS = 12, RUNTIME_BITS = 12 };
static_assert(RK_MAX_ACTORS <= 1 << ID_BITS && RK_MAX_RUNTIMES <= 1 << RUNTIME_BITS, "they fit");

static rk_runtime *runtimes[1 << RUNTIME_BITS];
static uintptr_t serial;

int rk_roster_open(rk_runtime *runtime)
{
    runtime->roster.lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    for (uint32_t at = 0; at < RK_MAX_RUNTIMES; at++) {
        rk_runtime *none = NULL;
        runtime->roster.place = at;
        /* Pairs with the acquire in rk_actor_pin(). */
        if (__atomic_compare_exchange_n(&runtimes[at], &none, runtime, false, __ATOMIC_RELEASE,
                                        __ATOMIC_RELAXED))
            return 0;
    }
    return rk_fail(-EMFILE, "a process has at most %d runtimes open", RK_MAX_RUNTIMES);
}

void rk_roster_close(rk_runtime *runtime)
{
    /* Relaxed: nobody may use the runtime's handles any more. */
    (void)__atomic_compare_exchange_n(&runtimes[runtime->roster.place], &runtime, NULL, false,
                                      __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}

void rk_roster_enter(rk_actor *actor)
{
    rk_runtime *runtime = actor->runtime;
    uintptr_t number = __atomic_add_fetch(&serial, 1, __ATOMIC_RELAXED); /* only counted */
    actor->handle =
        (rk_actor *)((number << RUNTIME_BITS | runtime->roster.place) << ID_BITS | actor->id);
    pthread_mutex_lock(&runtime->roster.lock);
    runtime->actors[actor->id] = actor;
    pthread_mutex_unlock(&runtime->roster.lock);
    runtime->actor_count += actor->id == runtime->actor_count;
}

bool rk_roster_withdraw(rk_actor *actor)
{
    pthread_mutex_lock(&actor->runtime->roster.lock);
    bool is_withdrawn = actor->is_withdrawn = !actor->pins;
    pthread_mutex_unlock(&actor->runtime->roster.lock);
    return is_withdrawn;
}

/* Without `handle`, any actor in that place will do. */
static int pin(rk_runtime *runtime, uint32_t id, const rk_actor *handle, rk_actor **pinned)
{
    pthread_mutex_lock(&runtime->roster.lock);
    rk_actor *actor = runtime->actors[id];
    bool is_there = actor && !actor->is_withdrawn && (!handle || actor->handle == handle);
    if (is_there) {
        actor->pins++;
        *pinned = actor;
    }
    pthread_mutex_unlock(&runtime->roster.lock);
    if (is_there)
        return 0;
    return rk_fail(-EPIPE,
                   "the actor was stopped, and has been freed, as %d more were stopped later",
                   RK_STOPPED_KEPT);
}

int rk_actor_pin(const rk_actor *handle, rk_actor **actor)
{
    uintptr_t bits = (uintptr_t)handle;
    if (!handle)
        return rk_fail(-EINVAL, "the actor's handle is NULL");
    /* Pairs with the release in rk_roster_open(). */
    rk_runtime *runtime = rk_load_acquire(&runtimes[(bits >> ID_BITS) % (1 << RUNTIME_BITS)]);
    if (!runtime)
        return rk_fail(-EINVAL, "the actor's runtime has been closed");
    int status = rk_graph_check(runtime);
    return status ? status : pin(runtime, bits % RK_MAX_ACTORS, handle, actor);
}

int rk_actor_pin_index(rk_runtime *runtime, uint32_t id, rk_actor **actor)
{
    return pin(runtime, id, NULL, actor);
}

void rk_actor_unpin(rk_actor **actor)
{
    if (!*actor)
        return;
    rk_runtime *runtime = (*actor)->runtime;
    pthread_mutex_lock(&runtime->roster.lock);
    (*actor)->pins--;
    pthread_mutex_unlock(&runtime->roster.lock);
    *actor = NULL;
}

int rk_actor_lock(const rk_actor *handle, rk_actor **actor)
{
    int status = rk_actor_pin(handle, actor);
    return status ? status : rk_graph_lock((*actor)->runtime);
}

int rk_actor_begin_change(const rk_actor *handle, rk_actor **actor)
{
    int status = rk_actor_pin(handle, actor);
    return status ? status : rk_change_actor(*actor, rk_engine_of);
}
