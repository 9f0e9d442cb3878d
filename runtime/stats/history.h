/* What the statistics remember between two looks. All of it needs the graph's lock, but for
 * `health`. */
#ifndef RK_STATS_HISTORY_H
#define RK_STATS_HISTORY_H

#include "endpoint/reception.h"
#include "graph/graph.h"
#include "stats/rate.h"
#include "stats/tally.h"
#include "stats/window.h"

struct rk_shard_history {
    rk_telemetry block; /* the last whole one */
    uint64_t most_fast; /* the highest RK_REPORT_FAST that was read */
    struct {
        uint64_t busy_ns, operations, bytes;
    } seen; /* by the actor's window */
    struct rk_span_reader span_reader;
};

struct rk_actor_history {
    struct rk_rate_window processed;
    double rate;
    uint64_t progress;
    int64_t still_since, longest_stall_ns;
    rk_actor_state state;
    rk_latency processing, latency;
    struct rk_tally tallies[2]; /* by rk_measure */
    bool stall_reported, was_profiled;
    bool has_key_in_hand;
    uint64_t key_in_hand;
    int64_t reviewed_at; /* by the supervisor */
    uint32_t quiet_from; /* window.periods when a watched word last changed */
    struct rk_last_second window;
    struct rk_shard_history shards[];
};

/* The words that show whether an actor has changed; see idle.h. These are in an array of their own,
 * so that checking an idle actor touches neither the actor nor its history. */
struct rk_watch {
    const uint64_t **words;
    uint32_t count, capacity;
    uint64_t hash; /* of their values at its last review */
    bool is_idle;
};

struct rk_stats_state {
    struct rk_stats_file *file;
    rk_actor_stats *published; /* these two have room for every actor */
    struct rk_watch *watches;
    uint32_t actors_in[RK_ACTOR_RESTARTING + 1]; /* by the state in their histories */
    uint64_t revision;                           /* the runtime's, at the latest publication */
    int64_t publishing_at, last_published_at, next_full_review;
    struct rk_span_log spans;
    struct {
        pthread_mutex_t lock; /* held only to copy these */
        rk_runtime_stats stats;
        bool work_waits;
    } health;
};

/* Gives a new actor its `history`, and makes room to publish it. The second accepts an actor for
 * which the first has failed. */
int rk_history_open(rk_actor *actor);
void rk_history_close(rk_actor *actor);

void rk_history_set_state(rk_actor *actor, rk_actor_state state);

/* Counts that come from a snapshot show neither as a burst nor in the histograms. */
void rk_history_note_restored(rk_actor *actor, uint64_t processed, uint64_t total_ns);

#endif
