/* The team constructs on the GPU: a whole block, or several with a barrier of their own. */
#ifndef RK_DEVICE_GPU_TEAM_CUH
#define RK_DEVICE_GPU_TEAM_CUH

#include "../plan.h"
#include "crew.cuh"

/* The wait ends because a cooperative grid keeps every block running. */
RK_INLINE void rk_team_barrier(struct rk_team_board *board, uint32_t blocks)
{
    __syncthreads();
    if (blocks == 1)
        return;
    if (rk_only(threadIdx.x == 0)) {
        rk_fence_for_gpu(); /* releases this block's writes to the acquire below, in the others */
        uint64_t ticket = atomicAdd((unsigned long long *)&board->arrivals, 1);
        uint64_t all_here = ticket - ticket % blocks + blocks;
        while (rk_load_acquire(&board->arrivals) < all_here)
            ;
    }
    __syncthreads();
}

RK_INLINE void rk_team_sync(const struct rk_call *call)
{
    rk_team_barrier(call->board, call->blocks);
}

RK_INLINE bool rk_team_leader(const struct rk_call *call)
{
    return threadIdx.x == 0 && call->block == 0;
}

/* Blocks split a loop into runs, so a block meets the same iterations in every call. */
RK_INLINE int rk_team_first(const struct rk_call *call, int n, uint32_t block)
{
    int run = (n + (int)call->blocks - 1) / (int)call->blocks;
    return block == 0 ? 0 : block == call->blocks ? n : min(n, run * (int)block);
}

enum rk_fold { RK_FOLD_SUM, RK_FOLD_MIN, RK_FOLD_MAX };

template <rk_fold fold, class Value> RK_INLINE Value rk_fold_pair(Value a, Value b)
{
    return fold == RK_FOLD_SUM ? Value(a + b) : (fold == RK_FOLD_MIN ? b < a : a < b) ? b : a;
}

template <rk_fold fold, class Value>
RK_INLINE Value rk_fold_all(const uint64_t *partials, uint32_t count)
{
    Value total = *(const Value *)partials;
    for (uint32_t at = 1; at < count; at++)
        total = rk_fold_pair<fold>(total, *(const Value *)(partials + at));
    return total;
}

/* Only the leader keeps what a sum started from. */
template <rk_fold fold, class Value> RK_INLINE void rk_fold_begin(const rk_call *call, Value &value)
{
    static_assert(sizeof(Value) <= sizeof(uint64_t), "a reduction's result is a plain number");
    if (fold == RK_FOLD_SUM && !rk_team_leader(call))
        value = 0;
}

/* Every thread folds in the same order, so all end with the same bits. */
template <rk_fold fold, class Value> RK_INLINE void rk_fold_end(const rk_call *call, Value &value)
{
    __shared__ uint64_t partials[RK_MOST_THREADS / RK_WARP];
    for (int distance = RK_WARP / 2; distance; distance /= 2)
        value = rk_fold_pair<fold>(value, (Value)__shfl_xor_sync(RK_ALL_LANES, value, distance));
    if (threadIdx.x % RK_WARP == 0)
        *(Value *)&partials[threadIdx.x / RK_WARP] = value;
    __syncthreads();
    value = rk_fold_all<fold, Value>(partials, blockDim.x / RK_WARP);
    if (call->blocks == 1)
        return;
    if (rk_only(threadIdx.x == 0))
        *(Value *)&call->board->partials[call->block] = value;
    rk_team_sync(call);
    value = rk_fold_all<fold, Value>(call->board->partials, call->blocks);
}

/* One round of RK_FOR_EMIT: this thread's slot, or -1. */
RK_INLINE int rk_team_next_slot(const struct rk_call *call, bool emits, int &count)
{
    uint32_t total, rank = rk_crew_rank(blockDim.x, emits, &total);
    if (call->blocks > 1) {
        if (rk_only(threadIdx.x == 0))
            call->board->partials[call->block] = total;
        rk_team_sync(call);
        total = 0;
        for (uint32_t block = 0; block < call->blocks; block++) {
            rank += block == call->block ? total : 0;
            total += (uint32_t)call->board->partials[block];
        }
        rk_team_sync(call);
    }
    int slot = count + (int)rank;
    count += (int)total;
    return emits && slot < (int)call->max_outputs ? slot : -1;
}

#pragma nv_diag_suppress 780 /* remarks on rk_where_, which the loops shadow on purpose */

#define RK_STRIP 1
#define RK_IMPL_BLOCK_FIRST(n) rk_team_first(rk_call_, n, rk_call_->block)
#define RK_IMPL_WRITER \
    (sizeof *rk_kind_ == RK_KIND_LANE || RK_IMPL_WHERE != RK_IN_HANDLER || rk_team_leader(rk_call_))

/* clang-format off */
#define RK_IMPL_BETWEEN_BARRIERS(where, before, after)                                             \
    for (char rk_pending_ = (rk_team_sync(rk_call_), before, RK_IMPL_TEAM_RULES),                  \
              rk_where_[where] RK_UNUSED;                                                          \
         rk_pending_; after, rk_team_sync(rk_call_), rk_pending_ = 0)

#define RK_IMPL_MY_SHARE(i, n)                                                                     \
    for (int rk_size_ = (int)(n), rk_end_ = rk_team_first(rk_call_, rk_size_, rk_call_->block + 1),\
             i = RK_IMPL_BLOCK_FIRST(rk_size_) + (int)threadIdx.x;                                 \
         i < rk_end_; i += (int)blockDim.x)

#define RK_IMPL_FOR(i, n)                                                                          \
    RK_IMPL_BETWEEN_BARRIERS(RK_IN_LOOP, (void)0, (void)0) RK_IMPL_MY_SHARE(i, n)

#define RK_IMPL_ONCE                                                                               \
    RK_IMPL_BETWEEN_BARRIERS(RK_IN_ONCE, (void)0, (void)0)                                         \
    for (bool rk_once_ = rk_team_leader(rk_call_); rk_once_; rk_once_ = false)

#define RK_IMPL_REDUCE(i, n, result, operation, fold)                                              \
    RK_IMPL_BETWEEN_BARRIERS(RK_IN_LOOP, rk_fold_begin<fold>(rk_call_, result),                    \
                             rk_fold_end<fold>(rk_call_, result))                                  \
    RK_IMPL_MY_SHARE(i, n)

#define RK_IMPL_EMIT(i, n, condition, slot, count)                                                 \
    RK_IMPL_BETWEEN_BARRIERS(RK_IN_LOOP, (void)0, (void)0)                                         \
    for (int rk_size_ = (int)(n), rk_round_ = 0; rk_round_ < rk_size_;                             \
         rk_round_ += (int)(blockDim.x * rk_call_->blocks))                                        \
        for (int i = rk_round_ + (int)(blockDim.x * rk_call_->block + threadIdx.x),                \
                 slot = rk_team_next_slot(rk_call_, i < rk_size_ && (condition), count);           \
             slot >= 0; slot = -1)

#define RK_IMPL_FOR_STRIP(first, n) RK_IMPL_FOR(first, n)
#define RK_IMPL_EACH(j) for (int j = 0; j < RK_STRIP; j++)
/* clang-format on */

#endif
