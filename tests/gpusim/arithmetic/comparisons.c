/* setp, set and testp. */
#include "arithmetic/formats.h"
#include "arithmetic/lanewise.h"

#include <math.h>

/* A comparison is the set of outcomes that satisfy it. */
enum { LESS = 1, EQUAL = 2, GREATER = 4, UNORDERED = 8 };
enum { ALONE, WITH_AND, WITH_OR, WITH_XOR };

static uint32_t satisfying(const struct instruction *in, uint32_t less, uint32_t equal)
{
    return (in->mode & LESS ? less : 0) | (in->mode & EQUAL ? equal : 0) |
           (in->mode & GREATER ? ~(less | equal) : 0);
}

/* All lanes of up to 32 bits, in a form that the compiler vectorises. */
static uint32_t compare_words(const uint64_t *a, const uint64_t *b, const struct instruction *in)
{
#define FOUR_BITS(from) 1u << (from), 2u << (from), 4u << (from), 8u << (from)
    static const uint32_t bits[WARP_SIZE] = { FOUR_BITS(0),  FOUR_BITS(4),  FOUR_BITS(8),
                                              FOUR_BITS(12), FOUR_BITS(16), FOUR_BITS(20),
                                              FOUR_BITS(24), FOUR_BITS(28) };
    const uint32_t mask = in->value_mask, sign = in->sign_bit;
    uint32_t less = 0, equal = 0;
    for (int lane = 0; lane < WARP_SIZE; lane++) {
        uint32_t x = ((uint32_t)a[lane] & mask) ^ sign, y = ((uint32_t)b[lane] & mask) ^ sign;
        less |= -(uint32_t)(x < y) & bits[lane];
        equal |= -(uint32_t)(x == y) & bits[lane];
    }
    return satisfying(in, less, equal);
}

static uint32_t compare_integers(const struct warp *warp, const struct instruction *in,
                                 uint32_t lanes)
{
    const uint64_t *a = row(warp, in->operands[in->results]);
    const uint64_t *b = row(warp, in->operands[in->results + 1]);
    const uint64_t mask = in->value_mask, sign = in->sign_bit;
    uint32_t less = 0, equal = 0;
    if (lanes & (lanes - 1) && mask <= UINT32_MAX)
        return compare_words(a, b, in);
    /* Over the whole span of lanes, which is quicker than picking them out. */
    int first = __builtin_ctz(lanes);
    for (int lane = 31 - __builtin_clz(lanes); lane >= first; lane--) {
        uint64_t x = (a[lane] & mask) ^ sign, y = (b[lane] & mask) ^ sign;
        less = 2 * less + (x < y);
        equal = 2 * equal + (x == y);
    }
    return satisfying(in, less, equal) << first;
}

static uint32_t compare_floats(const struct warp *warp, const struct instruction *in,
                               uint32_t lanes, int shift)
{
    const uint64_t *a = row(warp, in->operands[in->results]);
    const uint64_t *b = row(warp, in->operands[in->results + 1]);
    uint32_t holds = 0;
    FOR_LANES(lane, lanes) {
        double x = unpack_float(in->source_type, a[lane] >> shift, in->flushes_subnormals);
        double y = unpack_float(in->source_type, b[lane] >> shift, in->flushes_subnormals);
        int outcome = x < y ? LESS : x == y ? EQUAL : x > y ? GREATER : UNORDERED;
        holds |= (uint32_t)((in->mode & outcome) != 0) << lane;
    }
    return holds;
}

static uint32_t combined(const struct warp *warp, const struct instruction *in, uint32_t holds)
{
    if (in->variant == ALONE)
        return holds;
    uint32_t other = predicate(warp, in, in->count - 1);
    return in->variant == WITH_AND  ? holds & other
           : in->variant == WITH_OR ? holds | other
                                    : holds ^ other;
}

/* The second answer is for the high halves of pairs, and otherwise the opposite of the first. */
static void compare(const struct warp *warp, const struct instruction *in, uint32_t lanes,
                    uint32_t answers[2])
{
    uint32_t holds = type_is_float(in->source_type) ? compare_floats(warp, in, lanes, 0)
                                                    : compare_integers(warp, in, lanes);
    answers[0] = combined(warp, in, holds);
    answers[1] =
        combined(warp, in, is_pair(in->source_type) ? compare_floats(warp, in, lanes, 16) : ~holds);
}

static void run_setp(struct warp *warp, const struct instruction *in, uint32_t lanes)
{
    uint32_t answers[2];
    compare(warp, in, lanes, answers);
    set_predicate(warp, in->operands[0], lanes, answers[0]);
    if (in->results == 2)
        set_predicate(warp, in->operands[1], lanes, answers[1]);
}

static void run_set(struct warp *warp, const struct instruction *in, uint32_t lanes)
{
    uint32_t answers[2];
    compare(warp, in, lanes, answers);
    uint64_t truth =
        type_is_float(in->type) ? pack_float(in->type, 1, ROUND_NEAREST, false) : UINT64_MAX;
    FOR_LANES(lane, lanes) {
        uint64_t low = answers[0] >> lane & 1 ? truth : 0,
                 high = answers[1] >> lane & 1 ? truth : 0;
        row(warp, in->operands[0])[lane] =
            is_pair(in->source_type) ? (low & low_bits(16)) | high << 16 : low;
    }
}

static void run_testp(struct warp *warp, const struct instruction *in, uint32_t lanes)
{
    FOR_LANES(lane, lanes) {
        uint64_t bits = row(warp, in->operands[1])[lane];
        int kind = in->type == TYPE_F32 ? fpclassify(as_float(bits)) : fpclassify(as_double(bits));
        const bool answers[] = { kind != FP_NAN && kind != FP_INFINITE,
                                 kind == FP_INFINITE,
                                 kind != FP_NAN,
                                 kind == FP_NAN,
                                 kind == FP_NORMAL || kind == FP_ZERO,
                                 kind == FP_SUBNORMAL };
        set_predicate(warp, in->operands[0], 1u << lane, answers[in->mode] ? ALL_LANES : 0);
    }
}

bool decode_compare(struct instruction *in, struct syntax *syntax)
{
    in->type = take_type(syntax);
    if (opcode_is(syntax, "testp")) {
        int test = take_among(syntax, "finite infinite number notanumber normal subnormal");
        in->mode = test;
        return test >= 0 && as_predicate(in, syntax, 0) && runs(in, run_testp, 1);
    }
    bool gives_value = opcode_is(syntax, "set");
    if (!gives_value && !opcode_is(syntax, "setp"))
        return false;
    set_source_type(in, gives_value ? take_type(syntax) : in->type);
    /* In the order of their sets of outcomes. */
    in->mode = take_among(syntax, "lt eq le gt ne ge num nan ltu equ leu gtu neu geu") + 1;
    if (in->mode == 0)
        in->mode = take_among(syntax, "lo - ls hi - hs") + 1;
    in->variant = take_among(syntax, "and or xor") + 1;
    in->flushes_subnormals = take(syntax, "ftz");
    in->run = gives_value ? run_set : run_setp;
    for (int operand = 0; !gives_value && operand < in->results; operand++)
        if (!as_predicate(in, syntax, operand))
            return false;
    return in->mode != 0 && in->count == in->results + 2 + (in->variant != ALONE) &&
           (in->variant == ALONE || as_predicate(in, syntax, in->count - 1));
}
