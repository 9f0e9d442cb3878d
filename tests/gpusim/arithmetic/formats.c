#include "arithmetic/formats.h"

#include <fenv.h>
#include <math.h>

struct format {
    int fraction_bits, exponent_bits;
};

static struct format format_of(enum type type)
{
    if (type == TYPE_F32)
        return (struct format){ 23, 8 };
    return type == TYPE_F16 || type == TYPE_F16X2 ? (struct format){ 10, 5 }
                                                  : (struct format){ 7, 8 };
}

static int lowest_exponent(struct format format)
{
    return 2 - (1 << (format.exponent_bits - 1));
}

double unpack_float(enum type type, uint64_t bits, bool flush)
{
    if (type == TYPE_F64)
        return as_double(bits);
    if (type == TYPE_F32 && !flush)
        return as_float(bits);
    struct format format = format_of(type);
    uint64_t fraction = bits & low_bits(format.fraction_bits);
    uint64_t exponent = bits >> format.fraction_bits & low_bits(format.exponent_bits);
    int scale = lowest_exponent(format) - format.fraction_bits;
    double magnitude;
    if (exponent == low_bits(format.exponent_bits))
        magnitude = fraction ? NAN : INFINITY;
    else if (exponent == 0)
        magnitude = flush ? 0 : ldexp((double)fraction, scale);
    else
        magnitude =
            ldexp((double)(fraction | 1u << format.fraction_bits), scale + (int)exponent - 1);
    return bits >> (format.fraction_bits + format.exponent_bits) & 1 ? -magnitude : magnitude;
}

double round_to_integer(double value, enum rounding rounding)
{
    switch (rounding) {
    case ROUND_ZERO:
        return trunc(value);
    case ROUND_DOWN:
        return floor(value);
    case ROUND_UP:
        return ceil(value);
    default:
        return nearbyint(value);
    }
}

uint64_t pack_float(enum type type, double value, enum rounding rounding, bool flush)
{
    if (type == TYPE_F64)
        return double_bits(value);
    if (type == TYPE_F32 && rounding == ROUND_NEAREST && !flush)
        return float_bits((float)value);
    struct format format = format_of(type);
    int magnitude_bits = format.fraction_bits + format.exponent_bits;
    uint64_t sign = (uint64_t)(signbit(value) != 0) << magnitude_bits;
    uint64_t infinity = low_bits(format.exponent_bits) << format.fraction_bits;
    if (isnan(value))
        return low_bits(magnitude_bits);
    if (isinf(value) || value == 0)
        return sign | (value == 0 ? 0 : infinity);

    /* A fraction that rounds up to the next power of two carries into the exponent. */
    int lowest = lowest_exponent(format), exponent = ilogb(value) > lowest ? ilogb(value) : lowest;
    double units = round_to_integer(ldexp(value, format.fraction_bits - exponent), rounding);
    uint64_t bits = ((uint64_t)(exponent - lowest) << format.fraction_bits) + (uint64_t)fabs(units);
    if (bits >= infinity) {
        bool outward = rounding == ROUND_NEAREST || rounding == (sign ? ROUND_DOWN : ROUND_UP);
        bits = outward ? infinity : infinity - 1;
    }
    return sign | (flush && bits >> format.fraction_bits == 0 ? 0 : bits);
}

double saturate(double value)
{
    return value > 1 ? 1 : value > 0 ? value : 0;
}

void use_rounding(enum rounding rounding)
{
    static const int modes[] = { FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD };
    if (fesetround(modes[rounding]) != 0)
        die("fesetround failed");
}
