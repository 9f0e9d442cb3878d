/* Copying calls into a job, and their results back into the shard. This is the hot path. */
#include "base/error.h"
#include "device/cpu/batch.h"
#include "engine/opencl/opencl.h"

static_assert(RK_SIMD_BATCH <= UINT8_MAX, "a byte numbers the calls of a job");

static struct rk_job_room *room_of(const struct rk_simd_executor *executor)
{
    return executor->offloaded;
}

static struct rk_opencl *engine_of(const struct rk_simd_executor *executor)
{
    return rk_opencl_of(executor->base.engine);
}

static char *state_of(const struct rk_job *job, const struct rk_job_call *listed)
{
    return (char *)job + job->states + listed->state * job->state_stride + job->state_offset;
}

/* With its timer. */
static void copy_state(const struct rk_table *table, void *to, const void *from)
{
    const size_t timer = table->has_timers ? sizeof(int64_t) : 0;
    memcpy((char *)to - timer, (const char *)from - timer, timer + table->state_size);
}

/* As the only call of its key. */
static struct rk_job_call *add_call(struct rk_job *job, uint32_t event, const struct rk_call *call)
{
    struct rk_job_call *listed = rk_job_calls(job) + job->count;
    *listed = (struct rk_job_call){ .key = call->key,
                                    .time = call->time,
                                    .length = call->length,
                                    .state = (uint8_t)job->count++,
                                    .next = RK_NO_NEXT_CALL,
                                    .event = (uint8_t)event,
                                    .time_flags = call->time_flags,
                                    .forget = call->forget,
                                    .is_first = true };
    return listed;
}

/* Makes `call` and `out` what the handler has left of them, and returns its result. A length or a
 * count that is too large fails the call later. */
static int32_t take_call(const struct rk_job *job, struct rk_shard_view *view, uint32_t at,
                         struct rk_call *call, char *out)
{
    const struct rk_job_call *listed = rk_job_calls(job) + at;
    const size_t size = view->out_sizes[0], first = (size_t)at * view->max_outputs;
    const rk_envelope *outputs = (const rk_envelope *)((const char *)job + job->envelopes) + first;
    const char *payloads = (const char *)job + job->outputs + first * size;
    for (int32_t index = 0; index < RK_MIN(listed->result, (int32_t)view->max_outputs); index++) {
        call->shaped |= memcmp(&call->outputs[index], &outputs[index], sizeof *outputs) != 0;
        call->outputs[index] = outputs[index];
        view->meter.bytes_out += RK_MIN(outputs[index].length, size) + sizeof *outputs;
        rk_copy_message(out + index * size, payloads + index * size,
                        RK_MIN(outputs[index].length, size));
    }
    call->time = listed->time;
    call->time_flags = listed->time_flags;
    call->forget = listed->forget;
    call->operations = listed->operations;
    call->bytes = listed->bytes;
    return listed->result;
}

/* The last call so far of each key in a job, plus 1, by open addressing. */
struct last_calls {
    uint8_t of[2 * RK_SIMD_BATCH];
};

static uint8_t *find_last_call(struct last_calls *last, const struct rk_job *job, uint64_t key)
{
    for (uint32_t at = rk_table_tag(key);; at++) {
        uint8_t *entry = &last->of[at % sizeof last->of];
        if (!*entry || rk_job_calls(job)[*entry - 1].key == key)
            return entry;
    }
}

/* Chains the job's last call to the one before of its key, or else copies the key's state. False if
 * the key is new, and the `room` of the table is used up. */
static bool give_state(struct rk_job *job, const struct rk_table *table, struct last_calls *last,
                       uint32_t *room)
{
    struct rk_job_call *listed = rk_job_calls(job) + job->count - 1;
    uint8_t *entry = find_last_call(last, job, listed->key);
    struct rk_job_call *before = *entry ? rk_job_calls(job) + *entry - 1 : NULL;
    *entry = (uint8_t)job->count;
    if (before) {
        before->next = (uint16_t)(job->count - 1);
        listed->state = before->state;
        listed->is_first = false;
        return true;
    }
    const uint32_t row = rk_table_find(table, listed->key);
    if (row != RK_NO_ROW && rk_row_is_live(rk_table_row(table, row)))
        copy_state(table, state_of(job, listed), rk_table_state(table, row));
    else
        memset(state_of(job, listed) - job->state_offset, 0, job->state_stride);
    return row != RK_NO_ROW || (*room)--;
}

static uint32_t start_batch(struct rk_simd_executor *executor, const struct rk_batch *batch)
{
    const struct rk_type *type = executor->base.shard->type;
    const struct rk_table *table = &batch->shard->table;
    struct rk_job *job = room_of(executor)->job;
    struct last_calls last = { { 0 } };
    uint32_t room = rk_table_room(table);
    rk_job_lay_out(job, type, batch->count, type->in[batch->port].size);
    for (uint32_t at = 0; at < batch->count; at++) {
        struct rk_call call;
        rk_envelope aside;
        rk_batch_begin_call(batch, type, at, &aside, &call);
        add_call(job, batch->port, &call);
        if (!type->stateless && !give_state(job, table, &last, &room)) {
            job->count--;
            break;
        }
        const size_t offset = at * job->input_size;
        rk_copy_message((char *)job + job->inputs + offset, (const char *)batch->in + offset,
                        type->traits.reads_only_length ? call.length : job->input_size);
    }
    const uint32_t count = job->count;
    if (count)
        rk_opencl_submit(engine_of(executor), room_of(executor));
    return count;
}

/* The table goes through each message as it would around a handler on the host. A key's state is
 * written only at its last, so that call has to bring the indexes up to date with its timer. */
static struct rk_batch_result take_batch(struct rk_simd_executor *executor,
                                         const struct rk_batch *batch)
{
    const struct rk_type *type = executor->base.shard->type;
    const struct rk_job *job = room_of(executor)->job;
    struct rk_table *table = &batch->shard->table;
    const size_t out_stride = type->traits.max_outputs * type->out[0].size;
    uint32_t shaped[RK_SIMD_BATCH];
    struct rk_batch_tally tally = { .shaped = shaped };
    for (uint32_t at = 0; at < job->count; at++) {
        const struct rk_job_call *listed = rk_job_calls(job) + at;
        struct rk_call call;
        rk_envelope aside;
        uint32_t row = RK_NO_ROW;
        rk_batch_begin_call(batch, type, at, &aside, &call);
        void *state = type->stateless ? NULL : rk_batch_state(table, &call, type->state.size, &row);
        batch->results[at] =
            take_call(job, batch->shard, at, &call, (char *)batch->out + at * out_stride);
        if (state && listed->next == RK_NO_NEXT_CALL) {
            copy_state(table, state, state_of(job, listed));
            call.time_flags |= table->has_timers && !listed->is_first ? RK_CALL_SET_TIMER : 0;
        }
        batch->shard->meter.bytes_in += call.length + sizeof(rk_envelope);
        rk_batch_end_call(batch, type, at, &call, batch->results[at], &tally);
        rk_batch_settle_call(batch, type, row, &call);
    }
    return rk_batch_end(batch, type, job->count, &tally);
}

static void begin_hooks(struct rk_simd_executor *executor, uint32_t most)
{
    rk_job_lay_out(room_of(executor)->job, executor->base.shard->type, most, 0);
    room_of(executor)->hooks_taken = 0;
}

static void add_hook(struct rk_simd_executor *executor, uint32_t event, const void *state,
                     const struct rk_call *call)
{
    struct rk_job *job = room_of(executor)->job;
    const struct rk_job_call *listed = add_call(job, event, call);
    if (state)
        copy_state(&executor->base.shard->view.table, state_of(job, listed), state);
}

static void start_hooks(struct rk_simd_executor *executor)
{
    rk_opencl_submit(engine_of(executor), room_of(executor));
}

static int32_t take_hook(struct rk_simd_executor *executor, void *state, void *out,
                         struct rk_call *call)
{
    struct rk_shard_view *view = &executor->base.shard->view;
    const struct rk_job *job = room_of(executor)->job;
    const uint32_t at = room_of(executor)->hooks_taken++;
    if (state)
        copy_state(&view->table, state, state_of(job, rk_job_calls(job) + at));
    return take_call(job, view, at, call, out);
}

static enum rk_job_state poll(struct rk_simd_executor *executor)
{
    return rk_opencl_poll(engine_of(executor), room_of(executor));
}

static int upload_params(struct rk_simd_executor *executor)
{
    const struct rk_shard_view *view = &executor->base.shard->view;
    struct rk_job *job = room_of(executor)->job;
    if (view->buffers)
        memcpy(job->buffers, view->buffers, sizeof job->buffers);
    int status = rk_opencl_upload(engine_of(executor), (void *)(uintptr_t)job->params, view->params,
                                  view->params_size);
    if (status)
        rk_opencl_lose(engine_of(executor), rk_last_error());
    return status;
}

const struct rk_offload rk_opencl_offload = { .start_batch = start_batch,
                                              .take_batch = take_batch,
                                              .begin_hooks = begin_hooks,
                                              .add_hook = add_hook,
                                              .start_hooks = start_hooks,
                                              .take_hook = take_hook,
                                              .poll = poll,
                                              .upload_params = upload_params };
