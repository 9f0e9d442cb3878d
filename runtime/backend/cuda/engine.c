/* Opening, holding and closing the CUDA back end. */
#include <stdio.h>
#include <stdlib.h>

#include "backend/cuda/cuda.h"
#include "base/clock.h"
#include "base/pages.h"

/* A cold driver, and compiling PTX for a new GPU, can take this long. */
#define LEAST_START_NS (60 * RK_SECOND)
#define LAST_CHANCE_NS RK_SECOND

static void release(struct rk_engine *engine)
{
    struct rk_cuda *cuda = (struct rk_cuda *)engine;
    pthread_mutex_lock(&cuda->lock);
    if (--cuda->holds == 0 && !engine->lost) {
        cuda->owns_nodes = true; /* from now, or one hold after another would starve the actors */
        rk_waiter_wake(&cuda->pilot);
    }
    pthread_mutex_unlock(&cuda->lock);
}

static bool is_held(const struct rk_cuda *cuda)
{
    return cuda->engine.lost || (!cuda->owns_nodes && cuda->nodes_are_saved);
}

static int hold(struct rk_engine *engine, int64_t deadline)
{
    struct rk_cuda *cuda = (struct rk_cuda *)engine;
    pthread_mutex_lock(&cuda->lock);
    cuda->holds++;
    rk_pilot_ask_to_leave(cuda);
    while (!is_held(cuda) && rk_cond_wait(&cuda->changed, &cuda->lock, deadline))
        ;
    bool held = is_held(cuda);
    pthread_mutex_unlock(&cuda->lock);
    if (held)
        return 0;
    return rk_fail(-ETIMEDOUT,
                   "the kernel did not leave the GPU in time; a handler may be in an "
                   "endless loop, or other work may be keeping the kernel from running");
}

/* False if the pilot is still in the driver at the deadline. */
static bool end_threads(struct rk_cuda *cuda, int64_t deadline)
{
    pthread_mutex_lock(&cuda->lock);
    cuda->quit = true;
    rk_waiter_wake(&cuda->relay);
    rk_waiter_wake(&cuda->pilot);
    while (!cuda->pilot_has_quit && rk_cond_wait(&cuda->changed, &cuda->lock, deadline))
        ;
    bool has_quit = cuda->pilot_has_quit;
    pthread_mutex_unlock(&cuda->lock);
    pthread_join(cuda->relay_thread, NULL);
    return has_quit;
}

/* A pilot stuck in the driver may yet return, so it keeps the engine and what that points to. A
 * silent kernel keeps only what it can reach. */
static int close_engine(struct rk_engine *engine, int64_t deadline)
{
    struct rk_cuda *cuda = (struct rk_cuda *)engine;
    struct rk_errand errand = { .run = rk_cuda_stop, .quiet = true };
    (void)rk_pilot_run(cuda, &errand, deadline); /* after a fault every call fails */
    rk_neighbours_leave(cuda);
    if (!end_threads(cuda, rk_deadline(LAST_CHANCE_NS))) {
        pthread_detach(cuda->pilot_thread);
        return rk_fail(-ETIMEDOUT, "%s", errand.error);
    }
    pthread_join(cuda->pilot_thread, NULL);
    free(cuda->records);
    free(cuda->committed);
    free(cuda->scripts);
    free(cuda);
    return 0;
}

static const struct rk_engine_ops ops = { .hold = hold,
                                          .release = release,
                                          .allocate = rk_cuda_allocate,
                                          .deallocate = rk_cuda_deallocate,
                                          .upload = rk_cuda_upload,
                                          .download = rk_cuda_download,
                                          .add_node = rk_cuda_add_node,
                                          .remove_node = rk_cuda_remove_node,
                                          .protect_node = rk_cuda_protect_node,
                                          .roll_back = rk_cuda_roll_back,
                                          .close = close_engine };

static int check_prerequisites(const rk_module *module)
{
    const char *blocking = getenv("CUDA_LAUNCH_BLOCKING");
    if (!module->fatbin)
        return rk_fail(-ENODEV, "module '%s' has no GPU code; build it where nvcc is found",
                       module->name);
    if (blocking && strtol(blocking, NULL, 10))
        return rk_fail(-ENODEV, "CUDA_LAUNCH_BLOCKING is set, which makes a launch wait for its "
                                "kernel, and rk's kernel waits for the host; unset it");
    return 0;
}

static int start_threads(struct rk_cuda *cuda)
{
    int status = rk_thread_start(&cuda->relay_thread, "rk-relay", NULL, rk_relay_main, cuda);
    if (status)
        return status;
    status = rk_thread_start(&cuda->pilot_thread, "rk-pilot", NULL, rk_pilot_main, cuda);
    if (status)
        end_threads(cuda, 0);
    return status;
}

int rk_cuda_open(const struct rk_engine_setup *setup, struct rk_engine **engine,
                 struct rk_gpu_facts *facts)
{
    int status = check_prerequisites(setup->module);
    if (status)
        return status;
    struct rk_cuda *cuda = rk_alloc_lines(sizeof *cuda);
    if (!cuda)
        return -ENOMEM;
    *cuda = (struct rk_cuda){
        .engine = { .ops = &ops, .backend = RK_BACKEND_CUDA, .relay = &cuda->relay },
        .setup = setup,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
        .nodes_are_saved = true,
        .holds = 1
    };
    rk_waiter_init(&cuda->pilot, NULL);
    rk_waiter_init(&cuda->relay, NULL);
    status = rk_neighbours_join(cuda);
    if (!status && (status = start_threads(cuda)))
        rk_neighbours_leave(cuda);
    if (status) {
        free(cuda);
        return status;
    }

    struct rk_errand errand = { .run = rk_cuda_start };
    int64_t deadline = rk_deadline(RK_MAX(setup->opts.deadline_ns, LEAST_START_NS));
    status = rk_pilot_run(cuda, &errand, deadline);
    if (!status) /* after cuInit, so that it runs before the driver's own handlers */
        status = rk_neighbours_watch_exit();
    if (status) {
        int closed = close_engine(&cuda->engine, deadline);
        return closed ? closed : status;
    }
    *facts = cuda->facts;
    *engine = &cuda->engine;
    return 0;
}
