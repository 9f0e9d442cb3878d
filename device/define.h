/* The macros that turn a handler's body into an actor type.
 *
 * RK_MODULE has to call a type's optional parts directly, so that they inline, without knowing
 * which were written. So an actor declares an empty default for each. In C that is a tentative
 * definition of a constant pointer, which a later one may fill; in C++ it is a template, which a
 * later plain function beats. OpenCL C has neither, so there it is an overload that fits worse. */
#ifndef RK_DEVICE_DEFINE_H
#define RK_DEVICE_DEFINE_H

#include <rk/gpu.h>

#include "map.h"
#if RK_ON_OPENCL
#include "tile.h"
#include "type.h"
#else
#include "module.h"
#endif

/* clang-format off */
#define RK_IMPL_ARGS                                                                               \
    const void *rk_params_ RK_UNUSED, void *rk_state_ RK_UNUSED, const void *rk_in_ RK_UNUSED,     \
    void *rk_out_ RK_UNUSED, struct rk_call *rk_call_ RK_UNUSED
#define RK_IMPL_PASS rk_params_, rk_state_, rk_in_, rk_out_, rk_call_

#ifdef __cplusplus
template <class A, class B> struct rk_same { enum { value = 0 }; };
template <class A> struct rk_same<A, A> { enum { value = 1 }; };
#define RK_IMPL_IS_NONE(Type) (rk_same<Type, rk_none>::value == 1)
#else
#define RK_IMPL_IS_NONE(Type) _Generic((Type *)0, rk_none *: true, default: false)
#endif

#ifdef __cplusplus
#define RK_IMPL_NO_HANDLER(id) template <class = void> RK_INLINE int id(RK_IMPL_ARGS) { return 0; }
#define RK_IMPL_NO_FACTS(id) template <class = void> RK_FOLDABLE void id(struct rk_type *) {}
#define RK_IMPL_HANDLER(id, body) RK_INLINE int id(RK_IMPL_ARGS) { return body; }
#define RK_IMPL_FACTS(id, body) RK_FOLDABLE void id(struct rk_type *rk_type_) { body }
#define RK_IMPL_RUN(id) id(RK_IMPL_PASS)
#define RK_IMPL_LEARN(id) id(&type);
#elif RK_ON_OPENCL
#define RK_IMPL_OVERLOAD RK_INLINE __attribute__((overloadable))
#define RK_IMPL_NO_HANDLER(id) RK_IMPL_OVERLOAD int id(long rk_fit_, RK_IMPL_ARGS) { return 0; }
#define RK_IMPL_NO_FACTS(id) RK_IMPL_OVERLOAD void id(long rk_fit_, struct rk_type *rk_type_) {}
#define RK_IMPL_HANDLER(id, body) RK_IMPL_OVERLOAD int id(int rk_fit_, RK_IMPL_ARGS) { return body; }
#define RK_IMPL_FACTS(id, body)                                                                    \
    RK_IMPL_OVERLOAD void id(int rk_fit_, struct rk_type *rk_type_) { body }
#define RK_IMPL_RUN(id) id(0, RK_IMPL_PASS)
#define RK_IMPL_LEARN(id) id(0, &type);
#else
#define RK_IMPL_NO_HANDLER(id) static int (*const id)(RK_IMPL_ARGS);
#define RK_IMPL_NO_FACTS(id) static void (*const id)(struct rk_type *);
#define RK_IMPL_HANDLER(id, body)                                                                  \
    RK_INLINE int id##_given(RK_IMPL_ARGS) { return body; }                                        \
    static int (*const id)(RK_IMPL_ARGS) = id##_given;
#define RK_IMPL_FACTS(id, body)                                                                    \
    RK_FOLDABLE void id##_given(struct rk_type *rk_type_) { body }                                 \
    static void (*const id)(struct rk_type *) = id##_given;
#define RK_IMPL_RUN(id) rk_run_if_given(id, RK_IMPL_PASS)
#define RK_IMPL_LEARN(id) rk_learn_if_given(id, &type);

RK_INLINE int rk_run_if_given(int (*handler)(RK_IMPL_ARGS), RK_IMPL_ARGS)
{
    return handler ? handler(RK_IMPL_PASS) : 0;
}

RK_INLINE void rk_learn_if_given(void (*facts)(struct rk_type *), struct rk_type *type)
{
    if (facts)
        facts(type);
}
#endif

#define RK_IMPL_EACH_HANDLER(f, name)                                                              \
    f(name##_rk_on_1) f(name##_rk_on_2) f(name##_rk_on_3) f(name##_rk_on_tick)                     \
    f(name##_rk_on_expire) f(name##_rk_on_end) f(name##_rk_on_timer) f(name##_rk_on_attach)       \
    f(name##_rk_on_detach)
#define RK_IMPL_EACH_FACTS(f, name)                                                                \
    f(name##_rk_has_traits) f(name##_rk_has_in1) f(name##_rk_has_in2) f(name##_rk_has_in3)         \
    f(name##_rk_has_out1) f(name##_rk_has_out2) f(name##_rk_has_out3) f(name##_rk_has_tick)        \
    f(name##_rk_has_expire) f(name##_rk_has_end) f(name##_rk_has_attach) f(name##_rk_has_detach) \
    f(name##_rk_has_timer) f(name##_rk_has_buffers)

/* In OpenCL C, no ordinary pointer can point at a string literal. */
#if RK_ON_OPENCL
#define RK_IMPL_NAME(text) NULL
#else
#define RK_IMPL_NAME(text) text
#endif

#define RK_IMPL_NOTE(field, Type)                                                                  \
    (field).name = RK_IMPL_NAME(#Type); (field).size = sizeof(Type); (field).align = alignof(Type);

/* When a handler calls a function of the host, nvcc's error says only that, and in which function.
 * So under nvcc, the name of a function that a user writes the body of states the rule. */
#ifdef __CUDACC__
#define RK_IMPL_USERS(function) function##_may_call_only_helpers_marked_RK_FUNCTION
#else
#define RK_IMPL_USERS(function) function
#endif
#if RK_ON_GPU
#define RK_IMPL_MEMORY(trait) (rk_call_->trait)
#endif

/* sizeof *rk_kind_ tells the team macros, at compile time, what kind of handler they are in. */
#define RK_IMPL_BODY(name, event, In)                                                              \
    RK_INLINE int RK_IMPL_USERS(name##_rk_body_##event)(                                           \
        const name##_rk_params *params RK_UNUSED, name##_rk_state *state RK_UNUSED,                \
        const In *RK_IMPL_IN_##event RK_UNUSED, name##_rk_out0 *out RK_UNUSED,                     \
        struct rk_call *rk_call_ RK_UNUSED, char (*rk_kind_)[name##_rk_kind] RK_UNUSED,            \
        struct name##_needs_RK_BUFFERS *rk_buffers_ RK_UNUSED, void *rk_row_state_ RK_UNUSED)
#define RK_IMPL_ENTER(name, event, In)                                                             \
    RK_IMPL_USERS(name##_rk_body_##event)(                                                         \
        (const name##_rk_params *)rk_params_, (name##_rk_state *)rk_state_, (const In *)rk_in_,    \
        (name##_rk_out0 *)rk_out_, rk_call_, NULL, NULL, rk_state_)
#define RK_IMPL_IN_0 in
#define RK_IMPL_IN_1 in
#define RK_IMPL_IN_2 in
#define RK_IMPL_IN_3 in
#define RK_IMPL_IN_tick rk_no_input_
#define RK_IMPL_IN_expire rk_no_input_
#define RK_IMPL_IN_end rk_no_input_
#define RK_IMPL_IN_timer rk_no_input_
#define RK_IMPL_IN_attach rk_no_input_
#define RK_IMPL_IN_detach rk_no_input_

#define RK_IMPL_ACTOR(actor, actor_kind, Params, State, In, Out)                                   \
    typedef Params actor##_rk_params;                                                              \
    typedef State actor##_rk_state;                                                                \
    typedef In actor##_rk_in0;                                                                     \
    typedef Out actor##_rk_out0;                                                                   \
    struct actor##_needs_RK_BUFFERS;                                                               \
    enum { actor##_rk_kind = actor_kind };                                                         \
    RK_FOLDABLE void actor##_rk_has_actor(struct rk_type *rk_type_)                                \
    {                                                                                              \
        rk_type_->name = RK_IMPL_NAME(#actor);                                                     \
        rk_type_->kind = actor_kind;                                                               \
        rk_type_->stateless = RK_IMPL_IS_NONE(State);                                              \
        RK_IMPL_NOTE(rk_type_->params, Params) RK_IMPL_NOTE(rk_type_->state, State)                \
        RK_IMPL_NOTE(rk_type_->in[0], In) RK_IMPL_NOTE(rk_type_->out[0], Out)                      \
    }                                                                                              \
    RK_IMPL_EACH_HANDLER(RK_IMPL_NO_HANDLER, actor)                                                \
    RK_IMPL_EACH_FACTS(RK_IMPL_NO_FACTS, actor)                                                    \
    RK_IMPL_BODY(actor, 0, In)

#define RK_IMPL_TRAIT(assignment) (rk_type_->traits) assignment;
#define RK_IMPL_TRAITS(name, ...)                                                                  \
    RK_IMPL_FACTS(name##_rk_has_traits, RK_IMPL_MAP(RK_IMPL_TRAIT, __VA_ARGS__))                   \
    static_assert(name##_rk_kind != 0, "RK_TRAITS stands after its actor")

#define RK_IMPL_INPUT(name, port, In)                                                              \
    RK_IMPL_BODY(name, port, In);                                                                  \
    RK_IMPL_FACTS(name##_rk_has_in##port, RK_IMPL_NOTE(rk_type_->in[port], In))                    \
    RK_IMPL_HANDLER(name##_rk_on_##port, RK_IMPL_ENTER(name, port, In))                            \
    RK_IMPL_BODY(name, port, In)

#define RK_IMPL_OUTPUT(name, port, Out)                                                            \
    typedef Out name##_rk_out##port;                                                               \
    RK_IMPL_FACTS(name##_rk_has_out##port, RK_IMPL_NOTE(rk_type_->out[port], Out))                 \
    static_assert((port) > 0 && (port) < RK_MAX_PORTS, "RK_OUTPUT declares port 1, 2 or 3")

/* Without this the struct is incomplete, and the compiler's complaint about rk_buffer() names it. */
#define RK_IMPL_BUFFERS(name, count)                                                               \
    struct name##_needs_RK_BUFFERS { char each[count]; };                                          \
    RK_IMPL_FACTS(name##_rk_has_buffers, rk_type_->buffer_count = count;)                          \
    static_assert((count) > 0 && (count) <= RK_MAX_BUFFERS, "an actor has 1 to 8 buffers")

#define RK_IMPL_BUFFER_RULE "the index of rk_buffer() is a constant below the count of RK_BUFFERS"
#ifdef __cplusplus
template <bool declared> struct rk_buffer_rule { static_assert(declared, RK_IMPL_BUFFER_RULE); };
#define RK_IMPL_HAS_BUFFER(declared) sizeof(rk_buffer_rule<(declared)>)
#else
#define RK_IMPL_HAS_BUFFER(declared)                                                               \
    sizeof(struct { static_assert(declared, RK_IMPL_BUFFER_RULE); char unused; })
#endif
#define RK_IMPL_BUFFER(index)                                                                      \
    ((void)RK_IMPL_HAS_BUFFER((size_t)(index) < sizeof rk_buffers_->each), rk_call_->buffers[index])

#define RK_IMPL_HOOK(name, event)                                                                  \
    RK_IMPL_BODY(name, event, void);                                                               \
    RK_IMPL_FACTS(name##_rk_has_##event, rk_type_->hooks |= 1u << RK_CALL_##event;)               \
    RK_IMPL_HANDLER(name##_rk_on_##event, RK_IMPL_ENTER(name, event, void))                        \
    RK_IMPL_BODY(name, event, void)

#define RK_IMPL_TIMER_HOOK(name)                                                                   \
    static_assert(!RK_IMPL_IS_NONE(name##_rk_state), "a timer is a key's, so its actor has state");\
    RK_IMPL_HOOK(name, timer)

/* What RK_MODULE defines for each type, on both sides. */
#define RK_IMPL_TYPE(name)                                                                         \
    RK_FOLDABLE struct rk_type name##_rk_describe(void)                                            \
    {                                                                                              \
        struct rk_type type = RK_ZERO;                                                             \
        type.traits.max_outputs = type.traits.blocks = 1;                                          \
        name##_rk_has_actor(&type);                                                                \
        RK_IMPL_EACH_FACTS(RK_IMPL_LEARN, name)                                                    \
        return type;                                                                               \
    }                                                                                              \
    RK_INLINE int name##_rk_message(uint32_t port, RK_IMPL_ARGS)                                   \
    {                                                                                              \
        return port == 0   ? RK_IMPL_ENTER(name, 0, name##_rk_in0)                                 \
               : port == 1 ? RK_IMPL_RUN(name##_rk_on_1)                                           \
               : port == 2 ? RK_IMPL_RUN(name##_rk_on_2)                                           \
                           : RK_IMPL_RUN(name##_rk_on_3);                                          \
    }                                                                                              \
    RK_INLINE int name##_rk_hook(uint32_t event, RK_IMPL_ARGS)                                     \
    {                                                                                              \
        return event == RK_CALL_tick     ? RK_IMPL_RUN(name##_rk_on_tick)                         \
               : event == RK_CALL_expire ? RK_IMPL_RUN(name##_rk_on_expire)                       \
               : event == RK_CALL_end    ? RK_IMPL_RUN(name##_rk_on_end)                          \
               : event == RK_CALL_timer  ? RK_IMPL_RUN(name##_rk_on_timer)                        \
               : event == RK_CALL_attach ? RK_IMPL_RUN(name##_rk_on_attach)                       \
               : RK_ON_GPU                ? 0                                                      \
                                          : RK_IMPL_RUN(name##_rk_on_detach);                      \
    }

/* Each team construct redeclares this with its own size, so nesting is seen at compile time. Only
 * C and nvcc can do that without a warning about shadowing. */
enum { RK_IN_HANDLER = 1, RK_IN_ONCE, RK_IN_LOOP };
#ifdef __cplusplus
extern const char rk_where_[RK_IN_HANDLER];
#define RK_IMPL_WHERE ((int)sizeof rk_where_)
#else
struct rk_where_ { char size[RK_IN_HANDLER]; };
#define RK_IMPL_WHERE ((int)sizeof(struct rk_where_))
#endif

#ifdef __cplusplus
template <bool in_team, bool outermost> struct rk_team_rules {
    static_assert(in_team, "only a team actor has parallel loops and RK_ONCE");
    static_assert(outermost,
                  "parallel loops and RK_ONCE do not nest, and no loop may speak for its call");
};
#define RK_IMPL_RULES(in_team, outermost) sizeof(rk_team_rules<(in_team), (outermost)>)
#else
#define RK_IMPL_RULES(in_team, outermost)                                                          \
    sizeof(struct {                                                                                \
        static_assert(in_team, "only a team actor has parallel loops and RK_ONCE");                \
        static_assert(outermost,                                                                   \
            "parallel loops and RK_ONCE do not nest, and no loop may speak for its call");         \
        char unused;                                                                               \
    })
#endif
#define RK_IMPL_TEAM_RULES                                                                         \
    RK_IMPL_RULES(sizeof *rk_kind_ == RK_KIND_TEAM, RK_IMPL_WHERE == RK_IN_HANDLER)
/* Begins a construct, except under nvcc. */
#ifdef __cplusplus
#define RK_IMPL_INSIDE(where) switch (RK_IMPL_TEAM_RULES) default:
#else
#define RK_IMPL_INSIDE(where)                                                                      \
    switch (RK_IMPL_TEAM_RULES) default:                                                           \
        switch (sizeof(struct rk_where_ { char size[where]; })) default:
#endif

#define RK_IMPL_FORGET                                                                             \
    ((void)RK_IMPL_RULES(1, RK_IMPL_WHERE != RK_IN_LOOP), (void)(rk_call_->forget = true))
#define RK_IMPL_SET_TIMER(time)                                                                    \
    ((void)RK_IMPL_RULES(1, RK_IMPL_WHERE != RK_IN_LOOP),                                          \
     rk_call_set_timer(rk_call_, RK_IMPL_WRITER, rk_row_state_, time))
#define RK_IMPL_COUNT_WORK(more_operations, more_bytes)                                            \
    ((void)RK_IMPL_RULES(1, RK_IMPL_WHERE != RK_IN_LOOP),                                          \
     (void)(rk_call_->operations += (uint64_t)(more_operations)),                                  \
     (void)(rk_call_->bytes += (uint64_t)(more_bytes)))
#define RK_IMPL_MARK_REDUCE                                                                        \
    ((void)RK_IMPL_TEAM_RULES, (void)(rk_call_->reduce_began = rk_handler_now()))
/* clang-format on */

#if RK_ON_OPENCL
#include "opencl/kernel.h"
#elif RK_ON_GPU
#include "gpu/kernel.cuh"
#else
#include "cpu/loop.h"
#include "cpu/team.h"
#include "cpu/vector_math.h"
#endif

#endif
