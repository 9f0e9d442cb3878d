/* Where rk-filter's taps come from. */
#ifndef EXAMPLES_TAPS_H
#define EXAMPLES_TAPS_H

#include "fir_types.h"

/* Reads one row or one column of numbers. Blank lines and comments are passed over. */
void read_taps(const char *path, fir_taps *taps);

/* A Hamming-windowed sinc of unit gain. `cutoff` is a fraction of the sample rate. */
void design_lowpass(double cutoff, fir_taps *taps);

#endif
