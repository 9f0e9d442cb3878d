/* One signal, one set of taps and one check for every contender of the FIR. */
#ifndef BENCH_SIGNAL_H
#define BENCH_SIGNAL_H

#include "filter/fir_types.h"

enum { FRAMES_IN_FLIGHT = 16 };

void make_signal(int tap_count);
const fir_taps *signal_taps(void);
const fir_frame *input_frame(uint64_t number);
void check_frame(const fir_frame *got, uint64_t number);

/* Filters a frame. The signal's earlier samples lie before `in`, so it need keep no history. */
typedef void filter_fn(void *context, const float *in, float *out);

/* Runs a filter on this thread from the signal's start, and returns millions of samples a second.
 * The checks are not timed, since rk's client makes them on another core than the filter's. */
double time_filter(filter_fn *filter, void *context, int64_t length_ns);

/* liquid-dsp's variants. */
enum { LIQUID_FIRFILT, LIQUID_DOTPROD, LIQUID_FFTFILT };

#endif
