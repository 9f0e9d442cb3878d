/* Opening, starting and closing a runtime. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/pages.h"
#include "endpoint/drain.h"
#include "endpoint/losses.h"
#include "endpoint/receiver.h"
#include "endpoint/sender.h"
#include "engine/library.h"
#include "graph/backlog.h"
#include "graph/change.h"
#include "graph/connect.h"
#include "graph/lifecycle.h"
#include "graph/reclaim.h"
#include "graph/roster.h"
#include "graph/spares.h"
#include "io/streams.h"
#include "persist/journal/journal.h"
#include "persist/snapshot/folder.h"
#include "recovery/recovery.h"
#include "stats/health.h"
#include "stats/history.h"
#include "stats/stats_file.h"
#include "supervisor/clients/clients.h"
#include "supervisor/control/server.h"
#include "supervisor/setup.h"
#include "supervisor/spawn.h"
#include "supervisor/supervisor.h"

/* After the deadline, how long the handlers that are running get to return. */
#define LAST_CHANCE_NS RK_SECOND

static int open_default_device(rk_runtime *runtime)
{
    rk_runtime_stats *about = &runtime->about;
    int status = rk_engines_open_default(&runtime->engines, &runtime->setup);
    const struct rk_engine *device = rk_engines_default(&runtime->engines);
    if (!status && device) {
        about->backend = device->backend;
        memcpy(about->device, device->facts.device, sizeof about->device);
        snprintf(about->residency, sizeof about->residency, "%s",
                 rk_residency_names[device->facts.residency]);
        rk_graph_add_note(runtime, device->facts.note);
    } else if (!status && *runtime->engines.why_no_device) {
        memcpy(about->fallback, runtime->engines.why_no_device, sizeof about->fallback);
        rk_graph_event(runtime, RK_EVENT_FALLBACK, NULL, "running on %s: %s",
                       rk_engines_host(&runtime->engines)->facts.title, about->fallback);
    }
    return status;
}

static int create_stats_file(void *context)
{
    rk_runtime *runtime = context;
    return rk_stats_file_create(&runtime->about, &runtime->stats->file);
}

static void disown_stats_file(void *runtime)
{
    rk_stats_file_disown(((rk_runtime *)runtime)->stats->file);
}

static int open_parts(rk_runtime *runtime)
{
    rk_runtime_stats *about = &runtime->about;

    int status = rk_events_open(runtime);
    if (!status)
        status = rk_engines_open_host(&runtime->engines, &runtime->setup);
    if (status)
        return status;
    const struct rk_engine *host = rk_engines_host(&runtime->engines);
    about->size = sizeof *about;
    about->backend = host->backend;
    about->pid = getpid();
    about->workers = runtime->setup.opts.workers;
    about->collected_ns = runtime->opened_at;
    snprintf(about->isa, sizeof about->isa, "%s", host->facts.isa);
    rk_graph_add_note(runtime, runtime->setup.machine.note);
    rk_graph_add_note(runtime, host->facts.note);
    rk_health_judge(runtime, about);

    runtime->supervisor->fork_hook =
        (struct rk_fork_hook){ .in_child = disown_stats_file, .context = runtime };
    status = rk_fork_hook_add(&runtime->supervisor->fork_hook, create_stats_file);
    if (!status)
        status = open_default_device(runtime);
    if (status)
        return status;
    if (rk_control_open(runtime)) { /* the stream matters more */
        rk_set_error("rkctl cannot control this runtime: %s (allow Unix sockets, or choose another "
                     "RK_STATS_DIR)",
                     rk_last_error());
        rk_graph_add_note(runtime, rk_last_error());
    }
    rk_health_refresh(runtime);
    rk_stats_file_publish(runtime->stats->file, about, NULL);
    return rk_supervisor_start(runtime);
}

static void give_up_name(rk_runtime *runtime)
{
    rk_control_close(runtime);
    rk_fork_hook_remove(&runtime->supervisor->fork_hook);
    rk_stats_file_remove(runtime->stats->file);
}

/* So that no link has to take its rings from the shards by itself. */
static void detach_all(rk_actor *actor)
{
    for (struct rk_link *link = actor->feeds; link; link = link->next_feed)
        rk_link_mark_detached(link);
    for (struct rk_link *link = actor->readers; link; link = link->next_reader)
        rk_link_mark_detached(link);
}

/* The engines are quiesced. */
static int free_runtime(rk_runtime *runtime, struct rk_patience patience)
{
    rk_roster_close(runtime);
    for (uint32_t id = 0; id < runtime->actor_count; id++)
        detach_all(runtime->actors[id]);
    for (uint32_t id = 0; id < runtime->actor_count; id++)
        for (rk_actor *actor = runtime->actors[id]; actor->feeds; rk_link_close(actor->feeds))
            if (actor->feeds->handle)
                rk_sender_end(actor->feeds->handle);
    for (uint32_t id = 0; id < runtime->actor_count; id++)
        while (runtime->actors[id]->readers)
            rk_link_close(runtime->actors[id]->readers);
    for (uint32_t id = runtime->actor_count; id-- > 0;)
        rk_actor_free(runtime->actors[id]);
    free(runtime->stats->published);
    free(runtime->stats->watches);
    rk_events_free(runtime);
    rk_folder_free(runtime);

    int status = rk_engines_close(&runtime->engines, patience);
    if (!status && !runtime->engines.has_stuck_thread) {
        free((void *)runtime->setup.types);
        rk_library_release(runtime->supervisor->library);
        free(runtime);
    }
    return status;
}

/* One allocation holds the state of every layer, so that all of it lasts equally long. */
static rk_runtime *allocate_runtime(void)
{
    struct {
        rk_runtime runtime;
        struct rk_untold untold;
        struct rk_recovery_state recovery;
        struct rk_streams streams;
        struct rk_snapshot_folder folder;
        struct rk_stats_state stats;
        struct rk_supervisor supervisor;
    } *all = rk_alloc_lines(sizeof *all);
    if (!all)
        return NULL;
    all->runtime.take_over = rk_take_over;
    all->runtime.untold = &all->untold;
    all->runtime.recovery = &all->recovery;
    all->runtime.streams = &all->streams;
    all->runtime.folder = &all->folder;
    all->runtime.stats = &all->stats;
    all->runtime.supervisor = &all->supervisor;
    return &all->runtime;
}

int rk_open(const rk_module *module, const rk_runtime_opts *opts, rk_runtime **opened)
{
    rk_runtime *runtime = allocate_runtime();
    if (!runtime)
        return -ENOMEM;
    runtime->generation = rk_fork_generation;
    runtime->opened_at = rk_now_ns();
    runtime->opening = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    runtime->suspensions.lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    runtime->changing = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    runtime->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    runtime->stats->health.lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    rk_waiter_init(&runtime->wakes_supervisor, NULL);
    rk_notifier_prepare();
    runtime->supervisor->library = rk_library_hold(module);
    int status = rk_roster_open(runtime);
    if (!status)
        status = rk_setup_read(runtime, module, opts);
    if (!status)
        status = rk_folder_open(runtime);
    if (!status)
        status = open_parts(runtime);
    if (!status) /* last, so that the callback never sees a runtime that fails to open */
        status = rk_events_start(runtime);
    if (status) {
        rk_supervisor_stop(runtime);
        give_up_name(runtime);
        (void)free_runtime(runtime, rk_patience_of(runtime->setup.opts.deadline_ns));
        return status;
    }
    *opened = runtime;
    return 0;
}

int rk_start(rk_runtime *runtime)
{
    int status = rk_graph_check(runtime);
    if (!status)
        status = rk_folder_start(runtime);
    if (!status)
        status = rk_graph_lock(runtime);
    if (status)
        return status;
    for (uint32_t id = 0; !status && !runtime->started && id < runtime->actor_count; id++)
        status = runtime->actors[id]->feeds ? rk_backlogs_provide(runtime->actors[id]) : 0;
    if (!status && !runtime->started) {
        rk_store_relaxed(&runtime->started, true); /* waits only choose their error by it */
        for (uint32_t id = 0; id < runtime->actor_count; id++)
            if (runtime->actors[id]->feeds_ever && !runtime->actors[id]->feeds_open)
                rk_actor_begin_end(runtime->actors[id]);
        rk_health_refresh(runtime);
        rk_graph_resume(runtime, RK_ALL_ENGINES);
        rk_waiter_wake(&runtime->wakes_supervisor);
        rk_streams_start(runtime);
    }
    rk_graph_unlock(runtime);
    return status;
}

void rk_interrupt(rk_runtime *runtime)
{
    if (!runtime)
        return;
    __atomic_add_fetch(&runtime->interrupts, 1, __ATOMIC_RELAXED); /* the wake publishes it */
    rk_waiter_wake(&runtime->wakes_supervisor);
}

int rk_is_interrupted(const rk_runtime *runtime)
{
    return runtime && rk_load_relaxed(&runtime->interrupts); /* it guards nothing else */
}

/* The engines are quiesced. Afterwards nothing keeps a running actor from reaching its end. */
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
    actor->is_held_open &= !actor->paused;
    rk_spares_drop(actor);
    rk_actor_reclaim_links(actor);
}

/* Every other thread has ended by now, so this needs no lock. */
static int tell_losses(rk_runtime *runtime)
{
    if (*runtime->recovery->freed_failure)
        return rk_fail(-EIO, "%s", runtime->recovery->freed_failure);
    return runtime->started ? rk_losses_tell(runtime, NULL) : rk_losses_tell_unstarted(runtime);
}

/* What a client sent after the last snapshot would be in no run's output. */
static void save_to_folder(rk_runtime *runtime)
{
    if (!runtime->setup.opts.snapshot_dir)
        return;
    pthread_mutex_lock(&runtime->lock);
    rk_clients_refuse_sends(runtime);
    pthread_mutex_unlock(&runtime->lock);
    rk_folder_finish(runtime);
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
    save_to_folder(runtime);
    struct rk_patience patience = rk_patience_of(runtime->setup.opts.deadline_ns);
    rk_streams_end_sources(runtime, patience);
    rk_supervisor_stop(runtime);
    give_up_name(runtime);

    pthread_mutex_lock(&runtime->lock);
    const bool has_held_actors = rk_clients_begin_closing(runtime);
    int still_running = rk_graph_quiesce_for_good(runtime, patience);
    for (uint32_t id = 0; !still_running && !in_use && id < runtime->actor_count; id++)
        close_handles(runtime->actors[id]);
    if (!still_running && runtime->started) {
        rk_graph_lift_suspensions(runtime);
        rk_graph_resume(runtime, RK_ALL_ENGINES);
        status = rk_graph_settle(runtime, patience, rk_supervisor_service);
        if (has_held_actors) { /* which have only now got the ends of their streams */
            int ended = rk_graph_settle(runtime, patience, rk_supervisor_service);
            status = ended ? ended : status;
        }
        patience = rk_patience_at_least(patience, LAST_CHANCE_NS);
        still_running = rk_graph_quiesce_for_good(runtime, patience);
    }
    rk_clients_close(runtime);
    pthread_mutex_unlock(&runtime->lock);
    bool stuck = in_use;
    int unwritten = rk_streams_close(runtime, patience, &stuck);
    int unsynced = rk_journals_finish(runtime, rk_patience_at_least(patience, LAST_CHANCE_NS));
    unwritten = unsynced ? unsynced : unwritten;
    if (still_running || stuck)
        return unwritten ? unwritten : still_running ? still_running : in_use;
    status = unwritten ? unwritten : status ? status : rk_folder_result(runtime);
    if (!status) {
        status = tell_losses(runtime);
        rk_folder_forget_losses(runtime);
    }
    patience.until = rk_later(patience.until, LAST_CHANCE_NS);
    int freed = free_runtime(runtime, patience);
    return status ? status : freed;
}
