/* One LSTM layer and a linear readout, as a team. Each key is a sequence. */
#include <rk/layers.h>

#include "model.h"

typedef struct lstm_memory {
    alignas(16) float output[UNITS];
    float cell[UNITS];
} lstm_memory;

typedef struct lstm_work {
    float gates[ROWS];
} lstm_work;

RK_NETWORK_ACTOR(lstm, lstm_weights, lstm_memory, time_step, step_score)
{
    lstm_work *work = rk_scratch(lstm_work);
    RK_THEN
    rk_lstm(params->lstm, in->x, state->output, state->cell, work->gates);
    RK_THEN
    rk_dense(params->readout, state->output, out->value, RK_LINEAR);
    return 1;
}

RK_TRAITS(lstm, .scratch = sizeof(lstm_work), .writes_whole_outputs = true);

RK_MODULE(infer_actors, lstm);
