#ifndef TESTS_NETWORKS_FFT_CASES_H
#define TESTS_NETWORKS_FFT_CASES_H

#include <rk/complex.h>

/* From one pass to four on a SIMD worker, and both kinds of last pass on a GPU. */
#define FORWARD_SIZES(f) f(2) f(16) f(32) f(1024)
#define IN_PLACE_INVERSE_SIZES(f) f(4) f(8) f(2048)

#define POINTS(size) rk_complex of##size[size];
typedef struct signals {
    FORWARD_SIZES(POINTS) IN_PLACE_INVERSE_SIZES(POINTS)
} signals;

/* Input port 1 gives the activations of a number, in the real parts of `of16`. */
enum { ACTIVATIONS = 6 };

#endif
