/* The steps at which the blocks of a wide team meet. At each, every block posts tagged words on the
 * board, and thread t of a block waits for the post of block t.
 *
 * A step is rk_step_begin(), a block barrier, rk_step_post(), rk_step_await() and another block
 * barrier. No block begins a step before all have posted the one before, and so have finished
 * reading the one before that. Two sets of posts are therefore enough.
 *
 * Every wait here ends, because a cooperative grid keeps all its blocks running and the blocks of
 * a team take the same steps. */
#ifndef RK_DEVICE_GPU_TEAM_STEPS_CUH
#define RK_DEVICE_GPU_TEAM_STEPS_CUH

#include "../board.h"
#include "sync.cuh"

static_assert((int)RK_MOST_BLOCKS <= (int)RK_LEAST_THREADS, "a thread waits for one block");

/* The number of this block's latest step. Thread 0 writes it outside a step's two barriers, and
 * the others read it only between them. */
RK_INLINE uint32_t &rk_step(void)
{
    __shared__ uint32_t step;
    return step;
}

RK_INLINE uint64_t rk_tagged_word(uint32_t step, uint32_t data)
{
    return (uint64_t)step << 32 | data;
}

RK_INLINE uint32_t rk_step_of(uint64_t word)
{
    return (uint32_t)(word >> 32);
}

/* Relaxed loads are enough, as only this block writes its own posts. */
RK_INLINE uint32_t rk_step_last_posted(const struct rk_team_board *board, uint32_t rank)
{
    uint32_t even = rk_step_of(rk_load_relaxed(&board->posts[0][rank].low));
    uint32_t odd = rk_step_of(rk_load_relaxed(&board->posts[1][rank].low));
    return odd == even + 1 ? odd : even;
}

RK_INLINE void rk_step_begin(void)
{
    if (rk_only(threadIdx.x == 0))
        rk_step()++;
}

/* With `releases`, a block that acquires this post sees all that this block did before the step.
 * Both words are always written, so that none grows old enough for its number to come round. */
RK_INLINE void rk_step_post(struct rk_team_board *board, uint32_t rank, bool releases,
                            uint64_t value)
{
    if (!rk_only(threadIdx.x == 0))
        return;
    const uint32_t step = rk_step();
    struct rk_team_post *post = &board->posts[step % 2][rank];
    if (releases)
        RK_FENCE_FOR_GPU(team_post_release); /* pairs with team_post_acquire */
    rk_store_relaxed(&post->low, rk_tagged_word(step, (uint32_t)value));
    rk_store_relaxed(&post->high, rk_tagged_word(step, (uint32_t)(value >> 32)));
}

/* Returns the first `bytes` of what block threadIdx.x posted, or `otherwise` if there is no such
 * block. Without `acquires` it orders nothing but the value itself. */
template <size_t bytes>
RK_INLINE uint64_t rk_step_await(const struct rk_team_board *board, uint32_t blocks, bool acquires,
                                 uint64_t otherwise)
{
    if (!rk_only(threadIdx.x < blocks))
        return otherwise;
    const uint32_t step = rk_step();
    const struct rk_team_post *post = &board->posts[step % 2][threadIdx.x];
    uint64_t low, high = rk_tagged_word(step, 0);
    do {
        /* The relaxed load comes first, because a load after an acquire has to wait for it. */
        if (bytes > sizeof(uint32_t))
            high = rk_load_relaxed(&post->high);
        /* This pairs with team_post_release. */
        low = acquires ? RK_ACQUIRE(team_post_acquire, &post->low) : rk_load_relaxed(&post->low);
    } while (rk_step_of(low) != step || rk_step_of(high) != step);
    return high << 32 | (uint32_t)low;
}

/* A barrier for all threads of all blocks of the team. */
RK_INLINE void rk_team_sync(const struct rk_call *call)
{
    if (call->blocks > 1)
        rk_step_begin();
    RK_BLOCK_SYNC(team_block_arrived);
    if (call->blocks == 1)
        return;
    rk_step_post(call->board, call->block, true, 0);
    rk_step_await<0>(call->board, call->blocks, true, 0);
    RK_BLOCK_SYNC(team_all_arrived);
}

/* The same with a name, as in sync.cuh. */
#define RK_TEAM_SYNC(name, call) (RK_KEEPS(name) ? rk_team_sync(call) : (void)0)

#endif
