#include "ring/waiter.h"

#include <linux/futex.h>
#include <sched.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include <sys/socket.h>

enum { QUIET, WOKEN, ASLEEP };
enum { GROUPS = 256 };

void rk_waiter_init(struct rk_waiter *waiter, struct rk_waiter *parent)
{
    *waiter = (struct rk_waiter){ .fd = -1, .parent = parent, .partner_cpu = -1 };
}

void rk_waiter_adopt_fd(struct rk_waiter *waiter, int fd, bool is_socket)
{
    waiter->is_socket = is_socket;
    rk_store_release(&waiter->fd, fd); /* pairs with the second load in raise_fd() */
}

/* Either a wake is counted before we look, or it finds no descriptor. No wake blocks. */
void rk_waiter_close_fd(struct rk_waiter *waiter)
{
    int fd = __atomic_exchange_n(&waiter->fd, -1, __ATOMIC_SEQ_CST);
    if (fd < 0)
        return;
    while (__atomic_load_n(&waiter->fd_users, __ATOMIC_SEQ_CST))
        rk_nap(10 * RK_US);
    (void)close(fd); /* it carries only wakes */
}

/* A write fails only if the descriptor is full, and so readable already, or if nobody reads it. */
static void raise_fd(struct rk_waiter *waiter)
{
    if (rk_load_relaxed(&waiter->fd) < 0) /* its owner arms a notifier after adopting one */
        return;
    __atomic_fetch_add(&waiter->fd_users, 1, __ATOMIC_SEQ_CST); /* see rk_waiter_close_fd() */
    int fd = __atomic_load_n(&waiter->fd, __ATOMIC_SEQ_CST);
    if (fd >= 0 && waiter->is_socket)
        (void)send(fd, &(char){ RK_WAKE_BYTE }, 1, MSG_NOSIGNAL | MSG_DONTWAIT);
    else if (fd >= 0)
        (void)eventfd_write(fd, 1);
    __atomic_fetch_sub(&waiter->fd_users, 1, __ATOMIC_SEQ_CST);
}

static void push_on_parent(struct rk_waiter *child)
{
    child->next = rk_load_relaxed(&child->parent->woken);
    /* Releases `next` to rk_waiter_take_woken(). */
    while (!__atomic_compare_exchange_n(&child->parent->woken, &child->next, child, true,
                                        __ATOMIC_RELEASE, __ATOMIC_RELAXED))
        ;
}

static void wake(struct rk_waiter *waiter, bool is_partner)
{
    int saved = errno;
    rk_store_relaxed(&(waiter->parent ? waiter->parent : waiter)->partner_cpu,
                     is_partner ? sched_getcpu() : -1); /* only a hint */
    /* Pairs with the exchange in rk_waiter_reset(), both ways. */
    uint32_t before = __atomic_exchange_n(&waiter->signal, WOKEN, __ATOMIC_ACQ_REL);
    if (waiter->parent && before == QUIET) {
        push_on_parent(waiter);
        waiter = waiter->parent;
        before = __atomic_exchange_n(&waiter->signal, WOKEN, __ATOMIC_ACQ_REL);
    }
    if (before == ASLEEP) /* it cannot fail on a word of ours */
        (void)syscall(SYS_futex, &waiter->signal, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
    raise_fd(waiter);
    uint32_t *group = rk_load_relaxed(&waiter->group); /* see rk_waiter_join() */
    if (group) {
        __atomic_fetch_add(group, 1, __ATOMIC_RELAXED);
        (void)syscall(SYS_futex, group, FUTEX_WAKE_PRIVATE, INT32_MAX, NULL, NULL, 0);
    }
    errno = saved;
}

void rk_waiter_wake(struct rk_waiter *waiter)
{
    wake(waiter, false);
}

void rk_waiter_wake_as_partner(struct rk_waiter *waiter)
{
    wake(waiter, true);
}

bool rk_waiter_shares_cpu(const struct rk_waiter *waiter)
{
    const int cpu = rk_load_relaxed(&waiter->partner_cpu); /* only a hint */
    return cpu >= 0 && cpu == sched_getcpu();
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
