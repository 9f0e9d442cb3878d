/* Quick traffic of every shape, checked byte for byte. Planted bugs must fail here. */
#include "support/script.h"
#include "traffic.h"

extern const rk_module traffic_module;

enum { KEYS = 12 };

static struct script script;

static void add_echoes(int count, size_t longest)
{
    uint64_t random = test_seed();
    while (count--)
        script_echo(&script, random_below(&random, longest + 1));
}

static void add_chronicles(int count)
{
    digest digests[KEYS] = { 0 };
    uint64_t random = test_seed();
    while (count--) {
        uint64_t key = random_below(&random, KEYS);
        uint64_t value = random_below(&random, 16) ? next_random(&random) : FORGET_ME;
        digests[key] = (digest){ digests[key].count + 1, DIGEST_STEP(digests[key].hash, value) };
        script_send(&script, key, &value, sizeof value);
        script_expect(&script, key, &digests[key], sizeof *digests);
        if (value == FORGET_ME)
            digests[key] = (digest){ 0 };
    }
}

static void add_stirs(int count)
{
    uint64_t hashes[2] = { 0 };
    for (int number = 0; number < count; number++) {
        uint64_t key = number % 3 == 0;
        uint32_t sum = 0;
        frame in, out;
        fill_payload(&in, sizeof in, test_seed() << 32 | (uint32_t)number);
        for (uint32_t at = 0; at < FRAME_WORDS; at++)
            sum += in.words[at] * (FRAME_WORDS - at);
        hashes[key] = DIGEST_STEP(hashes[key], sum);
        for (int at = 0; at < FRAME_WORDS; at++)
            out.words[at] =
                in.words[FRAME_WORDS - 1 - (at + 77) % FRAME_WORDS] + sum + (uint32_t)hashes[key];
        script_send(&script, key, &in, sizeof in);
        script_expect(&script, key, &out, sizeof out);
    }
}

static void add_picks(int count)
{
    for (int number = 0; number < count; number++) {
        frame in;
        fill_payload(&in, sizeof in, test_seed() << 32 | (uint32_t)number);
        script_send(&script, 0, &in, sizeof in);
        for (uint64_t at = 0; at < FRAME_WORDS; at++)
            if (in.words[at] % 8 == 0)
                script_expect(&script, at, &in.words[at], sizeof *in.words);
    }
}

static rk_actor_stats play(const char *type, const struct rig_opts *opts, struct pace pace)
{
    size_t count = script.inputs.count;
    struct rig rig = open_rig(&traffic_module, type, opts);
    script_play(&script, &rig, pace);
    rk_actor_stats stats = finish_rig(&rig);
    MUST_EQUAL(stats.block.messages_processed, count);
    return stats;
}

static const struct rig_opts tiny_rings = { .sender.capacity = 3, .receiver.capacity = 2 };

Test(traffic, lone_messages)
{
    add_echoes(60, SMALL_BYTES);
    play("echo", NULL, (struct pace){ .ahead = 1 });
}

Test(traffic, pairs_of_small_messages)
{
    add_echoes(80, 32);
    play("echo", NULL, (struct pace){ .ahead = 2 });
}

Test(traffic, bursts)
{
    add_echoes(700, SMALL_BYTES);
    play("echo", &(struct rig_opts){ .sender.capacity = 127, .receiver.capacity = 127 },
         (struct pace){ .burst = 50, .in_size = sizeof(small) });
}

Test(traffic, full_rings)
{
    add_echoes(100, SMALL_BYTES);
    play("echo", &tiny_rings, (struct pace){ 0 });
}

Test(traffic, keyed_lanes)
{
    add_chronicles(500);
    play("chronicle", &(struct rig_opts){ .actor.keys = KEYS, .sender.capacity = 100 },
         (struct pace){ 0 });
}

Test(traffic, large_messages_through_a_team)
{
    add_stirs(14);
    play("stir", &tiny_rings, (struct pace){ 0 });
}

Test(traffic, large_messages_through_a_team_of_two_blocks)
{
    add_stirs(8);
    play("wide_stir", &tiny_rings, (struct pace){ 0 });
}

Test(traffic, a_team_that_emits_from_a_loop)
{
    add_picks(8);
    play("pick", NULL, (struct pace){ 0 });
}

Test(traffic, a_team_of_two_blocks_that_emits_from_a_loop)
{
    add_picks(6);
    play("wide_pick", NULL, (struct pace){ 0 });
}

Test(traffic, a_hop_between_two_actors)
{
    struct rig rig = { .runtime = open_runtime(&traffic_module, NULL) };
    rk_actor *first = spawn_actor(rig.runtime, "echo", NULL);
    rig.actor = spawn_actor(rig.runtime, "echo", NULL);
    MUST(rk_connect(first, rig.actor,
                    &(rk_connect_opts){ .size = sizeof(rk_connect_opts), .capacity = 15 }));
    rig.sender = open_sender(first, NULL);
    rig.receiver = open_receiver(rig.actor, NULL);
    MUST(rk_start(rig.runtime));
    add_echoes(15, SMALL_BYTES);
    script_play(&script, &rig, (struct pace){ .ahead = 1 });
    add_echoes(200, SMALL_BYTES);
    script_play(&script, &rig, (struct pace){ 0 });
    MUST_EQUAL(finish_rig(&rig).block.messages_processed, 215);
}

/* The pauses let messages arrive just before, while and after the kernel leaves. */
Test(traffic, relaunches_with_a_short_lease)
{
    add_chronicles(150);
    rk_actor_stats stats = play(
        "chronicle",
        &(struct rig_opts){ .runtime = { .lease_ns = MILLISECOND, .idle_ns = 200 * MICROSECOND } },
        (struct pace){ .ahead = 5, .pause_ns = 2 * MILLISECOND });
    if (stats.backend == RK_BACKEND_CUDA)
        cr_assert_gt(stats.invocations, 1);
}
