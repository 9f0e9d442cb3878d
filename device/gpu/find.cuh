/* What the first warp does between two jobs: leave, save, or poll for the next. */
#ifndef RK_DEVICE_GPU_FIND_CUH
#define RK_DEVICE_GPU_FIND_CUH

#include "express.cuh"

/* After this, a block stops waiting for others to save, and the host launches again. */
enum : uint64_t { RK_LONGEST_SAVE_NS = 100000000 };

/* Thread 0. Every block gets one turn in every launch, however short the lease. */
RK_INLINE bool rk_should_leave(const struct rk_launch &launch, uint32_t fruitless_polls)
{
    uint64_t now = rk_gpu_now();
    rk_beat(launch, now);
    if (launch.only_saves)
        return !rk_desk.unsaved || now - rk_desk.started >= RK_LONGEST_SAVE_NS;
    if (!rk_desk.had_turn)
        return false;
    if (rk_desk.told_to_leave || now - rk_desk.started >= launch.lease_ns)
        return true;
    if (now - rk_desk.last_active < launch.idle_ns ||
        (uint64_t)fruitless_polls * RK_WINDOW < rk_desk.plan->input_count)
        return false;
    rk_set_idle(launch, true);
    /* Relaxed: a stale count only makes us leave, and the host then looks at the rings. */
    return rk_load_relaxed(&launch.grid->idle_blocks) == launch.pollers;
}

/* Thread 0. The poll that found the last burst may have found this one too. */
RK_INLINE bool rk_plan_known_burst(void)
{
    const struct rk_input *input = rk_desk.inputs;
    return rk_desk.plan->input_count == 1 && rk_desk.unpolled++ < RK_MOST_UNPOLLED &&
           rk_desk.shards->shard.kind == RK_KIND_LANE && rk_input_has_work(input, false) &&
           rk_plan_job(0, false);
}

template <class Module> RK_INLINE void rk_find_job(const struct rk_launch &launch)
{
    for (uint32_t fruitless_polls = 0;; fruitless_polls += fruitless_polls < UINT32_MAX) {
        bool found = false, express = false, copy_is_next, has_run = false;
        if (rk_only(threadIdx.x == 0)) {
            found = rk_should_leave(launch, fruitless_polls);
            if (found) {
                rk_store_relaxed(&launch.grid->leaving, launch.number);
                rk_store_relaxed(&launch.beats[blockIdx.x], RK_BEAT_LEFT);
                rk_set_idle(launch, false); /* the next launch counts from 0 */
                rk_desk.job.kind = RK_JOB_LEAVE;
                rk_desk.job.crew = blockDim.x;
            } else {
                found = (rk_desk.unsaved && rk_plan_save()) ||
                        (fruitless_polls == 0 && rk_plan_known_burst());
                express = rk_express_may_run();
            }
        }
        __syncwarp();
        if (__any_sync(RK_ALL_LANES, found))
            return;

        uint32_t picked = __any_sync(RK_ALL_LANES, express)
                              ? rk_poll_express<Module>(launch, &copy_is_next, &has_run)
                              : rk_poll(launch, &copy_is_next);
        if (rk_only(threadIdx.x == 0)) {
            found = picked != RK_NO_INPUT && rk_plan_job(picked, copy_is_next);
            rk_desk.job.has_run = has_run;
            rk_desk.had_turn |= !found;
            if (found)
                rk_set_idle(launch, false);
            rk_desk.unpolled = 0;
        }
        __syncwarp();
        if (__any_sync(RK_ALL_LANES, found))
            return;
    }
}

#endif
