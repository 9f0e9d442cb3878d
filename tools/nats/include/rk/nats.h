/* librk-nats: a worker feeds a pipeline from one partition of a NATS JetStream stream, and stores
 * each of its outputs in another stream exactly once, through crashes and server restarts.
 *
 *   build the graph, rk_nats_open(), rk_nats_run(), rk_nats_close(), rk_close()
 *
 * The pipeline must give the same outputs in the same order whenever it is given the same input.
 * With RK_NATS_EVENT_TIME their order is free.
 * docs/nats.md says what that rules out, and what the streams must be like. */
#ifndef RK_NATS_H
#define RK_NATS_H

#include <rk/base.h>

/* Headers of inputs and outputs, in decimal. An input without them has key 0, and the time at which
 * its stream stored it, in nanoseconds since 1970. */
#define RK_NATS_KEY_HEADER "Rk-Key"
#define RK_NATS_TIME_HEADER "Rk-Time"

#define RK_NATS_MAX_SUBJECT 200 /* bytes */

typedef struct rk_nats rk_nats;

enum {
    RK_NATS_UNTIL_CAUGHT_UP = 1, /* stops, as by rk_nats_stop(), when no input is left */
    /* Counts and goes past input that would give -EMSGSIZE, -EBADMSG, -ESTALE or -ENOMSG. */
    RK_NATS_SKIP_BAD_INPUT = 2,
    /* Goes on where messages were deleted or a replay differs. Outputs may then be missing, and
     * those that the output stream has deleted may be stored again. */
    RK_NATS_ACCEPT_LOSS = 4,
    /* Sends watermarks, and takes the outputs of windows, timers and shards. The flags below need
     * it. */
    RK_NATS_EVENT_TIME = 8,
    /* An input's time is the int64_t at `time_offset` of its payload, whatever its headers say. */
    RK_NATS_TIME_IN_PAYLOAD = 16,
    /* A late input goes to the pipeline, where rk_is_late() shows it, and gives no -ESTALE. */
    RK_NATS_PASS_LATE = 32
};

/* Is given libnats's natsOptions before each connection, to set credentials or TLS. Returns 0, or a
 * negative errno that ends the run. */
typedef int rk_nats_configure_fn(void *context, void *nats_options);

typedef struct rk_nats_opts {
    size_t size;
    /* These four have no default, and are copied. */
    const char *url;      /* nats://HOST:PORT, or several with commas between them */
    const char *input;    /* the partition's subject, which may hold wildcards */
    const char *output;   /* a subject of another stream, on which nothing else publishes */
    const char *snapshot; /* the path of this partition's snapshot */
    uint32_t flags;
    uint32_t min_length; /* a shorter input is bad */
    uint32_t input_port, output_port;
    uint64_t capacity;   /* of the sender's and the receiver's rings */
    int64_t snapshot_ns; /* between snapshots; default 1 s */
    int64_t outage_ns;   /* for which it tries to reach a server; default 60 s; may be RK_FOREVER */
    rk_nats_configure_fn *configure;
    void *configure_context;
    /* These three need RK_NATS_EVENT_TIME. The watermark is the newest input's time less
     * `lateness_ns`, rounded down to a multiple of `watermark_step_ns`. */
    int64_t lateness_ns;
    int64_t watermark_step_ns; /* default 1 s */
    uint64_t time_offset;      /* in bytes, for RK_NATS_TIME_IN_PAYLOAD */
} rk_nats_opts;

/* Opens a sender on `first` and a receiver on `last`, which may be the same actor, and restores the
 * snapshot if there is one. Call it when the graph is complete, and before rk_start(). A runtime
 * has one worker. The errors are those of rk_snapshot_load() and rk_restore(), and
 * -EINVAL: a bad option or another partition's snapshot; or, without RK_NATS_EVENT_TIME, an actor
 * with state in several shards or a snapshot that was saved with that flag.
 * After an error, close the runtime. */
RK_API int rk_nats_open(rk_runtime *runtime, rk_actor *first, rk_actor *last,
                        const rk_nats_opts *opts, rk_nats **worker);

/* Starts the runtime, connects, and works on this thread until it is stopped. Call it once.
 * Whatever it returns, a new process can go on from the snapshot.
 *   -ECANCELED  rk_interrupt() was called, or rk_nats_stop() while no server could be reached
 *   -ETIMEDOUT  for outage_ns no server could be reached, took outputs or delivered input
 *   -EACCES     the server refused the credentials
 *   -ENOENT     no stream has the subject
 *   -EINVAL     a stream's settings do not fit
 *   -EBUSY      another worker has the output subject, or something else publishes on it
 *   -ENODATA    a stream has lost messages that are needed
 *   -EPROTO     the pipeline's outputs are out of order, or differ from those stored
 *   -EMSGSIZE   an input is too long for the actor, or an output for the server
 *   -EBADMSG    an input is too short, or has a bad key or time
 *   -ESTALE     an input is late: it is older than the watermark
 *   -ENOMSG     a message or a hook has failed in `last` or upstream; a restart goes on past it
 *   -ENOSPC     a state table is full, or the snapshot's disk is
 *   -EIO        an actor has failed, or the server refused a request
 *   -EPIPE      an actor was stopped
 * It also returns any other error of rk_drain(). rk_close() may then give -ENOMSG: for failures
 * that an early end left untold, and for those of actors that do not lead to `last`. */
RK_API int rk_nats_run(rk_nats *worker);

/* Makes rk_nats_run() take no more input, store the outputs of what it has taken, save a snapshot
 * and return. Safe in a signal handler. */
RK_API void rk_nats_stop(rk_nats *worker);

/* Counts are of this process. */
typedef struct rk_nats_stats {
    size_t size;
    uint64_t inputs; /* sent to the pipeline */
    /* Passed by RK_NATS_SKIP_BAD_INPUT. All that fail in actors between two snapshots count as one;
     * rk_actor_stats.messages_failed has their number. */
    uint64_t bad_inputs;
    uint64_t stored;  /* outputs that the server acknowledged */
    uint64_t skipped; /* outputs that turned out to be stored already */
    uint64_t resent;  /* outputs sent again, as the server refused them */
    uint64_t rounds;  /* round trips spent on outputs */
    uint64_t snapshots;
    uint64_t snapshot_sequence; /* of the input stream, up to which the snapshot goes */
    uint64_t connections;
    uint64_t losses; /* times that RK_NATS_ACCEPT_LOSS let it go on */
    /* Passed by RK_NATS_PASS_LATE, and so among `inputs`, or else among `bad_inputs`. */
    uint64_t late_inputs;
} rk_nats_stats;

/* Set stats->size first. Any thread may call it. */
RK_API int rk_nats_get_stats(rk_nats *worker, rk_nats_stats *stats);

/* Frees the worker and closes its sender and receiver. Call it when rk_nats_run() is not running,
 * and before rk_close(). Accepts NULL. */
RK_API int rk_nats_close(rk_nats *worker);

#endif
