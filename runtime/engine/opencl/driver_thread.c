/* The thread that makes every OpenCL call, and how other threads ask it for one. */
#include <stdio.h>

#include "base/clock.h"
#include "base/error.h"
#include "engine/opencl/opencl.h"

/* Relaxed: a job that begins or ends at this moment may count either way. */
static bool is_running_a_job(const struct rk_opencl *cl)
{
    for (uint32_t at = 0; at < cl->most_groups; at++)
        if (rk_load_relaxed(&cl->boxes->each[at].taken) !=
            rk_load_relaxed(&cl->boxes->each[at].done))
            return true;
    return false;
}

/* With the lock. Only while a kernel runs are the boxes sure to be there. */
static void lose(struct rk_opencl *cl, const char *cause)
{
    struct rk_engine *engine = &cl->simd.engine;
    if (engine->lost)
        return;
    snprintf(engine->loss, sizeof engine->loss, "%s was lost: %.280s",
             cl->is_open ? cl->title : "the OpenCL device", cause);
    rk_kernel_mark_lost(engine, cl->is_running && is_running_a_job(cl));
    if (cl->is_running) /* in case a silent kernel wakes */
        rk_store_relaxed(&cl->boxes->must_exit, true);
    pthread_cond_broadcast(&cl->changed);
    rk_waiter_wake(&cl->driver_waiter);
    rk_waiter_wake(cl->simd.setup->supervisor);
}

void rk_opencl_lose(struct rk_opencl *cl, const char *cause)
{
    pthread_mutex_lock(&cl->lock);
    lose(cl, cause);
    pthread_mutex_unlock(&cl->lock);
}

void rk_opencl_lose_to_exit(struct rk_engine *engine, const char *cause)
{
    struct rk_opencl *cl = rk_opencl_of(engine);
    pthread_mutex_lock(&cl->lock);
    engine->exiting = true;
    lose(cl, cause);
    pthread_mutex_unlock(&cl->lock);
}

/* With the lock. */
static bool await_request_state(struct rk_opencl *cl, unsigned state, struct rk_patience patience)
{
    while (cl->request_state != state && !cl->simd.engine.lost)
        if (!rk_patience_wait(patience, &cl->changed, &cl->lock))
            lose(cl, "its driver has not returned from a call in time");
    return cl->request_state == state;
}

int rk_opencl_call(struct rk_opencl *cl, struct rk_opencl_request *request, int64_t limit_ns)
{
    const struct rk_patience patience = rk_patience_of(limit_ns);
    int status = -ENODEV;
    pthread_mutex_lock(&cl->lock);
    if (await_request_state(cl, RK_NO_REQUEST, patience) && !cl->simd.engine.lost) {
        cl->request = *request;
        rk_store_relaxed(&cl->request_state, RK_REQUEST_MADE); /* a lease peeks without the lock */
        rk_waiter_wake(&cl->driver_waiter);
        status = await_request_state(cl, RK_REQUEST_ANSWERED, patience) ? 0 : -ETIMEDOUT;
    }
    if (status) {
        rk_set_error("%s", cl->simd.engine.loss);
    } else {
        *request = cl->request;
        if ((status = cl->request_status))
            rk_set_error("%s", cl->request_error);
        rk_store_relaxed(&cl->request_state, RK_NO_REQUEST);
        pthread_cond_broadcast(&cl->changed);
    }
    pthread_mutex_unlock(&cl->lock);
    return status;
}

/* With the lock, which it drops meanwhile. */
static void answer_request(struct rk_opencl *cl)
{
    pthread_mutex_unlock(&cl->lock);
    const int status = cl->request.run ? cl->request.run(cl, &cl->request) : 0;
    pthread_mutex_lock(&cl->lock);
    if ((cl->request_status = status))
        snprintf(cl->request_error, sizeof cl->request_error, "%s", rk_last_error());
    rk_store_relaxed(&cl->request_state, RK_REQUEST_ANSWERED);
    pthread_cond_broadcast(&cl->changed);
}

/* Likewise. */
static void run_kernel(struct rk_opencl *cl)
{
    cl->is_running = true;
    cl->launched_groups = rk_opencl_groups(cl);
    cl->launched_at = rk_now_ns();
    rk_store_relaxed(&cl->simd.engine.launches, cl->simd.engine.launches + 1); /* only counted */
    rk_store_relaxed(&cl->boxes->must_exit, false); /* the launch publishes both */
    rk_store_relaxed(&cl->boxes->has_exited, false);
    pthread_mutex_unlock(&cl->lock);
    const int status = rk_opencl_run_kernel(cl);
    pthread_mutex_lock(&cl->lock);
    if (status)
        lose(cl, rk_last_error());
    else if (is_running_a_job(cl)) /* a driver need not report that it has killed a kernel */
        lose(cl, "the kernel has ended before its work was done, as after a reset of the GPU");
    cl->is_running = false;
    cl->exited_at = rk_now_ns();
}

void *rk_opencl_driver_main(void *argument)
{
    struct rk_opencl *cl = argument;
    rk_thread_sharpen_timers();
    pthread_mutex_lock(&cl->lock);
    while (!cl->quit) {
        const bool works = !cl->simd.engine.lost;
        rk_waiter_reset(&cl->driver_waiter);
        if (works && cl->request_state == RK_REQUEST_MADE) {
            answer_request(cl);
        } else if (works && rk_opencl_wants_kernel(cl)) {
            run_kernel(cl);
        } else {
            pthread_mutex_unlock(&cl->lock);
            rk_waiter_sleep(&cl->driver_waiter, RK_FOREVER);
            pthread_mutex_lock(&cl->lock);
        }
    }
    cl->driver_thread_has_quit = true;
    pthread_cond_broadcast(&cl->changed);
    pthread_mutex_unlock(&cl->lock);
    return NULL;
}
