/* Making the structs that start with `size`, in C and in C++.
 *
 *   rk_info info = RK_INIT(rk_info);
 *   rk_spawn(runtime, "highs", RK_OPTS(rk_actor_opts, .keys = 1000, .shards = 2), &actor);
 *
 * Fields that are left out are zero. C++ wants the others in the order of their declaration. */
#ifndef RK_OPTIONS_H
#define RK_OPTIONS_H

/* Leaving fields out is the point, and would otherwise draw a warning for each. */
#pragma GCC system_header

/* RK_INIT is a value. RK_OPTS points at one, which in C++ lasts only until its statement ends. */
#ifdef __cplusplus
extern "C++" template <class Type> inline const Type *rk_address_of(const Type &value)
{
    return &value;
}
#define RK_INIT(Type, ...) (Type{ .size = sizeof(Type), __VA_ARGS__ })
#define RK_OPTS(Type, ...) rk_address_of(RK_INIT(Type, __VA_ARGS__))
#else
#define RK_INIT(Type, ...) ((Type){ .size = sizeof(Type), __VA_ARGS__ })
#define RK_OPTS(Type, ...) (&RK_INIT(Type, __VA_ARGS__))
#endif

#endif
