/* Spreading an actor by hash, by modulo and evenly. */
#include "kit.h"

enum { SHARDS = 3, COUNT = 288, KEYS = 48 };

enum feed { BY_SENDS, BY_BURSTS, BY_AN_ACTOR, FEED_COUNT };

/* Starts the runtime, and the usual stream into `actor`. */
static void start_stream(rk_runtime *runtime, rk_actor *actor, enum feed feed,
                         struct feeder *feeder)
{
    rk_actor *head = feed == BY_AN_ACTOR ? spawn_affine(runtime, 1, 0, NULL) : actor;
    if (head != actor)
        MUST(rk_connect(head, actor, NULL));
    feeder->sender = open_sender(head, NULL);
    feeder->burst = feed == BY_SENDS ? 0 : 50;
    MUST(rk_start(runtime));
    start_feeder(feeder);
}

struct spread {
    uint64_t homes[KEYS]; /* the shard of each key's last message */
    bool keys_moved;
    uint64_t loads[SHARDS];
};

static struct spread observe(rk_spread how, enum feed feed, uint64_t keys)
{
    rk_runtime *runtime = open_runtime(&flow_actors, NULL);
    rk_actor *actor = spawn_actor(runtime, "locate", ACTOR(.shards = SHARDS, .spread = how));
    rk_receiver *receiver = open_receiver(actor, NULL);
    struct feeder feeder = { .count = COUNT, .keys = keys };
    start_stream(runtime, actor, feed, &feeder);

    struct spread spread = { 0 };
    uint64_t places[SHARDS] = { 0 };
    for (int left = COUNT; left; left--) {
        number place;
        uint64_t key = receive(receiver, &place, sizeof place).key;
        int shard = 0;
        while (shard < SHARDS && places[shard] && places[shard] != place.value)
            shard++;
        cr_assert(shard < SHARDS && key < keys);
        places[shard] = place.value;
        spread.loads[shard]++;
        spread.keys_moved |= spread.homes[key] && spread.homes[key] != place.value;
        spread.homes[key] = place.value;
    }
    expect_end(receiver);
    MUST_EQUAL(join_feeder(&feeder), 0);
    MUST_EQUAL(actor_stats(actor).shards, SHARDS);
    MUST(rk_close(runtime));
    return spread;
}

static bool follows_modulo(const struct spread *spread)
{
    for (int key = SHARDS; key < KEYS; key++)
        if (spread->homes[key] != spread->homes[key % SHARDS])
            return false;
    return true;
}

Test(shards, by_hash_keep_each_key_in_one_place_and_use_every_shard)
{
    for (enum feed feed = 0; feed < FEED_COUNT; feed++) {
        struct spread spread = observe(RK_SPREAD_HASH, feed, KEYS);
        cr_assert(!spread.keys_moved && !follows_modulo(&spread));
        for (int shard = 0; shard < SHARDS; shard++)
            cr_assert_geq(spread.loads[shard], COUNT / SHARDS / 2);
    }
}

Test(shards, by_modulo_group_keys_by_their_remainder)
{
    for (enum feed feed = 0; feed < FEED_COUNT; feed++) {
        struct spread spread = observe(RK_SPREAD_MODULO, feed, KEYS);
        cr_assert(!spread.keys_moved && follows_modulo(&spread));
        for (int shard = 0; shard < SHARDS; shard++)
            MUST_EQUAL(spread.loads[shard], COUNT / SHARDS);
    }
}

Test(shards, that_are_spread_evenly_share_even_a_single_key)
{
    for (enum feed feed = 0; feed < FEED_COUNT; feed++) {
        struct spread spread = observe(RK_SPREAD_EVENLY, feed, 1);
        for (int shard = 0; shard < SHARDS; shard++)
            MUST_EQUAL(spread.loads[shard], COUNT / SHARDS);
    }
}

/* The stream goes through two folds. Whatever the shards, each key must see its own in order. */
static void check_folds(const rk_actor_opts *first_opts, const rk_actor_opts *last_opts,
                        enum feed feed)
{
    rk_runtime *runtime = open_runtime(&flow_actors, &(rk_runtime_opts){ .workers = 3 });
    rk_actor *first = spawn_actor(runtime, "fold", first_opts);
    rk_actor *last = spawn_actor(runtime, "fold", last_opts);
    MUST(rk_connect(first, last, NULL));
    rk_receiver *receiver = open_receiver(last, NULL);
    struct feeder feeder = { .count = COUNT, .keys = KEYS };
    start_stream(runtime, first, feed, &feeder);

    folded inner[KEYS] = { 0 }, outer[KEYS] = { 0 };
    for (int left = COUNT; left; left--) {
        number got;
        uint64_t key = receive(receiver, &got, sizeof got).key;
        cr_assert_lt(key, KEYS);
        uint64_t value = key + inner[key].count * KEYS;
        MUST_EQUAL(got.value, fold_in(&outer[key], fold_in(&inner[key], value)));
    }
    expect_end(receiver);
    MUST_EQUAL(join_feeder(&feeder), 0);
    expect_counts(last, COUNT, 0, 0);
    MUST_EQUAL(actor_stats(first).keys, KEYS);
    MUST_EQUAL(actor_stats(last).keys, KEYS);
    MUST(rk_close(runtime));
}

Test(shards, keep_the_order_of_each_key_from_one_spread_into_another)
{
    check_folds(ACTOR(.shards = 3), ACTOR(.shards = 2, .spread = RK_SPREAD_MODULO), BY_SENDS);
}

Test(shards, keep_the_order_of_each_key_between_back_ends)
{
    check_folds(ACTOR(.shards = 2, .backend = RK_BACKEND_SIMD), ACTOR(.shards = 3), BY_BURSTS);
    check_folds(ACTOR(.shards = 2), ACTOR(.shards = 3, .backend = RK_BACKEND_SIMD), BY_AN_ACTOR);
}

Test(shards, may_outnumber_the_blocks_and_workers)
{
    check_folds(ACTOR(.shards = RK_MAX_SHARDS, .keys = KEYS), NULL, BY_BURSTS);
}

Test(shards, take_each_output_by_its_own_key)
{
    enum { SENT = 40 };
    rk_runtime *runtime = open_runtime(&flow_actors, NULL);
    rk_actor *scatter = spawn_actor(runtime, "scatter", NULL);
    rk_actor *fold = spawn_actor(runtime, "fold", ACTOR(.shards = SHARDS));
    MUST(rk_connect(scatter, fold, NULL));
    rk_receiver *receiver = open_receiver(fold, NULL);
    rk_sender *sender = open_sender(scatter, NULL);
    MUST(rk_start(runtime));
    send_numbers(sender, 0, SENT, OWN_KEYS);
    MUST(rk_sender_close(sender));

    folded wanted[SENT + MOST_REPEATS] = { 0 };
    uint64_t last[SENT + MOST_REPEATS] = { 0 };
    for (uint64_t n = 0; n < SENT; n++)
        for (uint64_t at = 0; at < MOST_REPEATS; at++) {
            number got;
            uint64_t key = receive(receiver, &got, sizeof got).key;
            cr_assert_lt(key, COUNT_OF(last));
            last[key] = got.value;
            fold_in(&wanted[n + at], 10 * n + at);
        }
    expect_end(receiver);
    for (size_t key = 0; key < COUNT_OF(last); key++)
        MUST_EQUAL(last[key], wanted[key].hash);
    MUST(rk_close(runtime));
}
