/* Instructions that look across a warp's lanes, or at its special registers. */
#include "machine.h"

WARP_OPCODE(vote)
{
    uint32_t ayes = lanes_where(warp, &in->early[1], lanes);
    bool outcome = HAS(ANY) ? ayes != 0 : ayes == lanes || (HAS(EQ) && !ayes);
    EACH_LANE(lane, lanes) {
        GIVE(ayes);
        GIVE_PREDICATE(0, outcome);
    }
}

WARP_OPCODE(elect)
{
    uint32_t leader = __builtin_ctz(lanes);
    EACH_LANE(lane, lanes) {
        GIVE(leader);
        GIVE_PREDICATE(0, lane == leader);
    }
}

WARP_OPCODE(shuffle)
{
    uint32_t given[LANES];
    for (int lane = 0; lane < LANES; lane++)
        given[lane] = VALUE(1);
    EACH_LANE(lane, lanes) {
        int self = (int)lane, distance = VALUE(2) % LANES, segment = (VALUE(3) >> 8) % LANES;
        int bound = (self & segment) | (VALUE(3) % LANES & ~segment);
        int source = HAS(UP)     ? self - distance
                     : HAS(DOWN) ? self + distance
                     : HAS(BFLY) ? self ^ distance
                                 : (self & segment) | (distance & ~segment);
        bool in_range = HAS(UP) ? source >= bound : source <= bound;
        GIVE(given[in_range ? source : self]);
        GIVE_PREDICATE(0, in_range);
    }
    result_takes(warp, SHUFFLE, FOR_shuffle);
}

WARP_OPCODE(match)
{
    uint64_t given[LANES];
    int distinct = 0;
    for (int lane = 0; lane < LANES; lane++)
        given[lane] = HAS(U64) ? get_pair(warp, &in->value[1], lane) : VALUE(1);
    EACH_LANE(lane, lanes) {
        uint32_t peers = 0;
        EACH_LANE(other, lanes)
            peers |= (uint32_t)(given[other] == given[lane]) << other;
        distinct += (peers & -peers) == 1u << lane;
        GIVE(HAS(ALL) && peers != lanes ? 0 : peers);
        GIVE_PREDICATE(0, peers == lanes);
    }
    result_takes(warp, SHUFFLE + MATCH_EACH_VALUE * (HAS(ALL) ? 1 : distinct), FOR_shuffle);
}

WARP_OPCODE(reduce)
{
    uint32_t total = get(warp, &in->value[1], __builtin_ctz(lanes));
    EACH_LANE(lane, lanes & (lanes - 1)) {
        uint32_t value = VALUE(1);
        bool is_less = HAS(S32) ? (int32_t)value < (int32_t)total : value < total;
        total = HAS(SUM)               ? total + value
                : HAS(OR)              ? total | value
                : HAS(XOR)             ? total ^ value
                : HAS(MIN) || HAS(MAX) ? (is_less == HAS(MIN) ? value : total)
                                       : total & value;
    }
    set(warp, &in->value[0], 0, total);
    result_takes(warp, REDUCTION, FOR_shuffle);
}

WARP_OPCODE(to_uniform)
{
    int lane = __builtin_ctz(lanes);
    if (in->earlies)
        fail_at(warp, in, "the model does not know this form");
    GIVE(VALUE(1));
    result_takes(warp, TO_UNIFORM, FOR_special);
}

static uint64_t special_register(const struct warp *warp, enum special which, uint32_t lane)
{
    uint32_t self = 1u << lane, below = self - 1;
    const uint64_t values[SPECIAL_COUNT] = {
        [SPECIAL_THREAD] = warp->number * LANES + lane,
        [SPECIAL_BLOCK] = warp->block->number,
        [SPECIAL_LANE] = lane,
        [SPECIAL_SHARED] = SHARED_WINDOW,
        [SPECIAL_LOCAL] = LOCAL_WINDOW,
        [SPECIAL_CLOCK] = gpu.now,
        [SPECIAL_TIMER] = timer_ns(),
        [SPECIAL_EQ] = self,
        [SPECIAL_LT] = below,
        [SPECIAL_LE] = below | self,
        [SPECIAL_GT] = ~(below | self),
        [SPECIAL_GE] = ~below,
    };
    return values[which];
}

WARP_OPCODE(read_special)
{
    EACH_LANE(lane, lanes)
        GIVE(special_register(warp, VALUE(1), lane));
    result_takes(warp, SPECIAL_REGISTER, FOR_special);
}

WARP_OPCODE(read_counter)
{
    enum special which = in->value[1].number;
    uint64_t value = special_register(warp, which, 0);
    EACH_LANE(lane, lanes) {
        if (HAS(32))
            GIVE(value);
        else
            set_pair(warp, &in->value[0], lane, value);
    }
    if (which == SPECIAL_TIMER)
        stall_until(warp, gpu.now + TIMER_READ, FOR_special);
}

const struct opcode collective_opcodes[] = {
    { "VOTE", .for_warp = vote },
    { "VOTEU", .for_warp = vote },
    { "ELECT", .for_warp = elect },
    { "SHFL", .for_warp = shuffle },
    { "MATCH", .for_warp = match },
    { "REDUX", .for_warp = reduce },
    { "R2UR", .for_warp = to_uniform },
    { "S2R", .for_warp = read_special },
    { "S2UR", .for_warp = read_special },
    { "CS2R", .for_warp = read_counter },
    { NULL },
};
