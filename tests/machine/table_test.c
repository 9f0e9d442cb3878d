/* The key table against a plain array, under seeded churn. */
#include "device/table.h"
#include "support/support.h"

enum { MOST_ROWS = 64, UNIVERSE = 3 * MOST_ROWS };

struct stamped_row {
    struct rk_row row;
    uint64_t stamp;
};

struct churn {
    struct rk_table table;
    uint64_t index[2 * MOST_ROWS];
    uint32_t free_rows[MOST_ROWS];
    struct stamped_row rows[MOST_ROWS];
    uint64_t keys[UNIVERSE];
    uint64_t stamps[UNIVERSE]; /* 0 for a key that is absent */
    uint32_t count;
};

static void open_table(struct churn *churn, uint32_t capacity)
{
    churn->table = (struct rk_table){ .index = churn->index,
                                      .free_rows = churn->free_rows,
                                      .rows = (char *)churn->rows,
                                      .row_size = sizeof *churn->rows,
                                      .index_mask = 2 * capacity - 1,
                                      .capacity = capacity };
}

static void check_every_key(const struct churn *churn, size_t universe)
{
    uint32_t entries = 0;
    for (size_t at = 0; at < universe; at++) {
        uint32_t row = rk_table_find(&churn->table, churn->keys[at]);
        bool live = row != RK_NO_ROW && rk_row_is_live(&churn->rows[row].row);
        MUST_EQUAL(live ? churn->rows[row].stamp : 0, churn->stamps[at]);
        MUST_EQUAL(live ? rk_row_time(&churn->rows[row].row) : 0, churn->stamps[at]);
    }
    for (uint32_t at = 0; at <= churn->table.index_mask; at++)
        entries += churn->index[at] != 0;
    MUST_EQUAL(entries, churn->table.used - churn->table.freed);
    MUST_EQUAL(churn->table.count, churn->count);
}

static void touch_key(struct churn *churn, size_t at, bool removes, uint64_t stamp)
{
    bool fresh, known = churn->stamps[at], fits = churn->count < churn->table.capacity;
    uint32_t row = rk_table_enter(&churn->table, churn->keys[at], (int64_t)stamp, &fresh);
    if (row == RK_NO_ROW && rk_table_reclaim(&churn->table))
        row = rk_table_enter(&churn->table, churn->keys[at], (int64_t)stamp, &fresh);
    MUST_EQUAL(fresh, !known && fits);
    MUST_EQUAL(row != RK_NO_ROW, known || fits);
    if (row == RK_NO_ROW)
        return;
    cr_assert_lt(row, churn->table.capacity);
    churn->count += fresh;
    churn->stamps[at] = churn->rows[row].stamp = removes ? 0 : stamp;
    if (removes) {
        rk_table_forget(&churn->table, row, stamp % 3 == 0);
        churn->count--;
    }
}

/* Only keys whose tag has all bits of `crowding` set are used, so they collide at the index's end.
 */
static void run_churn(uint32_t capacity, uint32_t crowding)
{
    struct churn churn = { .keys = { 0, UINT64_MAX } };
    size_t universe = 3 * (size_t)capacity;
    uint64_t random = test_seed();
    open_table(&churn, capacity);
    for (size_t at = 2; at < universe; at++)
        do
            churn.keys[at] = next_random(&random);
        while ((rk_table_tag(churn.keys[at]) & crowding) != crowding);
    for (uint64_t step = 1; step <= 4000; step++) {
        uint64_t removals = step / 500 % 2 ? 15 : 4; /* it fills and empties by turns */
        touch_key(&churn, random_below(&random, universe), random_below(&random, 16) < removals,
                  step);
        check_every_key(&churn, universe);
    }
}

Test(table, agrees_with_an_array_at_each_size)
{
    for (uint32_t capacity = 1; capacity <= MOST_ROWS; capacity *= 4)
        run_churn(capacity, 0);
}

Test(table, agrees_with_an_array_when_runs_wrap_round_the_index)
{
    run_churn(MOST_ROWS, 2 * MOST_ROWS - 4);
}

/* The index holds only a tag of each key. */
Test(table, tells_apart_two_keys_with_one_tag)
{
    enum { PLACES = 1 << 20 };
    uint64_t *seen = calloc(PLACES, sizeof *seen), key = 0, twin = 0;
    while (!twin || rk_table_tag(twin) != rk_table_tag(key)) {
        uint64_t *place = &seen[rk_table_tag(++key) % PLACES];
        twin = *place;
        *place = key;
    }
    free(seen);
    struct churn churn = { .keys = { key, twin } };
    open_table(&churn, 2);
    touch_key(&churn, 0, false, 1);
    touch_key(&churn, 1, false, 2);
    check_every_key(&churn, 2);
    touch_key(&churn, 0, true, 3);
    check_every_key(&churn, 2);
}
