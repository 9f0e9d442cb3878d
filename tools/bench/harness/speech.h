/* A stream for rk-vad's model, and the probabilities that every contender has to give for it. */
#ifndef BENCH_SPEECH_H
#define BENCH_SPEECH_H

#include <stdbool.h>
#include <stdint.h>

#include "vad/model.h"

/* After this many chunks the stream starts again, from zeroed state. */
enum { SPEECH_CHUNKS = 64 };

#define SILERO_NEEDS "the model's files, from tools/dev models"

/* The path of one of those files, or NULL if it is not there. */
const char *silero_file(const char *name);

/* With the trained weights, or with seeded ones of the same shapes. False if there are none. */
bool make_speech(bool is_trained);

const vad_weights *speech_weights(void);
const vad_chunk *speech_chunk(uint64_t number);
void check_probability(float probability, uint64_t number);

#endif
