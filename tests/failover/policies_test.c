/* What follows a handler's error, and the dead letters that it leaves, on either back end. */
#include "line.h"

static const char *const folds[] = { "fold", "team_fold" };

/* The next note failed in the first stage, after it was counted there. */
static void pass_over_failure(struct line *line)
{
    work_out(line, 1);
}

static void pass_over_restart(struct line *line)
{
    pass_over_failure(line);
    memset(line->model[0], 0, sizeof line->model[0]);
}

/* Sent before the start, so that they come in one batch. */
static struct line open_with_a_failure_amid_notes(struct line_opts opts)
{
    opts.unstarted = true;
    struct line line = open_line(&opts);
    send_notes(&line, 12);
    send_deed(&line, FAIL);
    send_notes(&line, 12);
    MUST(rk_start(line.runtime));
    expect_notes(&line, 12);
    return line;
}

Test(skip, goes_on_with_the_next_message_and_keeps_the_state)
{
    for (size_t at = 0; at < COUNT_OF(folds); at++) {
        struct line line = open_with_a_failure_amid_notes((struct line_opts){ .type = folds[at] });
        pass_over_failure(&line);
        finish_line(&line);
        MUST_EQUAL(actor_stats(line.actors[0]).messages_failed, 1);
        expect_letter(line.actors[0], 12, -EDOM);
        expect_no_letter(line.actors[0]);
        MUST(rk_close(line.runtime));
    }
}

Test(restart, empties_the_table_exactly_at_the_failing_message)
{
    for (size_t at = 0; at < COUNT_OF(folds); at++) {
        struct line line = open_with_a_failure_amid_notes((struct line_opts){
            .type = folds[at], .stages = 2, .actor.on_error = RK_ERROR_RESTART });
        pass_over_restart(&line);
        expect_all(&line);
        expect_letter(line.actors[0], 12, -EDOM);
        close_line(&line);
    }
}

Test(restart, leaves_the_other_shards_alone)
{
    struct line line = open_line(&(struct line_opts){
        .actor = { .on_error = RK_ERROR_RESTART, .shards = KEYS, .spread = RK_SPREAD_MODULO } });
    echo_notes(&line, KEYS + 2);
    send_deed(&line, FAIL);
    pass_over_failure(&line);
    line.model[0][2] = (tally){ 0 };
    echo_notes(&line, KEYS);
    close_line(&line);
}

Test(restart, waits_out_a_back_off_that_doubles)
{
    const int64_t backoff_ns = 30 * MILLISECOND;
    struct line line = open_line(
        &(struct line_opts){ .actor = { .on_error = RK_ERROR_RESTART, .backoff_ns = backoff_ns } });
    for (int restarts = 0; restarts < 3; restarts++) {
        int64_t began = rk_now_ns();
        send_deed(&line, FAIL);
        pass_over_restart(&line);
        echo_notes(&line, 1);
        cr_assert_geq(rk_now_ns() - began, backoff_ns << restarts);
    }
    close_line(&line);
}

Test(restart, shows_in_the_state_and_holds_nobody_else_up)
{
    struct line line = open_line(&(struct line_opts){
        .runtime.workers = 1, .actor = { .on_error = RK_ERROR_RESTART, .backoff_ns = NEVER } });
    struct line other = add_line(line.runtime, &(struct line_opts){ 0 });
    send_deed(&line, FAIL);
    send_notes(&line, 1);
    WAIT_UNTIL(actor_stats(line.actors[0]).state == RK_ACTOR_RESTARTING);
    echo_notes(&other, 3);
    MUST_EQUAL(try_note(&line, 0), -EAGAIN);
    MUST(rk_stop(line.actors[0]));
    MUST_EQUAL(try_note(&line, PATIENCE), -ENODATA);
    expect_letter(line.actors[0], 0, -EDOM);
    close_line(&other);
}

Test(restart, once_too_often_within_the_window_fails_the_actor)
{
    struct line line = open_line(&(struct line_opts){
        .actor = { .name = "frail", .on_error = RK_ERROR_RESTART, .max_restarts = 2 } });
    for (int restarts = 0; restarts < 2; restarts++) {
        send_deed(&line, FAIL);
        pass_over_restart(&line);
        echo_notes(&line, 1);
    }
    send_deed(&line, FAIL);
    MUST_FAIL(try_note(&line, PATIENCE), -EIO, "frail");
    MUST_EQUAL(actor_stats(line.actors[0]).state, RK_ACTOR_FAILED);
    for (uint64_t number = 0; number <= 4; number += 2)
        expect_letter(line.actors[0], number, -EDOM);
    MUST_FAIL(rk_close(line.runtime), -EIO, "frail");
}

Test(restart, forgets_those_that_have_left_the_window)
{
    const int64_t window_ns = 20 * MILLISECOND;
    struct line line = open_line(&(struct line_opts){
        .actor = {
            .on_error = RK_ERROR_RESTART, .max_restarts = 1, .restart_window_ns = window_ns } });
    for (int restarts = 0; restarts < 3; restarts++) {
        send_deed(&line, FAIL);
        pass_over_restart(&line);
        echo_notes(&line, 1);
        sleep_ns(window_ns);
    }
    close_line(&line);
}

Test(stop, delivers_what_came_before_and_handles_nothing_after)
{
    for (size_t at = 0; at < COUNT_OF(folds); at++) {
        struct line line = open_with_a_failure_amid_notes(
            (struct line_opts){ .type = folds[at],
                                .stages = 2,
                                .actor = { .name = "frail", .on_error = RK_ERROR_STOP } });
        MUST_FAIL(try_note(&line, PATIENCE), -EIO, "frail");
        MUST_FAIL(try_deed(&line, COUNT, PATIENCE), -EIO, "frail");
        MUST_FAIL(rk_drain(line.actors[1], PATIENCE), -EIO, "frail");
        MUST_EQUAL(rk_move(line.actors[0], RK_BACKEND_SIMD), -EPIPE);
        rk_actor_stats stats = actor_stats(line.actors[0]);
        MUST_EQUAL(stats.state, RK_ACTOR_FAILED);
        MUST_EQUAL(stats.block.messages_processed, 12);
        MUST_EQUAL(stats.messages_failed, 1);
        MUST_EQUAL(stats.block.last_error, EDOM);
        expect_letter(line.actors[0], 12, -EDOM);
        expect_no_letter(line.actors[0]);
        MUST_EQUAL(rk_close(line.runtime), -EIO);
    }
}

Test(stop, cuts_the_batch_of_a_stateless_actor_too)
{
    struct line line = open_line(
        &(struct line_opts){ .type = "pass", .actor.on_error = RK_ERROR_STOP, .unstarted = true });
    send_notes(&line, 12);
    send_deed(&line, FAIL);
    send_notes(&line, 12);
    MUST(rk_start(line.runtime));
    for (int count = 0; count < 12; count++)
        MUST(try_note(&line, PATIENCE));
    MUST_EQUAL(try_note(&line, PATIENCE), -EIO);
    MUST_EQUAL(rk_close(line.runtime), -EIO);
}

Test(stop, wakes_every_waiter_with_the_cause_and_spares_unconnected_actors)
{
    struct waiter waiters[2];
    struct line line =
        open_line(&(struct line_opts){ .stages = 3,
                                       .obeying = 1,
                                       .capacity = 1,
                                       .actor = { .name = "frail", .on_error = RK_ERROR_STOP } });
    struct line other = add_line(line.runtime, &(struct line_opts){ 0 });
    MUST(rk_pause(line.actors[1]));
    send_deed(&line, FAIL);
    while (!try_deed(&line, COUNT, 50 * MILLISECOND))
        continue;
    MUST(rk_pause(line.actors[0]));
    while (!try_deed(&line, COUNT, 0))
        continue;
    wait_to_send(&waiters[0], &line);
    wait_to_receive(&waiters[1], &line);
    MUST(rk_resume(line.actors[1]));
    for (int at = 0; at < 2; at++) {
        MUST_EQUAL(await_waiter(&waiters[at]), -EIO);
        cr_assert(strstr(waiters[at].error, "frail"), "%s", waiters[at].error);
    }
    echo_notes(&other, 3);
    finish_line(&other);
    MUST_EQUAL(runtime_stats(line.runtime).state, RK_RUNNING);
    MUST_EQUAL(rk_close(line.runtime), -EIO);
}

Test(dead_letters, hold_the_message_with_its_labels)
{
    struct line line = open_line(&(struct line_opts){ 0 });
    rk_send_opts opts = { sizeof opts, .key = UINT64_MAX, .tag = 77, .time = 88 };
    rk_dead_letter letter = { .size = sizeof letter };
    note sent = { 1, 2, 3, FAIL }, got;
    expect_no_letter(line.actors[0]);
    MUST(rk_send_with(line.sender, &opts, &sent, sizeof sent, PATIENCE));
    MUST_FAIL(rk_drain(line.actors[0], PATIENCE), -ENOMSG, "1 message failed");
    MUST_EQUAL(rk_take_dead_letter(line.actors[0], &got, sizeof got - 1, &letter), -EMSGSIZE);
    MUST_EQUAL(letter.length, sizeof sent);
    MUST(rk_take_dead_letter(line.actors[0], &got, sizeof got, &letter));
    cr_assert_arr_eq(&got, &sent, sizeof sent);
    cr_assert(letter.key == opts.key && letter.tag == opts.tag && letter.time == opts.time);
    cr_assert(letter.error == -EDOM && !letter.port && !letter.missed);
    expect_no_letter(line.actors[0]);
    MUST(rk_close(line.runtime));
}

Test(dead_letters, are_bounded_and_count_those_that_found_no_room)
{
    enum { KEPT = 4, MISSED = 7 };
    struct line line = open_line(&(struct line_opts){ .actor.dead_letters = KEPT });
    for (int count = 0; count < KEPT + MISSED; count++)
        send_deed(&line, FAIL);
    MUST_FAIL(rk_drain(line.actors[0], PATIENCE), -ENOMSG, "11 messages failed");
    for (uint64_t number = 0; number < KEPT; number++)
        MUST_EQUAL(expect_letter(line.actors[0], number, -EDOM), 0);
    expect_no_letter(line.actors[0]);
    for (int count = 0; count < 2; count++) {
        send_deed(&line, FAIL);
        MUST_EQUAL(expect_letter(line.actors[0], line.sent - 1, -EDOM), count ? 0 : MISSED);
    }
    MUST(rk_close(line.runtime));
}

/* Neither is a handler's error, so the policy does not apply. */
Test(dead_letters, include_messages_that_expired_or_found_the_table_full)
{
    struct line line = open_line(&(struct line_opts){
        .actor = { .keys = 1, .when_full = RK_TABLE_DROP, .on_error = RK_ERROR_STOP },
        .unstarted = true });
    rk_send_opts opts = { sizeof opts, .key = 2, .max_age_ns = 1 };
    send_notes(&line, 2);
    MUST(rk_send_with(line.sender, &opts, &(note){ .number = 2 }, sizeof(note), PATIENCE));
    sleep_ns(MILLISECOND);
    MUST(rk_start(line.runtime));
    MUST(rk_drain(line.actors[0], PATIENCE));
    expect_letter(line.actors[0], 1, -ENOSPC);
    expect_letter(line.actors[0], 2, -ETIME);
    expect_no_letter(line.actors[0]);
    MUST_EQUAL(actor_stats(line.actors[0]).state, RK_ACTOR_RUNNING);
    MUST(rk_close(line.runtime));
}
