/* Writing the replay log, from which a replay learns what timing decided. */
#ifndef RK_DEVICE_GPU_REPLAY_LOG_CUH
#define RK_DEVICE_GPU_REPLAY_LOG_CUH

#include "block.cuh"

RK_INLINE bool rk_log_entry_is_new(const struct rk_launch &launch, const struct rk_placement *place,
                                   uint32_t input, bool expired)
{
    return (launch.replay_log != NULL) &
           (place->shard.log_entry != rk_log_entry(input - place->first_input, expired));
}

/* One thread, before the record `offset` of the round is taken. False if the log has no room.
 *
 * The keeper's fence for the host covers the entry, and a reply that goes ahead of that fence names
 * the count. But other blocks act on our outputs and credits without waiting for that fence, and
 * none of their own would cover the entry. So a shard with such neighbours fences at once.
 *
 * Where a neighbour then passes a lone message on without a fence, the PTX memory model does not
 * order the entry before its reply. This relies on the hardware: a system fence ends only when
 * the host can see the stores before it. */
RK_INLINE bool rk_append_log_entry(const struct rk_launch &launch, struct rk_placement *place,
                                   uint32_t input, bool expired, uint32_t offset)
{
    if (!rk_block.log_entries_left)
        return false;
    const uint32_t choice = place->shard.log_entry =
        rk_log_entry(input - place->first_input, expired);
    const uint64_t number = atomicAdd_system((unsigned long long *)&launch.grid->log_length, 1);
    uint64_t *entry = rk_log_entry_at(launch.replay_log, number);
    rk_store_relaxed(entry, rk_doorbell_word(number, place->shard.steps + offset));
    rk_store_relaxed(entry + 1, rk_doorbell_word(number, place->first_log_entry + choice));
    rk_block.log_entries_left--;
    rk_block.result.logged_entry = true;
    if (place->has_gpu_neighbours)
        RK_FENCE_FOR_HOST(choice_logged); /* pairs with the host's acquire of a later output */
    else                                  /* relaxed: an earlier piece may name a later count */
        rk_store_shared(&rk_block.log_length, number + 1);
    return true;
}

#endif
