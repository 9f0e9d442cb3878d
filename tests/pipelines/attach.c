/* Local memory, and the hooks that fill and release it. */
#include "kit.h"

extern unsigned attaches, detaches, detached_step;

static void check_table(struct rig *rig, uint32_t step)
{
    send_numbers(rig->sender, 0, TABLE_ENTRIES, 1);
    for (uint64_t n = 0; n < TABLE_ENTRIES; n++)
        expect_number(rig->receiver, 0, n * step);
}

Test(attach, runs_before_the_first_message_and_after_either_kind_of_new_params)
{
    recipe params = { .step = 3 };
    struct rig rig =
        open_rig(&team_actors, "lookup", &(struct rig_opts){ .actor = { PARAMS(params) } });
    check_table(&rig, 3);
    MUST(rk_send_params(rig.sender, &(recipe){ .step = 5 }, sizeof params, PATIENCE));
    check_table(&rig, 5);
    MUST(rk_set_params(rig.actor, &(recipe){ .step = 7 }, sizeof params));
    check_table(&rig, 7);
    finish_rig(&rig);
}

Test(attach, gives_each_actor_its_own_local_memory)
{
    recipe first_params = { .step = 3 }, last_params = { .step = 1000 };
    rk_runtime *runtime =
        open_runtime(&team_actors, &(rk_runtime_opts){ .workers = 1, .lease_ns = MILLISECOND });
    rk_actor *first = spawn_actor(runtime, "lookup", ACTOR(PARAMS(first_params)));
    rk_actor *last = spawn_actor(runtime, "lookup", ACTOR(PARAMS(last_params)));
    MUST(rk_connect(first, last, NULL));
    rk_sender *sender = open_sender(first, NULL);
    rk_receiver *receiver = open_receiver(last, NULL);
    MUST(rk_start(runtime));
    for (uint64_t n = 0; n < TABLE_ENTRIES; n++) {
        send_number(sender, n, n);
        expect_number(receiver, n, n * 3 % TABLE_ENTRIES * 1000);
    }
    MUST(rk_close(runtime));
}

Test(attach, that_fails_fails_messages_with_its_code_until_params_mend_it)
{
    enum { FAILED = 5 };
    recipe broken = { .step = 3, .attach_result = -ENOKEY };
    struct rig rig =
        open_rig(&team_actors, "lookup",
                 &(struct rig_opts){ .actor = { PARAMS(broken) }, .sender.flags = RK_COMPLETIONS });
    rk_receiver *replies = open_receiver(rig.actor, RECEIVER(.replies_to = rig.sender));
    send_numbers(rig.sender, 0, FAILED, OWN_KEYS);
    for (uint64_t n = 0; n < FAILED; n++) {
        rk_info info = { .size = sizeof info };
        number got;
        MUST_EQUAL(rk_recv(replies, &got, sizeof got, &info, PATIENCE), -ENOMSG);
        MUST_EQUAL(info.key, n);
        MUST_EQUAL(info.error, -ENOKEY);
    }

    MUST(rk_send_params(rig.sender, &(recipe){ .step = 4 }, sizeof broken, PATIENCE));
    check_table(&rig, 4);
    expect_counts(rig.actor, TABLE_ENTRIES, 0, FAILED);
    MUST_EQUAL(finish_rig(&rig).block.last_error, ENOKEY);
}

Test(attach, is_undone_by_one_detach_on_the_cpu_unless_it_failed)
{
    enum { SHARDS = 2 };
    recipe params = { .step = 1 };
    struct rig rig = open_rig(
        &team_actors, "lookup",
        &(struct rig_opts){ .actor = { PARAMS(params), .shards = SHARDS, .spread = RK_SPREAD_MODULO,
                                       .backend = RK_BACKEND_SIMD } });
    const recipe changes[] = { { 10, 0 }, { 100, -EIO }, { 1000, 0 } };
    for (size_t at = 0; at < COUNT_OF(changes); at++) {
        send_numbers(rig.sender, 0, SHARDS, SHARDS);
        MUST(rk_send_params(rig.sender, &changes[at], sizeof params, PATIENCE));
    }
    send_numbers(rig.sender, 0, SHARDS, SHARDS);
    MUST_FAIL(rk_drain(rig.actor, PATIENCE), -ENOMSG, "2 messages failed");
    MUST(rk_close(rig.runtime));
    MUST_EQUAL(attaches, 3 * SHARDS);
    MUST_EQUAL(detaches, 3 * SHARDS);
    MUST_EQUAL(detached_step, 1011 * SHARDS);
}
