/* The passes of an FFT in CUDA and OpenCL: a butterfly for each thread, which works out its own
 * twiddle factors sooner than it could load them. */
#ifndef RK_DETAIL_FFT_GPU_H
#define RK_DETAIL_FFT_GPU_H

#if RK_ON_OPENCL
RK_INLINE void sincospif(float half_turns, float *sine, float *cosine)
{
    *sine = sinpi(half_turns);
    *cosine = cospi(half_turns);
}
#endif

RK_INLINE void rk_fft_butterfly(const struct rk_fft *fft, const struct rk_fft_pass *pass, int j)
{
    const int q = j & ((1 << pass->stride_bits) - 1), first = ((j - q) << pass->radix_bits) + q;
    float re[4], im[4], step_re = 1, step_im = 0;
    rk_fft_load(fft, pass, rk_fft_source(fft, pass), j, re, im);
    rk_butterfly(re, im, pass->radix_bits);
    if (!pass->is_last)
        sincospif((float)(j - q) * (-2.0f / (float)(1 << fft->bits)), &step_im, &step_re);
    float turn_re = step_re, turn_im = step_im;
    RK_UNROLLED_UP_TO(4, k, 1 << pass->radix_bits) {
        const int place = rk_butterfly_place(k, pass->radix_bits);
        if (k && !pass->is_last) {
            rk_multiply(&re[place], &im[place], turn_re, turn_im);
            rk_multiply(&turn_re, &turn_im, step_re, step_im);
        }
        rk_fft_store(fft, pass, rk_fft_target(fft, pass), first + (k << pass->stride_bits),
                     re[place], im[place]);
    }
}

RK_INLINE void rk_fft_pass_run(struct rk_call *rk_call_, const struct rk_fft *fft,
                               struct rk_fft_pass pass)
{
    RK_IMPL_MY_SHARE(j, 1 << (fft->bits - pass.radix_bits))
        rk_fft_butterfly(fft, &pass, j);
}

/* The passes between the first and the last share their code. */
RK_INLINE void rk_fft_run(struct rk_call *call, const struct rk_fft *fft)
{
    const int last = (fft->bits - 1) / 2;
    rk_fft_pass_run(call, fft, rk_fft_pass_at(fft->bits, 0));
#pragma unroll 1
    for (int index = 1; index < last; index++) {
        rk_construct_end(call);
        const struct rk_fft_pass pass = { index, 2 * index, 2, false, false };
        rk_fft_pass_run(call, fft, pass);
    }
    if (last) {
        rk_construct_end(call);
        rk_fft_pass_run(call, fft, rk_fft_pass_at(fft->bits, last));
    }
}

#define RK_IMPL_FFT_TWIDDLES(name)
#define RK_IMPL_FFT_TABLE(name) NULL
#define RK_IMPL_RUN_FFT(fft) RK_IMPL_WHOLE_TEAM rk_fft_run(rk_call_, fft);

#endif
