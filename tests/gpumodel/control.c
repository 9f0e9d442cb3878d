/* Branches, divergence, and the barriers of a warp and of a block. */
#include "machine.h"
#include "path.h"

/* Why lanes wait. The lower half is the convergence barrier, or the lanes that are awaited. */
#define AT_BSYNC (UINT64_C(1) << 32)
#define AT_WARPSYNC (UINT64_C(2) << 32)
#define AT_BAR (UINT64_C(4) << 32)

static void park(struct warp *warp, uint32_t lanes, uint32_t pc)
{
    EACH_LANE(lane, lanes)
        warp->parked_at[lane] = pc;
    warp->active &= ~lanes;
}

/* Reconvergence does not wait for lanes that yield, which may be spinning on those that wait. Such
 * lanes arrive later, perhaps after the barrier has been set up again without them. */
static void end_finished_waits(struct warp *warp, uint32_t yielding)
{
    for (uint32_t unchecked = warp->waiting; unchecked;) {
        uint64_t reason = warp->waits_for[__builtin_ctz(unchecked)];
        uint32_t present = 0, awaited = (uint32_t)reason;
        EACH_LANE(lane, unchecked)
            present |= (uint32_t)(warp->waits_for[lane] == reason) << lane;
        uint32_t *members = reason & AT_BSYNC ? &warp->convergence[reason % BARRIERS] : NULL;
        if (members)
            awaited = *members & present ? *members & ~yielding : 0;
        if (!(awaited & warp->live & ~present)) {
            warp->waiting &= ~present;
            if (members)
                *members &= ~present;
        }
        unchecked &= ~present;
    }
}

static uint32_t lanes_at(const struct warp *warp, uint32_t lanes, uint32_t pc)
{
    uint32_t found = 0;
    EACH_LANE(lane, lanes)
        found |= (uint32_t)(warp->parked_at[lane] == pc) << lane;
    return found;
}

/* Chooses the lanes that run next. Those that yield hand over in turn, so that no spinning lane
 * starves the one that it waits for. Lanes at the same instruction run together. */
static void switch_lanes(struct warp *warp, const struct instruction *in, uint32_t yielding)
{
    park(warp, warp->active, warp->pc);
    end_finished_waits(warp, yielding);
    uint32_t runnable = warp->live & ~warp->waiting;
    if (!runnable)
        fail_at(warp, in, "the lanes of a warp wait for each other");
    uint32_t others = runnable & ~yielding, next = others & -(yielding & -yielding), pc = warp->pc;
    if ((yielding && others) || !lanes_at(warp, runnable, pc))
        pc = warp->parked_at[__builtin_ctz(next ? next : others)];
    warp->active = lanes_at(warp, runnable, pc);
    if (pc != warp->pc) {
        warp->pc = pc;
        warp->jumped = true;
        stall(warp, LANE_SWITCH, FOR_branch);
    }
}

static void wait_for(struct warp *warp, const struct instruction *in, uint32_t lanes,
                     uint64_t reason)
{
    EACH_LANE(lane, lanes)
        warp->waits_for[lane] = reason;
    warp->waiting |= lanes;
    switch_lanes(warp, in, 0);
}

static void jump(struct warp *warp, uint32_t lanes, uint32_t pc)
{
    if (lanes == warp->active) {
        warp->pc = pc;
        warp->jumped = true;
        stall(warp, TAKEN_BRANCH, FOR_branch);
    } else if (lanes) {
        park(warp, lanes, pc);
        stall(warp, LANE_SWITCH, FOR_branch);
    }
}

WARP_OPCODE(branch)
{
    if (HAS(DIV) || HAS(CONV)) {
        uint32_t expected = in->values ? get(warp, &in->value[0], 0) : UINT32_MAX;
        bool diverged = expected & warp->live & ~warp->active;
        if (diverged != HAS(DIV))
            return;
    }
    jump(warp, lanes_where(warp, &in->early[0], lanes), in->target);
}

static void jump_by_register(struct warp *warp, const struct instruction *in, uint32_t lanes,
                             uint32_t base)
{
    while (lanes) {
        uint32_t offset = get(warp, &in->value[0], __builtin_ctz(lanes)), group = 0;
        EACH_LANE(lane, lanes)
            group |= (uint32_t)(VALUE(0) == offset) << lane;
        jump(warp, group, (base + offset) / INSTRUCTION_BYTES);
        lanes &= ~group;
    }
}

WARP_OPCODE(branch_by_table)
{
    jump_by_register(warp, in, lanes, warp->pc * INSTRUCTION_BYTES + in->value[1].number);
}

WARP_OPCODE(call)
{
    if (in->values)
        fail_at(warp, in, "the model has no calls through pointers");
    jump(warp, lanes_where(warp, &in->early[0], lanes), in->target);
}

WARP_OPCODE(go_back)
{
    jump_by_register(warp, in, lanes_where(warp, &in->early[0], lanes),
                     in->target * INSTRUCTION_BYTES);
}

WARP_OPCODE(begin_region)
{
    warp->convergence[in->value[0].number] = lanes;
}

WARP_OPCODE(leave_region)
{
    warp->convergence[in->value[0].number] &= ~lanes_where(warp, &in->early[0], lanes);
}

WARP_OPCODE(end_region)
{
    stall(warp, RECONVERGENCE, FOR_branch);
    if (lanes != warp->live)
        wait_for(warp, in, lanes, AT_BSYNC | in->value[0].number);
}

WARP_OPCODE(move_region)
{
    const struct operand *to = &in->value[0], *from = &in->value[1];
    uint32_t members = get(warp, from, __builtin_ctz(lanes));
    if (from->is_convergence_barrier) {
        members = warp->convergence[from->number];
        if (HAS(CLEAR))
            warp->convergence[from->number] = 0;
    }
    if (to->is_convergence_barrier)
        warp->convergence[to->number] = members;
    EACH_LANE(lane, lanes)
        GIVE(members);
}

WARP_OPCODE(sync_warp)
{
    uint32_t awaited = HAS(ALL) ? UINT32_MAX : get(warp, &in->value[0], __builtin_ctz(lanes));
    if (awaited & warp->live & ~lanes)
        wait_for(warp, in, lanes, AT_WARPSYNC | awaited);
}

WARP_OPCODE(yield)
{
    if (warp->active != warp->live)
        switch_lanes(warp, in, warp->active);
}

WARP_OPCODE(nap)
{
    stall(warp, (int64_t)(get(warp, &in->value[0], __builtin_ctz(lanes)) * CYCLES_PER_NS),
          FOR_sleep);
    yield(warp, in, lanes);
}

/* The warp that is being stepped is scheduled by the machine, and the others here. */
static void open_if_complete(struct barrier *barrier, const struct warp *stepped)
{
    struct block *block = stepped->block;
    if (barrier->arrived < (barrier->expected ? barrier->expected : block->live_warps * LANES))
        return;
    EACH_LANE(number, barrier->sleepers) {
        struct warp *sleeper = &block->warps[number];
        sleeper->at_barrier = false;
        sleeper->barrier_result = barrier->votes;
        path_join(sleeper, &barrier->path);
        stall_until(sleeper, gpu.now + BARRIER, FOR_barrier);
        if (sleeper != stepped)
            schedule(sleeper);
    }
    *barrier = (struct barrier){ 0 };
}

/* A warp arrives as a whole, with its last lanes. For BAR.RED.AND the votes are those against. */
WARP_OPCODE(arrive)
{
    int lane = __builtin_ctz(lanes);
    struct barrier *barrier = &warp->block->barriers[VALUE(0) % BARRIERS];
    bool is_packed = in->value[0].row != ROW_ZERO && in->value[0].row == in->value[1].row;
    barrier->expected = is_packed ? VALUE(1) >> 16 : VALUE(1);
    if (HAS(RED)) {
        uint32_t ayes = lanes_where(warp, in->lates ? &in->late[0] : &in->early[0], lanes);
        barrier->votes += __builtin_popcount(HAS(AND) ? lanes & ~ayes : ayes);
    }
    warp->barrier_wants_all = HAS(AND);
    uint32_t absent = warp->live & ~lanes;
    EACH_LANE(other, absent & warp->waiting)
        absent &= ~((uint32_t)(warp->waits_for[other] == (AT_BAR | UINT32_MAX)) << other);
    if (lanes != warp->live)
        wait_for(warp, in, lanes, AT_BAR | UINT32_MAX);
    if (absent)
        return;

    barrier->arrived += LANES;
    path_hand_on(warp, &barrier->path);
    if (!HAS(ARV)) {
        barrier->sleepers |= 1u << warp->number;
        warp->at_barrier = true;
    }
    open_if_complete(barrier, warp);
}

WARP_OPCODE(read_barrier_result)
{
    EACH_LANE(lane, lanes) {
        GIVE(warp->barrier_result);
        GIVE_PREDICATE(0, (warp->barrier_result == 0) == warp->barrier_wants_all);
    }
}

WARP_OPCODE(leave)
{
    lanes = lanes_where(warp, &in->early[0], lanes);
    warp->live &= ~lanes;
    warp->active &= ~lanes;
    if (!warp->live) {
        warp->block->live_warps--;
        for (int at = 0; at < BARRIERS; at++)
            open_if_complete(&warp->block->barriers[at], warp);
    } else if (!warp->active) {
        switch_lanes(warp, in, 0);
    }
}

WARP_OPCODE(trap)
{
    fail_at(warp, in, "the kernel has trapped");
}

WARP_OPCODE(nothing)
{
}

const struct opcode control_opcodes[] = {
    { "BRA", .for_warp = branch },
    { "BRX", .for_warp = branch_by_table },
    { "BRXU", .for_warp = branch_by_table },
    { "CALL", .for_warp = call },
    { "RET", .for_warp = go_back },
    { "BSSY", .for_warp = begin_region },
    { "BREAK", .for_warp = leave_region },
    { "BSYNC", .for_warp = end_region },
    { "BMOV", .for_warp = move_region },
    { "WARPSYNC", .for_warp = sync_warp },
    { "YIELD", .for_warp = yield },
    { "NANOSLEEP", .for_warp = nap },
    { "BAR", .for_warp = arrive },
    { "B2R", .for_warp = read_barrier_result },
    { "EXIT", .for_warp = leave },
    { "BPT", .for_warp = trap },
    { "NOP", .for_warp = nothing },
    { "ENDCOLLECTIVE", .for_warp = nothing },
    { "ERRBAR", .for_warp = nothing },
    { "CGAERRBAR", .for_warp = nothing },
    { NULL },
};
