/* Instruction results, against the host's. */
#include "arithmetic.h"
#include "harness.h"

#include <fenv.h>
#include <math.h>
#include <stdlib.h>

#define ROUNDED(mode, type, expression)             \
    ({                                              \
        set_rounding(mode);                         \
        volatile type rounded = (type)(expression); \
        set_rounding(FE_TONEAREST);                 \
        rounded;                                    \
    })

static struct arithmetic inputs[ARITHMETIC_THREADS];

static void set_rounding(int mode)
{
    if (fesetround(mode) != 0)
        cr_assert_fail("fesetround");
}

static uint64_t reversed(uint64_t bits)
{
    uint64_t result = 0;
    for (int i = 0; i < 64; i++)
        result |= (bits >> i & 1) << (63 - i);
    return result;
}

/* Rounds to a format with that many digits, and that lowest exponent as frexp counts it. */
static double narrowed(double value, int digits, int lowest, double largest)
{
    int exponent = 0;
    (void)frexp(value, &exponent);
    double unit = ldexp(1, (exponent > lowest ? exponent : lowest) - digits);
    double result = isfinite(value) ? rint(value / unit) * unit : value;
    return fabs(result) > largest ? copysign(INFINITY, value) : result;
}

static uint64_t next_bits(void)
{
    static uint64_t state = 88172645463325252u;
    state ^= state << 13;
    state ^= state >> 7;
    return state ^= state << 17;
}

static uint64_t some_integer(void)
{
    static const uint64_t edges[] = { 0,        1,          UINT64_MAX, INT32_MAX,
                                      1u << 31, UINT32_MAX, INT64_MAX,  (uint64_t)INT64_MIN,
                                      0x80,     0x8000 };
    uint64_t choice = next_bits();
    return choice % 4 == 0 ? edges[choice / 4 % COUNT_OF(edges)]
                           : next_bits() >> (choice % 4 == 1 ? choice / 4 % 64 : 0);
}

static double some_real(void)
{
    static const double edges[] = { 0,    1,     -1,   0.5,   2.5,      -3.5,      65520,
                                    1e-6, 1e-40, 3e38, -1e10, INFINITY, -INFINITY, NAN };
    uint64_t choice = next_bits();
    return choice % 4 == 0 ? edges[choice / 4 % COUNT_OF(edges)]
                           : ldexp((double)(int64_t)next_bits(), (int)(choice / 4 % 16) - 70);
}

static void evaluate(void)
{
    open_gpu(arithmetic_image);
    for (struct arithmetic *in = inputs; in < inputs + COUNT_OF(inputs); in++) {
        in->a = some_integer(), in->b = some_integer(), in->c = some_integer();
        in->x = some_real(), in->y = some_real(), in->z = some_real();
        in->f = (float)some_real(), in->g = (float)some_real(), in->h = (float)some_real();
    }
    run_on("evaluate", ARITHMETIC_THREADS / 128, 128, inputs, sizeof inputs);
}

static void compare_integers(const struct arithmetic *in, uint64_t got, uint64_t expected,
                             const char *text)
{
    if (got != expected)
        cr_assert_fail("%s of %#lx, %#lx, %#lx: %#lx, not %#lx", text, in->a, in->b, in->c, got,
                       expected);
}

Test(conformance, integer_instructions_agree_with_the_host)
{
    evaluate();
    for (const struct arithmetic *in = inputs; in < inputs + COUNT_OF(inputs); in++) {
        const uint64_t a = in->a, b = in->b, c = in->c, *next = in->integers;
#define INTEGER(gpu, host) compare_integers(in, *next++, (host), #gpu);
#define SAME_INTEGER(both) INTEGER(both, both)
        INTEGER_CASES(INTEGER, SAME_INTEGER)
    }
}

static void compare_floats(const struct arithmetic *in, double got, double expected, double error,
                           const char *text)
{
    /* An inexact result that is subnormal has fewer digits to be right in. */
    double allowed = error * fmax(fabs(expected), error > 1e-10 ? 0x1p-126 : 0x1p-1022);
    bool agree = isnan(expected)
                     ? isnan(got)
                     : got == expected || (isfinite(expected) && fabs(got - expected) <= allowed);
    if (!agree)
        cr_assert_fail("%s of a %#lx, x %a, y %a, f %a, g %a: %a, not %a", text, in->a, in->x,
                       in->y, in->f, in->g, got, expected);
}

Test(conformance, float_instructions_and_libm_agree_with_the_host)
{
    evaluate();
    for (const struct arithmetic *in = inputs; in < inputs + COUNT_OF(inputs); in++) {
        /* Volatile, so that nothing is computed before the rounding is set. */
        const volatile uint64_t a = in->a;
        const volatile double x = in->x, y = in->y, z = in->z;
        const volatile float f = in->f, g = in->g, h = in->h;
        const double *next = in->floats;
#define FLOAT(gpu, host, error) compare_floats(in, *next++, (host), error, #gpu);
#define SAME_FLOAT(both, error) FLOAT(both, both, error)
        FLOAT_CASES(FLOAT, SAME_FLOAT)
    }
}
