#include "ring/notifier.h"

#include <linux/membarrier.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"

enum { ARMED = 1, ALWAYS_FIRE = 2 };

static uint32_t resting_state;
static int barrier_command = MEMBARRIER_CMD_PRIVATE_EXPEDITED;

static void register_barrier(void)
{
    if (syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0))
        resting_state = ALWAYS_FIRE;
}

void rk_notifier_prepare(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_barrier);
}

/* Relaxed: a thread meets its first shared notifier only after this, by way of a lock. */
static void register_global_barrier(void)
{
    if (!resting_state && !syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_GLOBAL_EXPEDITED, 0, 0))
        rk_store_relaxed(&barrier_command, MEMBARRIER_CMD_GLOBAL_EXPEDITED);
}

bool rk_notifier_prepare_sharing(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    rk_notifier_prepare();
    pthread_once(&once, register_global_barrier);
    return barrier_command == MEMBARRIER_CMD_GLOBAL_EXPEDITED;
}

void rk_notifier_do_without_barriers(struct rk_notifier *notifier)
{
    __atomic_fetch_or(&notifier->state, ALWAYS_FIRE, __ATOMIC_RELAXED); /* no record has come yet */
}

void rk_notifier_barrier(void)
{
    /* A filter installed since may deny it. A pending store is out long before this nap ends. */
    if (!resting_state && syscall(SYS_membarrier, rk_load_relaxed(&barrier_command), 0, 0))
        rk_nap(100 * RK_US);
}

void rk_notifier_init(struct rk_notifier *notifier)
{
    *notifier = (struct rk_notifier){ .state = resting_state };
}

/* Relaxed: see rk_notifier_retarget(). */
static bool wake(struct rk_waiter *const *target, void (*how)(struct rk_waiter *))
{
    struct rk_waiter *waiter = rk_load_relaxed(target);
    if (waiter)
        how(waiter);
    return waiter;
}

bool rk_notifier_arm(struct rk_notifier *notifier, const struct rk_notifier_targets *targets,
                     uint64_t seen)
{
    rk_store_relaxed(&notifier->seen, seen);
    /* Pairs with take_armed(), and releases `seen` to rk_notifier_watch(). */
    if (__atomic_fetch_or(&notifier->state, ARMED, __ATOMIC_SEQ_CST) & ARMED)
        return false;
    return !(rk_load_relaxed(&notifier->is_watched) && wake(&targets->watcher, rk_waiter_wake));
}

void rk_notifier_disarm(struct rk_notifier *notifier)
{
    if (rk_load_relaxed(&notifier->state) & ARMED)
        __atomic_fetch_and(&notifier->state, ~(uint32_t)ARMED, __ATOMIC_RELAXED);
}

static bool take_armed(struct rk_notifier *notifier)
{
    /* Pairs with rk_notifier_arm(). */
    return __atomic_fetch_and(&notifier->state, ~(uint32_t)ARMED, __ATOMIC_SEQ_CST) & ARMED;
}

void rk_notifier_fire(struct rk_notifier *notifier, const struct rk_notifier_targets *targets)
{
    if (take_armed(notifier))
        wake(&targets->sleeper, rk_waiter_wake);
}

void rk_notifier_fire_as_partner(struct rk_notifier *notifier,
                                 const struct rk_notifier_targets *targets)
{
    if (take_armed(notifier))
        wake(&targets->sleeper, rk_waiter_wake_as_partner);
}

/* Firing releases the new targets to whoever arms or fires later, and wakes whoever has armed. */
void rk_notifier_retarget(struct rk_notifier *notifier, struct rk_notifier_targets *targets,
                          struct rk_notifier_targets wanted)
{
    rk_store_relaxed(&targets->sleeper, wanted.sleeper);
    rk_store_relaxed(&targets->watcher, wanted.watcher);
    rk_store_relaxed(&notifier->is_watched, wanted.watcher != NULL);
    rk_notifier_fire(notifier, targets);
}

bool rk_notifier_watch(struct rk_notifier *notifier, const struct rk_notifier_targets *targets,
                       uint64_t position)
{
    /* A read-modify-write, so that a sleeper that arms later sees all that we could have seen. */
    if (!(__atomic_fetch_or(&notifier->state, 0, __ATOMIC_SEQ_CST) & ARMED))
        return false;
    if ((int64_t)(position - rk_load_relaxed(&notifier->seen)) <= 0)
        return true;
    rk_notifier_fire(notifier, targets);
    return false;
}
