/* A float WAV file that takes its name only once it is complete. */
#ifndef EXAMPLES_WAV_OUTPUT_H
#define EXAMPLES_WAV_OUTPUT_H

#include <sndfile.h>

#include "output_file.h"
#include "speakers.h"

typedef struct wav_output {
    output_file place;
    SNDFILE *file;
} wav_output;

void wav_output_open(wav_output *output, const char *path);

/* The file gets the rate and channels of `source`, and room for its frames. */
void wav_output_begin(wav_output *output, const SF_INFO *source, speakers *layout);

void wav_output_write(wav_output *output, const float *interleaved, sf_count_t frames);

void wav_output_commit(wav_output *output);

#endif
