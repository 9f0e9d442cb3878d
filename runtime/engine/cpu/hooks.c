/* Control records, and the handlers that no message calls: attach, detach and those of a sweep. */
#include "base/clock.h"
#include "engine/cpu/in_hand.h"

/* Returns the row's state, or NULL. */
static void *begin_hook(const struct rk_simd_executor *executor, uint32_t event, rk_envelope input,
                        uint32_t row, uint32_t at, struct rk_call *call)
{
    const struct rk_shard_view *view = &executor->base.shard->view;
    void *state = row == RK_NO_ROW ? NULL : rk_table_state(&view->table, row);
    rk_shard_begin_call(view, event, input, rk_sweep_time(view),
                        executor->outputs + (size_t)at * view->max_outputs, call);
    call->time_flags = state ? rk_time_flags(view->hooks, 0, 0) : 0;
    return state;
}

/* A hook of a sweep fails without a call while attach has failed. */
static int32_t result_without_call(const struct rk_shard_view *view, uint32_t event)
{
    return event < RK_CALL_attach ? view->attach_status : 0;
}

static bool reaches_handler(const struct rk_shard_view *view, uint32_t event)
{
    return event < RK_CALL_COUNT && !result_without_call(view, event) &&
           rk_shard_has(view, (int)event);
}

/* Keeps the jobs of slow hooks short, or the device would seem silent. */
static void adapt_hook_limit(struct rk_simd_executor *executor, uint32_t calls, int64_t ns)
{
    if (ns > 2 * RK_JOB_NS)
        executor->hook_limit = (uint32_t)RK_MAX(1, (int64_t)calls * RK_JOB_NS / ns);
    else if (calls * 2 > executor->hook_limit)
        executor->hook_limit = RK_MIN(2 * calls, executor->base.shard->view.batch_most);
}

/* Has the device run the hooks, for call_hook() to take their results. False if it is lost. */
static bool offload_hooks(struct rk_simd_executor *executor, const uint32_t *events,
                          const rk_envelope *inputs, const uint32_t *rows, uint32_t count)
{
    uint32_t calls = 0;
    executor->offload->begin_hooks(executor, count);
    for (uint32_t at = 0; at < count; at++)
        if (reaches_handler(&executor->base.shard->view, events[at])) {
            struct rk_call call;
            const void *state = begin_hook(executor, events[at], inputs[at], rows[at], at, &call);
            executor->offload->add_hook(executor, events[at], state, &call);
            calls++;
        }
    if (!calls)
        return true;
    const int64_t began = rk_now_ns();
    executor->offload->start_hooks(executor);
    executor->job = rk_offload_await(executor);
    adapt_hook_limit(executor, calls, rk_now_ns() - began);
    executor->base.unfinished = (struct rk_unfinished){ .steps = executor->job == RK_JOB_LOST };
    return executor->job != RK_JOB_LOST;
}

static int32_t call_hook(struct rk_simd_executor *executor, uint32_t event, rk_envelope input,
                         uint32_t row, uint32_t at)
{
    struct rk_shard_view *view = &executor->base.shard->view;
    struct rk_call call;
    void *state = begin_hook(executor, event, input, row, at, &call);
    for (uint32_t index = 0; index < view->max_outputs; index++)
        call.outputs[index] = (rk_envelope){ input.key, view->out_sizes[0], 0 };

    int32_t result = result_without_call(view, event);
    char *out = executor->out + (size_t)at * view->max_outputs * view->out_sizes[0];
    if (reaches_handler(view, event) && executor->offload) {
        result = executor->offload->take_hook(executor, state, out, &call);
    } else if (reaches_handler(view, event)) {
        memset(out, 0, rk_zeroed_out_bytes(executor->base.shard->type));
        executor->hook_input = input;
        rk_simd_take_in_hand(executor, state ? &executor->hook_input : NULL, 1);
        result = executor->checker ? rk_simd_check_call(executor, event, state, NULL, out, &call)
                                   : executor->run_hook(event, view->params, state, out, &call);
        rk_simd_put_down(executor);
    }
    rk_shard_count_work(view, call.operations, call.bytes);
    if (state)
        result = rk_settle_timer(view, row, event, &call, result);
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

/* The device has a copy of the params, which the kernel must not be reading when it changes. */
static bool offload_attach(struct rk_simd_executor *executor)
{
    rk_worker_finish_jobs(executor->worker);
    if (executor->offload->upload_params(executor))
        executor->job = RK_JOB_LOST;
    return !executor->job && offload_hooks(executor, &(uint32_t){ RK_CALL_attach },
                                           &(rk_envelope){ 0 }, &(uint32_t){ RK_NO_ROW }, 1);
}

static void attach(struct rk_simd_executor *executor)
{
    struct rk_shard_view *view = &executor->base.shard->view;
    rk_simd_detach(executor);
    if (executor->offload && !offload_attach(executor))
        return;
    int32_t result = call_hook(executor, RK_CALL_attach, (rk_envelope){ 0 }, RK_NO_ROW, 0);
    view->attach_status = RK_MIN(result, 0);
    view->attached = true;
    executor->owes_detach = result >= 0 && !executor->offload;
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
void rk_simd_apply_control(struct rk_simd_executor *executor, struct rk_input *input,
                           rk_envelope record)
{
    struct rk_shard *shard = executor->base.shard;
    if ((record.mark & RK_MARK_KIND) == RK_RECORD_PARAMS) {
        rk_simd_detach(executor);
        memcpy(shard->view.params, input->mailbox, shard->view.params_size);
    }
    rk_shard_apply_control(&shard->view, shard->inputs, shard->routes, input, record);
    if (!shard->view.sweep)
        rk_ring_give_back(input);
}

static void close_sweep_part(struct rk_shard *shard, uint32_t part)
{
    const struct rk_shard_view *view = &shard->view;
    for (struct rk_route *route = shard->routes; route < shard->routes + view->route_count; route++)
        if (part == RK_SWEEP_END) {
            end_stream(route);
        } else if (part == RK_SWEEP_WATERMARK && rk_route_takes_watermark(route)) {
            rk_ring_append(route, rk_clock_record(view), NULL);
            rk_ring_publish(route, 1);
        }
    for (uint32_t at = 0; !view->sweep && at < view->input_count; at++)
        rk_ring_give_back(&shard->inputs[at]);
}

static bool sweep(struct rk_simd_executor *executor)
{
    struct rk_shard_view *view = &executor->base.shard->view;
    if (executor->hook_limit_part != rk_sweep_part(view)) { /* another hook may be far slower */
        executor->hook_limit_part = rk_sweep_part(view);
        executor->hook_limit = 1;
    }
    const uint32_t room = rk_simd_fit(executor->base.shard,
                                      executor->offload ? executor->hook_limit : view->batch_most);
    if (!room && rk_sweep_needs_room(view))
        return false;

    rk_envelope inputs[RK_SIMD_BATCH];
    uint32_t events[RK_SIMD_BATCH], rows[RK_SIMD_BATCH], count = 0;
    uint64_t times[RK_SIMD_BATCH], began = rk_cycles();
    const uint32_t planned = rk_sweep_plan(view, room, executor->rows);
    for (uint32_t at = 0; at < planned; at++) {
        const uint32_t row = rk_sweep_row(view, executor->rows, at);
        events[at] = rk_sweep_event(view, row, &inputs[at]);
        rows[at] = view->table.index ? row : RK_NO_ROW;
        times[at] = (uint64_t)rk_sweep_time(view);
    }
    const bool may_run =
        !executor->offload || offload_hooks(executor, events, inputs, rows, planned);
    for (; may_run && count < planned && !view->halted; count++) {
        executor->results[count] =
            events[count] < RK_CALL_COUNT
                ? call_hook(executor, events[count], inputs[count], rows[count], count)
                : 0;
        rk_simd_halt_at(executor, executor->results[count]);
    }
    for (uint32_t at = count; at < planned; at++) /* these timers have not fired after all */
        if (events[at] == RK_CALL_timer)
            *rk_row_timer(&view->table, rows[at]) = view->firing_time;
    rk_simd_scatter(executor, &(struct rk_handled){ 0, count, inputs, times, 0, executor->out });
    const uint32_t finished = rk_sweep_advance(view, executor->rows, planned, count);
    view->meter.busy_ns += rk_cycles_to_ns(began, rk_cycles(), executor->cycle_scale);
    rk_simd_report(executor, 0);
    if (finished)
        close_sweep_part(executor->base.shard, finished);
    return true;
}

bool rk_simd_run_hooks(struct rk_simd_executor *executor)
{
    if (executor->base.shard->view.attached)
        return sweep(executor);
    attach(executor);
    return true;
}
