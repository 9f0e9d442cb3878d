/* What becomes of a new key when the state table is full. */
#include "reports.h"

enum { KEYS = 4 };

static struct rig open_full(const char *type, rk_table_policy policy)
{
    struct rig rig = open_rig(
        &time_actors, type,
        &(struct rig_opts){ .actor = { .name = "small", .keys = KEYS, .when_full = policy },
                            .unstarted = true });
    /* Sent before the start, so that the table fills in the middle of a batch. */
    send_numbers(rig.sender, 1, KEYS, OWN_KEYS);
    return rig;
}

static void expect_refusal(rk_receiver *receiver, uint64_t key)
{
    rk_info info = { .size = sizeof info };
    report got;
    MUST_FAIL(rk_recv(receiver, &got, sizeof got, &info, PATIENCE), -ENOSPC, "'small'");
    MUST_EQUAL(info.key, key);
}

/* Key 9 is turned away twice, then takes the place of key 2. Known keys go on meanwhile. */
static void check_turning_away(const char *type, rk_table_policy policy)
{
    struct rig rig = open_full(type, policy);
    send_number(rig.sender, 9, 90);
    send_number(rig.sender, 1, 10);
    send_number(rig.sender, 9, 90);
    send_number(rig.sender, 2, 0);
    send_number(rig.sender, 9, 7);
    MUST(rk_start(rig.runtime));
    MUST(rk_sender_close(rig.sender));

    uint64_t refused = policy == RK_TABLE_REFUSE ? 2 : 0;
    for (uint64_t left = refused; left; left--)
        expect_refusal(rig.receiver, 9);
    EXPECT_REPORTS(rig.receiver, { 1, { BY_END, 11, 0 } }, { 3, { BY_END, 3, 0 } },
                   { 4, { BY_END, 4, 0 } }, { 9, { BY_END, 7, 0 } });
    expect_end(rig.receiver);
    expect_counts(rig.actor, KEYS + 3, 2 - refused, refused);
    MUST(rk_close(rig.runtime));
}

Test(full_tables, refuse_a_new_key_aloud_until_another_is_forgotten)
{
    for (size_t type = 0; type < COUNT_OF(window_types); type++)
        check_turning_away(window_types[type], RK_TABLE_REFUSE);
}

Test(full_tables, may_drop_a_new_key_in_silence)
{
    for (size_t type = 0; type < COUNT_OF(window_types); type++)
        check_turning_away(window_types[type], RK_TABLE_DROP);
}

Test(full_tables, may_evict_through_the_expiry_handler_and_lose_no_sum)
{
    enum { MANY_KEYS = 7, COUNT = 21 };
    for (size_t type = 0; type < COUNT_OF(window_types); type++) {
        struct rig rig = open_full(window_types[type], RK_TABLE_EVICT);
        send_numbers(rig.sender, KEYS + 1, COUNT - KEYS, MANY_KEYS);
        MUST(rk_start(rig.runtime));
        MUST(rk_sender_close(rig.sender));

        uint64_t owed[MANY_KEYS] = { 0 }, evicted = 0;
        for (uint64_t n = 1; n <= COUNT; n++)
            owed[n % MANY_KEYS] += n;
        for (int ended = 0; ended < KEYS;) {
            report got;
            uint64_t key = receive(rig.receiver, &got, sizeof got).key;
            cr_assert_lt(key, MANY_KEYS);
            owed[key] -= got.sum;
            evicted += got.cause == BY_EXPIRY;
            ended += got.cause == BY_END;
        }
        expect_end(rig.receiver);
        cr_assert_geq(evicted, MANY_KEYS - KEYS);
        for (int key = 0; key < MANY_KEYS; key++)
            MUST_EQUAL(owed[key], 0);
        expect_counts(rig.actor, COUNT, 0, 0);
        MUST(rk_close(rig.runtime));
    }
}

Test(full_tables, have_room_again_once_keys_expire)
{
    struct rig rig = open_rig(
        &time_actors, "window",
        &(struct rig_opts){
            .actor = { .name = "small", .keys = 1, .key_ttl_ns = 10, .tick_ns = RK_FOREVER } });
    send_at(rig.sender, 1, 1, 10);
    send_at(rig.sender, 2, 2, 20);
    MUST(rk_send_tick(rig.sender, 11, PATIENCE));
    send_at(rig.sender, 12, 2, 21);
    MUST(rk_sender_close(rig.sender));
    expect_refusal(rig.receiver, 2);
    EXPECT_REPORTS(rig.receiver, { 1, { BY_EXPIRY, 10, 11 } });
    EXPECT_REPORTS(rig.receiver, { 2, { BY_END, 21, 0 } });
    expect_end(rig.receiver);
    MUST(rk_close(rig.runtime));
}

Test(full_tables, are_heard_of_once_at_the_end_of_a_chain)
{
    rk_runtime *runtime = open_runtime(&flow_actors, NULL);
    rk_actor *small = spawn_actor(runtime, "fold", ACTOR(.name = "small", .keys = 1));
    rk_actor *middle = spawn_actor(runtime, "fold", ACTOR(.shards = 3));
    rk_actor *last = spawn_affine(runtime, 1, 1, ACTOR(.backend = RK_BACKEND_SIMD));
    MUST(rk_connect(small, middle, NULL));
    MUST(rk_connect(middle, last, NULL));
    rk_sender *sender = open_sender(small, NULL);
    rk_receiver *receiver = open_receiver(last, NULL);
    MUST(rk_start(runtime));
    send_number(sender, 1, 10);
    expect_number(receiver, 1, 11);
    send_number(sender, 2, 20);
    MUST(rk_sender_close(sender));
    expect_refusal(receiver, 2);
    expect_end(receiver);
    expect_counts(small, 1, 0, 1);
    expect_counts(middle, 1, 0, 0);
    MUST_EQUAL(actor_stats(middle).keys, 1);
    MUST(rk_close(runtime));
}
