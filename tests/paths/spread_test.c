/* One sender can keep the whole GPU busy with a stateless actor, and get the outputs in order. */
#include "paths.h"

enum { SHARDS = 40, TURN = 32, COUNT = (SHARDS + 3) * TURN + 5 };

Test(spread, forty_ordered_shards_each_have_a_block_and_keep_the_order)
{
    require_gpu();
    setenv("GPUSIM_SMS", "48", 1);
    rk_runtime *runtime = open_runtime(&path_actors, UNDISTURBED);
    rk_actor *actor =
        spawn_actor(runtime, "whereabouts", ACTOR(.shards = SHARDS, .spread = RK_SPREAD_ORDERED));
    rk_receiver *receiver = open_receiver(actor, NULL);
    rk_sender *sender = open_sender(actor, NULL);
    MUST(rk_start(runtime));
    send_numbers(sender, 0, COUNT, OWN_KEYS);

    bool has_run[SHARDS] = { 0 };
    for (uint64_t n = 0; n < COUNT; n++) {
        number got;
        MUST_EQUAL(receive(receiver, &got, sizeof got).key, n);
        MUST_EQUAL(got.value >> 32, n);
        cr_assert_lt((uint32_t)got.value, SHARDS);
        has_run[(uint32_t)got.value] = true;
    }
    for (int block = 0; block < SHARDS; block++)
        cr_assert(has_run[block], "block %d ran no message", block);
    expect_all_fast(actor, COUNT);
    MUST(rk_close(runtime));
}
