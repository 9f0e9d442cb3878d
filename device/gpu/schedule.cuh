/* What the first warp does between two rounds: exit, save, or pick the shard that runs next. */
#ifndef RK_DEVICE_GPU_SCHEDULE_CUH
#define RK_DEVICE_GPU_SCHEDULE_CUH

#include "round.cuh"
#include "save.cuh"

enum : uint32_t { RK_SCANNED_INPUTS = RK_LANE_CONTROL };

/* After this, a block stops waiting for others to save, and the host launches again. */
enum : uint64_t { RK_LONGEST_SAVE_NS = 100000000 };

/* One thread. Every block gets one turn in every launch, however short the lease. */
RK_INLINE bool rk_should_exit(const struct rk_launch &launch, uint32_t fruitless_polls)
{
    const uint64_t now = rk_gpu_now();
    rk_beat(launch, now);
    if (launch.only_saves)
        return !rk_block.unsaved || now - rk_block.started >= RK_LONGEST_SAVE_NS;
    return rk_block.had_turn &&
           (rk_block.told_to_exit ||
            (rk_block.plan->is_fused && rk_block.shards->burstiness == RK_BURSTY) ||
            rk_time_is_up(launch, now,
                          (uint64_t)fruitless_polls * RK_SCANNED_INPUTS >= rk_block.input_count));
}

RK_INLINE bool rk_needs_attach(const struct rk_shard_view *shard)
{
    return !shard->attached && rk_shard_has(shard, RK_CALL_attach);
}

RK_INLINE enum rk_round_kind rk_round_kind_for(const struct rk_shard_view *shard)
{
    return rk_needs_attach(shard) ? RK_ROUND_ATTACH
           : shard->sweep         ? RK_ROUND_SWEEP
                                  : RK_ROUND_MESSAGES;
}

RK_INLINE bool rk_may_run(const struct rk_shard_view *shard)
{
    return !shard->ended && !shard->halted;
}

/* One bus trip reads the signals and the indices of a moving window of inputs. Returns the next
 * input in turn whose shard has work. */
RK_INLINE uint32_t rk_scan_inputs(const struct rk_launch &launch)
{
    struct rk_block_plan *plan = rk_block.plan;
    const uint32_t lane = rk_lane(), inputs = rk_block.input_count;
    const bool scans = lane < min(inputs, RK_SCANNED_INPUTS);
    uint32_t mine = scans ? plan->cursor + lane : 0;
    mine -= mine >= inputs ? inputs : 0;
    struct rk_input *input = &rk_block.inputs[mine];
    const uint64_t *address = scans ? input->ring.doorbell : rk_signal_address();
    /* Pairs with the release of the index in rk_ring_publish() or rk_announce(), and with that of
     * the epoch in rk_cuda_write_control() or rk_begin_epoch(). */
    const uint64_t word = address ? RK_ACQUIRE(inputs_scanned, address) : 0;
    bool has_work = false;
    if (rk_only(scans)) {
        const struct rk_shard_view *shard = &rk_block.shards[input->shard].shard;
        input->index = word;
        has_work = rk_may_run(shard) &&
                   (rk_round_kind_for(shard) != RK_ROUND_MESSAGES || rk_records_waiting(input));
    }
    const uint32_t ready = rk_ballot(has_work), first = rk_from_lane(rk_lowest(ready), mine);
    const uint32_t signals = rk_read_signals(launch, word);
    RK_WARP_SYNC(scan_read);
    if (rk_first_lane()) {
        rk_block.rounds_to_scan = RK_MOST_FUSED;
        rk_block.told_to_exit |= signals & RK_SIGNAL_EXIT;
        if (signals & RK_SIGNAL_SAVE)
            rk_begin_epoch(launch);
        if (inputs > 1)
            plan->cursor = (ready ? first + 1 : plan->cursor + RK_SCANNED_INPUTS) % inputs;
    }
    RK_WARP_SYNC(scan_heeded);
    return ready ? first : RK_NO_INPUT;
}

/* A burst goes through a fused chain one shard at a time. Where it has got to is known without a
 * bus trip: returns the first input that it waits in, or RK_NO_INPUT. */
RK_INLINE uint32_t rk_follow_burst(void)
{
    const uint32_t lane = rk_lane();
    uint32_t mine = RK_NO_INPUT;
    if (rk_only(lane < rk_block.plan->shard_count && (lane || rk_block.skips_fusing))) {
        const struct rk_placement *place = &rk_block.shards[lane];
        const uint32_t input = lane ? place->first_input : rk_block.plan->hot;
        if (lane)
            rk_block.inputs[input].index = rk_routes_of(place - 1)->tail;
        if (rk_may_run(&place->shard) && rk_records_waiting(&rk_block.inputs[input]))
            mine = input;
    }
    RK_WARP_SYNC(burst_followed); /* other lanes write those indices in a scan */
    return rk_warp_min(mine);
}

/* Whether a lone message may pass through all of the block's shards at once. While the last one has
 * no room, the others go on by themselves until their rings are full too. */
RK_INLINE bool rk_chain_is_clear(void)
{
    bool is_clear = true;
    if (rk_only(rk_lane() < rk_block.plan->shard_count)) {
        const struct rk_placement *place = &rk_block.shards[rk_lane()];
        is_clear = rk_may_run(&place->shard) && !place->shard.attach_status &&
                   rk_round_kind_for(&place->shard) == RK_ROUND_MESSAGES &&
                   (rk_lane() == 0 ||
                    rk_block.inputs[place->first_input].next == rk_routes_of(place - 1)->tail);
    }
    return rk_all(is_clear) &&
           rk_messages_with_room(&rk_block.shards[rk_block.plan->shard_count - 1]);
}

/* Begins a round for the `picked` input. With none picked, it begins one that polls the input that
 * last had work, if the block is `quiet`. False if there is no round to run.
 *
 * A round stays only if nothing else can be waiting for the block, other than new records and a
 * save of its own shard. */
template <bool may_fuse>
RK_INLINE bool rk_try_round(const struct rk_launch &launch, uint32_t picked, bool is_quiet)
{
    const struct rk_block_plan *plan = rk_block.plan;
    const bool has_work = picked != RK_NO_INPUT;
    const bool may_stay =
        !rk_block.told_to_exit && (!rk_block.unsaved || rk_uniform(plan->shard_count == 1));
    uint32_t input = has_work ? picked : plan->hot;
    struct rk_round round = { &rk_block.shards[rk_block.inputs[input].shard], RK_ROUND_MESSAGES,
                              1 };
    if (may_fuse && rk_uniform(plan->is_fused) && may_stay && !rk_block.skips_fusing &&
        rk_chain_is_clear()) {
        input = round.place == rk_block.shards ? input : 0;
        round = { rk_block.shards, RK_ROUND_MESSAGES, plan->shard_count, true };
    } else {
        round.kind = rk_round_kind_for(&round.place->shard);
        round.stays = round.kind == RK_ROUND_MESSAGES && may_stay &&
                      (plan->shard_count == 1 || (is_quiet && !plan->is_fused));
    }
    const struct rk_shard_view *shard = &round.place->shard;
    if (rk_uniform(!rk_block.log_entries_left || !rk_may_run(shard) || !(has_work || round.stays)))
        return false;
    const uint32_t room = rk_messages_with_room(round.place + round.shards - 1);
    const bool needs_room =
        round.kind == RK_ROUND_SWEEP ? rk_sweep_needs_room(shard) : round.kind == RK_ROUND_MESSAGES;
    if (rk_uniform(needs_room && !room))
        return false;
    RK_WARP_SYNC(round_chosen);
    rk_begin_round(launch, round, input, room);
    if (rk_first_lane()) {
        rk_block.skips_fusing = false;
        rk_block.had_turn |= round.kind != RK_ROUND_ATTACH;
        if (round.kind == RK_ROUND_ATTACH) /* that does not use up its turn */
            rk_block.plan->cursor = input;
        if (has_work)
            rk_set_idle(launch, false);
    }
    rk_rejoin();
    return true;
}

/* Sets rk_block.round. */
template <bool may_fuse> RK_INLINE void rk_schedule(const struct rk_launch &launch)
{
    for (uint32_t fruitless_polls = 0, quiet_polls = 0;;) {
        bool found = false;
        if (rk_first_lane()) {
            found = rk_should_exit(launch, fruitless_polls);
            if (found) {
                rk_store_relaxed(&launch.grid->exiting, launch.number);
                rk_store_relaxed(&launch.beats[blockIdx.x], RK_BEAT_EXITED);
                rk_set_idle(launch, false); /* the next launch counts from 0 */
                rk_block.round.kind = RK_ROUND_EXIT;
            } else {
                found = rk_block.unsaved && rk_plan_save();
            }
        }
        RK_WARP_REJOIN(exit_considered);
        if (rk_any(found))
            return;
        /* Only a scan heeds the signals, so one comes after each pass down the chain. */
        if (may_fuse && !fruitless_polls &&
            rk_any(rk_first_lane() && rk_block.plan->is_fused && rk_block.rounds_to_scan &&
                   rk_block.rounds_to_scan--)) {
            const uint32_t followed = rk_follow_burst();
            if (followed != RK_NO_INPUT && rk_try_round<may_fuse>(launch, followed, false))
                return;
        }
        /* A block that finds nothing asks whether to exit before it settles down to poll. */
        const bool was_quiet = (uint64_t)quiet_polls * RK_SCANNED_INPUTS >= rk_block.input_count;
        const bool was_idle = rk_any(rk_first_lane() && rk_block.idle);
        const uint64_t epoch = rk_block.epoch;
        const uint32_t picked = rk_scan_inputs(launch);
        if (rk_any(rk_first_lane() &&
                   (rk_block.epoch != epoch || (rk_block.told_to_exit && rk_block.had_turn))))
            continue;
        if ((picked != RK_NO_INPUT || was_quiet || !was_idle) &&
            rk_try_round<may_fuse>(launch, picked, was_quiet && picked == RK_NO_INPUT))
            return;
        RK_WARP_SYNC(round_declined);
        if (rk_first_lane()) {
            rk_block.had_turn = true;
            rk_block.skips_fusing &= picked != RK_NO_INPUT;
        }
        rk_converge();
        fruitless_polls += fruitless_polls < UINT32_MAX;
        quiet_polls = picked == RK_NO_INPUT ? quiet_polls + (quiet_polls < UINT32_MAX) : 0;
    }
}

#endif
