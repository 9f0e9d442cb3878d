/* Expressions that the host's compiler and the GPU's both evaluate, to be compared. */
#ifndef GPUSIM_TEST_ARITHMETIC_H
#define GPUSIM_TEST_ARITHMETIC_H

#include <stdint.h>

/* Of uint64_t a, b and c. Each row has the GPU's way and then the host's; SAME is for both. */
/* clang-format off */
#define INTEGER_CASES(X, SAME) \
    SAME(a + b * c) \
    SAME((uint32_t)a *(uint32_t)b - (uint32_t)c) \
    SAME((int64_t)(int32_t)a *(int32_t)b + c) \
    SAME((uint16_t)((int16_t)a * (int8_t)b >> 3)) \
    SAME((int8_t)a < (int8_t)b ? (int16_t)c : (uint8_t)c) \
    SAME(a / (b | 1) + a % (c | 1)) \
    SAME((int64_t)a / (int64_t)(b << 2 | 2) % 1000003) \
    SAME((int32_t)a / ((int32_t)b >> 8 << 2 | 2) + (uint64_t)((int32_t)a % 7)) \
    SAME((uint32_t)a / 10 + (uint64_t)((uint16_t)b % ((uint16_t)c | 1))) \
    SAME((a << (b & 63)) ^ (a >> (c & 63)) ^ ((int64_t)b >> (c & 63))) \
    SAME(((int32_t)a >> (b & 31)) ^ ((uint32_t)a >> (c & 31))) \
    SAME((uint32_t)a << (b & 31) | (uint32_t)a >> (-b & 31)) SAME(a << 17 | a >> 47) \
    SAME((a >> 13 & 0x7ff) + (uint64_t)((int32_t)((uint32_t)b << 9) >> 20)) \
    SAME((a & ~0xff00u) | (b & 0xff00u)) \
    SAME((int64_t)a < (int64_t)b ? a : b) \
    SAME((uint32_t)a > (uint32_t)c ? (uint32_t)a : (uint32_t)c) \
    SAME((a < b) + 2 * ((int32_t)a >= (int32_t)c) + 4 * (a == c) + 8 * ((a > c) != (b <= c))) \
    SAME((uint64_t)((((unsigned __int128)a << 64 | b) * c + a) >> 64)) \
    SAME((uint64_t)((((unsigned __int128)a << 64 | b) - c) / (c | 1))) \
    X(__mul64hi(a, b), (uint64_t)((__int128)(int64_t)a * (int64_t)b >> 64)) \
    X(__mulhi(a, b), (int64_t)(int32_t)a *(int32_t)b >> 32) \
    X(__umul24(a, b), (uint32_t)((a & 0xffffff) * (b & 0xffffff))) \
    X(__usad(a, b, c), (uint32_t)(c + llabs((int64_t)(uint32_t)a - (uint32_t)b))) \
    X(abs((int)a | 1), abs((int)a | 1)) \
    X(__popcll(a) + 100 * __popc(b), __builtin_popcountll(a) + 100 * __builtin_popcount(b)) \
    X(__clzll(a), a ? __builtin_clzll(a) : 64) \
    X(__clz(a), (uint32_t)a ? __builtin_clz(a) : 32) \
    X(__ffsll(a) + 100 * __ffs(b), __builtin_ffsll(a) + 100 * __builtin_ffs(b)) \
    X(__brevll(a) ^ __brev(b), reversed(a) ^ reversed(b) >> 32) \
    X(__byte_perm(a, b, 0x4123), __builtin_bswap32(a) % (1 << 24) | (uint32_t)b << 24) \
    X(__funnelshift_rc(a, b, c & 63), \
      (uint32_t)((b << 32 | (uint32_t)a) >> ((c & 63) < 32 ? c & 63 : 32))) \
    X(__fns(a, 0, 1), (uint32_t)(__builtin_ffs(a) - 1)) \
    X(__dp4a((unsigned)a, 0x01000002u, 5u), 5 + 2 * (a & 0xff) + (a >> 24 & 0xff)) \
    X(__vsadu4(a & 0xff00ff, b & 0xff), \
      llabs((int64_t)(a & 0xff) - (int64_t)(b & 0xff)) + (a >> 16 & 0xff)) \
    X(__vabsdiffs4(a & 0xff00, b & 0xff00), abs((int8_t)(a >> 8) - (int8_t)(b >> 8)) << 8) \
    X(IN_PTX("bmsk.clamp.b32", a % 32, b % 40), (uint32_t)(((1ul << b % 40) - 1) << a % 32)) \
    X(IN_PTX("szext.wrap.s32", a, 44), (uint32_t)((int32_t)((uint32_t)a << 20) >> 20)) \
    X(__vadd2(a, b), ((a + b) & 0xffff) | (uint32_t)((a >> 16) + (b >> 16)) << 16)
/* clang-format on */

/* Of those, of double x, y and z, and of float f, g and h. After the two ways comes the relative
 * error allowed. ROUNDED evaluates with the host's rounding set. */
/* clang-format off */
#define FLOAT_CASES(X, SAME) \
    SAME(f + g, 0) SAME(f *g, 0) SAME(f / g, 0) SAME(fmaf(f, g, h), 0) SAME(sqrtf(f), 0) \
    SAME(x - y, 0) SAME(x / y, 0) SAME(fma(x, y, z), 0) SAME(sqrt(x), 0) SAME(1 / x, 0) \
    SAME(fminf(f, g), 0) SAME(fmax(x, y), 0) SAME(-fabsf(f), 0) SAME(copysign(x, y), 0) \
    SAME(floorf(f), 0) SAME(ceil(x), 0) SAME(rintf(f), 0) SAME(round(x), 0) SAME(trunc(x), 0) \
    SAME(fmodf(f, g), 0) SAME(fmod(x, y), 0) SAME((float)x, 0) \
    SAME((f < g) + 2 * !(x >= y) + 4 * (f != f) + 8 * (x == z) + 16 * !!isinf(y), 0) \
    SAME((float)a, 0) SAME((float)(int64_t)a, 0) SAME((double)a, 0) SAME((float)(int32_t)a, 0) \
    SAME((double)(uint32_t)a, 0) SAME((float)(int16_t)a, 0) \
    SAME(fabsf(f) < 1e9f ? (int32_t)f : 0, 0) \
    SAME(fabs(x) < 1e15 ? llrint(x) : 0, 0) SAME(expf(f), 1e-6) SAME(logf(f), 1e-6) \
    SAME(tanhf(f), 1e-6) SAME(sinf(f), 1e-6) SAME(cosf(f), 1e-6) SAME(powf(f, g), 2e-6) \
    SAME(atan2f(f, g), 1e-6) SAME(erff(f), 1e-6) SAME(cbrtf(f), 1e-6) SAME(exp(x), 1e-14) \
    SAME(log(x), 1e-14) SAME(tanh(x), 1e-14) SAME(sin(x), 1e-14) SAME(pow(x, y), 1e-14) \
    SAME(hypot(x, y), 1e-14) SAME(cbrt(x), 1e-14) \
    X(rsqrtf(f), 1 / sqrt((double)f), 1e-6) \
    X(rsqrt(x), 1 / sqrt(x), 1e-14) \
    X(__saturatef(f), f > 1 ? 1 : f > 0 ? f : 0, 0) \
    X(__float2int_ru(f), isnan(f) ? 0 : fmax(INT32_MIN, fmin(ceilf(f), INT32_MAX)), 0) \
    X(__float2uint_rz(f), isnan(f) || f < 1 ? 0 : fmin(truncf(f), UINT32_MAX), 0) \
    X(__fadd_rz(f, g), ROUNDED(FE_TOWARDZERO, float, f + g), 0) \
    X(__fmul_ru(f, g), ROUNDED(FE_UPWARD, float, f *g), 0) \
    X(__fmaf_rd(f, g, h), ROUNDED(FE_DOWNWARD, float, fmaf(f, g, h)), 0) \
    X(__ddiv_ru(x, y), ROUNDED(FE_UPWARD, double, x / y), 0) \
    X(__double2float_rd(x), ROUNDED(FE_DOWNWARD, float, x), 0) \
    X(__ll2float_ru(a), ROUNDED(FE_UPWARD, float, (int64_t)a), 0) \
    X(__half2float(__float2half(f)), narrowed(f, 11, -13, 65504), 0) \
    X(__bfloat162float(__float2bfloat16(f)), narrowed(f, 8, -125, 0x1.fep127), 0) \
    X(__high2float(__floats2half2_rn(h, f) * __floats2half2_rn(h, g)), \
      narrowed(narrowed(f, 11, -13, 65504) * narrowed(g, 11, -13, 65504), 11, -13, 65504), 0)
/* clang-format on */

enum { MAX_CASES = 80, ARITHMETIC_THREADS = 512 };

struct arithmetic {
    uint64_t a, b, c;
    double x, y, z;
    float f, g, h;
    uint64_t integers[MAX_CASES];
    double floats[MAX_CASES];
};

#endif
