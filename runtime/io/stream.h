/* What sources and sinks share: an endpoint, a framing, and the thread that drives them. */
#ifndef RK_IO_STREAM_H
#define RK_IO_STREAM_H

#include <semaphore.h>

#include "endpoint/losses.h"
#include "graph/graph.h"
#include "io/channel.h"
#include "io/file.h"
#include "io/framing.h"
#include "io/streams.h"

/* What the thread is told. It only ever rises. */
enum rk_order { RK_RUN, RK_FINISH, RK_ABANDON };

/* Not an error: the thread has met the order that ends what it was doing. */
enum { RK_OBEYED = 1 };

/* One read or write aims at this many bytes, which stay in a core's cache. */
enum { RK_TRANSFER_BYTES = 128 << 10 };

enum { RK_STREAM_NAME_SIZE = 160, RK_STREAM_SENTENCE_SIZE = 512 };

struct rk_stream_ops {
    const char *kind;
    int (*open_handle)(struct rk_stream *stream, const void *opts); /* sets `handle` */
    int (*run)(struct rk_stream *stream);
    int (*close_handle)(void *handle);
    void (*free)(struct rk_stream *stream);
};

struct rk_stream {
    const struct rk_stream_ops *ops;
    rk_actor *actor; /* pinned */
    unsigned generation;
    uint32_t flags;
    int64_t spin_ns; /* in one call of rk_reserve() or rk_peek() */
    bool always_spins;
    char name[RK_STREAM_NAME_SIZE];
    struct rk_endpoint endpoint;
    struct rk_stream_file file;
    struct rk_framer framer;
    struct rk_channel channel;
    pthread_t thread;
    sem_t opened; /* the thread begins once the handle has opened, or has failed to */
    uint32_t order;
    bool has_written_all;   /* so a later failure of the sink costs no further output */
    rk_stream_stats counts; /* the thread writes them, and anybody reads */

    /* Under the graph's lock: its handle's, until that is about to close. */
    const struct rk_link *link;

    /* Under the lock of rk_streams. */
    struct rk_stream *next;
    void *handle;      /* the sender or the receiver, until it is closed */
    bool keeps_handle; /* the thread has left it open, for snapshots */
    bool has_failed;   /* by a fault of its own, which health and snapshots heed */
    bool ended, reported;
    int status;
    int64_t ended_at;
    char sentence[RK_STREAM_SENTENCE_SIZE];
    char outage[RK_TEXT_SIZE]; /* why a source that reconnects has no connection, or "" */
};

/* ---- Opening. The caller has set `ops`, `flags`, and the options of the endpoint and of the
 * framer. After a failure it calls rk_stream_free(). ---- */

int rk_stream_open(struct rk_stream *stream, rk_actor *handle, const struct rk_address *address,
                   uint32_t port, int64_t spin_ns);

/* Whether a sink would write a source's file, or a source read one that is still being written. */
bool rk_stream_shares_file(const struct rk_stream *stream);

/* For a ring whose capacity was left to us. `least` is what one message may lead to. */
uint64_t rk_stream_capacity(const struct rk_stream *stream, uint64_t least);

/* Starts the thread, and opens the sender or the receiver with `opts`. */
int rk_stream_start(struct rk_stream *stream, const void *opts);

void rk_stream_free(struct rk_stream *stream);

/* ---- On the thread. ---- */

/* 0 to go on, RK_OBEYED once the order is `last` or higher, or why the actor's waits must end. */
int rk_stream_check(const struct rk_stream *stream, enum rk_order last);

/* Returns at once if the endpoint has its peer. -EAGAIN is as in channel.h. */
int rk_stream_await_peer(struct rk_stream *stream);

/* Makes the result known, before the handle closes and others see an end of the stream. */
void rk_stream_note_result(struct rk_stream *stream, int status);

static inline void rk_stream_count(uint64_t *count, uint64_t more)
{
    rk_store_relaxed(count, *count + more); /* only counted */
}

/* ---- On any other. ---- */

/* Safe in a signal handler. */
void rk_stream_order(struct rk_stream *stream, enum rk_order order);

/* Whether the thread ended by the deadline. Unlike rk_stream_wait() it outlasts an interrupt. */
bool rk_stream_await_end(struct rk_stream *stream, struct rk_patience patience);

/* Orders RK_FINISH, and RK_ABANDON at the deadline. False if the thread is stuck even then. */
bool rk_stream_end(struct rk_stream *stream, struct rk_patience patience);

/* Takes an ended stream off the list and frees it. */
void rk_stream_remove(struct rk_stream *stream);

/* With the lock: the result of an ended stream, which the program has then seen. */
int rk_stream_report(struct rk_stream *stream);

/* The public calls. */
int rk_stream_wait(struct rk_stream *stream, int64_t timeout_ns);
int rk_stream_close(struct rk_stream *stream, struct rk_patience patience);
int rk_stream_lend_handle(const struct rk_stream *stream, void **handle);
int rk_stream_get_stats(const struct rk_stream *stream, rk_stream_stats *stats);

/* With the lock, which it may drop: tells each sink to finish whose sources have all stopped
 * without ending the stream, if its actor gets through their messages by `until`. */
void rk_streams_finish_suspended(rk_runtime *runtime, int64_t until);

/* With the lock: one slice of a wait for a stream's end. 0 means look again. */
int rk_streams_sleep(const struct rk_stream *awaited, int64_t began, int64_t timeout_ns);

#endif
