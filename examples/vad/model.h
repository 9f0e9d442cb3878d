/* Silero's voice-activity model for 16 kHz, shared by the actor and the program that feeds it. */
#ifndef EXAMPLES_VAD_MODEL_H
#define EXAMPLES_VAD_MODEL_H

#include <rk/network.h>

enum { VAD_RATE = 16000, VAD_CHUNK = 512, VAD_BINS = 129, VAD_UNITS = 128 };

RK_NETWORK(vad_weights, RK_CONV1D_NO_BIAS(stft_conv, 1, 2 * VAD_BINS, 256),
           RK_CONV1D(conv1, VAD_BINS, 128, 3), RK_CONV1D(conv2, 128, 64, 3),
           RK_CONV1D(conv3, 64, 64, 3), RK_CONV1D(conv4, 64, 128, 3),
           RK_LSTM(lstm_cell, 128, VAD_UNITS), RK_CONV1D(final_conv, VAD_UNITS, 1, 1));

typedef struct vad_chunk {
    float samples[VAD_CHUNK]; /* from -1 to 1 */
} vad_chunk;

typedef struct vad_result {
    float probability; /* of speech */
} vad_result;

#endif
