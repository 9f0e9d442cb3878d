/* Ended streams, stopped actors, handles that come and go, and clocks. */
#include "persist/snapshot/image.h"
#include "snapshot/kit.h"

TestSuite(graphs, .init = enter_scratch_folder, .fini = leave_scratch_folder);

static void send_value(rk_sender *sender, uint64_t key, uint64_t value)
{
    MUST(rk_send(sender, key, &(entry){ value }, sizeof(entry), PATIENCE));
}

static uint64_t next_value(rk_receiver *receiver)
{
    entry message;
    receive(receiver, &message, sizeof message);
    return message.value;
}

static void must_have_ended(rk_receiver *receiver)
{
    MUST_EQUAL(rk_recv(receiver, NULL, 0, NULL, PATIENCE), -ENODATA);
}

/* Takes a snapshot, and closes the runtime. */
static rk_snapshot *leave(rk_runtime *runtime)
{
    rk_snapshot *snapshot;
    MUST(rk_snapshot_take(runtime, &snapshot));
    MUST(rk_close(runtime));
    return snapshot;
}

static void go_on_from(rk_runtime *runtime, rk_snapshot *snapshot)
{
    MUST(rk_restore(runtime, snapshot));
    rk_snapshot_free(snapshot);
    MUST(rk_start(runtime));
}

static const struct rig_opts unstarted = { .unstarted = true };

Test(graphs, a_sender_that_ended_long_ago_stays_ended)
{
    struct rig rig = open_rig(&ledger_module, "relay", &unstarted);
    rk_sender *early = open_sender(rig.actor, &(rk_sender_opts){ .name = "early" });
    MUST(rk_start(rig.runtime));
    send_value(early, 0, 7);
    MUST(rk_send_tick(early, 1, PATIENCE));
    MUST(rk_sender_close(early));
    MUST(rk_drain(rig.actor, PATIENCE));
    rk_snapshot *snapshot = leave(rig.runtime);

    for (int generation = 0; generation < 2; generation++) {
        rig = open_rig(&ledger_module, "relay", &unstarted);
        early = open_sender(rig.actor, &(rk_sender_opts){ .name = "early" });
        rk_position position = sent_in(snapshot, early);
        cr_assert(position.messages == 1 && position.controls == 1 && position.ended);
        cr_assert(!sent_in(snapshot, rig.sender).ended);
        go_on_from(rig.runtime, snapshot);
        MUST_FAIL(rk_send(early, 0, NULL, 0, 0), -EPIPE, "closed before the snapshot");
        MUST(rk_sender_close(early));
        snapshot = generation ? NULL : leave(rig.runtime);
    }
    MUST_EQUAL(next_value(rig.receiver), 7);
    send_value(rig.sender, 0, 8);
    MUST_EQUAL(next_value(rig.receiver), 8);
    MUST_EQUAL(finish_rig(&rig).messages_offered, 2);
}

Test(graphs, what_a_passing_sender_left_queued_is_kept_without_it)
{
    struct rig rig = open_rig(&ledger_module, "ledger", NULL);
    MUST(rk_pause(rig.actor));
    rk_sender *passing = open_sender(rig.actor, NULL);
    MUST(rk_send_params(passing, &(terms){ 10 }, sizeof(terms), PATIENCE));
    send_value(passing, 0, 1);
    MUST(rk_sender_close(passing));
    rk_snapshot *snapshot = leave(rig.runtime);

    rig = open_rig(&ledger_module, "ledger", &unstarted);
    go_on_from(rig.runtime, snapshot);
    MUST_EQUAL(next_value(rig.receiver), 10);
    MUST(rk_sender_close(rig.sender));
    MUST_EQUAL(next_value(rig.receiver), 20); /* from the end handler */
    must_have_ended(rig.receiver);
    MUST(rk_close(rig.runtime));
}

static struct rig open_pair(rk_actor **second)
{
    struct rig rig = { open_runtime(&ledger_module, NULL) };
    rig.actor =
        spawn_actor(rig.runtime, "ledger",
                    &(rk_actor_opts){ .params = &(terms){ 1 }, .params_size = sizeof(terms) });
    *second = spawn_actor(rig.runtime, "relay", NULL);
    MUST(rk_connect(rig.actor, *second, NULL));
    rig.sender = open_sender(rig.actor, NULL);
    rig.receiver = open_receiver(*second, NULL);
    return rig;
}

Test(graphs, a_stopped_actor_stays_stopped_and_may_be_left_out_once_it_is_done)
{
    rk_actor *second, *found;
    struct rig rig = open_pair(&second);
    MUST(rk_start(rig.runtime));
    send_value(rig.sender, 0, 1);
    MUST(rk_drain(second, PATIENCE));
    MUST(rk_pause(second));
    MUST(rk_pause(rig.actor));
    send_value(rig.sender, 0, 2);
    MUST(rk_stop(rig.actor));
    rk_snapshot *snapshot;
    MUST(rk_snapshot_take(rig.runtime, &snapshot));
    MUST(rk_resume(second));
    MUST(rk_close(rig.runtime));

    rig = open_pair(&second);
    go_on_from(rig.runtime, snapshot);
    MUST_EQUAL(rk_find(rig.runtime, "ledger", &found), -ENOENT);
    MUST_FAIL(rk_send(rig.sender, 0, NULL, 0, 0), -EPIPE, "stopped");
    MUST(rk_drain(second, PATIENCE));
    MUST_EQUAL(actor_stats(rig.actor).block.messages_dropped, 1);
    cr_expect(actor_stats(rig.actor).dropped_other == 1 &&
              !actor_stats(rig.actor).dropped_ring_full);
    snapshot = leave(rig.runtime);

    rig.runtime = open_runtime(&ledger_module, NULL);
    rig.receiver = open_receiver(spawn_actor(rig.runtime, "relay", NULL), NULL);
    go_on_from(rig.runtime, snapshot);
    MUST_EQUAL(next_value(rig.receiver), 1);
    MUST_EQUAL(next_value(rig.receiver), 2); /* from the end handler, once */
    must_have_ended(rig.receiver);
    MUST(rk_snapshot_take(rig.runtime, &snapshot));
    cr_assert(received_in(snapshot, rig.receiver).ended);
    rk_snapshot_free(snapshot);
    MUST(rk_close(rig.runtime));
}

Test(graphs, replies_find_their_senders_though_opened_in_another_order)
{
    const char *const names[] = { "a", "b" };
    rk_snapshot *snapshot = NULL;
    for (uint64_t run = 0; run < 2; run++) {
        rk_runtime *runtime = open_runtime(&ledger_module, NULL);
        rk_actor *actor = spawn_actor(runtime, "relay", NULL);
        rk_sender *senders[2];
        rk_receiver *receivers[2];
        for (uint64_t turn = 0; turn < 2; turn++) {
            uint64_t at = turn ^ run;
            senders[at] = open_sender(actor, &(rk_sender_opts){ .name = names[at] });
            receivers[at] = open_receiver(
                actor, &(rk_receiver_opts){ .name = names[at], .replies_to = senders[at] });
        }
        for (uint64_t at = 0; !run && at < 2; at++)
            send_value(senders[at], 0, at);
        if (run)
            go_on_from(runtime, snapshot);
        for (uint64_t at = 0; run && at < 2; at++)
            MUST_EQUAL(next_value(receivers[at]), at);
        snapshot = leave(runtime);
    }
    rk_snapshot_free(snapshot);
}

Test(graphs, a_full_table_goes_on_in_a_larger_one)
{
    struct rig_opts opts = { .actor = { .keys = 2, .params = &(terms){ 1 }, .params_size = 8 } };
    struct rig rig = open_rig(&ledger_module, "ledger", &opts);
    for (uint64_t key = 0; key < 3; key++)
        send_value(rig.sender, key, 1);
    MUST_FAIL(rk_drain(rig.actor, PATIENCE), -ENOMSG, "table is full");
    rk_snapshot *snapshot = leave(rig.runtime);

    rig = open_rig(&ledger_module, "ledger", &(struct rig_opts){ .unstarted = true });
    go_on_from(rig.runtime, snapshot);
    MUST_EQUAL(actor_stats(rig.actor).keys, 2);
    MUST_EQUAL(next_value(rig.receiver) + next_value(rig.receiver), 2);
    MUST_FAIL(rk_recv(rig.receiver, NULL, 0, NULL, 0), -ENOSPC, "'ledger' is full");
    send_value(rig.sender, 2, 1);
    send_value(rig.sender, 1, 1);
    MUST_EQUAL(next_value(rig.receiver), 1);
    MUST_EQUAL(next_value(rig.receiver), 32);
    MUST(rk_close(rig.runtime));
}

Test(graphs, a_drain_waits_for_a_sweep_that_was_under_way)
{
    struct rig_opts opts = { .receiver.capacity = 1 };
    struct rig rig = open_rig(&ledger_module, "ledger", &opts);
    rk_snapshot *snapshot = NULL;
    for (uint64_t key = 0; key < 3; key++) {
        send_value(rig.sender, key, 1);
        next_value(rig.receiver);
    }
    MUST(rk_send_tick(rig.sender, 1, PATIENCE));
    next_value(rig.receiver);
    snapshot = leave(rig.runtime);

    opts.unstarted = true;
    rig = open_rig(&ledger_module, "ledger", &opts);
    go_on_from(rig.runtime, snapshot);
    MUST_EQUAL(rk_drain(rig.actor, 20 * MILLISECOND), -ETIMEDOUT);
    MUST_EQUAL(next_value(rig.receiver) + next_value(rig.receiver), 2);
    MUST(rk_drain(rig.actor, PATIENCE));
    MUST(rk_close(rig.runtime));
}

Test(graphs, rings_into_an_actor_grow_to_what_waits)
{
    enum { WAITING = 700 };
    rk_snapshot *snapshot = NULL;
    for (int run = 0; run < 2; run++) {
        uint64_t capacity = run ? 2 : WAITING;
        struct rig rig = { open_runtime(&ledger_module, NULL) };
        rk_actor *first = spawn_actor(rig.runtime, "relay", NULL);
        rig.actor = spawn_actor(rig.runtime, "relay", NULL);
        MUST(rk_connect(first, rig.actor,
                        &(rk_connect_opts){ sizeof(rk_connect_opts), .capacity = capacity }));
        rig.sender = open_sender(first, &(rk_sender_opts){ .capacity = capacity });
        rig.receiver = open_receiver(rig.actor, &(rk_receiver_opts){ .capacity = 100 });
        if (!run) {
            MUST(rk_start(rig.runtime));
            for (uint64_t value = 0; value < 2 * WAITING; value++)
                send_value(rig.sender, 0, value);
            snapshot = leave(rig.runtime);
            continue;
        }
        go_on_from(rig.runtime, snapshot);
        for (uint64_t value = 0; value < 2 * WAITING; value++)
            MUST_EQUAL(next_value(rig.receiver), value);
        send_value(rig.sender, 0, 1);
        MUST_EQUAL(next_value(rig.receiver), 1);
        finish_rig(&rig);
    }
}

Test(graphs, a_sender_to_ordered_shards_goes_on_in_the_middle_of_a_turn)
{
    enum { BEFORE = 40, IN_ALL = 140 };
    struct rig_opts opts = { .actor = { .shards = 3, .spread = RK_SPREAD_ORDERED },
                             .unstarted = true };
    struct rig rig = open_rig(&ledger_module, "relay", &opts);
    for (uint64_t value = 0; value < BEFORE; value++)
        send_value(rig.sender, 0, value);
    rk_snapshot *snapshot = leave(rig.runtime);

    rig = open_rig(&ledger_module, "relay", &opts);
    go_on_from(rig.runtime, snapshot);
    for (uint64_t value = BEFORE; value < IN_ALL; value++)
        send_value(rig.sender, 0, value);
    for (uint64_t value = 0; value < IN_ALL; value++)
        MUST_EQUAL(next_value(rig.receiver), value);
    finish_rig(&rig);
}

Test(graphs, params_that_were_waiting_make_way_for_the_next)
{
    struct rig rig = open_rig(&ledger_module, "ledger", &unstarted);
    MUST(rk_send_params(rig.sender, &(terms){ 2 }, sizeof(terms), 0));
    send_value(rig.sender, 0, 1);
    rk_snapshot *snapshot = leave(rig.runtime);

    rig = open_rig(&ledger_module, "ledger", &unstarted);
    MUST(rk_restore(rig.runtime, snapshot));
    rk_snapshot_free(snapshot);
    MUST_EQUAL(rk_send_params(rig.sender, &(terms){ 3 }, sizeof(terms), 0), -EAGAIN);
    MUST(rk_start(rig.runtime));
    MUST_EQUAL(next_value(rig.receiver), 2);
    MUST(rk_send_params(rig.sender, &(terms){ 3 }, sizeof(terms), PATIENCE));
    send_value(rig.sender, 1, 1);
    MUST_EQUAL(next_value(rig.receiver), 3);
    MUST(rk_close(rig.runtime));
}

Test(graphs, a_shard_in_its_back_off_resumes_as_restarted)
{
    struct rig_opts opts = { .actor = { .params = &(terms){ 1 },
                                        .params_size = sizeof(terms),
                                        .on_error = RK_ERROR_RESTART,
                                        .backoff_ns = 2 * PATIENCE } };
    struct rig rig = open_rig(&ledger_module, "ledger", &opts);
    rk_snapshot *snapshot;
    send_value(rig.sender, 0, 1);
    send_value(rig.sender, 1, 12);
    send_value(rig.sender, 0, 2);
    WAIT_UNTIL(actor_stats(rig.actor).messages_failed);
    MUST(rk_snapshot_take(rig.runtime, &snapshot));
    MUST(rk_pause(rig.actor)); /* or closing would wait for it */
    MUST_FAIL(rk_close(rig.runtime), -ENOMSG, "1 message failed");

    opts.unstarted = true;
    rig = open_rig(&ledger_module, "ledger", &opts);
    go_on_from(rig.runtime, snapshot);
    MUST_EQUAL(next_value(rig.receiver), 1);
    MUST_EQUAL(next_value(rig.receiver), 2);
    MUST(rk_close(rig.runtime));
}

#define HOUR (3600 * SECOND)

/* The saving machine had been up `ahead` longer than this one, and saved `ago`. */
static void pretend(rk_snapshot *snapshot, int64_t ahead, int64_t ago)
{
    snapshot->monotonic_ns += ahead;
    snapshot->real_ns -= ago;
}

static uint64_t dropped_after(int64_t max_age, int64_t ahead, int64_t ago)
{
    struct rig_opts opts = { .sender.max_age_ns = max_age, .unstarted = true };
    struct rig rig = open_rig(&ledger_module, "relay", &opts);
    send_value(rig.sender, 0, 1);
    rk_snapshot *snapshot = leave(rig.runtime);
    pretend(snapshot, ahead, ago);
    rig = open_rig(&ledger_module, "relay", &opts);
    go_on_from(rig.runtime, snapshot);
    MUST(rk_drain(rig.actor, PATIENCE));
    uint64_t dropped = actor_stats(rig.actor).block.messages_dropped;
    MUST(rk_close(rig.runtime));
    return dropped;
}

Test(graphs, a_message_ages_by_the_wall_clock_across_a_reboot)
{
    MUST_EQUAL(dropped_after(HOUR, 0, 0), 0);
    MUST_EQUAL(dropped_after(101 * HOUR, 100 * HOUR, HOUR / 2), 0);
    MUST_EQUAL(dropped_after(101 * HOUR, 100 * HOUR, 2 * HOUR), 1);
}

Test(graphs, a_timers_keys_expire_after_a_reboot)
{
    struct rig_opts opts = { .actor = { .key_ttl_ns = 500 * MILLISECOND }, .unstarted = true };
    struct rig rig = open_rig(&ledger_module, "ledger", &opts);
    rk_send_opts later = { .size = sizeof later, .time = rk_now_ns() + 100 * HOUR };
    MUST(rk_receiver_close(rig.receiver));
    MUST(rk_start(rig.runtime));
    MUST(rk_send_with(rig.sender, &later, &(entry){ 1 }, sizeof(entry), PATIENCE));
    MUST(rk_drain(rig.actor, PATIENCE));
    rk_snapshot *snapshot = leave(rig.runtime);
    pretend(snapshot, 100 * HOUR, 0);

    rig = open_rig(&ledger_module, "ledger", &opts);
    MUST(rk_receiver_close(rig.receiver));
    MUST(rk_restore(rig.runtime, snapshot));
    rk_snapshot_free(snapshot);
    MUST_EQUAL(actor_stats(rig.actor).keys, 1);
    MUST(rk_start(rig.runtime));
    WAIT_UNTIL(actor_stats(rig.actor).keys == 0);
    MUST(rk_close(rig.runtime));
}

Test(graphs, a_failed_actor_keeps_a_snapshot_from_being_taken)
{
    struct rig rig =
        open_rig(&ledger_module, "ledger", &(struct rig_opts){ .actor.on_error = RK_ERROR_STOP });
    rk_snapshot *snapshot;
    send_value(rig.sender, 0, 12);
    MUST_EQUAL(rk_recv(rig.receiver, NULL, 0, NULL, PATIENCE), -EIO);
    MUST_FAIL(rk_snapshot_take(rig.runtime, &snapshot), -EIO, "'ledger'");
    cr_assert_null(snapshot);
    MUST_EQUAL(rk_close(rig.runtime), -EIO);
}
