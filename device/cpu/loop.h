/* The loop around a handler on a SIMD worker, compiled once for each instruction set. */
#ifndef RK_DEVICE_CPU_LOOP_H
#define RK_DEVICE_CPU_LOOP_H

#include "batch.h"
#include "checks.h"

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

/* RK_BASELINE_ONLY is for builds whose own time matters more than that of their handlers. */
#if defined(__x86_64__) && !defined(RK_BASELINE_ONLY)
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

/* Defines the bytes of `file`, with a zero behind them. */
#define RK_IMPL_EMBED(Byte, symbol, file)                                                          \
    __asm__(".pushsection .rodata\n.balign 16\n.globl " #symbol "\n.hidden " #symbol "\n" #symbol  \
            ":\n.incbin \"" file "\"\n.byte 0\n.popsection");                                      \
    extern const Byte symbol[] __asm__(#symbol) __attribute__((visibility("hidden")));

#ifdef RK_FATBIN
#define RK_IMPL_EMBED_FATBIN(name) RK_IMPL_EMBED(unsigned char, name##_rk_fatbin, RK_FATBIN)
#define RK_IMPL_FATBIN(name) name##_rk_fatbin
#else
#define RK_IMPL_EMBED_FATBIN(name)
#define RK_IMPL_FATBIN(name) NULL
#endif

#ifdef RK_OPENCL_SOURCE
#define RK_IMPL_EMBED_OPENCL(name) RK_IMPL_EMBED(char, name##_rk_opencl, RK_OPENCL_SOURCE)
#define RK_IMPL_OPENCL(name) name##_rk_opencl
#else
#define RK_IMPL_EMBED_OPENCL(name)
#define RK_IMPL_OPENCL(name) NULL
#endif

/* The locals of the loops may have the names of the user's types. */
#define RK_IMPL_MODULE(name, ...)                                                                  \
    _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Wshadow\"")                  \
    RK_IMPL_MAP(RK_IMPL_TYPE, __VA_ARGS__)                                                         \
    RK_IMPL_MAP(RK_IMPL_CALL, __VA_ARGS__)                                                         \
    RK_IMPL_MAP(RK_IMPL_ALL_LOOPS, __VA_ARGS__)                                                    \
    RK_IMPL_MAP(RK_IMPL_ONE_CALL, __VA_ARGS__)                                                     \
    _Pragma("GCC diagnostic pop")                                                                  \
    RK_IMPL_EMBED_FATBIN(name) RK_IMPL_EMBED_OPENCL(name)                                          \
    static const struct rk_module_entry name##_rk_entries[] = {                                    \
        RK_IMPL_MAP(RK_IMPL_ENTRY, __VA_ARGS__)                                                    \
    };                                                                                             \
    extern const rk_module name;                                                                   \
    const rk_module name = { RK_WIRE_VERSION, RK_IMPL_COUNT(__VA_ARGS__), #name,                   \
                             name##_rk_entries, RK_IMPL_FATBIN(name), RK_IMPL_OPENCL(name) }
/* clang-format on */

#endif
