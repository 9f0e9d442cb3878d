/* A state table with no `keys` given grows. */
#include <rk/control.h>
#include <rk/snapshot.h>

#include "reports.h"

enum { FIRST_KEYS = 1024, KEYS = 2 * FIRST_KEYS + 100 };

static int add_up(void *total, uint64_t key, const void *state)
{
    *(uint64_t *)total += key * ((const number *)state)->value;
    return 0;
}

/* The state of each key from `first` on, and below `end`, is that key. */
static void expect_keys(rk_actor *actor, uint64_t first, uint64_t end)
{
    uint64_t total = 0, due = 0;
    MUST(rk_drain(actor, PATIENCE));
    MUST(rk_export_state(actor, add_up, &total));
    for (uint64_t key = first; key < end; key++)
        due += key * key;
    MUST_EQUAL(total, due);
    MUST_EQUAL(actor_stats(actor).keys, end - first);
}

Test(growth, keeps_every_key_and_its_order_whatever_the_policy)
{
    for (rk_table_policy policy = RK_TABLE_REFUSE; policy <= RK_TABLE_EVICT; policy++) {
        struct rig rig =
            open_rig(&flow_actors, "fold", &(struct rig_opts){ .actor.when_full = policy });
        struct feeder feeder = { rig.sender, .count = KEYS + 200, .keys = KEYS, .burst = 100 };
        static folded states[KEYS];
        memset(states, 0, sizeof states);
        MUST_EQUAL(actor_stats(rig.actor).key_capacity, FIRST_KEYS);
        start_feeder(&feeder);
        for (uint64_t n = 0; n < feeder.count; n++)
            expect_number(rig.receiver, n % KEYS, fold_in(&states[n % KEYS], n));
        MUST(join_feeder(&feeder));
        expect_counts(rig.actor, feeder.count, 0, 0);
        MUST_EQUAL(actor_stats(rig.actor).key_capacity, 4 * FIRST_KEYS);
        MUST(rk_close(rig.runtime));
    }
}

/* An import fills all but two rows. Lone messages then meet the full table, in the middle of a
 * chain. */
Test(growth, goes_on_behind_a_lone_message_and_with_forgotten_keys)
{
    for (size_t type = 0; type < COUNT_OF(window_types); type++) {
        static uint64_t keys[FIRST_KEYS - 2];
        rk_runtime *runtime = open_runtime(&time_actors, NULL);
        rk_actor *stamp = spawn_actor(runtime, "sign_off", NULL);
        rk_actor *sum = spawn_actor(runtime, "sum_of", NULL);
        rk_actor *window = spawn_actor(runtime, window_types[type], NULL);
        MUST(rk_connect(stamp, sum, NULL));
        MUST(rk_connect(sum, window, NULL));
        rk_sender *sender = open_sender(stamp, NULL);
        for (uint64_t at = 0; at < COUNT_OF(keys); at++)
            keys[at] = at + 1;
        MUST(rk_import_state(window, keys, keys, sizeof *keys, COUNT_OF(keys)));
        MUST(rk_start(runtime));
        send_number(sender, 1, 0); /* which forgets it */
        for (uint64_t key = FIRST_KEYS - 1; key < FIRST_KEYS + 5; key++) {
            send_number(sender, key, key);
            MUST(rk_drain(window, PATIENCE));
        }
        expect_keys(window, 2, FIRST_KEYS + 5);
        MUST_EQUAL(actor_stats(window).key_capacity, 2 * FIRST_KEYS);
        MUST(rk_stop(window)); /* its end need not reach anybody */
        MUST(rk_close(runtime));
    }
}

Test(growth, follows_an_import_and_a_restore)
{
    static uint64_t keys[KEYS];
    const struct rig_opts opts = { .actor.shards = 2, .unstarted = true };
    struct rig rig = open_rig(&time_actors, "window", &opts);
    rk_snapshot *snapshot;
    for (uint64_t at = 0; at < KEYS; at++)
        keys[at] = at;
    MUST(rk_import_state(rig.actor, keys, keys, sizeof *keys, KEYS));
    MUST(rk_snapshot_take(rig.runtime, &snapshot));
    MUST(rk_close(rig.runtime));

    rig = open_rig(&time_actors, "window", &opts);
    MUST(rk_restore(rig.runtime, snapshot));
    MUST(rk_start(rig.runtime));
    send_numbers(rig.sender, KEYS, 10, OWN_KEYS);
    expect_keys(rig.actor, 0, KEYS + 10);
    MUST(rk_close(rig.runtime));

    rig = open_rig(
        &time_actors, "window",
        &(struct rig_opts){ .actor = { .shards = 2, .keys = FIRST_KEYS }, .unstarted = true });
    MUST_FAIL(rk_restore(rig.runtime, snapshot), -EINVAL, "raise rk_actor_opts.keys");
    MUST(rk_close(rig.runtime));
    rk_snapshot_free(snapshot);
}

Test(growth, goes_on_while_the_runtime_closes)
{
    rk_runtime *runtime = open_runtime(&time_actors, NULL);
    rk_actor *window = spawn_actor(runtime, "window", NULL);
    rk_sender *sender = open_sender(window, SENDER(.capacity = KEYS));
    MUST(rk_start(runtime));
    MUST(rk_control_pause(runtime_stats(runtime).name, "window", PATIENCE)); /* until the close */
    send_numbers(sender, 1, KEYS, OWN_KEYS);
    MUST(rk_close(runtime)); /* which would tell of a refused key */
}
