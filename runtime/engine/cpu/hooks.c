/* The handlers that no message calls: attach, detach, and those of a sweep. */
#include "base/clock.h"
#include "engine/cpu/simd.h"

static int32_t call_hook(struct rk_simd_executor *executor, uint32_t event, rk_envelope input,
                         uint32_t row, uint32_t at)
{
    struct rk_shard_view *view = &executor->base.shard->view;
    size_t first = (size_t)at * view->max_outputs;
    void *state = row == RK_NO_ROW ? NULL : rk_table_state(&view->table, row);
    struct rk_call call;
    rk_shard_begin_call(view, event, input, view->tick_time, executor->outputs + first, &call);
    for (uint32_t index = 0; index < view->max_outputs; index++)
        call.outputs[index] = (rk_envelope){ input.key, view->out_sizes[0], 0 };

    int32_t result = event < RK_CALL_attach ? view->attach_status : 0;
    char *out = executor->out + first * view->out_sizes[0];
    if (!result && (executor->base.shard->type->hooks >> event & 1)) {
        memset(out, 0, rk_zeroed_out_bytes(executor->base.shard->type));
        result = executor->run_hook(event, view->params, state, out, &call);
    }
    rk_shard_count_work(view, call.operations, call.bytes);
    if (state && call.forget)
        rk_table_forget(&view->table, row, true);
    result = rk_shard_settle(view, result, call.outputs);
    if (result < 0) {
        view->meter.last_error = 0u - (uint32_t)result;
        view->meter.failed_hooks++;
    }
    return result;
}

void rk_simd_detach(struct rk_simd_executor *executor)
{
    if (executor->owes_detach)
        call_hook(executor, RK_CALL_detach, (rk_envelope){ 0 }, RK_NO_ROW, 0);
    executor->owes_detach = false;
}

static void attach(struct rk_simd_executor *executor)
{
    struct rk_shard_view *view = &executor->base.shard->view;
    rk_simd_detach(executor);
    int32_t result = call_hook(executor, RK_CALL_attach, (rk_envelope){ 0 }, RK_NO_ROW, 0);
    view->attach_status = RK_MIN(result, 0);
    view->attached = true;
    executor->owes_detach = result >= 0;
    rk_simd_halt_at(executor, result);
    rk_simd_report(executor, 0);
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
static void close_sweep(struct rk_simd_executor *executor)
{
    struct rk_shard_view *view = &executor->base.shard->view;
    view->ended = view->sweep == RK_SWEEP_END;
    view->sweep = RK_SWEEP_NONE;
    rk_simd_report(executor, 0);
    for (uint32_t at = 0; view->ended && at < view->route_count; at++)
        end_stream(&executor->base.shard->routes[at]);
    for (uint32_t at = 0; at < view->input_count; at++)
        rk_ring_give_back(&executor->base.shard->inputs[at]);
}

static bool sweep(struct rk_simd_executor *executor)
{
    struct rk_shard_view *view = &executor->base.shard->view;
    uint32_t left = view->sweep_end - view->sweep_row;
    uint32_t count = rk_simd_fit(executor->base.shard, RK_MIN(left, view->batch_most));
    if (left && !count)
        return false;

    rk_envelope inputs[RK_SIMD_BATCH];
    uint64_t times[RK_SIMD_BATCH], began = rk_cycles();
    for (uint32_t at = 0; at < count; at++) {
        uint32_t row = view->sweep_row++;
        uint32_t event = rk_shard_sweep_event(view, row, &inputs[at]);
        times[at] = (uint64_t)view->tick_time;
        executor->results[at] =
            event < RK_CALL_COUNT
                ? call_hook(executor, event, inputs[at], view->table.index ? row : RK_NO_ROW, at)
                : 0;
        if (rk_simd_halt_at(executor, executor->results[at]))
            count = at + 1;
    }
    rk_simd_scatter(executor, &(struct rk_handled){ 0, count, inputs, times, 0, executor->out });
    view->meter.busy_ns += rk_cycles_to_ns(began, rk_cycles(), executor->cycle_scale);
    if (count == left && !view->halted)
        close_sweep(executor);
    else
        rk_simd_report(executor, 0);
    return true;
}

bool rk_simd_run_hooks(struct rk_simd_executor *executor)
{
    if (executor->base.shard->view.attached)
        return sweep(executor);
    attach(executor);
    return true;
}
