/* A round of a lane actor: the front, the keeper and the workers each run a loop of their own. */
#ifndef RK_DEVICE_GPU_LANE_ROUND_CUH
#define RK_DEVICE_GPU_LANE_ROUND_CUH

#include "front.cuh"
#include "keeper.cuh"
#include "lone.cuh"
#include "worker.cuh"

/* A variant to measure: the most messages in a chunk. */
#ifndef RK_BET_CHUNK
#define RK_BET_CHUNK RK_CHUNK
#endif

/* The runner that front.cuh describes. */
template <class Module> struct rk_lane_runner {
    const struct rk_launch &launch;
    uint32_t wakings;
    bool workers_are_awake;
    static constexpr bool has_order = false;

    __device__ __forceinline__ uint32_t lane() const
    {
        return rk_lane();
    }

    __device__ __forceinline__ void wake_workers()
    {
        RK_WARPS_SYNC(workers_woken, 1 + RK_WORKERS); /* with rk_work() */
        wakings++;
        workers_are_awake = true;
    }

    /* Relaxed: the barrier that wakes them orders the rest. */
    __device__ __forceinline__ void send_workers_to_sleep(const struct rk_front &front)
    {
        if (rk_first_lane()) {
            rk_store_shared(&rk_block.chunks, 2 * front.chunks + 1);
            if (rk_load_shared(&rk_block.admitted) >> 32 != RK_ADMIT_NONE) /* we may log a choice */
                rk_store_shared(&rk_block.admitted,
                                (uint64_t)RK_ADMIT_WITH_CARE << 32 | front.chunks);
        }
        rk_converge();
        workers_are_awake = false;
    }

    /* A chunk need not be retired for a lone message to follow it. */
    __device__ __forceinline__ bool has_chunks(const struct rk_front &front, struct rk_gate gate)
    {
        if (!workers_are_awake)
            return false;
        if (rk_count_finished(gate.retired) != front.pieces - gate.retired)
            return true;
        RK_WARP_SYNC(chunks_seen);
        send_workers_to_sleep(front);
        return false;
    }

    /* A short burst is cut finer, so that more workers share it. */
    __device__ __forceinline__ uint32_t deal(struct rk_front &front, struct rk_gate gate,
                                             uint32_t position, uint32_t records)
    {
        const struct rk_placement *place = rk_block.round.place;
        const struct rk_input *input = &rk_block.inputs[front.input];
        const uint32_t lane = rk_lane(), open = front.pieces - gate.retired;
        const bool is_short = records + open * RK_CHUNK <= RK_WORKERS * RK_WARP;
        const uint32_t size = min(rk_uniform(place->shard.batch_most),
                                  is_short ? (uint32_t)RK_WARP : (uint32_t)RK_BET_CHUNK);
        const uint32_t most = rk_block.round.stays ? RK_PIECES - open : rk_uniform(place->workers);
        const uint32_t chunks = __popc(rk_ballot(lane * size < records && lane < most));
        if (!chunks)
            return 0;
        if (!workers_are_awake)
            wake_workers();
        if (lane < chunks)
            rk_block.orders[(front.chunks + lane) % RK_PIECES] = {
                rk_source_of(&input->ring, position + lane * size,
                             min(size, records - lane * size)),
                front.input, front.pieces + lane, front.dealt + lane * size,
                rk_load_relaxed(&input->expected) /* any recent value will do */
            };
        records = min(records, chunks * size);
        front.dealt += records;
        front.pieces += chunks;
        front.chunks += chunks;
        front.chunked += records;
        RK_WARP_SYNC(orders_written);
        if (rk_first_lane()) /* pairs with the acquire in rk_work() */
            RK_RELEASE_SHARED(orders_posted, &rk_block.chunks, 2 * front.chunks);
        rk_converge();
        return records;
    }

    __device__ __forceinline__ bool serve_lone(struct rk_front &front, struct rk_watch &watch)
    {
        const uint32_t dealt_before = front.dealt;
        struct rk_lone_message lone = {};
        uint32_t outcome = RK_LONE_NONE;
        if (rk_block.round.shards > 1) {
            if constexpr (Module::may_fuse)
                outcome = rk_serve_lone<rk_fused_chain<Module>>(front, watch, lone);
        } else {
            Module::visit(rk_uniform(rk_block.round.place->shard.type), [&](auto type) {
                if constexpr (decltype(type)::is_lane)
                    outcome = rk_serve_lone<rk_one_shard<decltype(type)>>(front, watch, lone);
            });
        }
        const uint32_t kind = outcome & RK_LONE_KIND, forwards = outcome >> RK_LONE_FORWARDS_SHIFT;
        if (kind == RK_LONE_TRACED && rk_first_lane())
            rk_note_lone_spans(front.pieces - 1 - forwards, front.pieces);
        rk_converge();
        if (kind == RK_NOTE_ROUTED)
            route(front, lone, forwards);
        /* Or ptxas would doubt, all round the front's loop, that the lanes agree on these. */
        rk_rejoin();
        front.dealt = rk_uniform(front.dealt);
        front.pieces = rk_uniform(front.pieces);
        watch.content = rk_uniform(watch.content);
        rk_advance_dealt(front, front.dealt - dealt_before);
        return rk_uniform(kind != RK_LONE_REFUSED);
    }

    /* In a chain this leaves a record in a ring, or may, so the round ends. Where a shard's routes
     * stand, only the keeper knows. */
    __device__ __forceinline__ void route(struct rk_front &front,
                                          const struct rk_lone_message &lone, uint32_t forwards)
    {
        struct rk_placement *place = rk_block.round.place + forwards;
        uint32_t offset = front.dealt++;
        if (rk_block.round.shards > 1) {
            if (rk_first_lane() && rk_is_inline_traced(lone.record.mark))
                rk_note_lone_spans(front.pieces, front.pieces + forwards);
            front.pieces += forwards;
            if (rk_first_lane()) {
                rk_finish_lone_pieces(rk_block, front.pieces);
                rk_close_round();
            }
            await_keeper(front);
            offset = rk_block.handled[forwards];
            if (rk_first_lane())
                rk_progress_of(place)->reserved = (uint32_t)rk_routes_of(place)->tail;
            rk_converge();
        }
        rk_route_lone(place, lone, front.pieces++, offset);
    }

    /* This ends unless a handler hangs, and then the block falls silent. Once the round has made
     * progress, chunks that still wait for admission are given up. */
    __device__ __forceinline__ void await_keeper(struct rk_front front)
    {
        for (struct rk_gate gate; (gate = rk_read_gate()).retired != front.pieces;) {
            if (gate.retired != front.retired_at_chores && rk_first_lane()) {
                rk_beat(launch, rk_gpu_now());
                if (rk_block.round.stays)
                    rk_close_round();
            }
            rk_converge();
            front.retired_at_chores = gate.retired;
            __nanosleep(RK_SPIN_NS);
        }
    }
};

template <class Module> RK_INLINE void rk_run_lane_front(const struct rk_launch &launch)
{
    rk_rejoin();
    struct rk_front front = rk_block.front;
    struct rk_lane_runner<Module> runner = {
        launch
    };
    if (rk_block.round.kind == RK_ROUND_MESSAGES)
        rk_find_messages(launch, front, runner, true);
    else
        rk_deal_hooks(front, runner);
    runner.await_keeper(front);
    runner.send_workers_to_sleep(front);
    if (rk_first_lane()) {
        rk_block.front = front;
        /* Relaxed: barriers follow. */
        rk_store_shared(&rk_block.last_waking, runner.wakings + 1);
    }
    runner.wake_workers();
}

template <class Module>
RK_INLINE void rk_run_lane_round(const struct rk_launch &launch, uint32_t warp)
{
    if (warp == RK_FRONT_WARP)
        rk_run_lane_front<Module>(launch);
    else if (warp == RK_KEEPER_WARP)
        rk_keep(launch);
    else if (warp < RK_FIRST_WORKER_WARP + RK_WORKERS)
        rk_work<Module>(launch, warp - RK_FIRST_WORKER_WARP);
}

#endif
