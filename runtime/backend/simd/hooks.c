/* The handlers that no message calls: attach, detach, and those of a sweep. */
#include "backend/simd/simd.h"
#include "base/clock.h"

static int32_t call_hook(struct rk_simd_node *node, uint32_t event, rk_envelope input, uint32_t row,
                         uint32_t at)
{
    struct rk_shard *shard = &node->node.shard;
    size_t first = (size_t)at * shard->max_outputs;
    void *state = row == RK_NO_ROW ? NULL : rk_table_state(&shard->table, row);
    struct rk_call call;
    rk_shard_begin_call(shard, event, input, shard->tick_time, node->outputs + first, &call);
    for (uint32_t index = 0; index < shard->max_outputs; index++)
        call.outputs[index] = (rk_envelope){ input.key, shard->out_sizes[0], 0 };

    int32_t result = event < RK_CALL_attach ? shard->attach_status : 0;
    if (!result)
        result = node->run_hook(event, shard->params, state,
                                node->out + first * shard->out_sizes[0], &call);
    rk_shard_count_work(shard, call.operations, call.bytes);
    if (state && call.forget)
        rk_table_forget(&shard->table, row, true);
    result = rk_shard_settle(shard, result, call.outputs);
    if (result < 0)
        shard->meter.last_error = 0u - (uint32_t)result;
    return result;
}

void rk_simd_detach(struct rk_simd_node *node)
{
    if (node->owes_detach)
        call_hook(node, RK_CALL_detach, (rk_envelope){ 0 }, RK_NO_ROW, 0);
    node->owes_detach = false;
}

static void attach(struct rk_simd_node *node)
{
    struct rk_shard *shard = &node->node.shard;
    rk_simd_detach(node);
    int32_t result = call_hook(node, RK_CALL_attach, (rk_envelope){ 0 }, RK_NO_ROW, 0);
    shard->attach_status = RK_MIN(result, 0);
    shard->attached = true;
    node->owes_detach = result >= 0;
    rk_simd_halt_at(node, result);
    rk_simd_report(node, 0);
}

/* A lost GPU may have ended the stream at a point that the replay has not reached. */
static void end_stream(struct rk_route *route)
{
    const rk_envelope *last = &route->ring.envelopes[rk_slot(&route->ring, route->tail - 1)];
    if ((last->mark & RK_MARK_KIND) == RK_RECORD_END)
        return;
    rk_ring_append(route, (rk_envelope){ .mark = RK_RECORD_END }, NULL);
    rk_ring_publish(route, 1);
}

/* A sweep holds back the credit for the record that began it, so that whoever waits for that record
 * waits for the sweep. */
static void close_sweep(struct rk_simd_node *node)
{
    struct rk_shard *shard = &node->node.shard;
    shard->ended = shard->sweep == RK_SWEEP_END;
    shard->sweep = RK_SWEEP_NONE;
    rk_simd_report(node, 0);
    for (uint32_t at = 0; shard->ended && at < shard->route_count; at++)
        end_stream(&node->node.routes[at]);
    for (uint32_t at = 0; at < shard->input_count; at++)
        rk_ring_give_back(&node->node.inputs[at]);
}

static bool sweep(struct rk_simd_node *node)
{
    struct rk_shard *shard = &node->node.shard;
    uint32_t left = shard->sweep_end - shard->sweep_row;
    uint32_t count = rk_simd_fit(&node->node, RK_MIN(left, shard->batch_most));
    if (left && !count)
        return false;

    rk_envelope inputs[RK_SIMD_BATCH];
    uint64_t times[RK_SIMD_BATCH], began = rk_cycles();
    for (uint32_t at = 0; at < count; at++) {
        uint32_t row = shard->sweep_row++;
        uint32_t event = rk_shard_sweep_event(shard, row, &inputs[at]);
        times[at] = (uint64_t)shard->tick_time;
        node->results[at] =
            event < RK_CALL_COUNT
                ? call_hook(node, event, inputs[at], shard->table.index ? row : RK_NO_ROW, at)
                : 0;
        if (rk_simd_halt_at(node, node->results[at]))
            count = at + 1;
    }
    rk_simd_scatter(node, &(struct rk_handled){ 0, count, inputs, times, 0, node->out });
    shard->meter.busy_ns += rk_cycles_to_ns(began, rk_cycles(), node->cycle_scale);
    if (count == left && !shard->halted)
        close_sweep(node);
    else
        rk_simd_report(node, 0);
    return true;
}

bool rk_simd_run_hooks(struct rk_simd_node *node)
{
    if (node->node.shard.attached)
        return sweep(node);
    attach(node);
    return true;
}
