/* liquid-dsp's three ways to a FIR: its filter object, its dot product and its FFT filter. */
#include <liquid/liquid.h>

#include "harness/signal.h"
#include "peers/harness.h"

enum { FFT_BLOCK = 256 };

static void filter_by_object(void *context, const float *in, float *out)
{
    firfilt_rrrf_execute_block(context, (float *)in, FIR_FRAME, out);
}

static void filter_by_products(void *context, const float *in, float *out)
{
    float *oldest = (float *)in + 1 - signal_taps()->count;
    for (int at = 0; at < FIR_FRAME; at++)
        dotprod_rrrf_execute(context, oldest + at, out + at);
}

static void filter_by_fft(void *context, const float *in, float *out)
{
    for (int at = 0; at < FIR_FRAME; at += FFT_BLOCK)
        fftfilt_rrrf_execute(context, (float *)in + at, out + at);
}

/* The check of every sample stands in for one of each call's result. */
static double time_made(filter_fn *filter, void *made)
{
    if (!made)
        fail("liquid-dsp refused the taps");
    return time_filter(filter, made, settings.round_ns);
}

void liquid_fir(int variant, double *figures)
{
    fir_taps taps = *signal_taps();
    if (variant == LIQUID_FIRFILT) {
        firfilt_rrrf object = firfilt_rrrf_create(taps.h, taps.count);
        figures[0] = time_made(filter_by_object, object);
        firfilt_rrrf_destroy(object);
    } else if (variant == LIQUID_DOTPROD) {
        dotprod_rrrf product = dotprod_rrrf_create_rev(taps.h, taps.count);
        figures[0] = time_made(filter_by_products, product);
        dotprod_rrrf_destroy(product);
    } else {
        fftfilt_rrrf transform = fftfilt_rrrf_create(taps.h, taps.count, FFT_BLOCK);
        figures[0] = time_made(filter_by_fft, transform);
        fftfilt_rrrf_destroy(transform);
    }
}
