/* Sleeping on a ring without making its other side pay for it.
 *
 * The sleeper arms a notifier, calls rk_notifier_barrier() and looks at the ring once more. The
 * other side publishes and then loads the notifier, with no fence between. The barrier, a
 * membarrier(2), runs that fence on its behalf. So either the sleeper sees the record or the other
 * side sees the armed notifier. Where membarrier is denied a notifier never reads as 0, and both
 * sides use read-modify-writes. */
#ifndef RK_RING_NOTIFIER_H
#define RK_RING_NOTIFIER_H

#include "ring/waiter.h"

/* It lies in the ring's mapping. */
struct rk_notifier {
    uint32_t state;
    /* The other side is a device, which cannot wake anyone. A watcher thread does it instead, once
     * that side's position has passed `seen`. */
    uint32_t is_watched;
    uint64_t seen;
};

/* Whom a process wakes for one notifier. Either may be NULL. */
struct rk_notifier_targets {
    struct rk_waiter *sleeper, *watcher;
};

/* Called once before any notifier is made. */
void rk_notifier_prepare(void);

/* Called before a notifier is shared with another process: makes barriers reach those that have
 * called this too. If it gives false in either process, call the second on the new notifier. */
bool rk_notifier_prepare_sharing(void);
void rk_notifier_do_without_barriers(struct rk_notifier *notifier);

void rk_notifier_init(struct rk_notifier *notifier);

/* It may be in use. The old sleeper may still be woken, so that has to last. */
void rk_notifier_retarget(struct rk_notifier *notifier, struct rk_notifier_targets *targets,
                          struct rk_notifier_targets wanted);

/* True if rk_notifier_barrier() has to follow. */
bool rk_notifier_arm(struct rk_notifier *notifier, const struct rk_notifier_targets *targets,
                     uint64_t seen);
void rk_notifier_disarm(struct rk_notifier *notifier);
void rk_notifier_barrier(void);

/* For the other side, after it has published: whether it has to fire the notifier. */
static inline bool rk_notifier_is_due(const struct rk_notifier *notifier)
{
    __atomic_signal_fence(__ATOMIC_SEQ_CST); /* pairs with rk_notifier_barrier() */
    return rk_load_relaxed(&notifier->state);
}

/* Wakes the sleeper if the notifier is armed, and disarms it. The second is for the thread at the
 * ring's other end; see rk_waiter_shares_cpu(). */
void rk_notifier_fire(struct rk_notifier *notifier, const struct rk_notifier_targets *targets);
void rk_notifier_fire_as_partner(struct rk_notifier *notifier,
                                 const struct rk_notifier_targets *targets);

/* For the watcher, with the other side's `position`. True if the notifier is still armed. */
bool rk_notifier_watch(struct rk_notifier *notifier, const struct rk_notifier_targets *targets,
                       uint64_t position);

#endif
