/* Floating-point arithmetic. The approximate instructions give the correctly rounded result. */
#include "arithmetic/formats.h"
#include "arithmetic/lanewise.h"

#include <math.h>

enum operation {
    ADD,
    SUB,
    MUL,
    DIV,
    MIN,
    MAX,
    COPYSIGN,
    FMA,
    MAD,
    ABS,
    NEG,
    RCP,
    SQRT,
    RSQRT,
    SIN,
    COS,
    LG2,
    EX2,
    TANH,
};
#define OPERATION_NAMES \
    "add sub mul div min max copysign fma mad abs neg rcp sqrt rsqrt sin cos lg2 ex2 tanh"

enum { KEEPS_NAN = 1, HIGH_WORD_ONLY = 2, IS_RELU = 4 };

LANEWISE(run_add_float, float_bits(as_float(a) + as_float(b)))
LANEWISE(run_sub_float, float_bits(as_float(a) - as_float(b)))
LANEWISE(run_mul_float, float_bits(as_float(a) * as_float(b)))
LANEWISE(run_div_float, float_bits(as_float(a) / as_float(b)))
LANEWISE(run_fma_float, float_bits(fmaf(as_float(a), as_float(b), as_float(c))))
LANEWISE(run_add_double, double_bits(as_double(a) + as_double(b)))
LANEWISE(run_sub_double, double_bits(as_double(a) - as_double(b)))
LANEWISE(run_mul_double, double_bits(as_double(a) * as_double(b)))
LANEWISE(run_div_double, double_bits(as_double(a) / as_double(b)))
LANEWISE(run_fma_double, double_bits(fma(as_double(a), as_double(b), as_double(c))))
LANEWISE(run_copysign, (a & ~(value_mask >> 1)) | (b & value_mask >> 1))

static double extreme(const struct instruction *in, double a, double b)
{
    if (isnan(a) || isnan(b))
        return in->variant & KEEPS_NAN ? NAN : isnan(a) ? b : a;
    bool a_is_less = a == b ? signbit(a) != 0 : a < b;
    return a_is_less == (in->mode == MIN) ? a : b;
}

/* Out of line, so that the compiler cannot move it across a change of rounding. */
static __attribute__((noinline)) double operate(const struct instruction *in, double a, double b,
                                                double c)
{
    switch (in->mode) {
    case ADD:
        return a + b;
    case SUB:
        return a - b;
    case MUL:
        return a * b;
    case DIV:
        return a / b;
    case MIN:
    case MAX:
        return extreme(in, a, b);
    case FMA:
        return in->type == TYPE_F32 ? fmaf((float)a, (float)b, (float)c) : fma(a, b, c);
    case ABS:
        return fabs(a);
    case NEG:
        return -a;
    case RCP:
        return 1 / a;
    case SQRT:
        return sqrt(a);
    case RSQRT:
        return 1 / sqrt(a);
    case SIN:
        return sin(a);
    case COS:
        return cos(a);
    case LG2:
        return log2(a);
    case EX2:
        return exp2(a);
    default:
        return tanh(a);
    }
}

/* Working in doubles and rounding again is exact for the narrower formats. */
static uint64_t evaluate(const struct instruction *in, uint64_t a, uint64_t b, uint64_t c)
{
    bool flush = in->flushes_subnormals;
    double x = unpack_float(in->type, a, flush), y = unpack_float(in->type, b, flush);
    double z = unpack_float(in->type, c, flush);
    if (in->rounding != ROUND_NEAREST)
        use_rounding(in->rounding);
    volatile double result = operate(in, x, y, z);
    if (in->rounding != ROUND_NEAREST)
        use_rounding(ROUND_NEAREST);
    if (in->saturates)
        result = saturate(result);
    if (in->variant & IS_RELU && result < 0)
        result = 0;
    uint64_t bits = pack_float(in->type, result, in->rounding, flush);
    return in->variant & HIGH_WORD_ONLY ? bits & ~low_bits(32) : bits;
}

LANEWISE(run_scalar, evaluate(in, a, b, c))
LANEWISE(run_pair, evaluate(in, a, b, c) | evaluate(in, a >> 16, b >> 16, c >> 16) << 16)

static run_fn *fast_form(const struct instruction *in)
{
    static run_fn *const fast[][TANH + 1] = {
        { run_add_float, run_sub_float, run_mul_float, run_div_float, [FMA] = run_fma_float },
        { run_add_double, run_sub_double, run_mul_double, run_div_double, [FMA] = run_fma_double },
    };
    if (in->mode == COPYSIGN)
        return run_copysign;
    if (in->type < TYPE_F32 || in->rounding != ROUND_NEAREST || in->flushes_subnormals ||
        in->saturates)
        return NULL;
    return fast[in->type == TYPE_F64][in->mode];
}

bool decode_float(struct instruction *in, struct syntax *syntax)
{
    int operation = opcode_among(syntax, OPERATION_NAMES);
    in->type = take_type(syntax);
    if (operation < 0 || !type_is_float(in->type))
        return false;
    set_source_type(in, in->type);
    int rounding = take_among(syntax, "rn rz rm rp");
    bool approximate = take_among(syntax, "approx full") >= 0;
    in->mode = operation == MAD ? FMA : operation;
    in->rounding = rounding < 0 ? ROUND_NEAREST : rounding;
    in->flushes_subnormals = take(syntax, "ftz");
    in->saturates = take(syntax, "sat");
    in->variant = (take(syntax, "NaN") ? KEEPS_NAN : 0) | (take(syntax, "relu") ? IS_RELU : 0);
    if (approximate && in->flushes_subnormals && in->type == TYPE_F64)
        in->variant |= HIGH_WORD_ONLY;
    run_fn *run = fast_form(in);
    if (!run)
        run = is_pair(in->type) ? run_pair : run_scalar;
    return runs(in, run, operation < FMA ? 2 : operation < ABS ? 3 : 1);
}
