/* The loop around a handler on a SIMD worker, compiled once for each instruction set. */
#ifndef RK_DEVICE_CPU_LOOP_H
#define RK_DEVICE_CPU_LOOP_H

#include "../module.h"
#include "checks.h"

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

/* An unoptimised build makes the zeros that it assigns on the stack first. */
enum { RK_MOST_ASSIGNED_ZEROS = 64 << 10 };

/* clang-format off */

/* The zeros are assigned, and `out` is restricted, so that the compiler drops the stores that a
 * handler writes over. It would keep a memset() that comes before a read of `in`. A loop whose own
 * pointers are restricted uses the first function: a second restriction within it makes gcc forget
 * the first, and vectorise the loop badly. */
#define RK_IMPL_CALL(name)                                                                         \
    struct __attribute__((may_alias)) name##_rk_bytes {                                            \
        alignas(alignof(name##_rk_out0)) char                                                      \
            each[sizeof(name##_rk_out0) <= RK_MOST_ASSIGNED_ZEROS ? sizeof(name##_rk_out0) : 1];   \
    };                                                                                             \
    RK_INLINE int name##_rk_call(const struct rk_type *type, uint32_t port, const void *params,    \
                                 void *state, const void *in, name##_rk_out0 *out,                 \
                                 struct rk_call *call)                                             \
    {                                                                                              \
        if (sizeof *out > RK_MOST_ASSIGNED_ZEROS)                                                  \
            memset((void *)out, 0, rk_zeroed_out_bytes(type));                                     \
        else                                                                                       \
            for (size_t at = 0; at < rk_zeroed_out_bytes(type) / sizeof *out; at++)                \
                ((struct name##_rk_bytes *)(void *)out)[at] = RK_IMPL_ZEROED(name##_rk_bytes);     \
        return name##_rk_message(port, params, state, in, out, call);                              \
    }                                                                                              \
    RK_INLINE int name##_rk_restricted_call(const struct rk_type *type, uint32_t port,             \
                                            const void *params, void *state,                       \
                                            const void *__restrict in,                             \
                                            name##_rk_out0 *__restrict out, struct rk_call *call)  \
    {                                                                                              \
        return name##_rk_call(type, port, params, state, in, out, call);                           \
    }

#ifdef __cplusplus
#define RK_IMPL_ZEROED(tag) tag()
#else
#define RK_IMPL_ZEROED(tag) (struct tag){ { 0 } }
#endif

/* Port 0 of a stateless lane actor gets a loop that the compiler can vectorise across messages.
 * It is left to prove that safe: `omp simd` would not keep a handler's local arrays apart. */
#define RK_IMPL_LOOPS(name, isa, target)                                                           \
    RK_INLINE void name##_rk_lanes_##isa(                                                          \
        const struct rk_batch *batch, const struct rk_type *type, const void *__restrict params,   \
        const name##_rk_in0 *__restrict in, name##_rk_out0 *__restrict out,                        \
        int32_t *__restrict results, struct rk_batch_tally *tally)                                 \
    {                                                                                              \
        const size_t count = RK_IMPL_IS_NONE(name##_rk_state) ? batch->count : 0;                  \
        for (size_t at = 0; at < count; at++) {                                                    \
            struct rk_call call;                                                                   \
            rk_envelope aside;                                                                     \
            rk_batch_begin_call(batch, type, at, &aside, &call);                                   \
            int32_t result = results[at] =                                                         \
                name##_rk_call(type, 0, params, NULL, in + at, out + at * call.max_outputs, &call);\
            rk_batch_end_call(batch, type, at, &call, result, tally);                              \
        }                                                                                          \
    }                                                                                              \
    target static struct rk_batch_result name##_rk_batch_##isa(const struct rk_batch *given)       \
    {                                                                                              \
        const struct rk_batch batch = *given;                                                      \
        const struct rk_type type = name##_rk_describe();                                          \
        struct rk_shard_view *shard = batch.shard;                                                      \
        name##_rk_out0 *out = (name##_rk_out0 *)batch.out;                                         \
        uint32_t shaped[RK_SIMD_BATCH];                                                            \
        struct rk_batch_tally tally = { 0, 0, 0, 0, shaped };                                      \
        if (RK_IMPL_IS_NONE(name##_rk_state) && (int)name##_rk_kind == (int)RK_KIND_LANE &&        \
            batch.port == 0) {                                                                     \
            name##_rk_lanes_##isa(&batch, &type, shard->params, (const name##_rk_in0 *)batch.in,   \
                                  out, batch.results, &tally);                                     \
            return rk_batch_end(&batch, &type, batch.count, &tally);                               \
        }                                                                                          \
        size_t at = 0, in_size = batch.port == 0   ? type.in[0].size                               \
                                 : batch.port == 1 ? type.in[1].size                               \
                                 : batch.port == 2 ? type.in[2].size                               \
                                                   : type.in[3].size;                              \
        for (; at < batch.count; at++) {                                                           \
            struct rk_call call;                                                                   \
            rk_envelope aside;                                                                     \
            uint32_t row = batch.rows ? batch.rows[at] : RK_NO_ROW;                                \
            void *state = NULL;                                                                    \
            rk_batch_begin_call(&batch, &type, at, &aside, &call);                                 \
            if (!RK_IMPL_IS_NONE(name##_rk_state)) {                                               \
                state = rk_batch_state(&shard->table, &call, sizeof(name##_rk_state), &row);       \
                if (!state)                                                                        \
                    break;                                                                         \
            }                                                                                      \
            int32_t result = batch.results[at] = name##_rk_restricted_call(                        \
                &type, batch.port, shard->params, state, (const char *)batch.in + at * in_size,    \
                out + at * call.max_outputs, &call);                                               \
            rk_batch_end_call(&batch, &type, at, &call, result, &tally);                           \
            rk_batch_settle_call(&batch, &type, row, &call);                                       \
        }                                                                                          \
        return rk_batch_end(&batch, &type, at, &tally);                                            \
    }                                                                                              \
    target static int name##_rk_hook_##isa(uint32_t event, const void *params, void *state,        \
                                           void *out, struct rk_call *call)                        \
    {                                                                                              \
        return name##_rk_hook(event, params, state, NULL, out, call);                              \
    }

#ifdef __x86_64__
#define RK_IMPL_ALL_LOOPS(name)                                                                    \
    RK_IMPL_LOOPS(name, baseline, )                                                                \
    RK_IMPL_LOOPS(name, avx2, __attribute__((target("avx2,fma,bmi,bmi2"))))                        \
    RK_IMPL_LOOPS(name, avx512,                                                                    \
                  __attribute__((target("avx512f,avx512vl,avx512bw,avx512dq,avx2,fma,bmi,bmi2"))))
#define RK_IMPL_BY_ISA(prefix) { prefix##baseline, prefix##avx2, prefix##avx512 }
#else
#define RK_IMPL_ALL_LOOPS(name) RK_IMPL_LOOPS(name, baseline, )
#define RK_IMPL_BY_ISA(prefix) { prefix##baseline, prefix##baseline, prefix##baseline }
#endif

#define RK_IMPL_ENTRY(name)                                                                        \
    { name##_rk_describe, RK_IMPL_BY_ISA(name##_rk_batch_), RK_IMPL_BY_ISA(name##_rk_hook_),       \
      name##_rk_one },

#ifdef RK_FATBIN
#define RK_IMPL_EMBED(name)                                                                        \
    __asm__(".pushsection .rodata\n.balign 16\n.globl " #name "_rk_fatbin\n.hidden " #name         \
            "_rk_fatbin\n" #name "_rk_fatbin:\n.incbin \"" RK_FATBIN "\"\n.popsection");           \
    extern const unsigned char name##_rk_fatbin[] __asm__(#name "_rk_fatbin")                      \
        __attribute__((visibility("hidden")));
#define RK_IMPL_FATBIN(name) name##_rk_fatbin
#else
#define RK_IMPL_EMBED(name)
#define RK_IMPL_FATBIN(name) NULL
#endif

/* The locals of the loops may have the names of the user's types. */
#define RK_IMPL_MODULE(name, ...)                                                                  \
    _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Wshadow\"")                  \
    RK_IMPL_MAP(RK_IMPL_TYPE, __VA_ARGS__)                                                         \
    RK_IMPL_MAP(RK_IMPL_CALL, __VA_ARGS__)                                                         \
    RK_IMPL_MAP(RK_IMPL_ALL_LOOPS, __VA_ARGS__)                                                    \
    RK_IMPL_MAP(RK_IMPL_ONE_CALL, __VA_ARGS__)                                                     \
    _Pragma("GCC diagnostic pop")                                                                  \
    RK_IMPL_EMBED(name)                                                                            \
    static const struct rk_module_entry name##_rk_entries[] = {                                    \
        RK_IMPL_MAP(RK_IMPL_ENTRY, __VA_ARGS__)                                                    \
    };                                                                                             \
    extern const rk_module name;                                                                   \
    const rk_module name = { RK_WIRE_VERSION, RK_IMPL_COUNT(__VA_ARGS__), #name,                   \
                             name##_rk_entries, RK_IMPL_FATBIN(name) }
/* clang-format on */

#endif
