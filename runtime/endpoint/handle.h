/* How senders and receivers wait: they spin, then arm their notifiers and sleep. */
#ifndef RK_ENDPOINT_HANDLE_H
#define RK_ENDPOINT_HANDLE_H

#include "base/clock.h"
#include "endpoint/attachment.h"
#include "graph/link.h"
#include "ring/distance.h"

struct rk_handle {
    rk_impl_cursor cursor; /* first, where programs look for it; see cursor.h */
    unsigned generation;
    rk_actor *actor; /* a handle has either these two, or the third */
    struct rk_link *link;
    struct rk_attachment *attachment;
    bool is_receiver, has_open_cursor;
    int64_t spin_ns;
    const char *actor_name;
    struct rk_value_type message_type, params_type;
    /* Arms the notifiers of what it waits for; true if that needs a barrier. */
    bool (*arm)(struct rk_handle *handle);
    const char *would_wait; /* the sentence for -EAGAIN and -ETIMEDOUT */
    uint32_t steps;         /* odd during a step; see rk_handle_begin_step() */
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

/* The supervisor wakes sleepers for an interrupt, unless a snapshot or a failover has the lock. */
#define RK_LONGEST_SLEEP_NS (250 * RK_MS)

/* How long a wait that starts now should spin. */
int64_t rk_handle_spin_ns(const struct rk_handle *handle);

int rk_wait_slowly(struct rk_handle *handle, struct rk_wait *wait);

/* Call it after each look that found nothing. 0 means look again. */
static inline int rk_wait(struct rk_handle *handle, struct rk_wait *wait)
{
    if (!wait->polls)
        rk_count_wait();
    if (RK_UNLIKELY(wait->timeout_ns <= 0 || ++wait->polls >= RK_POLLS_PER_CLOCK))
        return rk_wait_slowly(handle, wait);
    rk_cpu_relax();
    return 0;
}

/* The first needs the lock, and the link then knows the handle. */
void rk_handle_init(struct rk_handle *handle, struct rk_link *link, int64_t spin_ns);
void rk_handle_init_attached(struct rk_handle *handle, struct rk_attachment *attachment,
                             int64_t spin_ns);

/* For calls that need the handle's runtime. `what` is the call's name. */
int rk_handle_check_own(const struct rk_handle *handle, const char *what);

int rk_handle_fd(struct rk_handle *handle, int *fd);

/* The two halves of rk_handle_fd(), for a descriptor that is made before the handle. The link then
 * closes it. */
int rk_handle_make_fd(const rk_actor *actor, int *fd);
void rk_handle_adopt_fd(struct rk_handle *handle, int fd);

#endif
