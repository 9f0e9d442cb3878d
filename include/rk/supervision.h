/* What happens when a handler or the GPU fails. Any thread may make these calls. */
#ifndef RK_SUPERVISION_H
#define RK_SUPERVISION_H

#include "base.h"

/* What becomes of a GPU's actors when it faults, goes silent or cannot be launched again. */
typedef enum rk_recovery {
    RK_RECOVERY_FAILOVER, /* SIMD workers take them over, and nothing is lost */
    RK_RECOVERY_STOP,     /* they fail. No checkpoints are made. */
    /* SIMD workers go on with empty tables. No checkpoints are made, and messages that the GPU was
     * working on may be lost or handled twice. */
    RK_RECOVERY_FRESH
} rk_recovery;

typedef struct rk_recovery_stats {
    size_t size;
    uint64_t checkpoints;
    uint64_t bytes_saved; /* that the kernel has sent for them, its log of choices included */
    /* Of the last failover, on the clock of rk_now_ns(); 0 until there has been one. */
    int64_t detected_ns;
    int64_t replay_began_ns; /* after the search for poison, if there was one */
    int64_t resumed_ns;      /* receivers can go on */
} rk_recovery_stats;

/* Set stats->size first. */
RK_API int rk_get_recovery_stats(rk_runtime *runtime, rk_recovery_stats *stats);

#define RK_MAX_RESTARTS 64
#define RK_MAX_DEAD_LETTERS (1 << 20)

/* What follows when a handler returns an error. Its message becomes a dead letter in any case.
 *
 * Dead letters, completions and a receiver's -ENOSPC tell the program of failed messages. If none
 * of them has, the next rk_drain(), rk_streams_wait() or rk_close() does its work and then gives
 * -ENOMSG, with the count and the cause. The same goes for datagrams that a source has lost. */
typedef enum rk_error_policy {
    RK_ERROR_SKIP,    /* the next message */
    RK_ERROR_RESTART, /* after a back-off, its shard goes on with an empty table, attached anew */
    RK_ERROR_STOP,    /* the actor fails */
    RK_ERROR_IGNORE   /* as RK_ERROR_SKIP, but with no -ENOMSG from those calls, and no event */
} rk_error_policy;

/* A message that failed, expired or found its table full. */
typedef struct rk_dead_letter {
    size_t size;
    uint64_t key;
    uint64_t tag;
    int64_t time;
    size_t length;
    uint64_t missed; /* letters of its shard, since the last, that found the queue full */
    uint32_t port;
    int32_t error; /* the handler's code; -ETIME: expired; -ENOSPC: no room; -EFAULT: poison */
} rk_dead_letter;

/* Takes the oldest dead letter of one of the actor's shards, and never waits. Set letter->size
 * first. Letters trail the outputs by a moment; all are there after rk_drain().
 * -EAGAIN: there is none. -EMSGSIZE: `capacity` is less than letter->length; the letter stays. */
RK_API int rk_take_dead_letter(rk_actor *actor, void *data, size_t capacity,
                               rk_dead_letter *letter);

/* Carries an actor, with its state and its queued messages, to the runtime's device of a kind.
 * Senders and receivers keep their handles. After an error it runs where it did.
 * -ENODEV: that back end is not there, or a buffer has no address on it. -E2BIG: as for rk_spawn().
 * -EPIPE: the actor was stopped, or has failed. */
RK_API int rk_move(rk_actor *actor, rk_backend backend);

/* The same, to a device or a list of them, as in rk_actor_opts.device. -EINVAL: a bad name. */
RK_API int rk_move_to(rk_actor *actor, const char *devices);

#endif
