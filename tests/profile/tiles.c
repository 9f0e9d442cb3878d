#include "messages.h"
#include "support/support.h"

extern const rk_module profile_module;

static void require_clock(void)
{
    skip_on_opencl("OpenCL C has no clock, so it times no tiles");
}

TestSuite(tiles, .init = require_clock);

static rk_tile_stats tiles_of(rk_actor *actor, rk_tile_level level)
{
    rk_tile_stats tiles = { .size = sizeof tiles };
    MUST(rk_get_tile_stats(actor, level, &tiles));
    return tiles;
}

static uint32_t ask(const struct rig *rig, int64_t value)
{
    item message = { (uint32_t)value };
    MUST(rk_send(rig->sender, 0, &message, sizeof message, PATIENCE));
    receive(rig->receiver, &message, sizeof message);
    return message.value;
}

static void expect_calls(const struct rig *rig, uint64_t calls)
{
    const uint64_t each[RK_TILE_LEVELS] = { 1, ROWS, (uint64_t)ROWS * COLUMNS };
    MUST(rk_drain(rig->actor, PATIENCE));
    for (int level = 0; level < RK_TILE_LEVELS; level++) {
        WAIT_UNTIL(tiles_of(rig->actor, level).operations >= calls * 32 * ROWS * COLUMNS);
        rk_tile_stats tiles = tiles_of(rig->actor, level);
        MUST_EQUAL(tiles.count, calls * each[level]);
        MUST_EQUAL(tiles.elements, calls * 4 * ROWS * COLUMNS);
        MUST_EQUAL(tiles.operations, calls * 32 * ROWS * COLUMNS);
    }
}

Test(tiles, count_only_while_the_profiler_is_on_and_until_a_reset)
{
    struct rig rig = open_rig(&profile_module, "tiled", NULL);
    ask(&rig, 0);
    expect_calls(&rig, 0);
    MUST(rk_profile(rig.actor, RK_PROFILER_ON));
    MUST_EQUAL(actor_stats(rig.actor).profiled, 1);
    ask(&rig, 0);
    ask(&rig, 0);
    expect_calls(&rig, 2);
    MUST(rk_profile(rig.actor, RK_PROFILER_RESET));
    expect_calls(&rig, 0);
    ask(&rig, 0);
    expect_calls(&rig, 1);
    MUST(rk_profile(rig.actor, RK_PROFILER_OFF));
    ask(&rig, 0);
    expect_calls(&rig, 1);
    MUST_FAIL(rk_profile(rig.actor, 9), -EINVAL, "rk_profiler_action");
    finish_rig(&rig);
}

Test(tiles, name_the_slowest_and_time_it)
{
    const int64_t slow_ns = 300 * MILLISECOND; /* more than a busy machine adds to another */
    struct rig rig = open_rig(&profile_module, "tiled", NULL);
    MUST(rk_control_profile(runtime_stats(rig.runtime).name, "tiled", RK_PROFILER_ON, PATIENCE));
    int64_t began = rk_now_ns();
    ask(&rig, slow_ns);
    uint64_t took = (uint64_t)(rk_now_ns() - began);
    MUST(rk_profile(rig.actor, RK_PROFILER_OFF));
    for (int level = 0; level < RK_TILE_LEVELS; level++) {
        rk_tile_stats tiles = tiles_of(rig.actor, level);
        cr_assert(tiles.max_ns >= (uint64_t)slow_ns && tiles.max_ns <= took);
        cr_assert(tiles.total_ns >= tiles.max_ns + (tiles.count - 1) * tiles.min_ns);
        cr_assert(level == RK_TILE_MACRO ? tiles.min_ns == tiles.max_ns
                                         : tiles.min_ns < (uint64_t)slow_ns);
        MUST_EQUAL(tiles.slowest_row, level == RK_TILE_MACRO ? 0 : SLOW_ROW);
        MUST_EQUAL(tiles.slowest_column, level == RK_TILE_MICRO ? SLOW_COLUMN : 0);
    }
    finish_rig(&rig);
}

Test(tiles, of_lanes_count_once_a_message_in_every_shard)
{
    enum { LONE = 5, BURST = 100 };
    struct rig rig = open_rig(&profile_module, "quick", &(struct rig_opts){ .actor.shards = 2 });
    item message = { 0 };
    MUST(rk_profile(rig.actor, RK_PROFILER_ON));
    for (int sent = 0; sent < LONE; sent++)
        ask(&rig, sent);
    for (int sent = 0; sent < BURST; sent++)
        MUST(rk_send(rig.sender, 0, &message, sizeof message, PATIENCE));
    MUST(rk_drain(rig.actor, PATIENCE));
    MUST(rk_profile(rig.actor, RK_PROFILER_OFF));
    MUST_EQUAL(tiles_of(rig.actor, RK_TILE_MICRO).count, LONE + BURST);
    MUST_EQUAL(tiles_of(rig.actor, RK_TILE_MACRO).count, 0);
    MUST(rk_close(rig.runtime));
}

Test(tiles, follow_an_actor_that_moves)
{
    if (backend_under_test() != RK_BACKEND_CUDA)
        cr_skip_test("this needs both back ends");
    struct rig rig = open_rig(&profile_module, "tiled", NULL);
    MUST(rk_profile(rig.actor, RK_PROFILER_ON));
    ask(&rig, 0);
    MUST(rk_move(rig.actor, RK_BACKEND_SIMD));
    ask(&rig, 0);
    MUST(rk_move(rig.actor, RK_BACKEND_CUDA));
    ask(&rig, 0);
    expect_calls(&rig, 3);
    finish_rig(&rig);
}

Test(tiles, add_up_whatever_the_width_of_the_team)
{
    for (uint32_t blocks = 0; blocks <= 3; blocks++) {
        struct rig rig =
            open_rig(&profile_module, "tiled", &(struct rig_opts){ .actor.blocks = blocks });
        MUST(rk_profile(rig.actor, RK_PROFILER_ON));
        MUST_EQUAL(ask(&rig, 0), backend_under_test() != RK_BACKEND_CUDA ? 1 : blocks ? blocks : 2);
        expect_calls(&rig, 1);
        rk_actor *other;
        rk_actor_opts wide = { .size = sizeof wide, .blocks = 2 };
        MUST_FAIL(rk_spawn(rig.runtime, "slow", &wide, &other), -EINVAL, "one block");
        wide.blocks = 257;
        MUST_FAIL(rk_spawn(rig.runtime, "tiled", &wide, &other), -E2BIG, "at most 256");
        finish_rig(&rig);
    }
}

Test(tiles, derive_rates_from_their_counts)
{
    rk_tile_stats tiles = { .total_ns = 1000, .elements = 250, .operations = 8000 }, none = { 0 };
    cr_assert_eq(rk_tile_gflops(&tiles), 8);
    cr_assert_eq(rk_tile_intensity(&tiles), 8);
    cr_assert_eq(rk_tile_efficiency(&tiles, 32), 25);
    cr_assert_eq(rk_tile_gflops(&none) + rk_tile_intensity(&none) + rk_tile_efficiency(&tiles, 0),
                 0);
}

static uint64_t midi_tiles_in_file(rk_runtime *runtime)
{
    rk_stats *stats;
    rk_tile_stats tiles = { .size = sizeof tiles };
    MUST(rk_stats_read(runtime_stats(runtime).name, &stats));
    int status =
        rk_stats_tiles(stats, 0, RK_TILE_MIDI, &tiles); /* the actor may not be there yet */
    rk_stats_free(stats);
    return status ? 0 : tiles.count;
}

Test(tiles, are_in_the_stats_file_after_the_profiler_is_off)
{
    struct rig rig = open_rig(&profile_module, "tiled", NULL);
    MUST(rk_profile(rig.actor, RK_PROFILER_ON));
    ask(&rig, 0);
    MUST(rk_profile(rig.actor, RK_PROFILER_OFF));
    WAIT_UNTIL(midi_tiles_in_file(rig.runtime) == ROWS);
    finish_rig(&rig);
}
