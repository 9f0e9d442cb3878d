/* The team constructs on the GPU, for a team of one whole block or of several. */
#ifndef RK_DEVICE_GPU_TEAM_CUH
#define RK_DEVICE_GPU_TEAM_CUH

#include "team_fold.cuh"

RK_INLINE bool rk_team_leader(const struct rk_call *call)
{
    return threadIdx.x == 0 && call->block == 0;
}

/* Blocks split a loop into runs, so a block meets the same iterations in every call. */
RK_INLINE int rk_team_first(const struct rk_call *call, int n, uint32_t block)
{
    if (call->blocks == 1)
        return block == call->block ? 0 : n;
    const uint32_t run = ((uint32_t)max(n, 0) + call->blocks - 1) / call->blocks;
    return (int)min((uint32_t)max(n, 0), run * block);
}

/* The barrier before a construct keeps its writes from the reads of the code before it. No macro
 * can see whether there are such reads, so only RK_THEN removes it. In one block it stays before a
 * construct that folds, because a reduction just before may still be reading rk_fold_side(0). */
RK_INLINE void rk_construct_begin(const struct rk_call *call, bool after_then, bool folds)
{
    if (!after_then || (folds && call->blocks == 1))
        RK_TEAM_SYNC(team_before_construct, call);
}

RK_INLINE void rk_construct_end(const struct rk_call *call)
{
    RK_TEAM_SYNC(team_after_construct, call);
}

/* Only the leader keeps what a sum started from. */
template <rk_fold fold, class Value> RK_INLINE void rk_fold_begin(const rk_call *call, Value &value)
{
    if (fold == RK_FOLD_SUM && !rk_team_leader(call))
        value = 0;
}

/* One round of RK_FOR_EMIT: this thread's slot, or -1. */
RK_INLINE int rk_team_next_slot(const struct rk_call *call, bool emits, uint32_t round, int &count)
{
    const rk_team_count emitters = rk_count_in_team(call, emits, round);
    const int slot = count + (int)emitters.before;
    count += (int)emitters.all;
    return emits && slot < (int)call->max_outputs ? slot : -1;
}

#pragma nv_diag_suppress 780 /* remarks on rk_where_ and rk_then_, which are shadowed on purpose \
                              */

/* RK_THEN redeclares this with another size, for the construct after it to see. */
extern const char rk_then_[1];

#define RK_STRIP 1
#define RK_IMPL_BLOCK_FIRST(n) rk_team_first(rk_call_, n, rk_call_->block)
#define RK_IMPL_WRITER \
    (sizeof *rk_kind_ == RK_KIND_LANE || RK_IMPL_WHERE != RK_IN_HANDLER || rk_team_leader(rk_call_))

/* clang-format off */
#define RK_IMPL_THEN for (char rk_then_[2] = { 1 }; rk_then_[0]; rk_then_[0] = 0)

/* `end` has to be a barrier for the whole team. */
#define RK_IMPL_CONSTRUCT(where, folds, begin, end)                                                \
    for (char rk_pending_ = (rk_construct_begin(rk_call_, sizeof rk_then_ > 1, folds), begin,      \
                             RK_IMPL_TEAM_RULES),                                                  \
              rk_where_[where] RK_UNUSED;                                                          \
         rk_pending_; end, rk_pending_ = 0)

#define RK_IMPL_MY_SHARE(i, n)                                                                     \
    for (int rk_size_ = (int)(n), rk_end_ = rk_team_first(rk_call_, rk_size_, rk_call_->block + 1),\
             i = RK_IMPL_BLOCK_FIRST(rk_size_) + (int)threadIdx.x;                                 \
         i < rk_end_; i += (int)blockDim.x)

#define RK_IMPL_FOR(i, n)                                                                          \
    RK_IMPL_CONSTRUCT(RK_IN_LOOP, false, (void)0, rk_construct_end(rk_call_)) RK_IMPL_MY_SHARE(i, n)

#define RK_IMPL_ONCE                                                                               \
    RK_IMPL_CONSTRUCT(RK_IN_ONCE, false, (void)0, rk_construct_end(rk_call_))                      \
    for (bool rk_once_ = rk_team_leader(rk_call_); rk_once_; rk_once_ = false)

#define RK_IMPL_REDUCE(i, n, result, operation, fold)                                              \
    RK_IMPL_CONSTRUCT(RK_IN_LOOP, true, rk_fold_begin<fold>(rk_call_, result),                     \
                      (result) = rk_fold_team<fold>(rk_call_, result))                             \
    RK_IMPL_MY_SHARE(i, n)

#define RK_IMPL_EMIT(i, n, condition, slot, count)                                                 \
    RK_IMPL_CONSTRUCT(RK_IN_LOOP, true, (void)0, rk_construct_end(rk_call_))                       \
    for (int rk_size_ = (int)(n), rk_first_ = 0, rk_round_ = 0; rk_first_ < rk_size_;              \
         rk_first_ += (int)(blockDim.x * rk_call_->blocks), rk_round_++)                           \
        for (int i = rk_first_ + (int)(blockDim.x * rk_call_->block + threadIdx.x),                \
                 slot = rk_team_next_slot(rk_call_, i < rk_size_ && (condition), rk_round_, count);\
             slot >= 0; slot = -1)

#define RK_IMPL_FOR_STRIP(first, n) RK_IMPL_FOR(first, n)
#define RK_IMPL_EACH(j) for (int j = 0; j < RK_STRIP; j++)
/* clang-format on */

#endif
