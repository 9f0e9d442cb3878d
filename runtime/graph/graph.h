/* A runtime's actors. `lock` guards everything here that is not marked otherwise; what an engine
 * can reach changes only while the engines are held as well. */
#ifndef RK_GRAPH_GRAPH_H
#define RK_GRAPH_GRAPH_H

#include <pthread.h>
#include <rk/rk.h>

#include "backend/backend.h"
#include "base/fork.h"
#include "graph/events.h"
#include "io/streams.h"
#include "telemetry/histogram.h"
#include "telemetry/rate.h"
#include "telemetry/window.h"

struct rk_link;

/* A node, with the memory that the graph gave it. */
struct rk_member {
    struct rk_node *node;
    struct rk_node *retired; /* its SIMD node, while it is on the GPU */
    struct rk_memory report; /* and the dead letters */
    struct rk_memory memory; /* params, buffer addresses, then the table */
    struct rk_memory image;  /* of that, on the GPU; see struct rk_image */
    size_t table_offset;
    struct rk_letters letters; /* the reader's end */
    int64_t restart_at;        /* of a halted shard; -1: never */
    uint32_t key_capacity;
    rk_telemetry block; /* the last whole one */
    uint64_t most_fast; /* the highest RK_REPORT_FAST that was read */
    struct {
        uint64_t busy_ns, operations, bytes;
    } seen; /* by the actor's window */
    struct rk_span_reader span_reader;
};

struct rk_policy {
    rk_error_policy on_error;
    uint32_t max_restarts;
    int64_t window_ns, backoff_ns;
    uint64_t bookings;
    int64_t booked[RK_MAX_RESTARTS]; /* the times of the latest */
};

/* What the supervisor remembers of an actor between looks. */
struct rk_history {
    struct rk_rate_window processed;
    double rate;
    uint64_t progress;
    int64_t still_since, longest_stall_ns;
    rk_actor_state state;
    rk_latency processing, latency;
    struct rk_tally tallies[2]; /* by rk_measure */
    uint32_t logged_error;
    bool stall_reported;
};

struct rk_actor {
    rk_runtime *runtime;
    struct rk_engine *engine;
    const struct rk_type *type;
    char name[RK_NAME_SIZE];
    uint32_t id;
    uint32_t blocks; /* of each shard on the GPU; 0 until the GPU has chosen, if it may */
    struct rk_spreader spreader;
    struct rk_link *feeds, *readers;
    uint32_t feeds_ever, feeds_open; /* the timer is neither */
    bool paused, stopped, profiled, was_profiled;
    bool paused_from_outside; /* and not by the program as well */
    bool ending;              /* nothing more will feed it, though messages may still be queued */
    /* Waits read these two without the lock. */
    const rk_actor *cut_off; /* a failed actor that it is, or is joined to */
    bool ends_by_itself;     /* all the same, so its receivers get every output first */
    struct rk_policy policy;
    uint32_t next_box;
    rk_buffer_binding buffers[RK_MAX_BUFFERS];
    size_t buffer_count;
    size_t first_player;      /* during a takeover */
    char cause[RK_TEXT_SIZE]; /* why it has failed, or "" */
    uint64_t restarts;
    uint64_t dropped_other;    /* see rk_actor_stats */
    uint64_t dropped_restored; /* what past_dropped started at */
    uint64_t visit;
    int64_t spawned_at;

    rk_sender *timer;
    int64_t tick_ns, next_tick;

    /* Of links that are gone. */
    uint64_t past_offered, past_dropped;
    struct rk_histogram *past_latency;
    struct rk_identity *past_senders;
    uint64_t senders_ever, receivers_ever;

    struct rk_history history;
    struct rk_last_second window;
    struct rk_member members[];
};

struct rk_runtime {
    unsigned generation;
    bool interrupted, started; /* waits read these without the lock */
    struct rk_engine_setup setup;
    struct rk_engine *simd, *cuda; /* the second may be NULL */
    bool taken_over;               /* the GPU is lost, and that has been dealt with */
    rk_recovery_stats failover;
    bool forced_to_simd, restored;
    rk_runtime_stats about; /* the parts that never change */
    int64_t opened_at;

    pthread_mutex_t lock;
    rk_actor *actors[RK_MAX_ACTORS]; /* an entry never changes once set */
    uint32_t actor_count;
    uint64_t visits;
    uint32_t gpu_suspensions;
    uint32_t last_origin;
    uint16_t origin_users[RK_MAX_ORIGIN + 1];

    struct rk_stats_file *stats_file;
    rk_actor_stats *published; /* the supervisor's, with room for every actor */
    struct rk_events events;
    struct rk_span_log spans;
    struct rk_streams streams;
    struct rk_control *control;
    struct {
        pthread_mutex_t lock; /* held only to copy these */
        rk_runtime_stats stats;
        bool work_waits;
    } health;
    struct rk_fork_hook fork_hook;
    struct rk_waiter supervisor;
    pthread_t supervisor_thread;
    bool supervised, closing;
    bool has_stuck_thread; /* which may still read `setup`, so the runtime is never freed */
};

/* Takes the lock. Fails for NULL and in a forked child. */
int rk_graph_lock(rk_runtime *runtime);
void rk_graph_unlock(rk_runtime *runtime);

/* With the lock: holds every engine between two batches. If the GPU is lost, its actors are on SIMD
 * workers by then. */
int rk_graph_hold(rk_runtime *runtime, int64_t deadline);
void rk_graph_release(rk_runtime *runtime);

/* The same, but after a timeout the engines stay held: they stop if their handlers ever return. */
int rk_graph_hold_for_good(rk_runtime *runtime, int64_t deadline);

/* Both steps at once, with the runtime's deadline; it also frees what closed senders have left. */
int rk_graph_begin_change(rk_runtime *runtime);
void rk_graph_end_change(rk_runtime *runtime);

static inline rk_runtime *rk_runtime_of(const rk_actor *actor)
{
    return actor ? actor->runtime : NULL;
}

static inline bool rk_actor_is_on_gpu(const rk_actor *actor)
{
    return actor && actor->engine->backend == RK_BACKEND_CUDA;
}

/* With the engines held: zeroed host memory, which the GPU can address too if it is `for_gpu` and
 * that is not lost. */
int rk_graph_map(rk_runtime *runtime, size_t bytes, bool for_gpu, struct rk_memory *memory);
void rk_graph_free(rk_runtime *runtime, struct rk_memory *memory);

/* With the lock: deals with a lost GPU and with halted shards. Returns when it is next due. */
int64_t rk_graph_tend(rk_runtime *runtime);

/* With the engines held. */
void rk_graph_take_over(rk_runtime *runtime);
void rk_actor_fail(rk_actor *actor, const char *format, ...) __attribute__((format(printf, 2, 3)));
void rk_actor_rebind_links(const rk_actor *actor);

/* With the lock. */
int rk_actor_find_engine(const rk_actor *actor, rk_backend wanted, struct rk_engine **engine);
void rk_actor_wake_handles(const rk_actor *actor);

/* -EIO with the cause: the first only if it is cut off. They need no lock. */
int rk_actor_check_cut_off(const rk_actor *actor);
int rk_actor_refuse_as_failed(const rk_actor *actor);

/* Why the GPU is lost, or NULL. It needs no lock. */
const char *rk_graph_gpu_loss(const rk_runtime *runtime);

/* Whether a wait on the actor must end: 0, -ECANCELED, -EIO or -ENOTCONN. It needs no lock. */
int rk_graph_way_out(const rk_actor *actor, int64_t waited_ns);

/* The same for a wait for its outputs. */
int rk_graph_reader_way_out(const rk_actor *actor, int64_t waited_ns);

void rk_graph_log(const rk_runtime *runtime, rk_log_level level, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* With the lock, which it drops while it waits. Unlike rk_drain() it outlasts an interrupt. */
int rk_graph_settle(rk_runtime *runtime, int64_t deadline);

/* With the engines held. */
int rk_actor_add_members(rk_actor *actor, const rk_actor_opts *opts);
int rk_actor_stop(rk_actor *actor);
void rk_actor_lift_outside_pause(rk_actor *actor);
void rk_actor_free(rk_actor *actor);

/* The actor's table as it would lie at `base`. */
struct rk_table rk_member_table_at(const struct rk_member *member, char *base);

/* Like rk_pause(), but the program does not know of it, so rk_close() lifts it. */
int rk_actor_pause_from_outside(rk_actor *actor);

int rk_check_params(const rk_actor *actor, const void *params, size_t size);

#endif
