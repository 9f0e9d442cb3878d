/* Many actors, and many keys. */
#include "kit.h"

Test(scale, a_thousand_idle_actors_beside_a_busy_one_each_answer_when_woken)
{
    enum { IDLE = 1000, KEYS = 7 };
    static rk_sender *senders[IDLE];
    static rk_receiver *receivers[IDLE];
    /* The simulator takes many seconds to end them all. */
    const struct rig_opts opts = { .runtime.deadline_ns = 6 * PATIENCE, .unstarted = true };
    struct rig busy = open_rig(&flow_actors, "fold", &opts);
    for (int at = 0; at < IDLE; at++) {
        rk_actor *actor = spawn_affine(busy.runtime, 1, (uint64_t)at, NULL);
        senders[at] = open_sender(actor, SENDER(.capacity = 1));
        receivers[at] = open_receiver(actor, RECEIVER(.capacity = 1));
    }
    MUST(rk_start(busy.runtime));

    /* A stride that is prime to their number wakes each once, and never a neighbour of the last.
     * The simulator is slow with so many polling, so there it stops early. */
    const uint64_t wakings = is_on_gpu() && find_in_simulator("gpusim_pause") ? IDLE / 40 : IDLE;
    folded states[KEYS] = { 0 };
    for (uint64_t n = 0; n < wakings; n++) {
        uint64_t woken = n * 387 % IDLE;
        send_number(busy.sender, n % KEYS, n);
        send_number(senders[woken], n, 1000000);
        expect_number(busy.receiver, n % KEYS, fold_in(&states[n % KEYS], n));
        expect_number(receivers[woken], n, 1000000 + woken);
    }
    MUST_EQUAL(runtime_stats(busy.runtime).actors, IDLE + 1);
    MUST_EQUAL(finish_rig(&busy).block.messages_processed, wakings);
}

/* Gives each key two numbers, checks every output, and returns the actor's memory. */
static uint64_t memory_for_keys(uint64_t keys)
{
    struct rig rig =
        open_rig(&flow_actors, "fold",
                 &(struct rig_opts){ .actor = { .keys = keys, .backend = RK_BACKEND_SIMD },
                                     .sender.capacity = 65535,
                                     .receiver.capacity = 65535 });
    struct feeder feeder = { .sender = rig.sender, .count = 2 * keys, .keys = keys, .burst = 1024 };
    start_feeder(&feeder);
    for (uint64_t n = 0; n < 2 * keys;) {
        rk_burst burst;
        MUST(rk_peek(rig.receiver, SIZE_MAX, &burst, PATIENCE));
        for (size_t at = 0; at < burst.count; at++, n++) {
            MUST_EQUAL(burst.envelopes[at].key, n < keys ? n : n - keys);
            MUST_EQUAL(((const number *)burst.messages)[at].value,
                       n < keys ? n : (n - keys) * FOLD_FACTOR + n);
        }
        MUST(rk_release(rig.receiver, burst.count));
    }
    expect_end(rig.receiver);
    MUST_EQUAL(join_feeder(&feeder), 0);

    /* Without the rings, which do not grow with the keys. */
    MUST(rk_receiver_close(rig.receiver));
    rk_actor_stats stats = actor_stats(rig.actor);
    MUST_EQUAL(stats.keys, keys);
    MUST(rk_close(rig.runtime));
    return stats.host_memory_used;
}

Test(scale, ten_million_keys_take_about_ten_times_the_memory_of_one_million)
{
    if (is_on_gpu())
        cr_skip_test("this runs on SIMD workers");
    uint64_t million = memory_for_keys(1000000), ten_million = memory_for_keys(10000000);
    cr_log_info("1M keys take %llu bytes, and 10M take %llu", (unsigned long long)million,
                (unsigned long long)ten_million);
    cr_assert_geq(million, 1000000 * sizeof(folded));
    cr_assert(ten_million >= 8 * million && ten_million <= 13 * million);
}
