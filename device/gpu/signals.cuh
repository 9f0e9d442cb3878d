/* What the first warp hears from the host and from other blocks, and when it decides to exit. */
#ifndef RK_DEVICE_GPU_SIGNALS_CUH
#define RK_DEVICE_GPU_SIGNALS_CUH

#include "block.cuh"

/* The last lanes of every poll read the signals, so those cost no bus trip of their own. */
enum : uint32_t { RK_LANE_CONTROL = RK_WARP - 3, RK_LANE_EPOCH, RK_LANE_EXITING };
enum : uint32_t { RK_SIGNAL_EXIT = 1, RK_SIGNAL_SAVE = 2 };
enum : uint64_t { RK_BEAT_NS = 1000000 };

/* One thread, once in a launch. */
RK_INLINE void rk_locate_signals(const struct rk_launch &launch)
{
    rk_block.signal_words[0] = rk_block.polls_host ? launch.control : NULL;
    rk_block.signal_words[RK_LANE_EPOCH - RK_LANE_CONTROL] = &launch.grid->epoch;
    rk_block.signal_words[RK_LANE_EXITING - RK_LANE_CONTROL] = &launch.grid->exiting;
}

/* NULL for a lane that reads no signal. */
RK_INLINE const uint64_t *rk_signal_address(void)
{
    return rk_lane() >= RK_LANE_CONTROL ? rk_block.signal_words[rk_lane() - RK_LANE_CONTROL] : NULL;
}

/* Every reading of the host's clock is old when it arrives, so the largest offset is the best.
 * Letting the old one sink by 244 ppm follows any drift. No message expires early. */
RK_INLINE void rk_note_control(uint64_t control)
{
    if (control == rk_block.control)
        return;
    uint64_t now = rk_gpu_now(), offset = control - now;
    uint64_t aged =
        rk_load_shared(&rk_block.clock_offset) - (now - rk_block.control_seen_at) / 4096 - 1;
    /* Relaxed: a worker may use any offset that there has been. */
    rk_store_shared(&rk_block.clock_offset,
                    rk_block.control && (int64_t)(aged - offset) > 0 ? aged : offset);
    rk_block.control = control;
    rk_block.control_seen_at = now;
}

RK_INLINE bool rk_has_expired(const struct rk_stage *stage, uint32_t message, uint32_t mark)
{
    return (mark & RK_HAS(RK_EXTRA_DEADLINE)) &&
           (int64_t)(rk_gpu_now() + rk_load_shared(&rk_block.clock_offset)) >
               (int64_t)stage->extras[RK_EXTRA_DEADLINE][message];
}

/* `word` is what this lane has polled. Returns what the signals ask for. */
RK_INLINE uint32_t rk_read_signals(const struct rk_launch &launch, uint64_t word)
{
    const uint32_t lane = rk_lane();
    const uint64_t next_epoch = rk_block.epoch + 1;
    const bool is_control = lane == RK_LANE_CONTROL && rk_block.polls_host;
    if (rk_only(lane >= RK_LANE_CONTROL))
        rk_block.signals[lane - RK_LANE_CONTROL] = (uint32_t)word;
    if (rk_only(is_control))
        rk_note_control(word);
    bool exits = rk_any(is_control ? word & RK_CONTROL_EXIT
                                   : lane == RK_LANE_EXITING && word == launch.number);
    bool saves = rk_any(is_control ? (word & RK_CONTROL_EPOCH) == rk_control_epoch(next_epoch)
                                   : lane == RK_LANE_EPOCH && word == next_epoch);
    return (exits ? RK_SIGNAL_EXIT : 0) | (saves ? RK_SIGNAL_SAVE : 0);
}

RK_INLINE void rk_write_beat(const struct rk_launch &launch, uint64_t now)
{
    rk_store_relaxed(&launch.beats[blockIdx.x], now | 1);
}

/* One thread of the first warp. */
RK_INLINE void rk_beat(const struct rk_launch &launch, uint64_t now)
{
    if (now - rk_block.last_beat < RK_BEAT_NS)
        return;
    rk_block.last_beat = now;
    rk_write_beat(launch, now);
}

/* One thread. */
RK_INLINE void rk_set_idle(const struct rk_launch &launch, bool idle)
{
    if (rk_block.idle != idle)
        atomicAdd_system((unsigned long long *)&launch.grid->idle_blocks, idle ? 1 : ~0ull);
    rk_block.idle = idle;
}

/* One thread. `found_nothing` says that it has looked at every input in vain. */
RK_INLINE bool rk_time_is_up(const struct rk_launch &launch, uint64_t now, bool found_nothing)
{
    if (now - rk_block.started >= launch.lease_ns)
        return true;
    if (now - rk_block.last_active < launch.idle_ns || !found_nothing)
        return false;
    rk_set_idle(launch, true);
    /* Relaxed: a stale count only makes us exit, and the host then looks at the rings. */
    return rk_load_relaxed(&launch.grid->idle_blocks) == launch.pollers;
}

#endif
