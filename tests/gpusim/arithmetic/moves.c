/* Moves, selections, predicate logic and the conversion of addresses. */
#include "arithmetic/lanewise.h"
#include "memory/access.h"

LANEWISE(run_move, a)
LANEWISE(run_add_address, a + in->offset)
LANEWISE(run_to_generic, (uint32_t)a + in->offset)

static void run_pack(struct warp *warp, const struct instruction *in, uint32_t lanes)
{
    unsigned parts = in->count - 1, width = 8 * in->size / parts;
    FOR_LANES(lane, lanes) {
        uint64_t value = 0;
        for (unsigned part = 0; part < parts; part++)
            value |= (row(warp, in->operands[1 + part])[lane] & low_bits(width)) << part * width;
        row(warp, in->operands[0])[lane] = value;
    }
}

static void run_unpack(struct warp *warp, const struct instruction *in, uint32_t lanes)
{
    unsigned width = 8 * in->size / in->results;
    FOR_LANES(lane, lanes) {
        uint64_t value = row(warp, in->operands[in->results])[lane];
        for (unsigned part = 0; part < in->results; part++)
            row(warp, in->operands[part])[lane] = value >> part * width;
    }
}

/* Either side is a pair of registers, or of 32-bit quarters. */
static void run_move_wide(struct warp *warp, const struct instruction *in, uint32_t lanes)
{
    unsigned sources = in->count - in->results, from = 128 / sources, to = 128 / in->results;
    FOR_LANES(lane, lanes) {
        uint64_t value[2] = { 0 };
        for (unsigned part = 0; part < sources; part++)
            value[part * from / 64] |=
                (row(warp, in->operands[in->results + part])[lane] & low_bits(from))
                << part * from % 64;
        for (unsigned part = 0; part < in->results; part++)
            row(warp, in->operands[part])[lane] = value[part * to / 64] >> part * to % 64;
    }
}

static void run_select(struct warp *warp, const struct instruction *in, uint32_t lanes)
{
    uint64_t *out = row(warp, in->operands[0]);
    const uint64_t *choices[] = { row(warp, in->operands[2]), row(warp, in->operands[1]) };
    uint32_t holds = predicate(warp, in, 3);
    FOR_LANES(lane, lanes)
        out[lane] = choices[holds >> lane & 1][lane];
}

enum { LOGIC_MOVE, LOGIC_NOT, LOGIC_AND, LOGIC_OR, LOGIC_XOR };

static void run_logic(struct warp *warp, const struct instruction *in, uint32_t lanes)
{
    uint32_t a = predicate(warp, in, 1), b = predicate(warp, in, 2);
    const uint32_t results[] = { a, ~a, a & b, a | b, a ^ b };
    set_predicate(warp, in->operands[0], lanes, results[in->mode]);
}

static void run_test_space(struct warp *warp, const struct instruction *in, uint32_t lanes)
{
    uint32_t inside = 0;
    FOR_LANES(lane, lanes) {
        enum space space = space_of(row(warp, in->operands[1])[lane]);
        /* The window of a kernel's parameters lies within the global one. */
        if (space == in->space || (space == SPACE_PARAM && in->space == SPACE_GLOBAL))
            inside |= 1u << lane;
    }
    set_predicate(warp, in->operands[0], lanes, inside);
}

void decode_add_address(struct instruction *in)
{
    in->run = run_add_address;
}

static bool decode_logic(struct instruction *in, struct syntax *syntax)
{
    int mode = opcode_among(syntax, "mov not and or xor");
    in->mode = mode;
    for (int operand = 0; operand < in->count; operand++)
        if (!as_predicate(in, syntax, operand))
            return false;
    return mode >= 0 && runs(in, run_logic, mode >= LOGIC_AND ? 2 : 1);
}

static bool is_two_or_four(int count)
{
    return count == 2 || count == 4;
}

static bool decode_copy(struct instruction *in, enum type type)
{
    int sources = in->count - in->results;
    in->size = type_size(type);
    in->is_move = true;
    if (type == TYPE_B128) {
        in->run = run_move_wide;
        return is_two_or_four(in->results) && is_two_or_four(sources);
    }
    if (is_two_or_four(in->results)) {
        in->run = run_unpack;
        return sources == 1;
    }
    return is_two_or_four(sources) ? runs(in, run_pack, sources) : runs(in, run_move, 1);
}

static bool decode_address_conversion(struct instruction *in, struct syntax *syntax)
{
    bool from_generic = take(syntax, "to");
    in->offset = window_of(take_space(syntax));
    if (!in->offset)
        return runs(in, run_move, 1);
    if (from_generic)
        in->offset = -in->offset;
    return runs(in, from_generic ? run_add_address : run_to_generic, 1);
}

bool decode_move(struct instruction *in, struct syntax *syntax)
{
    enum type type = take_type(syntax);
    if (type == TYPE_PRED)
        return decode_logic(in, syntax);
    if (opcode_is(syntax, "mov"))
        return type != TYPE_NONE && decode_copy(in, type);
    if (opcode_is(syntax, "selp"))
        return as_predicate(in, syntax, 3) && runs(in, run_select, 3);
    if (opcode_is(syntax, "cvta"))
        return type == TYPE_U64 && decode_address_conversion(in, syntax);
    if (!opcode_is(syntax, "isspacep"))
        return false;
    in->space = take_space(syntax);
    return as_predicate(in, syntax, 0) && runs(in, run_test_space, 1);
}
