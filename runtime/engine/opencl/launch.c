/* One run of the kernel: a lease in which it polls for jobs, or a launch for those that wait. */
#include "base/clock.h"
#include "base/error.h"
#include "engine/opencl/opencl.h"

/* How often a lease is checked for a fault, and for its end. */
#define LEASE_PERIOD_NS (2 * RK_MS)

/* Sequentially consistent, and so pairs with post() in boxes.c. */
static uint32_t posted_in(const struct rk_job_box *box)
{
    return __atomic_load_n(&box->posted, __ATOMIC_SEQ_CST);
}

static bool has_job(const struct rk_job_box *box)
{
    return posted_in(box) != rk_load_relaxed(&box->done); /* only compared */
}

static bool has_any_job(const struct rk_opencl *cl)
{
    for (uint32_t at = 0; at < rk_opencl_groups(cl); at++)
        if (has_job(&cl->boxes->each[at]))
            return true;
    return false;
}

/* Relaxed: a quiesce is followed by a request, which ends a kernel that has started all the same.
 */
bool rk_opencl_wants_kernel(const struct rk_opencl *cl)
{
    return has_any_job(cl) || (rk_opencl_groups(cl) && !rk_load_relaxed(&cl->simd.quiescers) &&
                               cl->simd.engine.facts.residency == RK_RESIDENT);
}

static int enqueue_kernel(struct rk_opencl *cl, void **event)
{
    const size_t group_size = cl->group_size, all = cl->launched_groups * group_size;
    int status = 0;
    if (cl->has_new_allocations)
        status = RK_CL(&cl->api, clSetKernelExecInfo, cl->kernel, RK_CL_KERNEL_EXEC_INFO_SVM_PTRS,
                       cl->allocation_count * sizeof *cl->allocations, cl->allocations);
    cl->has_new_allocations = false;
    return status ? status
                  : RK_CL(&cl->api, clEnqueueNDRangeKernel, cl->queue, cl->kernel, 1, NULL, &all,
                          &group_size, 0, NULL, event);
}

/* 0 once the command is complete, and -EINPROGRESS before. */
static int check_event(const struct rk_opencl *cl, void *event)
{
    int32_t state = 0;
    int status = RK_CL(&cl->api, clGetEventInfo, event, RK_CL_EVENT_COMMAND_EXECUTION_STATUS,
                       sizeof state, &state, NULL);
    if (status || state <= RK_CL_COMPLETE)
        return status ? status : rk_opencl_check("the kernel", state);
    return rk_opencl_is_lost(cl) ? rk_fail_plainly(-ENODEV, "it is lost") : -EINPROGRESS;
}

/* A wait of OpenCL's own would have no way out. This one ends when another thread, which has waited
 * too long for a job or a request, gives the device up. */
static int await_event(const struct rk_opencl *cl, void *event)
{
    const int64_t began = rk_now_ns();
    int status;
    while ((status = check_event(cl, event)) == -EINPROGRESS)
        rk_nap(rk_job_nap_ns(rk_now_ns() - began));
    return status;
}

static uint32_t count_posts(const struct rk_opencl *cl)
{
    uint32_t posts = 0;
    for (uint32_t at = 0; at < cl->launched_groups; at++)
        posts += posted_in(&cl->boxes->each[at]);
    return posts;
}

/* Whether a job has lain in its box since the last look, which `seen` remembers. */
static bool has_neglected_job(const struct rk_opencl *cl, uint32_t *seen)
{
    bool found = false;
    for (uint32_t at = 0; at < cl->launched_groups; at++) {
        const struct rk_job_box *box = &cl->boxes->each[at];
        const uint32_t posted = posted_in(box);
        found |= posted == seen[at] && posted != rk_load_relaxed(&box->taken); /* only compared */
        seen[at] = posted;
    }
    return found;
}

/* Returns when the kernel is to exit, or has ended. A device may have no room for all groups at
 * once. Then even a resident kernel needs a lease, as the last start only when the first exit. */
static void wait_out_lease(struct rk_opencl *cl, void *event)
{
    const rk_runtime_opts *opts = &cl->simd.setup->opts;
    const bool is_leased = opts->residency == RK_LEASED;
    int64_t busy_at = cl->launched_at;
    uint32_t seen[RK_MOST_GROUPS] = { 0 };
    for (uint32_t posts = count_posts(cl);;) {
        rk_waiter_reset(&cl->driver_waiter);
        const int64_t now = rk_now_ns();
        const uint32_t before = posts;
        posts = count_posts(cl);
        busy_at = posts != before || has_any_job(cl) ? now : busy_at;
        const int64_t lease_left_ns = opts->lease_ns - (now - cl->launched_at);
        const int64_t left_ns = is_leased ? RK_MIN(lease_left_ns, opts->idle_ns - (now - busy_at))
                                : has_neglected_job(cl, seen) ? lease_left_ns
                                                              : RK_FOREVER;
        if (left_ns <= 0 || rk_load_relaxed(&cl->request_state) == RK_REQUEST_MADE ||
            check_event(cl, event) != -EINPROGRESS)
            return;
        rk_waiter_sleep(&cl->driver_waiter, RK_MIN(left_ns, LEASE_PERIOD_NS));
    }
}

static int run_lease(struct rk_opencl *cl, void **event)
{
    __atomic_store_n(&cl->is_polling, true, __ATOMIC_SEQ_CST);
    int status = enqueue_kernel(cl, event);
    if (!status)
        status = RK_CL(&cl->api, clFlush, cl->queue);
    if (!status) {
        wait_out_lease(cl, *event);
        rk_store_relaxed(&cl->boxes->must_exit, true); /* see rk_must_exit() */
        status = await_event(cl, *event);
    }
    __atomic_store_n(&cl->is_polling, false, __ATOMIC_SEQ_CST); /* pairs with post() in boxes.c */
    return status;
}

static int enqueue_copy(const struct rk_opencl *cl, uint64_t to, uint64_t from, size_t size,
                        void **event)
{
    return RK_CL(&cl->api, clEnqueueSVMMemcpy, cl->queue, false, (void *)(uintptr_t)to,
                 (const void *)(uintptr_t)from, size, 0, NULL, event);
}

static const struct rk_job *job_in(const struct rk_job_box *box)
{
    return box->posted != box->done ? (const struct rk_job *)(uintptr_t)box->on_host : NULL;
}

/* The worker may post more jobs meanwhile, so the device gets a copy of the boxes as they are now.
 * Each command has an event, since the failure of one need not show in those after it. */
static int enqueue_jobs(struct rk_opencl *cl, void **events)
{
    struct rk_job_box *launched = cl->launched_boxes->each, *end = launched + cl->launched_groups;
    int status = 0;
    for (struct rk_job_box *box = launched; box < end; box++) {
        const struct rk_job_box *posted = &cl->boxes->each[box - launched];
        *box = has_job(posted) ? *posted : (struct rk_job_box){ 0 };
        if (!status && job_in(box))
            status =
                enqueue_copy(cl, box->on_device, box->on_host, job_in(box)->envelopes, events++);
    }
    if (!status)
        status = enqueue_copy(cl, (uintptr_t)cl->boxes_on_device->each, (uintptr_t)launched,
                              cl->launched_groups * sizeof *launched, events++);
    if (!status)
        status = enqueue_kernel(cl, events++);
    for (const struct rk_job_box *box = launched; !status && box < end; box++) {
        const struct rk_job *job = job_in(box);
        if (job)
            status = enqueue_copy(cl, box->on_host + job->calls, box->on_device + job->calls,
                                  job->end - job->calls, events++);
    }
    return status ? status : RK_CL(&cl->api, clFlush, cl->queue);
}

/* It writes the words of the boxes that a persistent kernel would. */
static int run_jobs(struct rk_opencl *cl, void **events)
{
    const struct rk_job_box *launched = cl->launched_boxes->each;
    int status = enqueue_jobs(cl, events);
    for (uint32_t at = 0; !status && at < cl->launched_groups; at++)
        if (job_in(&launched[at]))
            rk_store_relaxed(&cl->boxes->each[at].taken, launched[at].posted); /* only compared */
    for (; !status && *events; events++)
        status = await_event(cl, *events);
    for (uint32_t at = 0; !status && at < cl->launched_groups; at++) {
        const struct rk_job *job = job_in(&launched[at]);
        if (job && rk_job_calls(job)->job_has_run) /* pairs with the acquire in reap() of boxes.c */
            rk_store_release(&cl->boxes->each[at].done, launched[at].posted);
    }
    rk_waiter_wake(&cl->worker.waiter);
    return status;
}

int rk_opencl_run_kernel(struct rk_opencl *cl)
{
    void *events[2 * RK_MOST_GROUPS + 3] = { NULL }; /* the last stays NULL */
    int status = cl->persists ? run_lease(cl, events) : run_jobs(cl, events);
    for (void **event = events; !status && *event; event++)
        status = RK_CL(&cl->api, clReleaseEvent, *event);
    return status;
}
