/* Snapshots that are restored into other shards. */
#include <poll.h>

#include "snapshot/kit.h"
#include "snapshot/mixer.h"

TestSuite(reshard, .init = enter_scratch_folder, .fini = leave_scratch_folder);

struct chain {
    uint64_t random;
    rk_runtime *runtime;
    rk_actor *actors[MIXERS];
    rk_sender *sender;
    rk_receiver *receivers[MIXERS];
    bool ended[MIXERS];
    struct mixed got;
    struct reference reference;
};

static void build(struct chain *chain, uint64_t shape)
{
    rk_actor **actors = chain->actors;
    chain->runtime = open_runtime(&mixer_module, NULL);
    MUST(mixer_chain(chain->runtime, shape, 5, actors));
    chain->sender = open_sender(actors[0], &(rk_sender_opts){ .capacity = 9 });
    for (uint32_t stage = 0; stage < MIXERS; stage++)
        chain->receivers[stage] =
            open_receiver(actors[stage], &(rk_receiver_opts){ .capacity = 7 });
}

static void send_some(struct chain *chain, uint64_t most)
{
    for (int status = 0; !status && most; most--) {
        const uint64_t draw = random_below(&chain->random, 60), value = next_random(&chain->random);
        const uint64_t key = random_below(&chain->random, draw % 2 ? MIXER_KEYS : 4);
        if (draw == 0 && !(status = rk_send_tick(chain->sender, (int64_t)key + 1, 0)))
            reference_tick(&chain->reference, (int64_t)key + 1);
        if (draw == 1 && !(status = rk_send_params(chain->sender, &value, sizeof(terms), 0)))
            chain->reference.factor = value;
        if (draw > 1 && !(status = rk_send(chain->sender, key, &value, sizeof value, 0)))
            reference_send(&chain->reference, key, value);
        cr_assert(!status || status == -EAGAIN, "%s", rk_last_error());
    }
}

/* In bursts, of which it may release only a part. */
static void read_some(struct chain *chain, uint32_t stage, uint64_t bursts)
{
    rk_burst burst;
    int status = 0;
    while (bursts-- && !(status = rk_peek(chain->receivers[stage], 6, &burst, 0))) {
        const size_t count = 1 + random_below(&chain->random, burst.count);
        for (size_t at = 0; at < count; at++)
            mixed_add(&chain->got, stage, ((const entry *)burst.messages)[at]);
        MUST(rk_release(chain->receivers[stage], count));
    }
    cr_assert(!status || status == -EAGAIN || status == -ENODATA, "%s", rk_last_error());
    chain->ended[stage] |= status == -ENODATA;
}

/* Just after a start, when actors may still wait for their readers. A process can lose its GPU only
 * once, so that is left to a test of its own. */
static void move_one(struct chain *chain)
{
    rk_actor *actor = chain->actors[random_below(&chain->random, MIXERS)];
    if (is_on_device())
        MUST(rk_move(actor, actor_stats(actor).backend == backend_under_test()
                                ? RK_BACKEND_SIMD
                                : backend_under_test()));
}

static void run_for_a_while(struct chain *chain, bool sends)
{
    MUST(rk_start(chain->runtime));
    if (random_below(&chain->random, 2))
        move_one(chain);
    for (uint64_t rounds = random_below(&chain->random, 12); rounds; rounds--) {
        send_some(chain, sends ? random_below(&chain->random, 40) : 0);
        sleep_ns((is_on_device() ? 5000 : 500) * MICROSECOND);
        for (uint32_t stage = 0; stage < MIXERS; stage++)
            read_some(chain, stage, random_below(&chain->random, 12));
    }
}

static uint64_t count_queued(const rk_snapshot *snapshot)
{
    rk_snapshot_link_info link = { .size = sizeof link };
    uint64_t count = 0;
    for (size_t at = 0; !rk_snapshot_link(snapshot, at, &link); at++)
        count += link.queued;
    return count;
}

/* True if messages were on their way, and other shards go on with them. A refusal changes nothing,
 * so the old shards can still do so. */
static bool restart(struct chain *chain, uint64_t *shape)
{
    rk_snapshot *snapshot;
    MUST(rk_snapshot_take(chain->runtime, &snapshot));
    MUST(rk_close(chain->runtime));
    const uint64_t stages = random_below(&chain->random, 2) ? UINT64_MAX : 0xff00;
    const uint64_t next = *shape ^ (next_random(&chain->random) & stages);
    build(chain, next);
    const int status = rk_restore(chain->runtime, snapshot);
    if (status) {
        MUST_FAIL(status, -EINVAL, "cannot go on with other shards");
        MUST(rk_close(chain->runtime));
        build(chain, *shape);
        MUST(rk_restore(chain->runtime, snapshot));
    }
    *shape = status ? *shape : next;
    const bool counts = !status && count_queued(snapshot);
    rk_snapshot_free(snapshot);
    return counts;
}

static bool has_read_all(struct chain *chain)
{
    bool has_ended = true;
    for (uint32_t stage = 0; stage < MIXERS; stage++) {
        read_some(chain, stage, UINT64_MAX);
        has_ended &= chain->ended[stage];
    }
    return has_ended;
}

static void finish_chain(struct chain *chain, uint64_t seed)
{
    MUST(rk_start(chain->runtime));
    WAIT_UNTIL(has_read_all(chain));
    MUST(rk_close(chain->runtime));
    reference_end(&chain->reference);
    cr_assert_arr_eq(&chain->got, &chain->reference.mixed, sizeof chain->got, "seed %llu differs",
                     (unsigned long long)seed);
}

Test(reshard, at_random_points_gives_what_one_message_after_another_does)
{
    enum { RESTARTS = 8, AFTER_THE_END = 2 };
    const char *wanted = getenv("RK_TEST_SEEDS");
    const uint64_t seeds = wanted ? strtoull(wanted, NULL, 10) : is_on_device() ? 3 : 40;
    uint64_t with_queues = 0;
    for (uint64_t seed = 0; seed < seeds; seed++) {
        struct chain chain = { seed };
        uint64_t shape = next_random(&chain.random);
        build(&chain, shape);
        for (int left = RESTARTS; left; left--) {
            run_for_a_while(&chain, left > AFTER_THE_END);
            if (left == AFTER_THE_END)
                MUST(rk_sender_close(chain.sender));
            with_queues += restart(&chain, &shape);
        }
        finish_chain(&chain, seed);
    }
    cr_assert(with_queues >= seeds / 2, "only %llu", (unsigned long long)with_queues);
}

static void send_until_full(struct chain *chain)
{
    for (uint64_t value = 1;
         !rk_send(chain->sender, value % 3, &value, sizeof value, 200 * MILLISECOND); value++)
        reference_send(&chain->reference, value % 3, value);
}

Test(reshard, keeps_the_order_if_the_gpu_is_lost_while_old_outputs_wait)
{
    struct chain chain = { 0 };
    rk_snapshot *snapshot;
    if (backend_under_test() != RK_BACKEND_CUDA)
        cr_skip_test("this needs the simulated GPU");
    build(&chain, 0);
    MUST(rk_start(chain.runtime));
    for (int round = 0; round < 3; round++) { /* the last stage's receiver holds all back */
        send_until_full(&chain);
        read_some(&chain, 0, UINT64_MAX);
        read_some(&chain, 1, round < 2 ? UINT64_MAX : 0);
    }
    MUST(rk_snapshot_take(chain.runtime, &snapshot));
    MUST(rk_close(chain.runtime));
    build(&chain, 0x020203);
    MUST(rk_restore(chain.runtime, snapshot));
    rk_snapshot_free(snapshot);
    MUST(rk_start(chain.runtime));
    read_some(&chain, MIXERS - 1, 1);
    send_until_full(&chain);
    SIMULATOR(gpusim_arm_fault)(GPUSIM_ECC, 2000);
    MUST(rk_sender_close(chain.sender));
    WAIT_UNTIL((read_some(&chain, MIXERS - 1, 1), read_some(&chain, 1, 1),
                runtime_stats(chain.runtime).state == RK_DEGRADED));
    finish_chain(&chain, 0);
}

/* Closes the rig's runtime, and goes on in one with other options. */
static struct rig reopen(struct rig rig, const char *type, struct rig_opts opts)
{
    rk_snapshot *snapshot;
    MUST(rk_snapshot_take(rig.runtime, &snapshot));
    MUST(rk_close(rig.runtime));
    opts.unstarted = true;
    rig = open_rig(&ledger_module, type, &opts);
    MUST(rk_restore(rig.runtime, snapshot));
    rk_snapshot_free(snapshot);
    MUST(rk_start(rig.runtime));
    return rig;
}

static void send_at(rk_sender *sender, uint64_t key, int64_t time)
{
    MUST(rk_send_with(sender, RK_OPTS(rk_send_opts, .key = key, .time = time), &(entry){ 1 },
                      sizeof(entry), PATIENCE));
}

Test(reshard, keeps_the_times_of_keys_the_counts_and_the_positions)
{
    enum { COUNT = 20, TTL = 100 };
    struct rig_opts opts = { .actor = { .shards = 2, .tick_ns = RK_FOREVER, .key_ttl_ns = TTL } };
    struct rig rig = open_rig(&ledger_module, "ledger", &opts);
    entry got;
    for (uint64_t key = 0; key < COUNT; key++) {
        send_at(rig.sender, key, 1000 + (int64_t)key);
        receive(rig.receiver, &got, sizeof got);
    }
    opts.actor.shards = 5;
    rig = reopen(rig, "ledger", opts);
    MUST(rk_send_tick(rig.sender, 1000 + TTL + 9, PATIENCE));
    for (int left = COUNT; left; left--) {
        const uint64_t key = receive(rig.receiver, &got, sizeof got).key;
        MUST_EQUAL(got.value, key <= 9 ? UINT64_MAX : 1); /* expired, or ticked */
    }
    MUST(rk_drain(rig.actor, PATIENCE));
    const rk_actor_stats stats = actor_stats(rig.actor);
    cr_assert(stats.keys == 10 && stats.messages_offered == COUNT &&
              stats.block.messages_processed == COUNT);
    rk_snapshot *snapshot;
    MUST(rk_snapshot_take(rig.runtime, &snapshot));
    MUST_EQUAL(sent_in(snapshot, rig.sender).messages, COUNT);
    MUST_EQUAL(received_in(snapshot, rig.receiver).messages, 2 * COUNT);
    rk_snapshot_free(snapshot);
    MUST(rk_close(rig.runtime));
}

/* Shard 0 has had many more messages, so even its idlest key has a higher stamp than shard 1's. */
Test(reshard, evicts_by_how_idle_each_key_was_in_its_own_shard)
{
    struct rig_opts opts = {
        .actor = { .shards = 2, .spread = RK_SPREAD_MODULO, .keys = 3, .when_full = RK_TABLE_EVICT }
    };
    struct rig rig = open_rig(&ledger_module, "ledger", &opts);
    const uint64_t keys[] = { 0, 0, 0, 0, 2, 0, 0, 1 };
    entry got;
    for (size_t at = 0; at < COUNT_OF(keys); at++) {
        send_at(rig.sender, keys[at], 1);
        receive(rig.receiver, &got, sizeof got);
    }
    opts.actor.shards = 1;
    rig = reopen(rig, "ledger", opts);
    send_at(rig.sender, 3, 1);
    MUST_EQUAL(receive(rig.receiver, &got, sizeof got).key, 2);
    MUST(rk_close(rig.runtime));
}

Test(reshard, an_ordered_stream_goes_on_in_the_middle_of_a_turn)
{
    const uint32_t shards[] = { 3, 2, 1, 5 };
    struct rig_opts opts = { .actor = { .shards = 4, .spread = RK_SPREAD_ORDERED } };
    struct rig rig = open_rig(&ledger_module, "relay", &opts);
    uint64_t sent = 0, read = 0;
    for (size_t at = 0; at <= COUNT_OF(shards); at++) {
        for (int left = 77; left; left--)
            MUST(rk_send(rig.sender, 0, &(entry){ sent++ }, sizeof(entry), PATIENCE));
        for (entry got; read < sent; read++) {
            receive(rig.receiver, &got, sizeof got);
            MUST_EQUAL(got.value, read);
        }
        opts.actor.shards = shards[at % COUNT_OF(shards)];
        rig = reopen(rig, "relay", opts);
    }
    finish_rig(&rig);
}

Test(reshard, again_and_again_keeps_each_keys_order_also_without_state)
{
    enum { COUNT = 16, EACH = 3 };
    const rk_actor_opts shapes[] = { { .shards = 2, .spread = RK_SPREAD_MODULO },
                                     { .shards = 3 },
                                     { .shards = 4 },
                                     { .shards = 2 } };
    struct rig rig = open_rig(&ledger_module, "relay", &(struct rig_opts){ .actor.shards = 2 });
    uint64_t seen[COUNT] = { 0 };
    for (uint64_t round = 0; round < EACH * COUNT_OF(shapes); round++) {
        for (uint64_t key = 0; key < COUNT; key++)
            MUST(rk_send(rig.sender, key, &(entry){ round }, sizeof(entry), PATIENCE));
        MUST(rk_drain(rig.actor, PATIENCE));
        if (round % EACH == EACH - 1)
            rig = reopen(rig, "relay", (struct rig_opts){ .actor = shapes[round / EACH] });
    }
    for (size_t left = COUNT_OF(shapes) * EACH * COUNT; left; left--) {
        entry got;
        const uint64_t key = receive(rig.receiver, &got, sizeof got).key;
        MUST_EQUAL(got.value, seen[key]++);
    }
    finish_rig(&rig);
}

Test(reshard, a_receivers_ring_grows_and_its_descriptor_tells_of_the_outputs)
{
    enum { COUNT = 50 };
    struct rig rig = open_rig(&ledger_module, "relay", &(struct rig_opts){ .actor.shards = 2 });
    rk_snapshot *snapshot;
    entry got;
    for (uint64_t key = 0; key < COUNT; key++)
        send_at(rig.sender, key, 1);
    MUST(rk_drain(rig.actor, PATIENCE));
    MUST(rk_snapshot_take(rig.runtime, &snapshot));
    MUST(rk_close(rig.runtime));
    rig = open_rig(&ledger_module, "relay",
                   &(struct rig_opts){ .receiver.capacity = 3, .unstarted = true });
    struct pollfd watched = { .events = POLLIN };
    MUST(rk_receiver_fd(rig.receiver, &watched.fd));
    MUST_EQUAL(rk_recv(rig.receiver, &got, sizeof got, NULL, 0), -EAGAIN);
    MUST(rk_restore(rig.runtime, snapshot));
    rk_snapshot_free(snapshot);
    MUST(rk_start(rig.runtime));
    MUST_EQUAL(poll(&watched, 1, PATIENCE / MILLISECOND), 1);
    for (int left = COUNT; left; left--)
        receive(rig.receiver, &got, sizeof got);
    finish_rig(&rig);
}

/* There are more of them than one shard's backlog holds. */
static void expect_backlog_kept(rk_spread spread)
{
    enum { COUNT = 1200 };
    rk_snapshot *snapshot = NULL;
    for (uint32_t shards = 4; shards <= 5; shards++) {
        struct rig rig = { open_runtime(&ledger_module, NULL) };
        rig.actor = spawn_actor(rig.runtime, "relay",
                                &(rk_actor_opts){ .shards = shards, .spread = spread });
        rig.sender = open_sender(rig.actor, NULL);
        MUST(snapshot ? rk_restore(rig.runtime, snapshot) : 0);
        MUST(rk_start(rig.runtime));
        for (uint64_t key = 0; key < COUNT; key++)
            MUST(rk_send(rig.sender, key, &(entry){ shards }, sizeof(entry), PATIENCE));
        MUST(rk_drain(rig.actor, PATIENCE));
        if (!snapshot) {
            MUST(rk_snapshot_take(rig.runtime, &snapshot));
            MUST(rk_close(rig.runtime));
            continue;
        }
        uint8_t seen[COUNT] = { 0 };
        rig.receiver = open_receiver(rig.actor, NULL);
        for (int left = 2 * COUNT; left; left--) {
            entry got;
            const uint64_t key = receive(rig.receiver, &got, sizeof got).key;
            cr_assert(spread == RK_SPREAD_EVENLY || got.value == 4u + seen[key]++);
        }
        finish_rig(&rig);
    }
    rk_snapshot_free(snapshot);
}

Test(reshard, keeps_outputs_that_wait_for_a_first_reader)
{
    expect_backlog_kept(RK_SPREAD_HASH);
    expect_backlog_kept(RK_SPREAD_EVENLY);
}

static void expect_refusal(struct rig rig, const char *type, struct rig_opts opts,
                           const char *words)
{
    rk_snapshot *snapshot;
    MUST(rk_snapshot_take(rig.runtime, &snapshot));
    MUST(rk_close(rig.runtime));
    opts.unstarted = true;
    rig = open_rig(&ledger_module, type, &opts);
    MUST_FAIL(rk_restore(rig.runtime, snapshot), -EINVAL, words);
    rk_snapshot_free(snapshot);
    MUST(rk_start(rig.runtime));
    MUST_EQUAL(finish_rig(&rig).messages_offered, 0);
}

static uint64_t count_unread(rk_runtime *runtime)
{
    rk_snapshot *snapshot;
    rk_snapshot_link_info receiver = { .size = sizeof receiver };
    MUST(rk_snapshot_take(runtime, &snapshot));
    MUST(rk_snapshot_link(snapshot, 0, &receiver));
    rk_snapshot_free(snapshot);
    return receiver.queued;
}

/* Shard 0 is held back by an unread output, and shard 1 is not. */
static struct rig open_uneven_shards(void)
{
    struct rig rig =
        open_rig(&ledger_module, "ledger",
                 &(struct rig_opts){ .actor = { .shards = 2, .spread = RK_SPREAD_MODULO },
                                     .receiver.capacity = 2 });
    for (int left = 3; left; left--)
        send_at(rig.sender, 0, 1);
    send_at(rig.sender, 1, 1);
    return rig;
}

Test(reshard, refuses_what_would_reach_some_keys_twice)
{
    struct rig rig = open_uneven_shards();
    MUST(rk_send_tick(rig.sender, 1, PATIENCE));
    WAIT_UNTIL(count_unread(rig.runtime) == 4);
    expect_refusal(rig, "ledger", (struct rig_opts){ 0 }, "had reached only some");

    rig = open_uneven_shards();
    MUST(rk_sender_close(rig.sender));
    WAIT_UNTIL(count_unread(rig.runtime) == 4);
    expect_refusal(rig, "ledger", (struct rig_opts){ 0 }, "the end of the stream");

    struct rig_opts ordered = { .actor = { .shards = 2, .spread = RK_SPREAD_ORDERED } };
    rig = open_rig(&ledger_module, "relay", &ordered);
    send_at(rig.sender, 0, 1);
    ordered.actor.shards = 3;
    expect_refusal(rig, "relay", ordered, "an ordered stream");
}
