/* Which speaker each channel is for. WAV fixes their order, and other formats have their own. */
#ifndef EXAMPLES_SPEAKERS_H
#define EXAMPLES_SPEAKERS_H

#include <sndfile.h>
#include <stdbool.h>

enum { MAX_CHANNELS = 1024 }; /* libsndfile opens no file with more */

/* Both arrays are indexed by the output's channel. */
typedef struct speakers {
    int source[MAX_CHANNELS]; /* the input's channel */
    int names[MAX_CHANNELS];  /* SF_CHANNEL_MAP_ values, if `named` */
    bool named;
} speakers;

/* Mono, stereo, and channels for which WAV has no names keep their order and get no names. */
void find_speakers(SNDFILE *file, const SF_INFO *info, speakers *layout);

#endif
