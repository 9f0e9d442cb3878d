#include "engine/process.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/fork.h"
#include "engine/kinds.h"

enum { BACKENDS = RK_BACKEND_OPENCL + 1 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct rk_engine *everyone;
static unsigned first_generation; /* plus one, once any runtime has tried a GPU */
static rk_backend last_backend;

static bool was_forked_since(void)
{
    unsigned first = rk_load_relaxed(&first_generation); /* a child has no other thread yet */
    return first && first != rk_fork_generation + 1;
}

/* A driver's own exit handlers must find no kernel running and no thread inside it. */
static void stop_every_kernel(void)
{
    struct rk_patience patience = rk_patience_of(RK_SECOND);
    if (was_forked_since())
        return;
    pthread_mutex_lock(&lock);
    for (struct rk_engine *engine = everyone; engine; engine = engine->in_process.next) {
        (void)engine->ops->quiesce(engine, patience); /* the process ends either way */
        engine->ops->lose_to_exit(engine, "the process is exiting; call rk_close() before exit()");
    }
    pthread_mutex_unlock(&lock);
}

int rk_process_watch_exit(rk_backend backend)
{
    static bool watching[BACKENDS];
    pthread_mutex_lock(&lock);
    watching[backend] = watching[backend] || !atexit(stop_every_kernel);
    int status = watching[backend] ? 0 : rk_fail(-ENOMEM, "out of memory for an exit handler");
    pthread_mutex_unlock(&lock);
    return status;
}

int rk_process_use_driver(rk_backend backend)
{
    if (was_forked_since())
        return rk_fail(-ENODEV,
                       "this process was forked after %s had started; exec first to use a GPU",
                       rk_engine_kind_of(rk_load_relaxed(&last_backend))->title);
    rk_store_relaxed(&last_backend, backend); /* these two matter only after a fork */
    rk_store_relaxed(&first_generation, rk_fork_generation + 1);
    return 0;
}

int rk_process_add_engine(struct rk_engine *engine, const rk_runtime_opts *opts)
{
    int status = 0;
    pthread_mutex_lock(&lock);
    for (const struct rk_engine *other = everyone; other; other = other->in_process.next) {
        const rk_runtime_opts *theirs = other->in_process.opts;
        if (other->backend == engine->backend && other->ordinal == engine->ordinal &&
            (theirs->residency == RK_RESIDENT || opts->residency == RK_RESIDENT))
            status = rk_fail(-EBUSY,
                             "runtime '%s' of this process uses GPU %u too, and a resident kernel "
                             "would keep the other off it; lease both, or use one runtime",
                             theirs->name, engine->ordinal);
    }
    if (!status) {
        engine->in_process.opts = opts;
        engine->in_process.next = everyone;
        everyone = engine;
    }
    pthread_mutex_unlock(&lock);
    return status;
}

void rk_process_remove_engine(struct rk_engine *engine)
{
    if (!engine->in_process.opts)
        return;
    pthread_mutex_lock(&lock);
    struct rk_engine **place = &everyone;
    while (*place != engine)
        place = &(*place)->in_process.next;
    *place = engine->in_process.next;
    pthread_mutex_unlock(&lock);
}
