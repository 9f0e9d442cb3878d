/* Messages that failed or were discarded without the program's asking for that. Dead letters,
 * completions and refusals tell it of some. A drain or a close tells it of the rest, once. */
#ifndef RK_ENDPOINT_LOSSES_H
#define RK_ENDPOINT_LOSSES_H

#include <rk/base.h>
#include <stdbool.h>

/* Losses, by kind. */
struct rk_loss_counts {
    uint64_t failures, datagrams, hooks, outputs, records;
};

/* An actor's. Other threads raise the first two without the lock. */
struct rk_losses {
    uint64_t datagrams; /* that its sources could not deliver */
    uint64_t records;   /* that its sources had read, and were closed before they found room for */
    /* Refusals that receivers have returned. Each plain receiver gets all of them, so the one that
     * has returned most counts. Receivers with `replies_to` each get a part. */
    uint64_t refusals_to_one, refusals_to_clients;
    /* Other failures that the program has heard of, and no receiver will return. */
    uint64_t settled;
    uint64_t dead_letters; /* of failures, that were taken */

    uint64_t restored_failures, restored_drops; /* an earlier process had to tell of those */
    struct rk_loss_counts told;
    uint64_t announced; /* the count in its last event */
    int64_t announced_at;
    uint64_t visit; /* not rk_actor's, as an actor that fails is stopped during a walk with that */
    uint64_t paths, paths_visit; /* what count_paths() has found for this actor, and when */
};

/* Whether a notice or a dead letter with this code stands for a failure. A request that expired, or
 * that a full table dropped as it was asked to, has not failed. */
static inline bool rk_is_failure_code(uint32_t code, bool full_table_drops)
{
    return code && code != ETIME && !(code == ENOSPC && full_table_drops);
}

/* The losses that the next drain or close has to report. */
struct rk_untold {
    uint64_t count;
    char first[RK_TEXT_SIZE];
    uint64_t first_count;
};

/* What an actor's shards have reported in this process. */
struct rk_loss_report {
    uint64_t failures, hooks;
    uint64_t unseen; /* failed or dropped after the last dead letter that was taken */
    uint32_t code;   /* of the last failure */
};

static inline uint64_t rk_less(uint64_t count, uint64_t part)
{
    return count > part ? count - part : 0;
}

/* The rest needs the lock. */

/* What a close would report now. It stays untold. */
struct rk_untold rk_losses_peek(rk_runtime *runtime);

struct rk_loss_report rk_losses_read_report(const rk_actor *actor);

/* -ENOMSG if there are unreported losses in the actors whose indices are set in `among`. NULL
 * stands for every actor that there has been. */
int rk_losses_tell(rk_runtime *runtime, const uint8_t *among);

/* Makes an event at the actor's first loss, and again as the count doubles or time passes. */
void rk_losses_announce(rk_actor *actor);

/* For an actor that is about to be freed. */
void rk_losses_hand_over(rk_actor *actor);

/* For a runtime that closes without having started. */
int rk_losses_tell_unstarted(const rk_runtime *runtime);

#endif
