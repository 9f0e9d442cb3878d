/* Snapshots: a consistent cut of a runtime, from which a new process goes on, on either back end.
 * Any thread may make these calls; a snapshot belongs to one thread at a time.
 *
 *   saving     rk_snapshot_take(), rk_snapshot_save(), rk_snapshot_free()
 *   resuming   build the same graph, rk_snapshot_load(), rk_restore(), rk_start(), and send
 *              again whatever follows rk_snapshot_sent()
 *
 * docs/snapshots.md says what a snapshot holds, and docs/formats.md gives the file format. */
#ifndef RK_SNAPSHOT_H
#define RK_SNAPSHOT_H

#include "base.h"

#define RK_MAX_NOTE_SIZE 65536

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

/* Stops every actor between two batches while it copies their state, their queues and unread
 * outputs. Other threads may go on sending and receiving.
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
 * Sources and sinks of files then go on from their positions in the snapshot. These change nothing:
 *   -EPROTOTYPE  an actor has another type, state version, or size of state, params or message
 *   -EINVAL      the graph differs, or a table or a receiver's ring is too small
 *   -ESTALE      a source's or a sink's file no longer fits its position
 *   -EBUSY       it is too late
 *   -EBADMSG     the snapshot contradicts itself
 * After any other error, close the runtime. */
RK_API int rk_restore(rk_runtime *runtime, const rk_snapshot *snapshot);

/* What the snapshot covers of a handle's stream. The handle is found by its name and its actor's,
 * so it may be of a later process. Set position->size first. -ENOENT: it is not in the snapshot. */
RK_API int rk_snapshot_sent(const rk_snapshot *snapshot, const rk_sender *sender,
                            rk_position *position);
RK_API int rk_snapshot_received(const rk_snapshot *snapshot, const rk_receiver *receiver,
                                rk_position *position);

/* The note that it was loaded with, unaligned, and valid until rk_snapshot_free(). */
RK_API const void *rk_snapshot_note(const rk_snapshot *snapshot, size_t *size);

/* Accepts NULL. */
RK_API void rk_snapshot_free(rk_snapshot *snapshot);

#endif
