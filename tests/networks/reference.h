/* Seeded inputs, and exact values to compare with. */
#ifndef TESTS_NETWORKS_REFERENCE_H
#define TESTS_NETWORKS_REFERENCE_H

#include <math.h>
#include <rk/activations.h>
#include <stdlib.h>

/* Takes the memory for floats, and gives each a value between -scale and scale. */
static inline void fill_with_noise(void *memory, size_t bytes, float scale)
{
    static unsigned short seed[3] = { 1, 2, 3 };
    for (size_t at = 0; at < bytes; at += sizeof(float)) {
        const float value = scale * (float)(2 * erand48(seed) - 1);
        memcpy((char *)memory + at, &value, sizeof value);
    }
}

static inline double exact_activation(rk_activation activation, double x)
{
    switch (activation) {
    case RK_RELU:
        return fmax(x, 0);
    case RK_SIGMOID:
        return (1 + tanh(x / 2)) / 2;
    case RK_TANH:
        return tanh(x);
    case RK_SILU:
        return x * (1 + tanh(x / 2)) / 2;
    case RK_GELU:
        return x * erfc(-x / sqrt(2)) / 2;
    default:
        return x;
    }
}

#endif
