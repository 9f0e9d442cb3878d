/* One LSTM layer and a linear readout, as a team. Each key is a sequence. */
#include <rk/actor.h>

#include "model.h"

/* The gates' weights are 96 KiB and stay on chip, so that a step reads no weight matrix from DRAM.
 * One block holds them all if it can. On a smaller GPU, each of several blocks holds the rows that
 * it computes. Tiles keep every stride a constant, however many blocks there are. */
enum { TILE_ROWS = 64, TILES = ROWS / TILE_ROWS };

/* Neighbouring threads, or vector lanes, read neighbouring words. */
typedef struct weight_tile {
    float gates[COLUMNS][TILE_ROWS];
} weight_tile;

typedef struct lstm_memory {
    alignas(16) float output[UNITS];
    float cell[UNITS];
} lstm_memory;

typedef struct lstm_work {
    float gates[ROWS];
} lstm_work;

RK_FUNCTION float sigmoid(float x)
{
    return 1 / (1 + expf(-x));
}

/* Adds `count` columns of a strip, each times its value, to the strip's sums. */
RK_FUNCTION void add_columns(float *sum, const float (*columns)[TILE_ROWS], unsigned row,
                             const float *values, int count)
{
#if RK_ON_GPU
    /* With these two hints a thread issues all its loads early, four values at a time. */
    values = (const float *)__builtin_assume_aligned(values, 16);
#pragma unroll
#endif
    for (int column = 0; column < count; column++) {
        const float value = values[column], *weights = &columns[column][row];
        RK_EACH(j)
            sum[j] += weights[j] * value;
    }
}

RK_TEAM_ACTOR(lstm, lstm_weights, lstm_memory, time_step, step_score)
{
    float *gates = rk_scratch(lstm_work)->gates;

    RK_THEN
    RK_FOR_STRIP(first, ROWS) {
        const unsigned held = first - rk_block_first(ROWS);
        const weight_tile *tile = &rk_local(weight_tile)[held / TILE_ROWS];
        float sum[RK_STRIP];
        RK_EACH(j)
            sum[j] = params->bias[first + j];
        add_columns(sum, tile->gates, held % TILE_ROWS, in->x, INPUTS);
        add_columns(sum, tile->gates + INPUTS, held % TILE_ROWS, state->output, UNITS);
        RK_EACH(j)
            gates[first + j] = sum[j];
    }

    float score = 0;
    RK_THEN
    RK_FOR_SUM(unit, UNITS, score) {
        const float admit = sigmoid(gates[unit]), keep = sigmoid(gates[UNITS + unit]);
        const float cell = keep * state->cell[unit] + admit * tanhf(gates[2 * UNITS + unit]);
        const float output = sigmoid(gates[3 * UNITS + unit]) * tanhf(cell);
        state->cell[unit] = cell;
        state->output[unit] = output;
        score += params->readout[unit] * output;
    }
    RK_THEN
    RK_ONCE
    {
        out->value = score;
    }
    return 1;
}

/* Runs again whenever the weights are replaced, and whenever the kernel comes back. */
RK_ON_ATTACH(lstm)
{
    RK_FOR(row, ROWS) {
        const unsigned held = row - rk_block_first(ROWS);
        weight_tile *tile = &rk_local(weight_tile)[held / TILE_ROWS];
        for (int column = 0; column < COLUMNS; column++)
            tile->gates[column][held % TILE_ROWS] = params->gates[column][row];
    }
    return 0;
}

RK_TRAITS(lstm, .blocks = TILES, .scratch = sizeof(lstm_work), .local = sizeof(weight_tile[TILES]),
          .gpu_local = sizeof(weight_tile[TILES]), .gpu_local_parts = TILES,
          .writes_whole_outputs = true);

RK_MODULE(infer_actors, lstm);
