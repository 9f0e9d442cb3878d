#include "monitor/gpu_thread.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/thread.h"
#include "device/order.h"

#define PATIENCE_NS (20 * RK_MS)
#define STUCK_NS RK_SECOND

struct rk_gpu_thread {
    pthread_t thread;
    const char *call;               /* the latest of the driver */
    struct rk_gpu_readings working; /* the thread's own */

    pthread_mutex_t lock; /* guards the rest, and is never held in the driver */
    pthread_cond_t changed;
    struct rk_gpu_readings latest;
    int64_t asked_at; /* 0 once it has answered */
    bool has_started, quit, has_quit, abandoned;
};

static void free_thread(struct rk_gpu_thread *gpus)
{
    pthread_mutex_destroy(&gpus->lock);
    pthread_cond_destroy(&gpus->changed);
    free(gpus);
}

/* Returns whether more is wanted. */
static bool answer(struct rk_gpu_thread *gpus)
{
    pthread_mutex_lock(&gpus->lock);
    gpus->latest = gpus->working;
    gpus->has_started = true;
    gpus->asked_at = 0;
    pthread_cond_broadcast(&gpus->changed);
    while (gpus->latest.count && !gpus->asked_at && !gpus->quit)
        pthread_cond_wait(&gpus->changed, &gpus->lock);
    bool goes_on = gpus->latest.count && !gpus->quit;
    pthread_mutex_unlock(&gpus->lock);
    return goes_on;
}

static void *serve(void *argument)
{
    struct rk_gpu_thread *gpus = argument;
    struct rk_nvml *nvml = rk_nvml_open(&gpus->call, &gpus->working);
    while (answer(gpus))
        rk_nvml_sample(nvml, &gpus->working);
    rk_nvml_close(nvml);

    pthread_mutex_lock(&gpus->lock);
    bool abandoned = gpus->abandoned;
    gpus->has_quit = true;
    pthread_cond_broadcast(&gpus->changed);
    pthread_mutex_unlock(&gpus->lock);
    if (abandoned)
        free_thread(gpus);
    return NULL;
}

static void await_answer(struct rk_gpu_thread *gpus, int64_t deadline)
{
    while (gpus->asked_at && rk_cond_wait(&gpus->changed, &gpus->lock, deadline))
        ;
}

int rk_gpu_thread_start(int64_t deadline, struct rk_gpu_thread **started)
{
    struct rk_gpu_thread *gpus = malloc(sizeof *gpus);
    if (!gpus)
        return rk_fail(-ENOMEM, "out of memory for readings of GPUs");
    *gpus = (struct rk_gpu_thread){ .call = "dlopen",
                                    .lock = PTHREAD_MUTEX_INITIALIZER,
                                    .changed = PTHREAD_COND_INITIALIZER,
                                    .asked_at = rk_now_ns() };
    int status = rk_thread_start(&gpus->thread, "rk-nvml", NULL, serve, gpus);
    if (status) {
        free_thread(gpus);
        return status;
    }
    pthread_mutex_lock(&gpus->lock);
    await_answer(gpus, deadline);
    pthread_mutex_unlock(&gpus->lock);
    *started = gpus;
    return 0;
}

void rk_gpu_thread_read(struct rk_gpu_thread *gpus, int64_t max_age_ns,
                        struct rk_gpu_readings *readings)
{
    pthread_mutex_lock(&gpus->lock);
    if (gpus->latest.count && !gpus->asked_at) {
        gpus->asked_at = rk_now_ns();
        pthread_cond_broadcast(&gpus->changed);
        await_answer(gpus, gpus->asked_at + PATIENCE_NS);
    }
    int64_t now = rk_now_ns(), waited_ns = gpus->asked_at ? now - gpus->asked_at : 0;
    bool is_stuck = !gpus->has_started || waited_ns >= STUCK_NS;
    *readings = gpus->latest;
    pthread_mutex_unlock(&gpus->lock);

    for (size_t at = 0; at < readings->count; at++)
        if (is_stuck || (waited_ns && now - readings->samples[at].collected_ns > max_age_ns))
            readings->samples[at] = rk_unknown_sample(now);
    if (is_stuck) {
        readings->trouble.status = -ETIMEDOUT;
        snprintf(readings->trouble.text, sizeof readings->trouble.text,
                 "NVIDIA's driver has not answered for %lld ms; it is in %s",
                 (long long)(waited_ns / RK_MS), rk_load_relaxed(&gpus->call)); /* a literal */
    }
}

void rk_gpu_thread_stop(struct rk_gpu_thread *gpus)
{
    if (!gpus)
        return;
    pthread_mutex_lock(&gpus->lock);
    pthread_t thread = gpus->thread;
    int64_t deadline = (gpus->asked_at ? gpus->asked_at : rk_now_ns()) + STUCK_NS;
    gpus->quit = true;
    pthread_cond_broadcast(&gpus->changed);
    while (!gpus->has_quit && rk_cond_wait(&gpus->changed, &gpus->lock, deadline))
        ;
    bool abandoned = gpus->abandoned = !gpus->has_quit;
    pthread_mutex_unlock(&gpus->lock);
    if (abandoned) {
        pthread_detach(thread);
        return;
    }
    pthread_join(thread, NULL);
    free_thread(gpus);
}
