/* Statistics of this program's runtimes, and of other processes' through their stats files.
 * Counts trail the outputs by a moment; they are exact after rk_drain() or the end of a stream. */
#ifndef RK_STATS_H
#define RK_STATS_H

#include "base.h"
#include "events.h"
#include "profile.h"
#include "telemetry.h"

#define RK_DEVICE_NAME_SIZE 16  /* "cuda:1", "opencl:0" or "simd" */
#define RK_DEVICE_LIST_SIZE 160 /* up to 16 of those, with commas between */

typedef enum rk_state {
    RK_RUNNING,
    RK_STALLED,  /* work waits and nothing has moved for 2 s */
    RK_DEGRADED, /* it lost a GPU */
    RK_DEAD      /* its process ended without rk_close() */
} rk_state;

typedef enum rk_actor_state {
    RK_ACTOR_RUNNING,
    RK_ACTOR_STALLED,
    RK_ACTOR_PAUSED,
    RK_ACTOR_ENDED,
    RK_ACTOR_FAILED,    /* by its error policy, a poison message or the loss of the GPU */
    RK_ACTOR_RESTARTING /* a shard waits out its back-off */
} rk_actor_state;

/* The states' names in lower case: "running", "stalled" and so on. */
RK_API const char *rk_state_name(rk_state state);
RK_API const char *rk_actor_state_name(rk_actor_state state);

/* Percentiles are within 2%. All are unknown while `samples` is 0. */
typedef struct rk_latency {
    uint64_t samples;
    uint64_t p50_ns, p90_ns, p99_ns, p999_ns, max_ns;
} rk_latency;

typedef enum rk_holder_kind { RK_HOLDER_NONE, RK_HOLDER_SENDER, RK_HOLDER_ACTOR } rk_holder_kind;

typedef struct rk_actor_stats {
    size_t size;
    char name[RK_NAME_SIZE];
    char type[RK_NAME_SIZE];
    rk_backend backend; /* of its first shard */
    rk_actor_state state;
    uint64_t shards;
    rk_telemetry block; /* its shards' blocks added up */
    /* At rest, offered = processed + dropped + failed + input_queue_depth. */
    uint64_t messages_offered;
    uint64_t messages_failed;
    uint64_t keys, key_capacity;
    double rate;           /* messages processed a second, over the last second */
    rk_latency latency;    /* from the send to this actor's receivers; sampled at high rates */
    rk_latency processing; /* in the handler */
    int64_t collected_ns;  /* on the clock of rk_now_ns() */
    int64_t uptime_ns;
    uint64_t invocations;                        /* kernel launches */
    uint64_t bytes_to_device, bytes_from_device; /* records of the rings, with envelopes */
    double transfer_bandwidth;                   /* both directions, bytes a second of uptime */
    uint64_t gpu_memory_used, host_memory_used;
    uint64_t restarts;        /* by its error policy */
    char cause[RK_TEXT_SIZE]; /* why it has failed, or "" */
    /* These five add up to block.messages_dropped. */
    uint64_t dropped_ring_full; /* by its senders, or by its sources and their sockets */
    uint64_t dropped_table_full, dropped_expired;
    uint64_t dropped_at_stop; /* they were queued when it was stopped */
    /* Lost with a GPU without failover, or dropped before a restore. Also the outputs that a port's
     * first reader came too late for; each of those counts as offered too. */
    uint64_t dropped_other;
    uint64_t busy_ns;  /* that its shards have spent on batches, added up */
    double busy;       /* the share of the last second that its busiest shard did, from 0 to 1 */
    uint64_t profiled; /* 1 while the tile profiler is on */
    /* Of block.messages_processed, those that took the GPU kernel's fast path. */
    uint64_t messages_fast;
    /* Of the processed and failed messages, those that were older than a watermark. Only an actor
     * that has a tick, expiry or timer handler, or that calls rk_is_late(), counts them. */
    uint64_t messages_late;
    int64_t clock; /* the event time that it has reached; 0 before any watermark */
    /* The input whose watermark the clock waits for. A clock can be held while it is still 0. */
    rk_holder_kind holder_kind;
    uint32_t holder_port;      /* this actor's input port */
    char holder[RK_NAME_SIZE]; /* the name of the sender, or of the actor upstream; or "" */
    /* 1 if it is stalled in a handler on a SIMD worker, which was called for that key. */
    uint64_t has_key_in_hand, key_in_hand;
    char device[RK_DEVICE_LIST_SIZE]; /* where its shards run, as in rk_actor_opts.device */
} rk_actor_stats;

typedef struct rk_runtime_stats {
    size_t size;
    char name[RK_NAME_SIZE];
    rk_state state;
    rk_backend backend; /* where actors run unless they choose */
    int32_t pid;
    uint32_t workers; /* most SIMD workers */
    uint64_t actors;
    int64_t collected_ns;
    int64_t uptime_ns;
    char isa[16];
    char device[RK_NAME_SIZE];   /* the default GPU's name, or "" */
    char residency[16];          /* as in force, or "" without a GPU */
    char fallback[RK_TEXT_SIZE]; /* why a GPU is not in use though it was wanted, or "" */
    char notes[RK_TEXT_SIZE];    /* what else is not as asked, such as denied NUMA calls, or "" */
    uint32_t events;             /* how many of the latest are kept: up to RK_EVENTS_KEPT */
    uint32_t ready;              /* these two as in rk_health */
    char reason[RK_TEXT_SIZE];
    uint32_t links, spans; /* how many a stats file has */
    uint64_t actors_freed; /* stopped ones, whose indices later actors have taken */
} rk_runtime_stats;

#define RK_NO_ACTOR UINT32_MAX

/* The rings from a sender or an actor to an actor or a receiver. */
typedef struct rk_link_stats {
    size_t size;
    uint32_t from, to; /* indices of actors; RK_NO_ACTOR for a sender, and for a receiver */
    uint32_t from_port, to_port;
    char name[RK_NAME_SIZE]; /* the sender's or the receiver's, or "" */
    uint64_t messages;       /* put into it so far */
    uint64_t depth, capacity;
    double rate; /* messages a second, over the last second */
    int64_t pid; /* of the process that attached the sender or the receiver; or 0 */
} rk_link_stats;

#define RK_HISTOGRAM_BOUNDS 25

/* An actor's samples since it was spawned, in buckets from 100 ns to 10 s in steps of 1, 2 and 5.
 * The bounds are met within 2%. */
typedef struct rk_histogram_stats {
    size_t size;
    uint64_t samples, sum_ns;
    uint64_t bounds_ns[RK_HISTOGRAM_BOUNDS]; /* inclusive upper bounds */
    uint64_t counts[RK_HISTOGRAM_BOUNDS];    /* in that bucket alone */
    uint64_t overflow;
} rk_histogram_stats;

typedef enum rk_kernel_status {
    RK_KERNEL_PENDING, /* not launched yet, or work waits for its next launch */
    RK_KERNEL_RUNNING,
    RK_KERNEL_COMPLETED, /* it has left, and nothing waits */
    RK_KERNEL_FAILED
} rk_kernel_status;

RK_API const char *rk_kernel_status_name(rk_kernel_status status);

/* The kernel that runs a runtime's actors on one GPU, as of its latest launch. */
typedef struct rk_kernel_stats {
    size_t size;
    char name[RK_NAME_SIZE];
    uint32_t device;      /* its ordinal */
    char pci_address[20]; /* as in rk_device_reading */
    rk_kernel_status status;
    uint32_t grid[3], block[3];
    uint32_t shared_memory; /* bytes in each block */
    uint32_t registers;     /* of each thread */
    uint32_t blocks;
    uint64_t threads;
    double occupancy; /* its warps over the most that the multiprocessors it uses can hold */
    int64_t elapsed_ns;
    uint64_t launches;
    uint64_t messages_accepted, messages_done; /* by the GPU's actors; progress is their ratio */
    char device_name[RK_DEVICE_NAME_SIZE];     /* as in rk_actor_opts.device */
} rk_kernel_stats;

/* Set stats->size first. Any thread may call these. */
RK_API int rk_get_runtime_stats(rk_runtime *runtime, rk_runtime_stats *stats);
RK_API int rk_get_actor_stats(rk_actor *actor, rk_actor_stats *stats);
/* -ENODEV: the runtime has no GPU, and never had one. */
RK_API int rk_get_kernel_stats(rk_runtime *runtime, rk_kernel_stats *stats);
/* Its devices count in the order in which they opened, and the call above gives the first.
 * -ENODEV: it has fewer. */
RK_API int rk_get_kernel_stats_at(rk_runtime *runtime, size_t index, rk_kernel_stats *stats);

typedef struct rk_health {
    size_t size;
    rk_state state;
    /* 1 if it has started, no actor is stalled, no actor, source or sink has failed, and these
     * figures are under 2 s old. A runtime that goes on without its GPU is ready, and a failed
     * actor counts only until another is spawned under its name. A source or a sink counts until it
     * is closed. */
    uint32_t ready;
    int64_t collected_ns;
    char reason[RK_TEXT_SIZE]; /* why it is not ready, or else why it is degraded, or "" */
} rk_health;

/* For a readiness probe: what `rkctl status` shows, so up to 100 ms old. Unlike the calls above it
 * never waits for a change to the graph. Set health->size first. Any thread may call it. */
RK_API int rk_get_health(rk_runtime *runtime, rk_health *health);

typedef enum rk_measure { RK_SEND_TO_RECEIVE, RK_PROCESSING } rk_measure;

/* Records all of the actor's samples into initialised buckets. */
RK_API int rk_get_actor_buckets(rk_actor *actor, rk_measure measure, rk_buckets *buckets);

/* Writes a one-line summary, cut to fit. */
RK_API void rk_actor_summary(const rk_actor_stats *stats, char *text, size_t capacity);

/* Returns 0 to go on; anything else ends the listing and becomes its result. */
typedef int rk_name_fn(void *context, const char *name);

/* Lists this user's runtimes, live or dead, in order of name. */
RK_API int rk_stats_list(rk_name_fn *visit, void *context);

/* A consistent copy of one stats file, which its owner rewrites every 100 ms. */
typedef struct rk_stats rk_stats;

/* -ENOENT: no such runtime. -EBADMSG: the file is damaged. -EPROTO: it is of a newer format. */
RK_API int rk_stats_read(const char *name, rk_stats **stats);
RK_API int rk_stats_runtime(const rk_stats *stats, rk_runtime_stats *runtime);
RK_API int rk_stats_actor(const rk_stats *stats, size_t index, rk_actor_stats *actor);
RK_API int rk_stats_event(const rk_stats *stats, size_t index, rk_event *event); /* oldest first */
RK_API int rk_stats_link(const rk_stats *stats, size_t index, rk_link_stats *link);
RK_API int rk_stats_kernel(const rk_stats *stats, rk_kernel_stats *kernel);
RK_API int rk_stats_kernel_at(const rk_stats *stats, size_t index, rk_kernel_stats *kernel);
RK_API int rk_stats_histogram(const rk_stats *stats, size_t actor, rk_measure measure,
                              rk_histogram_stats *histogram);
RK_API int rk_stats_pipeline(const rk_stats *stats, size_t actor, rk_pipeline_stats *pipeline);
RK_API int rk_stats_tiles(const rk_stats *stats, size_t actor, rk_tile_level level,
                          rk_tile_stats *tiles);

/* Those of the last half second or so, oldest first. */
RK_API int rk_stats_span(const rk_stats *stats, size_t index, rk_span *span);
RK_API void rk_stats_free(rk_stats *stats);

#endif
