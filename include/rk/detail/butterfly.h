/* A Fourier transform of up to 16 points, in registers. */
#ifndef RK_DETAIL_BUTTERFLY_H
#define RK_DETAIL_BUTTERFLY_H

#include "unrolled.h"

enum { RK_MOST_RADIX_BITS = 4, RK_MOST_RADIX = 1 << RK_MOST_RADIX_BITS };

RK_INLINE void rk_multiply(float *re, float *im, float by_re, float by_im)
{
    const float product_re = *re * by_re - *im * by_im;
    *im = *re * by_im + *im * by_re;
    *re = product_re;
}

/* Multiplies by exp(-2 pi i * sixteenths / 16), for a constant from 0 to 7. */
RK_INLINE void rk_rotate(float *re, float *im, int sixteenths)
{
    const float cos1 = 0.92387953f, cos2 = 0.70710678f, cos3 = 0.38268343f;
    if (sixteenths % 4)
        rk_multiply(re, im,
                    sixteenths % 4 == 1   ? cos1
                    : sixteenths % 4 == 2 ? cos2
                                          : cos3,
                    sixteenths % 4 == 1   ? -cos3
                    : sixteenths % 4 == 2 ? -cos2
                                          : -cos1);
    if (sixteenths >= 4) {
        const float was_re = *re;
        *re = *im;
        *im = -was_re;
    }
}

/* Decimates in frequency, in place. Output k ends at rk_butterfly_place(k, bits). */
RK_INLINE void rk_butterfly(float *re, float *im, int bits)
{
    RK_UNROLLED_UP_TO(RK_MOST_RADIX_BITS, stage, bits)
        RK_UNROLLED_UP_TO(RK_MOST_RADIX / 2, pair, 1 << bits >> 1) {
            const int shift = bits - 1 - stage, turn = pair & ((1 << shift) - 1);
            const int a = 2 * pair - turn, b = a + (1 << shift);
            const float re_a = re[a], im_a = im[a];
            re[a] = re_a + re[b];
            im[a] = im_a + im[b];
            re[b] = re_a - re[b];
            im[b] = im_a - im[b];
            rk_rotate(&re[b], &im[b], turn * (RK_MOST_RADIX / 2 >> shift));
        }
}

RK_INLINE int rk_butterfly_place(int k, int bits)
{
    const int reversed = (k & 1) << 3 | (k & 2) << 1 | (k & 4) >> 1 | (k & 8) >> 3;
    return reversed >> (RK_MOST_RADIX_BITS - bits);
}

#endif
