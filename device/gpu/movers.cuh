/* Both ends of the batches that a team gives its movers; ../movers.h says what they are for.
 *
 * Every wait here ends. A cooperative grid keeps all its blocks running, a fetch whose record never
 * comes is withdrawn, and a team dismisses its movers before it exits. */
#ifndef RK_DEVICE_GPU_MOVERS_CUH
#define RK_DEVICE_GPU_MOVERS_CUH

#include "fetch.cuh"

/* One warp. Pairs with the fences in rk_do_move(). */
RK_INLINE bool rk_move_is_done(const struct rk_movers *movers)
{
    const bool is_done = !rk_only(movers->is_busy && rk_lane() < movers->count) ||
                         RK_ACQUIRE(move_awaited, &movers->board->done[rk_lane()]) == movers->batch;
    RK_WARP_SYNC(move_seen);
    return rk_all(is_done);
}

/* The front warp. */
RK_INLINE void rk_await_move(struct rk_movers *movers)
{
    while (!rk_move_is_done(movers))
        ;
    if (rk_first_lane())
        movers->is_busy = false;
    rk_converge();
}

/* The front's first lane, while the movers are not busy. */
RK_INLINE void rk_post_move(struct rk_movers *movers, const struct rk_move &move)
{
    movers->board->move = move;
    movers->is_busy = true;
    RK_FENCE_FOR_GPU(move_posted); /* pairs with the acquire in rk_await_move_order() */
    rk_store_relaxed(&movers->board->posted, ++movers->batch);
}

/* The front warp. Relaxed: a fetcher that misses it copies a record that is still in its ring. */
RK_INLINE void rk_withdraw_move(struct rk_movers *movers)
{
    if (rk_first_lane() && movers->is_busy)
        rk_store_relaxed(&movers->board->withdrawn, movers->batch);
    rk_await_move(movers);
}

/* The front's first lane. The record need not have come yet. It goes into the staging area that the
 * handler does not have, all but its ragged ends, which rk_fetch() brings with the envelope. */
RK_INLINE void rk_post_fetch(struct rk_placement *place, uint32_t input, uint64_t position)
{
    struct rk_movers *fetchers = &place->movers[RK_FETCHERS];
    const struct rk_ring_view *ring = &rk_block.inputs[input].ring;
    if (!fetchers->count || place->had_short_message || !rk_is_large(ring->stride))
        return;
    const char *payload = rk_payload(ring, position);
    const uint32_t offset = (uintptr_t)payload % 16, head = (16 - offset) % 16;
    place->fetched_input = input;
    rk_post_move(fetchers, { rk_staged_in(place, fetchers->buffer ^ 1) + offset + head,
                             payload + head, (ring->stride - head) / 16 * 16, 16, ring->doorbell,
                             &ring->envelopes[rk_slot(ring, position)], position });
}

/* The front warp. The fetchers wait for the index, and an untrusted one can go back behind a record
 * that it has announced. Relaxed: the index only decides who fetches. */
RK_INLINE bool rk_fetch_comes(const struct rk_movers *fetchers, const struct rk_input *input,
                              uint64_t position)
{
    while (rk_uniform(input->is_untrusted) && !rk_move_is_done(fetchers))
        if (rk_any(!rk_records_between(position, rk_load_relaxed(input->ring.doorbell))))
            return false;
    return true;
}

/* The front warp, for the record that the team takes next. True if the fetchers have brought it.
 * One that came inline needs no fetch, and none may go on reading its slot. */
RK_INLINE bool rk_await_fetch(struct rk_placement *place, uint32_t input, bool is_inline)
{
    struct rk_movers *fetchers = &place->movers[RK_FETCHERS];
    const uint64_t position = rk_block.inputs[input].dealt - 1;
    if (!rk_any(rk_first_lane() && fetchers->is_busy && !is_inline &&
                place->fetched_input == input && fetchers->board->move.position == position)) {
        rk_withdraw_move(fetchers);
        if (rk_first_lane() && !is_inline)
            rk_post_fetch(place, input, position);
        RK_WARP_SYNC(fetch_posted);
        if (!rk_uniform(fetchers->is_busy))
            return false;
    }
    if (!rk_fetch_comes(fetchers, &rk_block.inputs[input], position)) {
        rk_withdraw_move(fetchers);
        return false;
    }
    rk_await_move(fetchers);
    if (rk_first_lane())
        fetchers->buffer ^= 1;
    return true;
}

/* The front's first lane, before the handler of `record`. The next record is taken to be as long as
 * this one, and to come from the input that the front will look at next. */
RK_INLINE void rk_fetch_ahead(struct rk_placement *place, rk_envelope record)
{
    const struct rk_front &front = rk_block.front;
    const bool moves_on = front.next_input != RK_NO_INPUT &&
                          &rk_block.shards[rk_block.inputs[front.next_input].shard] == place;
    const uint32_t input = moves_on ? front.next_input : front.input;
    place->had_short_message = rk_payload_length(record) < RK_LEAST_MOVED_BYTES;
    rk_post_fetch(place, input, rk_block.inputs[input].dealt);
}

/* The front warp, for an output of the piece with the note `slot`. The keeper retires that piece
 * only when the writers are done, and the next handler gets the other staging area. */
RK_INLINE void rk_post_write(struct rk_placement *place, uint32_t slot, const struct rk_move &move)
{
    struct rk_movers *writers = &place->movers[RK_WRITERS];
    rk_await_move(writers);
    if (rk_first_lane()) {
        place->written_slot = slot;
        writers->buffer = move.from < rk_staged_in(place, 1);
        rk_post_move(writers, move);
    }
    RK_WARP_SYNC(write_posted);
}

/* The front warp, before its block exits. */
RK_INLINE void rk_dismiss_movers(void)
{
#pragma unroll 1
    for (uint32_t at = 0; at < rk_block.plan->shard_count * RK_MOVER_KINDS; at++) {
        struct rk_movers *movers =
            &rk_block.shards[at / RK_MOVER_KINDS].movers[at % RK_MOVER_KINDS];
        rk_withdraw_move(movers);
        if (rk_first_lane() && movers->count)
            rk_post_move(movers, {});
    }
}

/* A mover's first thread. Returns how many bytes there are to copy. */
RK_INLINE uint32_t rk_await_move_order(const struct rk_mover_board *board, uint64_t batch)
{
    while (RK_ACQUIRE(move_heard, &board->posted) != batch) /* pairs with rk_post_move() */
        __nanosleep(RK_SPIN_NS);
    const struct rk_move &move = board->move;
    if (!move.index)
        return move.bytes;
    /* Pairs with the release of the index in rk_ring_publish() or rk_announce(). */
    while (!rk_records_between(move.position, RK_ACQUIRE(fetched_index_read, move.index)))
        if (rk_load_relaxed(&board->withdrawn) == batch)
            return 0;
    const uint64_t length_and_mark = rk_load_slot16(move.envelope).y;
    const rk_envelope record = { 0, (uint32_t)length_and_mark, (uint32_t)(length_and_mark >> 32) };
    return min(move.bytes, RK_ROUND_UP(rk_payload_length(record), 16));
}

/* The whole block does its share of a batch. False if that was to exit. */
RK_INLINE bool rk_do_move(struct rk_mover_board *board, uint32_t rank, uint32_t count,
                          uint64_t batch)
{
    if (rk_only(threadIdx.x == 0))
        rk_block.moved_bytes = rk_await_move_order(board, batch);
    RK_BLOCK_SYNC(move_known);
    const struct rk_move move = board->move;
    const struct rk_thread_group all = { rank * blockDim.x + threadIdx.x, count * blockDim.x };
    if (move.index)
        rk_fetch_rest<8>(all, move.to, move.from, 0, rk_block.moved_bytes);
    else
        rk_copy(all, move.to, move.from, rk_block.moved_bytes, move.width);
    RK_BLOCK_SYNC(move_made);
    if (rk_only(threadIdx.x == 0)) {
        /* Pairs with the acquire in rk_move_is_done(). The keeper's fence passes it on to the host.
         */
        RK_FENCE_FOR_GPU(move_reported);
        rk_store_relaxed(&board->done[rank], batch);
    }
    return move.to;
}

RK_INLINE void rk_move_messages(void)
{
    const struct rk_movers movers = rk_block.plan->movers;
    for (uint64_t batch = movers.batch + 1;
         rk_do_move(movers.board, rk_block.plan->team_rank, movers.count, batch); batch++)
        ;
}

#endif
