/* A loop that the compiler writes out, so that the arrays which it indexes can live in registers.
 */
#ifndef RK_DETAIL_UNROLLED_H
#define RK_DETAIL_UNROLLED_H

#include <rk/actor.h>

/* RK_SPECIALISED marks a function that each use gets a copy of, with its sizes as constants. With a
 * sanitizer's checks in those copies gcc would take minutes, so there all share one plain function.
 */
#if RK_ON_GPU || defined(__clang__)
#define RK_IMPL_UNROLL _Pragma("unroll")
#define RK_SPECIALISED RK_INLINE
#elif defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define RK_IMPL_UNROLL
#define RK_SPECIALISED static __attribute__((noipa, unused))
#else
#define RK_IMPL_UNROLL _Pragma("GCC unroll 16")
#define RK_SPECIALISED RK_INLINE
#endif

/* `count` becomes a constant only by inlining, which may come after the compiler has chosen how to
 * unroll. So the loop has the fixed length `most`, and skips the rest. */
#define RK_UNROLLED_UP_TO(most, i, count)                             \
    RK_IMPL_UNROLL for (int i = 0; i < (most); i++) if (i >= (count)) \
    {                                                                 \
    }                                                                 \
    else

#endif
