/* Export and import of keyed state. */
#include "kit.h"

enum { KEYS = 40 };

struct saved {
    size_t count;
    uint64_t keys[KEYS];
    folded states[KEYS];
};

static int save(void *context, uint64_t key, const void *state)
{
    struct saved *saved = context;
    if (saved->count == KEYS)
        return -E2BIG;
    saved->keys[saved->count] = key;
    memcpy(&saved->states[saved->count++], state, sizeof(folded));
    return 0;
}

static struct saved export_all(rk_actor *actor)
{
    struct saved saved = { 0 };
    MUST(rk_export_state(actor, save, &saved));
    return saved;
}

/* Sends one more number to each key, and checks that it met the state in `states`. */
static void check_round(struct rig *rig, folded *states, uint64_t round)
{
    send_numbers(rig->sender, round * KEYS, KEYS, KEYS);
    for (int left = KEYS; left; left--) {
        number got;
        uint64_t key = receive(rig->receiver, &got, sizeof got).key;
        cr_assert_lt(key, KEYS);
        MUST_EQUAL(got.value, fold_in(&states[key], round * KEYS + key));
    }
}

Test(state, moves_between_runtimes_back_ends_and_shard_counts)
{
    const rk_actor_opts homes[] = { { .shards = 1 },
                                    { .shards = 3, .backend = RK_BACKEND_SIMD },
                                    { .shards = 2, .spread = RK_SPREAD_MODULO },
                                    { .shards = 1, .keys = KEYS } };
    folded states[KEYS] = { 0 };
    struct saved saved = { 0 };
    for (size_t round = 0; round < COUNT_OF(homes); round++) {
        struct rig rig = open_rig(&flow_actors, "fold",
                                  &(struct rig_opts){ .actor = homes[round], .unstarted = true });
        MUST(rk_import_state(rig.actor, saved.keys, saved.states, sizeof(folded), saved.count));
        MUST(rk_start(rig.runtime));
        check_round(&rig, states, round);
        saved = export_all(rig.actor);
        MUST_EQUAL(saved.count, KEYS);
        for (size_t at = 0; at < KEYS; at++)
            cr_assert_arr_eq(&saved.states[at], &states[saved.keys[at] % KEYS], sizeof(folded));
        finish_rig(&rig);
    }
}

Test(state, imported_into_a_running_actor_replaces_only_its_own_keys)
{
    struct rig rig = open_rig(&flow_actors, "fold", &(struct rig_opts){ .actor.shards = 2 });
    folded states[KEYS] = { 0 };
    check_round(&rig, states, 0);
    const uint64_t keys[] = { 3, 4 };
    states[3].hash = 3000;
    states[4].hash = 4000;
    MUST(rk_import_state(rig.actor, keys, &states[3], sizeof(folded), COUNT_OF(keys)));
    check_round(&rig, states, 1);
    MUST_EQUAL(finish_rig(&rig).keys, KEYS);
}

Test(state, that_is_imported_counts_in_the_statistics_before_any_message)
{
    struct rig rig = open_rig(&flow_actors, "fold", NULL);
    const uint64_t keys[] = { 0, UINT64_MAX };
    const folded states[COUNT_OF(keys)] = { 0 };
    MUST(rk_import_state(rig.actor, keys, states, sizeof *states, COUNT_OF(keys)));
    MUST(rk_drain(rig.actor, PATIENCE));
    MUST_EQUAL(actor_stats(rig.actor).keys, COUNT_OF(keys));
    finish_rig(&rig);
}

Test(state, that_does_not_fit_changes_nothing)
{
    struct rig rig = open_rig(&flow_actors, "fold",
                              &(struct rig_opts){ .actor = { .name = "ledger", .keys = KEYS } });
    folded states[KEYS] = { 0 };
    check_round(&rig, states, 0);
    const uint64_t keys[] = { 3, KEYS };
    const folded others[] = { { 1, 1 }, { 2, 2 } };
    MUST_FAIL(rk_import_state(rig.actor, keys, others, sizeof(folded), 2), -ENOSPC, "'ledger'");
    MUST_FAIL(rk_import_state(rig.actor, keys, others, sizeof(number), 1), -EINVAL, "folded");
    check_round(&rig, states, 1);
    finish_rig(&rig);
}

Test(state, exported_under_traffic_is_that_of_one_point_of_the_stream)
{
    rk_runtime *runtime = open_runtime(&flow_actors, NULL);
    rk_actor *actor = spawn_actor(runtime, "fold", NULL);
    struct feeder feeder = { .sender = open_sender(actor, SENDER(.capacity = 30)),
                             .count = UINT64_MAX,
                             .keys = KEYS };
    MUST(rk_start(runtime));
    start_feeder(&feeder);

    folded states[KEYS] = { 0 };
    uint64_t next = 0;
    for (int left = 5; left; left--) {
        uint64_t awaited = feeder.sent + 40, handled = 0;
        WAIT_UNTIL(feeder.sent >= awaited);
        struct saved saved = export_all(actor);
        for (size_t at = 0; at < saved.count; at++)
            handled += saved.states[at].count;
        cr_assert_gt(handled, next);
        for (; next < handled; next++)
            fold_in(&states[next % KEYS], next);
        for (size_t at = 0; at < saved.count; at++)
            cr_assert_arr_eq(&saved.states[at], &states[saved.keys[at] % KEYS], sizeof(folded));
    }
    feeder.told_to_stop = true;
    MUST_EQUAL(join_feeder(&feeder), 0);
    expect_counts(actor, feeder.sent, 0, 0);
    MUST(rk_close(runtime));
}

static int round_trip_and_give_up(void *rig, uint64_t key, const void *state)
{
    (void)key, (void)state;
    send_number(((struct rig *)rig)->sender, KEYS, 7);
    expect_number(((struct rig *)rig)->receiver, KEYS, 7);
    return 99;
}

Test(state, is_visited_while_the_actor_runs_on_until_the_visitor_gives_up)
{
    struct rig rig = open_rig(&flow_actors, "fold", NULL);
    folded states[KEYS] = { 0 };
    check_round(&rig, states, 0);
    MUST_EQUAL(rk_export_state(rig.actor, round_trip_and_give_up, &rig), 99);
    MUST_EQUAL(finish_rig(&rig).block.messages_processed, KEYS + 1);
}

static int add_key(void *sum, uint64_t key, const void *state)
{
    (void)state;
    *(uint64_t *)sum += key;
    return 0;
}

Test(state, leaves_out_forgotten_keys_and_is_refused_where_there_is_none)
{
    struct rig rig = open_rig(&time_actors, "window", NULL);
    rk_actor *stateless = spawn_actor(rig.runtime, "stamp", ACTOR(.name = "bare"));
    uint64_t sum = 0;
    send_number(rig.sender, 1, 5);
    send_number(rig.sender, 10, 5);
    send_number(rig.sender, 100, 5);
    send_number(rig.sender, 10, 0);
    MUST(rk_drain(rig.actor, PATIENCE));
    MUST(rk_export_state(rig.actor, add_key, &sum));
    MUST_EQUAL(sum, 101);
    MUST_FAIL(rk_export_state(stateless, add_key, &sum), -EINVAL, "'bare'");
    MUST(rk_close(rig.runtime));
}
