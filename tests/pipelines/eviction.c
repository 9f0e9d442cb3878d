/* A full table that evicts gives up idle keys first. */
#include <rk/snapshot.h>

#include "reports.h"

static struct rig open_evicting(const char *type, uint64_t keys, uint64_t capacity)
{
    return open_rig(&time_actors, type,
                    &(struct rig_opts){ .actor = { .keys = keys, .when_full = RK_TABLE_EVICT },
                                        .sender.capacity = capacity,
                                        .receiver.capacity = capacity,
                                        .unstarted = true });
}

static uint64_t next_evicted(const struct rig *rig)
{
    report got;
    uint64_t key = receive(rig->receiver, &got, sizeof got).key;
    MUST_EQUAL(got.cause, BY_EXPIRY);
    return key;
}

enum { ROWS = 5, KEYS = 8, COUNT = 60 };

/* `recent` holds the keys by their last use, the newest first. Returns the one pushed out. */
static uint64_t use(uint64_t recent[ROWS], uint64_t key)
{
    uint64_t moved = key;
    for (int at = 0; at < ROWS; at++) {
        const uint64_t next = recent[at];
        recent[at] = moved;
        if ((moved = next) == key)
            return 0;
    }
    return moved;
}

/* Half of it comes as one burst, and the rest singly, after a restore. */
Test(eviction, takes_the_least_recently_used_key_of_a_small_table)
{
    for (size_t type = 0; type < COUNT_OF(window_types); type++) {
        uint64_t recent[ROWS] = { 0 }, evicted[COUNT], random = test_seed();
        struct rig rig = open_evicting(window_types[type], ROWS, COUNT);
        rk_snapshot *snapshot;
        for (int n = 0; n < COUNT / 2; n++) {
            const uint64_t key = 1 + random_below(&random, KEYS);
            send_number(rig.sender, key, 1);
            evicted[n] = use(recent, key);
        }
        MUST(rk_start(rig.runtime));
        for (int n = 0; n < COUNT / 2; n++)
            if (evicted[n])
                MUST_EQUAL(next_evicted(&rig), evicted[n]);
        MUST(rk_drain(rig.actor, PATIENCE));
        MUST(rk_snapshot_take(rig.runtime, &snapshot));
        MUST(rk_close(rig.runtime));

        rig = open_evicting(window_types[type], ROWS, COUNT);
        MUST(rk_restore(rig.runtime, snapshot));
        rk_snapshot_free(snapshot);
        MUST(rk_start(rig.runtime));
        for (uint64_t n = COUNT / 2; n < COUNT; n++) {
            const uint64_t key = 1 + random_below(&random, KEYS), due = use(recent, key);
            send_number(rig.sender, key, 1);
            if (due)
                MUST_EQUAL(next_evicted(&rig), due);
            WAIT_UNTIL(actor_stats(rig.actor).block.messages_processed == n + 1);
        }
        MUST(rk_close(rig.runtime));
    }
}

/* Half of the rows have busy keys. Each visitor has two messages, and is never seen again. */
Test(eviction, leaves_the_busy_keys_of_a_larger_table_alone)
{
    enum { BUSY = 64, VISITORS = 3 * BUSY };
    struct rig rig = open_evicting("window", UINT64_C(2) * BUSY, UINT64_C(4) * VISITORS);
    for (uint64_t visitor = 0; visitor < VISITORS; visitor++) {
        send_number(rig.sender, 2 * visitor % BUSY, 1);
        send_number(rig.sender, BUSY + visitor, 1);
        send_number(rig.sender, (2 * visitor + 1) % BUSY, 1);
        send_number(rig.sender, BUSY + visitor, 1);
    }
    MUST(rk_start(rig.runtime));
    for (int left = VISITORS - BUSY; left; left--)
        cr_assert_geq(next_evicted(&rig), BUSY);
    MUST(rk_close(rig.runtime));
}

Test(eviction, means_nothing_to_an_actor_without_state)
{
    struct rig rig = open_evicting("stamp", ROWS, COUNT);
    MUST(rk_start(rig.runtime));
    send_number(rig.sender, 1, 2);
    EXPECT_REPORTS(rig.receiver, { 1, { BY_MESSAGE, 2, 0 } });
    MUST(rk_close(rig.runtime));
}
