/* Calling a handler in a team of several blocks. The leader, of rank 0, posts an order, and every
 * block runs it. Then the helpers take a last step, for which only the leader waits: what they wait
 * for is the next order, which is tagged with the number of the step after that one.
 *
 * Every thread of a block calls these functions. `call` takes a struct rk_team_order, runs its
 * handler and returns the result. */
#ifndef RK_DEVICE_GPU_WIDE_CUH
#define RK_DEVICE_GPU_WIDE_CUH

#include "team_steps.cuh"

enum : uint32_t { RK_ORDER_DISMISS = UINT32_MAX };

static_assert((int)RK_ORDER_WORDS <= (int)RK_LEAST_THREADS, "a thread carries one word");

/* An order passes through here between its fields, in registers, and a word for each thread. */
RK_INLINE uint32_t *rk_order_on_chip(void)
{
    __shared__ __align__(16) uint32_t words[RK_ORDER_WORDS];
    return words;
}

/* The helpers have finished with the previous order, because the leader awaited their last step. */
RK_INLINE void rk_wide_post_order(struct rk_team_board *board, const struct rk_team_order &order)
{
    if (rk_only(threadIdx.x == 0))
        *(struct rk_team_order *)rk_order_on_chip() = order;
    RK_BLOCK_SYNC(wide_order_prepared);
    if (!rk_only(threadIdx.x < RK_ORDER_WORDS))
        return;
    const uint32_t step = rk_step_last_posted(board, 0), data = rk_order_on_chip()[threadIdx.x];
    /* This releases the input, the state and the envelopes, and pairs with wide_order_acquire. */
    RK_FENCE_FOR_GPU(wide_order_release);
    rk_store_relaxed(&board->order[threadIdx.x], rk_tagged_word(step + 1, data));
    if (rk_only(threadIdx.x == 0))
        rk_step() = step;
}

/* The wait ends because a leader dismisses its helpers before it exits. */
RK_INLINE struct rk_team_order rk_wide_await_order(const struct rk_team_board *board)
{
    if (rk_only(threadIdx.x < RK_ORDER_WORDS)) {
        const uint32_t step = rk_step() + 1;
        uint64_t word;
        do /* This pairs with wide_order_release. */
            word = RK_ACQUIRE(wide_order_acquire, &board->order[threadIdx.x]);
        while (rk_step_of(word) != step);
        rk_order_on_chip()[threadIdx.x] = (uint32_t)word;
    }
    RK_BLOCK_SYNC(wide_order_received);
    return *(const struct rk_team_order *)rk_order_on_chip();
}

/* The leader posts too, to record the step's number, but has nothing to release. */
RK_INLINE void rk_wide_post_done(struct rk_team_board *board, uint32_t rank)
{
    rk_step_begin();
    RK_BLOCK_SYNC(wide_block_done);
    rk_step_post(board, rank, rank > 0, 0);
}

/* For the leader, which needs no barrier before it. It fills in the team's part of `order.call`.
 * After its next barrier every thread of the leader sees what all blocks wrote. */
template <class Call>
RK_INLINE int rk_wide_call(struct rk_team_board *board, uint32_t rank, uint32_t blocks,
                           struct rk_team_order &order, Call call)
{
    order.call.board = board;
    order.call.block = rank;
    order.call.blocks = blocks;
    rk_wide_post_order(board, order);
    const int result = call(order);
    rk_wide_post_done(board, rank);
    if (threadIdx.x != rank)
        rk_step_await<0>(board, blocks, true, 0);
    return result;
}

/* For a helper, whose rk_local() is `local`. Returns when the leader dismisses it. */
template <class Call>
RK_INLINE void rk_wide_help(struct rk_team_board *board, uint32_t rank, uint32_t blocks,
                            void *local, Call call)
{
    if (rk_only(threadIdx.x == 0))
        rk_step() = rk_step_last_posted(board, rank);
    RK_BLOCK_SYNC(wide_helper_started);
    for (bool dismissed = false; !dismissed;) {
        struct rk_team_order order = rk_wide_await_order(board);
        order.call.board = board;
        order.call.block = rank;
        order.call.blocks = blocks;
        order.call.local = local;
        dismissed = order.event == RK_ORDER_DISMISS;
        if (!dismissed)
            call(order);
        rk_wide_post_done(board, rank);
    }
}

/* For the leader, once in each launch. A dismissal takes a step like any other order, or the
 * helpers would take it for the first order of the next launch. */
RK_INLINE void rk_wide_dismiss(struct rk_team_board *board, uint32_t blocks)
{
    if (blocks == 1)
        return;
    struct rk_team_order order = {};
    order.event = RK_ORDER_DISMISS;
    rk_wide_call(board, 0, blocks, order, [](struct rk_team_order &) { return 0; });
}

#endif
