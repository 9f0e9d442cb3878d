/* The first warp looks for the block's next job.
 *
 * One load instruction, and so one bus trip, reads the whole doorbell of the input that last had
 * work, the indices of a moving window of the others, both reasons to leave, and the epoch. */
#ifndef RK_DEVICE_GPU_POLL_CUH
#define RK_DEVICE_GPU_POLL_CUH

#include "save.cuh"

enum : uint32_t {
    RK_LANE_WINDOW = RK_DOORBELL_WORDS,
    RK_LANE_CONTROL = RK_WARP - 3,
    RK_LANE_EPOCH = RK_WARP - 2,
    RK_LANE_LEAVING = RK_WARP - 1,
    RK_WINDOW = RK_LANE_CONTROL - RK_LANE_WINDOW,
    RK_COPY_LANES = (1u << RK_DOORBELL_WORDS) - 2,
    RK_NO_INPUT = UINT32_MAX,
    RK_MOST_UNPOLLED = 3,
    RK_SOLO_BYTES = RK_GPU_FETCH_BYTES / RK_GPU_BATCH * RK_WARP
};

/* Every reading of the host's clock is old when it arrives, so the largest offset is the best.
 * Letting the old one sink by 244 ppm follows any drift. No message expires early. */
RK_INLINE void rk_note_control(uint64_t control)
{
    if (control == rk_desk.control)
        return;
    uint64_t now = rk_gpu_now(), offset = control - now;
    uint64_t aged = rk_desk.clock_offset - (now - rk_desk.control_seen_at) / 4096 - 1;
    rk_desk.clock_offset = rk_desk.control && (int64_t)(aged - offset) > 0 ? aged : offset;
    rk_desk.control = control;
    rk_desk.control_seen_at = now;
}

RK_INLINE bool rk_input_has_work(const struct rk_input *input, bool copy_is_next)
{
    const struct rk_shard *shard = &rk_desk.shards[input->shard].shard;
    if (shard->ended || shard->halted)
        return false;
    return shard->sweep || (!shard->attached && rk_shard_has(shard, RK_CALL_attach)) ||
           (!input->waits_turn && (copy_is_next || rk_records_between(input->next, input->index)));
}

/* What the last lanes poll; NULL for the others. */
RK_INLINE const uint64_t *rk_signal_address(const struct rk_launch &launch)
{
    const uint32_t lane = threadIdx.x;
    return lane == RK_LANE_LEAVING                               ? &launch.grid->leaving
           : lane == RK_LANE_EPOCH                               ? &launch.grid->epoch
           : lane == RK_LANE_CONTROL && rk_desk.plan->polls_host ? launch.control
                                                                 : NULL;
}

/* `word` is what this lane has polled. True if the block is to leave or to save. */
RK_INLINE bool rk_heed_signals(const struct rk_launch &launch, uint64_t word)
{
    const uint32_t lane = threadIdx.x;
    uint64_t control = __shfl_sync(RK_ALL_LANES, word, RK_LANE_CONTROL);
    if (rk_only(lane == 0))
        rk_note_control(control);
    bool leave = __any_sync(RK_ALL_LANES, lane == RK_LANE_CONTROL
                                              ? word & RK_CONTROL_LEAVE
                                              : lane == RK_LANE_LEAVING && word == launch.number);
    uint64_t next_epoch = rk_desk.epoch + 1;
    bool save = __any_sync(RK_ALL_LANES,
                           lane == RK_LANE_CONTROL
                               ? word && (word & RK_CONTROL_EPOCH) == rk_control_epoch(next_epoch)
                               : lane == RK_LANE_EPOCH && word == next_epoch);
    __syncwarp();
    if (rk_only(lane == 0)) {
        rk_desk.told_to_leave |= leave;
        if (save)
            rk_begin_epoch(launch);
    }
    return leave || save;
}

/* For a lane that polls the doorbell's copy. */
RK_INLINE bool rk_is_part_of_copy(uint64_t word, uint64_t position)
{
    return rk_doorbell_word_is_of(word, position) &&
           (threadIdx.x != RK_DOORBELL_HEADER || (word & RK_HEADER_WHOLE));
}

/* Returns the next input in turn that has work. `copy_is_next` says whether its next record is now
 * in rk_desk.doorbell. */
RK_INLINE uint32_t rk_poll(const struct rk_launch &launch, bool *copy_is_next)
{
    struct rk_block_plan *plan = rk_desk.plan;
    uint32_t lane = threadIdx.x, hot = plan->hot, inputs = plan->input_count;
    bool in_window = lane - RK_LANE_WINDOW < min(inputs, RK_WINDOW);
    uint32_t mine = hot;
    if (in_window) {
        mine = plan->cursor + lane - RK_LANE_WINDOW;
        mine -= mine >= inputs ? inputs : 0;
    }
    struct rk_input *input = &rk_desk.inputs[mine];
    bool reads_index = lane == RK_DOORBELL_INDEX || mine != hot;
    bool reads_copy = (RK_COPY_LANES >> lane & 1) && input->ring.copies_newest;
    const uint64_t *address = reads_index  ? input->ring.doorbell
                              : reads_copy ? input->ring.doorbell + lane
                                           : rk_signal_address(launch);
    /* Pairs with the release of the index in rk_ring_publish() or rk_announce(), and with that of
     * the epoch in rk_pilot_write_control() or rk_begin_epoch(). */
    uint64_t word = address ? rk_load_acquire(address) : 0;

    bool tagged = reads_copy && rk_is_part_of_copy(word, input->next);
    bool copied = __ballot_sync(RK_ALL_LANES, tagged) == RK_COPY_LANES;
    if (copied && reads_copy)
        rk_desk.doorbell[lane] = (uint32_t)word;
    if (reads_index)
        input->index = word;

    bool ready = reads_index && rk_input_has_work(input, copied && mine == hot);
    bool hot_ready = __shfl_sync(RK_ALL_LANES, ready, RK_DOORBELL_INDEX);
    uint32_t window = __ballot_sync(RK_ALL_LANES, in_window && (mine == hot ? hot_ready : ready));
    uint32_t first = __shfl_sync(RK_ALL_LANES, mine, window ? __ffs(window) - 1 : 0);
    rk_heed_signals(launch, word);
    if (rk_only(lane == 0) && inputs > 1)
        plan->cursor = (window ? first + 1 : plan->cursor + RK_WINDOW) % inputs;
    *copy_is_next = copied && first == hot;
    return window || hot_ready ? first : RK_NO_INPUT;
}

/* Output space comes first, so that no handler ever waits. */
RK_INLINE uint32_t rk_fit_to_room(const struct rk_gpu_shard *place, uint32_t count)
{
    uint32_t max_outputs = place->shard.max_outputs;
#pragma unroll 1
    for (uint32_t at = 0; at < place->shard.route_count; at++) {
        struct rk_route *route = rk_routes_of(place) + at;
        rk_refresh_room(route, count * max_outputs);
        uint32_t room = rk_room(&route->ring, route->tail, route->consumed);
        if (room < count * max_outputs)
            count = room / max_outputs;
    }
    return count;
}

/* Thread 0. False if the shard's readers have no room, or the log of choices has none. */
RK_INLINE bool rk_plan_job(uint32_t picked, bool copy_is_next)
{
    if (!rk_desk.choices_left)
        return false;
    struct rk_job job = {};
    job.input = &rk_desk.inputs[picked];
    job.place = &rk_desk.shards[job.input->shard];
    job.stage = job.place->stage ? job.place->stage : rk_chip + rk_desk.plan->stage_offset;
    const struct rk_shard *shard = &job.place->shard;
    uint32_t largest = shard->max_outputs * shard->out_sizes[0];

    if (!shard->attached && rk_shard_has(shard, RK_CALL_attach)) {
        rk_desk.plan->cursor = picked; /* attaching does not use up its turn */
        job.kind = RK_JOB_ATTACH;
        job.count = 1;
    } else {
        uint32_t waiting = shard->sweep_end - shard->sweep_row;
        job.kind = shard->sweep ? RK_JOB_SWEEP : RK_JOB_MESSAGES;
        if (!shard->sweep) {
            waiting = rk_records_between(job.input->next, job.input->index);
            job.from_doorbell = copy_is_next && waiting <= 1;
            waiting = min(max(waiting, 1), rk_slots_to_wrap(&job.input->ring, job.input->next));
            largest = max(largest, job.input->ring.stride);
        }
        job.count = rk_fit_to_room(job.place, min(waiting, shard->batch_most));
        if (waiting && !job.count)
            return false;
        rk_desk.plan->hot = picked;
        rk_desk.had_turn = true;
    }
    bool solo = shard->kind == RK_KIND_LANE && job.count <= RK_WARP &&
                (uint64_t)job.count * largest <= RK_SOLO_BYTES;
    job.crew = solo ? RK_WARP : blockDim.x;
    rk_desk.job = job;
    rk_desk.cut = job.count;
    rk_desk.first_expired = rk_desk.first_unexpired = rk_desk.first_failed = RK_GPU_BATCH;
    rk_desk.extras_met = 0;
    rk_desk.job_began = rk_gpu_now();
    return true;
}

/* Thread 0. */
RK_INLINE void rk_set_idle(const struct rk_launch &launch, bool idle)
{
    if (rk_desk.idle != idle)
        atomicAdd_system((unsigned long long *)&launch.grid->idle_blocks, idle ? 1 : ~0ull);
    rk_desk.idle = idle;
}

#endif
