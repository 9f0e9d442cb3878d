/* A module's part in finding its handlers' mistakes. Only the module's `run_one` uses it. In the
 * loops over messages, the fields of rk_call that it goes by are constants, so nothing is left of
 * it.
 */
#ifndef RK_DEVICE_CPU_CHECKS_H
#define RK_DEVICE_CPU_CHECKS_H

#include "../type.h"

/* What a handler has asked for so far. The probe gets a copy: with the address of the rk_call, the
 * optimiser would no longer know its fields. */
struct rk_call_requests {
    bool forget;
    uint8_t time_flags;
};

/* Hears of each parallel loop and RK_ONCE that a handler comes to, and may have it left out. */
struct rk_loop_probe {
    bool (*enter)(struct rk_loop_probe *probe, const char *file, int line);
    void (*leave)(struct rk_loop_probe *probe, struct rk_call_requests requests);
    struct rk_call_requests recorded; /* after the construct that is left out */
};

RK_INLINE bool rk_probe_enter(struct rk_call *call, const char *file, int line)
{
    if (!call->probe || call->probe->enter(call->probe, file, line))
        return true;
    call->forget = call->probe->recorded.forget;
    call->time_flags = call->probe->recorded.time_flags;
    return false;
}

RK_INLINE bool rk_probe_leave(const struct rk_call *call)
{
    const struct rk_call_requests requests = { call->forget, call->time_flags };
    if (call->probe)
        call->probe->leave(call->probe, requests);
    return false;
}

#define RK_IMPL_PROBED                                                           \
    for (bool rk_runs_ = rk_probe_enter(rk_call_, __FILE__, __LINE__); rk_runs_; \
         rk_runs_ = rk_probe_leave(rk_call_))

/* RK_TRAITS stands after the handler, so only the optimiser knows both. A call of these that it
 * cannot remove is an error; `pure` lets it remove one whose result is not used. */
#if __has_attribute(error)
void *rk_scratch_needs_RK_TRAITS(void) __attribute__((
    pure, error("rk_scratch() needs RK_TRAITS(actor, .scratch = BYTES), in a team actor")));
void *rk_local_needs_RK_TRAITS(void) __attribute__((
    pure, error("rk_local() needs RK_TRAITS(actor, .local = BYTES), also beside .gpu_local")));

#define RK_IMPL_MEMORY(trait)                                                 \
    (__builtin_constant_p(rk_call_->lacks_##trait) && rk_call_->lacks_##trait \
         ? rk_##trait##_needs_RK_TRAITS()                                     \
         : rk_call_->trait)
#else
#define RK_IMPL_MEMORY(trait) (rk_call_->trait)
#endif

/* Not a handler: `run_one` zeroes the padding of `state` and of one output, either of which may be
 * NULL. A struct that is copied from the stack or from scratch takes along padding that differs
 * between runs, which is no mistake. */
enum { RK_CALL_CLEAR_PADDING = RK_CALL_COUNT };

/* Only gcc can tell where a type's padding is, and takes long over a large one. */
#define RK_IMPL_IS_SMALL(Type) (sizeof(Type) <= 64 << 10)
#if __GNUC__ < 11 /* as clang claims to be 4 */
#define RK_IMPL_CLEAR_PADDING(Type, value) ((void)0)
#elif defined(__cplusplus)
template <class Type, bool = RK_IMPL_IS_SMALL(Type) && __is_trivially_copyable(Type)>
struct rk_clearable {
    typedef Type type;
};
template <class Type> struct rk_clearable<Type, false> {
    typedef char type;
};
#define RK_IMPL_CLEAR_PADDING(Type, value) \
    __builtin_clear_padding((rk_clearable<Type>::type *)(value))
#else
#define RK_IMPL_CLEAR_PADDING(Type, value) \
    __builtin_clear_padding(               \
        __builtin_choose_expr(RK_IMPL_IS_SMALL(Type), (Type *)(value), (char *)(value)))
#endif

/* clang-format off */
#define RK_IMPL_ONE_CALL(name)                                                                     \
    static int name##_rk_one(uint32_t event, const void *params, void *state, const void *in,      \
                             void *out, struct rk_call *given)                                     \
    {                                                                                              \
        if (event == RK_CALL_CLEAR_PADDING) {                                                      \
            if (state)                                                                             \
                RK_IMPL_CLEAR_PADDING(name##_rk_state, state);                                     \
            if (out)                                                                               \
                RK_IMPL_CLEAR_PADDING(name##_rk_out0, out);                                        \
            return 0;                                                                              \
        }                                                                                          \
        const struct rk_type type = name##_rk_describe();                                          \
        struct rk_call call = *given;                                                              \
        call.lacks_scratch = !type.traits.scratch;                                                 \
        call.lacks_local = !type.traits.local;                                                     \
        const int result = event < RK_MAX_PORTS                                                    \
                               ? name##_rk_message(event, params, state, in, out, &call)           \
                               : name##_rk_hook(event, params, state, NULL, out, &call);           \
        *given = call;                                                                             \
        return result;                                                                             \
    }
/* clang-format on */

#endif
