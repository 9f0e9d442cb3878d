/* Finding each part of a snapshot in a runtime, or saying how they differ. It changes nothing. */
#ifndef RK_PERSIST_SNAPSHOT_MATCH_H
#define RK_PERSIST_SNAPSHOT_MATCH_H

#include "graph/link.h"
#include "persist/snapshot/image.h"

/* Zero it. Everything is by the snapshot's numbers. */
struct rk_match {
    rk_actor *actors[RK_MAX_ACTORS]; /* NULL: it was stopped, and has left nothing behind */
    struct rk_link **links;          /* NULL: of such an actor, or a closed sender; free() it */
    uint16_t origins[RK_SAVED_ORIGINS];
};

/* With the lock: -EBUSY unless all actors are as new, which a restore needs. */
int rk_match_check_unused(const rk_runtime *runtime);

/* With the engines quiesced. The second needs the snapshot as rk_adapt() has left it. */
int rk_match_actors(rk_runtime *runtime, const rk_snapshot *snapshot, struct rk_match *match);
int rk_match_rest(rk_runtime *runtime, const rk_snapshot *snapshot, struct rk_match *match);

static inline rk_spread rk_spread_of(const rk_actor *actor)
{
    static const rk_spread spreads[] = { [RK_PICK_HASH] = RK_SPREAD_HASH,
                                         [RK_PICK_MODULO] = RK_SPREAD_MODULO,
                                         [RK_PICK_IN_TURN] = RK_SPREAD_EVENLY,
                                         [RK_PICK_IN_ORDER] = RK_SPREAD_ORDERED };
    return spreads[actor->spreader.pick];
}

/* How many messages in a row a shard gets, where shards take turns. */
static inline uint32_t rk_run_length_of(const rk_actor *actor)
{
    return rk_spread_of(actor) >= RK_SPREAD_EVENLY ? 1u << actor->spreader.run_shift : 0;
}

#endif
