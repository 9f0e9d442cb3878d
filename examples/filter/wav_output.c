#include "wav_output.h"

#include <stdint.h>
#include <sys/stat.h>

#include "program.h"

/* WAV counts bytes in 32 bits, and its header needs some of them. */
#define WAV_MAX_DATA (UINT32_MAX - 65536)

void wav_output_open(wav_output *output, const char *path)
{
    struct stat existing;
    *output = (wav_output){ .place.path = path };
    if (stat(path, &existing) == 0 && S_ISFIFO(existing.st_mode))
        cannot_write(&output->place, "a WAV header is written last, which a pipe does not allow");
    output_file_open(&output->place, path);
}

void wav_output_begin(wav_output *output, const SF_INFO *source, speakers *layout)
{
    /* RF64 is WAV with 64-bit sizes. A stream of unknown length claims to be huge, and then
     * libsndfile goes back to WAV if it turns out to fit. */
    const bool fits = (uint64_t)source->frames <= WAV_MAX_DATA / sizeof(float) / source->channels;
    const int wav = layout->named ? SF_FORMAT_WAVEX : SF_FORMAT_WAV;
    SF_INFO info = { .samplerate = source->samplerate,
                     .channels = source->channels,
                     .format = (fits ? wav : SF_FORMAT_RF64) | SF_FORMAT_FLOAT };
    output->file = sf_open_fd(output->place.fd, SFM_WRITE, &info, SF_FALSE);
    if (!output->file)
        cannot_write(&output->place, sf_strerror(NULL));
    if (fits) /* that chunk holds the time of day, so equal runs would give unequal files */
        sf_command(output->file, SFC_SET_ADD_PEAK_CHUNK, NULL, SF_FALSE);
    else
        sf_command(output->file, SFC_RF64_AUTO_DOWNGRADE, NULL, SF_TRUE);
    if (layout->named && !sf_command(output->file, SFC_SET_CHANNEL_MAP_INFO, layout->names,
                                     source->channels * (int)sizeof(int)))
        cannot_write(&output->place, "libsndfile refuses the input's speaker layout");
}

void wav_output_write(wav_output *output, const float *interleaved, sf_count_t frames)
{
    if (sf_writef_float(output->file, interleaved, frames) != frames)
        cannot_write(&output->place, sf_strerror(output->file));
}

void wav_output_commit(wav_output *output)
{
    const int error = sf_close(output->file);
    if (error)
        cannot_write(&output->place, sf_error_number(error));
    output_file_commit(&output->place);
}
