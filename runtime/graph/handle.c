#include "graph/handle.h"

#include <sys/eventfd.h>

void rk_handle_init(struct rk_handle *handle, rk_actor *actor, struct rk_link *link,
                    int64_t spin_ns)
{
    handle->generation = actor->runtime->generation;
    handle->actor = actor;
    handle->link = link;
    handle->spin_ns = spin_ns ? spin_ns : actor->runtime->setup.opts.spin_ns;
    link->handle = handle;
}

static void arm(struct rk_handle *handle, struct rk_wait *wait)
{
    rk_waiter_reset(&handle->link->waiter);
    if (handle->arm(handle))
        rk_bell_barrier();
    wait->armed = true;
}

/* A descriptor or a group must be woken by whatever comes after -EAGAIN, so arm and look again. */
static int do_not_wait(struct rk_handle *handle, struct rk_wait *wait)
{
    eventfd_t count;
    int fd = handle->link->waiter.fd;
    if ((fd < 0 && !handle->link->waiter.group) || wait->armed)
        return rk_fail_plainly(-EAGAIN, handle->would_wait);
    if (fd >= 0 && eventfd_read(fd, &count) && errno != EAGAIN)
        return rk_fail_errno(
            "cannot read the handle's descriptor, which the program must not close");
    arm(handle, wait);
    return 0;
}

int rk_wait_slowly(struct rk_handle *handle, struct rk_wait *wait)
{
    int64_t now = wait->timeout_ns > 0 ? rk_now_ns() : 0;
    wait->began = wait->began ? wait->began : now;
    int64_t waited_ns = now - wait->began;
    int status = handle->link->spec.to ? rk_graph_way_out(handle->actor, waited_ns)
                                       : rk_graph_reader_way_out(handle->actor, waited_ns);
    if (status)
        return status;
    if (wait->timeout_ns <= 0)
        return do_not_wait(handle, wait);
    if (waited_ns >= wait->timeout_ns)
        return rk_fail_plainly(-ETIMEDOUT, handle->would_wait);

    if (waited_ns < handle->spin_ns) {
        wait->polls = 0;
    } else if (!wait->armed) {
        arm(handle, wait);
    } else {
        /* The supervisor wakes us for an interrupt or a loss, unless a change keeps it waiting. */
        rk_waiter_sleep(&handle->link->waiter, RK_MIN(wait->timeout_ns - waited_ns, RK_SECOND));
        wait->armed = false;
    }
    return 0;
}

int rk_handle_fd(struct rk_handle *handle, int *fd)
{
    int status = rk_check_process(handle->generation);
    if (status)
        return status;
    struct rk_waiter *waiter = &handle->link->waiter;
    if (waiter->fd < 0) {
        int made = eventfd(1, EFD_CLOEXEC | EFD_NONBLOCK);
        if (made < 0)
            return rk_fail_errno("cannot make an eventfd for actor '%s'", handle->actor->name);
        rk_store_release(&waiter->fd, made); /* pairs with rk_waiter_wake() */
    }
    *fd = waiter->fd;
    return 0;
}
