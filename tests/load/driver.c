/* The driver against an actor whose speed and mistakes are known. */
#include "load/driver.h"

#include "load/script.h"
#include "support/support.h"

extern const rk_module script_module;

static rk_runtime *runtime;
static rk_actor *actor;
static atomic_uint stop;
static struct driver driver = { .job.rows = 7, .stop = &stop };
static struct tally tally;

static void start(uint32_t shards, struct script script)
{
    runtime = open_runtime(&script_module,
                           &(rk_runtime_opts){ .backend = RK_BACKEND_SIMD, .workers = shards });
    actor = spawn_actor(runtime, "scripted",
                        &(rk_actor_opts){ .params = &script,
                                          .params_size = sizeof script,
                                          .backend = RK_BACKEND_SIMD,
                                          .shards = shards,
                                          .spread = RK_SPREAD_MODULO });
    driver.shards = shards;
    MUST(driver_attach(&driver, actor));
    MUST(rk_start(runtime));
}

static rk_latency pace(enum load_level level, double capacity, int64_t duration_ns)
{
    tally = (struct tally){ 0 };
    MUST(rk_recorder_open(&tally.latency));
    driver.capacity = capacity;
    MUST(driver_pace(&driver, level, duration_ns, &tally));
    rk_latency latency = rk_recorder_read(tally.latency);
    rk_recorder_close(tally.latency);
    cr_assert_geq(tally.elapsed_ns, duration_ns);
    return latency;
}

static void finish(void)
{
    MUST(rk_close(runtime));
}

TestSuite(driver, .fini = finish);

Test(driver, each_level_sends_its_share_of_a_known_capacity)
{
    start(2, (struct script){ 0 });
    MUST(driver_warm_up(&driver));
    uint64_t answered = DRIVER_CHECKED_REPLIES;
    for (enum load_level level = LOAD_IDLE; level <= LOAD_STRESS; level++) {
        MUST_EQUAL(pace(level, 200, 100 * MILLISECOND).samples, 5 * level);
        MUST_EQUAL(tally.messages + tally.unanswered, 5 * level);
        answered += tally.messages;
    }
    MUST(rk_drain(actor, PATIENCE));
    cr_assert_gt(answered, DRIVER_CHECKED_REPLIES);
    MUST_EQUAL(actor_stats(actor).block.messages_processed, answered);
}

/* A busy machine only slows a measurement, so the best of several must be close. */
Test(driver, three_handlers_of_10_ms_have_a_capacity_of_300)
{
    start(3, (struct script){ .sleep_ns = 10 * MILLISECOND });
    MUST(driver_warm_up(&driver));
    for (int attempt = 0; attempt < 40 && driver.capacity < 210; attempt++) {
        MUST(driver_measure(&driver, 100 * MILLISECOND));
        cr_assert_leq(driver.capacity, 300);
    }
    cr_assert_geq(driver.capacity, 210);
}

Test(driver, only_right_replies_count)
{
    start(1, (struct script){ .wrong_every = 5 });
    MUST(driver_warm_up(&driver));
    rk_latency latency = pace(LOAD_STRESS, 500, 100 * MILLISECOND);
    uint64_t answered = tally.messages + tally.wrong;
    MUST_EQUAL(answered + tally.unanswered, 50);
    cr_assert_gt(tally.wrong, 0);
    MUST_EQUAL(tally.wrong, (DRIVER_CHECKED_REPLIES + answered) / 5);
    MUST_EQUAL(latency.samples, 50 - tally.wrong);
    MUST_FAIL(driver_measure(&driver, 10 * SECOND), -EBADMSG, "different replies");
}

Test(driver, replies_that_differ_from_the_start_are_an_error)
{
    start(1, (struct script){ .wrong_every = 3 });
    MUST_FAIL(driver_warm_up(&driver), -EBADMSG, "different replies");
}

/* No message is queued behind more than one other, so from its send it would take 10 ms. */
Test(driver, latency_counts_from_when_a_message_was_due)
{
    start(1, (struct script){ .sleep_ns = 5 * MILLISECOND });
    MUST(driver_warm_up(&driver));
    rk_latency latency = pace(LOAD_STRESS, 1000, 50 * MILLISECOND);
    MUST_EQUAL(latency.samples, 50);
    cr_assert_geq(latency.p50_ns, 80 * MILLISECOND);
    cr_assert_leq(tally.messages, 33);
}

Test(driver, a_stall_that_outlasts_the_run_ends_it_and_shows)
{
    start(2, (struct script){ 0 });
    MUST(driver_warm_up(&driver));
    MUST(rk_pause(actor));
    rk_latency latency = pace(LOAD_STRESS, 1000, 50 * MILLISECOND);
    MUST_EQUAL(tally.messages, 0);
    MUST_EQUAL(tally.unanswered, 50);
    MUST_EQUAL(latency.samples, 50);
    cr_assert_geq(latency.p50_ns, SECOND);

    /* The replies that were given up are not the next run's. */
    MUST(rk_resume(actor));
    MUST(rk_drain(actor, PATIENCE));
    MUST_EQUAL(pace(LOAD_STRESS, 100, 50 * MILLISECOND).samples, 5);
    MUST_EQUAL(tally.messages + tally.unanswered, 5);
}
