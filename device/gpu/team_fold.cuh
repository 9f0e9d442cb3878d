/* Combining a value from each thread of a team: sums, extremes, and the slots of RK_FOR_EMIT. */
#ifndef RK_DEVICE_GPU_TEAM_FOLD_CUH
#define RK_DEVICE_GPU_TEAM_FOLD_CUH

#include "team_steps.cuh"

enum rk_fold { RK_FOLD_SUM, RK_FOLD_MIN, RK_FOLD_MAX };

template <rk_fold fold, class Value> RK_INLINE Value rk_fold_pair(Value a, Value b)
{
    return fold == RK_FOLD_SUM ? Value(a + b) : (fold == RK_FOLD_MIN ? b < a : a < b) ? b : a;
}

/* Room for a value from each warp, twice over. Warps can fill one side while slower ones still read
 * the other, so folds that change sides need only one barrier each. */
RK_INLINE void *rk_fold_side(uint32_t side)
{
    __shared__ __align__(16) uint64_t sides[2][RK_MOST_THREADS / RK_WARP];
    return sides[side];
}

/* Takes a value that is the same throughout each warp, and returns those of all warps. */
template <class Value> RK_INLINE const Value *rk_share_among_warps(Value value, uint32_t side)
{
    Value *of_warp = (Value *)rk_fold_side(side);
    if (threadIdx.x % RK_WARP == 0)
        of_warp[threadIdx.x / RK_WARP] = value;
    RK_BLOCK_SYNC(team_warps_shared);
    return of_warp;
}

/* The warps that every block has are unrolled, so that a few wide loads fetch their values. */
template <class Visit> RK_INLINE void rk_each_warp(Visit visit)
{
#pragma unroll
    for (uint32_t warp = 0; warp < RK_LEAST_THREADS / RK_WARP; warp++)
        visit(warp);
#pragma unroll 1
    for (uint32_t warp = RK_LEAST_THREADS / RK_WARP; warp < blockDim.x / RK_WARP; warp++)
        visit(warp);
}

/* Every thread folds in the same order, so all end with the same bits. It is a block barrier. */
template <rk_fold fold, class Value> RK_INLINE Value rk_fold_block(Value value, uint32_t side)
{
#pragma unroll
    for (int distance = RK_WARP / 2; distance; distance /= 2)
        value = rk_fold_pair<fold>(value, (Value)__shfl_xor_sync(RK_ALL_LANES, value, distance));
    const Value *of_warp = rk_share_among_warps(value, side);
    rk_each_warp([&](uint32_t warp) {
        value = warp ? rk_fold_pair<fold>(value, of_warp[warp]) : of_warp[0];
    });
    return value;
}

/* It is also a barrier for the whole team. */
template <rk_fold fold, class Value> RK_INLINE Value rk_fold_team(const rk_call *call, Value value)
{
    static_assert(sizeof(Value) <= sizeof(uint64_t), "a reduction's result is a plain number");
    if (call->blocks > 1)
        rk_step_begin();
    value = rk_fold_block<fold>(value, 0);
    if (call->blocks == 1)
        return value;
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof value);
    rk_step_post(call->board, call->block, true, bits);
    /* A thread with no block to wait for brings a value that changes nothing. */
    bits = rk_step_await<sizeof value>(call->board, call->blocks, true,
                                       fold == RK_FOLD_SUM ? 0 : bits);
    memcpy(&value, &bits, sizeof value);
    return rk_fold_block<fold>(value, 1);
}

struct rk_team_count {
    uint32_t before, all;
};

/* Counts the threads of the team that have `flag`: those before this one, and all. Calls that
 * follow each other without a barrier need consecutive values of `round`. Only counts pass between
 * the blocks, so it has no fence, and it is not a barrier for the team. */
RK_INLINE rk_team_count rk_count_in_team(const rk_call *call, bool flag, uint32_t round)
{
    const bool wide = call->blocks > 1;
    if (wide)
        rk_step_begin();
    const uint32_t flags = __ballot_sync(RK_ALL_LANES, flag);
    const uint32_t *of_warp = rk_share_among_warps((uint32_t)__popc(flags), wide ? 0 : round % 2);
    rk_team_count count = { (uint32_t)__popc(flags & ((1u << threadIdx.x % RK_WARP) - 1)), 0 };
    rk_each_warp([&](uint32_t warp) {
        count.before += warp == threadIdx.x / RK_WARP ? count.all : 0;
        count.all += of_warp[warp];
    });
    if (!wide)
        return count;
    rk_step_post(call->board, call->block, false, count.all);
    const uint64_t theirs = rk_step_await<sizeof count.all>(call->board, call->blocks, false, 0);
    /* One sum gives both figures: all blocks in its low half, and the earlier ones in its high. */
    const uint64_t both =
        rk_fold_block<RK_FOLD_SUM>(theirs | (threadIdx.x < call->block ? theirs << 32 : 0), 1);
    return { count.before + (uint32_t)(both >> 32), (uint32_t)both };
}

#endif
