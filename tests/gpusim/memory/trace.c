#include "memory/trace.h"

#include "base/map.h"
#include "memory/bus.h"
#include "memory/ordering.h"

#include <stdlib.h>

/* A cost holds its steps of both kinds above its reads, so the longer path is the larger number.
 * Off the path it is 0. */
enum { ONE_FENCE = 1 << 16, ONE_READ = ONE_FENCE + 1, MAX_COST = 0x7fff0000 };
enum { WORD = 4, MAX_MARKS = 1 << 16 };

struct poll {
    uint64_t signature, discoveries;
    uint32_t cost;
};

struct warp_trace {
    uint64_t trace;
    uint32_t cost, outstanding, register_count;
    uint32_t incoming; /* of the load in progress, as is `saw_news` */
    bool saw_news;
    struct poll polls[256];
    uint32_t next_poll;
    uint32_t ready[];
};

/* The first store to host memory of some 32-bit value. */
struct mark {
    uint32_t stored, published; /* costs */
    uint32_t thread, lanes;     /* of the store, and then of the fence that covers it */
    uint64_t time;
    uint32_t fences; /* on the path, up to and with that fence */
};

struct mark_list {
    uint32_t *markers, count;
};

static uint64_t current_trace;
static struct map baselines = { .value_size = sizeof(uint8_t *) }; /* by a range's address */
/* A cost for each byte of the word, or a flag would take on that of the flag beside it. */
static struct map word_costs = { .value_size = WORD * sizeof(uint32_t) };
static struct map marks = { .value_size = sizeof(struct mark) };
static struct mark_list unfenced, unpublished;

static void free_baseline(void *value)
{
    free(*(uint8_t **)value);
}

void trace_end(void)
{
    machine.is_tracing = false;
    map_clear(&baselines, free_baseline);
    map_clear(&word_costs, NULL);
}

/* Baselines begin at the aligned piece that holds the range's first byte. */
static uint8_t *baseline_of(uint64_t address)
{
    const struct range *range = range_holding(address, 1);
    uint8_t **baseline = map_find(&baselines, range->address);
    return baseline ? *baseline + (address - range->address) + range->address % sizeof(bus_piece)
                    : NULL;
}

void trace_begin(void)
{
    trace_end();
    map_clear(&marks, NULL);
    unfenced.count = unpublished.count = 0;
    bus_deliver_all(EVERY_DEVICE);
    for (const struct range *range = first_range(); range; range = range->next) {
        if (!range->is_host)
            continue;
        size_t lead = range->address % sizeof(bus_piece);
        size_t count = round_up(lead + range->size, sizeof(bus_piece)) / sizeof(bus_piece);
        bus_piece *baseline = allocate(count, sizeof *baseline);
        for (size_t i = 0; i < count; i++)
            baseline[i] = bus_peek(range->memory - lead + i * sizeof *baseline);
        *(uint8_t **)map_insert(&baselines, range->address) = (uint8_t *)baseline;
    }
    current_trace++;
    machine.is_tracing = true;
}

static struct gpusim_cost unpack_cost(uint32_t cost)
{
    return (struct gpusim_cost){ cost % ONE_FENCE, cost / ONE_FENCE - cost % ONE_FENCE };
}

bool trace_find_path(uint32_t marker, struct gpusim_path *path)
{
    const struct mark *mark = map_find(&marks, marker);
    if (mark)
        *path = (struct gpusim_path){ unpack_cost(mark->stored), unpack_cost(mark->published),
                                      mark->published != 0 };
    return mark != NULL;
}

void trace_forget_warp(struct warp *warp)
{
    free(warp->trace);
    warp->trace = NULL;
}

static struct warp_trace *trace_of(struct warp *warp)
{
    if (!warp->trace || warp->trace->trace != current_trace) {
        uint32_t registers = warp->block->grid->kernel->module->register_count;
        free(warp->trace);
        warp->trace = allocate(1, sizeof *warp->trace + registers * sizeof(uint32_t));
        warp->trace->trace = current_trace;
        warp->trace->register_count = registers;
    }
    return warp->trace;
}

static uint32_t plus(uint32_t cost, uint32_t step)
{
    return cost < MAX_COST ? cost + step : cost;
}

static void wait_for(struct warp *warp, uint32_t cost)
{
    struct warp_trace *trace = trace_of(warp);
    trace->cost = larger(trace->cost, cost);
}

void trace_reach_barrier(struct warp *warp, struct barrier *barrier)
{
    barrier->cost =
        larger(barrier->trace == current_trace ? barrier->cost : 0, trace_of(warp)->cost);
    barrier->trace = current_trace;
}

void trace_leave_barrier(struct warp *warp, const struct barrier *barrier)
{
    if (barrier->trace == current_trace)
        wait_for(warp, barrier->cost);
}

void trace_await_loads(struct warp *warp)
{
    wait_for(warp, trace_of(warp)->outstanding);
}

static void results_ready_at(struct warp_trace *trace, const struct instruction *in, uint32_t cost)
{
    for (int i = 0; i < in->results; i++)
        if (in->operands[i] != SINK)
            trace->ready[in->operands[i]] = larger(trace->ready[in->operands[i]], cost);
}

void trace_issue(struct warp *warp, const struct instruction *in)
{
    struct warp_trace *trace = trace_of(warp);
    uint32_t needed = 0;
    for (int i = in->results; i < in->count; i++)
        if (in->operands[i] > SINK && !(in->predicates >> i & 1))
            needed = larger(needed, trace->ready[in->operands[i]]);
    /* A move only renames: ptxas leaves no instruction to wait. */
    if (in->is_move)
        results_ready_at(trace, in, needed);
    else
        trace->cost = larger(trace->cost, needed);
}

void trace_read(struct warp *warp, const struct instruction *in, const struct place *place,
                const uint64_t value[2])
{
    struct warp_trace *trace = trace_of(warp);
    if (place->kind == PLACE_HOST) {
        const uint8_t *baseline = baseline_of(place->key);
        trace->saw_news |= baseline && memcmp(baseline, value, in->size) != 0 &&
                           !is_clock_reading(value[0], in->size);
        return;
    }
    /* Warps wait for one another with acquires. This takes whatever is there, however old. */
    if (place->kind == PLACE_SHARED && in->scope == SCOPE_BLOCK && !in->acquires)
        return;
    for (unsigned offset = 0; offset < in->size; offset += WORD) {
        const uint32_t *costs = map_find(&word_costs, (place->key + offset) / WORD);
        for (unsigned byte = 0; costs && byte < smaller(in->size, WORD); byte++)
            trace->incoming = larger(trace->incoming, costs[place->key % WORD + byte]);
    }
}

/* Not one whose lanes only wait for one another, as at a shuffle. */
static bool waits_at_barrier(const struct warp *warp)
{
    for (uint32_t i = 0; i < warp->parked_count; i++)
        if (warp->parked[i].at->flow == FLOW_BARRIER)
            return true;
    return false;
}

/* Warps at a barrier wait along with the poller. The others have work of their own. */
static void cap_costs(const struct warp *poller, uint32_t cost)
{
    struct block *block = poller->block;
    for (uint32_t index = 0; index < block->warp_count; index++) {
        if (block->warps[index] != poller && !waits_at_barrier(block->warps[index]))
            continue;
        struct warp_trace *trace = trace_of(block->warps[index]);
        trace->cost = smaller(trace->cost, cost);
        trace->outstanding = smaller(trace->outstanding, cost);
        for (uint32_t i = 0; i < trace->register_count; i++)
            trace->ready[i] = smaller(trace->ready[i], cost);
    }
    for (int number = 0; number < BARRIER_COUNT; number++)
        block->barriers[number].cost = smaller(block->barriers[number].cost, cost);
}

/* A loop that waits would add to the path for as long as it spins. So a poll that comes round
 * again, with nothing found in between, costs what it did the time before. */
static uint32_t without_waiting(struct warp *warp, uint64_t signature, uint32_t cost)
{
    struct warp_trace *trace = trace_of(warp);
    struct poll now = { signature, warp->block->discoveries, cost };
    for (size_t i = 0; i < COUNT_OF(trace->polls); i++) {
        struct poll *poll = &trace->polls[i];
        if (poll->signature != signature || poll->discoveries != now.discoveries)
            continue;
        if (poll->cost < cost)
            cap_costs(warp, poll->cost);
        return smaller(poll->cost, cost);
    }
    trace->polls[trace->next_poll++ % COUNT_OF(trace->polls)] = now;
    return cost;
}

void trace_loaded(struct warp *warp, const struct instruction *in, bool from_host,
                  uint64_t signature)
{
    struct warp_trace *trace = trace_of(warp);
    uint32_t cost = trace->cost;
    if (from_host && (cost || trace->saw_news))
        cost = plus(cost, ONE_READ);
    cost = larger(cost, trace->incoming);
    if (cost && signature)
        cost = without_waiting(warp, signature, cost);
    results_ready_at(trace, in, cost);
    trace->outstanding = larger(trace->outstanding, cost);
    if (in->acquires)
        trace->cost = larger(trace->cost, cost);
    trace->incoming = 0;
    trace->saw_news = false;
}

void trace_system_fence(struct warp *warp, uint32_t lanes, const struct knowledge *released)
{
    struct warp_trace *trace = trace_of(warp);
    trace_await_loads(warp);
    if (trace->cost)
        trace->cost = plus(trace->cost, ONE_FENCE);
    warp->block->discoveries++;
    for (uint32_t i = unfenced.count; i-- > 0;) {
        struct mark *mark = map_find(&marks, unfenced.markers[i]);
        if (!knowledge_covers(released, mark->thread, mark->time))
            continue;
        *mark = (struct mark){ mark->stored,       0,
                               warp->first_thread, lanes,
                               machine.clock,      unpack_cost(trace->cost).system_fences };
        *APPEND(unpublished.markers, unpublished.count) = unfenced.markers[i];
        unfenced.markers[i] = unfenced.markers[--unfenced.count];
    }
}

/* A warp that acquires from the host is ordered after every system fence, as the host may have seen
 * them. It has not waited for this one unless its path has it, so its heartbeat publishes nothing.
 */
static bool follows_fence(const struct warp *warp, uint32_t lane, uint32_t cost,
                          const struct mark *mark)
{
    if (warp->first_thread != mark->thread && unpack_cost(cost).system_fences < mark->fences)
        return false;
    FOR_LANES(fencer, mark->lanes)
        if (happened_before(warp, lane, mark->thread + fencer, mark->time))
            return true;
    return false;
}

static void note_host_store(const struct warp *warp, uint32_t lane, uint32_t cost,
                            const uint64_t value[2], unsigned size)
{
    for (uint32_t i = unpublished.count; i-- > 0;) {
        struct mark *mark = map_find(&marks, unpublished.markers[i]);
        if (!follows_fence(warp, lane, cost, mark))
            continue;
        mark->published = cost;
        unpublished.markers[i] = unpublished.markers[--unpublished.count];
    }
    for (unsigned word = 0; word < size / WORD && marks.count < MAX_MARKS; word++) {
        uint32_t marker = value[word / 2] >> word % 2 * 32;
        struct mark *mark = map_insert(&marks, marker);
        if (mark->stored)
            continue;
        *mark = (struct mark){ cost, 0, warp->first_thread + lane, 0, machine.clock };
        *APPEND(unfenced.markers, unfenced.count) = marker;
    }
}

void trace_write(struct warp *warp, uint32_t lane, const struct instruction *in,
                 const struct place *place, const uint64_t value[2])
{
    const struct warp_trace *trace = trace_of(warp);
    uint32_t cost = larger(trace->cost, trace->incoming);
    if (place->kind == PLACE_HOST) {
        uint8_t *baseline = baseline_of(place->key);
        if (baseline)
            store_scalar(baseline, value, in->size);
        if (cost)
            note_host_store(warp, lane, cost, value, in->size);
        return;
    }
    for (unsigned offset = 0; offset < in->size; offset += WORD) {
        uint64_t word = (place->key + offset) / WORD;
        uint32_t *known = cost ? map_insert(&word_costs, word) : map_find(&word_costs, word);
        for (unsigned byte = 0; known && byte < smaller(in->size, WORD); byte++)
            known[place->key % WORD + byte] = cost;
    }
}
