/* A snapshot as it would be, had its actors had the shards and state versions that they have now.
 * Restoring it then needs to know of neither. The engines are quiesced. */
#ifndef RK_PERSIST_SNAPSHOT_ADAPT_H
#define RK_PERSIST_SNAPSHOT_ADAPT_H

#include "persist/snapshot/match.h"

/* Zero it. What needs no change points into the original, which has to outlast it. */
struct rk_adapted {
    rk_snapshot snapshot;
    const rk_snapshot *original;
    struct rk_writer owned; /* pointers to free() */
};

/* `match` has the actors. rk_adapted_free() is owed in any case. */
int rk_adapt(const rk_snapshot *original, const struct rk_match *match, struct rk_adapted *adapted);
void rk_adapted_free(struct rk_adapted *adapted);

/* ---- Its steps. ---- */

/* Zeroed memory that lasts as long as `adapted`, or NULL with the error set. */
void *rk_adapted_allocate(struct rk_adapted *adapted, size_t count, size_t each);

/* Takes over the bytes of `count` writers, even if it fails, as it does if one ran out of memory.
 */
int rk_adapted_keep(struct rk_adapted *adapted, const struct rk_writer *writers, size_t count);

static inline struct rk_reader rk_reader_of(const struct rk_writer *writer)
{
    return (struct rk_reader){ .at = writer->bytes, .left = writer->size };
}

/* migrate.c and reshard.c: each replaces the shards of `saved`. */
int rk_migrate(struct rk_adapted *adapted, const rk_actor *actor, struct rk_saved_actor *saved);
int rk_reshard(struct rk_adapted *adapted, const rk_actor *actor, struct rk_saved_actor *saved);

/* Says why the actor's old shards cannot be merged or split, and what to do about it. */
int rk_reshard_refuse(const rk_actor *actor, const char *why);

/* The shard that takes over from an `old` one what is not tied to a key. */
static inline uint32_t rk_heir_of(uint32_t old, uint32_t shards)
{
    return shards > 1 ? old % shards : 0;
}

/* The actor's shard for a record that an `old` shard had. */
static inline uint32_t rk_new_shard_of(const rk_actor *actor, uint32_t old, uint64_t key)
{
    return rk_spread_of(actor) < RK_SPREAD_EVENLY ? rk_pick_shard(actor->spreader, key, 0)
                                                  : rk_heir_of(old, actor->spreader.shards);
}

/* Whether each tick matters to the actor, so that none may be repeated or left out. For keys'
 * timers only the latest does. */
static inline bool rk_heeds_ticks(const rk_actor *actor)
{
    return actor->shards->view.key_ttl_ns || rk_shard_has(&actor->shards->view, RK_CALL_tick);
}

/* The same for the ticks that come from other actors, or from a move of its clock. */
static inline bool rk_heeds_watermarks(const rk_actor *actor)
{
    return rk_heeds_ticks(actor) && !actor->shards->view.ticks_by_period;
}

/* requeue.c: replaces the rings of a link, once the actors are adapted. `from` and `to` are NULL
 * unless that end was resharded. `reader` is the actor at its far end in any case, if it has one.
 */
int rk_requeue(struct rk_adapted *adapted, const rk_actor *from, const rk_actor *to,
               rk_actor *reader, struct rk_saved_link *link);

#endif
