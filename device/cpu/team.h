/* The team constructs on a SIMD worker: one thread, with vector loops. `omp simd` also makes
 * `break` and `return` compile errors. */
#ifndef RK_DEVICE_CPU_TEAM_H
#define RK_DEVICE_CPU_TEAM_H

#ifdef __clang__
/* A loop that stays scalar is still right. */
#pragma clang diagnostic ignored "-Wpass-failed"
#endif

#define RK_STRIP 64
#define RK_IMPL_WRITER true
#define RK_IMPL_BLOCK_FIRST(n) 0
#define RK_IMPL_THEN
#define RK_IMPL_PRAGMA(text) _Pragma(#text)

/* clang-format off */
#define RK_IMPL_FOR(i, n)                                                                          \
    RK_IMPL_INSIDE(RK_IN_LOOP) RK_IMPL_PROBED                                                      \
    RK_IMPL_PRAGMA(omp simd) for (int i = 0; i < (int)(n); i++)

#define RK_IMPL_NO_WAY_OUT                                                                         \
    RK_IMPL_PRAGMA(omp simd safelen(1)) for (int rk_once_ = 0; rk_once_ < 1; rk_once_++)

#define RK_IMPL_ONCE RK_IMPL_INSIDE(RK_IN_ONCE) RK_IMPL_PROBED RK_IMPL_NO_WAY_OUT

#define RK_IMPL_REDUCE(i, n, result, operation, fold)                                              \
    RK_IMPL_INSIDE(RK_IN_LOOP) RK_IMPL_PRAGMA(omp simd reduction(operation : result))              \
    for (int i = 0; i < (int)(n); i++)

#define RK_IMPL_EMIT(i, n, condition, slot, count)                                                 \
    RK_IMPL_INSIDE(RK_IN_LOOP)                                                                     \
    for (int i = 0, slot RK_UNUSED = 0; i < (int)(n); i++)                                         \
        if (!(condition) || (slot = (count)++) >= (int)rk_call_->max_outputs) {}            \
        else RK_IMPL_NO_WAY_OUT

#define RK_IMPL_FOR_STRIP(first, n)                                                                \
    RK_IMPL_INSIDE(RK_IN_LOOP) RK_IMPL_PROBED                                                      \
    for (int first = 0; first < (int)(n); first += RK_STRIP)

#define RK_IMPL_EACH(j) RK_IMPL_PRAGMA(omp simd) for (int j = 0; j < RK_STRIP; j++)
/* clang-format on */

#endif
