/* Snapshots that are restored into a new state_version. */
#include "snapshot/kit.h"

TestSuite(migration, .init = enter_scratch_folder, .fini = leave_scratch_folder);

extern const rk_module next_module;

enum { COUNT = 10, TTL = 100 };

/* Key K has the state K + 100 and the time 1000 + K, and one more message waits for key 0. */
static rk_snapshot *take_old(bool has_params)
{
    struct rig rig = open_rig(
        &ledger_module, "ledger",
        &(struct rig_opts){ .actor = { .shards = 2, .tick_ns = RK_FOREVER, .key_ttl_ns = TTL } });
    rk_snapshot *snapshot;
    for (uint64_t key = 0; key < COUNT; key++) {
        entry message = { 0, key + 100 };
        MUST(rk_send_with(rig.sender,
                          RK_OPTS(rk_send_opts, .key = key, .time = 1000 + (int64_t)key), &message,
                          sizeof message, PATIENCE));
        receive(rig.receiver, &message, sizeof message);
    }
    MUST(rk_pause(rig.actor));
    MUST(has_params ? rk_send_params(rig.sender, &(terms){ 1 }, sizeof(terms), PATIENCE) : 0);
    MUST(rk_send(rig.sender, 0, NULL, 0, PATIENCE));
    MUST(rk_snapshot_take(rig.runtime, &snapshot));
    MUST(rk_resume(rig.actor));
    MUST(rk_close(rig.runtime));
    return snapshot;
}

/* It refuses the key that `context` points to. */
static int migrate(void *context, uint32_t version, uint64_t key, const void *old, size_t old_size,
                   void *state)
{
    entry *next = state;
    if (version != LEDGER_STATE_VERSION || old_size != sizeof(uint64_t) || next->value)
        return -EDOM;
    *next = (entry){ *(const uint64_t *)old, key };
    return key == *(const uint64_t *)context ? -ERANGE : 0;
}

static struct rig open_next(uint32_t shards)
{
    return open_rig(&next_module, "ledger",
                    &(struct rig_opts){ .actor = { .shards = shards,
                                                   .tick_ns = RK_FOREVER,
                                                   .key_ttl_ns = TTL,
                                                   .params = &(entry){ 5000 },
                                                   .params_size = sizeof(entry) },
                                        .unstarted = true });
}

Test(migration, keeps_times_and_queued_messages_with_the_same_shards_or_others)
{
    rk_snapshot *snapshot = take_old(false);
    for (uint32_t shards = 2; shards <= 3; shards++) {
        struct rig rig = open_next(shards);
        uint64_t refused = COUNT;
        entry got;
        MUST(rk_set_migration(rig.actor, migrate, &refused));
        MUST(rk_restore(rig.runtime, snapshot));
        MUST(rk_start(rig.runtime));
        receive(rig.receiver, &got, sizeof got);
        MUST_EQUAL(got.value, 5100);
        MUST(rk_send_tick(rig.sender, 1000 + TTL + 4, PATIENCE));
        for (uint64_t key = 1; key < COUNT; key++) {
            MUST(rk_send(rig.sender, key, NULL, 0, PATIENCE));
            receive(rig.receiver, &got, sizeof got);
            MUST_EQUAL(got.value, key <= 4 ? 5000 : 5100 + key);
            MUST_EQUAL(got.extra, key <= 4 ? 0 : key);
        }
        MUST_FAIL(rk_set_migration(rig.actor, NULL, NULL), -EBUSY, "before rk_restore()");
        finish_rig(&rig);
    }
    rk_snapshot_free(snapshot);
}

Test(migration, that_is_missing_or_fails_changes_nothing)
{
    rk_snapshot *snapshot = take_old(false), *with_params = take_old(true);
    struct rig rig = open_next(2);
    uint64_t refused = 7;
    MUST_FAIL(rk_restore(rig.runtime, snapshot), -EPROTOTYPE, "rk_set_migration()");
    MUST(rk_set_migration(rig.actor, migrate, &refused));
    MUST_FAIL(rk_restore(rig.runtime, snapshot), -ERANGE, "from version 3 to 4 gave -34 for key 7");
    refused = COUNT;
    MUST_FAIL(rk_restore(rig.runtime, with_params), -EPROTOTYPE, "params of the old size wait");
    MUST_EQUAL(actor_stats(rig.actor).keys, 0);
    MUST(rk_restore(rig.runtime, snapshot));
    MUST_EQUAL(actor_stats(rig.actor).keys, COUNT);
    MUST(rk_close(rig.runtime));
    rk_snapshot_free(snapshot);
    rk_snapshot_free(with_params);
}
