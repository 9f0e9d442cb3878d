/* rkctl snapshot, on files that this version and earlier ones have written. */
#include "event-time/reports.h"
#include "program.h"
#include "support/paths.h"

TestSuite(snapshot, .init = stats_folder_make, .fini = stats_folder_remove);

Test(snapshot, shows_actors_links_and_positions)
{
    struct outcome outcome = rkctl("snapshot", beside_tests("fixtures/chain-v1.snapshot").text);
    cr_assert_eq(outcome.code, 0);
    expect_holds(outcome.out, "format 1, 1.93 KiB, taken 2026-12-25 15:16:17 UTC");
    expect_holds(outcome.out,
                 "ledger  ledger       1        3     5       1151      0      92  open");
    expect_holds(outcome.out,
                 "sender      entries   ledger:0        1250       7            -  open");

    outcome = rkctl("snapshot", "--json", beside_tests("fixtures/copier-v2.snapshot").text);
    cr_assert_eq(outcome.code, 0);
    cr_expect_str_eq(text_at(outcome.json, "actors.0.type"), "echo");
    cr_expect(json_is_null(json_at(outcome.json, "actors.0.clock")));
    cr_expect_str_eq(text_at(outcome.json, "links.2.kind"), "sender");
    cr_expect(json_is_null(json_at(outcome.json, "links.0.offset")));
    const json_int_t sent = json_integer_value(json_at(outcome.json, "links.2.messages"));
    cr_expect_eq(json_integer_value(json_at(outcome.json, "links.2.offset")), 24 * sent);
    cr_expect_eq(json_integer_value(json_at(outcome.json, "links.2.queued")) +
                     json_integer_value(json_at(outcome.json, "actors.0.processed")),
                 sent);
}

Test(snapshot, shows_each_actors_clock_and_counts_the_timers_that_are_set)
{
    struct rig rig =
        open_rig(&timer_actors, "alarm_clock",
                 &(struct rig_opts){ .runtime.backend = RK_BACKEND_SIMD, .actor.shards = 3 });
    for (uint64_t key = 0; key < 10; key++)
        send_order(rig.sender, key, 0, (alarm_order){ .at = 100 * (int64_t)key });
    tick(rig.sender, 250); /* key 0 has set no timer, and those of keys 1 and 2 fire */
    MUST(rk_drain(rig.actor, PATIENCE));
    const struct path path = stats_path("saved");
    rk_snapshot *snapshot;
    MUST(rk_snapshot_take(rig.runtime, &snapshot));
    MUST(rk_snapshot_save(snapshot, path.text, NULL, 0));
    rk_snapshot_free(snapshot);
    MUST(rk_close(rig.runtime));

    struct outcome outcome = rkctl("snapshot", path.text);
    expect_holds(outcome.out, "  ACTOR        CLOCK  TIMERS\n  alarm_clock  250         7\n");
    outcome = rkctl("snapshot", "--json", path.text);
    cr_expect_eq(json_integer_value(json_at(outcome.json, "actors.0.clock")), 250);
    cr_expect_eq(json_integer_value(json_at(outcome.json, "actors.0.timers")), 7);
}

Test(snapshot, says_what_else_a_path_is)
{
    struct outcome outcome = rkctl("snapshot", beside_tests("fixtures").text);
    cr_expect_eq(outcome.code, 3);
    expect_holds(outcome.errors, "fixtures/snapshot");
    outcome = rkctl("snapshot", "/proc/self/exe");
    cr_expect_eq(outcome.code, 1);
    expect_holds(outcome.errors, "not an rk snapshot");
    cr_expect_eq(rkctl("snapshot").code, 2);
}
