/* rk-filter's arithmetic again, in double precision and sharing no code with it. */
#ifndef TESTS_EXAMPLES_FILTER_REFERENCE_H
#define TESTS_EXAMPLES_FILTER_REFERENCE_H

#include <sndfile.h>

typedef struct sound {
    SF_INFO info;
    double *samples; /* interleaved */
} sound;

typedef struct filter {
    int count;
    double h[1024];
} filter;

enum { NOISE_RATE = 8000 };

void write_noise(const char *path, int file_format, int channels, int frames);
void write_noise_at(const char *path, int file_format, int rate, int channels, int frames);
sound read_sound(const char *path);

/* Seeded taps of about unit power, also written to `path`. */
filter random_filter(const char *path, int count);
filter lowpass_filter(double hz, double rate);

/* Checks that `out` is float WAV and holds `in`, filtered. Returns the largest error. */
double expect_filtered(const char *in, const char *out, const filter *taps);

#endif
