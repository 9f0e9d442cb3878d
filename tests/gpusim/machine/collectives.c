/* What the lanes of a warp do together: bar.warp.sync, shfl, vote, match and redux. Lanes with the
 * same mask may meet from different instructions of one kind. */
#include "machine/machine.h"
#include "memory/ordering.h"
#include "ptx/syntax.h"

enum {
    SYNC,
    SHUFFLE_UP,
    SHUFFLE_DOWN,
    SHUFFLE_BUTTERFLY,
    SHUFFLE_INDEX,
    VOTE_ALL,
    VOTE_ANY,
    VOTE_UNIFORM,
    VOTE_BALLOT,
    MATCH_ANY,
    MATCH_ALL,
    REDUCE_ADD,
    REDUCE_MIN,
    REDUCE_MAX,
    REDUCE_AND,
    REDUCE_OR,
    REDUCE_XOR,
};

/* What the members bring. */
struct meeting {
    uint32_t members, votes;
    uint64_t values[WARP_SIZE];
};

static bool is_vote(const struct instruction *in)
{
    return in->mode >= VOTE_ALL && in->mode <= VOTE_BALLOT;
}

static void contribute(const struct warp *warp, struct group group, struct meeting *meeting)
{
    const struct instruction *in = group.at;
    if (is_vote(in)) {
        meeting->votes |= group.lanes & predicate(warp, in, 1);
    } else if (in->mode != SYNC) {
        const uint64_t *values = row(warp, in->operands[in->results]);
        FOR_LANES(lane, group.lanes)
            meeting->values[lane] = extend(values[lane], in->value_mask, in->sign_bit);
    }
}

static void shuffle(struct warp *warp, struct group group, const struct meeting *meeting)
{
    const struct instruction *in = group.at;
    const uint64_t *selectors = row(warp, in->operands[in->results + 1]);
    const uint64_t *limits = row(warp, in->operands[in->results + 2]);
    uint64_t *out = row(warp, in->operands[0]);
    uint32_t in_range = 0;
    FOR_LANES(lane, group.lanes) {
        int self = (int)lane, selector = (int)(selectors[lane] & 31);
        int segment = (int)(limits[lane] >> 8 & 31);
        int limit = (self & segment) | (int)(limits[lane] & 31 & ~segment);
        int source = in->mode == SHUFFLE_UP          ? self - selector
                     : in->mode == SHUFFLE_DOWN      ? self + selector
                     : in->mode == SHUFFLE_BUTTERFLY ? self ^ selector
                                                     : (self & segment) | (selector & ~segment);
        if (in->mode == SHUFFLE_UP ? source >= limit : source <= limit)
            in_range |= 1u << lane;
        else
            source = self;
        out[lane] =
            meeting->members >> source & 1 ? meeting->values[source] : random_bits(&machine.random);
    }
    if (in->results == 2)
        set_predicate(warp, in->operands[1], group.lanes, in_range);
}

static void vote(struct warp *warp, struct group group, const struct meeting *meeting)
{
    const struct instruction *in = group.at;
    bool all = meeting->votes == meeting->members, any = meeting->votes != 0;
    bool holds = in->mode == VOTE_ALL ? all : in->mode == VOTE_ANY ? any : all || !any;
    if (in->mode != VOTE_BALLOT) {
        set_predicate(warp, in->operands[0], group.lanes, holds ? ALL_LANES : 0);
        return;
    }
    uint64_t *out = row(warp, in->operands[0]);
    FOR_LANES(lane, group.lanes)
        out[lane] = meeting->votes;
}

static uint32_t lanes_matching(const struct meeting *meeting, uint32_t model)
{
    uint32_t same = 0;
    FOR_LANES(lane, meeting->members)
        same |= (uint32_t)(meeting->values[lane] == meeting->values[model]) << lane;
    return same;
}

static void match(struct warp *warp, struct group group, const struct meeting *meeting)
{
    const struct instruction *in = group.at;
    FOR_LANES(lane, group.lanes) {
        uint32_t same = lanes_matching(meeting, lane);
        bool all = same == meeting->members;
        row(warp, in->operands[0])[lane] = in->mode == MATCH_ANY || all ? same : 0;
        if (in->results == 2)
            set_predicate(warp, in->operands[1], 1u << lane, all ? ALL_LANES : 0);
    }
}

static int64_t combine(int mode, int64_t a, int64_t b)
{
    switch (mode) {
    case REDUCE_ADD:
        return a + b;
    case REDUCE_MIN:
        return a < b ? a : b;
    case REDUCE_MAX:
        return a > b ? a : b;
    case REDUCE_AND:
        return a & b;
    case REDUCE_OR:
        return a | b;
    default:
        return a ^ b;
    }
}

static void reduce(struct warp *warp, struct group group, const struct meeting *meeting)
{
    int64_t total = (int64_t)meeting->values[__builtin_ctz(meeting->members)];
    FOR_LANES(lane, meeting->members & (meeting->members - 1))
        total = combine(group.at->mode, total, (int64_t)meeting->values[lane]);
    FOR_LANES(lane, group.lanes)
        row(warp, group.at->operands[0])[lane] = total;
}

static void complete(struct warp *warp, const struct group *groups, uint32_t count,
                     uint32_t members)
{
    struct meeting meeting = { .members = members };
    int mode = groups[0].at->mode;
    for (uint32_t i = 0; i < count; i++)
        contribute(warp, groups[i], &meeting);
    if (mode == SYNC)
        ordering_sync_warp(warp, members);
    for (uint32_t i = 0; i < count; i++) {
        if (mode >= REDUCE_ADD)
            reduce(warp, groups[i], &meeting);
        else if (mode >= MATCH_ANY)
            match(warp, groups[i], &meeting);
        else if (mode >= VOTE_ALL)
            vote(warp, groups[i], &meeting);
        else if (mode >= SHUFFLE_UP)
            shuffle(warp, groups[i], &meeting);
        warp_continue(warp, groups[i].lanes, groups[i].at + 1);
    }
}

static bool belong_together(struct group a, struct group b)
{
    return b.at->flow == FLOW_WARP && a.key == b.key && a.at->mode == b.at->mode;
}

static bool try_complete(struct warp *warp, struct group model)
{
    struct group groups[WARP_SIZE];
    uint32_t present = 0, count = 0;
    for (uint32_t i = 0; i < warp->parked_count; i++) {
        if (belong_together(model, warp->parked[i])) {
            present |= warp->parked[i].lanes;
            groups[count++] = warp->parked[i];
        }
    }
    if (count == 0 || present != (model.key & warp->live))
        return false;
    for (uint32_t i = warp->parked_count; i-- > 0;)
        if (warp->parked[i].lanes & present)
            warp->parked[i] = warp->parked[--warp->parked_count];
    complete(warp, groups, count, present);
    return true;
}

void collectives_retry(struct warp *warp)
{
    for (uint32_t i = 0; i < warp->parked_count;) {
        bool completed =
            warp->parked[i].at->flow == FLOW_WARP && try_complete(warp, warp->parked[i]);
        i = completed ? 0 : i + 1;
    }
}

static void run_collective(struct warp *warp, const struct instruction *in, uint32_t lanes)
{
    const uint64_t *masks = row(warp, in->operands[in->count - 1]);
    while (lanes) {
        uint32_t mask = masks[__builtin_ctz(lanes)], alike = 0;
        if (in->operands[in->count - 1] < 0)
            alike = lanes;
        FOR_LANES(lane, lanes & ~alike)
            alike |= (uint32_t)((uint32_t)masks[lane] == mask) << lane;
        if (alike & ~mask)
            report_misuse(warp, __builtin_ctz(alike & ~mask), in,
                          "warp misuse: a lane is not in its own mask %#010x", mask);
        struct group group = { in, alike, mask };
        if (alike == (mask & warp->live)) {
            complete(warp, &group, 1, alike);
        } else {
            warp_park(warp, alike, in, mask);
            try_complete(warp, group);
        }
        lanes &= ~alike;
    }
}

static void run_active_mask(struct warp *warp, const struct instruction *in, uint32_t lanes)
{
    FOR_LANES(lane, lanes)
        row(warp, in->operands[0])[lane] = lanes;
}

bool decode_warp(struct instruction *in, struct syntax *syntax)
{
    static const struct {
        const char *opcode, *modes;
        int first_mode, sources;
    } kinds[] = {
        { "bar", "warp", SYNC, 1 },
        { "shfl", "up down bfly idx", SHUFFLE_UP, 4 },
        { "vote", "all any uni ballot", VOTE_ALL, 2 },
        { "match", "any all", MATCH_ANY, 2 },
        { "redux", "add min max and or xor", REDUCE_ADD, 2 },
    };
    enum type type = take_type(syntax);
    set_source_type(in, type);
    if (opcode_is(syntax, "activemask")) {
        in->run = run_active_mask;
        return in->count == 1;
    }
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        int mode = opcode_is(syntax, kinds[i].opcode) ? take_among(syntax, kinds[i].modes) : -1;
        if (mode < 0)
            continue;
        in->mode = kinds[i].first_mode + mode;
        in->flow = FLOW_WARP;
        in->run = run_collective;
        return take(syntax, "sync") && !type_is_float(type) &&
               in->count == in->results + kinds[i].sources &&
               (!(is_vote(in) || in->results == 2) || as_predicate(in, syntax, 1));
    }
    return false;
}
