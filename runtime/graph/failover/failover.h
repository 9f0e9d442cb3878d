/* Taking over a lost GPU's actors; docs/failure.md has the plan.
 *
 * The replay runs on drafts: rings that only this thread sees. So it can be rehearsed in a child
 * process, and nobody meets a ring whose producer has gone back in time. */
#ifndef RK_GRAPH_FAILOVER_FAILOVER_H
#define RK_GRAPH_FAILOVER_FAILOVER_H

#include "graph/member.h"
#include "graph/rings.h"

/* A shard that was on the GPU. */
struct rk_player {
    rk_actor *actor;
    struct rk_member *member;
    struct rk_member spare; /* what it is to get, and afterwards what it had */
    struct rk_script script;
    struct rk_letters letters; /* that had arrived before the freeze */
    uint32_t steps, choice;
    uint64_t moves, most_moves;
    bool diverged;
    char cause[RK_TEXT_SIZE]; /* why its actor is to fail, or "" */
    struct rk_letter *poison; /* with its payload; or NULL */
};

/* A ring with a player at one end or both. */
struct rk_draft {
    struct rk_ring ring;
    struct rk_ring successor; /* of a ring that the GPU wrote */
    struct rk_link *link;
    struct rk_ring *real;
    struct rk_player *producer, *consumer; /* NULL at an end that never rolls back */
    struct rk_route *route;
    struct rk_input *input;
    uint64_t consumed, index; /* of the real ring, once frozen */
    uint64_t owed;            /* the reader may have seen the records below this */
    uint64_t first;           /* the draft has the records from here on */
    void *mailbox;
    bool ended_before; /* its producer had, by the last launch */
};

struct rk_takeover {
    rk_runtime *runtime;
    struct rk_player *players;
    struct rk_draft *drafts;
    size_t player_count, draft_count;
    int64_t now;                    /* the replay's clock stands still, so that it repeats */
    struct rk_rehearsal *rehearsal; /* in the child */
};

/* ---- drafts.c ---- */
int rk_drafts_freeze(struct rk_takeover *takeover);

/* Whether the frozen ring, which must be in host memory, has the end of its stream. */
bool rk_draft_has_end(const struct rk_draft *draft);

/* With the positions that the shards are to go on from. */
int rk_drafts_make(struct rk_takeover *takeover);
void rk_drafts_enter(const struct rk_takeover *takeover);

/* Makes the real rings what the drafts have become, and marks players that fell short. */
void rk_drafts_publish(const struct rk_takeover *takeover);
void rk_drafts_free(const struct rk_takeover *takeover);

/* ---- afresh.c: positions and counts where there is no checkpoint ---- */
void rk_start_afresh(const struct rk_takeover *takeover);
void rk_end_afresh(const struct rk_takeover *takeover);

/* ---- replay.c ---- */

/* Each runs until nothing can move, in batches of at most `most` messages. */
void rk_replay_scripts(const struct rk_takeover *takeover, uint32_t most);
bool rk_replay_freely(const struct rk_takeover *takeover);

/* ---- rehearsal.c ---- */

/* Finds the moves that would kill or hang this process, and keeps their players from making them.
 * Returns whether it found any. If so, only the same moves as in the rehearsal are safe: the
 * scripts one message at a time, and then rk_replay_freely(). */
bool rk_rehearse(struct rk_takeover *takeover);
void rk_rehearsal_note(const struct rk_takeover *takeover, const struct rk_player *player,
                       uint32_t input);

#endif
