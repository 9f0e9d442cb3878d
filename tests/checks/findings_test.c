/* RK_CHECK=1 fails an actor at each kind of mistake, and changes nothing for a sound one. */
#include "actors.h"
#include "support/support.h"

enum { KEY = 77 };

static void turn_checks_on(void)
{
    MUST(setenv("RK_CHECK", "1", true));
    MUST(unsetenv("RK_BACKEND"));
}

TestSuite(findings, .init = turn_checks_on);

static void send_order(const struct rig *rig, uint64_t key, order message)
{
    MUST(rk_send(rig->sender, key, &message, sizeof message, PATIENCE));
}

static void expect_finding(const struct rig *rig, const char *words)
{
    int64_t output[BINS];
    int status;
    while (!(status = rk_recv(rig->receiver, output, sizeof output, NULL, PATIENCE)))
        continue;
    MUST_FAIL(status, -EIO, words);
    const rk_actor_stats stats = actor_stats(rig->actor);
    MUST_EQUAL(stats.state, RK_ACTOR_FAILED);
    MUST_EQUAL(stats.restarts, 0);
    cr_assert(strstr(rk_last_error(), stats.name), "%s", rk_last_error());
    cr_assert(strstr(stats.cause, words), "%s", stats.cause);
    (void)rk_close(rig->runtime); /* which tells of the failure again */
}

static const struct mistaken {
    const char *type;
    order message;
    const char *words;
} cases[] = {
    { "lane",
      { WRITES_STATE, BINS, 1 },
      "wrote outside `state`, at byte 64; its type gives it 64" },
    { "lane", { WRITES_STATE, 2000, 1 }, "wrote outside `state`, at byte 16000" },
    { "lane", { WRITES_STATE, -3, 1 }, "wrote outside `state`, at byte -17" },
    { "timed", { WRITES_STATE, -1, 1 }, "wrote outside `state`, at byte -8" },
    { "lane", { READS_STATE, BINS, 1 }, "reads outside `state`" },
    { "lane", { WRITES_OUT, 1, 1 }, "wrote outside `out`, at byte 8; .max_outputs" },
    { "lane", { READS_OUT, -1, 1 }, "reads outside `out`" },
    { "lane", { WRITES_IN, 1, 1 }, "wrote to `in`" },
    { "lane", { WRITES_IN, 2, 1 }, "wrote outside `in`" },
    { "lane", { READS_IN, 2, 1 }, "reads outside `in`" },
    { "lane", { WRITES_LOCAL, 1, 1 }, "wrote outside rk_local()" },
    { "lane", { READS_FINE_CLOCK, 0, 1 }, "gave other results when it ran again" },
    { "lane", { COUNTS_IN_STATIC, 0, 1 }, "gave other results when it ran again" },
    { "lane", { FORGETS_BY_STATIC, 0, 1 }, "gave other results when it ran again" },
    { "lane", { COUNTS_IN_LOCAL, 0, 1 }, "gave other results when it ran again" },
    { "team", { WRITES_SCRATCH, WIDTH, 1 }, "wrote outside rk_scratch(), at byte 800" },
    { "team", { READS_SCRATCH, 0, 1 }, "reads bytes of rk_scratch() that this call has not" },
    { "team",
      { ASSIGNS_IN_FOR, 0, 1 },
      "assigns an outer local in the loop or RK_ONCE at mistaken_actors.c:1001" },
    { "team", { ASSIGNS_IN_FOR, 2, 1 }, "assigns an outer local" },
    { "team", { ASSIGNS_IN_STRIP, 0, 1 }, "assigns an outer local" },
    { "team", { ASSIGNS_IN_ONCE, 0, 1 }, "assigns an outer local" },
    { "team", { FORGETS_BY_OUTER_LOCAL, 0, 1 }, "assigns an outer local" },
    { "promiser", { LEAVES_OUT_UNWRITTEN, 0, 1 }, "breaks the promise of .writes_whole_outputs" },
};

static void expect_mistake(const struct mistaken *mistaken)
{
    char words[RK_TEXT_SIZE];
    struct rig rig =
        open_rig(&mistaken_module, mistaken->type, &(struct rig_opts){ .unstarted = true });
    for (int at = 0; at < 3; at++)
        send_order(&rig, KEY + 1, (order){ NO_MISTAKE, 0, 5 });
    for (int at = 0; at < 2; at++)
        send_order(&rig, KEY, mistaken->message);
    MUST(rk_start(rig.runtime));
    snprintf(words, sizeof words, "for key %d, the handler %s", KEY, mistaken->words);
    expect_finding(&rig, words);
}

Test(findings, each_mistake_fails_the_actor_and_is_named)
{
    for (size_t at = 0; at < COUNT_OF(cases); at++)
        expect_mistake(&cases[at]);
}

Test(findings, a_write_past_the_state_is_found_in_any_call_and_outranks_the_policy)
{
    for (rk_error_policy policy = 0; policy <= RK_ERROR_IGNORE; policy++) {
        struct rig rig =
            open_rig(&mistaken_module, "lane", &(struct rig_opts){ .actor.on_error = policy });
        int64_t total;
        for (int at = 1; at <= 100; at++) {
            send_order(&rig, KEY + 1, (order){ NO_MISTAKE, 0, 1 });
            receive(rig.receiver, &total, sizeof total);
            MUST_EQUAL(total, at);
        }
        send_order(&rig, KEY, (order){ WRITES_STATE, BINS + 2, 1 });
        expect_finding(&rig, "for key 77, the handler wrote outside `state`");
    }
}

Test(findings, a_broken_promise_to_read_only_the_length)
{
    struct rig rig = open_rig(&mistaken_module, "promiser", NULL);
    MUST(rk_send(rig.sender, KEY, &(order){ READS_PAST_LENGTH, 0, 1 }, offsetof(order, value),
                 PATIENCE));
    expect_finding(&rig, "breaks the promise of .reads_only_length");
}

Test(findings, a_static_that_only_a_later_message_changes)
{
    struct rig rig = open_rig(&mistaken_module, "lane", &(struct rig_opts){ .unstarted = true });
    send_order(&rig, KEY, (order){ KEEPS_MAXIMUM_IN_STATIC, 0, 1 });
    send_order(&rig, KEY + 1, (order){ KEEPS_MAXIMUM_IN_STATIC, 0, 2 });
    MUST(rk_start(rig.runtime));
    expect_finding(&rig, "for key 77, the handler gave other results");
}

Test(findings, a_clock_of_whole_seconds)
{
    struct rig rig = open_rig(&mistaken_module, "lane", NULL);
    int64_t seconds;
    const order message = { READS_COARSE_CLOCK, 0, 1 };
    send_order(&rig, KEY, message);
    /* If a second has ended among the first message's runs, the actor has failed already. */
    if (!rk_recv(rig.receiver, &seconds, sizeof seconds, NULL, PATIENCE)) {
        WAIT_UNTIL(time(NULL) > seconds);
        send_order(&rig, KEY, message);
    }
    expect_finding(&rig, "depends on a clock");
}

Test(findings, later_messages_are_sampled_too)
{
    struct rig rig = open_rig(&mistaken_module, "lane", &(struct rig_opts){ .unstarted = true });
    for (int at = 0; at < 164; at++)
        send_order(&rig, KEY, (order){ at < 100 ? NO_MISTAKE : COUNTS_IN_STATIC, 0, 1 });
    MUST(rk_start(rig.runtime));
    expect_finding(&rig, "a static");
}

Test(findings, hooks_are_checked)
{
    struct rig rig = open_rig(&mistaken_module, "timed", NULL);
    send_order(&rig, KEY, (order){ NO_MISTAKE, BINS, 10 });
    MUST(rk_send_tick(rig.sender, 20, PATIENCE));
    expect_finding(&rig, "for key 77, RK_ON_TIMER wrote outside `state`");

    struct rig_opts opts = { .actor = { .params = &(scale){ 1 }, .params_size = sizeof(scale) } };
    rig = open_rig(&mistaken_module, "attacher", &opts);
    expect_finding(&rig, "RK_ON_ATTACH wrote outside rk_local()");

    int64_t output;
    opts.actor.params = &(scale){ -1 };
    rig = open_rig(&mistaken_module, "attacher", &opts);
    send_order(&rig, KEY, (order){ 0 });
    receive(rig.receiver, &output, sizeof output);
    (void)rk_send_params(rig.sender, &(scale){ 0 }, sizeof(scale),
                         PATIENCE); /* it may see the failure */
    expect_finding(&rig, "RK_ON_DETACH wrote outside rk_local()");
}

Test(findings, memory_without_its_trait_in_a_build_that_could_not_tell)
{
    struct rig rig = open_rig(&unoptimised_module, "no_scratch", NULL);
    send_order(&rig, KEY, (order){ 0 });
    expect_finding(&rig, "uses rk_scratch() without the trait .scratch");
    rig = open_rig(&unoptimised_module, "no_local", NULL);
    send_order(&rig, KEY, (order){ 0 });
    expect_finding(&rig, "uses rk_local() without the trait .local");
}

Test(findings, a_handlers_own_error_is_no_finding)
{
    struct rig rig = open_rig(&mistaken_module, "lane", NULL);
    int64_t total;
    send_order(&rig, KEY, (order){ FAILS, 0, 2 });
    send_order(&rig, KEY, (order){ NO_MISTAKE, 0, 3 });
    receive(rig.receiver, &total, sizeof total);
    MUST_EQUAL(total, 5);
    MUST_EQUAL(rk_drain(rig.actor, PATIENCE), -ENOMSG);
    MUST_EQUAL(finish_rig(&rig).block.last_error, EDOM);
}

static uint64_t take_outputs(rk_receiver *receiver, uint64_t hash)
{
    rk_info info = { .size = sizeof info };
    for (int64_t output = 0; !rk_recv(receiver, &output, sizeof output, &info, 0); output = 0)
        hash = (((hash * 31 + (uint64_t)output) * 31 + info.key) * 31 + info.length) * 31 +
               (uint64_t)info.time;
    return hash;
}

/* A hash of all outputs of a stream with timers, new params, forgotten keys and a table that
 * grows. */
static uint64_t run_sound_actor(const char *type)
{
    int64_t count = 0;
    uint64_t hash = 0, random = 1;
    struct rig_opts opts = { .receiver.capacity = 1 << 14 };
    const bool has_params = strcmp(type, "counter") != 0;
    const rk_buffer_binding buffer = { .host = &count };
    if (!has_params)
        opts.actor = (rk_actor_opts){ .buffers = &buffer, .buffer_count = 1 };
    struct rig rig = open_rig(&sound_module, type, &opts);
    for (int64_t at = 1; at <= 2000; at++) {
        const order message = { NO_MISTAKE, (int32_t)random_below(&random, BINS), at };
        send_order(&rig, random_below(&random, 4000), message);
        if (at % 100)
            continue;
        if (has_params)
            MUST(rk_send_params(rig.sender, &(scale){ at }, sizeof(scale), PATIENCE));
        MUST(rk_send_tick(rig.sender, at - 50, PATIENCE));
        MUST(rk_drain(rig.actor, PATIENCE));
        hash = take_outputs(rig.receiver, hash);
    }
    MUST_EQUAL(actor_stats(rig.actor).block.messages_processed, 2000);
    MUST(rk_close(rig.runtime));
    cr_assert(hash);
    return hash;
}

Test(findings, sound_actors_give_the_same_outputs_as_without_checks)
{
    static const char *const types[] = { "binner", "table", "counter", "smoother" };
    for (size_t at = 0; at < COUNT_OF(types); at++) {
        MUST(setenv("RK_CHECK", "1", true));
        const uint64_t checked = run_sound_actor(types[at]);
        MUST(setenv("RK_CHECK", "0", true));
        cr_assert_eq(checked, run_sound_actor(types[at]), "%s", types[at]);
    }
    MUST_EQUAL(attached_tables, detached_tables);
}

Test(findings, checks_take_every_actor_to_simd_workers_and_say_so)
{
    rk_runtime *runtime =
        open_runtime(&sound_module, &(rk_runtime_opts){ .backend = RK_BACKEND_CUDA });
    rk_actor *actor =
        spawn_actor(runtime, "binner", &(rk_actor_opts){ .backend = RK_BACKEND_CUDA });
    MUST_EQUAL(actor_stats(actor).backend, RK_BACKEND_SIMD);
    const rk_runtime_stats stats = runtime_stats(runtime);
    cr_assert(strstr(stats.notes, "RK_CHECK is on"));
    MUST(rk_close(runtime));

    MUST(setenv("RK_BACKEND", "cuda", true));
    MUST_FAIL(rk_open(&sound_module, NULL, &runtime), -EINVAL, "once with each");
    MUST(setenv("RK_CHECK", "yes", true));
    MUST_FAIL(rk_open(&sound_module, NULL, &runtime), -EINVAL, "set it to 0 or 1");
}
