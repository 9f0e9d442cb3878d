/* Seeded weights and inputs, so that the program needs no file. */
#ifndef EXAMPLES_RANDOM_WEIGHTS_H
#define EXAMPLES_RANDOM_WEIGHTS_H

#include "model.h"

/* Uniform in [-scale, scale), from a 64-bit linear congruential generator. */
static inline void fill_random(uint64_t *random, float *values, int count, float scale)
{
    for (int i = 0; i < count; i++) {
        *random = *random * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
        values[i] = scale * ((float)(*random >> 40) / (1 << 23) - 1);
    }
}

/* It leaves the second bias as it is. */
static inline void draw_weights(uint64_t *random, lstm_weights *weights)
{
    for (int input = 0; input < INPUTS; input++)
        for (int row = 0; row < ROWS; row++)
            fill_random(random, &weights->lstm.weight_ih[row][input], 1, 0.25f);
    for (int unit = 0; unit < UNITS; unit++)
        for (int row = 0; row < ROWS; row++)
            fill_random(random, &weights->lstm.weight_hh[row][unit], 1, 0.25f);
    fill_random(random, weights->lstm.bias_ih, ROWS, 0.25f);
    fill_random(random, weights->readout.weight[0], UNITS, 0.25f);
}

#endif
