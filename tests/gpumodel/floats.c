/* Single-precision instructions. The machine has set the rounding mode that each one asks for. */
#include <math.h>
#include <string.h>

#include "machine.h"

#define FLOAT(index) get_float(warp, &in->value[index], lane)

static float get_float(const struct warp *warp, const struct operand *from, int lane)
{
    uint32_t bits = get_raw(warp, from, lane);
    float value;
    memcpy(&value, &bits, sizeof value);
    value = from->absolute ? fabsf(value) : value;
    return from->negated ? -value : value;
}

static void give_float(struct warp *warp, const struct instruction *in, int lane, float value)
{
    uint32_t bits;
    value = HAS(SAT) ? fminf(fmaxf(value, 0), 1) : value;
    memcpy(&bits, &value, sizeof bits);
    GIVE(bits);
}

LANE_OPCODE(add)
{
    give_float(warp, in, lane, FLOAT(1) + FLOAT(2));
}

LANE_OPCODE(multiply)
{
    give_float(warp, in, lane, FLOAT(1) * FLOAT(2));
}

LANE_OPCODE(multiply_add)
{
    give_float(warp, in, lane, fmaf(FLOAT(1), FLOAT(2), FLOAT(3)));
}

LANE_OPCODE(choose)
{
    give_float(warp, in, lane, LATE(0) ? FLOAT(1) : FLOAT(2));
}

LANE_OPCODE(extreme)
{
    give_float(warp, in, lane, LATE(0) ? fminf(FLOAT(1), FLOAT(2)) : fmaxf(FLOAT(1), FLOAT(2)));
}

LANE_OPCODE(compare)
{
    float a = FLOAT(0), b = FLOAT(1);
    bool less = HAS(LT) || HAS(LE) || HAS(NE) || HAS(LTU) || HAS(LEU) || HAS(NEU) || HAS(NUM);
    bool more = HAS(GT) || HAS(GE) || HAS(NE) || HAS(GTU) || HAS(GEU) || HAS(NEU) || HAS(NUM);
    bool same = HAS(EQ) || HAS(LE) || HAS(GE) || HAS(EQU) || HAS(LEU) || HAS(GEU) || HAS(NUM);
    bool neither = HAS(EQU) || HAS(NEU) || HAS(LTU) || HAS(LEU) || HAS(GTU) || HAS(GEU) || HAS(NAN);
    set_predicates(warp, in, lane, a < b ? less : a > b ? more : a == b ? same : neither);
}

/* True if a division needs its slow path. */
LANE_OPCODE(check_division)
{
    GIVE_PREDICATE(0, !isnormal(FLOAT(0)) || !isnormal(FLOAT(1)) || !isnormal(FLOAT(0) / FLOAT(1)));
}

LANE_OPCODE(special_function)
{
    float x = FLOAT(1);
    give_float(warp, in, lane,
               HAS(RCP)    ? 1 / x
               : HAS(RSQ)  ? 1 / sqrtf(x)
               : HAS(SQRT) ? sqrtf(x)
               : HAS(EX2)  ? exp2f(x)
               : HAS(LG2)  ? log2f(x)
                           : tanhf(x));
}

LANE_OPCODE(from_integer)
{
    uint64_t pair = get_pair(warp, &in->value[1], lane);
    give_float(warp, in, lane,
               HAS(U64)   ? (float)pair
               : HAS(S64) ? (float)(int64_t)pair
               : HAS(U32) ? (float)VALUE(1)
               : HAS(U16) ? (float)(uint16_t)VALUE(1)
               : HAS(S16) ? (float)(int16_t)VALUE(1)
               : HAS(U8)  ? (float)(uint8_t)VALUE(1)
               : HAS(S8)  ? (float)(int8_t)VALUE(1)
                          : (float)(int32_t)VALUE(1));
}

static float whole(const struct instruction *in, float x)
{
    return HAS(TRUNC) ? truncf(x) : HAS(FLOOR) ? floorf(x) : HAS(CEIL) ? ceilf(x) : rintf(x);
}

LANE_OPCODE(round_off)
{
    give_float(warp, in, lane, whole(in, FLOAT(1)));
}

LANE_OPCODE(to_integer)
{
    int width = HAS(U64) || HAS(S64) ? 64 : HAS(U16) || HAS(S16) ? 16 : 32;
    bool is_signed = !HAS(U64) && !HAS(U32) && !HAS(U16);
    __int128_t limit = (__int128_t)1 << (width - is_signed), least = is_signed ? -limit : 0;
    float x = whole(in, FLOAT(1));
    __int128_t value = isnan(x)            ? 0
                       : x >= (float)limit ? limit - 1
                       : x <= (float)least ? least
                                           : (__int128_t)x;
    if (width == 64)
        set_pair(warp, &in->value[0], lane, value);
    else
        GIVE(value);
}

/* Half precision holds the value exactly. */
static uint32_t half_bits(float value)
{
    enum { LEAST_EXPONENT = -14, FRACTION_BITS = 10 };
    int exponent = (int)later(ilogbf(value), LEAST_EXPONENT);
    uint32_t fraction = (uint32_t)ldexpf(fabsf(value), FRACTION_BITS - exponent);
    return (signbit(value) ? 0x8000 : 0) + ((exponent - LEAST_EXPONENT) << FRACTION_BITS) +
           fraction;
}

/* The compiler loads constants with 0 * 0 + c, because that pipe is otherwise idle. */
LANE_OPCODE(load_halves)
{
    if (in->values != 5 || in->value[1].row != ROW_ZERO || !isfinite(FLOAT(3) + FLOAT(4)))
        fail_at(warp, in, "the model has no half-precision arithmetic");
    GIVE(half_bits(FLOAT(3)) << 16 | half_bits(FLOAT(4)));
}

const struct opcode float_opcodes[] = {
    { "FADD", add, .pipe = FULL_RATE },
    { "FMUL", multiply, .pipe = FULL_RATE },
    { "FFMA", multiply_add, .pipe = FULL_RATE },
    { "FSEL", choose },
    { "FMNMX", extreme },
    { "FSETP", compare },
    { "FCHK", check_division, .pipe = SLOW },
    { "MUFU", special_function, .pipe = SLOW },
    { "I2F", from_integer, .pipe = SLOW },
    { "I2FP", from_integer },
    { "FRND", round_off, .pipe = SLOW },
    { "F2I", to_integer, .pipe = SLOW },
    { "HFMA2", load_halves },
    { NULL },
};
