/* Recording what a sender sends, and sending it again. A journal's entries are the sender's
 * messages, ticks and params changes, numbered from the start of its stream as snapshots count
 * them.
 *
 *   resuming   rk_restore(), rk_start(), replay the journal, then rk_journal_open() the same file
 *
 * But for rk_journal_sync(), these calls belong to the sender's thread. docs/snapshots.md says what
 * is durable when, and docs/architecture.md gives the file format. */
#ifndef RK_JOURNAL_H
#define RK_JOURNAL_H

#include "base.h"

#define RK_MAX_JOURNAL_BUFFER (UINT64_C(1) << 30)

typedef struct rk_journal rk_journal;
typedef struct rk_replay rk_replay;

typedef struct rk_journal_opts {
    size_t size;
    /* Bytes that may wait for the journal's thread, and then the sender waits as for a full ring.
     * Default 4 MiB; never less than two entries. */
    uint64_t buffer_size;
    int64_t sync_ns; /* between syncs to the disk; default 100 ms; RK_FOREVER: only when asked */
} rk_journal_opts;

/* Records all that the sender sends from now on, at the end of the file, which is made if need be.
 * A torn end is logged and cut off. Once a write has failed, as with -ENOSPC, every send
 * fails with that code until the journal is closed.
 * -EEXIST: the file has entries that this sender has not come to; replay them first. -EBUSY: the
 * sender has a journal, or the file a writer. -ECANCELED: rk_interrupt() was called. Other errors
 * are as for a replay. */
RK_API int rk_journal_open(rk_sender *sender, const char *path, const rk_journal_opts *opts,
                           rk_journal **journal);

/* Waits until everything sent before the call is on the disk. Any thread may call it.
 * After -EAGAIN, -ETIMEDOUT or -ECANCELED the sync goes on. */
RK_API int rk_journal_sync(rk_journal *journal, int64_t timeout_ns);

/* Syncs, within the runtime's deadline and even after rk_interrupt(), and frees the handle whatever
 * the result. The sender goes on unrecorded. It and its runtime may also have been closed already:
 * rk_close() syncs a journal and lets go of its file, but leaves the handle. Accepts NULL. */
RK_API int rk_journal_close(rk_journal *journal);

enum { RK_REPLAY_ALL = 1 /* sends every entry, whatever its number and the sender's position */ };

typedef struct rk_replay_opts {
    size_t size;
    uint64_t flags;
    double speed; /* 1 is the recorded pace, and 2 twice as fast; default flat out */
} rk_replay_opts;

/* Prepares to send the entries that follow the sender's position, up to the file's present end.
 * -ENOENT: there is no such file. -EBADMSG: it is no journal, or damaged. -EPROTOTYPE: it holds
 * another type of message. -EPROTONOSUPPORT: a later release wrote it in a later format.
 * -EOPNOTSUPP: the sender is attached to another process. */
RK_API int rk_replay_open(rk_sender *sender, const char *path, const rk_replay_opts *opts,
                          rk_replay **replay);

/* Sends entries, and returns 0 after the last; the sender stays open. It drops none, even with
 * RK_DROP_WHEN_FULL. After -EAGAIN or -ETIMEDOUT, call it again. A torn end is logged and
 * shows in the progress. These come after every earlier entry was sent:
 *   -EBADMSG  the file is damaged, at the offset that the error and the progress give
 *   -ERANGE   entries are missing between the sender's position and the next */
RK_API int rk_replay_run(rk_replay *replay, int64_t timeout_ns);

typedef struct rk_replay_progress {
    size_t size;
    uint64_t sent, skipped; /* entries */
    uint64_t offset;        /* of the first byte of the file that was neither */
    uint64_t torn_bytes;    /* from there on, once the replay has met a torn end */
    int64_t due_ns;         /* by rk_now_ns(), while it waits to keep its pace; or else 0 */
} rk_replay_progress;

/* Set progress->size first. */
RK_API int rk_get_replay_progress(const rk_replay *replay, rk_replay_progress *progress);

/* Accepts NULL. */
RK_API void rk_replay_close(rk_replay *replay);

#endif
