/* Keyed state, outputs and failures, against a model of order_actors.c. */
#include "orders.h"
#include "support/script.h"

extern const rk_module order_module;

enum { MOST_KEYS = 1500 };

static struct script script;

static struct {
    bool stateless;
    uint64_t keys[MOST_KEYS];
    history histories[MOST_KEYS];
    size_t key_count;
    uint64_t processed, failed;
} model;

static history *history_of(uint64_t key)
{
    size_t at = 0;
    while (at < model.key_count && model.keys[at] != key)
        at++;
    model.key_count += at == model.key_count;
    model.keys[at] = key;
    return &model.histories[at];
}

static void add_order(uint64_t key, int32_t result, uint32_t flags)
{
    static uint64_t values;
    order given = { next_random(&values), result, flags };
    history *past = history_of(key);
    bool fails = result < 0 || result > MOST_REPORTS || flags & ORDER_TOO_LONG;
    *past = (history){ past->count + 1, HISTORY_STEP(past->hash, given.value) };
    script_send(&script, key, &given, sizeof given);
    for (uint64_t index = 0; !fails && index < (uint64_t)result; index++) {
        report expected = { index, *past };
        if (flags & ORDER_REKEY)
            script_expect(&script, key + index + 1, &expected, 8 * index);
        else
            script_expect(&script, key, &expected, sizeof expected);
    }
    if (flags & ORDER_FORGET || model.stateless)
        *past = (history){ 0 };
    ++*(fails ? &model.failed : &model.processed);
}

static uint64_t live_keys(void)
{
    uint64_t live = 0;
    for (size_t at = 0; at < model.key_count; at++)
        live += model.histories[at].count > 0;
    return live;
}

static void begin(const char *type)
{
    memset(&model, 0, sizeof model);
    model.stateless = !strcmp(type, "stateless");
}

/* Plays the script as one batch or at a pace, and holds the statistics against the model. */
static rk_actor_stats play(const char *type, uint64_t keys, const struct pace *pace)
{
    struct rig rig =
        open_rig(&order_module, type, &(struct rig_opts){ .actor.keys = keys, .unstarted = !pace });
    if (pace)
        script_play(&script, &rig, *pace);
    else
        script_play_as_one_batch(&script, &rig);
    drain_despite_failures(rig.actor);
    MUST_EQUAL(actor_stats(rig.actor).keys, live_keys());
    rk_actor_stats stats = finish_rig(&rig);
    MUST_EQUAL(stats.block.messages_processed, model.processed);
    MUST_EQUAL(stats.messages_failed, model.failed);
    return stats;
}

static const char *const types[] = { "lane", "team", "stateless" };

#define EACH_KEYED(type) EACH_OF(type, 2)
#define EACH_TYPE(type) EACH_OF(type, 3)
#define EACH_OF(type, count) \
    for (const char *const *type = types; type < types + (count) && (begin(*type), true); type++)

Test(state, a_hot_key_is_handled_in_order_within_a_batch)
{
    for (int number = 0; number < 300; number++)
        add_order(number % 10 == 9 ? (uint64_t)number : 7, 1, 0);
    play("lane", 0, NULL);
}

Test(state, many_keys_fill_the_table_to_its_capacity)
{
    for (uint64_t number = 0; number < 2 * MOST_KEYS; number++)
        add_order(number % MOST_KEYS << 40, number >= MOST_KEYS, 0);
    MUST_EQUAL(play("lane", MOST_KEYS, &(struct pace){ 0 }).key_capacity, MOST_KEYS);
}

Test(state, the_least_and_the_greatest_key_are_keys_like_any_other)
{
    const uint64_t keys[] = { 0, UINT64_MAX, UINT32_MAX, UINT64_C(1) << 32, INT64_MAX };
    EACH_KEYED(type)
    {
        for (size_t number = 0; number < 3 * COUNT_OF(keys); number++)
            add_order(keys[number % COUNT_OF(keys)], 1, 0);
        play(*type, 0, &(struct pace){ .ahead = 2 });
    }
}

Test(state, a_forgotten_key_starts_from_zero_and_frees_its_row)
{
    EACH_KEYED(type)
    {
        for (uint64_t number = 0; number < 16; number++)
            add_order(number / 4, 1, number % 2 ? ORDER_FORGET : 0);
        play(*type, 1, &(struct pace){ .ahead = 1 });
    }
}

Test(state, forgetting_takes_effect_within_a_batch)
{
    uint64_t random = test_seed();
    for (int number = 0; number < 200; number++)
        add_order(random_below(&random, 5), 1, random_below(&random, 3) ? 0 : ORDER_FORGET);
    play("lane", 5, NULL);
}

Test(state, a_row_freed_within_a_batch_serves_the_next_new_key)
{
    for (uint64_t number = 0; number < 60; number++)
        add_order(number / 2, 1, number % 2 ? ORDER_FORGET : 0);
    play("lane", 1, NULL);
}

Test(outputs, each_message_emits_from_none_to_the_most)
{
    EACH_TYPE(type)
    {
        uint64_t random = test_seed();
        for (int number = 0; number < (strcmp(*type, "team") ? 200 : 20); number++)
            add_order(random_below(&random, 40), (int32_t)random_below(&random, MOST_REPORTS + 1),
                      random_below(&random, 2) ? ORDER_REKEY : 0);
        play(*type, 0, NULL);
    }
}

Test(outputs, a_ring_as_small_as_the_most_outputs_is_enough)
{
    struct rig rig =
        open_rig(&order_module, "lane", &(struct rig_opts){ .receiver.capacity = MOST_REPORTS });
    for (int number = 0; number < 30; number++)
        add_order((uint64_t)number, number % (MOST_REPORTS + 1), ORDER_REKEY);
    script_play(&script, &rig, (struct pace){ 0 });
    MUST_EQUAL(finish_rig(&rig).block.messages_processed, 30);
}

static void fail_between_successes(int32_t result, uint32_t flags, uint32_t code)
{
    EACH_TYPE(type)
    {
        add_order(1, 2, 0);
        add_order(1, result, flags);
        add_order(2, result, flags);
        add_order(1, 1, 0);
        add_order(2, 1, 0);
        MUST_EQUAL(play(*type, 0, NULL).block.last_error, code);
    }
}

Test(failures, discard_outputs_and_keep_state)
{
    fail_between_successes(-EDOM, 0, EDOM);
}

Test(failures, may_have_a_code_of_the_handlers_own)
{
    fail_between_successes(-1000000, 0, 1000000);
}

Test(failures, follow_from_emitting_too_many)
{
    fail_between_successes(MOST_REPORTS + 1, 0, EOVERFLOW);
}

Test(failures, follow_from_emitting_too_long)
{
    fail_between_successes(2, ORDER_TOO_LONG, EMSGSIZE);
}

Test(failures, still_forget_the_key)
{
    fail_between_successes(-EDOM, ORDER_FORGET, EDOM);
}

Test(state, a_full_table_refuses_new_keys_by_name_and_serves_the_old)
{
    const uint64_t keys[] = { 1, 2, 333, 1, 444, 2, 333 };
    EACH_KEYED(type)
    {
        struct rig rig = open_rig(&order_module, *type,
                                  &(struct rig_opts){ .actor.keys = 2, .unstarted = true });
        for (size_t at = 0; at < COUNT_OF(keys); at++)
            MUST(rk_send(rig.sender, keys[at], &(order){ .result = 1 }, sizeof(order), 0));
        MUST(rk_start(rig.runtime));
        for (size_t at = 0; at < COUNT_OF(keys); at++) {
            rk_info info = { .size = sizeof info };
            report got;
            if (keys[at] > 2) {
                MUST_FAIL(rk_recv(rig.receiver, &got, sizeof got, &info, PATIENCE), -ENOSPC,
                          keys[at] == 333 ? "333" : "444");
            } else {
                info = receive(rig.receiver, &got, sizeof got);
                MUST_EQUAL(got.after.count, at < 2 ? 1 : 2);
            }
            MUST_EQUAL(info.key, keys[at]);
        }
        rk_actor_stats stats = finish_rig(&rig);
        MUST_EQUAL(stats.messages_failed, 3);
        MUST_EQUAL(stats.block.last_error, ENOSPC);
    }
}
