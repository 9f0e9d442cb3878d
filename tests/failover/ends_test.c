/* Ends of streams, and counts of messages, across a recovery. */
#include "line.h"

static void expect_balance(rk_actor *actor)
{
    rk_actor_stats stats = actor_stats(actor);
    MUST_EQUAL(stats.block.input_queue_depth, 0);
    MUST_EQUAL(stats.block.messages_processed + stats.block.messages_dropped +
                   stats.messages_failed,
               stats.messages_offered);
    MUST_EQUAL(stats.dropped_at_stop + stats.dropped_other, stats.block.messages_dropped);
}

/* The consumer saves only after the dawdling producer has, and reads the other's end meanwhile.
 * That one had saved before it ended, and cannot be replayed, as its buffer has no host copy. */
Test(ends, of_a_producer_that_cannot_be_replayed_count_once)
{
    require_simulator();
    struct line line =
        open_line(&(struct line_opts){ .runtime = { .retention = 2, .residency = RK_RESIDENT },
                                       .stages = 2,
                                       .type = "team_fold" });
    struct line other = add_line(line.runtime, &(struct line_opts){ .capacity = 1 });
    rk_actor *bound = spawn_actor(
        line.runtime, "team_fold",
        &(rk_actor_opts){ .buffers = &(rk_buffer_binding){ .device = 4096 }, .buffer_count = 1 });
    MUST(rk_connect(bound, line.actors[1], NULL));
    rk_sender *sender = open_sender(bound, NULL);
    echo_notes(&line, 1);
    rk_recovery_stats before = { .size = sizeof before }, after = before;
    MUST(rk_get_recovery_stats(line.runtime, &before));
    send_deed(&line, DAWDLE_ON_GPU);
    sleep_ns(DAWDLE_NS / 8);
    echo_notes(&other, 2); /* its ring calls for the checkpoint */
    sleep_ns(DAWDLE_NS / 4);
    MUST(rk_sender_close(sender));
    expect_all(&line);
    WAIT_UNTIL(!rk_get_recovery_stats(line.runtime, &after) &&
               after.checkpoints > before.checkpoints);
    strike(GPUSIM_ECC);
    WAIT_UNTIL(actor_stats(line.actors[1]).backend == RK_BACKEND_SIMD);

    WAIT_UNTIL(actor_stats(bound).state == RK_ACTOR_FAILED ||
               actor_stats(bound).state == RK_ACTOR_ENDED);
    WAIT_UNTIL(actor_stats(bound).block.output_queue_depth == 0);
    expect_balance(line.actors[1]);
    MUST_EQUAL(actor_stats(line.actors[1]).state, RK_ACTOR_RUNNING);
    MUST(rk_sender_close(line.sender));
    WAIT_UNTIL(actor_stats(line.actors[1]).state == RK_ACTOR_ENDED);
    cr_assert_neq(rk_close(line.runtime), -ETIMEDOUT);
}

static struct line open_with_two_feeds(rk_backend backend, rk_sender **second)
{
    struct line line = open_line(&(struct line_opts){ .runtime.recovery = RK_RECOVERY_FRESH,
                                                      .stages = 2,
                                                      .obeying = ALL_OBEY,
                                                      .actor.backend = backend,
                                                      .unstarted = true });
    *second = open_sender(line.actors[1], NULL);
    return line;
}

/* Neither a move nor a restore brings along an end that has been taken. */
Test(ends, that_were_taken_elsewhere_are_not_awaited_after_a_fresh_start)
{
    require_simulator();
    rk_sender *second;
    rk_snapshot *snapshot;
    struct line moved = open_with_two_feeds(RK_BACKEND_SIMD, &second);
    MUST(rk_start(moved.runtime));
    MUST(rk_sender_close(moved.sender));
    MUST(rk_drain(moved.actors[1], PATIENCE));
    MUST(rk_snapshot_take(moved.runtime, &snapshot));
    MUST(rk_move(moved.actors[1], RK_BACKEND_CUDA));

    rk_sender *restored_second;
    struct line restored = open_with_two_feeds(RK_BACKEND_CUDA, &restored_second);
    MUST(rk_restore(restored.runtime, snapshot));
    rk_snapshot_free(snapshot);
    MUST(rk_start(restored.runtime));

    strike(GPUSIM_ECC);
    for (int at = 0; at < 2; at++) {
        struct line *line = at ? &restored : &moved;
        MUST(rk_send(at ? restored_second : second, 0, &(note){ 0 }, sizeof(note), PATIENCE));
        MUST(try_note(line, PATIENCE));
        await_loss(line->runtime);
        MUST(rk_sender_close(at ? restored_second : second));
        MUST_EQUAL(try_note(line, PATIENCE), -ENODATA);
        MUST(rk_close(line->runtime));
    }
}

/* The end of the stream lies between the two actors too, and is no message. */
Test(counts, have_what_lay_in_device_memory_as_dropped_after_a_fresh_start)
{
    require_simulator();
    struct line line =
        open_line(&(struct line_opts){ .runtime.recovery = RK_RECOVERY_FRESH, .stages = 2 });
    MUST(rk_pause(line.actors[1]));
    send_notes(&line, 5);
    MUST(rk_sender_close(line.sender));
    MUST(rk_drain(line.actors[0], PATIENCE));
    strike(GPUSIM_ECC);
    MUST(rk_resume(line.actors[1]));
    MUST_EQUAL(try_note(&line, PATIENCE), -ENODATA);
    expect_balance(line.actors[1]);
    MUST_EQUAL(actor_stats(line.actors[1]).dropped_other, 5);
    MUST(rk_close(line.runtime));
}

/* A process loses its GPU only once, so each of these is a test of its own. */
static void check_counts(rk_recovery recovery, uint64_t instructions)
{
    require_simulator();
    struct line line = open_line(
        &(struct line_opts){ .runtime.recovery = recovery, .stages = 2, .type = "team_fold" });
    /* A sender's first tick waits for the kernel to exit, which a paused one cannot. */
    MUST(rk_send_tick(line.sender, 1, PATIENCE));
    echo_notes(&line, 2);
    SIMULATOR(gpusim_pause)();
    for (int64_t tick = 2; tick <= 5; tick++) {
        send_notes(&line, 10);
        MUST(rk_send_tick(line.sender, tick, PATIENCE));
    }
    SIMULATOR(gpusim_arm_fault)(GPUSIM_ECC, instructions);
    SIMULATOR(gpusim_resume)();
    await_loss(line.runtime);
    MUST(rk_sender_close(line.sender));
    while (!try_note(&line, PATIENCE))
        continue;
    for (int stage = 0; stage < line.stages; stage++) {
        WAIT_UNTIL(actor_stats(line.actors[stage]).backend == RK_BACKEND_SIMD);
        expect_balance(line.actors[stage]);
    }
    MUST_EQUAL(rk_close(line.runtime), recovery == RK_RECOVERY_STOP ? -EIO : 0);
}

#define COUNTS_ADD_UP(recovery, instructions)               \
    Test(counts, add_up_under_##recovery##_##instructions)  \
    {                                                       \
        check_counts(RK_RECOVERY_##recovery, instructions); \
    }

COUNTS_ADD_UP(FRESH, 30000)
COUNTS_ADD_UP(FRESH, 9000)
COUNTS_ADD_UP(FRESH, 20000)
COUNTS_ADD_UP(FRESH, 40000)
COUNTS_ADD_UP(STOP, 25000)
COUNTS_ADD_UP(STOP, 40000)
