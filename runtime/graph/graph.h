/* A runtime and its actors. `lock` guards everything here that is not marked otherwise. What an
 * engine can reach changes only while that engine is quiesced as well.
 *
 * Each layer above keeps its state behind a pointer, which the graph never follows. */
#ifndef RK_GRAPH_GRAPH_H
#define RK_GRAPH_GRAPH_H

#include "base/fork.h"
#include "engine/engines.h"
#include "graph/events.h"
#include <pthread.h>
#include <rk/rk.h>

struct rk_link;

struct rk_actor {
    rk_runtime *runtime;
    rk_engine_set pinners; /* the devices that have, or will have to give, some of its memory */
    const struct rk_type *type;
    char name[RK_NAME_SIZE];
    uint32_t id;      /* its index, which a later actor gets once it is freed */
    rk_actor *handle; /* what the program knows it by; see roster.h */
    uint32_t pins;    /* these two under the roster's lock */
    bool is_withdrawn;
    int64_t spawned_at;

    uint32_t blocks; /* of each shard on a device; 0 until the engine has chosen, if it may */
    struct rk_spreader spreader;
    rk_error_policy on_error;
    bool drops_when_full, profiled;
    rk_buffer_binding buffers[RK_MAX_BUFFERS];
    size_t buffer_count;
    rk_migrate_fn *migrate;
    void *migrate_context;

    struct rk_link *feeds, *readers;
    uint32_t feeds_ever, feeds_open; /* neither counts the timer */
    struct rk_link *timer;           /* NULL without one, and once the actor is stopped */
    int64_t tick_ns, next_tick;      /* RK_FOREVER without a timer */
    struct rk_identity *past_senders;
    void *sender_names, *receiver_names; /* trees of identities, for tsearch() */
    uint64_t senders_ever, receivers_ever;
    struct rk_link *spares; /* see spares.h */
    uint32_t spare_count, late_senders, late_receivers;
    bool has_closed_links; /* see reclaim.h */
    int64_t tidy_at;       /* when the supervisor frees those and the spares; or 0 */
    bool tidying_is_urgent;
    bool is_held_open;       /* for senders of other processes; it counts among `feeds_open` */
    uint32_t client_senders; /* those that its shards still read */
    uint64_t visit;          /* marks it during a walk of the graph */

    bool paused, stopped;
    bool paused_from_outside; /* and not by the program as well */
    bool awaits_readers;      /* see rk_actor_await_readers() */
    bool ending;              /* nothing more will feed it, though messages may still be queued */
    char cause[RK_TEXT_SIZE]; /* why it has failed, or "" */
    /* Waits read these two without the lock. */
    const rk_actor *cut_off; /* a failed actor that it is, or is joined to */
    bool ends_by_itself;     /* its stream ends all the same, so receivers get every output first */

    /* Counts that no shard and no open link has. */
    uint64_t past_offered, past_dropped; /* of links that are gone */
    uint64_t dropped_outside; /* the part of past_dropped that no sender of this process dropped */
    uint64_t dropped_other;   /* see rk_actor_stats */
    uint64_t missed_outputs;  /* that a port's first reader came too late for */
    bool needs_recount;       /* see recount_offered() */

    struct rk_losses *losses;
    struct rk_histogram *past_latency; /* of receivers that have closed, or NULL */
    struct rk_actor_recovery *recovery;
    struct rk_actor_history *history;

    struct rk_shard shards[];
};

struct rk_runtime {
    unsigned generation;
    uint64_t interrupts; /* waits read these two without the lock */
    bool started;
    struct rk_engine_setup setup;
    struct rk_engines engines;
    bool is_forced_to_host; /* by the environment, whatever actors ask for */
    bool restored;
    bool needs_same_input;   /* for a source that its snapshot folder has not seen finish */
    bool has_endless_source; /* one with RK_SOURCE_NO_END */
    bool has_snapshot;       /* it was restored from one, or one was taken of it */
    char snapshot_trouble[RK_TEXT_SIZE]; /* why its folder's snapshot is out of date, or "" */
    rk_runtime_stats about;              /* the parts that only a new device changes */
    int64_t opened_at;

    pthread_mutex_t opening; /* held while a device opens, and taken before `changing` */

    /* Taken before `lock`, by a thread that waits for engines to quiesce. So a slow handler delays
     * other changes, and not the supervisor or whoever only looks at the graph. */
    pthread_mutex_t changing;
    struct {
        struct rk_patience patience;
        rk_engine_set quiesced;
        bool has_lock;
    } change;         /* the one under way, which `changing` guards */
    uint64_t changes; /* that have ended; atomic, and only compared */
    pthread_mutex_t lock;
    struct {
        pthread_mutex_t lock; /* taken last, and held only to pin an actor or to change `actors` */
        uint32_t place;       /* among the runtimes of the process */
    } roster;
    rk_actor *actors[RK_MAX_ACTORS];
    uint32_t actor_count;
    uint64_t actors_freed;
    uint64_t visits;
    uint64_t revision; /* rises whenever a holder of `lock` may have changed an actor or a link */
    struct {
        pthread_mutex_t lock; /* its own, and taken before an engine's */
        uint32_t count;       /* each has quiesced every device once */
    } suspensions;
    uint32_t last_origin;
    uint16_t origin_users[RK_MAX_ORIGIN + 1];   /* links */
    uint16_t origin_readers[RK_MAX_ORIGIN + 1]; /* open receivers of this process */
    int64_t tidy_at;                            /* no actor's is earlier; or 0 */
    struct {
        int64_t paused_until, pause_ns;
    } chores[RK_MOST_ENGINES]; /* see rk_graph_quiesce_for_chores() */
    bool has_held_actors;      /* or has had */
    bool has_awaiting_actors;  /* see rk_actor_await_readers() */
    bool is_closing;
    struct rk_events events;
    struct rk_waiter wakes_supervisor;

    /* Called with all engines quiesced, the first time that a change finds one of them lost. */
    void (*take_over)(rk_runtime *runtime);
    /* NULL without a snapshot folder. Called without the lock, before a receiver closes. */
    void (*save_last_snapshot)(rk_runtime *runtime);

    struct rk_untold *untold;
    struct rk_recovery_state *recovery;
    struct rk_streams *streams;
    struct rk_snapshot_folder *folder;
    struct rk_clients *clients;
    struct rk_stats_state *stats;
    struct rk_supervisor *supervisor;
};

/* Fails for NULL and in a forked child. */
int rk_graph_check(const rk_runtime *runtime);

/* The first makes that check too. */
int rk_graph_lock(rk_runtime *runtime);
int rk_graph_lock_within(rk_runtime *runtime, struct rk_patience patience);
void rk_graph_unlock(rk_runtime *runtime);
void rk_graph_unlock_unchanged(rk_runtime *runtime); /* for a caller that has only read */

/* With the lock, before anything is added to the graph. The next run must have the same graph at
 * its start as the snapshots in a folder have. And a new feed could not know whether the sinks
 * behind a source with RK_SOURCE_NO_END have been ended. */
int rk_graph_check_may_grow(const rk_runtime *runtime);

/* For a call with a timeout. It ends at any interrupt, past or to come. */
struct rk_patience rk_graph_patience(const rk_runtime *runtime, int64_t timeout_ns);

void rk_graph_log(const rk_runtime *runtime, rk_log_level level, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* With the lock: adds to the runtime's notes, and logs it. Accepts NULL. */
void rk_graph_add_note(rk_runtime *runtime, const char *note);

#define RK_EACH_SHARD(shard, actor)                               \
    for (__typeof__(&(actor)->shards[0]) shard = (actor)->shards; \
         shard < (actor)->shards + (actor)->spreader.shards; shard++)

/* Those that its shards run on. */
rk_engine_set rk_actor_engines(const rk_actor *actor);

/* Whether a shard of it is on a lost engine, which the SIMD workers could not take over. */
bool rk_actor_is_stranded(const rk_actor *actor);

/* Lets all its shards address host memory, wherever they run now. */
int rk_actor_expose(const rk_actor *actor, struct rk_memory *memory);

static inline bool rk_actor_halts_at_errors(const rk_actor *actor)
{
    return actor->on_error == RK_ERROR_RESTART || actor->on_error == RK_ERROR_STOP;
}

/* For drops that no shard and no sender has counted. They count as offered too, so that the actor's
 * counts still add up. */
static inline void rk_actor_count_outside_drops(rk_actor *actor, uint64_t count)
{
    actor->past_offered += count;
    actor->past_dropped += count;
    actor->dropped_outside += count;
    actor->dropped_other += count;
}

int rk_check_params(const char *actor, const struct rk_value_type *type, const void *params,
                    size_t size);

/* With its engine quiesced: the messages that its shards have processed, dropped or failed on. */
uint64_t rk_actor_count_settled(const rk_actor *actor);

#endif
