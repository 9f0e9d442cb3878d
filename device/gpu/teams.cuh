/* Running a batch of a team actor, one message after another. The first block of a wide team does
 * all the ring work, and calls in the others for each handler. */
#ifndef RK_DEVICE_GPU_TEAMS_CUH
#define RK_DEVICE_GPU_TEAMS_CUH

#include "lanes.cuh"
#include "save.cuh"
#include "team.cuh"

enum : uint32_t { RK_ORDER_LEAVE = UINT32_MAX };

/* Also the barrier before a handler. Pairs with the first one in rk_help_team(). */
RK_INLINE void rk_post_order(const struct rk_team_order &order)
{
    const struct rk_block_plan *plan = rk_desk.plan;
    if (rk_only(threadIdx.x == 0) && plan->team_blocks > 1)
        plan->board->order = order;
    rk_team_barrier(plan->board, plan->team_blocks);
}

template <class Module> RK_INLINE void rk_help_team(void)
{
    const struct rk_block_plan *plan = rk_desk.plan;
    for (;;) {
        rk_team_barrier(plan->board, plan->team_blocks);
        struct rk_team_order order = plan->board->order;
        if (order.event == RK_ORDER_LEAVE)
            return;
        order.call.block = plan->team_rank;
        order.call.local = rk_chip + plan->local_offset;
        Module::template run<RK_KIND_TEAM, RK_CALLER_HELPER>(
            order.type, order.event, order.params, order.state, order.in, order.out, &order.call);
        rk_team_barrier(plan->board, plan->team_blocks);
    }
}

/* Thread 0. RK_NO_ROW ends the batch: the table is full, the lease is over or the shard halts. */
RK_INLINE uint32_t rk_team_row(const struct rk_launch &launch, const struct rk_job &job,
                               uint32_t at)
{
    struct rk_shard *shard = &job.place->shard;
    rk_desk.fresh = false;
    uint64_t now = rk_desk.team_ns[at] = rk_gpu_now();
    rk_beat(launch, now);
    if (at > rk_desk.first_failed || (at > 0 && now - rk_desk.started >= launch.lease_ns))
        return RK_NO_ROW;
    if (!shard->table.index || job.kind != RK_JOB_MESSAGES)
        return shard->sweep_row + at;
    return rk_table_enter(&shard->table, rk_desk.envelopes[at].key, rk_time_of(at), &rk_desk.fresh);
}

/* Thread 0, after a handler. */
RK_INLINE void rk_time_team(struct rk_shard *shard, uint32_t at, const struct rk_call &call)
{
    uint64_t began = rk_desk.team_ns[at], now = rk_gpu_now();
    rk_desk.team_ns[at] = now - began;
    rk_shard_count_work(shard, call.operations, call.bytes);
    if (rk_message_is_traced(at))
        rk_note_span(shard, rk_desk.extras[RK_EXTRA_SENT][at], began, now - began,
                     call.reduce_began ? now - call.reduce_began : 0);
}

/* Returns how many records it dealt with; 0 means that the first found the table full. */
template <class Module>
RK_INLINE uint32_t rk_run_team(const struct rk_launch &launch, const struct rk_job &job,
                               uint32_t count)
{
    struct rk_shard *shard = &job.place->shard;
    bool keyed = shard->table.index && job.kind != RK_JOB_ATTACH;
    uint32_t at = 0;
#pragma unroll 1
    for (; at < count; at++) {
        struct rk_team_order order;
        order.event = rk_desk.events[at];
        if (order.event >= RK_CALL_COUNT)
            continue;
        if (rk_only(threadIdx.x == 0))
            rk_desk.team.row = rk_team_row(launch, job, at);
        __syncthreads();
        if (rk_desk.team.row == RK_NO_ROW)
            break;

        order.type = shard->type;
        order.params = shard->params;
        order.state = keyed ? rk_table_state(&shard->table, rk_desk.team.row) : NULL;
        order.in = rk_staged_in(job, at);
        order.out = rk_staged_out(job, at * shard->max_outputs);
        rk_shard_begin_call(shard, order.event, rk_desk.envelopes[at], rk_time_of(at),
                            rk_staged_outputs(job, at), &order.call);
        order.call.board = rk_desk.plan->board;
        order.call.local = rk_chip + job.place->local_offset;
        if (!shard->scratch)
            order.call.scratch = rk_chip + job.place->scratch_offset;
        rk_default_outputs(job, at, threadIdx.x, blockDim.x);
        if (rk_desk.fresh)
            rk_zero_state(order.state, shard->table.state_size, threadIdx.x, blockDim.x);

        int result = order.event == RK_CALL_attach ? 0 : shard->attach_status;
        if (!result) {
            rk_post_order(order);
            result = Module::template run<RK_KIND_TEAM, RK_CALLER_JOB>(
                order.type, order.event, order.params, order.state, order.in, order.out,
                &order.call);
            rk_team_barrier(rk_desk.plan->board, rk_desk.plan->team_blocks);
        } else {
            __syncthreads();
        }
        if (rk_only(threadIdx.x == 0)) {
            rk_desk.results[at] = rk_shard_settle(shard, result, rk_staged_outputs(job, at));
            if (rk_desk.results[at] < 0 && shard->halts)
                rk_desk.first_failed = at;
            if (keyed && rk_shard_call_changes_row(shard, order.event))
                rk_table_note_change(&shard->table, rk_desk.team.row);
            if (keyed && order.call.forget)
                rk_table_forget(&shard->table, rk_desk.team.row, job.kind == RK_JOB_SWEEP);
            rk_time_team(shard, at, order.call);
        }
    }
    __syncthreads();
    return min(at, rk_desk.first_failed + 1);
}

#endif
