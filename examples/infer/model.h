/* The shape of the LSTM, shared by the actor and the program that feeds it. */
#ifndef EXAMPLES_MODEL_H
#define EXAMPLES_MODEL_H

#include <stdalign.h>

enum {
    INPUTS = 32,
    UNITS = 64,
    COLUMNS = INPUTS + UNITS, /* the step's inputs, then the units' previous outputs */
    ROWS = 4 * UNITS,         /* input, forget, cell and output gates, in that order */
};

typedef struct lstm_weights {
    float gates[COLUMNS][ROWS];
    float bias[ROWS];
    float readout[UNITS];
} lstm_weights;

typedef struct time_step {
    alignas(16) float x[INPUTS];
} time_step;

typedef struct step_score {
    float value;
} step_score;

#endif
