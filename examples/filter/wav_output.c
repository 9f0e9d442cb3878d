#include "wav_output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "program.h"

/* WAV counts bytes in 32 bits, and its header needs some of them. */
#define WAV_MAX_DATA (UINT32_MAX - 65536)

static _Noreturn void cannot_write(const wav_output *output, const char *cause)
{
    fail("cannot write %s: %s", output->path, cause);
}

static mode_t new_file_mode(void)
{
    const mode_t mask = umask(0);
    umask(mask);
    return 0666 & ~mask;
}

static void open_temporary(wav_output *output, mode_t mode)
{
    const char *slash = strrchr(output->target, '/');
    const int folder = slash ? (int)(slash + 1 - output->target) : 0;
    if (snprintf(output->temporary, PATH_MAX, "%.*s.rk-filter-XXXXXX", folder, output->target) >=
        PATH_MAX)
        cannot_write(output, strerror(ENAMETOOLONG));
    output->fd = mkstemp(output->temporary);
    if (output->fd < 0)
        cannot_write(output, strerror(errno));
    remove_on_failure(output->temporary);
    /* File systems without permissions, such as FAT, refuse. */
    if (fchmod(output->fd, mode) != 0 && errno != EPERM && errno != ENOTSUP)
        cannot_write(output, strerror(errno));
}

void wav_output_open(wav_output *output, const char *path)
{
    *output = (wav_output){ .path = path };
    struct stat existing;
    if (stat(output->path, &existing) != 0) {
        if (errno != ENOENT || !*output->path)
            cannot_write(output, strerror(errno));
        snprintf(output->target, PATH_MAX, "%s", output->path); /* stat has checked the length */
        open_temporary(output, new_file_mode());
    } else if (S_ISREG(existing.st_mode)) {
        if (access(output->path, W_OK) != 0 || !realpath(output->path, output->target))
            cannot_write(output, strerror(errno));
        open_temporary(output, existing.st_mode & 0777);
    } else if (S_ISFIFO(existing.st_mode)) {
        cannot_write(output, "a WAV header is written last, which a pipe does not allow");
    } else if ((output->fd = open(output->path, O_WRONLY)) < 0) {
        cannot_write(output, strerror(errno));
    }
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
    output->file = sf_open_fd(output->fd, SFM_WRITE, &info, SF_FALSE);
    if (!output->file)
        cannot_write(output, sf_strerror(NULL));
    if (fits) /* that chunk holds the time of day, so equal runs would give unequal files */
        sf_command(output->file, SFC_SET_ADD_PEAK_CHUNK, NULL, SF_FALSE);
    else
        sf_command(output->file, SFC_RF64_AUTO_DOWNGRADE, NULL, SF_TRUE);
    if (layout->named && !sf_command(output->file, SFC_SET_CHANNEL_MAP_INFO, layout->names,
                                     source->channels * (int)sizeof(int)))
        cannot_write(output, "libsndfile refuses the input's speaker layout");
}

void wav_output_write(wav_output *output, const float *interleaved, sf_count_t frames)
{
    if (sf_writef_float(output->file, interleaved, frames) != frames)
        cannot_write(output, sf_strerror(output->file));
}

void wav_output_commit(wav_output *output)
{
    const int error = sf_close(output->file);
    if (error)
        cannot_write(output, sf_error_number(error));

    const bool replaces = output->temporary[0] != 0;
    if ((replaces && fsync(output->fd) != 0) || close(output->fd) != 0 ||
        (replaces && rename(output->temporary, output->target) != 0))
        cannot_write(output, strerror(errno));
    remove_on_failure(NULL);
}
