/* How long the library waits for a handler, the driver or one of its own threads.
 *
 * Only time in which the process runs counts. Otherwise a process that was stopped, by SIGSTOP, a
 * debugger or a frozen container, would wake to find every deadline passed, and would give up a
 * healthy GPU. */
#ifndef RK_BASE_PATIENCE_H
#define RK_BASE_PATIENCE_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

struct rk_patience {
    int64_t until;
    const uint64_t *interrupts; /* or NULL. The wait also ends once this count is above `ignored` */
    uint64_t ignored;
};

/* A waiting thread has to check its patience at least every RK_PATIENCE_SLICE_MS. */
enum { RK_PATIENCE_SLICE_MS = 20 };

struct rk_patience rk_patience_of(int64_t ns);
struct rk_patience rk_patience_at_least(struct rk_patience patience, int64_t ns);

int64_t rk_patience_left_ns(struct rk_patience patience);

/* 0, -ECANCELED or -ETIMEDOUT. It records no sentence. */
int rk_patience_check(struct rk_patience patience);

/* For a wait that has ended in vain: -ECANCELED, or else -ETIMEDOUT with `literal` as its cause. */
int rk_patience_fail(struct rk_patience patience, const char *literal);

/* Both return false once the patience has run out. The first may return early, like any wait on a
 * condition. */
bool rk_patience_wait(struct rk_patience patience, pthread_cond_t *cond, pthread_mutex_t *mutex);
bool rk_patience_lock(struct rk_patience patience, pthread_mutex_t *mutex);

#endif
