/* Inputs for an FFT, and their transforms in double precision. */
#ifndef BENCH_HARNESS_SPECTRA_H
#define BENCH_HARNESS_SPECTRA_H

#include <stdint.h>

#include "../spectra.h"

void make_spectra(void);
const fft_frame *fft_input(uint64_t number);
void check_spectrum(const fft_frame *got, uint64_t number);

/* Gives `task` a new input before each call of `repeat`, and checks its output after. Returns the
 * time of one transform, in ns. */
double time_transforms(void (*repeat)(void *context), void *context, fft_task *task);

#endif
