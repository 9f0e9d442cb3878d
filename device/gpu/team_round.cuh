/* A round of a team actor. Every thread of the block runs its handlers, so the front and the keeper
 * work only between two orders, side by side: the bookkeeping for one hides behind the poll for the
 * next. Each message is a piece of its own. */
#ifndef RK_DEVICE_GPU_TEAM_ROUND_CUH
#define RK_DEVICE_GPU_TEAM_ROUND_CUH

#include "call.cuh"
#include "fan_out.cuh"
#include "fetch.cuh"
#include "front.cuh"
#include "keeper.cuh"
#include "team.cuh"
#include "wide.cuh"

enum : uint32_t { RK_EVENT_NONE = UINT32_MAX }; /* the record stays in its ring */

/* One thread, for the stage's first record. Returns its event. */
RK_INLINE uint32_t rk_admit_to_team(const struct rk_launch &launch, struct rk_stage *stage,
                                    uint32_t input_number, uint32_t offset)
{
    struct rk_placement *place = rk_block.round.place;
    struct rk_shard_view *shard = &place->shard;
    struct rk_input *input = &rk_block.inputs[input_number];
    const rk_envelope record = rk_load_envelope(stage->envelopes);
    const bool expired = rk_has_expired(stage, 0, record.mark);
    if (RK_UNLIKELY(rk_log_entry_is_new(launch, place, input_number, expired)) &&
        !rk_append_log_entry(launch, place, input_number, expired, offset))
        return RK_EVENT_NONE;
    if (RK_UNLIKELY((record.mark & RK_MARK_KIND) >= RK_RECORD_END)) {
        rk_defer_control(input, record);
        return RK_EVENT_NONE;
    }
    const uint32_t event = stage->events[0] =
        rk_shard_admit(shard, input->port, record, expired, stage->results);
    int64_t time = 0;
    if (record.mark & RK_HAS(RK_EXTRA_TIME)) {
        time = rk_time_of(stage, 0, record.mark);
        rk_block.call.time_flags = rk_time_flags(0, time, rk_late_before(shard, input));
        time = shard->table.timed_mark ? time : 0;
    }
    if (event >= RK_MAX_PORTS || !shard->table.index)
        return event;
    const struct rk_table geometry = rk_geometry_of(&shard->table);
    uint32_t row = rk_table_reenter(&geometry, record.key, time);
    if (RK_UNLIKELY(row == RK_NO_ROW))
        row = rk_table_enter(&shard->table, record.key, time, &rk_block.call.is_fresh);
    if (RK_LIKELY((rk_block.call.row = row) != RK_NO_ROW))
        return event;
    return rk_turn_away(shard, stage) ? stage->events[0] : RK_EVENT_NONE;
}

/* The staging area that the handler has for its input or its outputs. */
template <class Module> RK_INLINE uint32_t rk_team_buffer(enum rk_mover_kind kind)
{
    return Module::has_movers ? rk_block.round.place->movers[kind].buffer : 0;
}

/* The first warp readies the record `at` of the order, and moves it to the start of the stage. */
template <class Module>
RK_INLINE void rk_prepare_team_call(const struct rk_launch &launch, struct rk_order order,
                                    uint32_t at)
{
    struct rk_placement *place = rk_block.round.place;
    struct rk_stage *stage = rk_stage_of(0);
    uint64_t key = 0;
    if (rk_first_lane()) {
        const uint64_t now = rk_gpu_now();
        uint32_t event = RK_EVENT_NONE;
        rk_block.call.row = RK_NO_ROW;
        rk_block.call.is_fresh = false;
        rk_block.call.time_flags = 0;
        if (at)
            rk_beat(launch, now);
        const bool goes_on =
            !at || (!rk_load_shared(&rk_block.closing) && now - rk_block.started < launch.lease_ns);
        if (goes_on && rk_block.round.kind == RK_ROUND_MESSAGES) {
            if (at) {
                stage->envelopes[0] = stage->envelopes[at];
#pragma unroll
                for (int extra = 0; extra < RK_EXTRA_COUNT; extra++)
                    stage->extras[extra][0] = stage->extras[extra][at];
            }
            event = rk_admit_to_team(launch, stage, order.input, order.offset + at);
            if (Module::has_movers && event < RK_MAX_PORTS)
                rk_fetch_ahead(place, stage->envelopes[0]);
        } else if (goes_on) {
            rk_invent_input(&place->shard, stage, 0, order.offset + at);
            event = stage->events[0];
            if (rk_block.round.kind == RK_ROUND_SWEEP && place->shard.table.index &&
                event < RK_CALL_COUNT)
                rk_block.call.row = stage->rows[0];
        }
        if ((rk_block.call.event = event) == RK_EVENT_NONE)
            rk_close_round();
        rk_block.call.began = now;
        key = stage->envelopes->key;
    }
    rk_default_outputs(rk_this_warp(), rk_staged_outputs(place, 0), place->shard.max_outputs,
                       rk_from_lane(0, key), place->shard.out_sizes[0]);
}

/* The runner that front.cuh describes. It leaves an order in rk_block.orders[0]. */
template <class Module> struct rk_team_runner {
    struct rk_order order;
    bool has_order, is_inline;

    /* Hidden from nvcc. It would work out each lane's part in a poll once, and keep that in
     * registers which a handler may need. */
    __device__ __forceinline__ uint32_t lane() const
    {
        uint32_t lane = rk_lane();
        asm volatile("" : "+r"(lane));
        return lane;
    }

    __device__ __forceinline__ bool has_chunks(const struct rk_front &, struct rk_gate) const
    {
        return false;
    }

    __device__ __forceinline__ uint32_t deal(struct rk_front &front, struct rk_gate gate,
                                             uint32_t position, uint32_t records)
    {
        /* Notes pile up behind one whose output the writers still have. */
        const uint32_t free_notes = RK_PIECES - (front.pieces - gate.retired);
        records = min(min(records, free_notes), rk_block.round.place->shard.batch_most);
        const struct rk_input *input = &rk_block.inputs[front.input];
        order = { rk_source_of(&input->ring, position, records), front.input, front.pieces,
                  front.dealt, input->expected };
        front.dealt += records;
        has_order = records;
        return records;
    }

    __device__ __forceinline__ bool serve_lone(struct rk_front &front, struct rk_watch &watch)
    {
        struct rk_placement *place = rk_block.round.place;
        struct rk_stage *stage = rk_stage_of(0);
        if (!rk_await_lone<RK_WIDE_LOADS>(watch, front, 1))
            return true;
        if (!place->may_write_inline) /* the sender may have written the program's buffers */
            RK_ACQUIRE_POLLED(team_buffers_acquired);
        rk_unpack_inline<RK_WIDE_LOADS>(watch, rk_block.lone.words,
                                        rk_staged_in(place, rk_team_buffer<Module>(RK_FETCHERS)));
        if (rk_first_lane())
            rk_stage_inline(stage, rk_inline_envelope(rk_block.lone.words,
                                                      rk_block.inputs[front.input].ring.stride));
        order = { { NULL, NULL, NULL, 0, 1 }, front.input, front.pieces, front.dealt++ };
        has_order = is_inline = true;
        rk_advance_dealt(front, 1);
        return true;
    }
};

/* Gives the round's order `number`, or an empty one at its end. */
template <class Module>
RK_INLINE void rk_run_team_front(const struct rk_launch &launch, uint32_t number)
{
    struct rk_front front = rk_block.front;
    struct rk_team_runner<Module> runner = {
    };
    const bool is_first = number == 1, has_messages = rk_block.round.kind == RK_ROUND_MESSAGES;
    if (!has_messages) {
        if (is_first)
            rk_deal_hooks(front, runner);
    } else if (is_first || rk_block.round.stays) {
        rk_find_messages(launch, front, runner, is_first);
    }
    const bool is_moved =
        Module::has_movers && has_messages && runner.has_order &&
        rk_await_fetch(rk_block.round.place, runner.order.input, runner.is_inline);
    RK_WARP_SYNC(team_front_read);
    if (rk_first_lane()) {
        rk_block.front = front;
        rk_block.orders[0] = runner.order;
        rk_block.call.is_inline = runner.is_inline;
        rk_block.call.is_moved = is_moved;
        if (Module::has_movers && runner.has_order) /* relaxed: a barrier follows */
            rk_store_shared(&rk_block.team_orders, number);
    }
    if (runner.is_inline)
        rk_prepare_team_call<Module>(launch, runner.order, 0);
}

/* While the front looks for the order `number`. The keeper waits for the writers only until then.
 */
template <class Module> RK_INLINE void rk_run_team_keeper(uint32_t number)
{
    const struct rk_placement *place = rk_block.round.place;
    uint32_t retired = (uint32_t)rk_load_shared(&rk_block.gate); /* its own word */
    for (bool is_last = false; !is_last;) {
        const bool is_written = !Module::has_movers || rk_move_is_done(&place->movers[RK_WRITERS]);
        is_last = is_written || rk_any(rk_load_shared(&rk_block.team_orders) == number);
        if (rk_keep_once(retired, is_written
                                      ? RK_PIECES
                                      : rk_uniform(place->written_slot - retired) % RK_PIECES))
            rk_report_round();
    }
}

template <class Type> RK_INLINE int rk_call_team_handler(struct rk_team_order &order)
{
    order.call.max_outputs = Type::max_outputs;
    order.call.time_flags |= rk_time_flags(order.event == RK_CALL_attach ? 0 : Type::hooks, 0, 0);
    if (order.event >= RK_MAX_PORTS)
        return Type::hook(order.event, order.params, order.state, NULL, order.out, &order.call);
    return Type::message(Type::has_one_input ? 0 : order.event, order.params, order.state,
                         rk_aligned_for<Type::in_stride>((const char *)order.in),
                         rk_aligned_for<16>((char *)order.out), &order.call);
}

/* The whole block zeroes `out`, the rest of a short `in`, and a new key's state. */
template <class Type>
RK_INLINE void rk_zero_team_memory(const struct rk_team_order &order, bool is_fresh)
{
    const uint32_t in_size = rk_stride_of<Type>(&rk_block.inputs[rk_block.orders[0].input]);
    const bool is_short =
        Type::zeroes_in && order.event < RK_MAX_PORTS && order.call.length < in_size;
    if (RK_LIKELY(!Type::zeroed_out_bytes && !is_short && !is_fresh))
        return;
    if (Type::zeroed_out_bytes)
        rk_zero_bytes(rk_this_block(), rk_aligned_for<16>((char *)order.out),
                      Type::zeroed_out_bytes);
    if (RK_UNLIKELY(is_short))
        rk_zero_bytes(rk_this_block(), (char *)order.in + order.call.length,
                      in_size - order.call.length);
    if (Type::is_keyed && RK_UNLIKELY(is_fresh))
        rk_zero_state(rk_this_block(), order.state, Type::state_size);
    RK_BLOCK_SYNC(team_memory_zeroed);
}

/* The whole block, between two barriers. */
template <class Module> RK_INLINE int rk_call_team(struct rk_team_order &order, bool is_fresh)
{
    const struct rk_block_plan *plan = rk_block.plan;
    int result = 0;
    Module::visit(order.type, [&](auto type) {
        using Type = decltype(type);
        if constexpr (!Type::is_lane) {
            rk_zero_team_memory<Type>(order, is_fresh);
            if constexpr (Type::may_be_wide) {
                if (plan->board) {
                    result = rk_wide_call(plan->board, 0, plan->team_blocks, order,
                                          rk_call_team_handler<Type>);
                    return;
                }
            }
            order.call.scratch = rk_chip + rk_block.round.place->scratch_offset;
            result = rk_call_team_handler<Type>(order);
        }
    });
    return result;
}

/* For the blocks of a wide team other than its leader. */
template <class Module> RK_INLINE void rk_help_team(void)
{
    const struct rk_block_plan *plan = rk_block.plan;
    rk_wide_help(plan->board, plan->team_rank, plan->team_blocks, rk_chip + plan->local_offset,
                 [](struct rk_team_order &order) {
                     Module::visit(order.type, [&](auto type) {
                         if constexpr (decltype(type)::may_be_wide)
                             rk_call_team_handler<decltype(type)>(order);
                     });
                     return 0;
                 });
}

/* One thread, after a handler. Returns the settled result. */
template <class Module>
RK_INLINE int32_t rk_end_team_call(struct rk_shard_view *shard, const struct rk_call &call,
                                   int32_t result)
{
    rk_count_call(shard, call);
    if (Module::has_timers && rk_block.call.row != RK_NO_ROW)
        result = rk_settle_timer(shard, rk_block.call.row, rk_block.call.event, &call, result);
    if (rk_block.call.row != RK_NO_ROW && call.forget)
        rk_table_forget(&shard->table, rk_block.call.row, rk_block.round.kind == RK_ROUND_SWEEP);
    return rk_shard_settle(shard, result, call.outputs);
}

/* The first warp. Answers a message that came inline, if its output can go the same way. Returns
 * the kind of its note. */
RK_INLINE uint32_t rk_try_team_reply(const struct rk_batch_in_hand &batch, int32_t result)
{
    const uint32_t size = batch.place->shard.out_sizes[0];
    struct rk_reply_path path = rk_reply_path_of(batch.place, batch.out, size);
    if (rk_first_lane())
        rk_compose_reply(rk_block.lone.words, path, size, batch.stage->envelopes->mark, result,
                         rk_load_envelope(batch.outputs), 0);
    RK_WARP_SYNC(team_reply_composed);
    const uint32_t kind = rk_block.lone.words[0], data = *path.from;
    if (kind != RK_NOTE_REPLIED)
        return kind;
    rk_send_reply<RK_WIDE_LOADS>(path, batch.place, data, batch.out, size);
    rk_keep_reply(rk_block, batch.slot, data);
    rk_pause_after_reply();
    if (rk_first_lane())
        rk_progress_of(batch.place)->reserved = path.tail;
    return kind;
}

/* The whole block handles the prepared record, and routes its outputs. */
template <class Module>
RK_INLINE void rk_run_team_piece(const struct rk_order &order, uint32_t at, const char *in,
                                 uint32_t bytes_in, uint64_t began)
{
    struct rk_placement *place = rk_block.round.place;
    struct rk_shard_view *shard = &place->shard;
    struct rk_stage *stage = rk_stage_of(0);
    const struct rk_team_call prepared = rk_block.call;
    const rk_envelope record = rk_load_envelope(stage->envelopes);
    struct rk_team_order call = {
        shard->type,
        prepared.event,
        shard->params,
        in,
        prepared.row == RK_NO_ROW ? NULL : rk_table_state(&shard->table, prepared.row),
        rk_staged_out(place, rk_team_buffer<Module>(RK_WRITERS)),
        rk_begin_call(place, prepared.event, record, rk_time_of(stage, 0, record.mark),
                      rk_staged_outputs(place, 0))
    };
    call.call.time_flags = prepared.time_flags;
    const bool runs = prepared.event < RK_CALL_COUNT;
    int32_t result = prepared.event == RK_CALL_attach ? 0 : shard->attach_status;
    if (runs && !result)
        result = rk_call_team<Module>(call, prepared.is_fresh);
    RK_BLOCK_SYNC(team_ran);

    /* The front reads the call's start and its row again, as the handler may need every register.
     */
    struct rk_batch_in_hand batch = { place,
                                      &rk_block.inputs[order.input],
                                      stage,
                                      in,
                                      (char *)call.out,
                                      call.call.outputs,
                                      1,
                                      order.offset + at,
                                      (order.piece + at) % RK_PIECES };
    const bool is_front = rk_warp() == RK_FRONT_WARP;
    const bool shares_copies = shard->out_sizes[0] > RK_WHOLE_SLOT_BYTES &&
                               !(Module::has_movers && place->movers[RK_WRITERS].count);
    struct rk_tally tally = {};
    uint32_t kind = RK_NOTE_ROUTED;
    uint64_t ended = 0;
    bool has_fanned_out = false;
    uint32_t bytes_out = 0;
    if (is_front) {
        if (rk_first_lane() && runs) {
            stage->results[0] = result = rk_end_team_call<Module>(shard, call.call, result);
            if (result > 0) /* `call.shaped` would miss a length that another thread set */
                rk_pad_lone_output(batch.out, *batch.outputs, shard->out_sizes[0]);
        }
        ended = rk_gpu_now();
        if (prepared.is_inline && runs)
            kind = rk_try_team_reply(batch, result);
        has_fanned_out =
            prepared.is_inline && runs && kind == RK_NOTE_ROUTED && rk_can_fan_out(place, result);
        if (has_fanned_out)
            bytes_out = rk_fan_out(place, { record, rk_lane() ? record : *batch.outputs, result },
                                   batch.out, batch.offset, batch.slot);
        RK_WARP_SYNC(team_settled);
        const struct rk_timing timing = { rk_block.call.began, ended - rk_block.call.began,
                                          call.call.reduce_began ? ended - call.call.reduce_began
                                                                 : 0 };
        if (kind == RK_NOTE_ROUTED)
            tally = rk_settle(batch, timing);
        else if (rk_first_lane() && rk_is_inline_traced(record.mark))
            rk_note_span(shard, rk_inline_send_time(), timing.began, timing.ns, timing.reduce_ns);
    }
    if (shares_copies)
        RK_BLOCK_SYNC(team_result_shared);
    batch.count = rk_block.round.kind != RK_ROUND_ATTACH;
    if (kind == RK_NOTE_ROUTED && !has_fanned_out && (is_front || shares_copies))
        bytes_out = rk_write_routes<Module::has_movers>(
            shares_copies ? rk_this_block() : rk_this_warp(), batch);
    tally.bytes_out = bytes_out;
    if (shares_copies)
        RK_BLOCK_SYNC(team_routed);
    if (!is_front)
        return;
    RK_WARP_SYNC(team_front_routed);
    if (!rk_first_lane())
        return;
    if (kind == RK_NOTE_ROUTED)
        rk_reserve_routed(batch);
    const bool changes_row = runs && rk_shard_call_changes_row(shard, prepared.event);
    const bool is_routed = kind == RK_NOTE_ROUTED;
    rk_write_note(&rk_block.notes[batch.slot], (enum rk_note_kind)kind, order.input, 1,
                  prepared.is_inline ? sizeof record + record.length : bytes_in,
                  changes_row ? rk_block.call.row : RK_NO_ROW,
                  is_routed && began ? began : rk_block.call.began,
                  is_routed ? rk_gpu_now() : ended)
        ->tally = tally;
    /* Relaxed: the keeper looks after a barrier. */
    rk_store_shared(&rk_block.lone_pieces, rk_block.front.pieces = order.piece + at + 1);
}

template <class Module> RK_INLINE void rk_run_team_round(const struct rk_launch &launch)
{
    for (;;) { /* what can be read again is, as a handler may need every register */
        const uint32_t warp = rk_warp(), number = rk_block.team_orders_run + 1;
        if (warp == RK_FRONT_WARP)
            rk_run_team_front<Module>(launch, number);
        else if (warp == RK_KEEPER_WARP)
            rk_run_team_keeper<Module>(number);
        RK_BLOCK_SYNC(team_ordered);
        const struct rk_order &order = rk_block.orders[0];
        if (!order.source.count)
            return;
        if (rk_only(threadIdx.x == 0))
            rk_block.team_orders_run = number;
        const bool is_inline = rk_block.call.is_inline;
        struct rk_input *input = &rk_block.inputs[order.input];
        struct rk_stage *stage = rk_stage_of(0);
        struct rk_fetched fetched = { rk_staged_in(rk_block.round.place,
                                                   rk_team_buffer<Module>(RK_FETCHERS)) };
        uint64_t began = 0;
        if (!is_inline && rk_block.round.kind == RK_ROUND_MESSAGES) {
            began = rk_gpu_now();
            fetched = rk_fetch<true>(order, stage, fetched.in,
                                     Module::has_movers && rk_block.call.is_moved);
            if (warp == RK_FRONT_WARP)
                rk_fetch_unexpected<1>(order, stage, fetched.marks[0] & ~order.expected);
        }
#pragma unroll 1
        for (uint32_t at = 0; at < order.source.count; at++) {
            if (!is_inline) {
                if (rk_warp() == RK_FRONT_WARP)
                    rk_prepare_team_call<Module>(launch, order, at);
                RK_BLOCK_SYNC(team_prepared);
            }
            if (rk_block.call.event == RK_EVENT_NONE)
                break;
            rk_run_team_piece<Module>(order, at, fetched.in + (size_t)at * input->ring.stride,
                                      at ? 0 : fetched.bytes, at ? 0 : began);
        }
        RK_BLOCK_SYNC(team_order_done);
    }
}

#endif
