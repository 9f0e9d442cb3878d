/* A service that spawns and stops actors for ever. */
#include "support/numbers.h"

static rk_actor *spawn_and_stop(rk_runtime *runtime, const rk_actor_opts *opts)
{
    rk_actor *actor = spawn_actor(runtime, "recount", opts);
    MUST(rk_stop(actor));
    return actor;
}

/* On SIMD workers whatever the back end, as only a few tests need a launch for each. */
static void push_out_stopped(rk_runtime *runtime)
{
    for (int left = 2 * RK_STOPPED_KEPT; left; left--)
        MUST(rk_drain(spawn_and_stop(runtime, &(rk_actor_opts){ .backend = RK_BACKEND_SIMD }),
                      PATIENCE));
}

static int count_key(void *count, uint64_t key, const void *state)
{
    (void)key, (void)state;
    return !++*(int *)count;
}

Test(stopped, actors_take_no_more_places_however_many_there_have_been)
{
    enum { CYCLES = RK_MAX_ACTORS + 100 };
    if (backend_under_test() == RK_BACKEND_CUDA)
        cr_skip_test("the simulated GPU is too slow for this many launches");
    rk_runtime *runtime = open_runtime(&number_module, NULL);
    MUST(rk_start(runtime));
    for (int cycle = 0; cycle < CYCLES; cycle++)
        spawn_and_stop(runtime, &(rk_actor_opts){ .tick_ns = cycle % 2 ? SECOND : 0 });
    rk_runtime_stats stats = runtime_stats(runtime);
    cr_assert_leq(stats.actors, RK_STOPPED_KEPT + 2);
    MUST_EQUAL(stats.actors + stats.actors_freed, CYCLES);
    MUST(rk_close(runtime));
}

Test(stopped, an_actor_lasts_while_it_is_recent_or_has_a_handle_open)
{
    struct rig rig = open_rig(&number_module, "recount", NULL);
    int keys = 0;
    send_numbers(rig.sender, 0, 3);
    MUST(rk_drain(rig.actor, PATIENCE));
    MUST(rk_stop(rig.actor));
    MUST(rk_sender_close(rig.sender));
    push_out_stopped(rig.runtime);
    expect_numbers(rig.receiver, 0, 3);
    MUST(rk_export_state(rig.actor, count_key, &keys));
    MUST_EQUAL(keys, 1);

    rk_actor *recent = spawn_and_stop(rig.runtime, NULL);
    for (int left = RK_STOPPED_KEPT - 1; left; left--)
        spawn_and_stop(rig.runtime, &(rk_actor_opts){ .backend = RK_BACKEND_SIMD });
    spawn_actor(rig.runtime, "echo", NULL);
    MUST_EQUAL(actor_stats(recent).state, RK_ACTOR_ENDED);
    MUST(rk_close(rig.runtime));
}

Test(stopped, a_freed_actor_s_handle_is_refused_and_reaches_no_other)
{
    rk_runtime *runtime = open_runtime(&number_module, NULL);
    rk_actor_stats stats = { .size = sizeof stats };
    rk_sender *sender;
    rk_sink *sink;
    MUST(rk_start(runtime));
    rk_actor *freed = spawn_and_stop(runtime, NULL);
    push_out_stopped(runtime);
    rk_actor *live = spawn_actor(runtime, "recount", NULL);
    MUST_FAIL(rk_get_actor_stats(freed, &stats), -EPIPE, "has been freed");
    MUST_EQUAL(rk_stop(freed), -EPIPE);
    MUST_EQUAL(rk_drain(freed, 0), -EPIPE);
    MUST_EQUAL(rk_connect(live, freed, NULL), -EPIPE);
    MUST_EQUAL(rk_sender_open(freed, NULL, &sender), -EPIPE);
    MUST_EQUAL(rk_sink_open(freed, "/dev/null", NULL, &sink), -EPIPE);
    MUST_EQUAL(actor_stats(live).state, RK_ACTOR_RUNNING);
    MUST(rk_close(runtime));
}

static struct rig open_failed_rig(void)
{
    struct rig rig =
        open_rig(&number_module, "echo", &(struct rig_opts){ .actor.on_error = RK_ERROR_STOP });
    MUST(try_number(rig.sender, FAILING_NUMBER, PATIENCE));
    MUST_EQUAL(try_receive(rig.receiver, PATIENCE), -EIO);
    MUST(rk_receiver_close(rig.receiver));
    return rig;
}

Test(stopped, a_failed_actor_counts_until_it_is_replaced_and_closing_still_tells_of_it)
{
    struct rig rig = open_failed_rig();
    rk_actor_stats stats = { .size = sizeof stats };
    MUST(rk_sender_close(rig.sender));
    push_out_stopped(rig.runtime);
    MUST_EQUAL(actor_stats(rig.actor).state, RK_ACTOR_FAILED);
    spawn_actor(rig.runtime, "echo", &(rk_actor_opts){ .name = "echo" });
    spawn_actor(rig.runtime, "echo", NULL);
    MUST_EQUAL(rk_get_actor_stats(rig.actor, &stats), -EPIPE);
    MUST_FAIL(rk_close(rig.runtime), -EIO, "actor 'echo' had failed");
}

Test(stopped, a_failed_actor_that_the_program_stops_is_freed)
{
    struct rig rig = open_failed_rig();
    rk_actor_stats stats = { .size = sizeof stats };
    MUST(rk_sender_close(rig.sender));
    MUST(rk_stop(rig.actor));
    push_out_stopped(rig.runtime);
    MUST_EQUAL(rk_get_actor_stats(rig.actor, &stats), -EPIPE);
    MUST_FAIL(rk_close(rig.runtime), -EIO, "actor 'echo' had failed");
}

Test(stopped, a_mended_failure_stays_mended_when_the_replacement_is_freed)
{
    struct rig rig = open_failed_rig();
    rk_actor_stats stats = { .size = sizeof stats };
    rk_actor *replacement = spawn_and_stop(rig.runtime, &(rk_actor_opts){ .name = "echo" });
    push_out_stopped(rig.runtime);
    MUST_EQUAL(rk_get_actor_stats(replacement, &stats), -EPIPE);
    MUST_EQUAL(actor_stats(rig.actor).state, RK_ACTOR_FAILED); /* its sender is still open */
    WAIT_UNTIL(runtime_stats(rig.runtime).ready);
    MUST_EQUAL(rk_close(rig.runtime), -EIO);
}

/* Each visitor feeds the same actor, whose rings must lose nothing as the visitors go. */
Test(stopped, actors_are_freed_out_of_a_running_graph_which_can_still_be_restored)
{
    const struct rig_opts opts = { .actor.name = "hub", .unstarted = true };
    enum { VISITORS = RK_STOPPED_KEPT + 8 };
    struct rig rig = open_rig(&number_module, "recount", &opts);
    rk_snapshot *snapshot;
    MUST(rk_start(rig.runtime));
    for (uint64_t number = 0; number < VISITORS; number++) {
        rk_actor *visitor = spawn_actor(
            rig.runtime, "echo",
            &(rk_actor_opts){ .name = "visitor",
                              .backend = number < 4 ? RK_BACKEND_AUTO : RK_BACKEND_SIMD });
        MUST(rk_connect(visitor, rig.actor, NULL));
        rk_sender *sender = open_sender(visitor, NULL);
        send_numbers(sender, number, number + 1);
        if (number == 1)
            MUST(try_number(sender, FAILING_NUMBER, PATIENCE));
        MUST(rk_sender_close(sender));
        expect_numbers(rig.receiver, number, number + 1);
        WAIT_UNTIL(actor_stats(visitor).state == RK_ACTOR_ENDED);
        MUST(rk_stop(visitor));
    }
    cr_assert_gt(runtime_stats(rig.runtime).actors_freed, 1);
    MUST(rk_drain(rig.actor, PATIENCE));
    MUST(rk_snapshot_take(rig.runtime, &snapshot));
    MUST_FAIL(rk_close(rig.runtime), -ENOMSG, "actor 'visitor', 1 message failed");

    rig = open_rig(&number_module, "recount", &opts);
    MUST(rk_restore(rig.runtime, snapshot));
    rk_snapshot_free(snapshot);
    MUST(rk_start(rig.runtime));
    echo_numbers(&rig, VISITORS, VISITORS + 1);
    finish_rig(&rig);
}
