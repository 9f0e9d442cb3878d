/* Actors and the connections between them. Any thread may make these calls, before or after
 * rk_start(). A change to a running graph stops the back ends that it touches for a moment,
 * and gives -ETIMEDOUT if a handler does not return by the runtime's deadline. An rk_interrupt()
 * that comes while it waits ends it with -ECANCELED, and an earlier one does not. */
#ifndef RK_GRAPH_H
#define RK_GRAPH_H

#include "base.h"
#include "gpu.h"
#include "supervision.h"

#define RK_MAX_ACTORS 4096
#define RK_STOPPED_KEPT 64 /* see rk_stop() */
#define RK_MAX_SHARDS 64
#define RK_MAX_KEYS (UINT64_C(1) << 30)          /* in one shard */
#define RK_GROWN_STATE_BYTES (UINT64_C(1) << 30) /* see rk_actor_opts.keys */

/* How messages are spread over an actor's shards. */
typedef enum rk_spread {
    RK_SPREAD_DEFAULT, /* by hash, which keeps each key's order */
    RK_SPREAD_HASH,    /* by a hash of the key */
    RK_SPREAD_MODULO,  /* by key modulo shards */
    RK_SPREAD_EVENLY,  /* in turn, whatever the key; stateless actors only */
    /* In turn, and readers see the outputs in the order of the stream. Only for stateless actors
     * without a tick handler, fed by one sender or by one actor of one shard. Attach the readers
     * before rk_start(), or else before what feeds it. */
    RK_SPREAD_ORDERED
} rk_spread;

/* What becomes of a message with a new key when the table is full, and may not grow. */
typedef enum rk_table_policy {
    RK_TABLE_REFUSE, /* it fails, and receivers get -ENOSPC with its key in its place */
    RK_TABLE_DROP,   /* it is counted as dropped */
    RK_TABLE_EVICT   /* an idle key expires to make room */
} rk_table_policy;

typedef struct rk_actor_opts {
    size_t size;
    const char *name;   /* unique in the runtime; default TYPE, then TYPE-2 and so on */
    const void *params; /* copied; default zeros */
    size_t params_size; /* must be the size of the type's params */
    /* The most keys that the state table holds; their memory is taken at once. By default it starts
     * small and grows, until its keys and states would take more than RK_GROWN_STATE_BYTES. */
    uint64_t keys;
    rk_backend backend; /* default: the runtime's. RK_BACKEND=simd overrides it. */
    uint32_t shards;    /* blocks or workers that share the messages; default 1 */
    rk_spread spread;
    rk_table_policy when_full;
    /* Period of timer ticks, 1 ms or more. Default: a quarter of key_ttl_ns, or none without it.
     * RK_FOREVER: none, so that ticks and lifetimes go by event time. */
    int64_t tick_ns;
    /* A key expires at the first tick this long after its last message. With timer ticks, that
     * counts from the first of them after the message was handled. Without, it counts from the
     * newest time of the key's messages, and a message without a time takes that of the next tick.
     */
    int64_t key_ttl_ns;
    const rk_buffer_binding *buffers;
    size_t buffer_count; /* at least what RK_BUFFERS declares */
    rk_error_policy on_error;
    uint32_t max_restarts;     /* one more within the window fails the actor; default 3 */
    int64_t restart_window_ns; /* default 60 s */
    int64_t backoff_ns;        /* doubles with each restart in the window; default 1 ms */
    uint64_t dead_letters;     /* that each shard keeps; default 64, or what fits in 64 KiB */
    /* For a type whose trait `blocks` is above 1: how many each shard takes instead, on the GPU.
     * No fewer than the trait `least_blocks`. Default: the trait `blocks`, or with
     * `gpu_local_parts` the fewest that hold the type's on-chip memory. */
    uint64_t blocks;
    /* Where it runs, in place of `backend`: "cuda:N", "opencl:N" or "simd". A list, such as
     * "cuda:0,cuda:1", gives those to its shards in turn. A device opens when it is first named.
     * RK_BACKEND=simd overrides it. */
    const char *device;
} rk_actor_opts;

/* The handle is safe to use until rk_close().
 * -ENOENT: the module has no such type. -EEXIST: the name is taken. -ENODEV: the back end or device
 * asked for is not there. -E2BIG: it needs more blocks or on-chip memory than the device has. */
RK_API int rk_spawn(rk_runtime *runtime, const char *type, const rk_actor_opts *opts,
                    rk_actor **actor);

/* -ENOENT: no actor has the name, or it was stopped. */
RK_API int rk_find(rk_runtime *runtime, const char *name, rk_actor **actor);

typedef struct rk_connect_opts {
    size_t size;
    uint32_t from_port;
    uint32_t to_port;
    uint64_t capacity; /* messages that each ring holds; as for a sender */
} rk_connect_opts;

/* From now on `to` gets a copy of every output of `from`. A slow reader holds `from` back.
 * -EPROTOTYPE: the ports' types differ. -ELOOP: it would close a cycle. -EEXIST: these ports are
 * connected already. -EPIPE: one of the streams has ended. */
RK_API int rk_connect(rk_actor *from, rk_actor *to, const rk_connect_opts *opts);

/* No handler of the actor runs between these two. Its rings fill, and then senders wait. */
RK_API int rk_pause(rk_actor *actor);
RK_API int rk_resume(rk_actor *actor);

/* Waits until the actor has handled everything sent so far to it and to the actors upstream, and
 * its statistics say so. Somebody must keep reading its outputs.
 * -ENOMSG: they have, but lost messages that no call has told of; see rk_error_policy. */
RK_API int rk_drain(rk_actor *actor, int64_t timeout_ns);

/* Ends the actor's stream now: what is queued counts as dropped (rk_drain() first to lose nothing),
 * its end handler runs, readers see the end, senders get -EPIPE and the name is free again.
 * Its state and statistics last until its senders and receivers are closed and RK_STOPPED_KEPT more
 * actors have been stopped. An rk_spawn() may then free it, and its handle gives -EPIPE. */
RK_API int rk_stop(rk_actor *actor);

/* Replaces the params for every message not yet handled. For an exact point of the stream, call
 * rk_drain() first, or use rk_send_params(). */
RK_API int rk_set_params(rk_actor *actor, const void *params, size_t size);

/* Returns 0 to go on; anything else ends the export and becomes its result. */
typedef int rk_state_fn(void *context, uint64_t key, const void *state);

/* Copies the actor's state between two batches, then calls `visit` for each key, in no set order,
 * while the actor runs on. */
RK_API int rk_export_state(rk_actor *actor, rk_state_fn *visit, void *context);

/* Sets the state of `count` keys from an array of states of `state_size` bytes each.
 * -ENOSPC: they do not fit, and nothing was changed. */
RK_API int rk_import_state(rk_actor *actor, const uint64_t *keys, const void *states,
                           size_t state_size, size_t count);

#endif
