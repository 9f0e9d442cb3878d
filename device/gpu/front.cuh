/* The front warp of a round: it polls, picks the input, and decides when the round is over. What
 * becomes of the records that it finds is up to a `Runner`, for lanes or for a team:
 *
 *   has_chunks(front, gate)    whether dealt records may still be in a handler's hands
 *   deal(front, gate, position, records)     takes some of them, and says how many
 *   serve_lone(front, watch)   polls, and takes lone messages; false if it refused one
 *   lane()                     this thread's
 *   has_order                  set once the front has to return, for the team to run */
#ifndef RK_DEVICE_GPU_FRONT_CUH
#define RK_DEVICE_GPU_FRONT_CUH

#include "replay_log.cuh"
#include "save.cuh"
#include "settle.cuh"
#include "watch.cuh"

/* A round ends before its 32-bit counts could wrap, or a doorbell's tags repeat. */
enum : uint32_t { RK_MOST_ROUND_RECORDS = 1 << 27 };

struct rk_gate {
    uint32_t retired; /* pieces */
    uint32_t limit;   /* of the records that the round may deal */
};

/* Pairs with the release in rk_keep_once(): it has done with the retired notes, and has acquired
 * the credits that the limit rests on. */
RK_INLINE struct rk_gate rk_read_gate(void)
{
    const uint64_t gate = rk_from_lane(0, RK_ACQUIRE_SHARED(gate_read, &rk_block.gate));
    RK_WARP_SYNC(gate_shared);
    return { (uint32_t)gate, (uint32_t)(gate >> 32) };
}

RK_INLINE uint32_t rk_next_chores(const struct rk_launch &launch, uint64_t now)
{
    const uint64_t longest = rk_block.unsaved ? RK_UNSAVED_CHORES_NS : RK_LONGEST_CHORES_NS;
    return (uint32_t)(now + RK_MIN(RK_MIN(launch.idle_ns, launch.lease_ns) / 4, longest));
}

/* False if the round is to end. */
RK_INLINE bool rk_do_chores(const struct rk_launch &launch, struct rk_front &front,
                            struct rk_gate gate, bool has_chunks)
{
    const uint64_t now = rk_from_lane(0, rk_gpu_now());
    if (!rk_chores_are_due(front, (uint32_t)now))
        return true;
    const bool is_active = front.dealt != front.dealt_at_chores || gate.retired != front.pieces;
    bool ends =
        (uint64_t)front.dealt * rk_block.round.place->shard.max_outputs >= RK_MOST_ROUND_RECORDS;
    if (rk_first_lane()) {
        if (is_active) {
            rk_block.last_active = now;
            rk_set_idle(launch, false);
        }
        /* A handler that never returns has to look like a silent kernel. */
        if (!has_chunks || gate.retired != front.retired_at_chores)
            rk_beat(launch, now);
        ends |= rk_time_is_up(launch, now, !is_active) ||
                (rk_block.unsaved && rk_producers_have_saved(rk_block.round.place));
    }
    rk_rejoin();
    front.chores_due = rk_next_chores(launch, now);
    front.dealt_at_chores = front.dealt;
    front.retired_at_chores = gate.retired;
    front.pause_ns = is_active ? 0 : launch.poll_pause_ns;
    return !rk_any(ends);
}

/* Takes in the indices and signals of the last poll. False if the round is to end. */
RK_INLINE bool rk_absorb_poll(const struct rk_launch &launch, struct rk_front &front,
                              const struct rk_watch &watch)
{
    const uint32_t lane = rk_lane(), others = rk_block.input_count - 1;
    if (const uint32_t news = ~watch.content & (1u << RK_LANE_EMPTY | RK_WINDOW_LANES)) {
        RK_ACQUIRE_POLLED(index_acquired);
        RK_WARP_SYNC(old_index_read);
        if (news >> lane & 1) /* relaxed: the keeper only reports it */
            rk_store_relaxed(&rk_block.inputs[watch.input].index, watch.word);
    }
    rk_converge();
    if (RK_UNLIKELY(others > RK_WATCHED_INPUTS)) {
        front.window += RK_WATCHED_INPUTS;
        front.window -= front.window >= others ? others : 0;
    }
    return !(~watch.content >> RK_LANE_CONTROL) || !rk_read_signals(launch, watch.word);
}

RK_INLINE uint32_t rk_records_waiting(const struct rk_input *input)
{
    return input->waits_turn ? 0 : rk_records_between(input->dealt, input->index);
}

/* A producer writes the inline record before the index. So if an earlier poll has seen the index,
 * and this one a wrong tag, the copy is missing or was written over. The ring has the record. */
RK_INLINE bool rk_inline_is_stale(const struct rk_watch &watch, const struct rk_input *input)
{
    return RK_UNLIKELY(~watch.content & RK_TAGGED_LANES) && rk_uniform(rk_records_waiting(input));
}

/* Up to the ring's end, or to the first slot that is still in flight: an untrusted index may be
 * laps ahead. Relaxed: an old position only makes the front wait. */
RK_INLINE uint32_t rk_slots_to_deal(const struct rk_input *input)
{
    const uint32_t in_flight = (uint32_t)input->dealt - (uint32_t)rk_load_relaxed(&input->next);
    const uint32_t slots = input->ring.mask + 1;
    return slots - min(max(rk_slot(&input->ring, input->dealt), in_flight), slots);
}

RK_INLINE void rk_advance_dealt(const struct rk_front &front, uint32_t records)
{
    RK_WARP_SYNC(dealt_read);
    if (rk_first_lane())
        rk_block.inputs[front.input].dealt += records;
    RK_WARP_SYNC(dealt_advanced);
}

template <class Runner> RK_INLINE void rk_deal_hooks(struct rk_front &front, Runner &runner)
{
    const struct rk_gate gate = rk_read_gate();
    const bool sweeps = rk_block.round.kind == RK_ROUND_SWEEP;
    runner.deal(front, gate, 0, sweeps ? rk_uniform(rk_block.planned_rows) : 1);
}

/* Returns when the round is over, or when the runner has an order. `has_polled` is false where the
 * signals are overdue. */
template <class Runner>
RK_INLINE void rk_find_messages(const struct rk_launch &launch, struct rk_front &front,
                                Runner &runner, bool has_polled)
{
    struct rk_placement *place = rk_block.round.place;
    const bool stays = rk_block.round.stays;
    bool may_be_inline = true; /* a single waiting record */
    bool chores_are_due = !has_polled;
    for (;;) {
        const struct rk_gate gate = rk_read_gate();
        const bool has_chunks = runner.has_chunks(front, gate);
        const struct rk_input *input = &rk_block.inputs[front.input];
        const uint32_t waiting = rk_uniform(rk_records_waiting(input)),
                       room = gate.limit - front.dealt;
        /* However short its lease, a round takes a record before it looks at the time. */
        const bool owes_turn = !front.dealt && waiting && room;
        if (rk_any(rk_load_shared(&rk_block.closing)) ||
            (chores_are_due && !owes_turn && !rk_do_chores(launch, front, gate, has_chunks)))
            return;
        bool takes_lone = stays && !has_chunks &&
                          rk_uniform(input->ring.has_inline_record && !input->waits_turn &&
                                     !place->shard.attach_status);
        if (waiting && !room && gate.retired == front.pieces)
            return; /* the scheduler waits for the readers */
        if (waiting == 1 && may_be_inline && takes_lone) {
            if (room &&
                RK_UNLIKELY(rk_uniform(rk_log_entry_is_new(launch, place, front.input, false)))) {
                RK_WARP_SYNC(lone_choice_compared);
                const bool is_logged =
                    rk_first_lane() &&
                    rk_append_log_entry(launch, place, front.input, false, front.dealt);
                RK_WARP_REJOIN(lone_choice_logged);
                if (!rk_any(is_logged))
                    return;
            }
        } else if (waiting && has_polled) {
            if (rk_block.round.shards > 1) {
                if (rk_first_lane()) {
                    rk_block.skips_fusing = true;
                    rk_block.had_turn = front.dealt;
                }
                rk_converge();
                return;
            }
            const uint32_t to_wrap = rk_uniform(rk_slots_to_deal(input));
            const uint32_t dealt =
                runner.deal(front, gate, (uint32_t)input->dealt, min(min(waiting, room), to_wrap));
            rk_advance_dealt(front, dealt);
            if (runner.has_order || !stays)
                return;
            /* An untrusted index that is laps ahead must not keep the front from polling. */
            if (dealt == to_wrap && waiting <= rk_uniform(input->ring.mask))
                continue;
            takes_lone &= !dealt;
        } else if (!stays) {
            return;
        }

        if (front.next_input != RK_NO_INPUT) {
            if (rk_uniform(&rk_block.shards[rk_block.inputs[front.next_input].shard] != place))
                return;
            front.input = front.next_input;
            front.window = 0;
            front.next_input = RK_NO_INPUT;
            may_be_inline = true;
            continue;
        }
        takes_lone =
            takes_lone && !rk_uniform(rk_log_entry_is_new(launch, place, front.input, false));
        struct rk_watch watch = rk_watch_for(front, takes_lone, runner.lane());
        may_be_inline = true;
        if (takes_lone)
            may_be_inline = runner.serve_lone(front, watch) && !rk_inline_is_stale(watch, input);
        else
            rk_poll<0>(watch, front, 1);
        if (runner.has_order && (watch.content & RK_CALM_LANES) == RK_CALM_LANES)
            return;
        const bool goes_on = rk_absorb_poll(launch, front, watch);
        if (const uint32_t others = ~watch.content & RK_WINDOW_LANES)
            front.next_input = rk_from_lane(rk_lowest(others), watch.input);
        if (runner.has_order && !goes_on && rk_first_lane())
            rk_close_round(); /* after that order */
        rk_converge();
        if (runner.has_order || !goes_on)
            return;
        has_polled = true;
        may_be_inline = may_be_inline && (watch.content >> RK_LANE_HEADER & 1);
        chores_are_due = takes_lone || !(watch.content >> RK_LANE_TIMER & 1);
    }
}

#endif
