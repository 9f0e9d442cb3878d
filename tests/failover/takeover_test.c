/* Losing the simulated GPU at chosen moments. */
#include <poll.h>
#include <unistd.h>

#include "line.h"

/* A chain whose outputs so far exist nowhere but in the receiver's hands and in GPU memory. */
static struct line open_busy_line(enum gpusim_fault kind, struct line_opts opts)
{
    setenv("GPUSIM_ZOMBIE_MS", "0", 1);
    require_simulator();
    opts.runtime.idle_ns = opts.runtime.lease_ns = NEVER;
    opts.runtime.silence_ns = kind >= GPUSIM_HANG ? SILENCE : 0;
    opts.stages = opts.stages ? opts.stages : 2;
    struct line line = open_line(&opts);
    echo_notes(&line, 3);
    send_notes(&line, opts.capacity ? opts.capacity : 12);
    expect_all(&line);
    return line;
}

static void close_taken_over(struct line *line)
{
    echo_notes(line, 3);
    finish_line(line);
    MUST_EQUAL(runtime_stats(line->runtime).state, RK_DEGRADED);
    for (int stage = 0; stage < line->stages; stage++)
        MUST_EQUAL(actor_stats(line->actors[stage]).backend, RK_BACKEND_SIMD);
    MUST(rk_close(line->runtime));
}

static void check_takeover(enum gpusim_fault kind, const char *reason)
{
    uint64_t random = test_seed();
    struct line line = open_busy_line(kind, (struct line_opts){ .stages = 3 });
    SIMULATOR(gpusim_arm_fault)(kind, random_below(&random, 3000));
    send_notes(&line, 100);
    expect_all(&line);
    MUST_EQUAL(simulator_totals().faults, 1);
    rk_runtime_stats stats = runtime_stats(line.runtime);
    cr_assert(strstr(stats.fallback, reason), "the reason is '%s'", stats.fallback);
    close_taken_over(&line);
}

Test(takeover, follows_an_ecc_error)
{
    check_takeover(GPUSIM_ECC, "214");
}

Test(takeover, follows_an_illegal_address)
{
    check_takeover(GPUSIM_ILLEGAL, "700");
}

Test(takeover, follows_a_hang)
{
    check_takeover(GPUSIM_HANG, "silent");
}

Test(takeover, leaves_the_workers_for_new_actors)
{
    struct line line = open_busy_line(GPUSIM_ECC, (struct line_opts){ 0 });
    rk_actor_opts on_gpu = { .size = sizeof on_gpu, .backend = RK_BACKEND_CUDA };
    rk_actor *actor;
    strike(GPUSIM_ECC);
    await_loss(line.runtime);
    MUST_FAIL(rk_spawn(line.runtime, "fold", &on_gpu, &actor), -ENODEV, "the GPU was lost");
    MUST_EQUAL(rk_move(line.actors[0], RK_BACKEND_CUDA), -ENODEV);
    MUST(rk_spawn(line.runtime, "fold", NULL, &actor));
    MUST_EQUAL(actor_stats(actor).backend, RK_BACKEND_SIMD);
    close_taken_over(&line);
}

static void await_by_polling(struct line *line)
{
    struct pollfd wanted = { .events = POLLIN };
    rk_burst burst;
    int status;
    MUST(rk_receiver_fd(line->receiver, &wanted.fd));
    while ((status = rk_peek(line->receiver, 1, &burst, 0)) == -EAGAIN)
        MUST_EQUAL(poll(&wanted, 1, PATIENCE / MILLISECOND), 1);
    MUST(status);
    MUST(rk_release(line->receiver, 0));
}

/* The first launch is the handshake. */
static void check_refused_launch(const char *refusal)
{
    setenv("GPUSIM_FAIL", refusal, 1);
    require_simulator();
    struct line line = open_line(&(struct line_opts){ .runtime.residency = RK_EVENT_DRIVEN });
    while (runtime_stats(line.runtime).state != RK_DEGRADED) {
        cr_assert_lt(line.sent, 1000);
        send_notes(&line, 1);
        await_by_polling(&line);
        expect_all(&line);
        sleep_ns(2 * MILLISECOND);
    }
    cr_assert(strstr(runtime_stats(line.runtime).fallback, "cuLaunchCooperativeKernel"));
    close_taken_over(&line);
}

Test(takeover, follows_a_refusal_of_the_first_launch)
{
    check_refused_launch("cuLaunchCooperativeKernel:701@2");
}

Test(takeover, follows_a_refusal_of_a_later_launch)
{
    check_refused_launch("cuLaunchCooperativeKernel:719@5");
}

Test(takeover, wakes_a_receiver_in_poll)
{
    struct line line = open_busy_line(GPUSIM_HANG, (struct line_opts){ 0 });
    strike(GPUSIM_HANG);
    for (int round = 0; round < 3; round++) {
        send_notes(&line, 1);
        await_by_polling(&line);
        expect_all(&line);
    }
    close_taken_over(&line);
}

Test(takeover, wakes_a_sender_in_poll)
{
    struct line line = open_busy_line(GPUSIM_HANG, (struct line_opts){ .capacity = 3 });
    struct pollfd wanted = { .events = POLLIN };
    MUST(rk_sender_fd(line.sender, &wanted.fd));
    strike(GPUSIM_HANG);
    for (uint64_t end = line.sent + 5; line.sent < end;)
        if (try_deed(&line, COUNT, 0) == -EAGAIN)
            MUST_EQUAL(poll(&wanted, 1, PATIENCE / MILLISECOND), 1);
    close_taken_over(&line);
}

Test(takeover, keeps_unread_outputs_and_what_waits_between_actors)
{
    struct line line = open_busy_line(GPUSIM_ECC, (struct line_opts){ .capacity = 7 });
    rk_burst burst;
    send_notes(&line, 14);
    WAIT_UNTIL(actor_stats(line.actors[1]).block.messages_processed == line.sent - 7);
    MUST(rk_drain(line.actors[0], PATIENCE)); /* a checkpoint, with both rings full */
    expect_notes(&line, 2);
    strike(GPUSIM_ECC);
    await_loss(line.runtime);
    MUST(rk_drain(line.actors[0], PATIENCE));
    MUST(rk_peek(line.receiver, 1, &burst, 0));
    MUST(rk_release(line.receiver, 0));
    expect_all(&line);
    close_taken_over(&line);
}

Test(takeover, keeps_a_paused_actor_paused)
{
    struct line line = open_busy_line(GPUSIM_ECC, (struct line_opts){ 0 });
    MUST(rk_pause(line.actors[1]));
    send_notes(&line, 10);
    WAIT_UNTIL(actor_stats(line.actors[0]).block.messages_processed == line.sent);
    strike(GPUSIM_ILLEGAL);
    await_loss(line.runtime);
    MUST(rk_drain(line.actors[0], PATIENCE));
    MUST_EQUAL(actor_stats(line.actors[1]).state, RK_ACTOR_PAUSED);
    MUST_EQUAL(try_note(&line, 10 * MILLISECOND), -ETIMEDOUT);
    MUST(rk_resume(line.actors[1]));
    close_taken_over(&line);
}

Test(takeover, replays_each_message_under_its_own_params)
{
    struct line line = open_busy_line(GPUSIM_ECC, (struct line_opts){ 0 });
    for (manners how = { 1 }; how.salt <= 4; how.salt++) {
        MUST(rk_send_params(line.sender, &how, sizeof how, PATIENCE));
        line.salt = how.salt;
        if (how.salt == 4)
            strike(GPUSIM_ECC);
        echo_notes(&line, 1);
    }
    close_taken_over(&line);
}

/* The second sender's notes go to the same keys, so their order shows in every later output. */
Test(takeover, replays_two_senders_in_the_order_that_was_seen)
{
    struct line line = open_busy_line(GPUSIM_ECC, (struct line_opts){ 0 });
    rk_sender *senders[] = { line.sender, open_sender(line.actors[0], NULL) };
    for (int turn = 0; turn < 9; turn++) {
        line.sender = senders[turn % 2];
        echo_notes(&line, 1 + (uint64_t)turn % 3);
    }
    strike(GPUSIM_ECC);
    await_loss(line.runtime);
    MUST(rk_sender_close(senders[1]));
    close_taken_over(&line);
}

Test(takeover, does_not_expire_what_was_handled_in_time)
{
    struct line line = open_busy_line(GPUSIM_ECC, (struct line_opts){ 0 });
    note message = { .number = line.sent++ };
    rk_send_opts opts = { sizeof opts, message.number % KEYS, .max_age_ns = SILENCE };
    MUST(rk_send_with(line.sender, &opts, &message, sizeof message, PATIENCE));
    expect_all(&line);
    sleep_ns(SILENCE);
    strike(GPUSIM_ECC);
    await_loss(line.runtime);
    close_taken_over(&line);
}

Test(takeover, makes_each_dead_letter_and_restart_once)
{
    struct line line = open_busy_line(
        GPUSIM_ECC,
        (struct line_opts){ .actor = { .on_error = RK_ERROR_RESTART, .max_restarts = 2 } });
    uint64_t first = line.sent;
    for (int failures = 0; failures < 2; failures++) {
        send_deed(&line, FAIL);
        work_out(&line, 1);
        memset(line.model[0], 0, sizeof line.model[0]);
        echo_notes(&line, 2);
    }
    expect_letter(line.actors[0], first, -EDOM);
    strike(GPUSIM_ECC);
    await_loss(line.runtime);
    echo_notes(&line, 2);
    MUST_FAIL(rk_drain(line.actors[0], PATIENCE), -ENOMSG, "1 message failed");
    expect_letter(line.actors[0], first + 3, -EDOM);
    expect_no_letter(line.actors[0]);
    close_taken_over(&line);
}

Test(takeover, reports_a_handler_that_cannot_repeat_what_was_delivered)
{
    struct line line = open_busy_line(GPUSIM_ECC, (struct line_opts){ .stages = 1 });
    struct line other = add_line(line.runtime, &(struct line_opts){ 0 });
    echo_notes(&other, 3);
    send_deed(&line, ANSWER_ON_GPU_ONLY);
    expect_all(&line);
    strike(GPUSIM_ECC);
    MUST_FAIL(try_note(&line, PATIENCE), -EIO, "diverge");
    MUST_FAIL(try_deed(&line, COUNT, PATIENCE), -EIO, "diverge");
    MUST_EQUAL(actor_stats(line.actors[0]).state, RK_ACTOR_FAILED);
    echo_notes(&other, 3);
    finish_line(&other);
    MUST_EQUAL(rk_close(line.runtime), -EIO);
}

/* The zombie wakes with stores in flight and with messages to handle that are long gone. */
Test(takeover, is_not_disturbed_by_a_zombie)
{
    enum { CAPACITY = 15, HELD = 4 };
    uint64_t random = test_seed();
    struct line line = open_busy_line(
        GPUSIM_ZOMBIE, (struct line_opts){ .runtime.retention = 2, .capacity = CAPACITY });
    note held[HELD];
    rk_burst burst;
    send_notes(&line, HELD);
    WAIT_UNTIL(actor_stats(line.actors[1]).block.messages_processed == line.sent);
    MUST(rk_peek(line.receiver, HELD, &burst, PATIENCE));
    memcpy(held, burst.messages, burst.count * sizeof *held);
    SIMULATOR(gpusim_arm_fault)(GPUSIM_ZOMBIE, random_below(&random, 1500));
    send_notes(&line, CAPACITY);
    await_loss(line.runtime);
    send_notes(&line, CAPACITY);

    uint64_t slept_at = simulator_totals().instructions;
    SIMULATOR(gpusim_wake_zombie)();
    WAIT_UNTIL(simulator_totals().instructions > slept_at);
    sleep_ns(20 * MILLISECOND);
    cr_assert_arr_eq(burst.messages, held, burst.count * sizeof *held);
    MUST(rk_release(line.receiver, 0));
    for (int round = 0; round < 20; round++) {
        expect_all(&line);
        send_notes(&line, 2 * CAPACITY);
    }
    expect_all(&line);
    close_taken_over(&line);
}

/* The workers' replay stands still while a zombie wakes and handles the notes that wait. */
static struct line wake_a_zombie_during_the_replay(void)
{
    struct line line =
        open_busy_line(GPUSIM_ZOMBIE, (struct line_opts){ .stages = 1, .capacity = 3 });
    send_deed(&line, LINGER_ON_CPU);
    expect_all(&line);
    sleep_ns(10 * MILLISECOND); /* for its credit */
    strike(GPUSIM_ZOMBIE);
    send_notes(&line, 3);
    __atomic_store_n(&lingers_in, getpid(), __ATOMIC_RELAXED);
    WAIT_UNTIL(__atomic_load_n(&is_lingering, __ATOMIC_RELAXED));
    uint64_t fences = simulator_totals().system_fences;
    SIMULATOR(gpusim_wake_zombie)();
    for (int naps = 0; naps < 100 && simulator_totals().system_fences == fences; naps++)
        sleep_ns(MILLISECOND);
    sleep_ns(10 * MILLISECOND);
    return line;
}

Test(takeover, believes_no_output_or_credit_of_a_zombie)
{
    struct line line = wake_a_zombie_during_the_replay();
    MUST_EQUAL(try_note(&line, 0), -EAGAIN);
    MUST_EQUAL(try_deed(&line, COUNT, 0), -EAGAIN);
    __atomic_store_n(&lingers_in, 0, __ATOMIC_RELAXED);
    expect_all(&line);
    close_taken_over(&line);
}

/* ---- A checkpoint that waits for one shard while others run on. ---- */

static struct line open_beside_a_stuck_actor(void)
{
    struct line line =
        open_busy_line(GPUSIM_HANG, (struct line_opts){ .runtime.retention = 2, .capacity = 3 });
    /* A sender's first params hold the kernel, which they could not do later. */
    MUST(rk_send_params(line.sender, &(manners){ 0 }, sizeof(manners), PATIENCE));
    echo_notes(&line, 1);
    struct line stuck = add_line(line.runtime, &(struct line_opts){ 0 });
    echo_notes(&stuck, 1);
    send_deed(&stuck, SPIN_ON_GPU);
    sleep_ns(20 * MILLISECOND);
    return line;
}

Test(late_checkpoint, keeps_the_sender_from_writing_over_handled_messages)
{
    struct line line = open_beside_a_stuck_actor();
    echo_notes(&line, 20);
    await_loss(line.runtime);
    close_taken_over(&line);
}

Test(late_checkpoint, keeps_the_sender_from_writing_over_params)
{
    struct line line = open_beside_a_stuck_actor();
    for (manners how = { 1 }; how.salt <= 2; how.salt++) {
        MUST(rk_send_params(line.sender, &how, sizeof how, PATIENCE));
        line.salt = how.salt;
        echo_notes(&line, 1);
    }
    await_loss(line.runtime);
    close_taken_over(&line);
}

/* A third actor's ring calls for the checkpoint while the producer dawdles. The consumer then reads
 * on, through notes that lay in device memory alone. The producer is a team, as two lane actors
 * would be fused in one block, and the consumer could not run meanwhile. */
Test(late_checkpoint, of_a_producer_still_covers_what_its_consumer_read_meanwhile)
{
    struct line line = open_busy_line(
        GPUSIM_ECC,
        (struct line_opts){ .runtime.retention = 2, .capacity = 3, .type = "team_fold" });
    struct line other = add_line(line.runtime, &(struct line_opts){ .capacity = 1 });
    send_notes(&line, 5);
    WAIT_UNTIL(actor_stats(line.actors[0]).block.messages_processed == line.sent);
    MUST(rk_drain(other.actors[0], PATIENCE));
    expect_notes(&line, 2);
    send_notes(&line, 2);
    WAIT_UNTIL(actor_stats(line.actors[0]).block.messages_processed == line.sent);
    send_deed(&line, DAWDLE_ON_GPU);
    sleep_ns(DAWDLE_NS / 8);
    echo_notes(&other, 2);
    sleep_ns(DAWDLE_NS / 8);
    expect_all(&line);
    sleep_ns(DAWDLE_NS / 8);
    strike(GPUSIM_ECC);
    await_loss(line.runtime);
    close_taken_over(&line);
}

/* ---- A fault in the middle of a call that holds the kernel. ---- */

static struct line fail_under_next_call(enum gpusim_fault kind)
{
    uint64_t random = test_seed() + kind;
    struct line line = open_busy_line(kind, (struct line_opts){ 0 });
    SIMULATOR(gpusim_pause)();
    send_notes(&line, 20);
    SIMULATOR(gpusim_arm_fault)(kind, 1 + random_below(&random, 200));
    SIMULATOR(gpusim_resume)();
    return line;
}

#define UNDER_FAULT(call)                                        \
    static void check_##call(struct line *line);                 \
    Test(fault_under, call##_by_an_error)                        \
    {                                                            \
        struct line line = fail_under_next_call(GPUSIM_ILLEGAL); \
        check_##call(&line);                                     \
    }                                                            \
    Test(fault_under, call##_by_silence)                         \
    {                                                            \
        struct line line = fail_under_next_call(GPUSIM_HANG);    \
        check_##call(&line);                                     \
    }                                                            \
    static void check_##call(struct line *line)

UNDER_FAULT(spawn)
{
    rk_actor *actor;
    MUST(rk_spawn(line->runtime, "fold", NULL, &actor));
    struct line other = {
        line->runtime, { actor }, open_sender(actor, NULL), open_receiver(actor, NULL), .stages = 1
    };
    echo_notes(&other, 3);
    close_taken_over(line);
}

UNDER_FAULT(sender_open)
{
    rk_sender *first = line->sender;
    line->sender = open_sender(line->actors[0], NULL);
    expect_all(line);
    MUST(rk_sender_close(first));
    close_taken_over(line);
}

UNDER_FAULT(drain)
{
    MUST(rk_drain(line->actors[1], PATIENCE));
    MUST_EQUAL(actor_stats(line->actors[1]).block.messages_processed, line->sent);
    close_taken_over(line);
}

UNDER_FAULT(move)
{
    MUST(rk_move(line->actors[0], RK_BACKEND_SIMD));
    close_taken_over(line);
}

UNDER_FAULT(suspend)
{
    MUST(rk_gpu_suspend(line->runtime, PATIENCE));
    MUST(rk_gpu_resume(line->runtime));
    close_taken_over(line);
}

UNDER_FAULT(close)
{
    note last = { 0 };
    while (line->checked < line->sent)
        last = work_out(line, line->stages);
    MUST(rk_close(line->runtime));
    MUST_EQUAL(last_hash_on_cpu, last.hash);
}

/* ---- Without failover. ---- */

Test(recovery, stop_fails_the_actors_and_those_connected_to_them)
{
    struct line line =
        open_busy_line(GPUSIM_ECC, (struct line_opts){ .runtime.recovery = RK_RECOVERY_STOP,
                                                       .actor.backend = RK_BACKEND_SIMD });
    struct line other =
        add_line(line.runtime, &(struct line_opts){ .actor.backend = RK_BACKEND_SIMD });
    send_notes(&line, 3);
    MUST(rk_drain(line.actors[1], PATIENCE));
    strike(GPUSIM_ECC);
    rk_send(line.sender, 0, &(note){ 0 }, sizeof(note), 0); /* for a kernel that had left */
    await_loss(line.runtime);
    expect_all(&line);
    MUST_FAIL(try_note(&line, PATIENCE), -EIO, "214");
    MUST_FAIL(try_deed(&line, COUNT, PATIENCE), -EIO, "214");
    MUST_FAIL(rk_drain(line.actors[1], PATIENCE), -EIO, "214");
    MUST_EQUAL(actor_stats(line.actors[1]).state, RK_ACTOR_FAILED);
    echo_notes(&other, 3);
    finish_line(&other);
    MUST_EQUAL(rk_close(line.runtime), -EIO);
}

Test(recovery, stop_from_the_environment_wakes_a_sleeper_after_a_hang)
{
    struct waiter waiter;
    setenv("RK_RECOVERY", "stop", 1);
    struct line line = open_busy_line(GPUSIM_HANG, (struct line_opts){ 0 });
    wait_to_receive(&waiter, &line);
    strike(GPUSIM_HANG);
    send_notes(&line, 1);
    MUST_EQUAL(await_waiter(&waiter), -EIO);
    cr_assert(strstr(waiter.error, "GPU"), "%s", waiter.error);
    MUST_EQUAL(rk_close(line.runtime), -EIO);
}

Test(recovery, fresh_goes_on_with_empty_tables)
{
    struct line line =
        open_busy_line(GPUSIM_ECC, (struct line_opts){ .runtime.recovery = RK_RECOVERY_FRESH });
    MUST(rk_drain(line.actors[1], PATIENCE));
    strike(GPUSIM_ECC);
    memset(line.model, 0, sizeof line.model);
    send_notes(&line, 20);
    expect_all(&line);
    close_taken_over(&line);
}

Test(recovery, fresh_keeps_the_params_of_an_actor_that_had_moved)
{
    require_simulator();
    struct line line = open_line(&(struct line_opts){ .runtime.recovery = RK_RECOVERY_FRESH,
                                                      .actor.backend = RK_BACKEND_SIMD });
    line.salt = 7;
    MUST(rk_set_params(line.actors[0], &(manners){ .salt = 7 }, sizeof(manners)));
    MUST(rk_move(line.actors[0], RK_BACKEND_CUDA));
    echo_notes(&line, 3);
    MUST(rk_drain(line.actors[0], PATIENCE));
    strike(GPUSIM_ECC);
    memset(line.model, 0, sizeof line.model);
    echo_notes(&line, 3);
    MUST(rk_close(line.runtime));
}

Test(recovery, what_waited_for_a_hung_gpu_expires)
{
    require_simulator();
    struct line line = open_line(
        &(struct line_opts){ .runtime = { .residency = RK_RESIDENT, .silence_ns = SILENCE } });
    echo_notes(&line, 3);
    strike(GPUSIM_HANG);
    sleep_ns(50 * MILLISECOND);
    rk_send_opts opts = { .size = sizeof opts, .max_age_ns = MILLISECOND };
    MUST(rk_send_with(line.sender, &opts, &(note){ 0 }, sizeof(note), PATIENCE));
    await_loss(line.runtime);
    MUST(rk_drain(line.actors[0], PATIENCE));
    MUST_EQUAL(actor_stats(line.actors[0]).block.messages_dropped, 1);
    MUST(rk_close(line.runtime));
}
