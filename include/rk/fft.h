/* The fast Fourier transform, for team handlers. Its results are those of numpy.fft.fft and ifft.
 *
 *   RK_FFT_PLAN(fft1024, 1024);
 *   RK_TEAM_ACTOR(spectrum, rk_none, rk_none, frame, frame)
 *   {
 *       rk_fft(fft1024, in->samples, out->samples, rk_scratch(fft1024_work));
 *       return 1;
 *   }
 *   RK_TRAITS(spectrum, .scratch = sizeof(fft1024_work)); */
#ifndef RK_FFT_H
#define RK_FFT_H

#include "actor.h"
#include "complex.h"

#define RK_MAX_FFT_SIZE 65536

#include "detail/fft_passes.h"

/* Stands outside any function. `size` is a power of two, from 2 on. It defines the type
 * `name_work`, of 16 bytes for each point, in which a transform works. */
#define RK_FFT_PLAN(name, size) RK_IMPL_FFT_PLAN(name, size)

/* From the array `x` of rk_complex to the array `y`, which may be the same. `work` points into the
 * scratch, apart from both. They stand where RK_FOR could, and may follow RK_THEN. The inverse
 * divides by the size. */
#define rk_fft(plan, x, y, work) RK_IMPL_FFT(plan, x, y, work, false)
#define rk_inverse_fft(plan, x, y, work) RK_IMPL_FFT(plan, x, y, work, true)

#endif
