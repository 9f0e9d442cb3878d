/* cvt. */
#include "arithmetic/formats.h"
#include "arithmetic/lanewise.h"

#include <math.h>

enum { TO_INTEGRAL = 1 };

static __int128 highest(enum type type)
{
    return low_bits(8 * type_size(type) - type_is_signed(type));
}

static __int128 lowest(enum type type)
{
    return type_is_signed(type) ? -highest(type) - 1 : 0;
}

static __int128 integer_source(const struct instruction *in, uint64_t extended)
{
    return in->sign_bit ? (__int128)(int64_t)extended : (__int128)extended;
}

static uint64_t clamp_integer(enum type type, __int128 value)
{
    return (uint64_t)(value > highest(type)  ? highest(type)
                      : value < lowest(type) ? lowest(type)
                                             : value);
}

/* A register may be wider than the type, and then takes the result extended. */
static uint64_t narrowed(const struct instruction *in, uint64_t value)
{
    uint64_t mask = low_bits(8 * in->size);
    return extend(value, mask, type_is_signed(in->type) ? mask / 2 + 1 : 0);
}

static double float_source(const struct instruction *in, uint64_t bits)
{
    return unpack_float(in->source_type, bits,
                        in->flushes_subnormals && in->source_type == TYPE_F32);
}

static uint64_t float_result(const struct instruction *in, double value)
{
    return pack_float(in->type, in->saturates ? saturate(value) : value, in->rounding,
                      in->flushes_subnormals && in->type == TYPE_F32);
}

static uint64_t float_to_integer(const struct instruction *in, uint64_t bits)
{
    double value = round_to_integer(float_source(in, bits), in->rounding);
    if (isnan(value))
        return in->source_type == TYPE_F64 || in->size == 8
                   ? narrowed(in, low_bits(8 * in->size) / 2 + 1)
                   : 0;
    if (fabs(value) < 0x1p62)
        return clamp_integer(in->type, (int64_t)value);
    return clamp_integer(in->type, (__int128)fmax(-0x1p65, fmin(value, 0x1p65)));
}

static uint64_t float_to_float(const struct instruction *in, uint64_t bits)
{
    double value = float_source(in, bits);
    return float_result(in,
                        in->mode == TO_INTEGRAL ? round_to_integer(value, in->rounding) : value);
}

static uint64_t integer_to_float(const struct instruction *in, uint64_t extended)
{
    bool negative = integer_source(in, extended) < 0;
    uint64_t magnitude = negative ? -extended : extended;
    if (magnitude >> 53 == 0)
        return float_result(in, negative ? -(double)magnitude : (double)magnitude);

    /* Too long for a double: round here, so that it is rounded only once. */
    int precision = in->type == TYPE_F64 ? 53 : in->type == TYPE_F32 ? 24 : 8;
    int dropped = 64 - __builtin_clzll(magnitude) - precision;
    uint64_t kept = magnitude >> dropped, rest = magnitude & low_bits(dropped);
    uint64_t half = low_bits(dropped) / 2 + 1;
    if (in->rounding == ROUND_NEAREST)
        kept += rest > half || (rest == half && kept & 1);
    else if (in->rounding == (negative ? ROUND_DOWN : ROUND_UP))
        kept += rest != 0;
    return float_result(in, ldexp(negative ? -(double)kept : (double)kept, dropped));
}

LANEWISE(run_widen, EXTENDED(a))
LANEWISE(run_narrow, narrowed(in, EXTENDED(a)))
LANEWISE(run_clamp, clamp_integer(in->type, integer_source(in, EXTENDED(a))))
LANEWISE(run_float_to_integer, float_to_integer(in, a))
LANEWISE(run_integer_to_float, integer_to_float(in, EXTENDED(a)))
LANEWISE(run_float_to_float, float_to_float(in, a))
LANEWISE(run_floats_to_pair, float_to_float(in, a) << 16 | float_to_float(in, b))

static run_fn *between_integers(const struct instruction *in)
{
    if (in->saturates)
        return run_clamp;
    bool fits =
        in->size > type_size(in->source_type) && (!in->sign_bit || type_is_signed(in->type));
    return fits || in->size == 8 ? run_widen : run_narrow;
}

bool decode_convert(struct instruction *in, struct syntax *syntax)
{
    in->type = take_type(syntax);
    set_source_type(in, take_type(syntax));
    if (!opcode_is(syntax, "cvt") || in->source_type == TYPE_NONE)
        return false;
    int rounding = take_among(syntax, "rn rz rm rp rni rzi rmi rpi");
    in->size = type_size(in->type);
    in->rounding = rounding < 0 ? ROUND_NEAREST : rounding % 4;
    in->mode = rounding >= 4 ? TO_INTEGRAL : 0;
    in->flushes_subnormals = take(syntax, "ftz");
    in->saturates = take(syntax, "sat");
    if (is_pair(in->type))
        return runs(in, run_floats_to_pair, 2);
    if (type_is_float(in->source_type))
        return runs(in, type_is_float(in->type) ? run_float_to_float : run_float_to_integer, 1);
    return runs(in, type_is_float(in->type) ? run_integer_to_float : between_integers(in), 1);
}
