/* Taking over the shards of lost GPUs; docs/architecture.md describes the design.
 *
 * The replay runs on shadow rings: rings that only this thread sees. So it can be tried first in a
 * child process, the poison probe, and nobody meets a ring whose producer has gone back in time. */
#ifndef RK_RECOVERY_FAILOVER_FAILOVER_H
#define RK_RECOVERY_FAILOVER_FAILOVER_H

#include "graph/rings.h"
#include "graph/shard_memory.h"
#include "recovery/recovery.h"
#include "ring/handover.h"

/* A shard that was on a lost GPU. */
struct rk_recovering_shard {
    rk_actor *actor;
    struct rk_shard *shard;
    const struct rk_engine *lost;
    struct rk_shard spare; /* what it is to get, and afterwards what it had */
    struct rk_shard_log log;
    struct rk_dead_letters dead_letters; /* that had arrived before the freeze */
    uint32_t steps, log_entry;
    uint32_t ends_to_come;
    uint64_t moves, most_moves;
    bool diverged;
    bool has_skipped;              /* messages of its log that a client had written over */
    char cause[RK_TEXT_SIZE];      /* why its actor is to fail, or "" */
    struct rk_dead_record *poison; /* with its payload; or NULL */
};

static inline struct rk_shard_view *rk_recovering_view(const struct rk_recovering_shard *recovering)
{
    return &recovering->shard->view;
}

/* A ring with a recovering shard at one end or both. */
struct rk_shadow_ring {
    struct rk_ring ring;      /* first, so that the owner of a view of it leads here */
    struct rk_ring successor; /* of a ring that the GPU wrote */
    struct rk_link *link;
    struct rk_ring *real;
    struct rk_recovering_shard *producer, *consumer; /* NULL at an end that never rolls back */
    struct rk_route *route;
    struct rk_input *input;
    uint64_t consumed, index; /* of the real ring, once frozen */
    uint64_t owed;            /* the reader may have seen the records below this */
    uint64_t first;           /* the shadow ring has the records from here on */
    void *mailbox;
    bool is_abandoned; /* nobody will read what its producer writes */
    bool ended_before; /* its producer had, by the last launch */
    bool end_is_taken; /* by a consumer that reads no more, so its producer must not add another */
};

struct rk_takeover {
    rk_runtime *runtime;
    /* One that is lost cannot stand still at a checkpoint for another's takeover, so all that are
     * lost by now go together. */
    rk_engine_set lost;
    struct rk_engine *heir;
    bool rolls_back; /* or else the host has kept the shards; see unfinished.c */
    bool handlers_are_suspect;
    struct rk_recovering_shard *shards;
    struct rk_shadow_ring *rings;
    size_t shard_count, ring_count;
    int64_t now;                   /* the replay's clock stands still, so that it repeats */
    struct rk_poison_probe *probe; /* in the child */
};

#define RK_EACH_LOST(engine, takeover)                    \
    RK_EACH_ENGINE(engine, &(takeover)->runtime->engines) \
        if ((takeover)->lost & rk_engine_bit(engine))

/* Until the shard has been swapped. False for NULL. */
static inline bool rk_shard_is_lost(const struct rk_takeover *takeover,
                                    const struct rk_shard *shard)
{
    return shard && (takeover->lost & rk_engine_bit(rk_shard_engine(shard)));
}

static inline bool rk_is_first_of_actor(const struct rk_takeover *takeover,
                                        const struct rk_recovering_shard *recovering)
{
    return recovering == takeover->shards + recovering->actor->recovery->first_recovering;
}

/* ---- shadow_rings.c ---- */
int rk_shadow_rings_freeze(struct rk_takeover *takeover);

/* Whether the frozen ring, which must be in host memory, has the end of its stream. */
bool rk_shadow_ring_has_end(const struct rk_shadow_ring *shadow);

/* With the positions that the shards are to go on from. */
int rk_shadow_rings_make(struct rk_takeover *takeover);
void rk_shadow_rings_enter(const struct rk_takeover *takeover);

/* Makes the real rings what the shadow rings have become, and marks the shards whose replay fell
 * short. */
void rk_shadow_rings_publish(const struct rk_takeover *takeover);
void rk_shadow_rings_free(const struct rk_takeover *takeover);

/* ---- unfinished.c: in place of all that, for an engine whose shards the host has kept ---- */
int rk_unfinished_prepare(const struct rk_takeover *takeover,
                          struct rk_recovering_shard *recovering);
void rk_unfinished_swap(struct rk_recovering_shard *recovering);

/* ---- cold_restart.c: positions and counts where there is no checkpoint ---- */
void rk_cold_restart_begin(const struct rk_takeover *takeover);
void rk_cold_restart_add_ends(const struct rk_takeover *takeover);

/* ---- ends.c: after the replay, and before the shadow rings are published ---- */
void rk_recount_ends(const struct rk_takeover *takeover);

/* ---- replay.c ---- */

/* Each runs until nothing can move, in batches of at most `most` messages. */
void rk_replay_logs(const struct rk_takeover *takeover, uint32_t most);
bool rk_replay_freely(const struct rk_takeover *takeover);

/* ---- poison_probe.c ---- */

/* A move is one step of one shard in the replay. This finds the moves that would kill or hang this
 * process, and keeps the shards from making them. Returns whether it found any. If so, only the
 * same moves as in the poison probe are safe: the logs one message at a time, and then
 * rk_replay_freely(). */
bool rk_probe_for_poison(struct rk_takeover *takeover);
void rk_poison_probe_note(const struct rk_takeover *takeover,
                          const struct rk_recovering_shard *recovering, uint32_t input);

#endif
