/* Locking the graph, and holding its engines. */
#include "graph/graph.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/clock.h"
#include "graph/link.h"

#define START_PATIENCE_NS (2 * RK_SECOND)

int rk_graph_lock(rk_runtime *runtime)
{
    if (!runtime)
        return rk_fail(-EINVAL, "the handle is NULL");
    int status = rk_check_process(runtime->generation);
    if (!status)
        pthread_mutex_lock(&runtime->lock);
    return status;
}

void rk_graph_unlock(rk_runtime *runtime)
{
    pthread_mutex_unlock(&runtime->lock);
}

int rk_graph_hold_for_good(rk_runtime *runtime, int64_t deadline)
{
    int on_gpu = runtime->cuda ? runtime->cuda->ops->hold(runtime->cuda, deadline) : 0;
    int on_cpu = runtime->simd->ops->hold(runtime->simd, deadline);
    if (!on_cpu && !runtime->taken_over && rk_graph_gpu_loss(runtime)) {
        on_gpu = 0; /* a lost GPU is held, even if the deadline came first */
        rk_graph_take_over(runtime);
    }
    return on_cpu ? on_cpu : on_gpu;
}

int rk_graph_hold(rk_runtime *runtime, int64_t deadline)
{
    int status = rk_graph_hold_for_good(runtime, deadline);
    if (status)
        rk_graph_release(runtime);
    return status;
}

void rk_graph_release(rk_runtime *runtime)
{
    runtime->simd->ops->release(runtime->simd);
    if (runtime->cuda)
        runtime->cuda->ops->release(runtime->cuda);
}

int rk_graph_begin_change(rk_runtime *runtime)
{
    int status = rk_graph_lock(runtime);
    if (status)
        return status;
    status = rk_graph_hold(runtime, rk_deadline(runtime->setup.opts.deadline_ns));
    if (status)
        rk_graph_unlock(runtime);
    else
        rk_links_reclaim(runtime);
    return status;
}

void rk_graph_end_change(rk_runtime *runtime)
{
    rk_graph_release(runtime);
    rk_graph_unlock(runtime);
}

const char *rk_graph_gpu_loss(const rk_runtime *runtime)
{
    /* Pairs with the release in rk_pilot_lose_gpu(). */
    return runtime->cuda && rk_load_acquire(&runtime->cuda->lost) ? runtime->cuda->loss : NULL;
}

static int way_out(const rk_actor *actor, int64_t waited_ns, bool awaits_end)
{
    const rk_runtime *runtime = actor->runtime;
    if (rk_load_relaxed(&runtime->interrupted)) /* the flags publish nothing else */
        return rk_fail_plainly(-ECANCELED, "the wait was ended by rk_interrupt()");
    const rk_actor *failed = rk_load_acquire(&actor->cut_off); /* pairs with rk_actor_fail() */
    if (failed && !(awaits_end && rk_load_relaxed(&actor->ends_by_itself)))
        return rk_actor_refuse_as_failed(failed);
    if (waited_ns > START_PATIENCE_NS && !rk_load_relaxed(&runtime->started))
        return rk_fail(-ENOTCONN, "actor '%s' cannot run until rk_start() is called", actor->name);
    return 0;
}

int rk_graph_way_out(const rk_actor *actor, int64_t waited_ns)
{
    return way_out(actor, waited_ns, false);
}

int rk_graph_reader_way_out(const rk_actor *actor, int64_t waited_ns)
{
    return way_out(actor, waited_ns, true);
}

int rk_graph_map(rk_runtime *runtime, size_t bytes, bool for_gpu, struct rk_memory *memory)
{
    if (for_gpu && runtime->cuda && !rk_graph_gpu_loss(runtime)) {
        int status = runtime->cuda->ops->allocate(runtime->cuda, bytes, true, memory);
        if (!status || !rk_graph_gpu_loss(runtime))
            return status;
    }
    return runtime->simd->ops->allocate(runtime->simd, bytes, true, memory);
}

void rk_graph_free(rk_runtime *runtime, struct rk_memory *memory)
{
    struct rk_engine *engine = memory->of_gpu ? runtime->cuda : runtime->simd;
    engine->ops->deallocate(engine, memory);
    *memory = (struct rk_memory){ 0 };
}

int rk_get_recovery_stats(rk_runtime *runtime, rk_recovery_stats *given)
{
    int status = rk_graph_lock(runtime);
    if (status)
        return status;
    const struct rk_engine *gpu = runtime->cuda;
    rk_recovery_stats stats = runtime->failover;
    rk_graph_unlock(runtime);
    stats.size = sizeof stats;
    if (gpu) { /* all of these are only counted */
        stats.checkpoints = rk_load_relaxed(&gpu->checkpoints);
        stats.bytes_saved = rk_load_relaxed(&gpu->bytes_saved) +
                            rk_load_relaxed(&gpu->choices.whole) * sizeof(uint64_t[2]);
    }
    return rk_write_result(given, &stats, sizeof stats, "rk_recovery_stats");
}

void rk_graph_log(const rk_runtime *runtime, rk_log_level level, const char *format, ...)
{
    char sentence[2 * RK_TEXT_SIZE];
    va_list arguments;
    if (!runtime->setup.opts.log)
        return;
    va_start(arguments, format);
    vsnprintf(sentence, sizeof sentence, format, arguments);
    va_end(arguments);
    runtime->setup.opts.log(runtime->setup.opts.log_context, level, sentence);
}

int rk_gpu_suspend(rk_runtime *runtime, int64_t timeout_ns)
{
    int status = rk_graph_lock(runtime);
    if (status)
        return status;
    if (runtime->cuda)
        status = runtime->cuda->ops->hold(runtime->cuda, rk_deadline(timeout_ns));
    if (status)
        runtime->cuda->ops->release(runtime->cuda);
    runtime->gpu_suspensions += !status;
    rk_graph_unlock(runtime);
    return status;
}

int rk_gpu_resume(rk_runtime *runtime)
{
    int status = rk_graph_lock(runtime);
    if (status)
        return status;
    if (runtime->gpu_suspensions) {
        runtime->gpu_suspensions--;
        if (runtime->cuda)
            runtime->cuda->ops->release(runtime->cuda);
    } else {
        status = rk_fail(-EINVAL, "rk_gpu_resume() has no rk_gpu_suspend() to match");
    }
    rk_graph_unlock(runtime);
    return status;
}
