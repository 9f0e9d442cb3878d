/* Which of a shard's outputs go into which ring. Senders spread their messages by the same rule. */
#ifndef RK_DEVICE_ROUTE_H
#define RK_DEVICE_ROUTE_H

#include "table.h"
#include "wire.h"

enum rk_pick { RK_PICK_HASH, RK_PICK_MODULO, RK_PICK_IN_TURN, RK_PICK_IN_ORDER };

struct rk_spreader {
    uint16_t pick;
    uint16_t shards;
    uint32_t run_shift; /* a turn lasts 1 << run_shift messages, however they were batched */
};

RK_INLINE uint32_t rk_pick_shard(struct rk_spreader spreader, uint64_t key, uint64_t ordinal)
{
    if (spreader.shards <= 1)
        return 0;
    if (spreader.pick == RK_PICK_HASH)
        return (uint32_t)((rk_hash(key) & UINT32_MAX) * spreader.shards >> 32);
    uint64_t number = spreader.pick == RK_PICK_MODULO ? key : ordinal >> spreader.run_shift;
    return (uint32_t)(number % spreader.shards);
}

RK_INLINE bool rk_ends_turn(struct rk_spreader spreader, uint64_t ordinal)
{
    return spreader.pick == RK_PICK_IN_ORDER &&
           ((ordinal + 1) & ((UINT64_C(1) << spreader.run_shift) - 1)) == 0;
}

/* The producer's end of a ring to one shard of one reader. */
struct rk_route {
    struct rk_ring_view ring;
    uint64_t tail;
    uint64_t consumed; /* as last read; may lag, never leads */
    uint64_t controls;
    uint64_t ordinal; /* of the next message that the producer handles */
    struct rk_spreader spreader;
    uint16_t shard;
    uint16_t port;
    uint16_t origin;   /* if not 0, only this sender's replies */
    bool answers;      /* requests without output become notices */
    bool passes_turns; /* the producer is a shard of an ordered actor */
};

/* A message that a shard has dealt with. */
struct rk_outcome {
    rk_envelope input;
    int32_t result; /* outputs, or a negative code */
    const rk_envelope *outputs;
    uint64_t ordinal;
};

RK_INLINE bool rk_route_has_key(const struct rk_route *route, uint64_t key, uint64_t ordinal)
{
    return rk_pick_shard(route->spreader, key, ordinal) == route->shard;
}

/* A receiver's route answers only if it has an origin. */
RK_INLINE bool rk_route_feeds_actor(const struct rk_route *route)
{
    return route->answers && !route->origin;
}

/* Readers of an ordered actor read only the shard whose turn it is, so only that one gets a
 * watermark to pass on. `ordinal` is that of the next message. */
RK_INLINE bool rk_shard_gets_watermark(struct rk_spreader spreader, uint32_t shard,
                                       uint64_t ordinal)
{
    return spreader.pick != RK_PICK_IN_ORDER || rk_pick_shard(spreader, 0, ordinal) == shard;
}

RK_INLINE bool rk_route_takes_watermark(const struct rk_route *route)
{
    return rk_route_feeds_actor(route) &&
           rk_shard_gets_watermark(route->spreader, route->shard, route->ordinal);
}

/* Whether an output from `first` on goes to the route's reader or, if `here`, into this ring. */
RK_INLINE bool rk_route_takes_any(const struct rk_route *route, const struct rk_outcome *outcome,
                                  int32_t first, bool here)
{
    for (int32_t at = first; at < outcome->result; at++)
        if (outcome->outputs[at].mark == route->port &&
            (!here || rk_route_has_key(route, outcome->outputs[at].key, outcome->ordinal)))
            return true;
    return false;
}

/* Decides on output `index`, which is 0 for a message without outputs. A notice takes the place
 * of output 0, and only if the ring gets nothing else: so max_outputs slots are always enough. */
RK_INLINE bool rk_route_record(const struct rk_route *route, const struct rk_outcome *outcome,
                               int32_t index, rk_envelope *record)
{
    uint32_t mark = outcome->input.mark;
    uint32_t origin = (mark & RK_MARK_ORIGIN) >> RK_MARK_ORIGIN_SHIFT;
    bool wanted = !route->origin || route->origin == origin;
    bool answer = wanted && route->answers && (mark & RK_MARK_ANSWER);
    bool turn = (route->passes_turns && (mark & RK_MARK_TURN)) ||
                (rk_ends_turn(route->spreader, outcome->ordinal) &&
                 rk_route_has_key(route, 0, outcome->ordinal));

    if (wanted && index < outcome->result && outcome->outputs[index].mark == route->port &&
        rk_route_has_key(route, outcome->outputs[index].key, outcome->ordinal)) {
        *record = outcome->outputs[index];
        record->mark = mark & RK_MARK_INHERITED;
        if (answer && !rk_route_takes_any(route, outcome, index + 1, false))
            record->mark |= RK_MARK_ANSWER;
        if (turn && !rk_route_takes_any(route, outcome, index + 1, true))
            record->mark |= RK_MARK_TURN;
        return true;
    }

    bool refusal = wanted && (mark & RK_MARK_KIND) == RK_RECORD_REFUSAL;
    if (index > 0 || !(answer || turn || refusal) ||
        (wanted && rk_route_takes_any(route, outcome, 0, true)))
        return false;
    bool here = rk_route_has_key(route, outcome->input.key, outcome->ordinal);
    answer = answer && here && !rk_route_takes_any(route, outcome, 0, false);
    refusal = refusal && here;
    record->key = outcome->input.key;
    record->length = refusal ? outcome->input.length : 0u - (uint32_t)RK_MIN(outcome->result, 0);
    record->mark = (mark & RK_MARK_INHERITED) | (refusal ? RK_RECORD_REFUSAL : RK_RECORD_NOTICE) |
                   (answer ? RK_MARK_ANSWER : 0) | (turn ? RK_MARK_TURN : 0);
    return answer || turn || refusal;
}

/* A shortcut through rk_route_record() for the usual shard, whose one route takes all that comes
 * out of port 0. For any other shard no mark has this origin. */
struct rk_direct_route {
    uint32_t origin_mask, origin;
    uint32_t kept_marks; /* those that a message's only output takes over */
};

#define RK_NO_DIRECT_ROUTE \
    {                      \
        0, 1, 0            \
    }

/* What every route within a fused chain is, so that the kernel need not look. */
#define RK_FUSED_ROUTE                           \
    {                                            \
        0, 0, RK_MARK_INHERITED | RK_MARK_ANSWER \
    }

RK_INLINE struct rk_direct_route rk_direct_route_of(const struct rk_route *routes, uint32_t count)
{
    struct rk_direct_route direct = RK_NO_DIRECT_ROUTE;
    if (count != 1 || routes->port || routes->spreader.shards > 1 ||
        routes->spreader.pick == RK_PICK_IN_ORDER)
        return direct;
    direct.origin_mask = routes->origin ? RK_MARK_ORIGIN : 0;
    direct.origin = (uint32_t)routes->origin << RK_MARK_ORIGIN_SHIFT;
    direct.kept_marks = RK_MARK_INHERITED | (routes->answers ? RK_MARK_ANSWER : 0) |
                        (routes->passes_turns ? RK_MARK_TURN : 0);
    return direct;
}

RK_INLINE bool rk_is_direct(struct rk_direct_route direct)
{
    return direct.kept_marks;
}

/* For a message that a handler has seen: 0 if the route gets `output` and nothing else. A loop
 * gathers such bits in fewer instructions than it does truth values. */
RK_INLINE uint32_t rk_indirect_bits(struct rk_direct_route direct, uint32_t mark, int32_t result,
                                    rk_envelope output)
{
    return ((uint32_t)result ^ 1) | output.mark | ((mark & direct.origin_mask) ^ direct.origin);
}

RK_INLINE bool rk_goes_direct(struct rk_direct_route direct, uint32_t mark, int32_t result,
                              rk_envelope output)
{
    return !rk_indirect_bits(direct, mark, result, output);
}

/* Likewise, whether it is sure to get nothing, not even a notice. */
RK_INLINE bool rk_goes_nowhere(struct rk_direct_route direct, uint32_t mark, int32_t result)
{
    return (result == 0) & ((mark & direct.origin_mask) == direct.origin) &
           !(mark & direct.kept_marks & (RK_MARK_ANSWER | RK_MARK_TURN));
}

#endif
