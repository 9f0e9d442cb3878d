/* Snapshots: a consistent cut of a runtime, from which a new process goes on, on any back end.
 * Any thread may make these calls; a snapshot belongs to one thread at a time.
 *
 *   saving     rk_snapshot_take(), rk_snapshot_save(), rk_snapshot_free()
 *   resuming   build the same graph, rk_snapshot_load(), rk_restore(), rk_start(), and send
 *              again whatever follows rk_snapshot_sent()
 *
 * docs/snapshots.md says what a snapshot holds, and docs/architecture.md gives the file format. */
#ifndef RK_SNAPSHOT_H
#define RK_SNAPSHOT_H

#include "base.h"

#define RK_MAX_NOTE_SIZE 65536
#define RK_SNAPSHOT_FILE "snapshot" /* in rk_runtime_opts.snapshot_dir */

/* A cut in memory. It does not depend on its runtime. */
typedef struct rk_snapshot rk_snapshot;

/* How far a sender or a receiver had come, counted over all the processes of its stream. */
typedef struct rk_position {
    size_t size;
    /* A sender's calls that succeeded, a burst counting once for each message; or the outputs that
     * a receiver had copied or released, without -ENOSPC and -ENOMSG. */
    uint64_t messages;
    uint64_t controls; /* a sender's ticks and params changes */
    /* 1 if the sender was closed, and so gives -EPIPE once restored; or if the receiver had read
     * its stream to the end. */
    uint64_t ended;
} rk_position;

/* Stops every actor between two batches while it copies their queues, their unread outputs and
 * their state; large state it only freezes, and copies while they run on. Other threads may go on
 * sending and receiving.
 * -EIO: an actor has failed, or a source or a sink that is still open. -ETIMEDOUT: as for a change
 * of the graph. -EPROTO: another process has damaged its ring; try again once it is cut off. */
RK_API int rk_snapshot_take(rk_runtime *runtime, rk_snapshot **snapshot);

/* Replaces the file at `path` atomically, and returns once it is on disk, behind what its sinks
 * had written to their files. The `note` is the
 * program's own, such as the offset of its input at the snapshot's position, and may be NULL.
 * After an error the old file stands, unless the error says that only its folder is not synced.
 * -ENOENT: there is no such folder. -ENOSPC: the disk is full. -EBUSY: another save to the same
 * path is under way. -E2BIG: the note is longer than RK_MAX_NOTE_SIZE. */
RK_API int rk_snapshot_save(const rk_snapshot *snapshot, const char *path, const void *note,
                            size_t note_size);

/* -ENOENT: there is no such file, as on a first run. -EBADMSG: it is damaged, cut short or no
 * snapshot. -EPROTONOSUPPORT: a later release wrote it in a later format. */
RK_API int rk_snapshot_load(const char *path, rk_snapshot **snapshot);

/* Puts a runtime into the snapshot's state. Call it once, before rk_start() and before any send,
 * when the same actors, connections, senders and receivers are there and no thread is using them.
 * An actor may have other shards. Sources and sinks of files go on from their positions in the
 * snapshot. These change nothing, and neither does a migration's own error:
 *   -EPROTOTYPE  an actor has another type or size of message; or, without a migration, another
 *                state version or size of state or params
 *   -EINVAL      the graph differs, a table is too small, or other shards cannot go on from where
 *                an actor's old ones were
 *   -ESTALE      a source's or a sink's file no longer fits its position
 *   -EBUSY       it is too late, or the runtime has a snapshot_dir
 *   -EBADMSG     the snapshot contradicts itself
 * After any other error, close the runtime. */
RK_API int rk_restore(rk_runtime *runtime, const rk_snapshot *snapshot);

/* Fills `state`, which is zeroed, from a key's `old` state of another `version`. Both are aligned.
 * It returns 0, or a negative errno that rk_restore() then gives. It must not call into the
 * runtime. */
typedef int rk_migrate_fn(void *context, uint32_t version, uint64_t key, const void *old,
                          size_t old_size, void *state);

/* Lets rk_restore() take a snapshot in which the actor has another `state_version`. If its params
 * had another size then, it keeps those that it has now. */
RK_API int rk_set_migration(rk_actor *actor, rk_migrate_fn *migrate, void *context);

/* What the snapshot covers of a handle's stream. The handle is found by its name and its actor's,
 * so it may be of a later process. Set position->size first. -ENOENT: it is not in the snapshot. */
RK_API int rk_snapshot_sent(const rk_snapshot *snapshot, const rk_sender *sender,
                            rk_position *position);
RK_API int rk_snapshot_received(const rk_snapshot *snapshot, const rk_receiver *receiver,
                                rk_position *position);

typedef struct rk_snapshot_info {
    size_t size;
    int64_t unix_ns; /* when it was taken */
    uint64_t format; /* the version of its file format */
    uint64_t bytes;  /* without its note */
    uint64_t actors, links;
} rk_snapshot_info;

typedef struct rk_snapshot_actor_info {
    size_t size;
    char name[RK_NAME_SIZE], type[RK_TEXT_SIZE];
    uint32_t shards, state_version;
    uint32_t state_size;   /* 0 without state */
    uint32_t ended_shards; /* that have come to the end of the stream */
    uint64_t keys, processed, dropped, failed;
    int64_t tick_time; /* of its last tick, or 0 */
    int64_t clock;     /* as in rk_actor_stats */
    uint64_t timers;   /* keys whose timer is set */
} rk_snapshot_actor_info;

/* A sender, a connection or a receiver. */
typedef struct rk_snapshot_link_info {
    size_t size;
    char from[RK_NAME_SIZE], to[RK_NAME_SIZE]; /* actors' names; "" for the program's end */
    char name[RK_NAME_SIZE];                   /* of the sender or the receiver */
    uint32_t from_port, to_port;
    uint64_t messages, controls, ended; /* as in rk_position; 0 messages for a connection */
    uint64_t queued;                    /* messages that wait in it */
    int64_t offset;                     /* of a source or a sink in its file, or -1 */
} rk_snapshot_link_info;

/* What it holds, as `rkctl snapshot` shows it. Set each `size` first. -ERANGE: no such index. */
RK_API int rk_snapshot_describe(const rk_snapshot *snapshot, rk_snapshot_info *info);
RK_API int rk_snapshot_actor(const rk_snapshot *snapshot, size_t index,
                             rk_snapshot_actor_info *info);
RK_API int rk_snapshot_link(const rk_snapshot *snapshot, size_t index, rk_snapshot_link_info *info);

/* The note that it was loaded with, unaligned, and valid until rk_snapshot_free(). */
RK_API const void *rk_snapshot_note(const rk_snapshot *snapshot, size_t *size);

/* Accepts NULL. */
RK_API void rk_snapshot_free(rk_snapshot *snapshot);

#endif
