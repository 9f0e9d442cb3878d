/* Reads a sound file whole, or fails. By itself libsndfile reports success for a cut file, and for
 * one that it leaves half read. */
#ifndef EXAMPLES_SOUND_INPUT_H
#define EXAMPLES_SOUND_INPUT_H

#include <sndfile.h>
#include <stdbool.h>

#include "file_view.h"

typedef struct sound_input {
    SNDFILE *file;
    SF_INFO info;
    file_view view;
    sf_count_t frames_read;
    bool ask_past_end;     /* the last request must be for more frames than are left */
    sf_count_t stated_end; /* the offset at which its chunks claim to end; 0 if unknown */
    sf_count_t ogg_end;    /* the offset at which its stream ends; 0 for other formats */
} sound_input;

/* `path` may be "-". The struct must stay where it is until it is closed. */
void sound_input_open(sound_input *input, const char *path);

/* Returns how many frames it read, and 0 at the end. `most` is at least 2. */
sf_count_t sound_input_read(sound_input *input, float *interleaved, sf_count_t most);

/* Fails unless the frames that were read are the whole sound. */
void sound_input_close(sound_input *input);

#endif
