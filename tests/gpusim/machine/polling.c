/* Tells waiting from working. A poll is fruitless if the same instruction has lately read the same
 * values from the same addresses. A wrong guess changes only how soon a warp is run again. */
#include "machine/machine.h"

enum { POLLS_UNTIL_IDLE = 8, LONGEST_POLLING_LOOP = 1000 };

bool warp_is_idle(const struct warp *warp)
{
    return warp->block->fruitless_polls >= POLLS_UNTIL_IDLE &&
           warp->since_poll < LONGEST_POLLING_LOOP;
}

/* A slice that began idle ends here, so that the clock of faults misses none of the work. */
void warp_worked(struct warp *warp)
{
    warp->must_yield |= warp_is_idle(warp);
    warp->block->fruitless_polls = 0;
}

void warp_waited(struct warp *warp)
{
    warp->since_poll = 0;
    if (warp->block->fruitless_polls < POLLS_UNTIL_IDLE)
        warp->block->fruitless_polls++;
    else
        warp->must_yield = true;
}

static bool seen_lately(struct warp *warp, uint64_t signature)
{
    /* The serial saves clearing the table for each block. */
    signature = scramble(signature + warp->block->serial);
    uint32_t *ways = warp->recent[signature % COUNT_OF(warp->recent)], tag = signature >> 32;
    if (ways[0] == tag || ways[1] == tag || ways[2] == tag || ways[3] == tag)
        return true;
    for (int way = 3; way > 0; way--)
        ways[way] = ways[way - 1];
    ways[0] = tag;
    return false;
}

/* Says whether the poll was fruitless. */
bool warp_polled(struct warp *warp, uint64_t signature)
{
    if (seen_lately(warp, signature)) {
        warp_waited(warp);
        return true;
    }
    warp->block->discoveries++;
    warp_worked(warp);
    return false;
}

/* A store to somewhere new is work. One to the same place again may be a heartbeat. */
void warp_stored(struct warp *warp, uint64_t signature)
{
    if (!seen_lately(warp, signature))
        warp_worked(warp);
}

/* Where a polling loop holds a barrier, the warps that only meet there are waiting too. */
void block_share_idleness(struct block *block)
{
    uint32_t least = UINT32_MAX;
    for (uint32_t i = 0; i < block->warp_count; i++)
        least = smaller(least, block->warps[i]->since_poll);
    for (uint32_t i = 0; i < block->warp_count; i++)
        block->warps[i]->since_poll = least;
}
