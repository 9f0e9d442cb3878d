/* One LSTM layer and a linear readout, as a team of several blocks. Each key is a sequence. */
#include <rk/actor.h>

#include "model.h"

/* The gates' weights are 96 KiB, more than one block can count on. So each block keeps the rows
 * that it computes in its own on-chip memory, and a step reads no weight matrix from DRAM. */
enum { BLOCKS = 4, HELD_ROWS = RK_ON_GPU ? ROWS / BLOCKS : ROWS };

/* Neighbouring threads, or vector lanes, read neighbouring words. */
typedef struct held_weights {
    float gates[COLUMNS][HELD_ROWS];
} held_weights;

typedef struct lstm_memory {
    float output[UNITS], cell[UNITS];
} lstm_memory;

typedef struct lstm_work {
    float gates[ROWS];
} lstm_work;

RK_FUNCTION float sigmoid(float x)
{
    return 1 / (1 + expf(-x));
}

RK_TEAM_ACTOR(lstm, lstm_weights, lstm_memory, time_step, step_score)
{
    const held_weights *held = rk_local(held_weights);
    const int first_held = rk_block_first(ROWS);
    float *gates = rk_scratch(lstm_work)->gates;

    RK_FOR_STRIP(first, ROWS) {
        float sum[RK_STRIP];
        RK_EACH(j)
            sum[j] = params->bias[first + j];
        for (int column = 0; column < COLUMNS; column++) {
            const float x = column < INPUTS ? in->x[column] : state->output[column - INPUTS];
            const float *weights = &held->gates[column][first - first_held];
            RK_EACH(j)
                sum[j] += weights[j] * x;
        }
        RK_EACH(j)
            gates[first + j] = sum[j];
    }

    float score = 0;
    RK_FOR_SUM(unit, UNITS, score) {
        const float admit = sigmoid(gates[unit]), keep = sigmoid(gates[UNITS + unit]);
        const float cell = keep * state->cell[unit] + admit * tanhf(gates[2 * UNITS + unit]);
        const float output = sigmoid(gates[3 * UNITS + unit]) * tanhf(cell);
        state->cell[unit] = cell;
        state->output[unit] = output;
        score += params->readout[unit] * output;
    }
    RK_ONCE
    {
        out->value = score;
    }
    return 1;
}

/* Runs again whenever the weights are replaced, and whenever the kernel comes back. */
RK_ON_ATTACH(lstm)
{
    held_weights *held = rk_local(held_weights);
    const int first_held = rk_block_first(ROWS);
    RK_FOR(row, ROWS) {
        for (int column = 0; column < COLUMNS; column++)
            held->gates[column][row - first_held] = params->gates[column][row];
    }
    return 0;
}

RK_TRAITS(lstm, .blocks = BLOCKS, .scratch = sizeof(lstm_work),
          .local = sizeof(float[COLUMNS][ROWS]),
          .gpu_local = sizeof(float[COLUMNS][ROWS / BLOCKS]));

RK_MODULE(infer_actors, lstm);
