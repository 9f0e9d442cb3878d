/* Integer and bit instructions. */
#include "arithmetic/lanewise.h"

static unsigned width(const struct instruction *in)
{
    return 8u * in->size;
}

static uint64_t high_product(const struct instruction *in, uint64_t a, uint64_t b)
{
    if (in->size < 8)
        return a * b >> width(in);
    if (in->sign_bit)
        return (uint64_t)((__int128)(int64_t)a * (int64_t)b >> 64);
    return (uint64_t)((unsigned __int128)a * b >> 64);
}

static bool is_less(uint64_t a, uint64_t b, uint64_t value_mask, uint64_t sign_bit)
{
    return ((a & value_mask) ^ sign_bit) < ((b & value_mask) ^ sign_bit);
}
#define LESS(a, b) is_less(a, b, value_mask, sign_bit)

/* Division by zero gives an unspecified value, and does not fault. */
static uint64_t quotient(const struct instruction *in, uint64_t a, uint64_t b)
{
    if (b == 0)
        return UINT64_MAX;
    if (!in->sign_bit)
        return a / b;
    return b == UINT64_MAX ? -a : (uint64_t)((int64_t)a / (int64_t)b);
}

static uint64_t clamp_to_int32(uint64_t value)
{
    int64_t number = (int64_t)value;
    return number > INT32_MAX ? INT32_MAX : number < INT32_MIN ? INT32_MIN : number;
}

static uint64_t product_24(const struct instruction *in, uint64_t a, uint64_t b)
{
    uint64_t sign = in->sign_bit ? 1 << 23 : 0;
    return extend(a, low_bits(24), sign) * extend(b, low_bits(24), sign);
}

static unsigned bit_length(uint64_t value)
{
    return value ? 64 - __builtin_clzll(value) : 0;
}

static uint64_t highest_bit(const struct instruction *in, uint64_t a, bool as_shift)
{
    unsigned length = bit_length(in->sign_bit && (int64_t)a < 0 ? ~a : a);
    return length == 0 ? UINT32_MAX : as_shift ? width(in) - length : length - 1;
}

static uint64_t reversed(const struct instruction *in, uint64_t a)
{
    a = (a >> 1 & 0x5555555555555555u) | (a & 0x5555555555555555u) << 1;
    a = (a >> 2 & 0x3333333333333333u) | (a & 0x3333333333333333u) << 2;
    a = (a >> 4 & 0x0f0f0f0f0f0f0f0fu) | (a & 0x0f0f0f0f0f0f0f0fu) << 4;
    return __builtin_bswap64(a) >> (64 - width(in));
}

static uint64_t extend_from(const struct instruction *in, uint64_t a, unsigned length)
{
    return extend(a, low_bits(length), in->sign_bit && length ? low_bits(length) / 2 + 1 : 0);
}

static uint64_t extract_field(const struct instruction *in, uint64_t a, uint8_t at, uint8_t length)
{
    uint64_t field = (in->sign_bit ? (uint64_t)((int64_t)a >> smaller(at, 63))
                      : at < 64    ? a >> at
                                   : 0);
    return extend_from(in, field, length);
}

static uint64_t insert_field(uint64_t field, uint64_t into, uint8_t at, uint8_t length)
{
    return at < 64 ? (into & ~(low_bits(length) << at)) | (field & low_bits(length)) << at : into;
}

static uint64_t nth_set_bit(uint32_t mask, uint32_t base, int32_t offset)
{
    if (offset == 0)
        return base < 32 && mask >> base & 1 ? base : UINT32_MAX;
    int64_t left = offset < 0 ? -(int64_t)offset : offset;
    for (uint32_t at = base; at < 32; at += offset < 0 ? -1 : 1)
        if (mask >> at & 1 && --left == 0)
            return at;
    return UINT32_MAX;
}

static uint64_t joined(uint64_t low, uint64_t high)
{
    return high << 32 | (uint32_t)low;
}

static uint64_t permuted(uint64_t bytes, uint64_t selectors)
{
    uint64_t result = 0;
    for (int i = 0; i < 4; i++, selectors >>= 4) {
        uint64_t byte = bytes >> 8 * (selectors & 7) & 0xff;
        result |= (selectors & 8 ? (byte >> 7) * 0xff : byte) << 8 * i;
    }
    return result;
}

static uint64_t by_truth_table(uint64_t a, uint64_t b, uint64_t c, uint64_t table)
{
    uint64_t result = 0;
    for (int term = 0; term < 8; term++)
        if (table >> term & 1)
            result |= (term & 4 ? a : ~a) & (term & 2 ? b : ~b) & (term & 1 ? c : ~c);
    return result;
}

/* `a` is in `parts` parts, which meet the low bytes of `b`. */
static uint64_t dot_product(const struct instruction *in, unsigned parts, uint64_t a, uint64_t b)
{
    unsigned bits = 32 / parts;
    uint64_t sum = 0, a_sign = type_is_signed(in->type) ? 1u << (bits - 1) : 0;
    for (unsigned i = 0; i < parts; i++)
        sum += extend(a >> bits * i, low_bits(bits), a_sign) *
               extend(b >> 8 * i, 0xff, in->sign_bit ? 0x80 : 0);
    return sum;
}

static uint64_t field_mask(uint32_t at, uint32_t length)
{
    return at < 32 ? low_bits(length) << at : 0;
}

/* The differences of the four bytes, either summed or each in its place. */
static uint64_t byte_differences(const struct instruction *in, uint64_t a, uint64_t b, bool summed)
{
    uint64_t result = 0;
    for (int at = 0; at < 32; at += 8) {
        int64_t difference = (int64_t)(extend_from(in, a >> at, 8) - extend_from(in, b >> at, 8));
        result += (uint64_t)(difference < 0 ? -difference : difference) << (summed ? 0 : at);
    }
    return result;
}

LANEWISE(run_add, a + b)
LANEWISE(run_sub, a - b)
LANEWISE(run_add_sat, clamp_to_int32(EXTENDED(a) + EXTENDED(b)))
LANEWISE(run_sub_sat, clamp_to_int32(EXTENDED(a) - EXTENDED(b)))
LANEWISE(run_mul_lo, (a * b))
LANEWISE(run_mul_hi, high_product(in, EXTENDED(a), EXTENDED(b)))
LANEWISE(run_mul_wide, EXTENDED(a) * EXTENDED(b))
LANEWISE(run_mad_lo, (a * b) + c)
LANEWISE(run_mad_hi, high_product(in, EXTENDED(a), EXTENDED(b)) + c)
LANEWISE(run_mad_wide, EXTENDED(a) * EXTENDED(b) + c)
LANEWISE(run_mul24_lo, product_24(in, a, b))
LANEWISE(run_mul24_hi, product_24(in, a, b) >> 16)
LANEWISE(run_mad24_lo, product_24(in, a, b) + c)
LANEWISE(run_mad24_hi, (product_24(in, a, b) >> 16) + c)
LANEWISE(run_div, quotient(in, EXTENDED(a), EXTENDED(b)))
LANEWISE(run_rem, a - b * quotient(in, EXTENDED(a), EXTENDED(b)))
LANEWISE(run_sad, c + (LESS(a, b) ? b - a : a - b))
LANEWISE(run_abs, (a & sign_bit) ? -a : a)
LANEWISE(run_neg, -a)
LANEWISE(run_min, LESS(a, b) ? a : b)
LANEWISE(run_max, LESS(a, b) ? b : a)
LANEWISE(run_and, (a & b))
LANEWISE(run_or, a | b)
LANEWISE(run_xor, a ^ b)
LANEWISE(run_not, ~a)
LANEWISE(run_cnot, (a & value_mask) == 0)
LANEWISE(run_lop3, by_truth_table(a, b, c, d))
LANEWISE(run_shl, (uint32_t)b < 64 ? a << (uint32_t)b : 0)
LANEWISE(run_shr, sign_bit           ? (uint64_t)((int64_t)EXTENDED(a) >> smaller((uint32_t)b, 63))
                  : (uint32_t)b < 64 ? (a & value_mask) >> (uint32_t)b
                                     : 0)
LANEWISE(run_left_wrap, joined(a, b) << (c & 31) >> 32)
LANEWISE(run_left_clamp, joined(a, b) << smaller((uint32_t)c, 32) >> 32)
LANEWISE(run_right_wrap, joined(a, b) >> (c & 31))
LANEWISE(run_right_clamp, joined(a, b) >> smaller((uint32_t)c, 32))
LANEWISE(run_popc, __builtin_popcountll((a & value_mask)))
LANEWISE(run_clz, width(in) - bit_length((a & value_mask)))
LANEWISE(run_bfind, highest_bit(in, EXTENDED(a), false))
LANEWISE(run_bfind_shift, highest_bit(in, EXTENDED(a), true))
LANEWISE(run_brev, reversed(in, a))
LANEWISE(run_bfe, extract_field(in, EXTENDED(a), b, c))
LANEWISE(run_bfi, insert_field(a, b, c, d))
LANEWISE(run_bmsk_clamp, field_mask(a, b))
LANEWISE(run_bmsk_wrap, field_mask(a % 32, b % 32))
LANEWISE(run_szext_clamp, extend_from(in, a, smaller((uint32_t)b, 32)))
LANEWISE(run_szext_wrap, extend_from(in, a, b % 32))
LANEWISE(run_byte_differences, byte_differences(in, a, b, false))
LANEWISE(run_summed_differences, c + byte_differences(in, a, b, true))
LANEWISE(run_fns, nth_set_bit(a, b, (int32_t)c))
LANEWISE(run_prmt, permuted(joined(a, b), c))
LANEWISE(run_dp4a, c + dot_product(in, 4, a, b))
LANEWISE(run_dp2a_lo, c + dot_product(in, 2, a, b))
LANEWISE(run_dp2a_hi, c + dot_product(in, 2, a, b >> 16))

enum { CARRY_ADD, CARRY_SUB, CARRY_MAD_LO, CARRY_MAD_HI };
enum { READS_CARRY = 1, WRITES_CARRY = 2 };

/* After a subtraction the flag means "no borrow". The manual says otherwise, but nvcc's own 128-bit
 * division feeds the flag from one kind of instruction to the other, and counts on this. */
static void run_with_carry(struct warp *warp, const struct instruction *in, uint32_t lanes)
{
    FOR_LANES(lane, lanes) {
        uint64_t a = extend(row(warp, in->operands[1])[lane], in->value_mask, in->sign_bit);
        uint64_t b = extend(row(warp, in->operands[2])[lane], in->value_mask, in->sign_bit);
        if (in->mode >= CARRY_MAD_LO) {
            a = in->mode == CARRY_MAD_LO ? a * b : high_product(in, a, b);
            b = row(warp, in->operands[3])[lane];
        }
        unsigned __int128 total = a & in->value_mask;
        total += (in->mode == CARRY_SUB ? ~b : b) & in->value_mask;
        total += in->variant & READS_CARRY ? warp->carry >> lane & 1 : in->mode == CARRY_SUB;
        row(warp, in->operands[0])[lane] = (uint64_t)total;
        if (in->variant & WRITES_CARRY)
            warp->carry = (warp->carry & ~(1u << lane)) | (uint32_t)(total >> width(in) & 1)
                                                              << lane;
    }
}

static bool decode_with_carry(struct instruction *in, struct syntax *syntax, int opcode)
{
    int half = take_among(syntax, "lo hi");
    in->mode = opcode % 3 + (half > 0);
    in->variant |= opcode >= 3 ? READS_CARRY : 0;
    return (in->mode >= CARRY_MAD_LO) == (half >= 0) &&
           runs(in, run_with_carry, in->mode >= CARRY_MAD_LO ? 3 : 2);
}

/* Those with modifiers come before the plain form. */
static const struct form {
    const char *opcode, *modifiers[2];
    run_fn *run;
    int sources;
} forms[] = {
    { "add", { "sat" }, run_add_sat, 2 },
    { "add", { 0 }, run_add, 2 },
    { "sub", { "sat" }, run_sub_sat, 2 },
    { "sub", { 0 }, run_sub, 2 },
    { "mul", { "lo" }, run_mul_lo, 2 },
    { "mul", { "hi" }, run_mul_hi, 2 },
    { "mul", { "wide" }, run_mul_wide, 2 },
    { "mad", { "lo" }, run_mad_lo, 3 },
    { "mad", { "hi" }, run_mad_hi, 3 },
    { "mad", { "wide" }, run_mad_wide, 3 },
    { "mul24", { "lo" }, run_mul24_lo, 2 },
    { "mul24", { "hi" }, run_mul24_hi, 2 },
    { "mad24", { "lo" }, run_mad24_lo, 3 },
    { "mad24", { "hi" }, run_mad24_hi, 3 },
    { "div", { 0 }, run_div, 2 },
    { "rem", { 0 }, run_rem, 2 },
    { "sad", { 0 }, run_sad, 3 },
    { "abs", { 0 }, run_abs, 1 },
    { "neg", { 0 }, run_neg, 1 },
    { "min", { 0 }, run_min, 2 },
    { "max", { 0 }, run_max, 2 },
    { "and", { 0 }, run_and, 2 },
    { "or", { 0 }, run_or, 2 },
    { "xor", { 0 }, run_xor, 2 },
    { "not", { 0 }, run_not, 1 },
    { "cnot", { 0 }, run_cnot, 1 },
    { "lop3", { 0 }, run_lop3, 4 },
    { "shl", { 0 }, run_shl, 2 },
    { "shr", { 0 }, run_shr, 2 },
    { "shf", { "l", "wrap" }, run_left_wrap, 3 },
    { "shf", { "l", "clamp" }, run_left_clamp, 3 },
    { "shf", { "r", "wrap" }, run_right_wrap, 3 },
    { "shf", { "r", "clamp" }, run_right_clamp, 3 },
    { "popc", { 0 }, run_popc, 1 },
    { "clz", { 0 }, run_clz, 1 },
    { "bfind", { "shiftamt" }, run_bfind_shift, 1 },
    { "bfind", { 0 }, run_bfind, 1 },
    { "brev", { 0 }, run_brev, 1 },
    { "bfe", { 0 }, run_bfe, 3 },
    { "bfi", { 0 }, run_bfi, 4 },
    { "bmsk", { "clamp" }, run_bmsk_clamp, 2 },
    { "bmsk", { "wrap" }, run_bmsk_wrap, 2 },
    { "szext", { "clamp" }, run_szext_clamp, 2 },
    { "szext", { "wrap" }, run_szext_wrap, 2 },
    { "vabsdiff4", { "add" }, run_summed_differences, 3 },
    { "vabsdiff4", { 0 }, run_byte_differences, 3 },
    { "fns", { 0 }, run_fns, 3 },
    { "prmt", { 0 }, run_prmt, 3 },
    { "dp4a", { 0 }, run_dp4a, 3 },
    { "dp2a", { "lo" }, run_dp2a_lo, 3 },
    { "dp2a", { "hi" }, run_dp2a_hi, 3 },
};

static bool take_form(struct syntax *syntax, const struct form *form)
{
    uint32_t taken = syntax->taken;
    bool matches = opcode_is(syntax, form->opcode);
    for (size_t i = 0; i < COUNT_OF(form->modifiers); i++)
        matches = matches && (!form->modifiers[i] || take(syntax, form->modifiers[i]));
    if (!matches)
        syntax->taken = taken;
    return matches;
}

bool decode_integer(struct instruction *in, struct syntax *syntax)
{
    in->type = take_type(syntax);
    if (!type_is_integer(in->type))
        return false;
    in->size = type_size(in->type);
    set_source_type(in, opcode_among(syntax, "dp4a dp2a") >= 0 ? take_type(syntax) : in->type);
    if (opcode_is(syntax, "vabsdiff4")) {
        set_source_type(in, take_type(syntax));
        if (take_type(syntax) != in->source_type)
            return false;
    }
    in->variant = take(syntax, "cc") ? WRITES_CARRY : 0;
    int carrying = opcode_among(syntax, "add sub mad addc subc madc");
    if (in->variant || carrying >= 3)
        return carrying >= 0 && decode_with_carry(in, syntax, carrying);
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        if (take_form(syntax, &forms[i]))
            return runs(in, forms[i].run, forms[i].sources);
    return false;
}
