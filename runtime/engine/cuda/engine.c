/* Opening, quiescing and closing the CUDA back end. */
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/pages.h"
#include "engine/cuda/cuda.h"
#include "engine/process.h"
#include <unistd.h>

/* A cold driver, and compiling PTX for a new GPU, can take this long. */
#define LEAST_START_NS (60 * RK_SECOND)
#define LAST_CHANCE_NS RK_SECOND

static void resume(struct rk_engine *engine)
{
    struct rk_cuda *cuda = (struct rk_cuda *)engine;
    pthread_mutex_lock(&cuda->lock);
    if (--cuda->quiescers == 0 && !engine->lost) {
        cuda->owns_shards =
            true; /* from now, or one change after another would starve the actors */
        rk_waiter_wake(&cuda->driver_waiter);
    }
    pthread_mutex_unlock(&cuda->lock);
}

static bool is_quiesced(const struct rk_cuda *cuda)
{
    return cuda->engine.lost || (!cuda->owns_shards && cuda->shards_are_saved);
}

static int quiesce(struct rk_engine *engine, struct rk_patience patience)
{
    struct rk_cuda *cuda = (struct rk_cuda *)engine;
    pthread_mutex_lock(&cuda->lock);
    cuda->quiescers++;
    rk_cuda_ask_to_exit(cuda);
    while (!is_quiesced(cuda) && rk_patience_wait(patience, &cuda->changed, &cuda->lock))
        ;
    bool quiesced = is_quiesced(cuda);
    pthread_mutex_unlock(&cuda->lock);
    if (quiesced)
        return 0;
    return rk_patience_fail(patience,
                            "the kernel did not leave the GPU in time; a handler may be in an "
                            "endless loop, or other work may be keeping the kernel from running");
}

/* False if the driver thread is still in the driver at the deadline. */
static bool end_threads(struct rk_cuda *cuda, struct rk_patience patience)
{
    pthread_mutex_lock(&cuda->lock);
    cuda->quit = true;
    rk_waiter_wake(&cuda->watcher_waiter);
    rk_waiter_wake(&cuda->driver_waiter);
    while (!cuda->driver_thread_has_quit && rk_patience_wait(patience, &cuda->changed, &cuda->lock))
        ;
    bool has_quit = cuda->driver_thread_has_quit;
    pthread_mutex_unlock(&cuda->lock);
    pthread_join(cuda->watcher_thread, NULL);
    return has_quit;
}

/* A driver thread stuck in the driver may yet return, so it keeps the engine and what that points
 * to. A silent kernel keeps only what it can reach. */
static int close_engine(struct rk_engine *engine, struct rk_patience patience)
{
    struct rk_cuda *cuda = (struct rk_cuda *)engine;
    struct rk_driver_request request = { .run = rk_cuda_stop, .quiet = true };
    (void)rk_driver_thread_call(cuda, &request, patience); /* after a fault every call fails */
    rk_process_remove_engine(&cuda->engine);
    if (!end_threads(cuda, rk_patience_of(LAST_CHANCE_NS))) {
        pthread_detach(cuda->driver_thread);
        return rk_fail(-ETIMEDOUT, "%s", request.error);
    }
    pthread_join(cuda->driver_thread, NULL);
    if (engine->replay_log.fd >= 0)
        (void)close(engine->replay_log.fd); /* nothing was written through it */
    free(cuda->records);
    free(cuda->committed);
    free(cuda->entries_to_replay);
    free(cuda);
    return 0;
}

static void lose_to_exit(struct rk_engine *engine, const char *cause)
{
    struct rk_cuda *cuda = (struct rk_cuda *)engine;
    pthread_mutex_lock(&cuda->lock);
    engine->exiting = true;
    rk_cuda_lose_gpu(cuda, cause, false);
    pthread_mutex_unlock(&cuda->lock);
}

static const struct rk_engine_ops ops = { .quiesce = quiesce,
                                          .resume = resume,
                                          .allocate = rk_cuda_allocate,
                                          .deallocate = rk_cuda_deallocate,
                                          .upload = rk_cuda_upload,
                                          .download = rk_cuda_download,
                                          .add_executor = rk_cuda_add_executor,
                                          .remove_executor = rk_cuda_remove_executor,
                                          .expect_memory = rk_cuda_expect_memory,
                                          .close = close_engine,
                                          .pin = rk_cuda_pin,
                                          .unpin = rk_cuda_unpin,
                                          .roll_back = rk_cuda_roll_back,
                                          .lose_to_exit = lose_to_exit,
                                          .describe_kernel = rk_cuda_describe_kernel };

static int check_prerequisites(const rk_module *module)
{
    const char *blocking = getenv("CUDA_LAUNCH_BLOCKING");
    if (!module->fatbin)
        return rk_fail(-ENODEV, "module '%s' has no GPU code; build it where nvcc is found",
                       module->name);
    if (blocking && strtol(blocking, NULL, 10))
        return rk_fail(-ENODEV, "CUDA_LAUNCH_BLOCKING is set, which makes a launch wait for its "
                                "kernel, and rk's kernel waits for the host; unset it");
    return rk_process_use_driver(RK_BACKEND_CUDA);
}

static int start_threads(struct rk_cuda *cuda)
{
    int status =
        rk_thread_start(&cuda->watcher_thread, "rk-watcher", NULL, rk_watcher_thread_main, cuda);
    if (status)
        return status;
    status = rk_thread_start(&cuda->driver_thread, "rk-driver", NULL, rk_driver_thread_main, cuda);
    if (status)
        end_threads(cuda, rk_patience_of(0));
    return status;
}

int rk_cuda_open(const struct rk_engine_setup *setup, uint32_t ordinal, struct rk_engine **engine)
{
    int status = check_prerequisites(setup->module);
    if (status)
        return status;
    struct rk_cuda *cuda = rk_alloc_lines(sizeof *cuda);
    if (!cuda)
        return -ENOMEM;
    *cuda = (struct rk_cuda){ .engine = { .ops = &ops,
                                          .backend = RK_BACKEND_CUDA,
                                          .domain = RK_DOMAIN_DEVICE,
                                          .ordinal = ordinal,
                                          .facts.title = "the GPU",
                                          .replay_log = RK_NO_REPLAY_LOG,
                                          .watcher = &cuda->watcher_waiter },
                              .setup = setup,
                              .lock = PTHREAD_MUTEX_INITIALIZER,
                              .changed = PTHREAD_COND_INITIALIZER,
                              .shards_are_saved = true,
                              .quiescers = 1 };
    rk_waiter_init(&cuda->driver_waiter, NULL);
    rk_waiter_init(&cuda->watcher_waiter, NULL);
    status = rk_process_add_engine(&cuda->engine, &setup->opts);
    if (!status && (status = start_threads(cuda)))
        rk_process_remove_engine(&cuda->engine);
    if (status) {
        free(cuda);
        return status;
    }

    struct rk_driver_request request = { .run = rk_cuda_start };
    struct rk_patience patience = rk_patience_of(RK_MAX(setup->opts.deadline_ns, LEAST_START_NS));
    status = rk_driver_thread_call(cuda, &request, patience);
    if (!status)
        status = rk_process_watch_exit(RK_BACKEND_CUDA);
    if (status) {
        int closed = close_engine(&cuda->engine, patience);
        return closed ? closed : status;
    }

    *engine = &cuda->engine;
    return 0;
}
