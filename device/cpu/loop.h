/* The loop around a handler on a SIMD worker, compiled once for each instruction set. */
#ifndef RK_DEVICE_CPU_LOOP_H
#define RK_DEVICE_CPU_LOOP_H

#include "../module.h"

RK_INLINE void rk_batch_default_outputs(const struct rk_batch *batch, uint32_t max_outputs,
                                        uint32_t length)
{
    for (size_t at = 0; at < batch->count; at++)
        for (size_t index = 0; index < max_outputs; index++) {
            rk_envelope output = { batch->inputs[at].key, length, 0 };
            batch->outputs[at * max_outputs + index] = output;
        }
}

RK_INLINE void rk_batch_begin_call(const struct rk_batch *batch, const struct rk_shard *shard,
                                   size_t at, uint32_t max_outputs, struct rk_call *call)
{
    rk_envelope input = batch->inputs[at];
    int64_t time = input.mark & RK_HAS(RK_EXTRA_TIME) ? (int64_t)batch->times[at] : 0;
    rk_shard_begin_call(shard, batch->port, input, time, batch->outputs + at * max_outputs, call);
    call->max_outputs = max_outputs;
}

/* NULL if the table is full. */
RK_INLINE void *rk_batch_state(struct rk_table *table, const struct rk_call *call, size_t size,
                               uint32_t *row)
{
    bool fresh;
    *row = rk_table_enter(table, call->key, call->time, &fresh);
    if (RK_UNLIKELY(*row == RK_NO_ROW))
        return NULL;
    void *state = rk_table_state(table, *row);
    if (RK_UNLIKELY(fresh))
        memset(state, 0, size);
    return state;
}

/* clang-format off */

/* Port 0 of a stateless lane actor gets a loop that the compiler can vectorise across messages.
 * It is left to prove that safe: `omp simd` would not keep a handler's local arrays apart. */
#define RK_IMPL_LOOPS(name, isa, target)                                                           \
    RK_INLINE void name##_rk_lanes_##isa(                                                          \
        const struct rk_batch *batch, struct rk_shard *shard, uint32_t max_outputs,                \
        const void *__restrict params, const name##_rk_in0 *__restrict in,                         \
        name##_rk_out0 *__restrict out, int32_t *__restrict results)                               \
    {                                                                                              \
        const size_t count = RK_IMPL_IS_NONE(name##_rk_state) ? batch->count : 0;                  \
        uint64_t operations = 0, bytes = 0;                                                        \
        for (size_t at = 0; at < count; at++) {                                                    \
            struct rk_call call;                                                                   \
            rk_batch_begin_call(batch, shard, at, max_outputs, &call);                             \
            results[at] =                                                                          \
                name##_rk_message(0, params, NULL, in + at, out + at * max_outputs, &call);        \
            operations += call.operations;                                                         \
            bytes += call.bytes;                                                                   \
        }                                                                                          \
        rk_shard_count_work(shard, operations, bytes);                                             \
    }                                                                                              \
    target static uint32_t name##_rk_batch_##isa(const struct rk_batch *given)                     \
    {                                                                                              \
        const struct rk_batch batch = *given;                                                      \
        const struct rk_type type = name##_rk_describe();                                          \
        const uint32_t max_outputs = type.traits.max_outputs;                                      \
        struct rk_shard *shard = batch.shard;                                                      \
        name##_rk_out0 *out = (name##_rk_out0 *)batch.out;                                         \
        rk_batch_default_outputs(&batch, max_outputs, sizeof *out);                                \
        if (RK_IMPL_IS_NONE(name##_rk_state) && (int)name##_rk_kind == (int)RK_KIND_LANE &&        \
            batch.port == 0) {                                                                     \
            name##_rk_lanes_##isa(&batch, shard, max_outputs, shard->params,                       \
                                  (const name##_rk_in0 *)batch.in, out, batch.results);            \
            return batch.count;                                                                    \
        }                                                                                          \
        size_t in_size = batch.port == 0   ? type.in[0].size                                       \
                         : batch.port == 1 ? type.in[1].size                                       \
                         : batch.port == 2 ? type.in[2].size                                       \
                                           : type.in[3].size;                                      \
        for (size_t at = 0; at < batch.count; at++) {                                              \
            struct rk_call call;                                                                   \
            uint32_t row = RK_NO_ROW;                                                              \
            void *state = NULL;                                                                    \
            rk_batch_begin_call(&batch, shard, at, max_outputs, &call);                            \
            call.forget = false;                                                                   \
            if (!RK_IMPL_IS_NONE(name##_rk_state)) {                                               \
                state = rk_batch_state(&shard->table, &call, sizeof(name##_rk_state), &row);       \
                if (!state)                                                                        \
                    return (uint32_t)at;                                                           \
            }                                                                                      \
            batch.results[at] = name##_rk_message(batch.port, shard->params, state,                \
                                                  (const char *)batch.in + at * in_size,           \
                                                  out + at * max_outputs, &call);                  \
            rk_shard_count_work(shard, call.operations, call.bytes);                               \
            if (call.reduce_began)                                                                 \
                *batch.reduce_ns += rk_handler_now() - call.reduce_began;                          \
            if (state && call.forget)                                                              \
                rk_table_forget(&shard->table, row, false);                                        \
        }                                                                                          \
        return batch.count;                                                                        \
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
    { name##_rk_describe, RK_IMPL_BY_ISA(name##_rk_batch_), RK_IMPL_BY_ISA(name##_rk_hook_) },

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
    RK_IMPL_MAP(RK_IMPL_ALL_LOOPS, __VA_ARGS__)                                                    \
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
