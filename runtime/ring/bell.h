/* Sleeping on a ring without making its other side pay for it.
 *
 * The sleeper arms a bell, calls rk_bell_barrier() and looks at the ring once more. The other side
 * publishes and then loads the bell, with no fence between: the barrier, a membarrier(2), runs that
 * fence on its behalf. So either the sleeper sees the record or the other side sees the bell.
 * Where membarrier is denied a bell never reads as 0, and both sides use read-modify-writes. */
#ifndef RK_RING_BELL_H
#define RK_RING_BELL_H

#include "device/order.h"

/* What one thread sleeps on. */
struct rk_waiter {
    uint32_t signal;
    int fd; /* an eventfd to raise as well, or -1 */
    /* A thread with many things to wait for gives each a waiter of its own. Waking one of those
     * pushes it on the parent's `woken`, and wakes the parent. */
    struct rk_waiter *parent, *woken, *next;
    uint32_t *group; /* to wake as well, or NULL */
};

void rk_waiter_init(struct rk_waiter *waiter, struct rk_waiter *parent);

/* Async-signal-safe. */
void rk_waiter_wake(struct rk_waiter *waiter);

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

struct rk_bell {
    uint32_t state;
    struct rk_waiter *sleeper;
    /* The GPU cannot wake anyone. This thread does, once the other side passes `seen`. */
    struct rk_waiter *relay;
    uint64_t seen;
};

/* Called once before any bell is made. */
void rk_bell_prepare(void);

void rk_bell_init(struct rk_bell *bell, struct rk_waiter *sleeper, struct rk_waiter *relay);

/* For a bell in use. The old sleeper may still be woken, so it has to last. */
void rk_bell_rehang(struct rk_bell *bell, struct rk_waiter *sleeper, struct rk_waiter *relay);

/* True if it was not armed already, and so needs the barrier. */
bool rk_bell_arm(struct rk_bell *bell, uint64_t seen);
void rk_bell_disarm(struct rk_bell *bell);
void rk_bell_barrier(void);

/* Wakes the sleeper if the bell is armed, and disarms it. */
void rk_bell_strike(struct rk_bell *bell);

/* For the other side, after it has published. */
static inline void rk_bell_ring(struct rk_bell *bell)
{
    __atomic_signal_fence(__ATOMIC_SEQ_CST); /* pairs with rk_bell_barrier() */
    if (RK_UNLIKELY(rk_load_relaxed(&bell->state)))
        rk_bell_strike(bell);
}

/* For the relay. Returns whether the bell is still armed. */
bool rk_bell_relay(struct rk_bell *bell, uint64_t position);

#endif
