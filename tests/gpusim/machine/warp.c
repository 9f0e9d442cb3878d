/* Runs one warp. Its lanes go in step while they can, which is where the speed comes from. */
#include "machine/machine.h"
#include "memory/trace.h"

void warp_continue(struct warp *warp, uint32_t lanes, const struct instruction *at)
{
    if (!lanes)
        return;
    uint32_t depth = warp->depth[__builtin_ctz(lanes)];
    for (uint32_t i = 0; i < warp->group_count; i++) {
        if (warp->groups[i].at == at && warp->groups[i].key == depth) {
            warp->groups[i].lanes |= lanes;
            return;
        }
    }
    warp->groups[warp->group_count++] = (struct group){ at, lanes, depth };
}

void warp_park(struct warp *warp, uint32_t lanes, const struct instruction *at, uint32_t key)
{
    warp->parked[warp->parked_count++] = (struct group){ at, lanes, key };
}

static struct group take_group(struct warp *warp, uint32_t index)
{
    struct group group = warp->groups[index];
    warp->groups[index] = warp->groups[--warp->group_count];
    return group;
}

/* The lanes that are furthest behind, so that they catch the others up. */
static struct group take_laggards(struct warp *warp)
{
    uint32_t best = 0;
    for (uint32_t i = 1; i < warp->group_count; i++) {
        const struct group *a = &warp->groups[i], *b = &warp->groups[best];
        if (a->key != b->key ? a->key > b->key : a->at->rank < b->at->rank)
            best = i;
    }
    return take_group(warp, best);
}

/* Lanes are scheduled independently: each makes progress, and none may count on another's pace. */
static struct group take_first_group(struct warp *warp)
{
    bool waiting = warp_is_idle(warp), unruly = !waiting && !machine.is_tracing;
    if (warp->group_count > 1 && (waiting || one_in(&machine.random, unruly ? 16 : 4096)))
        return take_group(warp, random_below(&machine.random, warp->group_count));
    struct group group = take_laggards(warp);
    if (unruly && one_in(&machine.random, 64)) {
        uint32_t ahead = group.lanes & (uint32_t)random_bits(&machine.random);
        if (ahead) {
            warp_continue(warp, group.lanes & ~ahead, group.at);
            group.lanes = ahead;
        }
    }
    return group;
}

/* The rank at which this group would overtake another. */
static uint32_t meeting_rank(const struct warp *warp, struct group group)
{
    uint32_t rank = UINT32_MAX;
    for (uint32_t i = 0; i < warp->group_count; i++)
        if (warp->groups[i].key == group.key && warp->groups[i].at->rank > group.at->rank)
            rank = smaller(rank, warp->groups[i].at->rank);
    return rank;
}

static uint32_t run_group(struct warp *warp, struct group group, uint32_t budget)
{
    const struct instruction *code = warp->block->grid->kernel->module->code, *in = group.at;
    const uint32_t meeting = meeting_rank(warp, group);
    const bool tracing = machine.is_tracing;
    uint32_t lanes = group.lanes, done = 0;
    do {
        uint32_t active = lanes & (warp->predicates[in->guard] ^ in->guard_flip);
        done++;
        if (!active) {
            in++;
            continue;
        }
        if (tracing)
            trace_issue(warp, in);
        if (in->flow == FLOW_NEXT) {
            in->run(warp, in, active);
            in++;
        } else if (in->flow == FLOW_BRANCH && active == lanes) {
            in = code + in->target;
        } else {
            if (in->flow == FLOW_BRANCH)
                warp_continue(warp, active, code + in->target);
            else
                in->run(warp, in, active);
            lanes &= ~active;
            in++;
            break;
        }
    } while (done < budget && !warp->must_yield && in->rank < meeting);
    warp_continue(warp, lanes, in);
    machine.totals.thread_instructions += (uint64_t)done * __builtin_popcount(group.lanes);
    return done;
}

uint32_t warp_run(struct warp *warp, uint32_t budget)
{
    warp->must_yield = false;
    uint32_t done = run_group(warp, take_first_group(warp), budget);
    while (done < budget && !warp->must_yield && warp->group_count > 0)
        done += run_group(warp, take_laggards(warp), budget - done);
    machine.totals.instructions += done;
    warp->since_poll = smaller((uint64_t)warp->since_poll + done, UINT32_MAX);
    return done;
}
