/* What the host does before and after each call of a batch, wherever the handler runs. */
#ifndef RK_DEVICE_CPU_BATCH_H
#define RK_DEVICE_CPU_BATCH_H

#include "../module.h"

/* A lane's only output has its envelope in a local, which costs nothing unless the handler sets it.
 * Any others lie in the batch's array from the start. */
RK_INLINE bool rk_keeps_envelope_aside(const struct rk_type *type)
{
    return type->kind == RK_KIND_LANE && type->traits.max_outputs == 1;
}

/* What the calls of a batch add up to. */
struct rk_batch_tally {
    uint64_t operations, bytes;
    uint32_t unusual, late;
    uint32_t *shaped;
};

RK_INLINE void rk_batch_begin_call(const struct rk_batch *batch, const struct rk_type *type,
                                   size_t at, rk_envelope *aside, struct rk_call *call)
{
    const uint32_t max_outputs = type->traits.max_outputs;
    rk_envelope input = batch->inputs[at], output = { input.key, (uint32_t)type->out[0].size, 0 };
    rk_envelope *outputs =
        rk_keeps_envelope_aside(type) ? aside : batch->outputs + at * max_outputs;
    int64_t time = input.mark & RK_HAS(RK_EXTRA_TIME) ? rk_time_from(batch->times[at]) : 0;
    for (size_t index = 0; index < max_outputs; index++)
        outputs[index] = output;
    rk_shard_begin_call(batch->shard, batch->port, input, time, outputs, call);
    call->max_outputs = max_outputs;
    call->forget = false;
    call->time_flags = rk_time_flags(type->hooks, time, batch->late_before);
}

RK_INLINE void rk_batch_end_call(const struct rk_batch *batch, const struct rk_type *type,
                                 size_t at, const struct rk_call *call, int32_t result,
                                 struct rk_batch_tally *tally)
{
    tally->operations += call->operations;
    tally->bytes += call->bytes;
    tally->late += rk_call_counts_as_late(call);
    if (call->time_flags & RK_CALL_SET_TIME)
        batch->times[at] = (uint64_t)call->time;
    if (!rk_keeps_envelope_aside(type))
        return;
    tally->unusual |= (uint32_t)(result ^ 1) | call->shaped;
    tally->shaped[at] = call->shaped;
    if (call->shaped)
        batch->outputs[at] = *call->outputs;
}

RK_INLINE struct rk_batch_result rk_batch_end(const struct rk_batch *batch,
                                              const struct rk_type *type, size_t count,
                                              const struct rk_batch_tally *tally)
{
    struct rk_batch_result result = { (uint32_t)count,
                                      rk_keeps_envelope_aside(type) && !tally->unusual };
    rk_shard_count_work(batch->shard, tally->operations, tally->bytes);
    if (tally->late)
        batch->shard->meter.late += tally->late;
    for (size_t at = 0; rk_keeps_envelope_aside(type) && tally->unusual && at < count; at++)
        if (!tally->shaped[at]) {
            rk_envelope output = { batch->inputs[at].key, (uint32_t)type->out[0].size, 0 };
            batch->outputs[at] = output;
        }
    return result;
}

/* NULL if the table is full. `row` comes as a guess, or as RK_NO_ROW. */
RK_INLINE void *rk_batch_state(struct rk_table *table, const struct rk_call *call, size_t size,
                               uint32_t *row)
{
    const int64_t time = table->timed_mark ? call->time : 0;
    bool fresh;
    if (*row != RK_NO_ROW) {
        struct rk_row *guess = rk_table_row(table, *row);
        if (RK_LIKELY(guess->key == call->key && rk_row_renew(guess, time)))
            return (char *)guess + table->state_offset;
    }
    *row = rk_table_enter(table, call->key, time, &fresh);
    if (RK_UNLIKELY(*row == RK_NO_ROW))
        return NULL;
    void *state = rk_table_state(table, *row);
    if (RK_UNLIKELY(fresh))
        memset(state, 0, size);
    return state;
}

/* What a call has asked for. */
RK_INLINE void rk_batch_settle_call(const struct rk_batch *batch, const struct rk_type *type,
                                    uint32_t row, const struct rk_call *call)
{
    if (call->time_flags & RK_CALL_SET_TIMER)
        rk_table_index_times(&batch->shard->table, row);
    if (call->reduce_began)
        *batch->reduce_ns += rk_handler_now() - call->reduce_began;
    if (!type->stateless && call->forget)
        rk_table_forget(&batch->shard->table, row, false);
}

#endif
