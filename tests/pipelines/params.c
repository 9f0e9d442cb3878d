/* New params for a running actor. */
#include "kit.h"

enum { CHANGES = 5, BETWEEN = 37, COUNT = (CHANGES + 1) * BETWEEN };

/* Both fields tell the version, so that a half-copied change shows. */
static line version(uint64_t index)
{
    return (line){ 1000 + index, index };
}

static uint64_t result_of(uint64_t index, uint64_t value)
{
    return value * version(index).slope + version(index).offset;
}

static void check_exact_points(uint32_t shards, rk_spread spread)
{
    line params = version(0);
    struct rig rig = open_rig(
        &flow_actors, "affine",
        &(struct rig_opts){ .runtime.workers = shards,
                            .actor = { PARAMS(params), .shards = shards, .spread = spread } });
    for (uint64_t change = 0; change <= CHANGES; change++) {
        params = version(change);
        if (change)
            MUST(rk_send_params(rig.sender, &params, sizeof params, PATIENCE));
        params = version(99); /* the call has taken its copy */
        send_numbers(rig.sender, change * BETWEEN, BETWEEN, OWN_KEYS);
    }

    bool seen[COUNT] = { 0 };
    for (uint64_t at = 0; at < COUNT; at++) {
        number got;
        uint64_t n = receive(rig.receiver, &got, sizeof got).key;
        cr_assert(n < COUNT && !seen[n]);
        seen[n] = true;
        MUST_EQUAL(got.value, result_of(n / BETWEEN, n));
        if (shards == 1 || spread == RK_SPREAD_ORDERED)
            MUST_EQUAL(n, at);
    }
    expect_counts(rig.actor, COUNT, 0, 0);
    finish_rig(&rig);
}

Test(params, sent_in_the_stream_change_at_exactly_that_point)
{
    check_exact_points(1, RK_SPREAD_DEFAULT);
}

Test(params, sent_in_the_stream_change_at_the_same_point_in_every_shard)
{
    check_exact_points(3, RK_SPREAD_HASH);
    check_exact_points(3, RK_SPREAD_ORDERED);
}

Test(params, sent_twice_wait_until_the_first_change_is_taken)
{
    struct rig rig = open_rig(&flow_actors, "affine", NULL);
    line first = version(1), second = version(2);
    MUST(rk_pause(rig.actor));
    MUST(rk_send_params(rig.sender, &first, sizeof first, PATIENCE));
    send_number(rig.sender, 0, 5);
    MUST_EQUAL(rk_send_params(rig.sender, &second, sizeof second, A_WHILE), -ETIMEDOUT);
    MUST(rk_resume(rig.actor));
    MUST(rk_send_params(rig.sender, &second, sizeof second, PATIENCE));
    send_number(rig.sender, 0, 5);
    expect_number(rig.receiver, 0, result_of(1, 5));
    expect_number(rig.receiver, 0, result_of(2, 5));
    finish_rig(&rig);
}

Test(params, sent_by_a_sender_that_closes_at_once_hold_for_the_others)
{
    struct rig rig = open_rig(&flow_actors, "affine", NULL);
    rk_sender *updater = open_sender(rig.actor, NULL);
    line params = version(1);
    MUST(rk_send_params(updater, &params, sizeof params, PATIENCE));
    MUST(rk_sender_close(updater));
    MUST(rk_drain(rig.actor, PATIENCE));
    send_number(rig.sender, 0, 5);
    expect_number(rig.receiver, 0, result_of(1, 5));
    finish_rig(&rig);
}

Test(params, that_are_set_apply_to_what_is_queued_in_every_shard)
{
    enum { SHARDS = 3 };
    struct rig rig =
        open_rig(&flow_actors, "affine",
                 &(struct rig_opts){ .actor = { .shards = SHARDS, .spread = RK_SPREAD_MODULO } });
    line params = version(1);
    MUST(rk_pause(rig.actor));
    send_numbers(rig.sender, 0, SHARDS, OWN_KEYS);
    MUST(rk_set_params(rig.actor, &params, sizeof params));
    MUST(rk_resume(rig.actor));
    for (int left = SHARDS; left; left--) {
        number got;
        uint64_t n = receive(rig.receiver, &got, sizeof got).key;
        MUST_EQUAL(got.value, result_of(1, n));
    }
    finish_rig(&rig);
}

Test(params, that_are_set_under_traffic_change_whole_and_never_go_back)
{
    enum { CAPACITY = 15 };
    line params = version(0);
    struct rig rig =
        open_rig(&flow_actors, "affine",
                 &(struct rig_opts){ .actor = { PARAMS(params) }, .receiver.capacity = CAPACITY });
    struct feeder feeder = { .sender = rig.sender, .count = COUNT, .keys = OWN_KEYS };
    start_feeder(&feeder);
    uint64_t in_use = 0;
    for (uint64_t n = 0; n < COUNT; n++) {
        number got;
        params = version(n / BETWEEN);
        if (n % BETWEEN == 0)
            MUST(rk_set_params(rig.actor, &params, sizeof params));
        MUST_EQUAL(receive(rig.receiver, &got, sizeof got).key, n);
        /* Only what was already in the receiver's ring may have the old ones. */
        if (n % BETWEEN >= CAPACITY || got.value != result_of(in_use, n))
            in_use = n / BETWEEN;
        MUST_EQUAL(got.value, result_of(in_use, n));
    }
    MUST_EQUAL(join_feeder(&feeder), 0);
    MUST(rk_close(rig.runtime));
}

Test(params, of_the_wrong_size_are_refused_and_the_old_ones_stay)
{
    line params = version(1), other = version(2);
    struct rig rig = open_rig(&flow_actors, "affine",
                              &(struct rig_opts){ .actor = { .name = "model", PARAMS(params) } });
    MUST_FAIL(rk_set_params(rig.actor, &other, sizeof other - 1), -EINVAL, "'model'");
    MUST_FAIL(rk_send_params(rig.sender, &other, sizeof other - 1, PATIENCE), -EINVAL, "'model'");
    MUST_FAIL(rk_set_params(rig.actor, NULL, sizeof other), -EINVAL, "'model'");
    send_number(rig.sender, 0, 5);
    expect_number(rig.receiver, 0, result_of(1, 5));
    finish_rig(&rig);
}
