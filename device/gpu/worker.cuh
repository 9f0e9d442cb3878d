/* A worker warp of a lane actor. Each fetches, handles and writes its own chunks, with no barrier
 * of the block, so that one's bus trip overlaps another's handlers. Twice for each chunk it waits
 * for a turn that goes round in the chunks' order: to be admitted, and to place its outputs. */
#ifndef RK_DEVICE_GPU_WORKER_CUH
#define RK_DEVICE_GPU_WORKER_CUH

#include "admission.cuh"
#include "call.cuh"
#include "routing.cuh"

/* What a worker needs for every chunk of a round. */
struct rk_worker {
    struct rk_placement *place;
    struct rk_stage *stage;
    char *in, *out;
    rk_envelope *outputs;
    struct rk_direct_route direct;
    struct rk_ring_view ring; /* of the direct route */
    struct rk_route_progress *progress;
    uint32_t type;
    struct rk_table geometry;
    bool is_keyed, is_broken;
    struct rk_block *block; /* pinned */
};

/* Puts what a handler gave into the stage. */
template <class Type>
RK_INLINE void rk_stage_result(const struct rk_worker &worker, uint32_t message,
                               const struct rk_lane_result &ran)
{
    worker.stage->results[message] = ran.result;
    if (Type::max_outputs == 1)
        rk_store_envelope(&worker.outputs[message], ran.output);
}

/* One thread runs the chunk's `message`, for which it has the `row`. True if that is to be retired.
 */
template <class Type>
RK_INLINE bool rk_handle_message(const struct rk_worker &worker, struct rk_chunk &chunk,
                                 uint32_t message, uint32_t row, bool has_claimed)
{
    struct rk_table *table = &worker.place->shard.table;
    const struct rk_input *input = &rk_block.inputs[chunk.order.input];
    const rk_envelope record = rk_load_envelope(&worker.stage->envelopes[message]);
    const int64_t time = rk_time_of(worker.stage, message, record.mark);
    const uint32_t stride = rk_stride_of<Type>(input);
    void *state = Type::is_keyed ? rk_table_state(&worker.geometry, row) : NULL;
    if constexpr (Type::is_keyed) {
        const int64_t row_time =
            rk_time_of(worker.stage, message, rk_mark_for_row(worker.geometry, record.mark));
        if (RK_UNLIKELY(!rk_row_renew(rk_table_row(&worker.geometry, row), row_time) |
                        has_claimed)) {
            if (rk_table_occupy(table, row, has_claimed, row_time))
                rk_zero_state({ 0, 1 }, state, Type::state_size);
        }
    }
    const struct rk_lane_result ran = rk_call_lane<Type, false>(
        worker.place, Type::has_one_input ? 0 : input->port, { input, row }, record, time, state,
        rk_aligned_for<Type::in_stride>(chunk.fetched.in + message * stride),
        rk_aligned_for<Type::out_size>(worker.out + message * Type::max_outputs * Type::out_size),
        worker.outputs + message * Type::max_outputs);
    rk_stage_result<Type>(worker, message, ran);
    if (ran.sets_time)
        worker.stage->extras[RK_EXTRA_TIME][message] = (uint64_t)ran.time;
    rk_show_progress(*worker.block, 1);
    chunk.is_sparse |= rk_indirect_bits(worker.direct, record.mark, ran.result, ran.output);
    return ran.forgets && rk_table_give_up(table, row);
}

/* Each lane pads the messages that it will handle. */
RK_INLINE void rk_pad_chunk(const struct rk_chunk &chunk, uint32_t stride)
{
    if (RK_LIKELY(rk_all(chunk.fetched.shortest == stride)))
        return;
#pragma unroll 1
    for (uint32_t at = rk_lane(); rk_only(at < chunk.count); at += RK_WARP)
        if (!(chunk.stage->envelopes[at].mark & RK_MARK_KIND))
            rk_pad_message(chunk.fetched.in + at * stride, chunk.stage->envelopes[at].length,
                           stride);
    rk_rejoin();
}

/* The loops around a type's message handlers. */
template <class Type>
RK_INLINE void rk_handle_stateless_chunk(const struct rk_worker &worker, struct rk_chunk &chunk)
{
    static_assert(RK_GROUPS == 2, "a lane skips its first message, or its last, or both");
    const uint32_t end = chunk.skipped & 2 ? min(chunk.count, RK_WARP) : chunk.count;
#pragma unroll 1
    for (uint32_t at = rk_lane() + chunk.skipped % 2 * RK_WARP; rk_only(at < end); at += RK_WARP)
        rk_handle_message<Type>(worker, chunk, at, 0, false);
}

template <class Type>
RK_INLINE void rk_handle_keyed_chunk(const struct rk_worker &worker, struct rk_chunk &chunk)
{
    uint32_t skipped = chunk.skipped;
#pragma unroll 1
    for (uint32_t first = 0; first < chunk.count; first += RK_WARP, skipped /= 2) {
        const uint32_t message = first + rk_lane();
        const bool runs = rk_only(message < chunk.count && skipped % 2 == 0);
        const uint32_t ticket = runs ? worker.stage->tickets[message] : 0;
        const uint32_t row = runs ? worker.stage->rows[message] : 0;
        bool waits = runs, retires = false;
        do {
            if (waits && rk_ticket_is_served(ticket)) {
                retires = rk_handle_message<Type>(worker, chunk, message, row,
                                                  ticket & RK_TICKET_CLAIMED);
                rk_serve_next_ticket(ticket);
                waits = false;
            }
        } while (rk_any(waits));
        chunk.forgetters |= (uint64_t)rk_ballot(retires) << first;
        chunk.is_sparse |= retires;
    }
    rk_note_changed_rows(&worker.place->shard.table, worker.stage, chunk.count, chunk.skipped);
    if (RK_UNLIKELY(rk_uniform(rk_shard_evicts(&worker.place->shard))))
        rk_stamp_rows(&worker.place->shard, worker.stage, chunk.count, chunk.skipped,
                      chunk.order.offset);
}

/* The loop around a type's hooks. Each row comes once in a sweep, so it needs no tickets. */
template <class Type>
RK_INLINE void rk_handle_hooks(const struct rk_worker &worker, struct rk_chunk &chunk)
{
    struct rk_shard_view *shard = &worker.place->shard;
    struct rk_stage *stage = worker.stage;
    const bool has_row = Type::is_keyed && rk_block.round.kind == RK_ROUND_SWEEP;
#pragma unroll 1
    for (uint32_t first = 0; first < chunk.count; first += RK_WARP) {
        const uint32_t message = first + rk_lane();
        const uint32_t event =
            rk_only(message < chunk.count) ? stage->events[message] : (uint32_t)RK_SKIP_UNCOUNTED;
        struct rk_lane_result ran = { shard->attach_status };
        if (event < RK_CALL_COUNT) {
            const rk_envelope record = stage->envelopes[message];
            const uint32_t row = stage->rows[message];
            if (event == RK_CALL_attach || !ran.result)
                ran = rk_call_lane<Type, true>(
                    worker.place, event, { NULL, row }, record,
                    rk_time_of(stage, message, record.mark),
                    has_row ? rk_table_state(&shard->table, row) : NULL, NULL,
                    worker.out + message * Type::max_outputs * Type::out_size,
                    worker.outputs + message * Type::max_outputs);
            rk_stage_result<Type>(worker, message, ran);
            rk_show_progress(*worker.block, 1);
            if (has_row && rk_shard_call_changes_row(shard, event))
                rk_table_note_change(&shard->table, row);
            ran.forgets = has_row && (ran.forgets || event == RK_CALL_expire) &&
                          rk_table_give_up(&shard->table, row);
        }
        chunk.forgetters |= (uint64_t)rk_ballot(ran.forgets) << first;
    }
}

/* In the chunk's turn to place its outputs, unless they are dense. */
RK_INLINE struct rk_tally rk_route_chunk(const struct rk_chunk &chunk,
                                         struct rk_batch_in_hand &batch, struct rk_timing timing)
{
    if (rk_block.result.halted)
        batch.count = 0;
    for (uint32_t at = rk_lane(), skipped = chunk.skipped; at < batch.count;
         at += RK_WARP, skipped /= 2)
        if (skipped % 2 == 0)
            batch.stage->events[at] = 0; /* any port stands for a message that was handled */
    RK_WARP_SYNC(chunk_described);
    struct rk_tally tally = rk_settle(batch, timing);
    struct rk_batch_in_hand routed = batch;
    routed.count = rk_block.round.kind == RK_ROUND_ATTACH ? 0 : batch.count;
    tally.bytes_out = rk_write_routes(rk_this_warp(), routed);
    RK_WARP_SYNC(chunk_routed);
    if (rk_first_lane()) {
        rk_reserve_routed(batch);
        for (uint64_t left = chunk.forgetters; left; left &= left - 1)
            rk_table_retire(&batch.place->shard.table, batch.stage->rows[__ffsll(left) - 1],
                            rk_block.round.kind == RK_ROUND_SWEEP);
    }
    rk_rejoin();
    return tally;
}

/* Pairs with the acquire in RK_AWAIT_PLACING. */
RK_INLINE void rk_pass_placing(const struct rk_chunk &chunk)
{
    RK_RELEASE_SHARED(placing_passed, &rk_block.placed, chunk.number + 1);
}

/* Pairs with the acquire in rk_count_finished(). */
RK_INLINE void rk_finish_chunk(const struct rk_chunk &chunk)
{
    RK_RELEASE_SHARED(chunk_finished, &rk_block.finished[chunk.order.piece % RK_PIECES],
                      chunk.order.piece + 1);
}

/* Writes the chunk's outputs and its note. A dense chunk only takes its place in its turn, and
 * writes while the next takes its own. A lone output is better off inline. */
RK_INLINE void rk_place_outputs(const struct rk_worker &worker, const struct rk_chunk &chunk,
                                uint64_t began, struct rk_timing timing)
{
    struct rk_batch_in_hand batch = { worker.place,
                                      NULL,
                                      worker.stage,
                                      chunk.fetched.in,
                                      worker.out,
                                      worker.outputs,
                                      chunk.count,
                                      chunk.order.offset,
                                      chunk.order.piece % RK_PIECES };
    RK_AWAIT_PLACING(placing_awaited, chunk);
    const uint32_t oddities = chunk.is_sparse | chunk.fetched.traced | worker.block->result.halted;
    if (RK_UNLIKELY(rk_any(oddities != 0 | chunk.count < 2))) {
        batch.input = &rk_block.inputs[chunk.order.input];
        const struct rk_tally tally = rk_route_chunk(chunk, batch, timing);
        if (rk_first_lane()) {
            rk_pass_placing(chunk);
            rk_write_note(&rk_block.notes[batch.slot], RK_NOTE_ROUTED, chunk.order.input,
                          batch.count, chunk.fetched.bytes, RK_NO_ROW, began, rk_gpu_now())
                ->tally = tally;
            rk_finish_chunk(chunk);
        }
        rk_converge();
        return;
    }
    const uint32_t tail = rk_uniform(worker.progress->reserved);
    RK_WARP_SYNC(place_read);
    if (rk_lane() == 0) {
        worker.progress->reserved = tail + chunk.count;
        rk_pass_placing(chunk);
    }
    rk_write_dense(batch, worker.ring, tail, chunk.fetched.marks, worker.direct.kept_marks);
    RK_WARP_SYNC(chunk_written);
    if (rk_lane() == 0) {
        rk_write_note(&rk_block.notes[batch.slot], RK_NOTE_DENSE, chunk.order.input, chunk.count,
                      chunk.fetched.bytes, RK_NO_ROW, began, timing.began + timing.ns)
            ->tally.handler_ns = timing.ns;
        rk_finish_chunk(chunk);
    }
    rk_converge();
}

template <class Module>
RK_INLINE void rk_work_on_hooks(const struct rk_worker &worker, struct rk_chunk &chunk)
{
    const bool is_refused = rk_await_admission(chunk) == RK_ADMIT_NONE || !chunk.count;
    rk_pass_admission(chunk, is_refused ? RK_ADMIT_NONE : RK_ADMIT_WITH_CARE);
    chunk.count = is_refused ? 0 : chunk.count;
    chunk.skipped = UINT32_MAX;
    chunk.is_sparse = true;
#pragma unroll 1
    for (uint32_t at = rk_lane(); at < chunk.count; at += RK_WARP)
        rk_invent_input(&worker.place->shard, worker.stage, at, chunk.order.offset + at);
    Module::visit(worker.type, [&](auto type) {
        using Type = decltype(type);
        if constexpr (Type::is_lane && (Type::has_hooks || Type::is_keyed))
            rk_handle_hooks<Type>(worker, chunk);
    });
    rk_rejoin();
}

template <class Module>
RK_INLINE void rk_work_on_chunk(const struct rk_launch &launch, const struct rk_worker &worker,
                                uint32_t number, bool has_messages)
{
    const uint64_t began = rk_gpu_now();
    struct rk_chunk chunk = { number, rk_block.orders[number % RK_PIECES], worker.stage };
    if (RK_UNLIKELY(rk_any(rk_load_shared(&rk_block.closing)))) /* admission will refuse it */
        chunk.order.source.count = chunk.order.source.bytes = 0;
    chunk.count = chunk.order.source.count;
    struct rk_timing timing = { began };
    if (RK_LIKELY(has_messages)) {
        chunk.fetched = rk_fetch<false>(chunk.order, worker.stage, worker.in, false);
        RK_WARP_SYNC(chunk_fetched);
        rk_admit_chunk(launch, worker.place, chunk, worker.geometry,
                       Module::has_keyed_lanes && worker.is_keyed, worker.is_broken);
        timing.began = rk_gpu_now();
        Module::visit(worker.type, [&](auto type) {
            using Type = decltype(type);
            chunk.is_sparse |= Type::max_outputs != 1 || Type::out_size > RK_WHOLE_SLOT_BYTES;
            if constexpr (Type::is_lane && Type::zeroes_in)
                rk_pad_chunk(chunk, rk_stride_of<Type>(&rk_block.inputs[chunk.order.input]));
            if constexpr (Type::is_lane && Type::is_keyed)
                rk_handle_keyed_chunk<Type>(worker, chunk);
            else if constexpr (Type::is_lane)
                rk_handle_stateless_chunk<Type>(worker, chunk);
        });
    } else {
        rk_work_on_hooks<Module>(worker, chunk);
    }
    rk_rejoin();
    timing.ns = rk_gpu_now() - timing.began;
    rk_place_outputs(worker, chunk, began, timing);
}

RK_INLINE struct rk_worker rk_worker_of(struct rk_placement *place, uint32_t rank)
{
    struct rk_worker worker = { place,
                                rk_pinned(rk_stage_of(rank)),
                                rk_staged_in(place, rank),
                                rk_staged_out(place, rank),
                                rk_staged_outputs(place, rank),
                                place->direct };
    if (rk_is_direct(worker.direct)) {
        const struct rk_ring_view *ring = &rk_routes_of(place)->ring;
        worker.ring.envelopes = ring->envelopes;
        worker.ring.extras = ring->extras;
        worker.ring.payloads = ring->payloads;
        worker.ring.mask = ring->mask;
        worker.ring.stride = ring->stride;
    }
    worker.ring.mask = rk_uniform(worker.ring.mask);
    worker.ring.stride = rk_uniform(worker.ring.stride);
    worker.progress = rk_progress_of(place);
    worker.type = rk_uniform(place->shard.type);
    worker.is_keyed = rk_uniform(place->shard.table.index != NULL);
    worker.geometry = rk_geometry_of(&place->shard.table);
    worker.is_broken = place->shard.attach_status;
    worker.block = rk_pinned(&rk_block);
    return worker;
}

/* Workers sleep at a barrier while messages come singly, and spin while they come in bursts. */
template <class Module> RK_INLINE void rk_work(const struct rk_launch &launch, uint32_t rank)
{
    const struct rk_worker worker = rk_worker_of(rk_block.round.place, rank);
    const uint32_t workers = rk_uniform(worker.place->workers);
    const bool has_messages = rk_block.round.kind == RK_ROUND_MESSAGES;
    /* The most that rk_block.chunks can be until our next chunk is dealt. */
    uint32_t before_next = rank < workers ? 2 * rank + 1 : UINT32_MAX, slept_at = 1;
    for (uint32_t waking = 1;; waking++) {
        RK_WARPS_SYNC(workers_woken, 1 + RK_WORKERS); /* with wake_workers() */
        if (rk_any(rk_load_shared(&rk_block.last_waking) == waking))
            return;
        for (;;) {
            /* Pairs with the release in deal(). */
            const uint32_t word = RK_ACQUIRE_SHARED(order_awaited, &rk_block.chunks);
            if (rk_all(word > before_next)) {
                rk_work_on_chunk<Module>(launch, worker, before_next / 2, has_messages);
                before_next += 2 * workers;
            } else if (rk_all(word % 2 && word != slept_at)) {
                slept_at = word;
                break;
            } else {
                __nanosleep(RK_SPIN_NS);
            }
        }
    }
}

#endif
