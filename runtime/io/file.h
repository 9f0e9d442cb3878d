/* The file of a source or a sink: its lock, the stream's offset in it, and going on from a
 * snapshot's. For any other endpoint these do nothing. */
#ifndef RK_IO_FILE_H
#define RK_IO_FILE_H

#include "base/file_position.h"
#include "base/fork.h"
#include "device/order.h"
#include "io/address.h"

struct rk_stream;

struct rk_stream_file {
    /* A descriptor of our own, for reading, or -1. It outlasts the endpoint's, as a snapshot may be
     * taken after the stream has ended. A sink's holds the lock. */
    int fd;
    bool is_read;    /* by a source */
    bool has_newest; /* a source with event time, also if its endpoint is no file */
    struct rk_fork_hook fork_hook;
    char *synced_path; /* absolute, if its folder is to be synced */

    /* The thread writes these, between rk_file_begin_step() and rk_file_end_step(). */
    uint32_t steps, flags;
    uint64_t offset; /* past the last message that was queued, or written and released */
    int64_t newest;  /* the latest time of the messages that were queued, or 0 */

    /* Set before the start. */
    bool is_restored;
    struct rk_file_position saved;
    uint64_t saved_messages;
};

/* -EBUSY: another writer has the file. Closing is owed in any case. */
int rk_file_open(struct rk_stream *stream, const struct rk_address *address);
void rk_file_close(struct rk_stream_file *file);

/* ---- On the stream's thread. ---- */

/* Seeks, and empties or cuts back a sink's file. */
int rk_file_start(struct rk_stream *stream);

/* Turns the `bytes` that a sink has just written into how far its offset has moved. */
int rk_file_advance_of_sink(const struct rk_stream *stream, uint64_t *bytes);

/* Notes that the stream is done with its file; see RK_FILE_IS_COMPLETE. */
void rk_file_complete(struct rk_stream_file *file);

int rk_file_sync(const struct rk_stream *stream);
void rk_file_unlock(const struct rk_stream_file *file);

/* Around a commit or a release, so that a snapshot sees the offset move with the ring. The ring's
 * positions are stored with release, so whoever sees one of them sees that the step has begun. */
static inline void rk_file_begin_step(struct rk_stream_file *file)
{
    rk_store_relaxed(&file->steps, file->steps + 1);
}

static inline void rk_file_end_step(struct rk_stream_file *file, uint64_t bytes)
{
    /* Both pair with rk_file_read_position(). */
    rk_store_release(&file->offset, file->offset + bytes);
    rk_store_release(&file->steps, file->steps + 1);
}

/* Within a step, or before the start. */
static inline void rk_file_set_newest(struct rk_stream_file *file, int64_t newest)
{
    rk_store_release(&file->newest, newest); /* pairs with rk_file_read_position() */
}

/* ---- On any. ---- */

/* What is read from the ring between these two goes with the position. The first returns `steps`,
 * and the second adds the checksum. -EAGAIN: the thread was in the way. */
uint32_t rk_file_read_position(const struct rk_stream_file *file,
                               struct rk_file_position *position);
int rk_file_confirm_position(const struct rk_stream_file *file, uint32_t steps,
                             struct rk_file_position *position);

/* Whether the stream can go on after `messages` of its own, at `saved`. It changes nothing.
 * -ESTALE: the file does not fit that. */
int rk_file_check_restore(const struct rk_stream *stream, struct rk_file_position saved,
                          uint64_t messages);
void rk_file_restore(struct rk_stream *stream, struct rk_file_position saved, uint64_t messages);

/* Whether the snapshot's file was complete, and this one follows it. A source's starts with other
 * bytes, and a sink's is empty. */
bool rk_file_is_next(const struct rk_stream *stream, struct rk_file_position saved);

/* Whether a source may have input that the snapshot does not cover. */
bool rk_file_has_more(const struct rk_stream *source, struct rk_file_position saved);

#endif
