#include "endpoint/handle.h"

#include "graph/abort.h"
#include <sys/eventfd.h>

void rk_handle_init(struct rk_handle *handle, struct rk_link *link, int64_t spin_ns)
{
    const struct rk_link_spec *spec = &link->spec;
    rk_actor *actor = rk_link_actor(spec);
    handle->generation = actor->runtime->generation;
    handle->actor = actor;
    handle->link = link;
    handle->spin_ns = spin_ns ? spin_ns : actor->runtime->setup.opts.spin_ns;
    handle->actor_name = actor->name;
    handle->message_type =
        spec->to ? actor->type->in[spec->to_port] : actor->type->out[spec->from_port];
    handle->params_type = actor->type->params;
    link->handle = handle;
}

void rk_handle_init_attached(struct rk_handle *handle, struct rk_attachment *attachment,
                             int64_t spin_ns)
{
    const struct rk_grant *grant = &attachment->grant;
    handle->generation = rk_fork_generation;
    handle->attachment = attachment;
    handle->spin_ns = spin_ns ? spin_ns : grant->spin_ns;
    handle->actor_name = grant->actor;
    handle->message_type = (struct rk_value_type){ grant->message_type, grant->message_size };
    handle->params_type = (struct rk_value_type){ grant->params_type, grant->params_size };
}

int rk_handle_check_own(const struct rk_handle *handle, const char *what)
{
    if (handle->attachment)
        return rk_fail(
            -EOPNOTSUPP,
            "%s() needs a handle of this process's own runtime, and this one is attached to '%s'",
            what, handle->attachment->runtime_name);
    return rk_check_process(handle->generation);
}

static void arm(struct rk_handle *handle, struct rk_wait *wait)
{
    if (handle->attachment)
        rk_attachment_reset(handle->attachment);
    else
        rk_waiter_reset(&handle->link->waiter);
    if (handle->arm(handle))
        rk_notifier_barrier();
    wait->armed = true;
}

/* A descriptor or a group must be woken by whatever comes after -EAGAIN, so arm and look again. */
static int do_not_wait(struct rk_handle *handle, struct rk_wait *wait)
{
    eventfd_t count;
    const int fd = handle->attachment ? -1 : handle->link->waiter.fd;
    const bool wants_wake =
        handle->attachment ? handle->attachment->is_polled : fd >= 0 || handle->link->waiter.group;
    if (!wants_wake || wait->armed)
        return rk_fail_plainly(-EAGAIN, handle->would_wait);
    if (fd >= 0 && eventfd_read(fd, &count) && errno != EAGAIN)
        return rk_fail_errno(
            "cannot read the handle's descriptor, which the program must not close");
    arm(handle, wait);
    return 0;
}

static int abort_reason(struct rk_handle *handle, int64_t now, int64_t waited_ns)
{
    if (handle->attachment)
        return rk_attachment_abort_reason(handle->attachment, handle->is_receiver,
                                          now ? now : rk_now_ns());
    return handle->is_receiver ? rk_actor_reader_abort_reason(handle->actor, waited_ns)
                               : rk_actor_abort_reason(handle->actor, waited_ns);
}

static void sleep_for(struct rk_handle *handle, int64_t timeout_ns)
{
    if (handle->attachment)
        rk_attachment_sleep(handle->attachment, timeout_ns);
    else
        rk_waiter_sleep(&handle->link->waiter, timeout_ns);
}

int64_t rk_handle_spin_ns(const struct rk_handle *handle)
{
    return handle->link && rk_waiter_shares_cpu(&handle->link->waiter) ? 0 : handle->spin_ns;
}

int rk_wait_slowly(struct rk_handle *handle, struct rk_wait *wait)
{
    int64_t now = wait->timeout_ns > 0 ? rk_now_ns() : 0;
    wait->began = wait->began ? wait->began : now;
    int64_t waited_ns = now - wait->began;
    int status = abort_reason(handle, now, waited_ns);
    if (status)
        return status == RK_LOOK_AGAIN ? 0 : status;
    if (wait->timeout_ns <= 0)
        return do_not_wait(handle, wait);
    if (waited_ns >= wait->timeout_ns)
        return rk_fail_plainly(-ETIMEDOUT, handle->would_wait);

    if (waited_ns < rk_handle_spin_ns(handle)) {
        wait->polls = 0;
    } else if (!wait->armed) {
        arm(handle, wait);
    } else {
        sleep_for(handle, RK_MIN(wait->timeout_ns - waited_ns, RK_LONGEST_SLEEP_NS));
        wait->armed = false;
    }
    return 0;
}

int rk_handle_make_fd(const rk_actor *actor, int *fd)
{
    *fd = eventfd(1, EFD_CLOEXEC | EFD_NONBLOCK);
    return *fd < 0 ? rk_fail_errno("cannot make an eventfd for actor '%s'", actor->name) : 0;
}

void rk_handle_adopt_fd(struct rk_handle *handle, int fd)
{
    rk_waiter_adopt_fd(&handle->link->waiter, fd, false);
}

int rk_handle_fd(struct rk_handle *handle, int *fd)
{
    int made, status = rk_check_process(handle->generation);
    if (!status && handle->attachment) {
        *fd = rk_attachment_fd(handle->attachment);
        return 0;
    }
    if (!status && handle->link->waiter.fd < 0 &&
        !(status = rk_handle_make_fd(handle->actor, &made)))
        rk_handle_adopt_fd(handle, made);
    if (!status)
        *fd = handle->link->waiter.fd;
    return status;
}
