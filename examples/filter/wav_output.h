/* A float WAV file that takes its name only once it is complete. */
#ifndef EXAMPLES_WAV_OUTPUT_H
#define EXAMPLES_WAV_OUTPUT_H

#include <limits.h>
#include <sndfile.h>

#include "speakers.h"

typedef struct wav_output {
    const char *path;
    char target[PATH_MAX];    /* where `path` leads, through any links */
    char temporary[PATH_MAX]; /* beside the target; "" if that is a device, written in place */
    int fd;
    SNDFILE *file;
} wav_output;

void wav_output_open(wav_output *output, const char *path);

/* The file gets the rate and channels of `source`, and room for its frames. */
void wav_output_begin(wav_output *output, const SF_INFO *source, speakers *layout);

void wav_output_write(wav_output *output, const float *interleaved, sf_count_t frames);

void wav_output_commit(wav_output *output);

#endif
