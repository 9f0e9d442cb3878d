#include "filter_reference.h"

#include <math.h>
#include <stdlib.h>

#include "harness.h"

/* Allows for 1024 float additions. It is relative for samples beyond full scale. */
static const double tolerance = 1e-5;

void write_noise(const char *path, int file_format, int channels, int frames)
{
    write_noise_at(path, file_format, NOISE_RATE, channels, frames);
}

void write_noise_at(const char *path, int file_format, int rate, int channels, int frames)
{
    SF_INFO info = { .samplerate = rate, .channels = channels, .format = file_format };
    double *samples = keep(calloc((size_t)frames * channels + 1, sizeof *samples));
    for (int i = 0; i < frames * channels; i++)
        samples[i] = 1.8 * random_unit() - 0.9;
    SNDFILE *file = sf_open(path, SFM_WRITE, &info);
    cr_assert(file, "%s", sf_strerror(NULL));
    cr_assert(sf_writef_double(file, samples, frames) == frames);
    cr_assert(sf_close(file) == 0);
}

sound read_sound(const char *path)
{
    sound read = { 0 };
    SNDFILE *file = sf_open(path, SFM_READ, &read.info);
    cr_assert(file, "%s: %s", path, sf_strerror(NULL));
    read.samples = keep(calloc(read.info.frames * read.info.channels + 1, sizeof(double)));
    cr_assert(sf_readf_double(file, read.samples, read.info.frames) == read.info.frames);
    cr_assert(sf_close(file) == 0);
    return read;
}

filter random_filter(const char *path, int count)
{
    filter taps = { .count = count };
    FILE *file = fopen(path, "w");
    cr_assert(file);
    for (int t = 0; t < count; t++) {
        taps.h[t] = (2 * random_unit() - 1) * sqrt(3.0 / count);
        fprintf(file, "%.17g\n", taps.h[t]);
    }
    cr_assert(fclose(file) == 0);
    return taps;
}

filter lowpass_filter(double hz, double rate)
{
    filter taps = { .count = 127 };
    double *centre = taps.h + 63;
    double sum = *centre = 2 * hz / rate;
    for (int k = 1; k <= 63; k++) {
        const double ideal = sin(2 * M_PI * k * hz / rate) / (M_PI * k);
        centre[k] = centre[-k] = ideal * (0.54 + 0.46 * cos(M_PI * k / 63));
        sum += 2 * centre[k];
    }
    for (int t = 0; t < taps.count; t++)
        taps.h[t] /= sum;
    return taps;
}

double expect_filtered(const char *in, const char *out, const filter *taps)
{
    const sound x = read_sound(in), y = read_sound(out);
    cr_assert(y.info.format == (SF_FORMAT_WAV | SF_FORMAT_FLOAT), "%s: %#x", in, y.info.format);
    cr_assert(y.info.samplerate == x.info.samplerate && y.info.channels == x.info.channels, "%s",
              in);
    cr_assert(y.info.frames == x.info.frames, "%s: %ld frames became %ld", in, (long)x.info.frames,
              (long)y.info.frames);

    const long stride = x.info.channels;
    double largest = 0;
    for (long n = 0; n < x.info.frames * stride; n++) {
        double wanted = 0;
        for (long t = 0; t < taps->count && t * stride <= n; t++)
            wanted += taps->h[t] * x.samples[n - t * stride];
        const double error = fabs(y.samples[n] - wanted) / fmax(1, fabs(wanted));
        if (!(error <= tolerance))
            cr_assert_fail("%s: frame %ld, channel %ld is %.9g, not %.9g", in, n / stride,
                           n % stride, y.samples[n], wanted);
        largest = fmax(largest, error);
    }
    return largest;
}
