/* The runtimes of this process that use a GPU. */
#include <stdlib.h>

#include "base/clock.h"
#include "base/fork.h"
#include "engine/cuda/cuda.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct rk_cuda *everyone;
static unsigned first_generation; /* plus one, once any runtime has tried a GPU */

static bool was_forked_since(void)
{
    unsigned first = rk_load_relaxed(&first_generation); /* a child has no other thread yet */
    return first && first != rk_fork_generation + 1;
}

/* The driver's own exit handlers must find no kernel running and no thread inside CUDA. */
static void stop_every_kernel(void)
{
    struct rk_patience patience = rk_patience_of(RK_SECOND);
    if (was_forked_since())
        return;
    pthread_mutex_lock(&lock);
    for (struct rk_cuda *cuda = everyone; cuda; cuda = cuda->next) {
        (void)cuda->engine.ops->quiesce(&cuda->engine, patience); /* the process ends either way */
        pthread_mutex_lock(&cuda->lock);
        cuda->engine.exiting = true;
        rk_cuda_lose_gpu(cuda, "the process is exiting; call rk_close() before exit()", false);
        pthread_mutex_unlock(&cuda->lock);
    }
    pthread_mutex_unlock(&lock);
}

int rk_neighbours_watch_exit(void)
{
    static bool watching;
    pthread_mutex_lock(&lock);
    watching = watching || !atexit(stop_every_kernel);
    int status = watching ? 0 : rk_fail(-ENOMEM, "out of memory for an exit handler");
    pthread_mutex_unlock(&lock);
    return status;
}

int rk_neighbours_join(struct rk_cuda *cuda)
{
    const rk_runtime_opts *mine = &cuda->setup->opts;
    int status = 0;
    if (was_forked_since())
        return rk_fail(-ENODEV,
                       "this process was forked after CUDA had started; exec first to use a GPU");
    pthread_mutex_lock(&lock);
    rk_store_relaxed(&first_generation, rk_fork_generation + 1);
    for (const struct rk_cuda *other = everyone; other; other = other->next) {
        const rk_runtime_opts *theirs = &other->setup->opts;
        if (other->engine.ordinal == cuda->engine.ordinal &&
            (theirs->residency == RK_RESIDENT || mine->residency == RK_RESIDENT))
            status = rk_fail(-EBUSY,
                             "runtime '%s' of this process uses GPU %u too, and a resident kernel "
                             "would keep the other off it; lease both, or use one runtime",
                             theirs->name, cuda->engine.ordinal);
    }
    if (!status) {
        cuda->next = everyone;
        everyone = cuda;
    }
    pthread_mutex_unlock(&lock);
    return status;
}

void rk_neighbours_leave(struct rk_cuda *cuda)
{
    pthread_mutex_lock(&lock);
    struct rk_cuda **place = &everyone;
    while (*place != cuda)
        place = &(*place)->next;
    *place = cuda->next;
    pthread_mutex_unlock(&lock);
}
