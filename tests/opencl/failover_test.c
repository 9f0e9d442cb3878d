/* An OpenCL device fails or hangs, and SIMD workers go on with nothing lost. */
#include "failover/line.h"
#include "rig.h"

TestSuite(failover, .init = load_layer);

enum { MOMENTS = 12 };

/* Leases are short, so that a persistent kernel meets the driver often too. */
static struct line_opts usual_opts(void)
{
    return (struct line_opts){
        .runtime.lease_ns = MILLISECOND, .stages = 3, .obeying = 1, .capacity = 64
    };
}

static void expect_takeover(struct line *line, const char *cause)
{
    await_loss(line->runtime);
    const rk_runtime_stats stats = runtime_stats(line->runtime);
    cr_assert(strstr(stats.fallback, "opencl:0 was lost") && strstr(stats.fallback, cause), "%s",
              stats.fallback);
    send_notes(line, 10);
    expect_all(line);
    for (int stage = 0; stage < line->stages; stage++)
        expect_devices(line->actors[stage], "simd");
    MUST_FAIL(rk_move_to(line->actors[0], "opencl:0"), -ENODEV, "was lost");
}

static void run_into(struct line *line, enum layer_fault fault, int chances)
{
    echo_notes(line, 3);
    arm(fault, chances);
    for (const int64_t end = rk_now_ns() + PATIENCE; !layer->strikes;) {
        cr_assert_lt(rk_now_ns(), end);
        send_notes(line, 40);
        expect_all(line);
    }
    echo_notes(line, 3);
}

TEST_IN_BOTH_MODES(failover, an_error_at_any_moment_loses_nothing)
{
    for (int moment = 0; moment < 2 * MOMENTS; moment++) {
        struct line_opts opts = usual_opts();
        opts.type = moment % 3 ? "fold" : "team_fold";
        struct line line = open_line(&opts);
        run_into(&line, moment < MOMENTS ? CALL_FAILS : KERNEL_FAILS, moment % MOMENTS);
        expect_takeover(&line, "OpenCL error -5");
        close_line(&line);
    }
}

/* Whatever call fails, the runtime opens on no half-made engine, or goes on without it. */
TEST_IN_BOTH_MODES(failover, an_error_while_it_opens_or_attaches_is_told_or_survived)
{
    int opened = 0;
    for (int moment = 0; moment < MOMENTS; moment++) {
        rk_runtime *runtime;
        arm(CALL_FAILS, moment);
        if (rk_open(&failover_actors, NULL, &runtime)) {
            cr_assert(strstr(rk_last_error(), "OpenCL error -5"), "%s", rk_last_error());
            continue;
        }
        struct line line = add_line(runtime, &(struct line_opts){ .stages = 2 });
        MUST(rk_start(runtime));
        echo_notes(&line, 5);
        close_line(&line);
        opened += layer->strikes;
    }
    cr_assert(opened > 0 && opened < MOMENTS);
}

TEST_IN_BOTH_MODES(failover, a_kernel_that_never_starts_is_given_up)
{
    struct line_opts opts = usual_opts();
    opts.runtime.silence_ns = SILENCE;
    opts.runtime.deadline_ns = 2 * SECOND;
    struct line line = open_line(&opts);
    run_into(&line, KERNEL_WAITS, 2);
    expect_takeover(&line, " ms");
    close_line(&line);
}

Test(failover, a_launch_that_reports_success_without_running_loses_nothing)
{
    hide_fine_grained_memory();
    struct line_opts opts = usual_opts();
    struct line line = open_line(&opts);
    run_into(&line, KERNEL_IS_DROPPED, 2);
    expect_takeover(&line, "before its work was done");
    close_line(&line);
}

TEST_IN_BOTH_MODES(failover, a_call_that_never_returns_is_given_up)
{
    struct line_opts opts = usual_opts();
    opts.runtime.silence_ns = SILENCE;
    opts.runtime.deadline_ns = 2 * SECOND;
    struct line line = open_line(&opts);
    run_into(&line, CALL_BLOCKS, 2);
    expect_takeover(&line, "could not be launched");
    layer->fault = NO_FAULT;
    echo_notes(&line, 20);
    close_line(&line);
}

/* It goes on to write its copy of the state, long after the workers have gone on with theirs. */
TEST_IN_BOTH_MODES(failover, a_silent_kernel_that_wakes_changes_nothing)
{
    struct line_opts opts = usual_opts();
    opts.runtime.silence_ns = DAWDLE_NS / 2;
    struct line line = open_line(&opts);
    send_notes(&line, 20);
    for (int left = 3; left; left--)
        send_deed(&line, DAWDLE_ON_GPU);
    send_notes(&line, 20);
    expect_takeover(&line, "silent");
    for (const int64_t end = rk_now_ns() + INT64_C(5) * DAWDLE_NS; rk_now_ns() < end;
         sleep_ns(MILLISECOND))
        echo_notes(&line, 1);
    close_line(&line);
}

TEST_IN_BOTH_MODES(failover, a_message_that_hangs_every_back_end_fails_only_its_actor)
{
    enum { BEFORE = 13 };
    struct line line = open_line(
        &(struct line_opts){ .runtime = { .silence_ns = SILENCE, .deadline_ns = SECOND } });
    struct line other = add_line(line.runtime, &(struct line_opts){ .stages = 2 });
    echo_notes(&other, 3);
    MUST(rk_gpu_suspend(line.runtime, PATIENCE));
    send_notes(&line, BEFORE);
    send_deed(&line, SPIN);
    send_notes(&line, 5);
    send_notes(&other, 20);
    MUST(rk_gpu_resume(line.runtime));

    expect_notes(&line, BEFORE);
    MUST_FAIL(try_note(&line, PATIENCE), -EIO, "is poison");
    expect_letter(line.actors[0], BEFORE, -EFAULT);
    expect_no_letter(line.actors[0]);
    MUST_EQUAL(actor_stats(line.actors[0]).block.messages_processed, BEFORE);
    finish_line(&other);
    MUST_EQUAL(rk_close(line.runtime), -EIO);
}

/* The child that tries it leaves a copy for the parent, in case it is. */
Test(failover, a_large_message_is_not_taken_for_poison)
{
    static bulk message;
    uint64_t word;
    hide_fine_grained_memory();
    memset(&message, 0x5a, sizeof message);
    struct rig rig = open_rig(&opencl_actors, "last_word", NULL);
    for (int round = 0; round < 2; round++) {
        MUST(rk_send(rig.sender, 0, &message, sizeof message, PATIENCE));
        receive(rig.receiver, &word, sizeof word);
        MUST_EQUAL(word, *message.words);
        if (!round)
            arm(KERNEL_FAILS, 0);
    }
    MUST_EQUAL(finish_rig(&rig).backend, RK_BACKEND_SIMD);
}

Test(failover, timers_of_a_sweep_that_was_cut_short_fire_once)
{
    enum { TIMERS = 500, DUE = 1000 };
    hide_fine_grained_memory();
    struct rig rig = open_rig(&opencl_actors, "alarm", NULL);
    for (uint64_t key = 0; key < TIMERS; key++)
        MUST(rk_send(rig.sender, key, &(order){ DUE }, sizeof(order), PATIENCE));
    MUST(rk_drain(rig.actor, PATIENCE));
    arm(CALL_FAILS, 17); /* a few jobs into the sweep */
    MUST(rk_send_tick(rig.sender, DUE + 1, PATIENCE));
    for (uint64_t key = 0, orders; key < TIMERS; key++) {
        const rk_info info = receive(rig.receiver, &orders, sizeof orders);
        cr_assert(info.key == key && info.time == DUE && orders == 1);
    }
    MUST_EQUAL(layer->strikes, 1);
    MUST_EQUAL(finish_rig(&rig).backend, RK_BACKEND_SIMD);
}

Test(failover, a_sweep_of_slow_hooks_is_no_silence)
{
    enum { ROWS = 128 };
    const uint64_t each_ns = 6 * MILLISECOND; /* together they are longer than the silence */
    MUST(unsetenv("RK_SILENCE_MS"));
    struct rig rig = open_rig(&opencl_actors, "slow_end",
                              &(struct rig_opts){ .runtime.silence_ns = 2 * SILENCE });
    for (uint64_t key = 0; key < ROWS; key++)
        MUST(rk_send(rig.sender, key, &each_ns, sizeof each_ns, PATIENCE));
    for (int64_t time = 1; time <= 3; time++) /* its quick hook gets large jobs */
        MUST(rk_send_tick(rig.sender, time, PATIENCE));
    MUST(rk_sender_close(rig.sender));
    for (uint64_t key = 0, output; key < ROWS; key++)
        MUST_EQUAL(receive(rig.receiver, &output, sizeof output).key, key);
    MUST_EQUAL(runtime_stats(rig.runtime).state, RK_RUNNING);
    MUST(rk_close(rig.runtime));
}

Test(failover, without_failover_its_actors_fail_and_the_others_go_on)
{
    struct line_opts opts = usual_opts();
    opts.runtime.recovery = RK_RECOVERY_STOP;
    struct line line = open_line(&opts);
    struct line other =
        add_line(line.runtime, &(struct line_opts){ .actor.backend = RK_BACKEND_SIMD });
    echo_notes(&line, 3);
    MUST(rk_gpu_suspend(line.runtime, PATIENCE));
    arm(CALL_FAILS, 0);
    send_notes(&line, 1);
    MUST(rk_gpu_resume(line.runtime));
    MUST_FAIL(try_note(&line, PATIENCE), -EIO, "does not fail over");
    echo_notes(&other, 3);
    finish_line(&other);
    MUST_EQUAL(rk_close(line.runtime), -EIO);
}
