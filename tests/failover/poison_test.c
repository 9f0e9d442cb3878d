/* Handlers that crash or hang wherever they run. Only the hangs need the simulated GPU. */
#include <stdio.h>

#include "line.h"

/* A physical GPU logs a fault as an error of the machine's, so that has to be asked for. */
static void require_leave_to_fault(void)
{
    const char *allowed = getenv("RK_TEST_FAULTS");
    if (!find_in_simulator("gpusim_arm_fault") && !(allowed && strcmp(allowed, "1") == 0))
        cr_skip_test("this faults the GPU on purpose; RK_TEST_FAULTS=1 allows it");
}

enum { BEFORE = 13, AFTER = 5 };

/* The poison comes in one batch with good notes, after others that no checkpoint covers. */
static void check_poison(enum deed deed, struct line_opts opts)
{
    char named[32];
    require_leave_to_fault();
    if (deed == SPIN) {
        require_simulator();
        opts.runtime.silence_ns = SILENCE;
        opts.runtime.deadline_ns = SECOND;
    }
    opts.actor.name = "victim";
    struct line line = open_line(&opts);
    struct line other = add_line(line.runtime, &(struct line_opts){ .stages = 2 });
    rk_actor *victim = line.actors[opts.obeying];
    echo_notes(&other, 3);
    MUST(rk_gpu_suspend(line.runtime, PATIENCE));
    send_notes(&line, BEFORE);
    send_deed(&line, deed);
    send_notes(&line, AFTER);
    send_notes(&other, 20);
    MUST(rk_gpu_resume(line.runtime));

    expect_notes(&line, BEFORE);
    snprintf(named, sizeof named, "key %d", BEFORE % KEYS);
    MUST_FAIL(try_note(&line, PATIENCE), -EIO, named);
    MUST_FAIL(try_deed(&line, COUNT, PATIENCE), -EIO, "victim");
    MUST_EQUAL(actor_stats(victim).state, RK_ACTOR_FAILED);
    expect_letter(victim, BEFORE, -EFAULT);
    expect_no_letter(victim);
    MUST_EQUAL(actor_stats(victim).block.messages_processed, BEFORE);

    echo_notes(&other, 3);
    finish_line(&other);
    MUST_EQUAL(runtime_stats(line.runtime).state, RK_DEGRADED);
    MUST_EQUAL(rk_close(line.runtime), -EIO);
}

Test(poison, that_crashes_a_lane_fails_its_actor_alone)
{
    check_poison(CRASH, (struct line_opts){ 0 });
}

Test(poison, that_crashes_a_team_in_the_middle_of_a_chain)
{
    check_poison(CRASH, (struct line_opts){ .type = "team_fold", .stages = 3, .obeying = 1 });
}

Test(poison, that_never_returns)
{
    check_poison(SPIN, (struct line_opts){ 0 });
}

/* The second was never reached on the GPU, and must not be met on a worker either. */
Test(poison, in_two_actors_fails_both)
{
    require_leave_to_fault();
    struct line first = open_line(&(struct line_opts){ .unstarted = true });
    struct line second = add_line(first.runtime, &(struct line_opts){ .capacity = 3 });
    struct line *lines[] = { &first, &second };
    for (int at = 0; at < 2; at++) {
        send_notes(lines[at], 2);
        send_deed(lines[at], CRASH);
    }
    MUST(rk_start(first.runtime));
    for (int at = 0; at < 2; at++) {
        expect_notes(lines[at], 2);
        MUST_FAIL(try_note(lines[at], PATIENCE), -EIO, "key 2");
        expect_letter(lines[at]->actors[0], 2, -EFAULT);
    }
    MUST_EQUAL(rk_close(first.runtime), -EIO);
}

/* More lies before the poison than the receiver's ring holds. */
Test(poison, behind_outputs_that_nobody_has_read_yet)
{
    require_simulator();
    struct line line = open_line(&(struct line_opts){ .capacity = 7, .stages = 2, .obeying = 1 });
    send_notes(&line, 12);
    send_deed(&line, CRASH);
    MUST(rk_drain(line.actors[0], PATIENCE));
    strike(GPUSIM_ILLEGAL);
    expect_notes(&line, 12);
    MUST_FAIL(try_note(&line, PATIENCE), -EIO, "key 2");
    MUST_EQUAL(rk_close(line.runtime), -EIO);
}
