/* Mistakes in the use of a layer or an FFT that only the optimiser can see. A call that it cannot
 * remove is an error. GPU code skips them, as the same source is compiled for SIMD workers. */
#ifndef RK_DETAIL_OPTIMISER_CHECKS_H
#define RK_DETAIL_OPTIMISER_CHECKS_H

#include <rk/actor.h>

/* clang-format off */
#if !RK_ON_GPU && __has_attribute(error)
RK_INLINE bool rk_overlaps(const void *a, size_t a_size, const void *b, size_t b_size)
{
    const ptrdiff_t ahead = (const char *)a - (const char *)b;
    return ahead > -(ptrdiff_t)a_size && ahead < (ptrdiff_t)b_size;
}

void rk_layer_in_other_actor(void) __attribute__((error("layers run only in an RK_NETWORK_ACTOR")));
void rk_network_has_own_local(void) __attribute__((error(
    "an RK_NETWORK_ACTOR keeps its weights in rk_local(), so it takes no .local or .gpu_local")));
void rk_arrays_overlap(void) __attribute__((error(
    "a layer's output may not overlap its input, nor an FFT's work area its points")));
void rk_array_is_a_variable(void) __attribute__((error(
    "layers and FFTs write only to state, out or the scratch; a GPU's threads share no variable")));
#define RK_IMPL_REFUSE(condition, refusal)                                                         \
    if (__builtin_constant_p(condition) && (condition))                                            \
        refusal();

#define RK_IMPL_CHECK_APART(a, b)                                                                  \
    {                                                                                              \
        const bool rk_overlap_ = rk_overlaps(&(a), sizeof(a), &(b), sizeof(b));                    \
        RK_IMPL_REFUSE(rk_overlap_, rk_arrays_overlap)                                             \
    }

/* The compiler knows the size of the object around an array only if that object is a variable. */
#define RK_IMPL_CHECK_SHARED(array)                                                                \
    {                                                                                              \
        size_t rk_known_size_ = __builtin_object_size(&(array), 0);                                \
        RK_IMPL_REFUSE(rk_known_size_ != SIZE_MAX, rk_array_is_a_variable)                         \
    }
#else
#define RK_IMPL_REFUSE(condition, refusal)
#define RK_IMPL_CHECK_APART(a, b)
#define RK_IMPL_CHECK_SHARED(array)
#endif
/* clang-format on */

#endif
