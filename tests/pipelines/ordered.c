/* Shards that take turns, and whose readers see the order of the stream. */
#include "reports.h"

enum { SHARDS = 3, KEYS = 5 };

/* Lanes take turns of 32, so these end in the middle of one, after every shard has had several. */
enum { LANE_COUNT = 230, TEAM_COUNT = 26 };

struct layout {
    const char *type;
    uint64_t count;
    size_t burst;
    bool has_head; /* an actor stands before the ordered one */
    bool has_tail; /* and a fold after it */
    unsigned placement;
    uint64_t capacity;
};

static void check_order(struct layout layout)
{
    rk_runtime *runtime = open_runtime(&flow_actors, &(rk_runtime_opts){ .workers = SHARDS });
    rk_actor *ordered = spawn_actor(runtime, layout.type,
                                    ACTOR(.shards = SHARDS, .spread = RK_SPREAD_ORDERED,
                                          .backend = placed(layout.placement, 1)));
    rk_actor *first = ordered, *last = ordered;
    if (layout.has_head) {
        first = spawn_affine(runtime, 1, 0, ACTOR(.backend = placed(layout.placement, 0)));
        MUST(rk_connect(first, ordered, EDGE(.capacity = layout.capacity)));
    }
    if (layout.has_tail) {
        last = spawn_actor(runtime, "fold", ACTOR(.backend = placed(layout.placement, 2)));
        MUST(rk_connect(ordered, last, EDGE(.capacity = layout.capacity)));
    }
    rk_receiver *receiver = open_receiver(last, RECEIVER(.capacity = layout.capacity));
    struct feeder feeder = { .sender = open_sender(first, SENDER(.capacity = layout.capacity)),
                             .count = layout.count,
                             .keys = KEYS,
                             .burst = layout.burst };
    MUST(rk_start(runtime));
    start_feeder(&feeder);

    folded states[KEYS] = { 0 };
    uint64_t failed = 0;
    for (uint64_t n = 0; n < layout.count; n++) {
        failed += repeats_of(n) < 0;
        for (int at = 0; at < repeats_of(n); at++) {
            uint64_t value = 10 * n + (uint64_t)at;
            expect_number(receiver, n % KEYS,
                          layout.has_tail ? fold_in(&states[n % KEYS], value) : value);
        }
    }
    expect_end(receiver);
    MUST_EQUAL(join_feeder(&feeder), 0);
    expect_counts(ordered, layout.count - failed, 0, failed);
    MUST(rk_close(runtime));
}

Test(ordered, lanes_that_filter_fail_and_multiply_keep_the_order_of_a_sender)
{
    check_order((struct layout){ .type = "repeat", .count = LANE_COUNT });
}

Test(ordered, bursts_may_span_turns)
{
    check_order((struct layout){ .type = "repeat", .count = LANE_COUNT, .burst = 77 });
}

/* Every output waits before the first peek, so that each shard's ring holds several turns. */
Test(ordered, a_peeked_burst_ends_with_its_turn)
{
    rk_runtime *runtime = open_runtime(&flow_actors, &(rk_runtime_opts){ .workers = SHARDS });
    rk_actor *ordered =
        spawn_affine(runtime, 1, 0, ACTOR(.shards = SHARDS, .spread = RK_SPREAD_ORDERED));
    rk_receiver *receiver = open_receiver(ordered, NULL);
    rk_sender *sender = open_sender(ordered, NULL);
    MUST(rk_start(runtime));
    send_numbers(sender, 0, LANE_COUNT, KEYS);
    MUST(rk_drain(ordered, PATIENCE));
    for (uint64_t n = 0; n < LANE_COUNT;) {
        rk_burst burst;
        MUST(rk_peek(receiver, SIZE_MAX, &burst, PATIENCE));
        for (size_t at = 0; at < burst.count; at++)
            MUST_EQUAL(((const uint64_t *)burst.messages)[at], n++);
        MUST(rk_release(receiver, burst.count));
    }
    MUST(rk_close(runtime));
}

Test(ordered, teams_take_turns_message_by_message)
{
    check_order((struct layout){ .type = "team_repeat", .count = TEAM_COUNT, .burst = 5 });
}

Test(ordered, the_order_holds_from_an_actor_into_an_actor)
{
    check_order((struct layout){
        .type = "repeat", .count = LANE_COUNT, .burst = 50, .has_head = true, .has_tail = true });
}

Test(ordered, the_order_holds_between_back_ends)
{
    struct layout layout = {
        .type = "repeat", .count = LANE_COUNT, .has_head = true, .has_tail = true, .placement = 0x2
    };
    check_order(layout);
    layout.placement = 0x5;
    check_order(layout);
}

Test(ordered, the_smallest_rings_do_not_deadlock)
{
    check_order((struct layout){ .type = "team_repeat",
                                 .count = TEAM_COUNT,
                                 .has_head = true,
                                 .has_tail = true,
                                 .capacity = MOST_REPEATS });
    check_order((struct layout){ .type = "repeat", .count = 100, .capacity = MOST_REPEATS });
}

Test(ordered, a_lone_message_never_waits_for_its_turn_to_fill)
{
    enum { PAST_TWO_TURNS = 66 };
    line same = { 1, 0 };
    struct rig rig = open_rig(
        &flow_actors, "affine",
        &(struct rig_opts){ .actor = { PARAMS(same), .shards = 2, .spread = RK_SPREAD_ORDERED } });
    for (uint64_t n = 0; n < PAST_TWO_TURNS; n++) {
        send_number(rig.sender, n, n);
        expect_number(rig.receiver, n, n);
    }
    finish_rig(&rig);
}

Test(ordered, a_sharded_reader_sees_each_key_in_order)
{
    rk_runtime *runtime = open_runtime(&flow_actors, &(rk_runtime_opts){ .workers = SHARDS });
    rk_actor *ordered =
        spawn_affine(runtime, 1, 0, ACTOR(.shards = SHARDS, .spread = RK_SPREAD_ORDERED));
    rk_actor *fold = spawn_actor(runtime, "fold", ACTOR(.shards = 2, .spread = RK_SPREAD_MODULO));
    MUST(rk_connect(ordered, fold, NULL));
    rk_receiver *receiver = open_receiver(fold, NULL);
    rk_sender *sender = open_sender(ordered, NULL);
    MUST(rk_start(runtime));
    send_numbers(sender, 0, LANE_COUNT, KEYS);
    MUST(rk_sender_close(sender));

    folded states[KEYS] = { 0 };
    for (int left = LANE_COUNT; left; left--) {
        number got;
        uint64_t key = receive(receiver, &got, sizeof got).key;
        cr_assert_lt(key, KEYS);
        MUST_EQUAL(got.value, fold_in(&states[key], key + states[key].count * KEYS));
    }
    expect_end(receiver);
    MUST(rk_close(runtime));
}

Test(ordered, may_be_added_to_a_running_graph_with_its_readers_first)
{
    line same = { 1, 0 };
    struct rig rig =
        open_rig(&flow_actors, "affine", &(struct rig_opts){ .actor = { PARAMS(same) } });
    send_number(rig.sender, 0, 7);
    expect_number(rig.receiver, 0, 7);
    rk_actor *ordered =
        spawn_affine(rig.runtime, 2, 0, ACTOR(.shards = SHARDS, .spread = RK_SPREAD_ORDERED));
    rk_receiver *receiver = open_receiver(ordered, NULL);
    MUST(rk_connect(rig.actor, ordered, NULL));

    send_numbers(rig.sender, 0, LANE_COUNT, KEYS);
    MUST(rk_sender_close(rig.sender));
    for (uint64_t n = 0; n < LANE_COUNT; n++)
        expect_number(receiver, n % KEYS, 2 * n);
    expect_end(receiver);
    MUST(rk_close(rig.runtime));
}

/* The first shard's ring is full after one message, so the second gets a whole turn ahead. */
Test(ordered, a_stop_ends_the_stream_though_one_shard_was_ahead)
{
    for (int has_tail = 0; has_tail <= 1; has_tail++) {
        rk_runtime *runtime = open_runtime(&flow_actors, NULL);
        rk_actor *ordered =
            spawn_actor(runtime, "team_repeat", ACTOR(.shards = 2, .spread = RK_SPREAD_ORDERED));
        rk_actor *last = has_tail ? spawn_affine(runtime, 1, 0, NULL) : ordered;
        if (has_tail) {
            MUST(rk_connect(ordered, last, EDGE(.capacity = MOST_REPEATS + 1)));
            MUST(rk_pause(last));
        }
        rk_receiver *receiver = open_receiver(last, RECEIVER(.capacity = MOST_REPEATS + 1));
        rk_sender *sender = open_sender(ordered, NULL);
        MUST(rk_start(runtime));
        const uint64_t sent[] = { 3, 1, 7, 5 }, kept[] = { 30, 31, 32, 10, 50 };
        for (size_t at = 0; at < COUNT_OF(sent); at++)
            send_number(sender, 0, sent[at]);
        WAIT_UNTIL(actor_stats(ordered).block.messages_processed == 3);
        MUST(rk_stop(ordered));
        MUST(rk_resume(last));

        for (size_t at = 0; at < COUNT_OF(kept); at++)
            expect_number(receiver, 0, kept[at]);
        expect_end(receiver);
        expect_counts(ordered, 3, 1, 0);
        MUST(rk_close(runtime));
    }
}

Test(ordered, end_handlers_come_after_every_message)
{
    struct rig rig =
        open_rig(&time_actors, "sign_off",
                 &(struct rig_opts){ .actor = { .shards = 2, .spread = RK_SPREAD_ORDERED },
                                     .receiver.capacity = 4 });
    enum { INTO_THE_SECOND_TURN = 40 };
    send_numbers(rig.sender, 0, INTO_THE_SECOND_TURN, 1);
    MUST(rk_sender_close(rig.sender));
    for (uint64_t n = 0; n < INTO_THE_SECOND_TURN; n++)
        EXPECT_REPORTS(rig.receiver, { 0, { BY_MESSAGE, n, 0 } });
    EXPECT_REPORTS(rig.receiver, { 0, { BY_END, 0, 0 } }, { 0, { BY_END, 0, 0 } });
    expect_end(rig.receiver);
    MUST(rk_close(rig.runtime));
}
