/* What one thread sleeps on. */
#ifndef RK_RING_WAITER_H
#define RK_RING_WAITER_H

#include "device/order.h"

struct rk_waiter {
    uint32_t signal;
    int fd;            /* to make readable as well, or -1 */
    bool is_socket;    /* so it is the other end that turns readable; or else it is an eventfd */
    uint32_t fd_users; /* wakes that are about to write to it */
    /* A thread with many things to wait for gives each a waiter of its own. Waking one of those
     * pushes it on the parent's `woken`, and wakes the parent. */
    struct rk_waiter *parent, *woken, *next;
    uint32_t *group; /* to wake as well, or NULL */
    int partner_cpu; /* where the thread at the other end of a ring was at the last wake, or -1 */
};

void rk_waiter_init(struct rk_waiter *waiter, struct rk_waiter *parent);

/* The waiter may be in use. It owns the descriptor from then on, and the second accepts one that
 * has none. */
void rk_waiter_adopt_fd(struct rk_waiter *waiter, int fd, bool is_socket);
void rk_waiter_close_fd(struct rk_waiter *waiter);

/* What a wake sends through a socket. */
#define RK_WAKE_BYTE 'w'

/* Async-signal-safe. The second is for a thread that has just given the sleeper records or room. */
void rk_waiter_wake(struct rk_waiter *waiter);
void rk_waiter_wake_as_partner(struct rk_waiter *waiter);

/* Whether that thread was on this CPU, so that spinning would only keep it from running. A thread
 * that then sleeps is woken again, and so learns when the two have been parted. */
bool rk_waiter_shares_cpu(const struct rk_waiter *waiter);

static inline bool rk_waiter_was_woken(struct rk_waiter *waiter)
{
    return rk_load_relaxed(&waiter->signal); /* a hint; rk_waiter_reset() acquires */
}

/* Forgets earlier wakes. Call it before looking at what they were about. */
void rk_waiter_reset(struct rk_waiter *waiter);

/* Returns at once if it was woken since the reset, and perhaps early. */
void rk_waiter_sleep(struct rk_waiter *waiter, int64_t timeout_ns);

/* Takes the list of woken children. Read a child's `next` before resetting it. */
struct rk_waiter *rk_waiter_take_woken(struct rk_waiter *waiter);

/* A group lets one thread sleep on waiters that it did not make. It is a count of wakes that lasts
 * as long as the process, so a late wake is harmless; threads may have to share one. Read the
 * count, join the waiters, reset them, look, and sleep. */
uint32_t *rk_group_of_thread(void);

static inline uint32_t rk_group_wakes(const uint32_t *group)
{
    return rk_load_relaxed(group); /* rk_waiter_reset() keeps it before any wake that matters */
}

static inline void rk_waiter_join(struct rk_waiter *waiter, uint32_t *group)
{
    rk_store_relaxed(&waiter->group, group); /* rk_waiter_reset() releases it */
}

/* Returns at once if the count is no longer `wakes`, and perhaps early. */
void rk_group_sleep(uint32_t *group, uint32_t wakes, int64_t timeout_ns);

#endif
