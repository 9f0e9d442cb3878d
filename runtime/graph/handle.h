/* What senders and receivers share: how they wait. They spin, then arm their bells and sleep. */
#ifndef RK_GRAPH_HANDLE_H
#define RK_GRAPH_HANDLE_H

#include "base/clock.h"
#include "graph/link.h"

struct rk_handle {
    unsigned generation;
    rk_actor *actor;
    struct rk_link *link;
    int64_t spin_ns;
    /* Arms the bells of what it waits for; true if that needs a barrier. */
    bool (*arm)(struct rk_handle *handle);
    const char *would_wait; /* the sentence for -EAGAIN and -ETIMEDOUT */
    uint32_t steps;         /* odd while one is under way */
};

/* Around whatever changes more than one word that a snapshot reads. The snapshot acquires those
 * words between two readings of `steps`, and tries again if it was odd or has changed. Each of them
 * is stored with release, so whoever sees it sees that the step has begun. */
static inline void rk_handle_begin_step(struct rk_handle *handle)
{
    rk_store_relaxed(&handle->steps, handle->steps + 1);
}

static inline void rk_handle_end_step(struct rk_handle *handle)
{
    rk_store_release(&handle->steps, handle->steps + 1); /* pairs with rk_access_read_cut() */
}

/* One call's wait. Zero it but for the timeout. */
struct rk_wait {
    int64_t timeout_ns;
    int64_t began; /* 0 until the wait has lasted a microsecond or so */
    uint32_t polls;
    bool armed;
};

enum { RK_POLLS_PER_CLOCK = 64 };

int rk_wait_slowly(struct rk_handle *handle, struct rk_wait *wait);

/* Call it after each look that found nothing. 0 means look again. */
static inline int rk_wait(struct rk_handle *handle, struct rk_wait *wait)
{
    if (RK_UNLIKELY(wait->timeout_ns <= 0 || ++wait->polls >= RK_POLLS_PER_CLOCK))
        return rk_wait_slowly(handle, wait);
    rk_cpu_relax();
    return 0;
}

/* With the engines held. The link then knows the handle. */
void rk_handle_init(struct rk_handle *handle, rk_actor *actor, struct rk_link *link,
                    int64_t spin_ns);

int rk_handle_fd(struct rk_handle *handle, int *fd);

#endif
