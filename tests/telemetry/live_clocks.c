/* Clocks, the inputs that hold them, and late messages, in the statistics of running actors. */
#include "graph/actor_clock.h"
#include "graph/roster.h"
#include "live_file.h"
#include "stats/stats_sections.h"

/* This comes last, as its type `report` has the name of a parameter in the headers above. */
#include "event-time/reports.h"

TestSuite(live_clocks, .init = stats_folder_make, .fini = stats_folder_remove);

static rk_sender *open_timed(rk_actor *actor, const char *name)
{
    return open_sender(actor, &(rk_sender_opts){ .name = name, .flags = RK_EVENT_TIME });
}

static void await_clock(rk_actor *actor, int64_t clock, rk_holder_kind kind, const char *holder)
{
    rk_actor_stats stats;
    WAIT_UNTIL((stats = actor_stats(actor)).clock == clock && stats.holder_kind == kind &&
               !strcmp(stats.holder, holder));
}

Test(live_clocks, the_sender_that_is_behind_is_named_even_before_its_first_tick)
{
    struct rig rig = open_rig(&timer_actors, "watch", NULL);
    await_clock(rig.actor, 0, RK_HOLDER_NONE, "");
    rk_sender *quick = open_timed(rig.actor, "quick"), *slow = open_timed(rig.actor, "slow");
    tick(quick, 100);
    await_clock(rig.actor, 0, RK_HOLDER_SENDER, "slow");
    tick(slow, 50);
    await_clock(rig.actor, 50, RK_HOLDER_SENDER, "slow");
    tick(slow, 200);
    await_clock(rig.actor, 100, RK_HOLDER_SENDER, "quick");
    MUST(rk_sender_close(quick));
    MUST(rk_sender_close(slow));
    await_clock(rig.actor, 200, RK_HOLDER_NONE, "");
    MUST(rk_close(rig.runtime));
}

Test(live_clocks, an_actor_upstream_is_named_and_late_messages_add_up_over_shards)
{
    enum { LATE = 20 };
    for (rk_spread spread = RK_SPREAD_HASH; spread <= RK_SPREAD_ORDERED; spread++) {
        rk_runtime *runtime = open_runtime(&timer_actors, NULL);
        rk_actor *first = spawn_actor(
            runtime, "relay", &(rk_actor_opts){ .name = "first", .shards = 3, .spread = spread });
        rk_actor *second = spawn_actor(runtime, "alarm_clock", &(rk_actor_opts){ .shards = 2 });
        MUST(rk_connect(first, second, NULL));
        rk_sender *sender = open_timed(first, "feed");
        MUST(rk_start(runtime));
        await_clock(second, 0, RK_HOLDER_ACTOR, "first");
        tick(sender, 100);
        await_clock(first, 100, RK_HOLDER_SENDER, "feed");
        await_clock(second, 100, RK_HOLDER_ACTOR, "first");
        for (uint64_t key = 0; key < 2 * LATE; key++)
            send_at(sender, key, key < LATE ? 99 : 100);
        MUST(rk_drain(first, PATIENCE));
        MUST(rk_drain(second, PATIENCE));
        MUST_EQUAL(actor_stats(first).messages_late, 0);
        MUST_EQUAL(actor_stats(second).messages_late, LATE);
        MUST(rk_close(runtime));
    }
}

Test(live_clocks, an_actors_clock_is_that_of_its_slowest_running_shard_unless_it_is_ordered)
{
    const struct rk_shard_clock ended = { 1, true }, slow = { 2 }, held = { 2, false, 64 },
                                quick = { 3 };
    const struct {
        struct rk_shard_clock winner, loser;
        bool is_ordered;
    } cases[] = { { slow, quick }, { quick, ended }, { held, slow }, { quick, slow, true } };
    for (size_t at = 0; at < 2 * COUNT_OF(cases); at++) {
        const struct rk_shard_clock winner = cases[at / 2].winner, loser = cases[at / 2].loser;
        const struct rk_shard_clock chosen = rk_actor_clock_of(
            at % 2 ? winner : loser, at % 2 ? loser : winner, cases[at / 2].is_ordered);
        cr_expect(chosen.time == winner.time && chosen.holder == winner.holder, "case %zu", at);
    }
}

/* The first actor's figures in the next publication. */
static rk_actor_stats published(bool *is_idle)
{
    rk_stats *stats = read_fresh("live");
    const rk_actor_stats actor = stats->actors[0];
    *is_idle = stats->idle_actors;
    rk_stats_free(stats);
    return actor;
}

static uint64_t *report_word(rk_actor *handle, enum rk_report_word word)
{
    RK_PINNED rk_actor *actor = NULL;
    MUST(rk_actor_lock(handle, &actor));
    uint64_t *address = &rk_shard_report(actor->shards)->words[word];
    rk_graph_unlock_unchanged(actor->runtime);
    return address;
}

/* The test writes the report in the kernel's place, as after a watermark in device memory. The
 * holder that it writes is no ring at all, like one that has been freed. */
Test(live_clocks, an_idle_actor_is_published_when_only_its_clock_or_its_holder_changes)
{
    struct rig rig = open_rig(&timer_actors, "relay",
                              &(struct rig_opts){ .runtime.name = "live", .sender = *TIMED });
    bool is_idle;
    WAIT_UNTIL(published(&is_idle).holder_kind == RK_HOLDER_SENDER && is_idle);
    rk_store_relaxed(report_word(rig.actor, RK_REPORT_CLOCK), 7); /* it stands alone */
    MUST_EQUAL(published(&is_idle).clock, 7);
    WAIT_UNTIL(published(&is_idle).holder_kind == RK_HOLDER_SENDER && is_idle);
    rk_store_relaxed(report_word(rig.actor, RK_REPORT_CLOCK_HOLDER), 64); /* it stands alone */
    MUST_EQUAL(published(&is_idle).holder_kind, RK_HOLDER_NONE);
    MUST(rk_close(rig.runtime));
}

/* Its actor has taken a watermark of 100 from "feed" and one late message, and then lost its GPU.
 */
static struct rig lose_gpu_after_late_message(rk_recovery recovery)
{
    if (backend_under_test() != RK_BACKEND_CUDA)
        cr_skip_test("this needs a GPU to lose");
    require_simulator();
    struct rig rig =
        open_rig(&timer_actors, "watch",
                 &(struct rig_opts){ .runtime = { .recovery = recovery, .residency = RK_RESIDENT },
                                     .sender = { .name = "feed", .flags = RK_EVENT_TIME } });
    tick(rig.sender, 100);
    send_at(rig.sender, 1, 99);
    WAIT_UNTIL(actor_stats(rig.actor).messages_late == 1);
    SIMULATOR(gpusim_arm_fault)(GPUSIM_ECC, 0);
    send_at(rig.sender, 1, 100);
    WAIT_UNTIL(actor_stats(rig.actor).backend == RK_BACKEND_SIMD);
    MUST(rk_drain(rig.actor, PATIENCE));
    return rig;
}

Test(live_clocks, a_failover_keeps_the_clock_and_its_holder)
{
    struct rig rig = lose_gpu_after_late_message(RK_RECOVERY_FAILOVER);
    await_clock(rig.actor, 100, RK_HOLDER_SENDER, "feed");
    MUST_EQUAL(actor_stats(rig.actor).messages_late, 1);
    MUST(rk_close(rig.runtime));
}

Test(live_clocks, a_fresh_start_keeps_the_count_of_late_messages)
{
    struct rig rig = lose_gpu_after_late_message(RK_RECOVERY_FRESH);
    cr_expect_geq(actor_stats(rig.actor).messages_late, 1); /* it may have been handled again */
    MUST(rk_close(rig.runtime));
}
