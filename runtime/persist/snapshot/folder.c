#include "persist/snapshot/folder.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/disk.h"
#include "base/thread.h"
#include "endpoint/drain.h"
#include "endpoint/losses.h"
#include "graph/link.h"
#include "io/streams.h"
#include "persist/journal/journal.h"
#include "persist/snapshot/file.h"
#include "persist/snapshot/match.h"
#include "persist/snapshot/restore.h"

/* This file is there from rk_start() until rk_close() has told of the losses. If the next run finds
 * it, it tells of those in the snapshot's note. */
#define RUNNING "running"

#define DRAIN_SLICE_NS (50 * RK_MS)

/* A snapshot's note, if there are losses that no call has told of: two counts and a sentence. */
enum {
    LOSSES_AT = 0,
    FIRST_LOSSES_AT = 8,
    SENTENCE_AT = 16,
    NOTE_SIZE = SENTENCE_AT + RK_TEXT_SIZE
};

/* A forked child that kept the descriptor would hold the lock after its parent had died. */
static void close_descriptor(void *context)
{
    struct rk_snapshot_folder *folder = context;
    if (folder->fd >= 0)
        (void)close(folder->fd); /* it was only locked */
    folder->fd = -1;
}

/* Some file systems have no locks, and are no worse for that. */
static int lock_folder(void *context)
{
    struct rk_snapshot_folder *folder = context;
    folder->fd = open(folder->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder->fd < 0)
        return rk_fail_errno("cannot open the snapshot folder '%.300s'", folder->path);
    if (flock(folder->fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
        return rk_fail(-EBUSY, "another runtime is using the snapshot folder '%.300s'",
                       folder->path);
    return 0;
}

/* A number that changes whenever a snapshot would, so that an idle runtime saves none. */
static uint64_t measure_progress(rk_runtime *runtime)
{
    uint64_t sum = rk_load_relaxed(&runtime->changes); /* only compared */
    pthread_mutex_lock(&runtime->lock);
    for (uint32_t id = 0; id < runtime->actor_count; id++) {
        for (const struct rk_link *link = runtime->actors[id]->feeds; link; link = link->next_feed)
            for (uint32_t at = 0; at < rk_link_ring_count(link); at++)
                sum += rk_link_index(link, at) + rk_ring_consumed(&link->rings[at]);
        for (const struct rk_link *link = runtime->actors[id]->readers; link;
             link = link->next_reader)
            for (uint32_t at = 0; link->handle && at < rk_link_ring_count(link); at++)
                sum += rk_ring_consumed(&link->rings[at]);
    }
    pthread_mutex_unlock(&runtime->lock);
    return sum;
}

static bool is_finishing(const rk_snapshot *snapshot)
{
    for (uint32_t at = 0; at < snapshot->actor_count; at++)
        if (rk_image_is_finishing(&snapshot->actors[at]))
            return true;
    return false;
}

/* No snapshot follows. `status` is the last one's. */
static void stop_saving(struct rk_snapshot_folder *folder, int status)
{
    folder->has_saved_last = true;
    folder->last_status = status;
    snprintf(folder->last_error, sizeof folder->last_error, "%s", rk_last_error());
}

/* A failed message is not handled again after a restart, so that run has to tell of it. */
static size_t write_note(rk_runtime *runtime, uint8_t note[NOTE_SIZE])
{
    pthread_mutex_lock(&runtime->lock);
    const struct rk_untold untold = rk_losses_peek(runtime);
    pthread_mutex_unlock(&runtime->lock);
    const size_t length = strlen(untold.first);
    rk_encode(note + LOSSES_AT, untold.count, 8);
    rk_encode(note + FIRST_LOSSES_AT, untold.first_count, 8);
    memcpy(note + SENTENCE_AT, untold.first, length);
    return untold.count ? SENTENCE_AT + length : 0;
}

static void read_note(rk_runtime *runtime, const rk_snapshot *snapshot)
{
    struct rk_untold untold = { 0 };
    if (snapshot->note_size <= SENTENCE_AT || snapshot->note_size >= NOTE_SIZE)
        return;
    untold.count = rk_decode(snapshot->note + LOSSES_AT, 8);
    untold.first_count = rk_decode(snapshot->note + FIRST_LOSSES_AT, 8);
    memcpy(untold.first, snapshot->note + SENTENCE_AT, snapshot->note_size - SENTENCE_AT);
    pthread_mutex_lock(&runtime->lock);
    *runtime->untold = untold;
    pthread_mutex_unlock(&runtime->lock);
}

/* Linux may drop what it could not write, and says so only once. A later sync of the sink would
 * succeed, and a later snapshot would then count the lost outputs as written. */
static int store(rk_runtime *runtime, const rk_snapshot *snapshot)
{
    struct rk_snapshot_folder *folder = runtime->folder;
    uint8_t note[NOTE_SIZE];
    int status = rk_snapshot_sync_sinks(snapshot, folder->file);
    if (status)
        stop_saving(folder, status);
    else
        status = rk_journals_sync(runtime);
    return status ? status
                  : rk_snapshot_save_alone(snapshot, folder->file, note, write_note(runtime, note));
}

/* One that is `optional` is left out while end handlers run, as other shards could not go on from
 * it. A source fails before it ends its stream, so no snapshot has that end and misses the cause.
 */
static int save(rk_runtime *runtime, bool is_optional)
{
    struct rk_snapshot_folder *folder = runtime->folder;
    const uint64_t progress = measure_progress(runtime) + 1; /* taking one is a change */
    rk_snapshot *snapshot;
    int status = rk_snapshot_take(runtime, &snapshot);
    if (!status && rk_streams_have_gap(runtime))
        status =
            rk_fail(-EIO, "a source or a sink has failed, and its stream would pass for whole");
    if (!status && !(is_optional && is_finishing(snapshot)) && !(status = store(runtime, snapshot)))
        folder->saved_progress = progress;
    rk_snapshot_free(snapshot);
    return status ? rk_fail(status, "the snapshot in '%.100s' is not up to date: %s", folder->path,
                            rk_last_error())
                  : 0;
}

/* Health shows the trouble until a snapshot is saved again. Only its beginning makes an event. */
static void note_result(rk_runtime *runtime, int status)
{
    pthread_mutex_lock(&runtime->lock);
    if (status && !*runtime->snapshot_trouble)
        rk_graph_event(runtime, RK_EVENT_SNAPSHOT, NULL, "%s", rk_last_error());
    snprintf(runtime->snapshot_trouble, sizeof runtime->snapshot_trouble, "%s",
             status ? rk_last_error() : "");
    pthread_mutex_unlock(&runtime->lock);
}

static void save_if_due(rk_runtime *runtime)
{
    const struct rk_snapshot_folder *folder = runtime->folder;
    if (measure_progress(runtime) == folder->saved_progress)
        return;
    const int status =
        !folder->has_saved_last ? save(runtime, true)
        : folder->last_status
            ? rk_fail(folder->last_status, "%s", folder->last_error)
            : rk_fail(-EPIPE, "no more snapshots are saved, as a sink or a receiver was closed");
    if (status != -ECANCELED) /* rk_close() follows, and saves one */
        note_result(runtime, status);
}

/* The period counts from the end of a save, so a slow disk never keeps it saving all the time. */
static void *keep_saving(void *argument)
{
    rk_runtime *runtime = argument;
    struct rk_snapshot_folder *folder = runtime->folder;
    pthread_mutex_lock(&folder->lock);
    while (!folder->is_closing) {
        const int64_t due = rk_deadline(RK_MAX(runtime->setup.opts.snapshot_ns, RK_MS));
        while (!folder->is_closing && rk_cond_wait(&folder->closing, &folder->lock, due))
            continue;
        if (!folder->is_closing)
            save_if_due(runtime);
    }
    pthread_mutex_unlock(&folder->lock);
    return NULL;
}

/* The next run opens every receiver and sink again, and a later snapshot would lack this one. What
 * the runtime does from here on, that run does again. */
static void save_last(rk_runtime *runtime)
{
    struct rk_snapshot_folder *folder = runtime->folder;
    if (rk_check_process(runtime->generation))
        return;
    pthread_mutex_lock(&folder->lock);
    if (folder->has_thread && !folder->has_saved_last)
        stop_saving(folder, save(runtime, false));
    pthread_mutex_unlock(&folder->lock);
}

int rk_folder_open(rk_runtime *runtime)
{
    struct rk_snapshot_folder *folder = runtime->folder;
    const char *path = runtime->setup.opts.snapshot_dir;
    if (!path)
        return 0;
    *folder = (struct rk_snapshot_folder){ .fd = -1,
                                           .fork_hook = { .in_child = close_descriptor,
                                                          .context = folder },
                                           .lock = PTHREAD_MUTEX_INITIALIZER,
                                           .closing = PTHREAD_COND_INITIALIZER };
    const bool is_new = !mkdir(path, 0700);
    if ((!is_new && errno != EEXIST) || !(folder->path = realpath(path, NULL)) ||
        (is_new && rk_disk_sync_folder(folder->path)))
        return rk_fail_errno("cannot make the snapshot folder '%.300s'", path);
    if (asprintf(&folder->file, "%s/" RK_SNAPSHOT_FILE, folder->path) < 0) {
        folder->file = NULL;
        return rk_fail(-ENOMEM, "out of memory for a path");
    }
    runtime->setup.opts.snapshot_dir = folder->path;
    runtime->save_last_snapshot = save_last;
    return rk_fork_hook_add(&folder->fork_hook, lock_folder);
}

/* The first run is held to the same rule as those that restore, or it would be the only one. */
static int restore_if_saved(rk_runtime *runtime)
{
    const char *file = runtime->folder->file;
    rk_snapshot *snapshot = NULL;
    pthread_mutex_lock(&runtime->lock);
    int status = rk_match_check_unused(runtime);
    runtime->needs_same_input = faccessat(runtime->folder->fd, RK_NEW_INPUT_FILE, F_OK, 0) != 0;
    pthread_mutex_unlock(&runtime->lock);
    if (status || (status = rk_snapshot_load(file, &snapshot)))
        return status == -ENOENT ? 0 : status;
    status = rk_restore_runtime(runtime, snapshot);
    if (!status && !faccessat(runtime->folder->fd, RUNNING, F_OK, 0))
        read_note(runtime, snapshot);
    rk_snapshot_free(snapshot);
    if (status)
        return rk_fail(status, "cannot go on from '%.300s': %s", file, rk_last_error());
    rk_graph_log(runtime, RK_LOG_INFO, "going on from the snapshot '%.300s'", file);
    return 0;
}

/* The save that follows syncs the folder. Leave to take another input holds for one start. */
static int mark_as_running(const struct rk_snapshot_folder *folder)
{
    const int fd = openat(folder->fd, RUNNING, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (fd < 0 || close(fd) || (unlinkat(folder->fd, RK_NEW_INPUT_FILE, 0) && errno != ENOENT))
        return rk_fail_errno("cannot write to '%.300s'", folder->path);
    return 0;
}

/* The first snapshot comes before any sink writes. So whenever the process is killed, the next one
 * knows where each file began: also one that is appended to, or that is new in this run. */
int rk_folder_start(rk_runtime *runtime)
{
    struct rk_snapshot_folder *folder = runtime->folder;
    if (!folder->path)
        return 0;
    pthread_mutex_lock(&folder->lock);
    int status = 0;
    if (!folder->has_thread) {
        status = folder->has_saved_last ? rk_fail(folder->last_status, "%s", folder->last_error)
                                        : restore_if_saved(runtime);
        if (!status)
            status = mark_as_running(folder);
        if (!status)
            status = save(runtime, false);
        if (!status)
            status = rk_thread_start(&folder->thread, "rk-snapshots", NULL, keep_saving, runtime);
        folder->has_thread = !status;
    }
    if (status && runtime->restored) /* it may be half restored */
        stop_saving(folder, status);
    pthread_mutex_unlock(&folder->lock);
    return status;
}

/* Whether an actor may be waiting for the program, which is busy closing the runtime. */
static bool may_wait_for_program(rk_runtime *runtime)
{
    bool may_wait = false;
    pthread_mutex_lock(&runtime->lock);
    for (uint32_t id = 0; id < runtime->actor_count; id++) {
        const rk_actor *actor = runtime->actors[id];
        may_wait |= actor->paused;
        for (const struct rk_link *link = actor->readers; link; link = link->next_reader)
            may_wait |= !link->spec.to && rk_link_is_open(link) &&
                        !rk_streams_find(runtime, link) && !rk_link_is_read_out(link);
    }
    pthread_mutex_unlock(&runtime->lock);
    return may_wait;
}

/* Lets the sinks have as much as can be had. The snapshot holds the rest, so no error matters. No
 * actor comes or goes in a runtime with a folder. */
static void drain_all(rk_runtime *runtime, struct rk_patience patience)
{
    for (uint32_t id = 0; id < runtime->actor_count; id++) {
        uint64_t progress = measure_progress(runtime);
        while (rk_actor_drain(runtime->actors[id], DRAIN_SLICE_NS, false) == -ETIMEDOUT) {
            const uint64_t before = progress;
            progress = measure_progress(runtime);
            if (rk_patience_check(patience) ||
                (progress == before && may_wait_for_program(runtime)))
                return;
        }
    }
}

/* The sinks end before the snapshot, so that they write nothing which the next run writes again. */
void rk_folder_finish(rk_runtime *runtime)
{
    struct rk_snapshot_folder *folder = runtime->folder;
    if (!folder->has_thread)
        return;
    pthread_mutex_lock(&folder->lock);
    folder->is_closing = true;
    pthread_cond_signal(&folder->closing);
    pthread_mutex_unlock(&folder->lock);
    pthread_join(folder->thread, NULL);
    const struct rk_patience patience = rk_patience_of(runtime->setup.opts.deadline_ns);
    rk_streams_stop_sources(runtime, patience);
    drain_all(runtime, patience);
    rk_streams_finish_sinks(runtime, rk_patience_at_least(patience, RK_SECOND));
    save_last(runtime);

    pthread_mutex_lock(&runtime->lock);
    for (uint32_t id = 0; id < runtime->actor_count; id++)
        for (struct rk_link *link = runtime->actors[id]->feeds; link; link = link->next_feed)
            if (link->handle)
                link->identity->is_suspended = true;
    pthread_mutex_unlock(&runtime->lock);
}

int rk_folder_result(const rk_runtime *runtime)
{
    const struct rk_snapshot_folder *folder = runtime->folder;
    return folder->has_thread && folder->last_status
               ? rk_fail(folder->last_status, "%s", folder->last_error)
               : 0;
}

void rk_folder_forget_losses(const rk_runtime *runtime)
{
    if (runtime->folder->has_thread) /* if it stays, the next run tells of them again */
        (void)unlinkat(runtime->folder->fd, RUNNING, 0);
}

void rk_folder_free(rk_runtime *runtime)
{
    struct rk_snapshot_folder *folder = runtime->folder;
    if (!folder->path)
        return;
    rk_fork_hook_remove(&folder->fork_hook);
    close_descriptor(folder);
    free(folder->file);
    free(folder->path);
    folder->path = NULL;
}
