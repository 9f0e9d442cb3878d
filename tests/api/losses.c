/* Messages that fail must not go unnoticed, and the program hears of each only once. */
#include "support/numbers.h"

static void send_failing(rk_sender *sender, int count)
{
    while (count--)
        MUST(try_number(sender, FAILING_NUMBER, PATIENCE));
}

static int count_loss_events(rk_runtime *runtime, rk_event *last)
{
    rk_event event = { .size = sizeof event };
    int count = 0;
    while (!rk_get_event(runtime, event.number, &event))
        if (event.kind == RK_EVENT_LOSS && ++count)
            *last = event;
    return count;
}

static void take_letters(rk_actor *actor, int count)
{
    rk_dead_letter letter = { .size = sizeof letter };
    numbered message;
    while (count--)
        WAIT_UNTIL(!rk_take_dead_letter(actor, &message, sizeof message, &letter));
}

Test(losses, a_drain_tells_the_count_and_the_cause_once)
{
    struct rig rig = open_rig(&number_module, "echo", NULL);
    rk_event event;
    send_failing(rig.sender, 3);
    MUST_FAIL(rk_drain(rig.actor, PATIENCE), -ENOMSG,
              "actor 'echo', 3 messages failed, the last with code -33");
    cr_assert_gt(count_loss_events(rig.runtime, &event), 0);
    cr_assert_str_eq(event.actor, "echo");
    MUST(rk_drain(rig.actor, PATIENCE));

    take_letters(rig.actor, 3); /* which are not to be set against later failures */
    send_failing(rig.sender, 2);
    MUST_FAIL(rk_close(rig.runtime), -ENOMSG, "2 messages failed");
}

Test(losses, a_drain_tells_of_actors_upstream_and_of_no_others)
{
    struct rig rig = open_rig(&number_module, "echo", NULL);
    rk_actor *next = spawn_actor(rig.runtime, "recount", NULL);
    rk_actor *apart = spawn_actor(rig.runtime, "echo", NULL);
    MUST(rk_connect(rig.actor, next, NULL));
    send_failing(rig.sender, 1);
    WAIT_UNTIL(actor_stats(rig.actor).messages_failed == 1);
    MUST(rk_drain(apart, PATIENCE));
    MUST_FAIL(rk_drain(next, PATIENCE), -ENOMSG, "actor 'echo', 1 message failed");
    MUST(rk_close(rig.runtime));
}

Test(losses, dead_letters_tell_of_those_that_were_taken)
{
    for (int taken = 4; taken <= 5; taken++) {
        struct rig rig = open_rig(&number_module, "echo", NULL);
        send_failing(rig.sender, 5);
        take_letters(rig.actor, taken);
        if (taken == 5)
            MUST(rk_close(rig.runtime));
        else
            MUST_FAIL(rk_close(rig.runtime), -ENOMSG, "1 message failed");
    }
}

Test(losses, completions_tell_of_failures_anywhere_upstream)
{
    rk_runtime *runtime = open_runtime(&number_module, NULL);
    rk_actor *first = spawn_actor(runtime, "echo", NULL),
             *last = spawn_actor(runtime, "echo", NULL);
    MUST(rk_connect(first, last, NULL));
    rk_sender *sender = open_sender(first, &(rk_sender_opts){ .flags = RK_COMPLETIONS });
    rk_receiver *receiver = open_receiver(last, &(rk_receiver_opts){ .replies_to = sender });
    MUST(rk_start(runtime));
    send_failing(sender, 3);
    for (int left = 3; left; left--)
        MUST_EQUAL(try_receive(receiver, PATIENCE), -ENOMSG);
    MUST(rk_drain(last, PATIENCE));
    send_failing(sender, 1);
    MUST_FAIL(rk_close(runtime), -ENOMSG, "1 message failed");
}

Test(losses, completions_that_two_receivers_return_do_not_cover_another_sender_s_failures)
{
    struct rig rig = open_rig(&number_module, "echo", NULL);
    rk_sender *client = open_sender(rig.actor, &(rk_sender_opts){ .flags = RK_COMPLETIONS });
    const rk_receiver_opts replies = { .replies_to = client };
    rk_receiver *receivers[] = { open_receiver(rig.actor, &replies),
                                 open_receiver(rig.actor, &replies) };
    send_failing(client, 3);
    send_failing(rig.sender, 3);
    for (int at = 0; at < 6; at++)
        MUST_EQUAL(try_receive(receivers[at % 2], PATIENCE), -ENOMSG);
    MUST_FAIL(rk_close(rig.runtime), -ENOMSG, "3 messages failed");
}

Test(losses, refusals_that_two_receivers_return_do_not_cover_another_sender_s_failures)
{
    struct rig rig = open_rig(&number_module, "recount", &(struct rig_opts){ .actor.keys = 1 });
    rk_sender *client = open_sender(rig.actor, NULL);
    const rk_receiver_opts replies = { .replies_to = client };
    rk_receiver *receivers[] = { open_receiver(rig.actor, &replies),
                                 open_receiver(rig.actor, &replies) };
    for (uint64_t key = 0; key < 4; key++)
        MUST(rk_send(client, key, &(numbered){ 0 }, sizeof(numbered), PATIENCE));
    for (int at = 0; at < 8; at++)
        MUST_EQUAL(try_receive(receivers[at % 2], PATIENCE), at < 2 ? 0 : -ENOSPC);
    for (uint64_t key = 4; key < 7; key++)
        MUST(rk_send(rig.sender, key, &(numbered){ 0 }, sizeof(numbered), PATIENCE));
    MUST_FAIL(rk_close(rig.runtime), -ENOMSG, "3 messages failed");
}

/* Two paths from `top`, which meet at `join`. */
struct diamond {
    rk_runtime *runtime;
    rk_actor *top, *sides[2], *join;
};

static struct diamond open_diamond(const char *top, const rk_actor_opts *opts)
{
    struct diamond diamond = { open_runtime(&number_module, NULL) };
    diamond.top = spawn_actor(diamond.runtime, top, opts);
    diamond.join = spawn_actor(diamond.runtime, "echo", NULL);
    for (size_t at = 0; at < COUNT_OF(diamond.sides); at++) {
        diamond.sides[at] = spawn_actor(diamond.runtime, "echo", NULL);
        MUST(rk_connect(diamond.top, diamond.sides[at], NULL));
        MUST(rk_connect(diamond.sides[at], diamond.join, NULL));
    }
    MUST(rk_start(diamond.runtime));
    return diamond;
}

static void send_keys(rk_sender *sender, uint64_t first, uint64_t count)
{
    for (uint64_t key = first; key < first + count; key++)
        MUST(rk_send(sender, key, &(numbered){ 0 }, sizeof(numbered), PATIENCE));
}

static void expect_results(rk_receiver *receiver, int count, int status)
{
    while (count--)
        MUST_EQUAL(try_receive(receiver, PATIENCE), status);
}

/* The receiver has returned each of three failures twice, and `unheard` more have been sent. */
static void close_diamond(const struct diamond *diamond, int unheard, bool stops_side)
{
    if (stops_side)
        MUST(rk_stop(diamond->sides[0]));
    if (unheard)
        MUST_FAIL(rk_close(diamond->runtime), -ENOMSG, "3 messages failed");
    else
        MUST(rk_close(diamond->runtime));
}

Test(losses, a_completion_that_comes_by_two_paths_tells_of_one_failure)
{
    for (int way = 0; way < 4; way++) {
        const struct diamond diamond = open_diamond("echo", NULL);
        rk_sender *client = open_sender(diamond.top, &(rk_sender_opts){ .flags = RK_COMPLETIONS });
        rk_receiver *receiver =
            open_receiver(diamond.join, &(rk_receiver_opts){ .replies_to = client });
        send_failing(client, 3);
        send_failing(open_sender(diamond.top, NULL), way % 2 * 3);
        expect_results(receiver, 2 * 3, -ENOMSG);
        close_diamond(&diamond, way % 2 * 3, way / 2);
    }
}

Test(losses, a_refusal_that_comes_by_two_paths_tells_of_one_failure)
{
    for (int way = 0; way < 4; way++) {
        const struct diamond diamond = open_diamond("recount", &(rk_actor_opts){ .keys = 1 });
        rk_receiver *receiver = open_receiver(diamond.join, NULL);
        rk_sender *sender = open_sender(diamond.top, NULL);
        send_keys(sender, 0, 1);
        expect_results(receiver, 2, 0);
        send_keys(sender, 1, 3);
        expect_results(receiver, 2 * 3, -ENOSPC);
        send_keys(sender, 4, way % 2 * 3);
        close_diamond(&diamond, way % 2 * 3, way / 2);
    }
}

Test(losses, copies_that_are_read_after_their_path_was_stopped_cover_no_other_failure)
{
    const struct diamond diamond = open_diamond("recount", &(rk_actor_opts){ .keys = 1 });
    rk_receiver *receiver = open_receiver(diamond.join, NULL);
    rk_sender *sender = open_sender(diamond.top, NULL);
    send_keys(sender, 0, 1);
    expect_results(receiver, 2, 0);
    send_keys(sender, 1, 3);
    MUST_FAIL(rk_drain(diamond.join, PATIENCE), -ENOMSG, "3 messages failed");
    MUST(rk_stop(diamond.sides[0]));
    expect_results(receiver, 2 * 3, -ENOSPC);
    send_keys(sender, 4, 3);
    close_diamond(&diamond, 3, false);
}

Test(losses, completions_are_heard_after_one_of_two_paths_was_stopped)
{
    const struct diamond diamond = open_diamond("echo", NULL);
    rk_sender *client = open_sender(diamond.top, &(rk_sender_opts){ .flags = RK_COMPLETIONS });
    rk_receiver *receiver =
        open_receiver(diamond.join, &(rk_receiver_opts){ .replies_to = client });
    MUST(rk_stop(diamond.sides[0]));
    send_failing(client, 3);
    expect_results(receiver, 3, -ENOMSG);
    close_diamond(&diamond, 0, false);
}

Test(losses, completions_whose_paths_were_all_stopped_cover_no_failure_further_down)
{
    const struct diamond diamond = open_diamond("echo", NULL);
    rk_sender *client = open_sender(diamond.top, &(rk_sender_opts){ .flags = RK_COMPLETIONS });
    rk_sender *other = open_sender(diamond.join, NULL);
    rk_receiver *receiver =
        open_receiver(diamond.join, &(rk_receiver_opts){ .replies_to = client });
    send_failing(client, 3);
    MUST_FAIL(rk_drain(diamond.join, PATIENCE), -ENOMSG, "3 messages failed");
    MUST(rk_stop(diamond.sides[0]));
    MUST(rk_stop(diamond.sides[1]));
    expect_results(receiver, 2 * 3, -ENOMSG);
    send_failing(other, 3);
    close_diamond(&diamond, 3, false);
}

Test(losses, an_actor_that_fails_after_a_completion_was_read_cuts_off_those_upstream)
{
    rk_runtime *runtime = open_runtime(&number_module, NULL);
    rk_actor *first = spawn_actor(runtime, "echo", NULL);
    rk_actor *last = spawn_actor(runtime, "echo", &(rk_actor_opts){ .on_error = RK_ERROR_STOP });
    MUST(rk_connect(first, last, NULL));
    rk_sender *client = open_sender(first, &(rk_sender_opts){ .flags = RK_COMPLETIONS });
    rk_receiver *receiver = open_receiver(last, &(rk_receiver_opts){ .replies_to = client });
    MUST(rk_start(runtime));
    send_failing(client, 1);
    expect_results(receiver, 1, -ENOMSG);
    send_failing(open_sender(last, NULL), 1);
    expect_results(receiver, 1, -EIO);
    MUST_EQUAL(rk_drain(first, PATIENCE), -EIO);
    MUST_EQUAL(rk_close(runtime), -EIO);
}

Test(losses, a_refusal_that_is_read_before_the_paths_meet_is_heard)
{
    const struct diamond diamond = open_diamond("recount", &(rk_actor_opts){ .keys = 1 });
    rk_receiver *receiver = open_receiver(diamond.top, NULL);
    send_keys(open_sender(diamond.top, NULL), 0, 4);
    expect_results(receiver, 1, 0);
    expect_results(receiver, 3, -ENOSPC);
    close_diamond(&diamond, 0, false);
}

/* Nothing says whose the two completions are, so the side's failure may take one of them. */
Test(losses, a_completion_that_is_left_over_covers_no_later_failure)
{
    for (size_t at = 0; at < 2; at++) {
        const struct diamond diamond = open_diamond("echo", NULL);
        rk_sender *client = open_sender(diamond.top, &(rk_sender_opts){ .flags = RK_COMPLETIONS });
        rk_sender *other = open_sender(diamond.sides[at], NULL);
        rk_receiver *receiver =
            open_receiver(diamond.join, &(rk_receiver_opts){ .replies_to = client });
        send_failing(client, 1);
        expect_results(receiver, 2, -ENOMSG);
        send_failing(other, 1);
        MUST_FAIL(rk_drain(diamond.join, PATIENCE), -ENOMSG, "1 message failed");
        send_failing(other, 1);
        MUST_FAIL(rk_close(diamond.runtime), -ENOMSG, "1 message failed");
    }
}

Test(losses, refusals_that_a_sink_reports_are_not_told_again_after_an_earlier_drain)
{
    rk_runtime *runtime = open_runtime(&number_module, NULL);
    rk_actor *actor = spawn_actor(runtime, "recount", &(rk_actor_opts){ .keys = 1 });
    rk_sender *sender = open_sender(actor, NULL);
    rk_sink *sink;
    MUST(rk_start(runtime));
    send_keys(sender, 0, 6);
    MUST_FAIL(rk_drain(actor, PATIENCE), -ENOMSG, "5 messages failed");
    MUST(rk_sink_open(actor, "/dev/null", NULL, &sink));
    send_keys(sender, 6, 3);
    MUST_EQUAL(rk_sink_close(sink), -EOVERFLOW);
    MUST(rk_close(runtime));
}

Test(losses, refusals_that_a_drain_and_a_sink_both_report_do_not_cover_later_failures)
{
    rk_runtime *runtime = open_runtime(&number_module, NULL);
    rk_actor *actor = spawn_actor(runtime, "recount", &(rk_actor_opts){ .keys = 1 });
    rk_sender *sender = open_sender(actor, NULL);
    rk_stream_stats stats = { .size = sizeof stats };
    rk_sink *sink;
    MUST(rk_sink_open(actor, "/dev/null", NULL, &sink));
    MUST(rk_start(runtime));
    for (uint64_t key = 0; key < 4; key++)
        MUST(rk_send(sender, key, &(numbered){ 0 }, sizeof(numbered), PATIENCE));
    WAIT_UNTIL(!rk_get_sink_stats(sink, &stats) && stats.refused == 3 && stats.messages == 1);
    MUST_FAIL(rk_drain(actor, PATIENCE), -ENOMSG, "3 messages failed");
    MUST_EQUAL(rk_sink_close(sink), -EOVERFLOW);
    for (uint64_t key = 4; key < 7; key++)
        MUST(rk_send(sender, key, &(numbered){ 0 }, sizeof(numbered), PATIENCE));
    MUST_FAIL(rk_close(runtime), -ENOMSG, "3 messages failed");
}

Test(losses, a_full_table_is_named_unless_a_receiver_has_returned_its_refusals)
{
    for (int reads = 0; reads <= 1; reads++) {
        struct rig rig = open_rig(&number_module, "recount", &(struct rig_opts){ .actor.keys = 1 });
        for (uint64_t key = 0; key < 3; key++)
            MUST(rk_send(rig.sender, key, &(numbered){ 0 }, sizeof(numbered), PATIENCE));
        for (int at = 0; reads && at < 3; at++)
            MUST_EQUAL(try_receive(rig.receiver, PATIENCE), at ? -ENOSPC : 0);
        if (reads)
            MUST(rk_close(rig.runtime));
        else
            MUST_FAIL(rk_close(rig.runtime), -ENOMSG,
                      "2 messages failed, the last with code -28 (its state table is full");
    }
}

/* Each gets the same refusal, which must not be set against the other. */
Test(losses, a_refusal_counts_once_however_many_receivers_return_it)
{
    struct rig rig = open_rig(&number_module, "recount", &(struct rig_opts){ .actor.keys = 1 });
    rk_receiver *receivers[] = { rig.receiver, open_receiver(rig.actor, NULL) };
    for (uint64_t key = 0; key < 3; key++)
        MUST(rk_send(rig.sender, key, &(numbered){ 0 }, sizeof(numbered), PATIENCE));
    for (int at = 0; at < 4; at++)
        MUST_EQUAL(try_receive(receivers[at % 2], PATIENCE), at < 2 ? 0 : -ENOSPC);
    MUST_FAIL(rk_close(rig.runtime), -ENOMSG, "1 message failed");
}

Test(losses, what_the_program_has_heard_of_is_not_told_after_other_losses)
{
    struct rig rig = open_rig(&number_module, "echo", NULL);
    rk_sender *asker = open_sender(rig.actor, &(rk_sender_opts){ .flags = RK_COMPLETIONS });
    rk_receiver *answers = open_receiver(rig.actor, &(rk_receiver_opts){ .replies_to = asker });
    send_failing(rig.sender, 2);
    take_letters(rig.actor, 2);
    MUST(rk_pause(rig.actor));
    send_numbers(open_sender(rig.actor, &(rk_sender_opts){ .max_age_ns = 1 }), 0, 2);
    sleep_ns(MILLISECOND);
    MUST(rk_resume(rig.actor));
    MUST(rk_drain(rig.actor, PATIENCE));

    send_failing(asker, 1);
    MUST_EQUAL(try_receive(answers, PATIENCE), -ENOMSG);
    MUST(rk_close(rig.runtime));
}

Test(losses, a_program_can_ask_for_silence)
{
    struct rig rig =
        open_rig(&number_module, "echo", &(struct rig_opts){ .actor.on_error = RK_ERROR_IGNORE });
    rk_event event;
    send_failing(rig.sender, 2);
    echo_numbers(&rig, 0, 1);
    MUST(rk_drain(rig.actor, PATIENCE));
    MUST_EQUAL(count_loss_events(rig.runtime, &event), 0);
    MUST_EQUAL(finish_rig(&rig).messages_failed, 2);
}

Test(losses, events_come_by_themselves_and_only_as_the_count_doubles)
{
    struct rig rig = open_rig(&number_module, "echo", NULL);
    rk_event event;
    send_failing(rig.sender, 1);
    WAIT_UNTIL(count_loss_events(rig.runtime, &event) == 1);
    for (int failures = 2; failures <= 20; failures++) {
        send_failing(rig.sender, 1);
        MUST_EQUAL(rk_drain(rig.actor, PATIENCE), -ENOMSG);
    }
    MUST_EQUAL(count_loss_events(rig.runtime, &event), 5);
    cr_assert(strstr(event.text, "16 messages failed"), "%s", event.text);
    MUST(rk_close(rig.runtime));
}

Test(losses, those_before_a_snapshot_are_not_told_again)
{
    const struct rig_opts unstarted = { .unstarted = true };
    struct rig rig = open_rig(&number_module, "echo", NULL);
    rk_snapshot *snapshot;
    send_failing(rig.sender, 3);
    MUST_EQUAL(rk_drain(rig.actor, PATIENCE), -ENOMSG);
    MUST(rk_snapshot_take(rig.runtime, &snapshot));
    MUST(rk_close(rig.runtime));

    rig = open_rig(&number_module, "echo", &unstarted);
    MUST(rk_restore(rig.runtime, snapshot));
    rk_snapshot_free(snapshot);
    MUST(rk_start(rig.runtime));
    send_failing(rig.sender, 1);
    MUST_FAIL(rk_close(rig.runtime), -ENOMSG, "1 message failed");
}

Test(losses, a_runtime_that_was_never_started_says_what_it_had_accepted)
{
    struct rig rig = open_rig(&number_module, "echo", &(struct rig_opts){ .unstarted = true });
    send_numbers(rig.sender, 0, 4);
    MUST_FAIL(rk_close(rig.runtime), -ENOMSG, "4 messages went unhandled, as rk_start()");
}
