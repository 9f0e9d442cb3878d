/* Which of a chunk's records a lane actor takes. Chunks are admitted in their order, so that none
 * runs before all earlier ones are known to hold nothing that must come first. */
#ifndef RK_DEVICE_GPU_ADMISSION_CUH
#define RK_DEVICE_GPU_ADMISSION_CUH

#include "fetch.cuh"
#include "replay_log.cuh"
#include "rows.cuh"
#include "settle.cuh"
#include "signals.cuh"

struct rk_chunk {
    uint32_t number;
    struct rk_order order;
    struct rk_stage *stage;
    struct rk_fetched fetched;
    uint32_t count;      /* that are admitted */
    uint32_t skipped;    /* a bit for each group in which this lane's record goes to no handler */
    uint32_t is_sparse;  /* this lane knows of one that does more than give a direct output */
    uint64_t forgetters; /* a bit for each message whose row is to be retired */
};

/* Pairs with the release in rk_pass_admission(). The wait ends because the worker with the chunk
 * before this one is running. Returns what that said of itself. */
RK_INLINE uint32_t rk_await_admission(const struct rk_chunk &chunk)
{
    uint64_t turn;
    do
        turn = RK_ACQUIRE_SHARED(admission_awaited, &rk_block.admitted);
    while (!rk_all((uint32_t)turn == chunk.number));
    return (uint32_t)(turn >> 32);
}

/* Pairs with the acquire in rk_await_admission(). */
RK_INLINE void rk_pass_admission(const struct rk_chunk &chunk, uint32_t said)
{
    RK_WARP_SYNC(admission_over);
    if (rk_lane() == 0)
        RK_RELEASE_SHARED(admission_passed, &rk_block.admitted,
                          (uint64_t)said << 32 | (chunk.number + 1));
}

/* Pairs with the release in rk_pass_placing(), and ends as rk_await_admission() does. */
#define RK_AWAIT_PLACING(name, chunk) \
    while (!rk_all(RK_ACQUIRE_SHARED(name, &rk_block.placed) == (chunk).number))

/* What rk_sift_chunk() has found. */
enum : uint32_t { RK_SIFTED_EXPIRED = 1, RK_SIFTED_LAST = 2 /* the round has to end after it */ };

/* Cuts the chunk before a control record, after one that ends its input's turn, and where
 * messages begin or cease to have expired. One choice then describes it. Those that are left get
 * their events. */
RK_INLINE uint32_t rk_sift_chunk(const struct rk_shard_view *shard, struct rk_chunk &chunk)
{
    const struct rk_input *input = &rk_block.inputs[chunk.order.input];
    struct rk_stage *stage = chunk.stage;
    bool ends_turn = false, expired = false;
    rk_fetch_unexpected<RK_GROUPS>(chunk.order, stage,
                                   rk_all_marks(chunk.fetched) & ~chunk.order.expected);
#pragma unroll 1
    for (uint32_t first = 0; first < chunk.count; first += RK_WARP) {
        const uint32_t at = first + rk_lane();
        const bool is_there = rk_only(at < chunk.count);
        const rk_envelope record = is_there ? stage->envelopes[at] : rk_envelope{};
        const bool has_expired = rk_has_expired(stage, at, record.mark);
        if (first == 0)
            expired = rk_from_lane(0, has_expired);
        if (is_there && (stage->events[at] = rk_shard_admit(shard, input->port, record, expired,
                                                            &stage->results[at])) >= RK_MAX_PORTS)
            chunk.skipped |= 1 << first / RK_WARP;
        const uint32_t before = rk_lowest(rk_ballot(
            is_there && ((record.mark & RK_MARK_KIND) >= RK_RECORD_END || has_expired != expired)));
        const uint32_t after =
            rk_lowest(rk_ballot(input->turn_step && (record.mark & RK_MARK_TURN)));
        ends_turn = after < before;
        if (ends_turn || before < RK_WARP)
            chunk.count = first + (ends_turn ? after + 1 : before);
    }
    chunk.is_sparse |= ends_turn | chunk.skipped;
    return (expired ? RK_SIFTED_EXPIRED : 0) | (ends_turn ? RK_SIFTED_LAST : 0);
}

/* In the chunk's turn, if not even its first record could be admitted. That record then either is
 * disposed of, or stays in its ring. */
RK_INLINE void rk_deal_with_obstacle(struct rk_shard_view *shard, struct rk_chunk &chunk)
{
    RK_AWAIT_PLACING(table_left_alone, chunk); /* no earlier chunk needs the table any more */
    bool is_disposed_of = false;
    if (rk_first_lane() && !rk_block.result.halted) {
        const rk_envelope record = chunk.stage->envelopes[0];
        if ((record.mark & RK_MARK_KIND) >= RK_RECORD_END)
            rk_defer_control(&rk_block.inputs[chunk.order.input], record);
        else
            is_disposed_of = rk_turn_away(shard, chunk.stage);
    }
    rk_rejoin();
    chunk.count = rk_any(is_disposed_of);
    chunk.skipped = UINT32_MAX;
    chunk.is_sparse = true;
}

/* In the chunk's turn: logs its choice if that is new. False if the chunk is refused. */
RK_INLINE bool rk_admit_with_care(const struct rk_launch &launch, struct rk_placement *place,
                                  const struct rk_chunk &chunk, uint32_t said, bool expired)
{
    if (said == RK_ADMIT_NONE || !chunk.order.source.count)
        return false;
    if (!rk_uniform(rk_log_entry_is_new(launch, place, chunk.order.input, expired)))
        return true;
    RK_WARP_SYNC(choice_compared);
    const bool is_logged = rk_first_lane() && rk_append_log_entry(launch, place, chunk.order.input,
                                                                  expired, chunk.order.offset);
    rk_rejoin();
    return rk_any(is_logged);
}

/* `is_keyed` is whether the shard has a table, and `is_broken` whether its attach has failed. */
RK_INLINE void rk_admit_chunk(const struct rk_launch &launch, struct rk_placement *place,
                              struct rk_chunk &chunk, const struct rk_table &geometry,
                              bool is_keyed, bool is_broken)
{
    struct rk_shard_view *shard = &place->shard;
    const uint32_t unusual = RK_MARK_KIND | RK_MARK_TURN | RK_HAS(RK_EXTRA_DEADLINE) |
                             (RK_MARK_EXTRAS & ~chunk.order.expected);
    const bool is_usual =
        rk_all(chunk.count != 0 & !(is_broken | (rk_all_marks(chunk.fetched) & unusual)));
    const uint32_t sifted = RK_LIKELY(is_usual) ? 0 : rk_sift_chunk(shard, chunk);
    struct rk_keys keys = {};
    if (is_keyed)
        keys = rk_look_up_rows(geometry, chunk.stage, chunk.count, chunk.skipped);

    const uint32_t said = rk_await_admission(chunk);
    if (RK_LIKELY(rk_all(said == chunk.order.input & is_usual & !keys.has_new))) {
        if (is_keyed)
            rk_draw_tickets(chunk.stage, keys, chunk.count);
        rk_pass_admission(chunk, said);
        return;
    }
    const bool expired = sifted & RK_SIFTED_EXPIRED;
    bool closes = sifted & RK_SIFTED_LAST;
    uint32_t says = expired ? RK_ADMIT_WITH_CARE : chunk.order.input;
    if (rk_admit_with_care(launch, place, chunk, said, expired)) {
        if (is_keyed) {
            if (RK_UNLIKELY(keys.has_new))
                chunk.count = rk_claim_rows(&shard->table, chunk.stage, keys, chunk.count);
            rk_draw_tickets(chunk.stage, keys, chunk.count);
        }
        if (RK_UNLIKELY(!chunk.count))
            rk_deal_with_obstacle(shard, chunk);
    } else {
        chunk.count = 0;
        closes = true;
    }
    if (RK_UNLIKELY(closes || chunk.count < chunk.order.source.count)) {
        rk_close_round();
        says = RK_ADMIT_NONE;
    }
    rk_pass_admission(chunk, says);
    rk_rejoin();
}

#endif
