#include "ring/bell.h"

#include <linux/futex.h>
#include <linux/membarrier.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"

enum { QUIET, WOKEN, ASLEEP };
enum { ARMED = 1, ALWAYS_STRIKE = 2 };
enum { GROUPS = 256 };

static uint32_t resting_state;

void rk_waiter_init(struct rk_waiter *waiter, struct rk_waiter *parent)
{
    *waiter = (struct rk_waiter){ .fd = -1, .parent = parent };
}

static void push_on_parent(struct rk_waiter *child)
{
    child->next = rk_load_relaxed(&child->parent->woken);
    /* Releases `next` to rk_waiter_take_woken(). */
    while (!__atomic_compare_exchange_n(&child->parent->woken, &child->next, child, true,
                                        __ATOMIC_RELEASE, __ATOMIC_RELAXED))
        ;
}

void rk_waiter_wake(struct rk_waiter *waiter)
{
    int saved = errno;
    /* Pairs with the exchange in rk_waiter_reset(), both ways. */
    uint32_t before = __atomic_exchange_n(&waiter->signal, WOKEN, __ATOMIC_ACQ_REL);
    if (waiter->parent && before == QUIET) {
        push_on_parent(waiter);
        waiter = waiter->parent;
        before = __atomic_exchange_n(&waiter->signal, WOKEN, __ATOMIC_ACQ_REL);
    }
    /* Neither can fail but for an eventfd that is full, and so readable already. */
    if (before == ASLEEP)
        (void)syscall(SYS_futex, &waiter->signal, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
    int fd = rk_load_acquire(&waiter->fd); /* pairs with rk_handle_fd() */
    if (fd >= 0)
        (void)eventfd_write(fd, 1);
    uint32_t *group = rk_load_relaxed(&waiter->group); /* see rk_waiter_join() */
    if (group) {
        __atomic_fetch_add(group, 1, __ATOMIC_RELAXED);
        (void)syscall(SYS_futex, group, FUTEX_WAKE_PRIVATE, INT32_MAX, NULL, NULL, 0);
    }
    errno = saved;
}

void rk_waiter_reset(struct rk_waiter *waiter)
{
    (void)__atomic_exchange_n(&waiter->signal, QUIET, __ATOMIC_ACQ_REL); /* see rk_waiter_wake() */
}

void rk_waiter_sleep(struct rk_waiter *waiter, int64_t timeout_ns)
{
    uint32_t expected = QUIET;
    if (timeout_ns <= 0 || !__atomic_compare_exchange_n(&waiter->signal, &expected, ASLEEP, false,
                                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        return;
    struct timespec timeout = rk_timespec(timeout_ns);
    /* However it ends, the caller looks again. */
    (void)syscall(SYS_futex, &waiter->signal, FUTEX_WAIT_PRIVATE, ASLEEP,
                  timeout_ns == RK_FOREVER ? NULL : &timeout, NULL, 0);
    expected = ASLEEP;
    __atomic_compare_exchange_n(&waiter->signal, &expected, QUIET, false, __ATOMIC_RELAXED,
                                __ATOMIC_RELAXED);
}

uint32_t *rk_group_of_thread(void)
{
    static uint32_t groups[GROUPS], taken;
    static _Thread_local uint32_t *own __attribute__((tls_model("initial-exec")));
    if (!own)
        own = &groups[__atomic_fetch_add(&taken, 1, __ATOMIC_RELAXED) % GROUPS];
    return own;
}

void rk_group_sleep(uint32_t *group, uint32_t wakes, int64_t timeout_ns)
{
    struct timespec timeout = rk_timespec(timeout_ns);
    /* However it ends, the caller looks again. */
    (void)syscall(SYS_futex, group, FUTEX_WAIT_PRIVATE, wakes, &timeout, NULL, 0);
}

struct rk_waiter *rk_waiter_take_woken(struct rk_waiter *waiter)
{
    return __atomic_exchange_n(&waiter->woken, NULL, __ATOMIC_ACQUIRE); /* see push_on_parent() */
}

static void register_barrier(void)
{
    if (syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0))
        resting_state = ALWAYS_STRIKE;
}

void rk_bell_prepare(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_barrier);
}

void rk_bell_barrier(void)
{
    /* A filter installed since may deny it. A pending store is out long before this nap ends. */
    if (!resting_state && syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0))
        rk_nap(100 * RK_US);
}

void rk_bell_init(struct rk_bell *bell, struct rk_waiter *sleeper, struct rk_waiter *relay)
{
    *bell = (struct rk_bell){ .state = resting_state, .sleeper = sleeper, .relay = relay };
}

bool rk_bell_arm(struct rk_bell *bell, uint64_t seen)
{
    rk_store_relaxed(&bell->seen, seen);
    /* Pairs with rk_bell_strike(), and releases `seen` to rk_bell_relay(). */
    if (__atomic_fetch_or(&bell->state, ARMED, __ATOMIC_SEQ_CST) & ARMED)
        return false;
    struct rk_waiter *relay = rk_load_relaxed(&bell->relay); /* see rk_bell_rehang() */
    if (!relay)
        return true;
    rk_waiter_wake(relay);
    return false;
}

void rk_bell_disarm(struct rk_bell *bell)
{
    if (rk_load_relaxed(&bell->state) & ARMED)
        __atomic_fetch_and(&bell->state, ~(uint32_t)ARMED, __ATOMIC_RELAXED);
}

void rk_bell_strike(struct rk_bell *bell)
{
    if (__atomic_fetch_and(&bell->state, ~(uint32_t)ARMED, __ATOMIC_SEQ_CST) & ARMED)
        rk_waiter_wake(rk_load_relaxed(&bell->sleeper)); /* see rk_bell_rehang() */
}

/* The strike releases both pointers to whoever arms or strikes later, and wakes whoever armed. */
void rk_bell_rehang(struct rk_bell *bell, struct rk_waiter *sleeper, struct rk_waiter *relay)
{
    rk_store_relaxed(&bell->sleeper, sleeper);
    rk_store_relaxed(&bell->relay, relay);
    rk_bell_strike(bell);
}

bool rk_bell_relay(struct rk_bell *bell, uint64_t position)
{
    /* A read-modify-write, so that a sleeper that arms later sees all that we could have. */
    if (!(__atomic_fetch_or(&bell->state, 0, __ATOMIC_SEQ_CST) & ARMED))
        return false;
    if ((int64_t)(position - rk_load_relaxed(&bell->seen)) <= 0)
        return true;
    rk_bell_strike(bell);
    return false;
}
