/* Tells for each chunk of a stream how likely it is to hold speech. Each key is a stream. */
#include <rk/layers.h>

#include "model.h"

enum { CONTEXT = 64, HEARD = CONTEXT + VAD_CHUNK, PADDED = HEARD + 64, FRAMES = 4 };

typedef struct vad_memory {
    float context[CONTEXT]; /* the end of the chunk before */
    float hidden[VAD_UNITS], cell[VAD_UNITS];
} vad_memory;

typedef struct vad_work {
    float sound[PADDED];
    float spectrum[2 * VAD_BINS][FRAMES]; /* the real parts, and then the imaginary */
    float magnitudes[VAD_BINS][FRAMES];
    float conv1[128][FRAMES], conv2[64][FRAMES / 2], conv3[64], conv4[128];
    float gates[4 * VAD_UNITS], rectified[VAD_UNITS], probability[1];
} vad_work;

RK_NETWORK_ACTOR(vad, vad_weights, vad_memory, vad_chunk, vad_result)
{
    vad_work *work = rk_scratch(vad_work);

    RK_FOR(at, VAD_CHUNK)
        work->sound[CONTEXT + at] = in->samples[at];
    RK_FOR(at, CONTEXT) {
        work->sound[at] = state->context[at];
        work->sound[HEARD + at] = in->samples[VAD_CHUNK - 2 - at]; /* a reflection of the end */
        state->context[at] = in->samples[VAD_CHUNK - CONTEXT + at];
    }

    rk_conv1d(params->stft_conv, work->sound, 128, 0, work->spectrum, RK_LINEAR);
    RK_FOR(bin, VAD_BINS)
        for (int frame = 0; frame < FRAMES; frame++) {
            const float re = work->spectrum[bin][frame], im = work->spectrum[VAD_BINS + bin][frame];
            work->magnitudes[bin][frame] = sqrtf(re * re + im * im);
        }

    rk_conv1d(params->conv1, work->magnitudes, 1, 1, work->conv1, RK_RELU);
    rk_conv1d(params->conv2, work->conv1, 2, 1, work->conv2, RK_RELU);
    rk_conv1d(params->conv3, work->conv2, 2, 1, work->conv3, RK_RELU);
    rk_conv1d(params->conv4, work->conv3, 1, 1, work->conv4, RK_RELU);
    rk_lstm(params->lstm_cell, work->conv4, state->hidden, state->cell, work->gates);

    RK_FOR(unit, VAD_UNITS)
        work->rectified[unit] = rk_relu(state->hidden[unit]);
    rk_conv1d(params->final_conv, work->rectified, 1, 0, work->probability, RK_SIGMOID);
    RK_ONCE
    {
        out->probability = work->probability[0];
    }
    return 1;
}

RK_TRAITS(vad, .scratch = sizeof(vad_work));

RK_MODULE(vad_actors, vad);
