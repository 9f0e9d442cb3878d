/* Changing a graph while it runs. */
#include "reports.h"

enum { KEYS = 3, CAPACITY = 15, STRETCH = 3 * CAPACITY };

/* An endless stream through two stages that change nothing, read by the test's own thread. */
struct flow {
    rk_runtime *runtime;
    rk_actor *first, *last;
    rk_receiver *receiver;
    struct feeder feeder;
    uint64_t next; /* that the receiver must get */
};

static void start_flow(struct flow *flow)
{
    flow->runtime = open_runtime(&flow_actors, NULL);
    flow->first = spawn_affine(flow->runtime, 1, 0, ACTOR(.name = "first"));
    flow->last = spawn_affine(flow->runtime, 1, 0, ACTOR(.name = "last"));
    MUST(rk_connect(flow->first, flow->last, EDGE(.capacity = CAPACITY)));
    flow->receiver = open_receiver(flow->last, RECEIVER(.capacity = CAPACITY));
    flow->feeder.sender = open_sender(flow->first, SENDER(.capacity = CAPACITY));
    flow->feeder.count = UINT64_MAX;
    flow->feeder.keys = KEYS;
    MUST(rk_start(flow->runtime));
    start_feeder(&flow->feeder);
}

static void read_on(struct flow *flow, uint64_t count)
{
    for (; count; count--, flow->next++)
        expect_number(flow->receiver, flow->next % KEYS, flow->next);
}

/* Reads the numbers from `next` to the end of the stream, and returns the one after the last. */
static uint64_t read_rest(rk_receiver *receiver, uint64_t next)
{
    number got;
    int status;
    while (!(status = rk_recv(receiver, &got, sizeof got, NULL, PATIENCE)))
        MUST_EQUAL(got.value, next++);
    MUST_EQUAL(status, -ENODATA);
    return next;
}

static void end_flow(struct flow *flow)
{
    flow->feeder.told_to_stop = true;
    flow->next = read_rest(flow->receiver, flow->next);
    MUST_EQUAL(join_feeder(&flow->feeder), 0);
    MUST_EQUAL(flow->next, flow->feeder.sent);
    expect_counts(flow->first, flow->next, 0, 0);
    expect_counts(flow->last, flow->next, 0, 0);
}

static uint64_t first_number(rk_receiver *receiver)
{
    number got;
    receive(receiver, &got, sizeof got);
    return got.value;
}

Test(lifecycle, a_branch_added_under_traffic_gets_everything_from_then_on)
{
    struct flow flow = { 0 };
    rk_receiver *branches[2];
    uint64_t read_before[2];
    start_flow(&flow);
    for (int at = 0; at < 2; at++) {
        read_on(&flow, STRETCH);
        rk_actor *branch = spawn_affine(flow.runtime, 1, 0, ACTOR(.backend = placed(0x2, at)));
        branches[at] = open_receiver(branch, NULL);
        read_before[at] = flow.next;
        MUST(rk_connect(flow.first, branch, NULL));
    }
    read_on(&flow, STRETCH);
    end_flow(&flow);

    for (int at = 0; at < 2; at++) {
        uint64_t first = first_number(branches[at]);
        cr_assert(first >= read_before[at] && first <= read_before[at] + 2 * CAPACITY);
        MUST_EQUAL(read_rest(branches[at], first + 1), flow.next);
    }
    MUST(rk_close(flow.runtime));
}

Test(lifecycle, receivers_come_and_go_under_traffic_and_each_gets_an_unbroken_run)
{
    struct flow flow = { 0 };
    start_flow(&flow);
    for (int round = 0; round < 4; round++) {
        rk_receiver *guest = open_receiver(round % 2 ? flow.first : flow.last, NULL);
        read_on(&flow, STRETCH);
        uint64_t first = first_number(guest);
        cr_assert_geq(first, flow.next - STRETCH);
        for (uint64_t n = first + 1; n < flow.next; n++)
            expect_number(guest, n % KEYS, n);
        MUST(rk_receiver_close(guest));
    }
    end_flow(&flow);
    MUST(rk_close(flow.runtime));
}

Test(lifecycle, pausing_and_resuming_under_traffic_loses_nothing)
{
    struct flow flow = { 0 };
    start_flow(&flow);
    for (int round = 0; round < 6; round++) {
        rk_actor *actor = round % 2 ? flow.first : flow.last;
        read_on(&flow, CAPACITY + round);
        MUST(rk_pause(actor));
        MUST_EQUAL(actor_stats(actor).state, RK_ACTOR_PAUSED);
        MUST(rk_resume(actor));
    }
    end_flow(&flow);
    MUST(rk_close(flow.runtime));
}

Test(lifecycle, stopping_one_branch_under_traffic_frees_the_others)
{
    struct flow flow = { 0 };
    start_flow(&flow);
    rk_actor *branch = spawn_affine(flow.runtime, 1, 0, NULL);
    MUST(rk_pause(branch));
    MUST(rk_connect(flow.first, branch, EDGE(.capacity = CAPACITY)));
    read_on(&flow, CAPACITY);
    WAIT_UNTIL(actor_stats(branch).block.input_queue_depth == CAPACITY);
    MUST(rk_stop(branch));
    read_on(&flow, 2 * STRETCH);
    end_flow(&flow);
    expect_counts(branch, 0, CAPACITY, 0);
    MUST(rk_close(flow.runtime));
}

Test(lifecycle, stopping_the_head_under_traffic_refuses_its_sender_and_ends_the_chain)
{
    struct flow flow = { 0 };
    start_flow(&flow);
    read_on(&flow, STRETCH);
    MUST(rk_stop(flow.first));
    MUST_EQUAL(join_feeder(&flow.feeder), -EPIPE);
    uint64_t handled = read_rest(flow.receiver, flow.next);
    expect_counts(flow.first, handled, flow.feeder.sent - handled, 0);
    expect_counts(flow.last, handled, 0, 0);
    MUST(rk_close(flow.runtime));
}

Test(lifecycle, senders_come_and_go_while_one_keeps_the_stream_open)
{
    enum { GUESTS = 8, EACH = 10 };
    struct rig rig = open_rig(&flow_actors, "fold", &(struct rig_opts){ .actor.shards = 2 });
    for (uint64_t guest = 0; guest < GUESTS; guest++) {
        rk_sender *sender = open_sender(rig.actor, NULL);
        for (uint64_t n = 0; n < EACH; n++)
            send_number(sender, guest, n);
        MUST(rk_sender_close(sender));
    }
    folded states[GUESTS] = { 0 };
    for (int left = GUESTS * EACH; left; left--) {
        number got;
        uint64_t key = receive(rig.receiver, &got, sizeof got).key;
        cr_assert_lt(key, GUESTS);
        MUST_EQUAL(got.value, fold_in(&states[key], states[key].count));
    }
    expect_counts(rig.actor, GUESTS * EACH, 0, 0);
    finish_rig(&rig);
}

Test(lifecycle, a_paused_actor_handles_nothing_while_its_neighbour_goes_on)
{
    struct rig rig = open_rig(&flow_actors, "fold",
                              &(struct rig_opts){ .actor.shards = 2, .sender.capacity = CAPACITY });
    rk_actor *neighbour = spawn_affine(rig.runtime, 2, 0, NULL);
    rk_sender *sender = open_sender(neighbour, NULL);
    rk_receiver *receiver = open_receiver(neighbour, NULL);
    MUST(rk_pause(rig.actor));
    send_numbers(rig.sender, 0, CAPACITY, 1);
    MUST_EQUAL(rk_send(rig.sender, 0, NULL, 0, 0), -EAGAIN);
    send_number(sender, 0, 21);
    expect_number(receiver, 0, 42);
    expect_silence(rig.receiver);
    MUST_FAIL(rk_drain(rig.actor, MILLISECOND), -ETIMEDOUT, "paused");
    MUST_EQUAL(actor_stats(rig.actor).block.input_queue_depth, CAPACITY);

    MUST(rk_resume(rig.actor));
    folded state = { 0 };
    for (uint64_t n = 0; n < CAPACITY; n++)
        expect_number(rig.receiver, 0, fold_in(&state, n));
    finish_rig(&rig);
}

Test(lifecycle, after_a_drain_everything_sent_upstream_is_ready_to_read)
{
    enum { COUNT = 200 };
    rk_runtime *runtime = open_runtime(&flow_actors, NULL);
    rk_actor *stages[3];
    for (int at = 0; at < 3; at++) {
        stages[at] = spawn_affine(runtime, 1, 1, ACTOR(.backend = placed(0x1, at)));
        if (at)
            MUST(rk_connect(stages[at - 1], stages[at], EDGE(.capacity = STRETCH)));
    }
    rk_sender *sender = open_sender(stages[0], NULL);
    rk_receiver *receiver = open_receiver(stages[2], NULL);
    MUST(rk_start(runtime));
    for (uint64_t first = 0; first < 2 * COUNT; first += COUNT) {
        send_numbers(sender, first, COUNT, KEYS);
        if (first) /* polling must not keep the actors from their work */
            WAIT_UNTIL(rk_drain(stages[2], 0) != -EAGAIN)
        else
            MUST(rk_drain(stages[2], PATIENCE));
        for (int at = 0; at < 3; at++)
            MUST_EQUAL(actor_stats(stages[at]).block.messages_processed, first + COUNT);
        for (uint64_t n = first; n < first + COUNT; n++) {
            number got;
            MUST(rk_recv(receiver, &got, sizeof got, NULL, 0));
            MUST_EQUAL(got.value, n + 3);
        }
    }
    MUST(rk_close(runtime));
}

Test(lifecycle, a_stop_drops_what_is_queued_and_runs_the_end_handler)
{
    struct rig rig = open_rig(&time_actors, "window", &(struct rig_opts){ .actor.shards = 2 });
    send_numbers(rig.sender, 1, 2, OWN_KEYS);
    MUST(rk_drain(rig.actor, PATIENCE));
    MUST(rk_pause(rig.actor));
    send_numbers(rig.sender, 1, 5, OWN_KEYS);
    MUST(rk_stop(rig.actor));
    MUST_FAIL(rk_send(rig.sender, 0, NULL, 0, PATIENCE), -EPIPE, "'window'");
    EXPECT_REPORTS(rig.receiver, { 1, { BY_END, 1, 0 } }, { 2, { BY_END, 2, 0 } });
    expect_end(rig.receiver);
    expect_counts(rig.actor, 2, 5, 0);
    MUST_EQUAL(finish_rig(&rig).state, RK_ACTOR_ENDED);
}

Test(lifecycle, a_stop_during_or_after_the_end_handler_does_not_run_it_again)
{
    enum { WINDOWS = 6 };
    for (int read_first = 1; read_first <= WINDOWS; read_first += WINDOWS - 1) {
        struct rig rig =
            open_rig(&time_actors, "window", &(struct rig_opts){ .receiver.capacity = 1 });
        send_numbers(rig.sender, 1, WINDOWS, OWN_KEYS);
        MUST(rk_sender_close(rig.sender));
        uint64_t total = 0;
        for (int read = 1; read <= WINDOWS; read++) {
            report got;
            receive(rig.receiver, &got, sizeof got);
            total += got.sum;
            if (read == read_first)
                MUST(rk_stop(rig.actor));
        }
        MUST_EQUAL(total, WINDOWS * (WINDOWS + 1) / 2);
        expect_end(rig.receiver);
        MUST(rk_stop(rig.actor));
        expect_counts(rig.actor, WINDOWS, 0, 0);
        MUST(rk_close(rig.runtime));
    }
}

Test(lifecycle, a_receiver_opened_after_the_end_sees_the_end)
{
    struct rig rig = open_rig(&flow_actors, "fold", &(struct rig_opts){ .actor.shards = 2 });
    MUST(rk_sender_close(rig.sender));
    expect_end(rig.receiver);
    expect_end(open_receiver(rig.actor, NULL));
    MUST(rk_close(rig.runtime));
}

Test(lifecycle, a_name_finds_its_actor_until_a_stop_frees_it_for_a_successor)
{
    rk_runtime *runtime = open_runtime(&flow_actors, NULL);
    rk_actor_opts opts = { .size = sizeof opts, .name = "model" };
    rk_actor *found,
        *unnamed[] = { spawn_actor(runtime, "fold", NULL), spawn_actor(runtime, "fold", NULL) };
    MUST(rk_start(runtime));
    MUST(rk_find(runtime, "fold", &found));
    cr_assert_eq(found, unnamed[0]);
    MUST(rk_find(runtime, "fold-2", &found));
    cr_assert_eq(found, unnamed[1]);

    for (uint64_t slope = 2; slope <= 3; slope++) {
        MUST_FAIL(rk_find(runtime, "model", &found), -ENOENT, "'model'");
        spawn_affine(runtime, slope, 0, &opts);
        MUST_FAIL(rk_spawn(runtime, "fold", &opts, &found), -EEXIST, "'model'");
        MUST(rk_find(runtime, "model", &found));
        rk_receiver *receiver = open_receiver(found, NULL);
        send_number(open_sender(found, NULL), 0, 10);
        expect_number(receiver, 0, 10 * slope);
        MUST(rk_stop(found));
    }
    MUST(rk_close(runtime));
}
