/* Layers of awkward shapes, which between them take every path of every back end. */
#ifndef TESTS_NETWORKS_LAYER_CASES_H
#define TESTS_NETWORKS_LAYER_CASES_H

#include <rk/network.h>

/* clang-format off */
/* name, inputs, outputs, activation */
#define DENSE_CASES(f)                                                                             \
    f(whole, 64, 128, RK_RELU) f(ragged, 20, 45, RK_TANH) f(odd, 37, 113, RK_SILU)

/* name, inputs, outputs, taps, length, stride, padding, activation */
#define CONV_CASES(f)                                                                              \
    f(same, 3, 20, 3, 11, 1, 1, RK_LINEAR) f(long_taps, 1, 5, 44, 90, 7, 9, RK_GELU)               \
    f(pointwise, 8, 32, 1, 6, 1, 0, RK_SIGMOID) f(mostly_padding, 2, 2, 9, 2, 2, 12, RK_LINEAR)    \
    f(strided, 17, 49, 4, 7, 5, 4 >> 1, RK_RELU)

/* name, inputs, units */
#define LSTM_CASES(f) f(even_lstm, 8, 12) f(odd_lstm, 3, 8)

#define DENSE_FIELD(name, inputs, outputs, activation) RK_DENSE(name, inputs, outputs),
#define CONV_FIELD(name, inputs, outputs, taps, ...) RK_CONV1D(name, inputs, outputs, taps),
#define LSTM_FIELD(name, inputs, units) RK_LSTM(name, inputs, units),
#define FIELDS                                                                                     \
    DENSE_CASES(DENSE_FIELD) CONV_CASES(CONV_FIELD) LSTM_CASES(LSTM_FIELD)                         \
    RK_DENSE_NO_BIAS(flat, 12, 3)

#define FRAMES(taps, length, stride, padding) (((length) + 2 * (padding) - (taps)) / (stride) + 1)

#define DENSE_INPUT(name, inputs, ...) float name[inputs];
#define CONV_INPUT(name, inputs, outputs, taps, length, ...) float name[inputs][length];
#define DENSE_OUTPUT(name, inputs, outputs, activation) float name[outputs];
#define CONV_OUTPUT(name, inputs, outputs, taps, length, stride, padding, activation)              \
    float name[outputs][FRAMES(taps, length, stride, padding)];
#define LSTM_MEMORY(name, inputs, units) struct { alignas(16) float hidden[units], cell[units]; } name;

enum { CLASSES = 300 };

/* The first stays on a GPU's chip. The second begins like it, and is too large to. */
RK_NETWORK(small_network, FIELDS);
RK_NETWORK(large_network, FIELDS, RK_TENSOR(ballast, 200, 250));

/* Nearly the largest that stays on chip. Its layers start at odd multiples of 64 bytes. */
RK_NETWORK(tight_network, RK_TENSOR(ballast, 176 * 256 + 1), RK_DENSE(first, 8, 128),
           RK_DENSE(second, 8, 100));
typedef struct tight_values { float x[8], first[128], second[100]; } tight_values;

typedef struct layer_inputs {
    float scores[CLASSES], flat[3][4], misalignment;
    DENSE_CASES(DENSE_INPUT) CONV_CASES(CONV_INPUT) LSTM_CASES(DENSE_INPUT)
} layer_inputs;

typedef struct layer_memory { LSTM_CASES(LSTM_MEMORY) } layer_memory;

typedef struct layer_outputs {
    float scores[CLASSES], flat[3];
    DENSE_CASES(DENSE_OUTPUT) CONV_CASES(CONV_OUTPUT)
    layer_memory memory;
} layer_outputs;
/* clang-format on */

#endif
