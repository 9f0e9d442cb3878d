/* What shards and clients may count on when they share an actor, under default settings. */
#include "support/numbers.h"

Test(sharing, shards_without_state_keep_the_order_of_each_key)
{
    enum { KEYS = 7, MESSAGES = 700 };
    struct rig rig = open_rig(&number_module, "echo",
                              &(struct rig_opts){ .actor.shards = 3, .unstarted = true });
    uint64_t next[KEYS] = { 0 };
    for (uint64_t at = 0; at < MESSAGES; at++)
        MUST(rk_send(rig.sender, at % KEYS, &(numbered){ at / KEYS }, sizeof(numbered), 0));
    MUST(rk_start(rig.runtime));
    for (int left = MESSAGES; left; left--) {
        numbered got;
        uint64_t key = receive(rig.receiver, &got, sizeof got).key;
        MUST_EQUAL(got.number, next[key]++);
    }
    finish_rig(&rig);
}

/* An earlier release's default was to spread such an actor evenly. */
Test(sharing, shards_without_state_are_restored_under_another_spread)
{
    struct rig_opts opts = { .actor = { .shards = 2, .spread = RK_SPREAD_EVENLY },
                             .unstarted = true };
    struct rig rig = open_rig(&number_module, "echo", &opts);
    rk_snapshot *snapshot;
    send_numbers(rig.sender, 0, 100);
    MUST(rk_snapshot_take(rig.runtime, &snapshot));
    MUST(rk_close(rig.runtime));
    opts.actor.spread = RK_SPREAD_DEFAULT;
    rig = open_rig(&number_module, "echo", &opts);
    MUST(rk_restore(rig.runtime, snapshot));
    rk_snapshot_free(snapshot);
    MUST(rk_start(rig.runtime));
    for (int left = 100; left; left--)
        MUST(try_receive(rig.receiver, PATIENCE));
    finish_rig(&rig);
}

Test(sharing, a_client_that_has_used_up_its_capacity_holds_nobody_back)
{
    for (uint64_t capacity = 1; capacity < 2000; capacity = 8 * capacity + 7) {
        rk_runtime *runtime = open_runtime(&number_module, NULL);
        rk_actor *actor = spawn_actor(runtime, "echo", NULL);
        struct rig clients[2];
        for (int at = 0; at < 2; at++) {
            clients[at].sender = open_sender(actor, NULL);
            clients[at].receiver =
                open_receiver(actor, &(rk_receiver_opts){ .replies_to = clients[at].sender,
                                                          .capacity = capacity });
        }
        MUST(rk_start(runtime));
        send_numbers(clients[0].sender, 0, capacity);
        MUST(rk_drain(actor, PATIENCE));
        echo_numbers(&clients[1], 0, 3);
        expect_numbers(clients[0].receiver, 0, capacity);
        MUST(rk_close(runtime));
    }
}
