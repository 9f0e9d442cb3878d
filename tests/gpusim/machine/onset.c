/* Guesses when a program's first message reaches a kernel, which starts the clock of faults. */
#include "machine/machine.h"
#include "memory/ranges.h"

enum { LONGEST_HANDSHAKE = 8 };
#define OLDEST_CLOCK_READING_NS 10000000000u

bool is_clock_reading(uint64_t value, unsigned size)
{
    uint64_t margin = smaller(OLDEST_CLOCK_READING_NS, machine.now_ns / 2);
    return size == sizeof value && value - (machine.now_ns - margin) < 2 * margin;
}

static bool is_one_warp(const struct grid *grid)
{
    return grid->block_count == 1 && grid->block_threads <= WARP_SIZE;
}

static void start_clock(struct warp *warp)
{
    warp->must_yield |= !machine.fault_clock_runs;
    machine.fault_clock_runs = true;
}

void onset_saw_change(struct warp *warp)
{
    struct grid *grid = warp->block->grid;
    if (!is_one_warp(grid) || ++grid->changes_seen > LONGEST_HANDSHAKE)
        start_clock(warp);
}

/* Input that waited at the launch never changes in sight, so it shows only by being taken. */
void onset_touched(struct warp *warp, uint64_t address)
{
    const struct range *range = range_holding(address, 1);
    if (range->poller == warp->block->serial + 1 && !range->holds_clock &&
        !is_one_warp(warp->block->grid))
        start_clock(warp);
}

void onset_acquired(const struct warp *warp, uint64_t address, bool is_clock)
{
    struct range *range = range_holding(address, 1);
    range->poller = warp->block->serial + 1;
    range->holds_clock |= is_clock;
}
