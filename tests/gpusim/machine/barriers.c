/* bar and barrier: sync, arrive and red. */
#include "machine/machine.h"
#include "memory/ordering.h"
#include "memory/trace.h"
#include "ptx/syntax.h"

enum { BARRIER_SYNC, BARRIER_ARRIVE, BARRIER_COUNT_VOTES, BARRIER_ALL, BARRIER_ANY };
enum { IS_ALIGNED = 1, HAS_THREAD_COUNT = 2 };

static void give_result(struct warp *warp, struct group group, const struct barrier *barrier)
{
    const struct instruction *in = group.at;
    if (in->mode == BARRIER_COUNT_VOTES) {
        FOR_LANES(lane, group.lanes)
            row(warp, in->operands[0])[lane] = barrier->votes;
    } else if (in->mode != BARRIER_SYNC) {
        bool holds = in->mode == BARRIER_ALL ? barrier->votes == barrier->waiting : barrier->votes;
        set_predicate(warp, in->operands[0], group.lanes, holds ? ALL_LANES : 0);
    }
}

/* Nobody waits for a thread that has exited, and a count is of whole warps. */
static bool is_complete(const struct block *block, const struct barrier *barrier)
{
    uint32_t arrived = 0;
    for (uint32_t index = 0; barrier->expected && index < block->warp_count; index++)
        if (barrier->arrived[index] && !(block->warps[index]->live & ~barrier->arrived[index]))
            arrived += WARP_SIZE;
    return barrier->waiting == block->live_threads || (arrived && arrived >= barrier->expected);
}

static void open_if_complete(struct block *block, uint32_t number)
{
    struct barrier *barrier = &block->barriers[number];
    if (!barrier->at || !is_complete(block, barrier))
        return;
    if (!barrier->expected) {
        ordering_open_block_barrier(block, barrier);
        block_share_idleness(block);
    }
    for (uint32_t index = 0; index < block->warp_count; index++) {
        struct warp *warp = block->warps[index];
        for (uint32_t i = warp->parked_count; i-- > 0;) {
            struct group group = warp->parked[i];
            if (group.at->flow != FLOW_BARRIER || group.key != number)
                continue;
            warp->parked[i] = warp->parked[--warp->parked_count];
            if (barrier->expected)
                ordering_leave_barrier(warp, group.lanes, barrier);
            if (machine.is_tracing)
                trace_leave_barrier(warp, barrier);
            give_result(warp, group, barrier);
            warp_continue(warp, group.lanes, group.at + 1);
            scheduler_wake(warp);
        }
    }
    knowledge_drop(barrier->known);
    knowledge_drop(barrier->released);
    *barrier = (struct barrier){ 0 };
}

void barriers_retry(struct block *block)
{
    for (uint32_t number = 0; number < BARRIER_COUNT; number++)
        open_if_complete(block, number);
}

static void check_agreement(const struct warp *warp, uint32_t lane, const struct instruction *in,
                            const struct barrier *barrier, uint32_t expected)
{
    const struct instruction *other = barrier->at;
    const struct module *module = warp->block->grid->kernel->module;
    if (expected != barrier->expected)
        report_misuse(warp, lane, in, "barrier misuse: the thread count differs from that at %s",
                      describe_place(module, other).chars);
    /* Without a count, an aligned barrier is __syncthreads: one place for the whole block. */
    if (other != in && !expected && (in->variant | other->variant) & IS_ALIGNED)
        report_misuse(warp, lane, in,
                      "barrier misuse: threads meet at different barriers; others wait at %s",
                      describe_place(module, other).chars);
}

static void arrive(struct warp *warp, const struct instruction *in, uint32_t lanes, uint32_t number)
{
    uint32_t lane = __builtin_ctz(lanes), expected = 0;
    if (in->variant & HAS_THREAD_COUNT) {
        expected = row(warp, in->operands[in->results + 1])[lane];
        if (expected == 0 || expected % WARP_SIZE != 0)
            report_misuse(warp, lane, in, "barrier misuse: a count of %u threads", expected);
    }
    if (number >= BARRIER_COUNT)
        report_misuse(warp, lane, in, "barrier misuse: there is no barrier %u", number);
    struct barrier *barrier = &warp->block->barriers[number];
    if (barrier->at)
        check_agreement(warp, lane, in, barrier, expected);
    barrier->at = in;
    barrier->expected = expected;
    barrier->arrived[warp->index] |= lanes;
    barrier->waiting += in->mode == BARRIER_ARRIVE ? 0 : __builtin_popcount(lanes);
    if (in->results)
        barrier->votes += __builtin_popcount(lanes & predicate(warp, in, in->count - 1));
    ordering_reach_barrier(warp, lanes, barrier);
    if (machine.is_tracing)
        trace_reach_barrier(warp, barrier);
    if (in->mode == BARRIER_ARRIVE)
        warp_continue(warp, lanes, in + 1);
    else
        warp_park(warp, lanes, in, number);
    open_if_complete(warp->block, number);
}

static void run_barrier(struct warp *warp, const struct instruction *in, uint32_t lanes)
{
    const uint64_t *numbers = row(warp, in->operands[in->results]);
    if (in->operands[in->results] < 0) {
        arrive(warp, in, lanes, numbers[0]);
        return;
    }
    FOR_LANES(lane, lanes)
        arrive(warp, in, 1u << lane, numbers[lane]);
}

bool decode_barrier(struct instruction *in, struct syntax *syntax)
{
    if (opcode_among(syntax, "bar barrier") < 0)
        return false;
    take(syntax, "cta");
    bool aligned = take(syntax, "aligned") || opcode_is(syntax, "bar");
    int mode = take_among(syntax, "sync arrive popc and or");
    bool reduces = mode >= BARRIER_COUNT_VOTES;
    if (mode < 0 || reduces != take(syntax, "red"))
        return false;
    if (reduces && (take_type(syntax) != (mode == BARRIER_COUNT_VOTES ? TYPE_U32 : TYPE_PRED) ||
                    !as_predicate(in, syntax, in->count - 1)))
        return false;
    int numbers = in->count - (reduces ? 2 : 0);
    in->mode = mode;
    in->variant = (aligned ? IS_ALIGNED : 0) | (numbers == 2 ? HAS_THREAD_COUNT : 0);
    in->flow = FLOW_BARRIER;
    in->run = run_barrier;
    return numbers == 2 || (numbers == 1 && mode != BARRIER_ARRIVE);
}
