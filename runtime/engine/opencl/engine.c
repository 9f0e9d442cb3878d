/* The OpenCL back end's side of rk_engine_ops. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/pages.h"
#include "engine/opencl/opencl.h"
#include "engine/process.h"

/* A cold driver, and compiling a large module, can take this long. */
#define LEAST_START_NS (300 * RK_SECOND)
#define LAST_CHANCE_NS RK_SECOND

/* The worker completes its jobs before it parks, and any request ends the kernel. */
static int quiesce(struct rk_engine *engine, struct rk_patience patience)
{
    struct rk_opencl *cl = rk_opencl_of(engine);
    int status = rk_simd_ops.quiesce(engine, patience);
    if (!status && !rk_opencl_is_lost(cl)) /* if it fails, the engine is lost, and so quiesced */
        (void)rk_opencl_call(cl, &(struct rk_opencl_request){ 0 },
                             cl->simd.setup->opts.deadline_ns);
    return status;
}

static void resume(struct rk_engine *engine)
{
    rk_simd_ops.resume(engine);
    rk_waiter_wake(&rk_opencl_of(engine)->driver_waiter); /* for a resident kernel */
}

static int add_executor(struct rk_engine *engine, struct rk_shard *shard)
{
    int status = rk_simd_ops.add_executor(engine, shard);
    if (status)
        return status;
    struct rk_simd_executor *executor = (struct rk_simd_executor *)shard->executor;
    struct rk_job_room *room;
    shard->view.batch_most = rk_job_most_calls(shard->type, shard->view.batch_most);
    status =
        rk_job_room_open(rk_opencl_of(engine), shard->view.type, shard->view.batch_most, &room);
    if (status)
        return status;
    executor->offloaded = room;
    executor->base.engine_bytes = room->device_bytes;
    executor->base.pinned_bytes = room->job_bytes;
    return 0;
}

static void close_room(struct rk_engine *engine, struct rk_executor *unused)
{
    struct rk_simd_executor *executor = (struct rk_simd_executor *)unused;
    rk_job_room_close(rk_opencl_of(engine), executor->offloaded);
    executor->offloaded = NULL;
}

static void retire_executor(struct rk_engine *engine, struct rk_executor *executor)
{
    close_room(engine, executor);
    rk_simd_ops.retire_executor(engine, executor);
}

static void remove_executor(struct rk_engine *engine, struct rk_executor *executor)
{
    close_room(engine, executor);
    rk_simd_ops.remove_executor(engine, executor);
}

static void describe_kernel(struct rk_engine *engine, bool work_waits, rk_kernel_stats *kernel)
{
    struct rk_opencl *cl = rk_opencl_of(engine);
    pthread_mutex_lock(&cl->lock);
    *kernel = (rk_kernel_stats){ .size = sizeof *kernel,
                                 .device = engine->ordinal,
                                 .grid = { cl->launched_groups, 1, 1 },
                                 .block = { cl->group_size, 1, 1 },
                                 .blocks = cl->launched_groups,
                                 .threads = (uint64_t)cl->launched_groups * cl->group_size,
                                 .occupancy = NAN, /* OpenCL does not tell */
                                 .launches = engine->launches };
    rk_kernel_describe_run(engine, cl->is_running, work_waits, cl->launched_at, &cl->exited_at,
                           kernel);
    pthread_mutex_unlock(&cl->lock);
    snprintf(kernel->name, sizeof kernel->name, "%s", cl->simd.setup->module->name);
}

/* A driver thread that is stuck in the driver may yet return, so it keeps the engine. */
static int close_engine(struct rk_engine *engine, struct rk_patience patience)
{
    struct rk_opencl *cl = rk_opencl_of(engine);
    rk_process_remove_engine(engine);
    rk_simd_end_workers(&cl->simd);
    patience = rk_patience_at_least(patience, LAST_CHANCE_NS);
    if (!rk_opencl_is_lost(cl)) /* if it fails, the engine is lost, and leaves what it had */
        (void)rk_opencl_call(cl, &(struct rk_opencl_request){ rk_opencl_stop },
                             rk_patience_left_ns(patience));

    patience = rk_patience_of(LAST_CHANCE_NS);
    pthread_mutex_lock(&cl->lock);
    cl->quit = true;
    rk_waiter_wake(&cl->driver_waiter);
    while (!cl->driver_thread_has_quit && rk_patience_wait(patience, &cl->changed, &cl->lock))
        ;
    const bool has_quit = cl->driver_thread_has_quit;
    pthread_mutex_unlock(&cl->lock);
    if (!has_quit) {
        pthread_detach(cl->driver_thread);
        return rk_fail(-ETIMEDOUT, "the OpenCL driver has not returned from a call");
    }
    pthread_join(cl->driver_thread, NULL);
    free(cl->allocations);
    free(cl->allocation_facts);
    free(cl);
    return 0;
}

static void fill_ops(struct rk_engine_ops *ops)
{
    *ops = rk_simd_ops;
    ops->quiesce = quiesce;
    ops->resume = resume;
    ops->add_executor = add_executor;
    ops->retire_executor = retire_executor;
    ops->remove_executor = remove_executor;
    ops->describe_kernel = describe_kernel;
    ops->lose_to_exit = rk_opencl_lose_to_exit;
    ops->reaches = rk_opencl_reaches;
    ops->allocate_buffer = rk_opencl_allocate_buffer;
    ops->free_buffer = rk_opencl_free_buffer;
    ops->close = close_engine;
    ops->step = NULL;
    ops->key_in_hand = NULL;
}

/* The first job. It also has the driver finish compiling, which some put off until a launch. This
 * thread stands in for the worker, which has not started. */
static int check_signature(struct rk_opencl *cl, int64_t limit_ns)
{
    const struct rk_engine_setup *setup = cl->simd.setup;
    const struct rk_patience patience = rk_patience_of(limit_ns);
    const int64_t began = rk_now_ns();
    uint64_t signature = 0;
    struct rk_job_room *room;
    for (uint32_t type = 0; type < setup->module->type_count; type++)
        signature = rk_job_sign(signature, setup->types[type]);
    int status = rk_job_room_open(cl, 0, 1, &room);
    if (status)
        return status;
    rk_job_lay_out(room->job, setup->types, 1, 0);
    rk_opencl_submit(cl, room);
    while (rk_opencl_poll(cl, room) == RK_JOB_RUNNING) {
        if (rk_patience_check(patience))
            rk_opencl_lose(cl, "its first kernel has not ended in time");
        rk_nap(rk_job_nap_ns(rk_now_ns() - began));
    }
    const bool differs = !rk_opencl_is_lost(cl) && rk_job_calls(room->job)->key != signature;
    rk_job_room_close(cl, room);
    if (rk_opencl_is_lost(cl))
        return rk_fail(-ENODEV, "%s", cl->simd.engine.loss);
    return differs ? rk_fail(-ENOEXEC,
                             "module '%s' has other types or traits in OpenCL C than on the host; "
                             "keep them out of #if, and use no long double",
                             setup->module->name)
                   : 0;
}

static int start(struct rk_opencl *cl)
{
    const int64_t limit_ns = RK_MAX(cl->simd.setup->opts.deadline_ns, LEAST_START_NS);
    int status = rk_opencl_call(cl, &(struct rk_opencl_request){ rk_opencl_start }, limit_ns);
    if (!status)
        status = check_signature(cl, limit_ns);
    if (status)
        return status;
    pthread_mutex_lock(&cl->lock);
    cl->is_open = true;
    pthread_mutex_unlock(&cl->lock);
    status = rk_process_add_engine(&cl->simd.engine, &cl->simd.setup->opts);
    return status ? status : rk_process_watch_exit(RK_BACKEND_OPENCL);
}

int rk_opencl_open(const struct rk_engine_setup *setup, uint32_t ordinal, struct rk_engine **engine)
{
    struct rk_opencl *cl = rk_alloc_lines(sizeof *cl);
    if (!cl)
        return -ENOMEM;
    *cl = (struct rk_opencl){ .lock = PTHREAD_MUTEX_INITIALIZER,
                              .changed = PTHREAD_COND_INITIALIZER };
    rk_simd_init(&cl->simd, setup, &cl->worker, 1);
    fill_ops(&cl->ops);
    cl->simd.offload = &rk_opencl_offload;
    cl->simd.engine.ops = &cl->ops;
    cl->simd.engine.ordinal = ordinal;
    cl->simd.engine.backend = RK_BACKEND_OPENCL;
    rk_waiter_init(&cl->driver_waiter, NULL);
    rk_waiter_init(&cl->worker.waiter, NULL);
    int status = rk_thread_start(&cl->driver_thread, "rk-driver", NULL, rk_opencl_driver_main, cl);
    if (status) {
        free(cl);
        return status;
    }
    if ((status = start(cl))) {
        const int closed = close_engine(&cl->simd.engine, rk_patience_of(setup->opts.deadline_ns));
        return closed ? closed : status;
    }
    *engine = &cl->simd.engine;
    return 0;
}
