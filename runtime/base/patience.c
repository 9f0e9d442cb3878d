#include "base/patience.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/thread.h"
#include "device/base.h"

#define SLICE_NS (RK_PATIENCE_SLICE_MS * RK_MS)

/* A waiter reads the clock in every slice, so a longer gap means that the process did not run. */
#define LONGEST_GAP_NS (5 * SLICE_NS)

/* Relaxed: the two words publish nothing, and each gap is counted by the thread that closed it. */
static int64_t running_ns(void)
{
    static int64_t last_reading, total;
    int64_t now = rk_now_ns(), before = __atomic_load_n(&last_reading, __ATOMIC_RELAXED);
    bool closes_gap =
        now > before && __atomic_compare_exchange_n(&last_reading, &before, now, false,
                                                    __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    return __atomic_add_fetch(&total, closes_gap ? RK_MIN(now - before, LONGEST_GAP_NS) : 0,
                              __ATOMIC_RELAXED);
}

struct rk_patience rk_patience_of(int64_t ns)
{
    return (struct rk_patience){ .until = rk_later(running_ns(), RK_MAX(ns, 0)) };
}

struct rk_patience rk_patience_at_least(struct rk_patience patience, int64_t ns)
{
    int64_t least = rk_patience_of(ns).until;
    patience.until = RK_MAX(patience.until, least);
    return patience;
}

int64_t rk_patience_left_ns(struct rk_patience patience)
{
    int64_t left = patience.until - running_ns();
    return RK_MAX(left, 0);
}

int rk_patience_check(struct rk_patience patience)
{
    /* Relaxed: an interrupt publishes nothing else. */
    if (patience.interrupts &&
        __atomic_load_n(patience.interrupts, __ATOMIC_RELAXED) > patience.ignored)
        return -ECANCELED;
    return rk_patience_left_ns(patience) ? 0 : -ETIMEDOUT;
}

int rk_patience_fail(struct rk_patience patience, const char *literal)
{
    return rk_patience_check(patience) == -ECANCELED ? rk_fail_as_interrupted()
                                                     : rk_fail_plainly(-ETIMEDOUT, literal);
}

static int64_t next_slice_ns(struct rk_patience patience)
{
    int64_t left = rk_patience_left_ns(patience);
    return RK_MIN(left, SLICE_NS);
}

bool rk_patience_wait(struct rk_patience patience, pthread_cond_t *cond, pthread_mutex_t *mutex)
{
    if (rk_patience_check(patience))
        return false;
    (void)rk_cond_wait(cond, mutex, rk_deadline(next_slice_ns(patience))); /* the caller loops */
    return true;
}

bool rk_patience_lock(struct rk_patience patience, pthread_mutex_t *mutex)
{
    for (int code = pthread_mutex_trylock(mutex); code;) {
        if (rk_patience_check(patience))
            return false;
        struct timespec until = rk_timespec(rk_real_ns() + next_slice_ns(patience));
        code = pthread_mutex_timedlock(mutex, &until);
    }
    return true;
}
