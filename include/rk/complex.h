/* The points of <rk/fft.h>, for messages that a module shares with its program. */
#ifndef RK_COMPLEX_H
#define RK_COMPLEX_H

#include <stdalign.h>

/* Laid out as C's `float complex` and NumPy's complex64. */
typedef struct rk_complex {
    alignas(8) float re;
    float im;
} rk_complex;

#endif
