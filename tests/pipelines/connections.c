/* Chains, fan-out, fan-in and typed ports. */
#include "kit.h"

enum { COUNT = 100, KEYS = 5 };

static void check_chain(unsigned placement)
{
    enum { STAGES = 4 };
    rk_runtime *runtime = open_runtime(&flow_actors, NULL);
    rk_actor *stages[STAGES];
    for (int at = 0; at < STAGES; at++) {
        stages[at] = spawn_affine(runtime, 10, 1 + at, ACTOR(.backend = placed(placement, at)));
        if (at)
            MUST(rk_connect(stages[at - 1], stages[at], NULL));
    }
    rk_sender *sender = open_sender(stages[0], NULL);
    rk_receiver *receiver = open_receiver(stages[STAGES - 1], NULL);
    MUST(rk_start(runtime));
    for (uint64_t n = 0; n < COUNT; n++)
        send_labelled(sender, (rk_send_opts){ .key = ~n, .tag = n % 3 * n, .time = n % 2 * n }, n);
    MUST(rk_sender_close(sender));

    for (uint64_t n = 0; n < COUNT; n++) {
        rk_info info = expect_number(receiver, ~n, n * 10000 + 1234);
        MUST_EQUAL(info.tag, n % 3 * n);
        MUST_EQUAL(info.time, n % 2 * n);
    }
    expect_end(receiver);
    for (int at = 0; at < STAGES; at++)
        expect_counts(stages[at], COUNT, 0, 0);
    MUST(rk_close(runtime));
}

Test(connections, a_chain_runs_its_stages_in_turn_and_carries_key_tag_and_time)
{
    check_chain(0);
}

Test(connections, a_chain_may_change_back_ends_at_any_stage)
{
    check_chain(0x5);
    check_chain(0x6);
}

Test(connections, every_subscriber_gets_its_own_copy)
{
    rk_runtime *runtime = open_runtime(&flow_actors, NULL);
    rk_actor *source = spawn_affine(runtime, 1, 1, NULL);
    rk_actor *near = spawn_affine(runtime, 2, 0, NULL);
    rk_actor *far = spawn_affine(runtime, 3, 0, ACTOR(.backend = RK_BACKEND_SIMD));
    MUST(rk_connect(source, near, NULL));
    MUST(rk_connect(source, far, NULL));
    rk_receiver *receivers[] = { open_receiver(source, NULL), open_receiver(near, NULL),
                                 open_receiver(far, NULL) };
    rk_sender *sender = open_sender(source, NULL);
    MUST(rk_start(runtime));
    send_numbers(sender, 0, COUNT, KEYS);
    MUST(rk_sender_close(sender));

    for (size_t at = 0; at < COUNT_OF(receivers); at++) {
        for (uint64_t n = 0; n < COUNT; n++)
            expect_number(receivers[at], n % KEYS, (n + 1) * (at + 1));
        expect_end(receivers[at]);
    }
    MUST(rk_close(runtime));
}

Test(connections, fan_in_keeps_the_order_of_each_feed_and_ends_with_the_last)
{
    enum { FEEDS = 3 };
    rk_runtime *runtime = open_runtime(&flow_actors, NULL);
    rk_actor *merge = spawn_affine(runtime, 1, 0, NULL);
    rk_sender *senders[FEEDS];
    for (int at = 0; at < FEEDS; at++) {
        rk_actor *feed = spawn_affine(runtime, FEEDS, at, ACTOR(.backend = placed(0x2, at)));
        MUST(rk_connect(feed, merge, NULL));
        senders[at] = open_sender(feed, NULL);
    }
    rk_receiver *receiver = open_receiver(merge, NULL);
    MUST(rk_start(runtime));
    for (uint64_t n = 0; n < COUNT; n++)
        for (int at = 0; at < FEEDS; at++)
            send_number(senders[at], 0, n);
    MUST(rk_sender_close(senders[0]));
    MUST(rk_sender_close(senders[1]));

    uint64_t next[FEEDS] = { 0 };
    for (int left = FEEDS * COUNT; left; left--) {
        number got;
        receive(receiver, &got, sizeof got);
        MUST_EQUAL(got.value / FEEDS, next[got.value % FEEDS]++);
    }
    expect_silence(receiver);
    send_number(senders[2], 0, COUNT);
    MUST(rk_sender_close(senders[2]));
    expect_number(receiver, 0, COUNT * FEEDS + 2);
    expect_end(receiver);
    MUST(rk_close(runtime));
}

static int add_quotes(void *total, uint64_t key, const void *state)
{
    (void)key;
    *(uint32_t *)total += ((const position *)state)->quotes;
    return 0;
}

Test(connections, a_join_runs_two_typed_streams_over_the_state_of_one_key)
{
    enum { ROUNDS = 3, TRADES = 20 };
    rk_runtime *runtime = open_runtime(&port_actors, NULL);
    rk_actor *trades = spawn_actor(runtime, "make_trade", NULL);
    rk_actor *quotes = spawn_actor(runtime, "make_quote", NULL);
    rk_actor *join = spawn_actor(runtime, "join", NULL);
    MUST(rk_connect(trades, join, NULL));
    MUST(rk_connect(quotes, join, EDGE(.to_port = 1)));
    rk_sender *trader = open_sender(trades, NULL), *quoter = open_sender(quotes, NULL);
    rk_receiver *receiver = open_receiver(join, NULL);
    MUST(rk_start(runtime));

    uint64_t worth[KEYS] = { 0 };
    for (uint64_t round = 1; round <= ROUNDS; round++) {
        send_numbers(quoter, round * KEYS, KEYS, KEYS);
        MUST(rk_drain(join, PATIENCE));
        send_numbers(trader, 0, TRADES, KEYS);
        for (uint64_t n = 0; n < TRADES; n++)
            expect_number(receiver, n % KEYS, worth[n % KEYS] += n * 3 * (round * KEYS + n % KEYS));
    }
    uint32_t quoted = 0;
    MUST(rk_export_state(join, add_quotes, &quoted));
    MUST_EQUAL(quoted, ROUNDS * KEYS);
    MUST(rk_close(runtime));
}

Test(connections, a_sender_may_feed_any_input_port_up_to_the_size_of_its_type)
{
    struct rig rig = open_rig(&port_actors, "join", &(struct rig_opts){ .actor.shards = 2 });
    rk_sender *quoter = open_sender(rig.actor, SENDER(.port = 1));
    trade deal = { 7, 2 };
    MUST_FAIL(rk_send(quoter, 9, &deal, sizeof deal, PATIENCE), -EMSGSIZE, "quote");
    MUST(rk_send(quoter, 9, &(quote){ 5 }, sizeof(quote), PATIENCE));
    MUST(rk_sender_close(quoter));
    MUST(rk_drain(rig.actor, PATIENCE));
    MUST(rk_send(rig.sender, 9, &deal, sizeof deal, PATIENCE));
    expect_number(rig.receiver, 9, 70);
    finish_rig(&rig);
}

Test(connections, each_output_port_carries_its_own_type_to_its_own_readers)
{
    rk_runtime *runtime = open_runtime(&port_actors, NULL);
    rk_actor *split = spawn_actor(runtime, "split", NULL);
    rk_actor *negate = spawn_actor(runtime, "negate", NULL);
    MUST(rk_connect(split, negate, EDGE(.from_port = 1)));
    rk_receiver *squares = open_receiver(split, NULL), *odds = open_receiver(negate, NULL);
    rk_receiver *digits = open_receiver(split, RECEIVER(.port = 3));
    rk_sender *sender = open_sender(split, NULL);
    MUST(rk_start(runtime));
    send_numbers(sender, 0, COUNT, KEYS);
    MUST(rk_sender_close(sender));

    for (uint64_t n = 0; n < COUNT; n++) {
        square even;
        digit last;
        MUST_EQUAL(receive(digits, &last, sizeof last).length, sizeof last);
        MUST_EQUAL(last.value, n % 10);
        if (n % 2) {
            expect_number(odds, n % KEYS, ~n);
            continue;
        }
        MUST_EQUAL(receive(squares, &even, sizeof even).length, sizeof even);
        MUST_EQUAL(even.root, n);
        MUST_EQUAL(even.area, n * n);
    }
    expect_end(squares);
    expect_end(odds);
    expect_end(digits);
    MUST(rk_close(runtime));
}
