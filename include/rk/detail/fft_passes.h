/* Stockham's FFT: each pass goes from one array to another, and the result needs no reordering.
 *
 * A pass of radix r finds `stride` interleaved transforms still to do. Its butterfly j = p * stride
 * + q reads the points j + k * size / r, turns output k by exp(-2 pi i * k * p * stride / size),
 * and writes it to (p * r + k) * stride + q. Between passes, real and imaginary parts lie in
 * separate arrays. */
#ifndef RK_DETAIL_FFT_PASSES_H
#define RK_DETAIL_FFT_PASSES_H

#include "butterfly.h"
#include "optimiser_checks.h"
#include "whole_team.h"

struct rk_fft {
    int bits; /* of its size */
    bool is_inverse;
    const rk_complex *x;
    rk_complex *y;
    float *work;           /* two halves, which the passes write in turn */
    const float *twiddles; /* for a SIMD worker */
};

struct rk_fft_pass {
    int index, stride_bits, radix_bits;
    bool is_first, is_last;
};

/* A GPU takes butterflies of 4 points, to have work for many threads. A SIMD worker takes 8, which
 * fill its registers, and up to 16 in the last pass, which has no twiddle factors. */
RK_INLINE int rk_fft_bits_before(int bits, int pass)
{
    if (RK_ON_GPU)
        return RK_MIN(2 * pass, bits);
    return pass > 0 && bits - 3 * (pass - 1) <= RK_MOST_RADIX_BITS ? bits : 3 * pass;
}

RK_INLINE struct rk_fft_pass rk_fft_pass_at(int bits, int index)
{
    const int before = rk_fft_bits_before(bits, index), after = rk_fft_bits_before(bits, index + 1);
    const struct rk_fft_pass pass = { index, before, after - before, index == 0, after == bits };
    return pass;
}

RK_INLINE float *rk_fft_half(const struct rk_fft *fft, int pass)
{
    return fft->work + ((pass & 1) << (fft->bits + 1));
}

/* The inverse is the same transform with real and imaginary parts exchanged, before and after. */
RK_INLINE void rk_fft_load(const struct rk_fft *fft, const struct rk_fft_pass *pass,
                           const float *from, ptrdiff_t j, float *re, float *im)
{
    RK_UNROLLED_UP_TO(RK_MOST_RADIX, k, 1 << pass->radix_bits) {
        const ptrdiff_t at = j + (k << (fft->bits - pass->radix_bits));
        if (pass->is_first) {
            const rk_complex *point = (const rk_complex *)(const void *)from + at;
            re[k] = fft->is_inverse ? point->im : point->re;
            im[k] = fft->is_inverse ? point->re : point->im;
        } else {
            re[k] = from[at];
            im[k] = from[at + (1 << fft->bits)];
        }
    }
}

RK_INLINE void rk_fft_store(const struct rk_fft *fft, const struct rk_fft_pass *pass, float *to,
                            ptrdiff_t at, float re, float im)
{
    if (pass->is_last) {
        const float scale = fft->is_inverse ? 1.0f / (float)(1 << fft->bits) : 1;
        rk_complex *point = (rk_complex *)(void *)to + at;
        point->re = scale * (fft->is_inverse ? im : re);
        point->im = scale * (fft->is_inverse ? re : im);
    } else {
        to[at] = re;
        to[at + (1 << fft->bits)] = im;
    }
}

RK_INLINE const float *rk_fft_source(const struct rk_fft *fft, const struct rk_fft_pass *pass)
{
    return pass->is_first ? &fft->x->re : rk_fft_half(fft, pass->index - 1);
}

RK_INLINE float *rk_fft_target(const struct rk_fft *fft, const struct rk_fft_pass *pass)
{
    return pass->is_last ? &fft->y->re : rk_fft_half(fft, pass->index);
}

#if RK_ON_GPU
#include "fft_gpu.h"
#else
#include "fft_simd.h"
#endif

/* clang-format off */
#define RK_IMPL_FFT_PLAN(name, size)                                                               \
    typedef struct name##_work { alignas(64) float halves[2][2 * (size)]; } name##_work;           \
    enum { name##_rk_size = (size) };                                                              \
    RK_IMPL_FFT_TWIDDLES(name)                                                                     \
    static_assert((size) >= 2 && (size) <= RK_MAX_FFT_SIZE && ((size) & ((size) - 1)) == 0,        \
                  "an FFT's size is a power of two, from 2 to 65536")

#define RK_IMPL_FFT(plan, x, y, work, inverse)                                                     \
    do {                                                                                           \
        static_assert(sizeof(x) == sizeof(rk_complex[plan##_rk_size]) && sizeof(y) == sizeof(x) && \
                          sizeof((x)[0].re) == sizeof(float) && sizeof((y)[0]) == sizeof((x)[0]),  \
                      #x " and " #y " must be arrays of rk_complex, of the size of " #plan);       \
        plan##_work *rk_work_ = (work);                                                            \
        RK_IMPL_CHECK_APART(x, *rk_work_) RK_IMPL_CHECK_APART(y, *rk_work_)                        \
        RK_IMPL_CHECK_SHARED(y) RK_IMPL_CHECK_SHARED(*rk_work_)                                    \
        const struct rk_fft rk_fft_ = { RK_IMPL_LOG2(plan##_rk_size), inverse, x, y,               \
                                        rk_work_->halves[0], RK_IMPL_FFT_TABLE(plan) };            \
        RK_IMPL_RUN_FFT(&rk_fft_)                                                                  \
    } while (0)

/* Of a power of two. */
#define RK_IMPL_LOG2(n)                                                                            \
    (!!((n) & 0xAAAAAAAA) + 2 * !!((n) & 0xCCCCCCCC) + 4 * !!((n) & 0xF0F0F0F0) +                  \
     8 * !!((n) & 0xFF00FF00) + 16 * !!((n) & 0xFFFF0000))
/* clang-format on */

#endif
