/* What follows a handler's error, an actor's failure or the loss of an engine. */
#ifndef RK_RECOVERY_RECOVERY_H
#define RK_RECOVERY_RECOVERY_H

#include "graph/graph.h"

/* An actor's. */
struct rk_actor_recovery {
    uint32_t max_restarts;
    int64_t window_ns, backoff_ns;
    uint64_t bookings;
    int64_t booked[RK_MAX_RESTARTS]; /* the times of the latest restarts */
    uint64_t restarts;

    uint64_t stop_number; /* among the stops of its runtime */
    bool is_replaced;     /* by a later actor of its name, which is how a program mends a failure */
    bool is_given_up; /* the program has called rk_stop(), so it may be freed even if it failed */

    uint32_t next_dead_letter_shard;
    size_t first_recovering; /* during a takeover, the place of its first lost shard */
    int64_t restart_at[];    /* for each shard, if it has halted; -1 stands for never */
};

/* A runtime's. */
struct rk_recovery_state {
    rk_recovery_stats failover;
    uint64_t stops;
    char
        freed_failure[2 * RK_TEXT_SIZE]; /* of the last actor that was freed after failing, or "" */
};

/* Checks a new actor's error policy, and gives it `recovery`, which the caller frees. */
int rk_recovery_add_actor(rk_actor *actor, const rk_actor_opts *opts);

/* Whether a shard that has halted at a handler's error is not to be restarted. */
static inline bool rk_halt_fails_actor(const rk_actor *actor, uint32_t halted)
{
    return actor->on_error == RK_ERROR_STOP || halted == RK_HALTED_BY_CHECK;
}

/* With the lock: deals with lost engines and with halted shards. Returns when it is next due. */
int64_t rk_recovery_service(rk_runtime *runtime);

/* The rest needs the engines quiesced. */

void rk_take_over(rk_runtime *runtime); /* from every engine that is lost by now */
void rk_actor_fail(rk_actor *actor, const char *format, ...) __attribute__((format(printf, 2, 3)));
int rk_actor_stop(rk_actor *actor);

#endif
