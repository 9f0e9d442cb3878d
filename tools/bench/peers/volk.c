/* A FIR as one VOLK dot product a sample, as GNU Radio has it. Each kernel that this CPU runs is
 * compiled into the loop from VOLK's header, which spares the library's dispatch and call. */
#include <stdio.h>

#define LV_HAVE_GENERIC 1
#ifdef __SSE4_1__
#define LV_HAVE_SSE 1
#define LV_HAVE_SSE3 1
#define LV_HAVE_SSE4_1 1
#endif
#if defined(__AVX2__) && defined(__FMA__)
#define LV_HAVE_AVX 1
#define LV_HAVE_AVX2 1
#define LV_HAVE_FMA 1
#endif
#ifdef __AVX512F__
#define LV_HAVE_AVX512F 1
#endif
#ifdef __ARM_NEON
#define LV_HAVE_NEON 1
#endif
#include <volk/volk_32f_x2_dot_prod_32f.h>

#include "harness/signal.h"
#include "peers/harness.h"

enum { TRIAL_NS = 300000, TRIALS = 3 };

static alignas(64) float reversed[FIR_MAX_TAPS];

#define FILTER(kernel)                                                                       \
    static void filter_##kernel(void *context, const float *in, float *restrict out)         \
    {                                                                                        \
        const int taps = *(const int *)context;                                              \
        for (int at = 0; at < FIR_FRAME; at++)                                               \
            volk_32f_x2_dot_prod_32f_##kernel(out + at, in + at + 1 - taps, reversed, taps); \
    }
#define ENTRY(kernel) { #kernel, filter_##kernel },

#if defined(LV_HAVE_AVX512F)
#define KERNELS(f) f(generic) f(u_sse) f(u_sse3) f(u_sse4_1) f(u_avx) f(u_avx2_fma) f(u_avx512f)
#elif defined(LV_HAVE_AVX2)
#define KERNELS(f) f(generic) f(u_sse) f(u_sse3) f(u_sse4_1) f(u_avx) f(u_avx2_fma)
#elif defined(LV_HAVE_SSE)
#define KERNELS(f) f(generic) f(u_sse) f(u_sse3) f(u_sse4_1)
#elif defined(LV_HAVE_NEON)
#define KERNELS(f) f(generic) f(neon) f(neonopts)
#else
#define KERNELS(f) f(generic)
#endif

KERNELS(FILTER)

static const struct kernel {
    const char *name;
    filter_fn *filter;
} kernels[] = { KERNELS(ENTRY) };

static const struct kernel *fastest_kernel(int *taps)
{
    enum { COUNT = sizeof kernels / sizeof *kernels };
    const struct kernel *fastest = kernels;
    double best = 0;
    for (int trial = 0; trial < TRIALS * COUNT; trial++) {
        double rate = time_filter(kernels[trial % COUNT].filter, taps, TRIAL_NS);
        if (rate > best) {
            best = rate;
            fastest = &kernels[trial % COUNT];
        }
    }
    return fastest;
}

void volk_fir(int variant, double *figures)
{
    (void)variant;
    static const struct kernel *chosen;
    int taps = signal_taps()->count;
    for (int at = 0; at < taps; at++)
        reversed[at] = signal_taps()->h[taps - 1 - at];
    if (!chosen) {
        char note[80];
        chosen = fastest_kernel(&taps);
        snprintf(note, sizeof note, "VOLK's fastest kernel here is %s.", chosen->name);
        add_note(note);
    }
    figures[0] = time_filter(chosen->filter, &taps, settings.round_ns);
}
