/* A worker's calls under RK_CHECK. A finding halts the shard, and the supervisor fails its actor.
 */
#include "device/cpu/loop.h"
#include "engine/cpu/check/checker.h"
#include "engine/cpu/simd.h"

int32_t rk_simd_check_call(struct rk_simd_executor *executor, uint32_t event, void *state,
                           const void *in, void *out, struct rk_call *call)
{
    struct rk_shard_view *view = &executor->base.shard->view;
    const struct rk_invocation invocation = { event, view->params, state, in, call };
    const int32_t result = rk_checker_call(executor->checker, &invocation, out);
    executor->base.finding = rk_checker_finding(executor->checker);
    /* No report follows a detach. The finding stays, so the next call halts the shard. */
    if (executor->base.finding && event != RK_CALL_detach)
        view->halted = RK_HALTED_BY_CHECK;
    return result;
}

struct rk_batch_result rk_simd_check_batch(const struct rk_batch *batch)
{
    const struct rk_shard *shard = (const struct rk_shard *)batch->shard;
    const struct rk_type *type = shard->type;
    struct rk_table *table = &batch->shard->table;
    uint32_t row = RK_NO_ROW, shaped = 0;
    struct rk_batch_tally tally = { .shaped = &shaped };
    struct rk_call call;
    rk_envelope aside;
    rk_batch_begin_call(batch, type, 0, &aside, &call);
    void *state = type->stateless ? NULL : rk_batch_state(table, &call, type->state.size, &row);
    if (!type->stateless && !state)
        return rk_batch_end(batch, type, 0, &tally);

    *batch->results = rk_simd_check_call((struct rk_simd_executor *)shard->executor, batch->port,
                                         state, batch->in, batch->out, &call);
    rk_batch_end_call(batch, type, 0, &call, *batch->results, &tally);
    rk_batch_settle_call(batch, type, row, &call);
    return rk_batch_end(batch, type, 1, &tally);
}
