/* Opening, starting and closing a runtime. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/pages.h"
#include "control/server.h"
#include "graph/connect.h"
#include "graph/receiver.h"
#include "graph/sender.h"
#include "supervisor/health.h"
#include "supervisor/setup.h"
#include "supervisor/supervisor.h"
#include "telemetry/stats_file.h"

/* After the deadline, how long the handlers that are running get to return. */
#define LAST_CHANCE_NS RK_SECOND

static void add_note(rk_runtime *runtime, const char *note)
{
    char *notes = runtime->about.notes;
    size_t used = strlen(notes);
    if (!note)
        return;
    snprintf(notes + used, RK_TEXT_SIZE - used, "%s%s", used ? "; " : "", note);
    rk_graph_log(runtime, RK_LOG_WARNING, "%s", note);
}

static int open_gpu(rk_runtime *runtime)
{
    rk_runtime_stats *about = &runtime->about;
    struct rk_gpu_facts facts;
    int status = rk_cuda_open(&runtime->setup, &runtime->cuda, &facts);
    runtime->has_stuck_thread = status == -ETIMEDOUT;
    if (!status) {
        about->backend = RK_BACKEND_CUDA;
        memcpy(about->device, facts.name, sizeof about->device);
        snprintf(about->residency, sizeof about->residency, "%s",
                 rk_residency_names[facts.residency]);
        add_note(runtime, facts.note);
        return 0;
    }
    if (status == -EPROTO) /* a broken build, which falling back would hide */
        return status;
    if (runtime->setup.opts.backend == RK_BACKEND_CUDA)
        return rk_fail(-ENODEV, "the CUDA back end cannot start: %s", rk_last_error());
    snprintf(about->fallback, sizeof about->fallback, "%s", rk_last_error());
    rk_graph_event(runtime, RK_EVENT_FALLBACK, NULL, "running on SIMD workers: %s",
                   about->fallback);
    return 0;
}

static int create_stats_file(void *context)
{
    rk_runtime *runtime = context;
    return rk_stats_file_create(&runtime->about, &runtime->stats_file);
}

static void disown_stats_file(void *runtime)
{
    rk_stats_file_disown(((rk_runtime *)runtime)->stats_file);
}

static int open_parts(rk_runtime *runtime)
{
    rk_runtime_stats *about = &runtime->about;
    const char *isa;
    int status = rk_events_open(runtime);
    if (!status)
        status = rk_simd_open(&runtime->setup, &runtime->simd, &isa);
    if (status)
        return status;
    about->size = sizeof *about;
    about->backend = RK_BACKEND_SIMD;
    about->pid = getpid();
    about->workers = runtime->setup.opts.workers;
    about->collected_ns = runtime->opened_at;
    snprintf(about->isa, sizeof about->isa, "%s", isa);
    add_note(runtime, runtime->setup.machine.note);
    rk_health_judge(runtime, about);

    runtime->fork_hook = (struct rk_fork_hook){ .in_child = disown_stats_file, .context = runtime };
    status = rk_fork_hook_add(&runtime->fork_hook, create_stats_file);
    if (!status && runtime->setup.opts.backend != RK_BACKEND_SIMD)
        status = open_gpu(runtime);
    if (status)
        return status;
    if (rk_control_open(runtime)) { /* the stream matters more */
        rk_set_error("rkctl cannot control this runtime: %s", rk_last_error());
        add_note(runtime, rk_last_error());
    }
    rk_health_refresh(runtime);
    rk_stats_file_publish(runtime->stats_file, about, NULL);
    return rk_supervisor_start(runtime);
}

static void give_up_name(rk_runtime *runtime)
{
    rk_control_close(runtime);
    rk_fork_hook_remove(&runtime->fork_hook);
    rk_stats_file_remove(runtime->stats_file);
}

/* The engines are held. */
static int free_runtime(rk_runtime *runtime, int64_t deadline)
{
    for (uint32_t id = 0; id < runtime->actor_count; id++)
        for (rk_actor *actor = runtime->actors[id]; actor->feeds; rk_link_close(actor->feeds))
            if (actor->feeds->handle)
                rk_sender_end(actor->feeds->handle);
    for (uint32_t id = runtime->actor_count; id-- > 0;)
        rk_actor_free(runtime->actors[id]);
    free(runtime->published);
    rk_events_free(runtime);

    int status = runtime->cuda ? runtime->cuda->ops->close(runtime->cuda, deadline) : 0;
    if (runtime->simd)
        (void)runtime->simd->ops->close(runtime->simd, deadline); /* held, it cannot fail */
    if (!status && !runtime->has_stuck_thread) {
        free((void *)runtime->setup.types);
        free(runtime);
    }
    return status;
}

int rk_open(const rk_module *module, const rk_runtime_opts *opts, rk_runtime **opened)
{
    rk_runtime *runtime = rk_alloc_lines(sizeof *runtime);
    if (!runtime)
        return -ENOMEM;
    runtime->generation = rk_fork_generation;
    runtime->opened_at = rk_now_ns();
    runtime->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    runtime->health.lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    rk_waiter_init(&runtime->supervisor, NULL);
    rk_bell_prepare();
    int status = rk_setup_read(runtime, module, opts);
    if (!status)
        status = open_parts(runtime);
    if (!status) /* last, so that the callback never sees a runtime that fails to open */
        status = rk_events_start(runtime);
    if (status) {
        rk_supervisor_stop(runtime);
        give_up_name(runtime);
        (void)free_runtime(runtime, rk_deadline(runtime->setup.opts.deadline_ns));
        return status;
    }
    *opened = runtime;
    return 0;
}

int rk_start(rk_runtime *runtime)
{
    int status = rk_graph_lock(runtime);
    if (status)
        return status;
    if (!runtime->started) {
        rk_store_relaxed(&runtime->started, true); /* waits only choose their error by it */
        for (uint32_t id = 0; id < runtime->actor_count; id++)
            if (runtime->actors[id]->feeds_ever && !runtime->actors[id]->feeds_open)
                rk_actor_begin_end(runtime->actors[id]);
        rk_health_refresh(runtime);
        rk_graph_release(runtime);
        rk_waiter_wake(&runtime->supervisor);
        rk_streams_start(runtime);
    }
    rk_graph_unlock(runtime);
    return 0;
}

void rk_interrupt(rk_runtime *runtime)
{
    if (!runtime)
        return;
    rk_store_relaxed(&runtime->interrupted, true); /* the wake publishes it */
    rk_waiter_wake(&runtime->supervisor);
}

int rk_is_interrupted(const rk_runtime *runtime)
{
    return runtime && rk_load_relaxed(&runtime->interrupted); /* it guards nothing else */
}

/* The engines are held. Afterwards nothing can keep an actor that runs from reaching its end. */
static void close_handles(rk_actor *actor)
{
    rk_actor_lift_outside_pause(actor);
    for (struct rk_link *link = actor->readers, *next; link; link = next) {
        next = link->next_reader;
        if (link->handle && !rk_streams_own(actor->runtime, link->handle))
            rk_receiver_free(link->handle);
    }
    for (struct rk_link *link = actor->feeds; link; link = link->next_feed) {
        if (link->handle && !rk_streams_own(actor->runtime, link->handle))
            rk_sender_end(link->handle);
        if (actor->paused)
            rk_link_detach(link);
    }
}

int rk_close(rk_runtime *runtime)
{
    int status = runtime ? rk_check_process(runtime->generation) : 0;
    if (status || !runtime)
        return status;
    int in_use = rk_events_stop(runtime); /* a callback that is stuck may hold any handle */
    if (in_use == -EDEADLK)
        return in_use;
    rk_control_close(runtime);
    int64_t deadline = rk_deadline(runtime->setup.opts.deadline_ns);
    rk_streams_end_sources(runtime, deadline);
    rk_supervisor_stop(runtime);
    give_up_name(runtime);

    pthread_mutex_lock(&runtime->lock);
    int unheld = rk_graph_hold_for_good(runtime, deadline);
    for (uint32_t id = 0; !unheld && !in_use && id < runtime->actor_count; id++)
        close_handles(runtime->actors[id]);
    if (!unheld && runtime->started) {
        for (; runtime->cuda && runtime->gpu_suspensions; runtime->gpu_suspensions--)
            runtime->cuda->ops->release(runtime->cuda);
        rk_graph_release(runtime);
        status = rk_graph_settle(runtime, deadline);
        deadline = RK_MAX(deadline, rk_deadline(LAST_CHANCE_NS));
        unheld = rk_graph_hold_for_good(runtime, deadline);
    }
    pthread_mutex_unlock(&runtime->lock);
    bool stuck = in_use;
    int unwritten = rk_streams_close(runtime, deadline, &stuck);
    if (unheld || stuck)
        return unwritten ? unwritten : unheld ? unheld : in_use;
    status = unwritten ? unwritten : status;
    int freed = free_runtime(runtime, rk_later(deadline, LAST_CHANCE_NS));
    return status ? status : freed;
}
