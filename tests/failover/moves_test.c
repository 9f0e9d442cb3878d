/* rk_move at chosen moments; the seeded runs move actors of random graphs under traffic. */
#include "line.h"

static void move_to(rk_actor *actor, rk_backend backend)
{
    MUST(rk_move(actor, backend));
    MUST_EQUAL(actor_stats(actor).backend, backend);
}

static void move_across(rk_actor *actor)
{
    bool on_gpu = actor_stats(actor).backend == RK_BACKEND_CUDA;
    move_to(actor, on_gpu ? RK_BACKEND_SIMD : RK_BACKEND_CUDA);
}

/* The moves pass through every placement of three stages, with outputs unread in every ring. */
Test(moves, carry_state_and_queues_through_every_placement_of_a_chain)
{
    static const int gray_code[] = { 1, 0, 1, 2, 1, 0, 1, 2 };
    struct line line = open_line(
        &(struct line_opts){ .stages = 3, .obeying = 1, .type = "team_fold", .capacity = 3 });
    for (size_t at = 0; at < COUNT_OF(gray_code); at++) {
        send_notes(&line, 11);
        move_across(line.actors[gray_code[at]]);
        expect_all(&line);
    }
    close_line(&line);
}

Test(moves, leave_a_reservation_and_a_peeked_burst_valid)
{
    struct line line = open_line(&(struct line_opts){ 0 });
    for (int moves = 0; moves < 2; moves++) {
        rk_burst burst;
        void *room;
        size_t count;
        send_notes(&line, 1);
        MUST(rk_peek(line.receiver, 1, &burst, PATIENCE));
        MUST(rk_reserve(line.sender, 1, &room, &count, PATIENCE));
        move_across(line.actors[0]);
        *(note *)room = (note){ .number = line.sent };
        MUST(rk_commit(line.sender, 1, &(uint64_t){ line.sent++ % KEYS }, NULL));
        MUST_EQUAL(((const note *)burst.messages)->hash, work_out(&line, 1).hash);
        MUST(rk_release(line.receiver, 1));
        expect_all(&line);
    }
    close_line(&line);
}

Test(moves, do_not_lose_a_sleeping_receiver)
{
    struct line line = open_line(&(struct line_opts){ 0 });
    for (int moves = 0; moves < 2; moves++) {
        struct waiter waiter;
        wait_to_receive(&waiter, &line);
        move_across(line.actors[0]);
        send_notes(&line, 1);
        MUST(await_waiter(&waiter));
        MUST_EQUAL(waiter.got.hash, work_out(&line, 1).hash);
    }
    close_line(&line);
}

Test(moves, keep_a_pause_and_do_not_lose_a_sleeping_sender)
{
    struct line line = open_line(&(struct line_opts){ .capacity = 3 });
    for (int moves = 0; moves < 2; moves++) {
        struct waiter waiter;
        MUST(rk_pause(line.actors[0]));
        send_notes(&line, 3);
        wait_to_send(&waiter, &line);
        move_across(line.actors[0]);
        MUST_EQUAL(try_note(&line, 10 * MILLISECOND), -ETIMEDOUT);
        MUST(rk_resume(line.actors[0]));
        MUST(await_waiter(&waiter));
        expect_all(&line);
    }
    close_line(&line);
}

Test(moves, carry_params_and_dead_letters)
{
    struct line line = open_line(&(struct line_opts){ 0 });
    for (manners how = { 1, true }; how.salt <= 3; how.salt++) {
        MUST(rk_send_params(line.sender, &how, sizeof how, PATIENCE));
        line.salt = how.salt;
        send_deed(&line, FAIL);
        work_out(&line, 1);
        echo_notes(&line, 1);
        move_across(line.actors[0]);
        echo_notes(&line, 1);
    }
    for (uint64_t number = 0; number < line.sent; number += 3)
        expect_letter(line.actors[0], number, -EDOM);
    expect_no_letter(line.actors[0]);
    close_line(&line);
}

Test(moves, work_before_the_start_and_to_where_the_actor_is)
{
    struct line line = open_line(&(struct line_opts){ .unstarted = true });
    send_notes(&line, 3);
    move_to(line.actors[0], RK_BACKEND_CUDA);
    move_to(line.actors[0], RK_BACKEND_SIMD);
    move_to(line.actors[0], RK_BACKEND_SIMD);
    MUST(rk_start(line.runtime));
    close_line(&line);
}

Test(moves, are_refused_with_nothing_lost)
{
    unsetenv("RK_BACKEND");
    struct line line = open_line(&(struct line_opts){ .runtime.backend = RK_BACKEND_SIMD });
    struct line stopped = add_line(line.runtime, &(struct line_opts){ 0 });
    send_notes(&line, 3);
    MUST_EQUAL(rk_move(line.actors[0], RK_BACKEND_AUTO), -EINVAL);
    MUST_EQUAL(rk_move(line.actors[0], RK_BACKEND_CUDA), -ENODEV);
    MUST(rk_stop(stopped.actors[0]));
    MUST_EQUAL(rk_move(stopped.actors[0], RK_BACKEND_SIMD), -EPIPE);
    close_line(&line);
}

Test(moves, onto_the_gpu_are_covered_by_failover)
{
    require_simulator();
    struct line line =
        open_line(&(struct line_opts){ .stages = 2, .actor.backend = RK_BACKEND_SIMD });
    echo_notes(&line, 7);
    move_to(line.actors[0], RK_BACKEND_CUDA);
    echo_notes(&line, 7);
    strike(GPUSIM_ECC);
    echo_notes(&line, 7);
    MUST_EQUAL(runtime_stats(line.runtime).state, RK_DEGRADED);
    close_line(&line);
}

Test(moves, there_and_back_keep_the_processing_times)
{
    struct line line = open_line(&(struct line_opts){ 0 });
    echo_notes(&line, 100);
    MUST(rk_move(line.actors[0], RK_BACKEND_SIMD));
    MUST(rk_move(line.actors[0], RK_BACKEND_CUDA));
    echo_notes(&line, 20);
    MUST(rk_drain(line.actors[0], PATIENCE));
    MUST_EQUAL(actor_stats(line.actors[0]).processing.samples, 120);
    close_line(&line);
}
