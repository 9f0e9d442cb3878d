#include "speakers.h"

#include <string.h>

#define AT(name) SF_CHANNEL_MAP_##name

/* clang-format off */
static const int wav_order[] = {
    AT(LEFT), AT(RIGHT), AT(CENTER), AT(LFE), AT(REAR_LEFT), AT(REAR_RIGHT),
    AT(FRONT_LEFT_OF_CENTER), AT(FRONT_RIGHT_OF_CENTER), AT(REAR_CENTER),
    AT(SIDE_LEFT), AT(SIDE_RIGHT), AT(TOP_CENTER),
    AT(TOP_FRONT_LEFT), AT(TOP_FRONT_CENTER), AT(TOP_FRONT_RIGHT),
    AT(TOP_REAR_LEFT), AT(TOP_REAR_CENTER), AT(TOP_REAR_RIGHT)
};

/* Vorbis and Opus imply a layout by the number of channels, and libsndfile does not report it. */
static const int ogg_order[9][8] = {
    [3] = { AT(LEFT), AT(CENTER), AT(RIGHT) },
    [4] = { AT(LEFT), AT(RIGHT), AT(REAR_LEFT), AT(REAR_RIGHT) },
    [5] = { AT(LEFT), AT(CENTER), AT(RIGHT), AT(REAR_LEFT), AT(REAR_RIGHT) },
    [6] = { AT(LEFT), AT(CENTER), AT(RIGHT), AT(REAR_LEFT), AT(REAR_RIGHT), AT(LFE) },
    [7] = { AT(LEFT), AT(CENTER), AT(RIGHT), AT(SIDE_LEFT), AT(SIDE_RIGHT), AT(REAR_CENTER),
            AT(LFE) },
    [8] = { AT(LEFT), AT(CENTER), AT(RIGHT), AT(SIDE_LEFT), AT(SIDE_RIGHT), AT(REAR_LEFT),
            AT(REAR_RIGHT), AT(LFE) },
};
/* clang-format on */

void find_speakers(SNDFILE *file, const SF_INFO *info, speakers *layout)
{
    const int channels = info->channels;
    int given[MAX_CHANNELS] = { 0 }, placed = 0;
    if ((info->format & SF_FORMAT_TYPEMASK) == SF_FORMAT_OGG && channels <= 8)
        memcpy(given, ogg_order[channels], sizeof ogg_order[channels]);
    else /* A file without a layout leaves the zeros, which name no speaker. */
        (void)sf_command(file, SFC_GET_CHANNEL_MAP_INFO, given, channels * (int)sizeof(int));

    for (size_t i = 0; i < sizeof wav_order / sizeof *wav_order; i++) {
        int channel = 0;
        while (channel < channels && given[channel] != wav_order[i])
            channel++;
        if (channel < channels) {
            layout->source[placed] = channel;
            layout->names[placed++] = wav_order[i];
        }
    }
    const bool stereo = channels == 2 && given[0] == AT(LEFT) && given[1] == AT(RIGHT);
    layout->named = placed == channels && channels > 1 && !stereo;
    for (int channel = 0; channel < channels && !layout->named; channel++)
        layout->source[channel] = channel;
}
