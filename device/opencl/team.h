/* The team constructs in OpenCL C. A team is one work-group, as OpenCL has no barrier across
 * several. */
#ifndef RK_DEVICE_OPENCL_TEAM_H
#define RK_DEVICE_OPENCL_TEAM_H

#include "../type.h"

RK_INLINE int rk_item(void)
{
    return (int)get_local_id(0);
}

RK_INLINE bool rk_team_leader(const struct rk_call *call)
{
    return rk_item() == 0;
}

RK_INLINE void rk_team_sync(void)
{
    work_group_barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
}

/* One round of RK_FOR_EMIT: this work-item's slot, or -1. */
RK_INLINE int rk_team_next_slot(const struct rk_call *call, bool emits, int *count)
{
    int slot = *count;
    call->team_words[rk_item()] = emits;
    rk_team_sync();
    for (int item = 0; item < RK_GROUP_SIZE; item++) {
        slot += item < rk_item() && call->team_words[item];
        *count += (int)call->team_words[item];
    }
    rk_team_sync();
    return emits && slot < (int)call->max_outputs ? slot : -1;
}

#define RK_STRIP 1
#define RK_IMPL_BLOCK_FIRST(n) 0
#define RK_IMPL_THEN /* the barrier stays, as a reduction's words may still be read */
#define RK_IMPL_WRITER \
    (sizeof *rk_kind_ == RK_KIND_LANE || RK_IMPL_WHERE != RK_IN_HANDLER || rk_team_leader(rk_call_))

#define RK_FOLD_SUM(a, b) ((a) + (b))
#define RK_FOLD_MIN RK_MIN
#define RK_FOLD_MAX RK_MAX

/* Only the leader keeps what a sum started from. */
#define RK_FOLD_SUM_BEGIN(value) ((value) = rk_team_leader(rk_call_) ? (value) : 0)
#define RK_FOLD_MIN_BEGIN(value) (void)0
#define RK_FOLD_MAX_BEGIN(value) (void)0

/* clang-format off */

/* Every work-item folds all the parts, in one order. Adding 0 takes the address space off a type. */
#define RK_IMPL_FOLD(value, fold)                                                                  \
    ({                                                                                             \
        __local __typeof__((value) + 0) *rk_parts_ = (__local void *)rk_call_->team_words;         \
        rk_parts_[rk_item()] = (value);                                                            \
        rk_team_sync();                                                                            \
        (value) = rk_parts_[0];                                                                    \
        for (int rk_item_ = 1; rk_item_ < RK_GROUP_SIZE; rk_item_++)                               \
            (value) = fold(value, rk_parts_[rk_item_]);                                            \
    })

/* `end` has to be a barrier for the whole team. */
#define RK_IMPL_CONSTRUCT(where, begin, end)                                                       \
    RK_IMPL_INSIDE(where)                                                                          \
    for (bool rk_pending_ = (rk_team_sync(), begin, true); rk_pending_; end, rk_pending_ = false)

#define RK_IMPL_MY_SHARE(i, n)                                                                     \
    for (int rk_size_ = (int)(n), i = rk_item(); i < rk_size_; i += RK_GROUP_SIZE)

#define RK_IMPL_FOR(i, n) RK_IMPL_CONSTRUCT(RK_IN_LOOP, (void)0, rk_team_sync()) RK_IMPL_MY_SHARE(i, n)

#define RK_IMPL_ONCE                                                                               \
    RK_IMPL_CONSTRUCT(RK_IN_ONCE, (void)0, rk_team_sync())                                         \
    for (bool rk_once_ = rk_team_leader(rk_call_); rk_once_; rk_once_ = false)

#define RK_IMPL_REDUCE(i, n, result, operation, fold)                                              \
    RK_IMPL_CONSTRUCT(RK_IN_LOOP, fold##_BEGIN(result), RK_IMPL_FOLD(result, fold))                \
    RK_IMPL_MY_SHARE(i, n)

#define RK_IMPL_EMIT(i, n, condition, slot, count)                                                 \
    RK_IMPL_CONSTRUCT(RK_IN_LOOP, (void)0, rk_team_sync())                                         \
    for (int rk_size_ = (int)(n), rk_first_ = 0; rk_first_ < rk_size_; rk_first_ += RK_GROUP_SIZE) \
        for (int i = rk_first_ + rk_item(),                                                        \
                 slot = rk_team_next_slot(rk_call_, i < rk_size_ && (condition), &(count));        \
             slot >= 0; slot = -1)

#define RK_IMPL_FOR_STRIP(first, n) RK_IMPL_FOR(first, n)
#define RK_IMPL_EACH(j) for (int j = 0; j < RK_STRIP; j++)
/* clang-format on */

#endif
