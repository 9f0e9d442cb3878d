/* The passes of an FFT on a SIMD worker: a butterfly for each vector lane, and twiddle factors from
 * a table that is filled when the module is loaded. */
#ifndef RK_DETAIL_FFT_SIMD_H
#define RK_DETAIL_FFT_SIMD_H

enum { RK_MOST_FFT_PASSES = 5 };

/* A pass has as many factors as one of its transforms has points: [k][p], first the real parts and
 * then the imaginary. All passes together have less than 8/7 of the size. */
RK_INLINE int rk_fft_twiddles_before(int bits, int pass)
{
    int floats = 0;
    RK_UNROLLED_UP_TO(RK_MOST_FFT_PASSES, earlier, pass)
        floats += 2 << (bits - rk_fft_bits_before(bits, earlier));
    return floats;
}

static inline RK_UNUSED void rk_fft_fill_twiddles(float *table, int bits)
{
    for (int index = 0; !rk_fft_pass_at(bits, index).is_last; index++) {
        const struct rk_fft_pass pass = rk_fft_pass_at(bits, index);
        const int points = 1 << (bits - pass.stride_bits), groups = points >> pass.radix_bits;
        float *twiddles = table + rk_fft_twiddles_before(bits, index);
        for (int at = 0; at < points; at++) {
            const int k = at / groups, p = at % groups;
            const double angle = -6.283185307179586 * k * p / points;
            twiddles[at] = (float)cos(angle);
            twiddles[points + at] = (float)sin(angle);
        }
    }
}

RK_INLINE void rk_fft_butterfly(const struct rk_fft *fft, const struct rk_fft_pass *pass,
                                const float *from, float *to, const float *twiddles, ptrdiff_t p,
                                ptrdiff_t q)
{
    const int points = 1 << (fft->bits - pass->stride_bits), groups = points >> pass->radix_bits;
    const int stride = 1 << pass->stride_bits, radix = 1 << pass->radix_bits;
    float re[RK_MOST_RADIX], im[RK_MOST_RADIX];
    rk_fft_load(fft, pass, from, p * stride + q, re, im);
    rk_butterfly(re, im, pass->radix_bits);
    RK_UNROLLED_UP_TO(RK_MOST_RADIX, k, radix) {
        const int place = rk_butterfly_place(k, pass->radix_bits);
        if (k && !pass->is_last)
            rk_multiply(&re[place], &im[place], twiddles[k * groups + p],
                        twiddles[points + k * groups + p]);
        rk_fft_store(fft, pass, to, (p * radix + k) * stride + q, re[place], im[place]);
    }
}

RK_INLINE void rk_fft_pass_run(const struct rk_fft *fft, const struct rk_fft_pass *pass,
                               const float *__restrict from, float *__restrict to,
                               const float *__restrict twiddles)
{
    const int groups = 1 << (fft->bits - pass->stride_bits - pass->radix_bits);
    const int stride = 1 << pass->stride_bits;
    if (pass->is_first) {
#pragma omp simd
        for (ptrdiff_t p = 0; p < groups; p++)
            rk_fft_butterfly(fft, pass, from, to, twiddles, p, 0);
        return;
    }
    for (ptrdiff_t p = 0; p < groups; p++) {
#pragma omp simd
        for (ptrdiff_t q = 0; q < stride; q++)
            rk_fft_butterfly(fft, pass, from, to, twiddles, p, q);
    }
}

RK_SPECIALISED void rk_fft_run_if_there(const struct rk_fft *fft, int index)
{
    const struct rk_fft_pass pass = rk_fft_pass_at(fft->bits, index);
    const float *from = rk_fft_source(fft, &pass);
    float *to = rk_fft_target(fft, &pass);
    if (pass.is_first && pass.is_last) /* so `from` may be `to` */
        rk_fft_butterfly(fft, &pass, from, to, NULL, 0, 0);
    else if (pass.radix_bits)
        rk_fft_pass_run(fft, &pass, from, to,
                        fft->twiddles + rk_fft_twiddles_before(fft->bits, index));
}

/* Not a loop, as each pass needs its sizes as constants before its own loops are unrolled. */
RK_INLINE void rk_fft_run(const struct rk_fft *fft)
{
    rk_fft_run_if_there(fft, 0);
    rk_fft_run_if_there(fft, 1);
    rk_fft_run_if_there(fft, 2);
    rk_fft_run_if_there(fft, 3);
    rk_fft_run_if_there(fft, RK_MOST_FFT_PASSES - 1);
}

/* Its priority puts it before a C++ constructor that might open a runtime. */
#define RK_IMPL_FFT_TWIDDLES(name)                                              \
    alignas(64) static float name##_rk_twiddles[2 * name##_rk_size * 8 / 7];    \
    __attribute__((constructor(101))) static void name##_rk_fill(void)          \
    {                                                                           \
        rk_fft_fill_twiddles(name##_rk_twiddles, RK_IMPL_LOG2(name##_rk_size)); \
    }
#define RK_IMPL_FFT_TABLE(name) name##_rk_twiddles
#define RK_IMPL_RUN_FFT(fft) RK_IMPL_WHOLE_TEAM rk_fft_run(fft);

#endif
