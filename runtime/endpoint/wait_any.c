/* Waiting for several handles. Each is asked as by a call with a timeout of 0, which arms its
 * notifiers while its waiter is in a group. */
#include "endpoint/receiver.h"
#include "endpoint/sender.h"
#include "graph/abort.h"
#include <poll.h>
#include <stdlib.h>

struct handles {
    rk_sender *const *senders;
    rk_receiver *const *receivers;
    size_t sender_count, count;
    bool some_are_attached;
};

static struct rk_handle *handle_at(const struct handles *handles, size_t at)
{
    return at < handles->sender_count
               ? (struct rk_handle *)handles->senders[at]
               : (struct rk_handle *)handles->receivers[at - handles->sender_count];
}

static int probe_sender(rk_sender *sender)
{
    struct rk_wait wait = { 0 };
    int status = rk_sender_wait_for_room(sender, RK_EVERY_SHARD, &wait);
    return !status && sender->tap ? sender->tap->wait(sender, sender->routes->ring.stride, &wait)
                                  : status;
}

/* -EAGAIN if every handle would wait. A handle's own error is for its next call to give. */
static int probe(const struct handles *handles, int64_t waited_ns)
{
    for (size_t at = 0; at < handles->count; at++) {
        struct rk_handle *handle = handle_at(handles, at);
        if (!handle)
            continue;
        int status = at < handles->sender_count ? probe_sender((rk_sender *)handle)
                                                : rk_receiver_probe((rk_receiver *)handle);
        if (status != -EAGAIN)
            return status == -ECANCELED ? status : 0;
        if (handle->actor && rk_actor_abort_reason(handle->actor, waited_ns) == -ENOTCONN)
            return -ENOTCONN;
    }
    return -EAGAIN;
}

static void put_in_group(const struct handles *handles, uint32_t *group)
{
    for (size_t at = 0; at < handles->count; at++)
        if (handle_at(handles, at))
            rk_waiter_join(&handle_at(handles, at)->link->waiter, group);
}

static int probe_and_sleep(const struct handles *handles, int64_t waited_ns, int64_t left_ns)
{
    uint32_t *group = rk_group_of_thread();
    uint32_t wakes = rk_group_wakes(group);
    put_in_group(handles, group);
    int status = probe(handles, waited_ns);
    if (status == -EAGAIN)
        rk_group_sleep(group, wakes, RK_MIN(left_ns, RK_LONGEST_SLEEP_NS));
    put_in_group(handles, NULL);
    return status;
}

/* Another process cannot wake a group, so these sleep on the descriptors of all the handles. */
static int probe_and_poll(const struct handles *handles, int64_t waited_ns, int64_t left_ns)
{
    struct pollfd *polled = calloc(handles->count, sizeof *polled);
    int status = polled ? 0 : rk_fail(-ENOMEM, "out of memory for rk_wait_any()");
    for (size_t at = 0; !status && at < handles->count; at++) {
        polled[at] = (struct pollfd){ -1, POLLIN, 0 };
        status = handle_at(handles, at) ? rk_handle_fd(handle_at(handles, at), &polled[at].fd) : 0;
    }
    if (!status)
        status = probe(handles, waited_ns);
    const struct timespec timeout = rk_timespec(RK_MIN(left_ns, RK_LONGEST_SLEEP_NS));
    if (status == -EAGAIN && ppoll(polled, handles->count, &timeout, NULL) < 0 && errno != EINTR)
        status = rk_fail_errno("cannot wait for %zu handles", handles->count);
    free(polled);
    return status;
}

static int check(struct handles *handles, int64_t *spin_ns)
{
    *spin_ns = -1;
    for (size_t at = 0; at < handles->count; at++) {
        const struct rk_handle *handle = handle_at(handles, at);
        int status = handle ? rk_check_process(handle->generation) : 0;
        if (status)
            return status;
        if (!handle)
            continue;
        const int64_t own_ns = rk_handle_spin_ns(handle);
        *spin_ns = RK_MAX(*spin_ns, own_ns);
        handles->some_are_attached |= handle->attachment != NULL;
    }
    return *spin_ns < 0 ? rk_fail(-EINVAL, "rk_wait_any() was given no sender and no receiver") : 0;
}

int rk_wait_any(rk_sender *const *senders, size_t sender_count, rk_receiver *const *receivers,
                size_t receiver_count, int64_t timeout_ns)
{
    struct handles handles = { senders, receivers, sender_count, sender_count + receiver_count };
    int64_t spin_ns;
    if ((sender_count && !senders) || (receiver_count && !receivers))
        return rk_fail(-EINVAL, "rk_wait_any() was given a count without its array");
    int status = check(&handles, &spin_ns);
    if (status)
        return status;

    const int64_t began = rk_now_ns();
    for (int64_t waited_ns = 0;; waited_ns = rk_now_ns() - began) {
        status = probe(&handles, waited_ns);
        if (status == -EAGAIN && waited_ns >= timeout_ns)
            return rk_fail_plainly(timeout_ns > 0 ? -ETIMEDOUT : -EAGAIN,
                                   "no sender has room, and no receiver has an output");
        if (status == -EAGAIN && waited_ns >= spin_ns)
            status = (handles.some_are_attached ? probe_and_poll : probe_and_sleep)(
                &handles, waited_ns, timeout_ns - waited_ns);
        if (status != -EAGAIN)
            return status;
        rk_cpu_relax();
    }
}
