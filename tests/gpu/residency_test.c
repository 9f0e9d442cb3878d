/* When the kernel is on the GPU. A context sync returns only once it has left. */
#include "program.h"

/* A checkpoint that came due as the kernel left would take a launch of its own. */
static struct rig open_with(rk_residency residency, int64_t lease_ns, int64_t idle_ns)
{
    use_cuda(0);
    return open_rig(&number_module, "recount",
                    &(struct rig_opts){ .runtime = { .residency = residency,
                                                     .lease_ns = lease_ns,
                                                     .idle_ns = idle_ns,
                                                     .checkpoint_ns = RK_FOREVER } });
}

static void skip_under_a_watchdog(struct rig *rig)
{
    if (!strstr(runtime_stats(rig->runtime).notes, "watchdog"))
        return;
    finish_rig(rig);
    cr_skip_test("this GPU has a display watchdog");
}

static void check_residency(const struct rig *rig, const char *name)
{
    rk_runtime_stats stats = runtime_stats(rig->runtime);
    cr_assert_str_eq(stats.residency, name);
}

static void await_an_empty_gpu(void)
{
    int64_t began = rk_now_ns();
    MUST_CU(cuCtxSynchronize());
    cr_assert_lt(rk_now_ns() - began, PATIENCE);
}

static void check_that_it_comes_and_goes(struct rig *rig)
{
    sleep_ns(5 * MILLISECOND);
    MUST_EQUAL(launches(rig), 0);
    for (uint64_t number = 0; number < 5; number++) {
        echo_numbers(rig, number, number + 1);
        await_an_empty_gpu();
        sleep_ns(2 * MILLISECOND);
        MUST_EQUAL(launches(rig), number + 1);
    }
    finish_rig(rig);
}

static void check_that_it_stays(struct rig *rig)
{
    skip_under_a_watchdog(rig);
    for (uint64_t number = 0; number < 5; number++) {
        echo_numbers(rig, number, number + 1);
        sleep_ns(5 * MILLISECOND);
    }
    MUST_EQUAL(launches(rig), 1);
    finish_rig(rig);
}

Test(leased, is_the_default_and_leaves_when_idle)
{
    struct rig rig = open_with(0, VERY_LONG, 0);
    check_residency(&rig, "leased");
    check_that_it_comes_and_goes(&rig);
}

Test(leased, stays_until_its_lease_or_idle_time_is_over)
{
    struct rig rig = open_with(RK_LEASED, VERY_LONG, VERY_LONG);
    check_that_it_stays(&rig);
}

Test(leased, leaves_under_traffic_and_loses_nothing)
{
    struct rig rig = open_with(RK_LEASED, 2 * MILLISECOND, VERY_LONG);
    struct flow flow;
    flow_start(&flow, &rig);
    WAIT_UNTIL(launches(&rig) >= 10);
    uint64_t echoed = flow_stop(&flow);
    MUST_EQUAL(finish_rig(&rig).block.messages_processed, echoed);
}

Test(leased, makes_progress_however_short_the_lease)
{
    struct rig rig = open_with(RK_LEASED, 1, 1);
    send_numbers(rig.sender, 0, 300);
    expect_numbers(rig.receiver, 0, 300);
    finish_rig(&rig);
}

Test(resident, never_leaves)
{
    struct rig rig = open_with(RK_RESIDENT, MILLISECOND, MILLISECOND);
    skip_under_a_watchdog(&rig);
    check_residency(&rig, "resident");
    check_that_it_stays(&rig);
}

Test(resident, is_leased_instead_under_a_display_watchdog)
{
    const int64_t limit_ns = 5 * SECOND;
    setenv("GPUSIM_WATCHDOG_MS", "5000", 1);
    require_simulator();
    struct rig rig = open_with(RK_RESIDENT, 0, 0);
    struct flow flow;
    check_residency(&rig, "leased");
    cr_assert(strstr(runtime_stats(rig.runtime).notes, "watchdog"));
    flow_start(&flow, &rig);
    WAIT_UNTIL(launches(&rig) >= 2);
    flow_stop(&flow);
    cr_assert_lt(simulator_totals().longest_run_ns, (uint64_t)limit_ns);
    finish_rig(&rig);
}

Test(event_driven, is_launched_for_each_piece_of_work)
{
    struct rig rig = open_with(RK_EVENT_DRIVEN, VERY_LONG, VERY_LONG);
    check_residency(&rig, "event-driven");
    check_that_it_comes_and_goes(&rig);
}

/* The pauses let messages arrive just before, while and after the kernel leaves. */
Test(event_driven, misses_no_message_that_comes_as_it_leaves)
{
    struct rig rig = open_with(RK_EVENT_DRIVEN, 0, 0);
    uint64_t random = test_seed();
    for (uint64_t number = 0; number < 40; number++) {
        echo_numbers(&rig, number, number + 1);
        sleep_ns((int64_t)random_below(&random, 600 * MICROSECOND));
    }
    finish_rig(&rig);
}

Test(event_driven, can_be_chosen_from_outside_the_program)
{
    setenv("RK_RESIDENCY", "event-driven", 1);
    struct rig rig = open_with(RK_RESIDENT, 0, 0);
    check_residency(&rig, "event-driven");
    echo_numbers(&rig, 0, 1);
    finish_rig(&rig);
}

Test(suspension, keeps_the_gpu_free_until_the_last_resume)
{
    struct rig rig = open_with(RK_RESIDENT, 0, 0);
    echo_numbers(&rig, 0, 3);
    MUST(rk_gpu_suspend(rig.runtime, PATIENCE));
    MUST(rk_gpu_suspend(rig.runtime, 0));
    uint64_t before = launches(&rig);
    send_numbers(rig.sender, 3, 10);
    MUST(rk_gpu_resume(rig.runtime));
    MUST_EQUAL(try_receive(rig.receiver, 10 * MILLISECOND), -ETIMEDOUT);
    MUST_EQUAL(launches(&rig), before);
    await_an_empty_gpu();

    MUST(rk_gpu_resume(rig.runtime));
    expect_numbers(rig.receiver, 3, 10);
    MUST_FAIL(rk_gpu_resume(rig.runtime), -EINVAL, "no rk_gpu_suspend()");
    finish_rig(&rig);
}

Test(suspension, again_and_again_under_traffic_loses_nothing)
{
    struct rig rig = open_with(RK_RESIDENT, 0, 0);
    struct flow flow;
    flow_start(&flow, &rig);
    for (int round = 0; round < 8; round++) {
        MUST(rk_gpu_suspend(rig.runtime, PATIENCE));
        await_an_empty_gpu();
        MUST(rk_gpu_resume(rig.runtime));
        flow_await_progress(&flow);
    }
    uint64_t echoed = flow_stop(&flow);
    MUST_EQUAL(finish_rig(&rig).block.messages_processed, echoed);
}

Test(suspension, that_times_out_on_a_slow_handler_suspends_nothing)
{
    const int64_t slow = 100 * MILLISECOND;
    struct rig rig = open_rig(&number_module, "dawdle", NULL);
    int status = 0;
    for (int attempt = 0; !status && attempt < 20; attempt++) {
        send_delay(rig.sender, slow);
        sleep_ns(slow / 4);
        if (!(status = rk_gpu_suspend(rig.runtime, MILLISECOND)))
            MUST(rk_gpu_resume(rig.runtime)); /* a busy machine missed the handler */
        await_delay(rig.receiver, slow);
    }
    MUST_FAIL(status, -ETIMEDOUT, "did not leave");
    MUST_EQUAL(rk_gpu_resume(rig.runtime), -EINVAL);
    send_delay(rig.sender, 0);
    await_delay(rig.receiver, 0);
    finish_rig(&rig);
}

Test(suspension, allows_changes_to_the_graph_and_closing)
{
    struct rig rig = open_with(RK_LEASED, 0, 0);
    MUST(rk_gpu_suspend(rig.runtime, PATIENCE));
    send_numbers(open_sender(spawn_actor(rig.runtime, "echo", NULL), NULL), 0, 3);
    MUST_EQUAL(launches(&rig), 0);
    MUST(rk_close(rig.runtime));
}
