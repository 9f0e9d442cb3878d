/* Integer and predicate instructions. Most have a uniform twin, whose name starts with U. */
#include "machine.h"

static int64_t widen(const struct instruction *in, uint32_t value)
{
    return HAS(U32) ? (int64_t)value : (int64_t)(int32_t)value;
}

LANE_OPCODE(move)
{
    GIVE(VALUE(1));
}

LANE_OPCODE(choose)
{
    GIVE(LATE(0) ? VALUE(1) : VALUE(2));
}

LANE_OPCODE(add)
{
    uint64_t sum = LATE(0) + LATE(1);
    for (int at = 1; at <= 3; at++)
        sum += get_addend(warp, &in->value[at], lane);
    GIVE(sum);
    GIVE_PREDICATE(0, sum >> 32 >= 1);
    GIVE_PREDICATE(1, sum >> 32 >= 2);
}

LANE_OPCODE(multiply_add)
{
    if (!HAS(WIDE) && !HAS(HI)) {
        GIVE(VALUE(1) * VALUE(2) + VALUE(3) + LATE(0));
        return;
    }
    uint64_t product = (uint64_t)widen(in, VALUE(1)) * (uint64_t)widen(in, VALUE(2));
    __uint128_t sum = (__uint128_t)product + get_pair(warp, &in->value[3], lane) + LATE(0);
    if (HAS(HI))
        GIVE(sum >> 32);
    else
        set_pair(warp, &in->value[0], lane, sum);
    GIVE_PREDICATE(0, sum >> 64 != 0);
}

LANE_OPCODE(shift_add)
{
    const struct operand *shifted = &in->value[1];
    uint32_t low = get_raw(warp, shifted, lane), count = VALUE(in->values - 1);
    uint64_t high = HAS(SX32) ? (uint32_t)((int32_t)low >> 31) : VALUE(3);
    uint32_t part = HAS(HI) ? (high << 32 | low) << count >> 32 : low << count;
    if (shifted->negated || shifted->flipped)
        part = ~part;
    uint64_t sum = get_addend(warp, &in->value[2], lane) + part + shifted->negated + LATE(0);
    GIVE(sum);
    GIVE_PREDICATE(0, sum >> 32 != 0);
}

static uint32_t look_up(uint32_t table, uint32_t a, uint32_t b, uint32_t c)
{
    uint32_t bits = 0;
    for (int row = 0; row < 8; row++)
        bits |= -(table >> row & 1) & (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
    return bits;
}

LANE_OPCODE(logic)
{
    uint32_t bits = look_up(VALUE(4), VALUE(1), VALUE(2), VALUE(3));
    GIVE_PREDICATE(0, HAS(PAND) ? bits && LATE(0) : bits || LATE(0));
    GIVE(bits);
}

LANE_OPCODE(predicate_logic)
{
    uint32_t row = EARLY(2) << 2 | EARLY(3) << 1 | EARLY(4);
    GIVE_PREDICATE(0, VALUE(0) >> row & 1);
    GIVE_PREDICATE(1, VALUE(1) >> row & 1);
}

LANE_OPCODE(funnel_shift)
{
    uint32_t width = HAS(U64) || HAS(S64) ? 64 : 32, count = VALUE(2);
    count = HAS(W) ? count % width : count < width ? count : width;
    uint64_t pair = (uint64_t)VALUE(3) << 32 | VALUE(1);
    __int128_t extended = HAS(S32) || HAS(S64) ? (__int128_t)(int64_t)pair : (__int128_t)pair;
    pair = HAS(L) ? (uint64_t)((__uint128_t)pair << count) : (uint64_t)(extended >> count);
    GIVE(HAS(HI) ? pair >> 32 : pair);
}

static bool join(const struct instruction *in, bool one, bool other)
{
    return HAS(OR) ? one || other : HAS(XOR) ? one != other : one && other;
}

void set_predicates(struct warp *warp, const struct instruction *in, int lane, bool outcome)
{
    bool further = LATE(0);
    GIVE_PREDICATE(0, join(in, outcome, further));
    GIVE_PREDICATE(1, join(in, !outcome, further));
}

/* With .EX these are upper halves, and where they are equal the lower halves have decided. */
LANE_OPCODE(compare)
{
    int64_t a = widen(in, VALUE(0)), b = widen(in, VALUE(1));
    set_predicates(warp, in, lane,
                   a < b     ? HAS(LT) || HAS(LE) || HAS(NE)
                   : a > b   ? HAS(GT) || HAS(GE) || HAS(NE)
                   : HAS(EX) ? LATE(1)
                             : HAS(EQ) || HAS(LE) || HAS(GE));
}

static uint32_t extreme(const struct instruction *in, bool least, uint32_t a, uint32_t b)
{
    return (widen(in, a) < widen(in, b)) == least ? a : b;
}

LANE_OPCODE(extreme_of_two)
{
    GIVE(extreme(in, LATE(0), VALUE(1), VALUE(2)));
}

LANE_OPCODE(extreme_of_three)
{
    GIVE(extreme(in, LATE(0), extreme(in, LATE(0), VALUE(1), VALUE(2)), VALUE(3)));
}

LANE_OPCODE(extreme_of_sum)
{
    GIVE(extreme(in, LATE(0), VALUE(1) + VALUE(2), VALUE(3)));
}

LANE_OPCODE(absolute)
{
    GIVE((int32_t)VALUE(1) < 0 ? -VALUE(1) : VALUE(1));
}

LANE_OPCODE(permute)
{
    uint64_t bytes = (uint64_t)VALUE(3) << 32 | VALUE(1);
    uint32_t result = 0;
    for (int at = 0; at < 4; at++) {
        uint32_t selector = VALUE(2) >> 4 * at, byte = bytes >> 8 * (selector & 7) & 255;
        result |= (selector & 8 ? (byte >> 7) * 255 : byte) << 8 * at;
    }
    GIVE(result);
}

static uint32_t low_bits(const struct instruction *in, uint32_t count)
{
    return HAS(W) || count < 32 ? (1u << count % 32) - 1 : UINT32_MAX;
}

LANE_OPCODE(extend)
{
    uint32_t kept = low_bits(in, VALUE(2)), sign = kept ^ kept >> 1;
    GIVE(!HAS(U32) && VALUE(1) & sign ? VALUE(1) | ~kept : VALUE(1) & kept);
}

LANE_OPCODE(bit_mask)
{
    GIVE(HAS(W) || VALUE(1) < 32 ? low_bits(in, VALUE(2)) << VALUE(1) % 32 : 0);
}

LANE_OPCODE(count_bits)
{
    GIVE(__builtin_popcount(VALUE(1)));
}

LANE_OPCODE(reverse_bits)
{
    uint32_t reversed = 0;
    EACH_LANE(bit, VALUE(1))
        reversed |= 0x80000000u >> bit;
    GIVE(reversed);
}

LANE_OPCODE(find_leading_one)
{
    uint32_t bits = widen(in, VALUE(1)) < 0 ? ~VALUE(1) : VALUE(1);
    GIVE(!bits ? -1 : HAS(SH) ? __builtin_clz(bits) : 31 - __builtin_clz(bits));
    GIVE_PREDICATE(0, bits != 0);
}

LANE_OPCODE(pack_predicates)
{
    if (in->is_uniform || in->value[0].shift)
        fail_at(warp, in, "the model does not know this form");
    uint32_t bits = 0;
    EACH_LANE(bit, VALUE(3) & 127)
        bits |= warp->rows[ROW_PREDICATE + bit][lane] << bit;
    GIVE((VALUE(2) & ~VALUE(3)) | bits);
}

LANE_OPCODE(unpack_predicates)
{
    EACH_LANE(bit, VALUE(2) & 127)
        warp->rows[ROW_PREDICATE + bit][lane] = VALUE(1) >> bit & 1;
}

const struct opcode integer_opcodes[] = {
    { "MOV", move },
    { "SEL", choose },
    { "IADD3", add },
    { "VIADD", add },
    { "IMAD", multiply_add },
    { "LEA", shift_add },
    { "LOP3", logic },
    { "PLOP3", predicate_logic },
    { "SHF", funnel_shift },
    { "ISETP", compare },
    { "VIMNMX", extreme_of_two },
    { "VIMNMX3", extreme_of_three },
    { "VIADDMNMX", extreme_of_sum },
    { "IABS", absolute },
    { "PRMT", permute },
    { "SGXT", extend },
    { "BMSK", bit_mask },
    { "POPC", count_bits, .pipe = SLOW },
    { "BREV", reverse_bits, .pipe = SLOW },
    { "FLO", find_leading_one, .pipe = SLOW },
    { "P2R", pack_predicates },
    { "R2P", unpack_predicates },
    { NULL },
};
