/* The shape of the LSTM, shared by the actor and the program that feeds it. */
#ifndef EXAMPLES_MODEL_H
#define EXAMPLES_MODEL_H

#include <rk/network.h>

enum { INPUTS = 32, UNITS = 64, ROWS = 4 * UNITS };

RK_NETWORK(lstm_weights, RK_LSTM(lstm, INPUTS, UNITS), RK_DENSE_NO_BIAS(readout, UNITS, 1));

/* A GPU thread reads an aligned input four values at a time. */
typedef struct time_step {
    alignas(16) float x[INPUTS];
} time_step;

typedef struct step_score {
    float value[1];
} step_score;

#endif
