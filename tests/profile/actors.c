#include <rk/actor.h>

#include "../support/handler_clock.h"
#include "messages.h"

RK_FUNCTION void spend(uint64_t ns)
{
    for (uint64_t began = read_clock(); read_clock() - began < ns;)
        continue;
}

RK_LANE_ACTOR(quick, rk_none, rk_none, item, item)
{
    rk_tile tile = rk_tile_start(RK_TILE_MICRO, 0, in->value);
    rk_count_work(QUICK_OPERATIONS, QUICK_BYTES);
    *out = *in;
    rk_tile_stop(tile, 1, QUICK_OPERATIONS);
    return 1;
}

RK_LANE_ACTOR(keyed, rk_none, item, item, item)
{
    *out = *state = *in;
    return 1;
}

RK_TEAM_ACTOR(slow, pace, rk_none, item, item)
{
    rk_count_work(SLOW_OPERATIONS, SLOW_BYTES);
    RK_ONCE
    spend(params->compute_ns);
    rk_mark_reduce();
    RK_ONCE
    {
        spend(params->reduce_ns);
        *out = *in;
    }
    return 1;
}

/* One micro tile takes `value` ns. The reply is the number of blocks that had a share. */
RK_TEAM_ACTOR(tiled, rk_none, rk_none, item, item)
{
    int blocks = 0;
    rk_tile whole = rk_tile_start(RK_TILE_MACRO, 0, 0);
    for (int row = 0; row < ROWS; row++) {
        rk_tile band = rk_tile_start(RK_TILE_MIDI, row, 0);
        RK_FOR(column, COLUMNS) {
            rk_tile cell = rk_tile_start(RK_TILE_MICRO, row, column);
            if (row == SLOW_ROW && column == SLOW_COLUMN)
                spend(in->value);
            rk_tile_stop(cell, 4, 32);
        }
        rk_tile_stop(band, 4 * COLUMNS, 32 * COLUMNS);
    }
    RK_FOR_SUM(at, COLUMNS, blocks)
        blocks += at == rk_block_first(COLUMNS);
    rk_tile_stop(whole, 4 * ROWS * COLUMNS, 32 * ROWS * COLUMNS);
    RK_ONCE
    out->value = (uint32_t)blocks;
    return 1;
}
RK_TRAITS(tiled, .blocks = 2);

RK_MODULE(profile_module, quick, keyed, slow, tiled);
