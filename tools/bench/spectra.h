/* What the FFT's contenders work on. */
#ifndef BENCH_SPECTRA_H
#define BENCH_SPECTRA_H

#include <rk/complex.h>

enum { FFT_SIZE = 1024, FFT_REPEATS = 64 };

typedef struct fft_frame {
    alignas(64) rk_complex points[FFT_SIZE];
} fft_frame;

/* A contender transforms `x` into `y` FFT_REPEATS times, with both in its own cache. */
typedef struct fft_task {
    fft_frame x, y;
} fft_task;

#endif
