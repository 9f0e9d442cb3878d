/* One batch of messages on a SIMD worker. This is the hot path. */
#include "base/clock.h"
#include "engine/cpu/in_hand.h"
#include "engine/cpu/in_place.h"

enum { BATCH_NS = 25000, CACHED_TABLE_BYTES = 128 << 10, WORTH_PREFETCHING = 4 };

void rk_simd_report(struct rk_simd_executor *executor, uint32_t input_depth)
{
    struct rk_shard_view *view = &executor->base.shard->view;
    const struct rk_route *route = executor->base.shard->routes;
    uint64_t words[RK_REPORT_WORDS];
    view->meter.batches++;
    rk_shard_compose_report(
        view, input_depth, view->route_count ? rk_records_between(route->consumed, route->tail) : 0,
        words);
#pragma GCC unroll 16
    for (int at = 0; at < RK_REPORT_USUAL_WORDS; at++)
        rk_store_relaxed(&view->report->words[at], words[at]); /* the checksum ties them */
    if (RK_UNLIKELY(view->meter.dropped | view->meter.operations | view->meter.work_bytes |
                    view->meter.failed_hooks | view->meter.late))
#pragma GCC unroll 16
        for (int at = RK_REPORT_USUAL_WORDS; at < RK_REPORT_WORDS; at++)
            rk_store_relaxed(&view->report->words[at], words[at]); /* each stands alone */
    if (RK_UNLIKELY(view->halted))
        rk_waiter_wake(executor->worker->simd->setup->supervisor);
}

bool rk_simd_halt_at(struct rk_simd_executor *executor, int32_t result)
{
    struct rk_shard_view *view = &executor->base.shard->view;
    if (result < 0 && view->halts && !view->halted)
        view->halted = 0u - (uint32_t)result;
    return view->halted;
}

static inline void record_time(struct rk_shard_view *view, uint64_t ns, uint32_t messages)
{
    uint64_t *bucket = &view->report->buckets[rk_meter_time(&view->meter, ns, messages)];
    rk_store_relaxed(bucket, rk_load_relaxed(bucket) + messages); /* we are its only writer */
}

/* Messages share their batch's time equally. When a batch overruns, one of them is charged with
 * all of the excess, or a stall would vanish in the average. */
RK_INLINE void time_batch(struct rk_simd_executor *executor, uint64_t ns, uint32_t count,
                          uint32_t processed, uint64_t batch_ns)
{
    struct rk_shard_view *view = &executor->base.shard->view;
    view->meter.busy_ns += ns;
    if (RK_UNLIKELY(ns > 2 * batch_ns)) {
        uint64_t usual = RK_MIN(executor->message_ns, ns / count);
        if (processed > 1)
            record_time(view, usual, processed - 1);
        if (processed)
            record_time(view, ns - usual * (count - 1), 1);
        executor->message_ns = ns / count;
        executor->batch_limit = (uint32_t)RK_MAX(1, batch_ns / executor->message_ns);
        return;
    }
    executor->message_ns = count == 1 ? ns : (uint32_t)ns / count;
    if (RK_LIKELY(processed))
        record_time(view, executor->message_ns, processed);
    if (RK_LIKELY(processed == count))
        view->meter.total_ns += ns - executor->message_ns * count;
    if (count == executor->batch_limit && ns < batch_ns)
        executor->batch_limit = RK_MIN(2 * count, view->batch_most);
}

static inline void finish(struct rk_simd_executor *executor, struct rk_input *input, uint32_t count,
                          uint32_t last_mark, uint32_t left_waiting)
{
    input->next += count;
    if (RK_UNLIKELY(last_mark & RK_MARK_TURN))
        rk_pass_turn(input);
    rk_simd_report(executor, left_waiting);
    rk_ring_give_back(input);
}

static inline bool has_expired(const struct rk_input *input, uint32_t at, int64_t *now)
{
    if (!*now)
        *now = rk_now_ns();
    return *now > (int64_t)*rk_extra_at(&input->ring, RK_EXTRA_DEADLINE, input->next + at);
}

/* Counts the run of messages that go to the handler, and ORs their marks together. */
static inline uint32_t scan(struct rk_input *input, const rk_envelope *inputs, uint32_t most,
                            int64_t now, uint32_t *marks, bool *may_be_short)
{
    const uint32_t cuts = input->turn_step ? RK_MARK_TURN : 0;
    const uint32_t lap = rk_lap_stamp(&input->ring, input->next);
    uint32_t count = 0, all = 0, shortfall = 0, mark;
    for (uint32_t alike;
         count < most && (alike = rk_ring_alike(input, inputs + count, count, &mark));
         count += alike) {
        if (RK_UNLIKELY(mark & (RK_MARK_KIND | RK_HAS(RK_EXTRA_DEADLINE) | cuts))) { /* in no run */
            if ((mark & RK_MARK_KIND) ||
                ((mark & RK_HAS(RK_EXTRA_DEADLINE)) && has_expired(input, count, &now)))
                break;
            most = mark & cuts ? count + 1 : most;
        }
        all |= mark;
        shortfall |= inputs[count].length ^ input->ring.stride;
        /* Messages that were sent singly mostly have the same mark, which needs no second test. */
        if ((mark & ~RK_MARK_ORIGIN) == lap)
            for (; count + 1 < most && rk_ring_mark(inputs + count + 1) == mark; count++)
                shortfall |= inputs[count + 1].length ^ input->ring.stride;
    }
    *marks = all & ~RK_MARK_STAMP;
    *may_be_short = shortfall | (all & RK_MARK_RUN_HAS_SHORT);
    return RK_MIN(count, most);
}

/* Zeroes the rest of each short message, in the slot that the worker owns until it gives it back.
 */
static __attribute__((noinline)) void pad_inputs(const struct rk_simd_executor *executor,
                                                 const struct rk_input *input,
                                                 const rk_envelope *inputs, uint32_t count)
{
    const uint32_t size = input->ring.stride;
    for (uint32_t at = 0; !executor->base.shard->type->traits.reads_only_length && at < count; at++)
        if (inputs[at].length < size)
            memset(rk_payload(&input->ring, input->next + at) + inputs[at].length, 0,
                   size - inputs[at].length);
}

/* A lookup is two dependent misses. Start each for the whole batch before any is needed. */
static void guess_rows(const struct rk_table *table, const rk_envelope *inputs, uint32_t count,
                       uint32_t *rows)
{
    const struct rk_table own = *table;
    for (uint32_t at = 0; at < count; at++) {
        rows[at] = rk_table_tag(inputs[at].key);
        __builtin_prefetch(&own.index[rows[at] & own.index_mask]);
    }
    for (uint32_t at = 0; at < count; at++) {
        rows[at] = rk_table_guess(&own, rows[at]);
        __builtin_prefetch(rk_table_row(&own, rows[at]));
        __builtin_prefetch(rk_table_state(&own, rows[at]));
    }
}

/* For a table that evicts. A key that a handler has forgotten still has its row. */
static __attribute__((noinline)) void stamp_rows(struct rk_shard_view *view,
                                                 const rk_envelope *inputs, uint32_t count)
{
    for (uint32_t at = 0; at < count; at++)
        rk_row_note_use(&view->table, rk_table_find(&view->table, inputs[at].key),
                        view->next_stamp++);
}

/* Returns how many of the messages from `first` on have failed. Those after one that halts the
 * shard have run too, but stay in their ring. */
static uint32_t settle(struct rk_simd_executor *executor, const struct rk_input *input,
                       const rk_envelope *inputs, uint32_t first, uint32_t *count)
{
    struct rk_shard_view *view = &executor->base.shard->view;
    uint32_t failed = 0;
    for (uint32_t at = first; at < *count; at++) {
        int32_t result = executor->results[at] = rk_shard_settle(
            view, executor->results[at], executor->outputs + at * view->max_outputs);
        if (RK_LIKELY(result >= 0))
            continue;
        view->meter.last_error = 0u - (uint32_t)result;
        failed++;
        rk_shard_post_dead_letter(executor->base.shard, input, at, inputs[at], result);
        if (rk_simd_halt_at(executor, result))
            *count = at + 1;
    }
    return failed;
}

/* Deals with a front record that no handler sees. `table_full` says that it was meant for one. */
static __attribute__((noinline)) bool skip_front(struct rk_simd_executor *executor,
                                                 struct rk_input *input, rk_envelope record,
                                                 bool table_full)
{
    struct rk_shard_view *view = &executor->base.shard->view;
    if ((record.mark & RK_MARK_KIND) >= RK_RECORD_END) {
        rk_simd_apply_control(executor, input, record);
        return true;
    }
    if (!rk_simd_fit(executor->base.shard, 1))
        return false;

    /* Only its deadline brings a message here otherwise. A client may have changed that since. */
    int64_t now = executor->fixed_now;
    bool expired = (record.mark & RK_HAS(RK_EXTRA_DEADLINE)) &&
                   (!(table_full || view->attach_status) || has_expired(input, 0, &now));
    const rk_envelope as_sent = record;
    uint32_t event = table_full
                         ? rk_shard_turn_away(view, &record, executor->results)
                         : rk_shard_admit(view, input->port, record, expired, executor->results);
    if (table_full && event == RK_SKIP_UNCOUNTED) {
        rk_shard_make_room(view);
        if (view->halted)
            rk_simd_report(executor, 1);
        return true;
    }
    if (event != RK_SKIP_UNCOUNTED)
        rk_shard_post_dead_letter(executor->base.shard, input, 0, as_sent, executor->results[0]);
    if (event == RK_SKIP_DROPPED)
        rk_shard_count_drops(view, 1, executor->results[0]);
    if (event == RK_SKIP_FAILED) {
        view->meter.failed++;
        view->meter.last_error = 0u - (uint32_t)executor->results[0];
    }
    rk_simd_scatter(executor,
                    &(struct rk_handled){ 0, 1, &record, rk_extra_at(&input->ring, 0, input->next),
                                          input->ring.mask + 1, executor->out });
    finish(executor, input, 1, record.mark, 0);
    return true;
}

/* The first message from `at` on that is traced, or `count`. */
static uint32_t next_traced(const rk_envelope *inputs, const uint64_t *sent, uint32_t at,
                            uint32_t count)
{
    while (at < count && !((inputs[at].mark & RK_HAS(RK_EXTRA_SENT)) && rk_is_traced(sent[at])))
        at++;
    return at;
}

/* For the first `count` messages of the batch. */
static void write_spans(const struct rk_simd_executor *executor, const struct rk_input *input,
                        const struct rk_batch *batch, uint32_t count, uint64_t began, uint64_t ns)
{
    struct rk_shard_view *view = batch->shard;
    const uint64_t *sent = rk_extra_at(&input->ring, RK_EXTRA_SENT, input->next);
    for (uint32_t at = 0; (at = next_traced(batch->inputs, sent, at, count)) < count; at++)
        rk_span_write(&view->meter.spans, &view->report->spans, sent[at], began, ns,
                      executor->reduce_ns, 0);
}

static __attribute__((noinline)) struct rk_batch_result
run_sampled(struct rk_simd_executor *executor, const struct rk_input *input,
            const struct rk_batch *batch)
{
    const uint64_t *sent = rk_extra_at(&input->ring, RK_EXTRA_SENT, input->next);
    if (next_traced(batch->inputs, sent, 0, batch->count) == batch->count)
        return executor->run_batch(batch);
    executor->reduce_ns = 0;
    uint64_t began = (uint64_t)rk_now_ns();
    struct rk_batch_result result = executor->run_batch(batch);
    write_spans(executor, input, batch, result.count, began, (uint64_t)rk_now_ns() - began);
    return result;
}

/* After the handlers: routes their outputs, counts them and gives their slots back. */
static inline __attribute__((always_inline)) void
close_batch(struct rk_simd_executor *executor, struct rk_input *input, const struct rk_batch *batch,
            struct rk_batch_result result, uint32_t marks, uint32_t waiting, bool in_place,
            uint64_t began, uint64_t batch_ns)
{
    struct rk_shard_view *view = &executor->base.shard->view;
    const struct rk_route *route = executor->base.shard->routes;
    const rk_envelope *inputs = batch->inputs;
    uint32_t count = result.count, failed = 0;
    if (RK_UNLIKELY(rk_shard_evicts(view)))
        stamp_rows(view, inputs, count);
    struct rk_written written = { input, inputs, result.is_plain ? NULL : executor->outputs, count,
                                  marks };
    uint32_t stamped = in_place ? rk_stamp_in_place(executor, &written) : 0;
    if (RK_LIKELY(stamped == count)) {
        rk_ring_publish(route, count);
    } else {
        for (uint32_t at = stamped; result.is_plain && at < count; at++)
            executor->outputs[at] = rk_written_output(&written, at, view->out_sizes[0]);
        failed = settle(executor, input, inputs, stamped, &count);
        rk_simd_scatter(executor, &(struct rk_handled){ stamped, count, inputs,
                                                        rk_extra_at(&input->ring, 0, input->next),
                                                        input->ring.mask + 1, batch->out });
    }
    view->meter.failed += failed;
    view->meter.processed += count - failed;
    time_batch(executor, rk_cycles_to_ns(began, rk_cycles(), executor->cycle_scale), count,
               count - failed, batch_ns);
    finish(executor, input, count, inputs[count - 1].mark, waiting - count);
}

static __attribute__((noinline)) bool start_job(struct rk_simd_executor *executor)
{
    const struct rk_open_batch *open = &executor->open;
    const uint32_t count = executor->offload->start_batch(executor, &open->batch);
    if (!count)
        return skip_front(executor, open->input, *open->batch.inputs, true);
    executor->base.unfinished =
        (struct rk_unfinished){ (uint32_t)(open->input - executor->base.shard->inputs), count };
    executor->job = RK_JOB_RUNNING;
    executor->worker->jobs++;
    return true;
}

static __attribute__((noinline)) bool take_job(struct rk_simd_executor *executor)
{
    const struct rk_open_batch *open = &executor->open;
    if (executor->job == RK_JOB_LOST ||
        (executor->job = executor->offload->poll(executor)) == RK_JOB_RUNNING)
        return false;
    executor->worker->jobs--;
    if (executor->job == RK_JOB_LOST)
        return false;
    executor->base.unfinished.steps = 0;
    const struct rk_batch_result result = executor->offload->take_batch(executor, &open->batch);
    if (!result.count) /* start_job() begins no empty one */
        __builtin_unreachable();
    if (open->marks & RK_HAS(RK_EXTRA_SENT)) {
        const uint64_t ns = rk_cycles_to_ns(open->began, rk_cycles(), executor->cycle_scale);
        write_spans(executor, open->input, &open->batch, result.count, (uint64_t)rk_now_ns() - ns,
                    ns);
    }
    close_batch(executor, open->input, &open->batch, result, open->marks, open->waiting,
                open->in_place, open->began, RK_JOB_NS);
    return true;
}

/* Long batches end where runs do; see rk_longest_run(). */
static inline uint32_t batch_limit_at(const struct rk_simd_executor *executor, uint64_t position)
{
    return executor->batch_limit == RK_SIMD_BATCH ? RK_SIMD_BATCH - position % RK_LONGEST_RUN
                                                  : executor->batch_limit;
}

/* `is_lone` is a constant. It leaves no loop and few branches between a request and its reply. */
static inline __attribute__((always_inline)) bool run_batch(struct rk_simd_executor *executor,
                                                            struct rk_input *input,
                                                            const rk_envelope *inputs,
                                                            uint32_t most, bool is_lone)
{
    struct rk_shard_view *view = &executor->base.shard->view;
    const struct rk_route *route = executor->base.shard->routes;
    uint64_t began = rk_cycles();
    uint32_t marks = rk_bare_mark(inputs), waiting = 1;
    bool may_be_short = false;
    if (!is_lone) {
        most = RK_MIN(most, batch_limit_at(executor, input->next));
        waiting = scan(input, inputs, most, executor->fixed_now, &marks, &may_be_short);
    }
    if (RK_UNLIKELY(!waiting || view->attach_status))
        return skip_front(executor, input, *inputs, false);

    struct rk_batch batch = { .shard = view,
                              .port = input->port,
                              .count = rk_simd_fit(executor->base.shard, waiting),
                              .in = rk_payload(&input->ring, input->next),
                              .inputs = inputs,
                              .times = rk_extra_at(&input->ring, RK_EXTRA_TIME, input->next),
                              .late_before = rk_late_before(view, input),
                              .out = executor->out,
                              .outputs = executor->outputs,
                              .results = executor->results,
                              .reduce_ns = &executor->reduce_ns };
    if (RK_UNLIKELY(!batch.count))
        return false;
    batch.count = is_lone ? 1 : batch.count;
    if (RK_UNLIKELY(may_be_short))
        pad_inputs(executor, input, inputs, batch.count);
    const bool in_place =
        RK_LIKELY(executor->direct) ||
        (executor->replies_directly && rk_are_all_for(route, inputs, batch.count));
    if (in_place) {
        if (!is_lone)
            batch.count = RK_MIN(batch.count, rk_slots_to_wrap(&route->ring, route->tail));
        batch.out = rk_payload(&route->ring, route->tail);
        if (batch.count > 1)
            rk_ring_claim_slots(route, batch.count, view->table.index);
        else
            rk_ring_claim_lines(&route->ring, route->tail);
        if (RK_UNLIKELY(marks & RK_HAS(RK_EXTRA_SENT)))
            rk_impl_prefetch_to_write(rk_extra_at(&route->ring, RK_EXTRA_SENT, route->tail));
    }
    if (RK_UNLIKELY(executor->offload)) {
        executor->open = (struct rk_open_batch){ batch, input, began, marks, waiting, in_place };
        return start_job(executor);
    }
    if (batch.count >= WORTH_PREFETCHING &&
        view->table.used * view->table.row_size > CACHED_TABLE_BYTES) {
        guess_rows(&view->table, inputs, batch.count, executor->rows);
        batch.rows = executor->rows;
    }

    rk_simd_take_in_hand(executor, inputs, batch.count);
    struct rk_batch_result result = RK_UNLIKELY(marks & RK_HAS(RK_EXTRA_SENT))
                                        ? run_sampled(executor, input, &batch)
                                        : executor->run_batch(&batch);
    rk_simd_put_down(executor);
    if (RK_UNLIKELY(!result.count))
        return skip_front(executor, input, *inputs, true);
    result.count = is_lone ? 1 : result.count;
    close_batch(executor, input, &batch, result, marks, waiting, in_place, began, BATCH_NS);
    if (waiting > 1 && result.count == waiting && waiting < most)
        rk_distance_note(&executor->distance, input, began, executor->cycle_scale);
    return true;
}

/* Copies the envelopes that have come, as far as they are sound; see device/untrusted.h. */
static uint32_t copy_sound_envelopes(struct rk_simd_executor *executor, struct rk_input *input,
                                     const rk_envelope *slots)
{
    const uint32_t most = RK_MIN(rk_ring_visible(input), executor->batch_limit);
    const uint32_t stamp = rk_lap_stamp(&input->ring, input->next);
    uint32_t count = 0;
    for (; count < most && !(input->expected & RK_EXPECT_NOTHING); count++) {
        const rk_envelope record = rk_ring_copy_envelope(slots + count);
        if ((record.mark & RK_MARK_STAMP) != stamp || !rk_record_is_sound(input, record))
            break;
        executor->checked[count] = record;
    }
    if (!count) /* the caller has seen the first one's stamp */
        rk_input_refuse(input);
    return count;
}

static __attribute__((noinline)) bool
run_any_batch(struct rk_simd_executor *executor, struct rk_input *input, const rk_envelope *front)
{
    const uint32_t most =
        input->is_untrusted ? copy_sound_envelopes(executor, input, front) : rk_ring_visible(input);
    return most &&
           run_batch(executor, input, input->is_untrusted ? executor->checked : front, most, false);
}

/* A whole message that begins no run, and that scan() would have nothing to decide about. */
static inline bool is_ordinary(const struct rk_input *input, const rk_envelope *front)
{
    return !(front->mark & ~(uint32_t)(RK_MARK_LAP | RK_MARK_INHERITED | RK_MARK_ANSWER)) &&
           front->length == input->ring.stride;
}

static __attribute__((noinline)) bool run_lone(struct rk_simd_executor *executor,
                                               struct rk_input *input, const rk_envelope *front)
{
    return run_batch(executor, input, front, 1, true);
}

static __attribute__((noinline)) bool run_many(struct rk_simd_executor *executor,
                                               struct rk_input *input, const rk_envelope *front)
{
    return run_batch(executor, input, front, rk_ring_visible(input), false);
}

bool rk_simd_step(struct rk_simd_executor *executor)
{
    const struct rk_shard_view *view = &executor->base.shard->view;
    if (RK_UNLIKELY(executor->job))
        return take_job(executor);
    if (RK_UNLIKELY(view->ended || view->halted))
        return false;
    if (RK_UNLIKELY(view->sweep || !view->attached))
        return rk_simd_run_hooks(executor);
    for (uint32_t left = view->input_count; left; left--) {
        struct rk_input *input = &executor->base.shard->inputs[executor->next_input];
        executor->next_input =
            executor->next_input + 1 < view->input_count ? executor->next_input + 1 : 0;
        if (input->waits_turn || rk_distance_rests(&executor->distance, input))
            continue;
        const rk_envelope *front = rk_ring_front(input);
        if (!front)
            continue;
        if (RK_UNLIKELY(input->is_untrusted))
            return run_any_batch(executor, input, front) || input->waits_turn;
        const bool is_lone = executor->found_nothing && is_ordinary(input, front);
        executor->found_nothing = false;
        return is_lone ? run_lone(executor, input, front) : run_many(executor, input, front);
    }
    executor->found_nothing = true;
    return false;
}

bool rk_simd_step_by_hand(struct rk_shard *shard, uint32_t input, uint32_t most, int64_t now)
{
    struct rk_simd_executor *executor = (struct rk_simd_executor *)shard->executor;
    const struct rk_shard_view *view = &shard->view;
    if (view->ended || view->halted)
        return false;
    if (view->sweep || !view->attached)
        return rk_simd_run_hooks(executor);
    struct rk_input *chosen = &shard->inputs[input];
    const rk_envelope *front = chosen->waits_turn ? NULL : rk_ring_front(chosen);
    rk_simd_review_routes(executor);
    executor->batch_limit = RK_MIN(most, view->batch_most);
    executor->fixed_now = now;
    bool moved = front && run_any_batch(executor, chosen, front);
    executor->batch_limit = 1;
    executor->fixed_now = 0;
    return moved;
}
