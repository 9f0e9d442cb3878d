#include "harness/spectra.h"

#include <complex.h>
#include <math.h>
#include <rk/rk.h>
#include <stdlib.h>

#include "harness/contest.h"
#include "harness/cpus.h"
#include "harness/fail.h"

enum { PERIOD = 3 };

/* Outputs are about 26 in size, and float rounds each to within 1e-5. */
#define TOLERANCE 1e-4f

static fft_frame inputs[PERIOD], expected[PERIOD];

void make_spectra(void)
{
    static double complex turns[FFT_SIZE];
    srand48(1);
    for (int at = 0; at < FFT_SIZE; at++)
        turns[at] = cexp(-2 * M_PI * I * at / FFT_SIZE);
    for (int frame = 0; frame < PERIOD; frame++) {
        rk_complex *x = inputs[frame].points;
        for (int at = 0; at < FFT_SIZE; at++) {
            x[at].re = (float)(2 * drand48() - 1);
            x[at].im = (float)(2 * drand48() - 1);
        }
        for (int bin = 0; bin < FFT_SIZE; bin++) {
            double complex sum = 0;
            for (int at = 0; at < FFT_SIZE; at++)
                sum += (x[at].re + I * (double)x[at].im) * turns[bin * at % FFT_SIZE];
            expected[frame].points[bin] = (rk_complex){ (float)creal(sum), (float)cimag(sum) };
        }
    }
}

const fft_frame *fft_input(uint64_t number)
{
    return &inputs[number % PERIOD];
}

WIDE_VECTORS void check_spectrum(const fft_frame *got, uint64_t number)
{
    const rk_complex *wanted = expected[number % PERIOD].points;
    int right = 0;
    for (int at = 0; at < FFT_SIZE; at++)
        right += (fabsf(got->points[at].re - wanted[at].re) <= TOLERANCE) +
                 (fabsf(got->points[at].im - wanted[at].im) <= TOLERANCE);
    if (right != 2 * FFT_SIZE)
        fail_reply(number);
}

double time_transforms(void (*repeat)(void *context), void *context, fft_task *task)
{
    enum { WARM_UP = 4 };
    uint64_t number = 0;
    int64_t spent = 0;
    for (; spent < settings.round_ns; number++) {
        task->x = *fft_input(number);
        const int64_t began = rk_now_ns();
        repeat(context);
        spent += number < WARM_UP ? 0 : rk_now_ns() - began;
        check_spectrum(&task->y, number);
    }
    return (double)spent / (double)((number - WARM_UP) * FFT_REPEATS);
}
