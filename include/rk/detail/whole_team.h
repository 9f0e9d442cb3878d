/* A construct whose statement every thread of the team runs, and which shares out its own work. */
#ifndef RK_DETAIL_WHOLE_TEAM_H
#define RK_DETAIL_WHOLE_TEAM_H

#include <rk/actor.h>

#if RK_ON_OPENCL
#define rk_construct_end(call) rk_team_sync()
#define RK_IMPL_WHOLE_TEAM RK_IMPL_CONSTRUCT(RK_IN_LOOP, (void)0, rk_team_sync())
#elif RK_ON_GPU
#define RK_IMPL_WHOLE_TEAM RK_IMPL_CONSTRUCT(RK_IN_LOOP, false, (void)0, rk_construct_end(rk_call_))

/* This block's part of a loop over `count`. */
struct rk_run {
    int first, end;
};

RK_INLINE struct rk_run rk_block_run(const struct rk_call *call, int count)
{
    return { rk_team_first(call, count, call->block), rk_team_first(call, count, call->block + 1) };
}
#else
#define RK_IMPL_WHOLE_TEAM RK_IMPL_INSIDE(RK_IN_LOOP)
#endif

#endif
