/* One batch of messages on a SIMD worker. This is the hot path. */
#include "backend/simd/in_place.h"
#include "base/clock.h"

enum { BATCH_NS = 25000, CACHED_TABLE_BYTES = 128 << 10, WORTH_PREFETCHING = 4 };

void rk_simd_report(struct rk_simd_node *node, uint32_t input_depth)
{
    struct rk_shard *shard = &node->node.shard;
    const struct rk_route *route = node->node.routes;
    uint64_t words[RK_REPORT_WORDS];
    shard->meter.batches++;
    rk_shard_compose_report(
        shard, input_depth,
        shard->route_count ? rk_records_between(route->consumed, route->tail) : 0, words);
#pragma GCC unroll 16
    for (int at = 0; at < RK_REPORT_USUAL_WORDS; at++)
        rk_store_relaxed(&shard->report->words[at], words[at]); /* the checksum ties them */
    if (RK_UNLIKELY(shard->meter.dropped | shard->meter.operations | shard->meter.work_bytes))
#pragma GCC unroll 16
        for (int at = RK_REPORT_USUAL_WORDS; at < RK_REPORT_WORDS; at++)
            rk_store_relaxed(&shard->report->words[at], words[at]); /* each stands alone */
    if (RK_UNLIKELY(shard->halted))
        rk_waiter_wake(node->worker->simd->setup->supervisor);
}

bool rk_simd_halt_at(struct rk_simd_node *node, int32_t result)
{
    struct rk_shard *shard = &node->node.shard;
    if (result < 0 && shard->halts)
        shard->halted = 0u - (uint32_t)result;
    return shard->halted;
}

static inline void record_time(struct rk_shard *shard, uint64_t ns, uint32_t messages)
{
    uint64_t *bucket = &shard->report->buckets[rk_meter_time(&shard->meter, ns, messages)];
    rk_store_relaxed(bucket, rk_load_relaxed(bucket) + messages); /* we are its only writer */
}

/* Messages share their batch's time equally. When a batch overruns, one of them is charged with
 * all of the excess, or a stall would vanish in the average. */
static inline void time_batch(struct rk_simd_node *node, uint64_t ns, uint32_t count,
                              uint32_t processed)
{
    struct rk_shard *shard = &node->node.shard;
    shard->meter.busy_ns += ns;
    if (RK_UNLIKELY(ns > 2 * BATCH_NS)) {
        uint64_t usual = RK_MIN(node->message_ns, ns / count);
        if (processed > 1)
            record_time(shard, usual, processed - 1);
        if (processed)
            record_time(shard, ns - usual * (count - 1), 1);
        node->message_ns = ns / count;
        node->batch_limit = (uint32_t)RK_MAX(1, BATCH_NS / node->message_ns);
        return;
    }
    node->message_ns = count == 1 ? ns : (uint32_t)ns / count;
    if (RK_LIKELY(processed))
        record_time(shard, node->message_ns, processed);
    if (RK_LIKELY(processed == count))
        shard->meter.total_ns += ns - node->message_ns * count;
    if (count == node->batch_limit && ns < BATCH_NS)
        node->batch_limit = RK_MIN(2 * count, shard->batch_most);
}

static inline void finish(struct rk_simd_node *node, struct rk_input *input, uint32_t count,
                          uint32_t last_mark, uint32_t left_waiting)
{
    input->next += count;
    if (RK_UNLIKELY(last_mark & RK_MARK_TURN))
        rk_pass_turn(input);
    rk_simd_report(node, left_waiting);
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
                            int64_t now, uint32_t *marks)
{
    const uint32_t cuts = input->turn_step ? RK_MARK_TURN : 0;
    uint32_t count = 0, all = 0, mark;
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
    }
    *marks = all & ~(uint32_t)RK_MARK_STAMP;
    return RK_MIN(count, most);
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

/* Returns how many of the messages from `first` on have failed. Those after one that halts the
 * shard have run too, but stay in their ring. */
static uint32_t settle(struct rk_simd_node *node, const struct rk_input *input, uint32_t first,
                       uint32_t *count)
{
    struct rk_shard *shard = &node->node.shard;
    uint32_t failed = 0;
    for (uint32_t at = first; at < *count; at++) {
        int32_t result = node->results[at] =
            rk_shard_settle(shard, node->results[at], node->outputs + at * shard->max_outputs);
        if (RK_LIKELY(result >= 0))
            continue;
        shard->meter.last_error = 0u - (uint32_t)result;
        failed++;
        rk_node_post_letter(&node->node, input, at, result);
        if (rk_simd_halt_at(node, result))
            *count = at + 1;
    }
    return failed;
}

/* Deals with a front record that no handler sees. `table_full` says that it was meant for one. */
static __attribute__((noinline)) bool skip_front(struct rk_simd_node *node, struct rk_input *input,
                                                 rk_envelope record, bool table_full)
{
    struct rk_shard *shard = &node->node.shard;
    if ((record.mark & RK_MARK_KIND) >= RK_RECORD_END) {
        if ((record.mark & RK_MARK_KIND) == RK_RECORD_PARAMS) {
            rk_simd_detach(node);
            memcpy(shard->params, input->mailbox, shard->params_size);
        }
        rk_shard_steer(shard, input, record);
        if (!shard->sweep)
            rk_ring_give_back(input);
        return true;
    }
    if (!rk_simd_fit(&node->node, 1))
        return false;

    int64_t now = node->fixed_now;
    bool expired = (record.mark & RK_HAS(RK_EXTRA_DEADLINE)) && has_expired(input, 0, &now);
    uint32_t event = table_full
                         ? rk_shard_turn_away(shard, &record, node->results)
                         : rk_shard_admit(shard, input->port, record, expired, node->results);
    if (table_full && event == RK_SKIP_UNCOUNTED)
        return true;
    if (event != RK_SKIP_UNCOUNTED)
        rk_node_post_letter(&node->node, input, 0, node->results[0]);
    if (event == RK_SKIP_DROPPED)
        rk_shard_count_drops(shard, 1, node->results[0]);
    if (event == RK_SKIP_FAILED) {
        shard->meter.failed++;
        shard->meter.last_error = 0u - (uint32_t)node->results[0];
    }
    rk_simd_scatter(node,
                    &(struct rk_handled){ 0, 1, &record, rk_extra_at(&input->ring, 0, input->next),
                                          input->ring.mask + 1, node->out });
    finish(node, input, 1, record.mark, 0);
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

static __attribute__((noinline)) struct rk_batch_result
run_sampled(struct rk_simd_node *node, const struct rk_input *input, const struct rk_batch *batch)
{
    struct rk_shard *shard = batch->shard;
    const uint64_t *sent = rk_extra_at(&input->ring, RK_EXTRA_SENT, input->next);
    uint32_t at = next_traced(batch->inputs, sent, 0, batch->count);
    if (at == batch->count)
        return node->run_batch(batch);
    node->reduce_ns = 0;
    uint64_t began = (uint64_t)rk_now_ns();
    struct rk_batch_result result = node->run_batch(batch);
    uint64_t ns = (uint64_t)rk_now_ns() - began;
    for (; at < result.count; at = next_traced(batch->inputs, sent, at + 1, result.count))
        rk_span_write(&shard->meter.spans, &shard->report->spans, sent[at], began, ns,
                      node->reduce_ns, 0);
    return result;
}

static inline __attribute__((always_inline)) bool
run_batch(struct rk_simd_node *node, struct rk_input *input, const rk_envelope *inputs)
{
    struct rk_shard *shard = &node->node.shard;
    const struct rk_route *route = node->node.routes;
    uint64_t began = rk_cycles();
    uint32_t most = rk_ring_visible(input), marks;
    uint32_t waiting =
        scan(input, inputs, RK_MIN(most, node->batch_limit), node->fixed_now, &marks);
    if (RK_UNLIKELY(!waiting || shard->attach_status))
        return skip_front(node, input, *inputs, false);

    struct rk_batch batch = { .shard = shard,
                              .port = input->port,
                              .count = rk_simd_fit(&node->node, waiting),
                              .in = rk_payload(&input->ring, input->next),
                              .inputs = inputs,
                              .times = rk_extra_at(&input->ring, RK_EXTRA_TIME, input->next),
                              .out = node->out,
                              .outputs = node->outputs,
                              .results = node->results,
                              .reduce_ns = &node->reduce_ns };
    if (RK_UNLIKELY(!batch.count))
        return false;
    if (RK_LIKELY(node->direct)) {
        batch.count = RK_MIN(batch.count, rk_slots_to_wrap(&route->ring, route->tail));
        batch.out = rk_payload(&route->ring, route->tail);
        if (batch.count > 1)
            rk_ring_claim_slots(route, batch.count, shard->table.index);
        else
            rk_ring_claim_lines(&route->ring, route->tail);
        if (RK_UNLIKELY(marks & RK_HAS(RK_EXTRA_SENT)))
            rk_prefetch_to_write(rk_extra_at(&route->ring, RK_EXTRA_SENT, route->tail));
    }
    if (batch.count >= WORTH_PREFETCHING &&
        shard->table.used * shard->table.row_size > CACHED_TABLE_BYTES) {
        guess_rows(&shard->table, inputs, batch.count, node->rows);
        batch.rows = node->rows;
    }

    struct rk_batch_result result = RK_UNLIKELY(marks & RK_HAS(RK_EXTRA_SENT))
                                        ? run_sampled(node, input, &batch)
                                        : node->run_batch(&batch);
    uint32_t count = result.count, failed = 0;
    if (RK_UNLIKELY(!count))
        return skip_front(node, input, *inputs, true);
    struct rk_written written = { input, inputs, result.is_plain ? NULL : node->outputs, count,
                                  marks };
    uint32_t stamped = node->direct ? rk_stamp_in_place(node, &written) : 0;
    if (RK_LIKELY(stamped == count)) {
        rk_ring_publish(route, count);
    } else {
        for (uint32_t at = stamped; result.is_plain && at < count; at++)
            node->outputs[at] = rk_written_output(&written, at, shard->out_sizes[0]);
        failed = settle(node, input, stamped, &count);
        rk_simd_scatter(node, &(struct rk_handled){ stamped, count, inputs,
                                                    rk_extra_at(&input->ring, 0, input->next),
                                                    input->ring.mask + 1, batch.out });
    }
    shard->meter.failed += failed;
    shard->meter.processed += count - failed;
    time_batch(node, rk_cycles_to_ns(began, rk_cycles(), node->cycle_scale), count, count - failed);
    finish(node, input, count, inputs[count - 1].mark, waiting - count);
    return true;
}

bool rk_simd_step(struct rk_simd_node *node)
{
    const struct rk_shard *shard = &node->node.shard;
    if (RK_UNLIKELY(shard->ended || shard->halted))
        return false;
    if (RK_UNLIKELY(shard->sweep || !shard->attached))
        return rk_simd_run_hooks(node);
    for (uint32_t left = shard->input_count; left; left--) {
        struct rk_input *input = &node->node.inputs[node->next_input];
        node->next_input = node->next_input + 1 < shard->input_count ? node->next_input + 1 : 0;
        const rk_envelope *front = input->waits_turn ? NULL : rk_ring_front(input);
        if (front)
            return run_batch(node, input, front);
    }
    return false;
}

bool rk_simd_step_by_hand(struct rk_node *held, uint32_t input, uint32_t most, int64_t now)
{
    struct rk_simd_node *node = (struct rk_simd_node *)held;
    const struct rk_shard *shard = &held->shard;
    if (shard->ended || shard->halted)
        return false;
    if (shard->sweep || !shard->attached)
        return rk_simd_run_hooks(node);
    struct rk_input *chosen = &held->inputs[input];
    const rk_envelope *front = chosen->waits_turn ? NULL : rk_ring_front(chosen);
    rk_simd_review_routes(node);
    node->batch_limit = RK_MIN(most, shard->batch_most);
    node->fixed_now = now;
    bool moved = front && run_batch(node, chosen, front);
    node->batch_limit = 1;
    node->fixed_now = 0;
    return moved;
}
