/* What `rkctl status` prints and returns, for made-up figures. */
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wchar.h>

#include "program.h"

TestSuite(status_output, .init = stats_folder_make, .fini = stats_folder_remove);

static struct rk_stats_file *publish_one(const char *name, rk_actor_stats actor)
{
    rk_runtime_stats runtime = made_up_runtime(name, 1);
    runtime.collected_ns = INT64_MAX; /* fresh however slowly the test runs */
    return publish_live(&runtime, &actor);
}

Test(status_output, help_and_version_succeed_and_misuse_exits_2)
{
    struct outcome run = rkctl("--help");
    cr_expect_eq(run.code, 0);
    expect_holds(run.out, "status");
    run = rkctl("status", "--help");
    cr_expect_eq(run.code, 0);
    expect_holds(run.out, "[NAME] [--json]");
    run = rkctl("--version");
    expect_holds(run.out, rk_version());

    const char *const misuses[][4] = {
        { NULL },           { "stat" },          { "status", "--jsno" },
        { "status", "-x" }, { "status", "a/b" }, { "status", "a", "b" },
        { "status", "" },
    };
    for (size_t at = 0; at < sizeof misuses / sizeof *misuses; at++) {
        run = run_rkctl(misuses[at]);
        cr_expect(run.code == 2 && !*run.out && *run.errors, "misuse %zu: %d", at, run.code);
    }
}

Test(status_output, none_found_exits_3_and_is_still_json)
{
    cr_expect_eq(rkctl("status").code, 3);
    struct rk_stats_file *file = publish_one("here", made_up_actor(1));
    struct outcome run = rkctl("status", "absent", "--json");
    cr_expect_eq(run.code, 3);
    cr_expect(json_is_array(json_at(run.json, "runtimes")));
    cr_expect_eq(json_array_size(json_at(run.json, "runtimes")), 0);
    expect_holds(run.errors, "'absent'");
    rk_stats_file_remove(file);
}

/* The keys' values count up from `first`. */
static void expect_counting(json_t *object, int first, const char *keys)
{
    char *copy = strdup(keys);
    for (char *rest = copy, *key; (key = strsep(&rest, " ")); first++)
        cr_expect_eq(json_number_value(json_at(object, key)), first, "%s", key);
    free(copy);
}

Test(status_output, json_has_each_figure_under_its_name)
{
    rk_actor_stats actor = made_up_actor(0);
    actor.block.input_queue_depth = 77;
    struct rk_stats_file *file = publish_one("pipe", actor);
    struct outcome run = rkctl("status", "--json");
    cr_expect_eq(run.code, 0);
    cr_expect_str_eq(text_at(run.json, "runtimes.0.name"), "pipe");
    cr_expect_str_eq(text_at(run.json, "runtimes.0.state"), "running");
    json_t *shown = json_at(run.json, "runtimes.0.actors.0");
    cr_expect_str_eq(text_at(shown, "name"), "actor-0");
    cr_expect_str_eq(text_at(shown, "backend"), "simd");
    cr_expect_eq(json_integer_value(json_at(shown, "input_queue_depth")), 77);

    /* made_up_actor() counts up through the fields in this order. */
    char keys[] = "shards messages_processed messages_dropped total_latency_us min_latency_us "
                  "max_latency_us output_queue_depth last_error messages_offered messages_failed "
                  "keys key_capacity rate latency_ns.samples latency_ns.p50 latency_ns.p90 "
                  "latency_ns.p99 latency_ns.p999 latency_ns.max processing_ns.samples "
                  "processing_ns.p50 processing_ns.p90 processing_ns.p99 processing_ns.p999 "
                  "processing_ns.max collected_ns uptime_ns invocations bytes_to_device "
                  "bytes_from_device transfer_bandwidth gpu_memory_used host_memory_used "
                  "dropped_ring_full dropped_table_full dropped_expired dropped_at_stop "
                  "dropped_other busy_ns messages_fast messages_late clock holder.port";
    expect_counting(shown, 1, keys);
    cr_expect_eq(json_number_value(json_at(shown, "busy")), 0.25);
    rk_stats_file_remove(file);
}

Test(status_output, json_has_the_details_under_their_names)
{
    rk_runtime_stats runtime = made_up_runtime("pipe", 2);
    rk_actor_stats actors[] = { made_up_actor(0), made_up_actor(1) };
    struct rk_stats_file *file = publish_live(&runtime, actors);
    add_made_up_details(file);
    rk_stats_file_publish(file, &runtime, actors);
    json_t *shown = json_at(rkctl("status", "--json").json, "runtimes.0");
    expect_counting(json_at(shown, "links.0"), 1,
                    "to from_port to_port messages depth capacity rate");
    cr_expect(json_is_null(json_at(shown, "links.0.from")));
    expect_counting(json_at(shown, "kernel"), 1,
                    "device grid.0 grid.1 grid.2 block.0 block.1 block.2 shared_memory "
                    "registers blocks threads elapsed_ns launches");
    cr_expect_str_eq(text_at(shown, "kernel.status"), "completed");
    cr_expect_eq(json_number_value(json_at(shown, "kernel.progress")), 0.75);
    expect_counting(json_at(shown, "actors.1.processing_histogram"), 2,
                    "counts.0 counts.24 overflow");
    expect_counting(json_at(shown, "actors.1.pipeline"), 1,
                    "samples input_ns compute_ns reduce_ns output_ns total_ns operations bytes "
                    "operations_per_second bytes_per_second achieved_flops theoretical_flops "
                    "theoretical_bandwidth compute_efficiency memory_efficiency");
    expect_counting(json_at(shown, "actors.1.tiles.midi"), 1,
                    "count total_ns min_ns max_ns elements operations slowest_row slowest_column");
    rk_stats_file_remove(file);
}

Test(status_output, large_counters_are_exact)
{
    rk_actor_stats actor = made_up_actor(0);
    actor.block.messages_processed = (UINT64_C(1) << 53) + 1;
    actor.block.messages_dropped = UINT64_MAX;
    struct rk_stats_file *file = publish_one("big", actor);
    json_t *shown = json_at(rkctl("status", "--json").json, "runtimes.0.actors.0");
    cr_expect_eq(json_integer_value(json_at(shown, "messages_processed")), 9007199254740993);
    cr_expect_str_eq(text_at(shown, "messages_dropped"), "18446744073709551615");
    const char *table = rkctl("status").out;
    expect_holds(table, " 9007199254740993 ");
    expect_holds(table, " 18446744073709551615 ");
    rk_stats_file_remove(file);
}

Test(status_output, unknown_is_null_and_a_dash)
{
    rk_actor_stats actor = { .size = sizeof actor, .name = "idle", .backend = RK_BACKEND_SIMD };
    rk_telemetry_reset(&actor.block);
    struct rk_stats_file *file = publish_one("new", actor);
    json_t *runtime = json_at(rkctl("status", "--json").json, "runtimes.0");
    const char *const unknown[] = { "fallback",
                                    "device",
                                    "error",
                                    "kernel",
                                    "actors.0.latency_histogram",
                                    "actors.0.clock",
                                    "actors.0.holder",
                                    "actors.0.pipeline.total_ns",
                                    "actors.0.tiles.macro",
                                    "actors.0.min_latency_us",
                                    "actors.0.latency_ns.p50",
                                    "actors.0.latency_ns.max",
                                    "actors.0.processing_ns.p99" };
    for (size_t at = 0; at < sizeof unknown / sizeof *unknown; at++)
        cr_expect(json_is_null(json_at(runtime, unknown[at])), "%s", unknown[at]);
    const char *table = rkctl("status").out;
    expect_holds(table, "    -    -    -\n");
    cr_expect_null(strstr(table, "CLOCK"));
    rk_stats_file_remove(file);
}

Test(status_output, the_table_reads_as_documented)
{
    rk_runtime_stats runtime = made_up_runtime("pipe", 1);
    runtime.collected_ns = INT64_MAX;
    snprintf(runtime.fallback, sizeof runtime.fallback, "no driver");
    rk_actor_stats actor = made_up_actor(0);
    actor.rate = 1234567;
    actor.latency = (rk_latency){ .samples = 9, .p50_ns = 999, .p99_ns = 12345, .max_ns = 999999 };
    struct rk_stats_file *file = publish_live(&runtime, &actor);
    const char *table = rkctl("status").out;
    cr_expect_str_eq(table, "pipe: running, pid 4242, up 5.00 s, simd (avx2, up to 3 workers)\n"
                            "  fallback: no driver\n"
                            "  ACTOR    DEVICE  STATE    PROCESSED   MSG/S  IN  OUT  DROPS"
                            "       ERRORS     P50      P99      MAX\n"
                            "  actor-0  simd    running          2  1.23 M   0    7      3"
                            "  10 (code 8)  999 ns  12.3 us  1.00 ms\n"
                            "  ACTOR    CLOCK  HELD BY                  LATE\n"
                            "  actor-0  42     actor upstream, port 43    41\n");
    rk_stats_file_remove(file);
}

Test(status_output, a_clock_is_exact_and_a_date_where_it_can_be_one)
{
    static const struct {
        int64_t clock;
        const char *text;
    } cases[] = { { 1767225600, " 1767225600 " },
                  { 1767225600000000000, " 2026-01-01T00:00:00Z " },
                  { 1767225600050000000, " 2026-01-01T00:00:00.050Z " },
                  { 1767225600000000001, " 2026-01-01T00:00:00.000000001Z " },
                  { INT64_MAX, " 2262-04-11T23:47:16.854775807Z " } };
    for (size_t at = 0; at < sizeof cases / sizeof *cases; at++) {
        rk_actor_stats actor = made_up_actor(0);
        actor.clock = cases[at].clock;
        struct rk_stats_file *file = publish_one("pipe", actor);
        const char *table = rkctl("status").out;
        expect_holds(table, cases[at].text);
        json_t *shown = json_at(rkctl("status", "--json").json, "runtimes.0.actors.0");
        cr_expect_eq(json_integer_value(json_at(shown, "clock")), cases[at].clock);
        rk_stats_file_remove(file);
    }
}

Test(status_output, a_clock_that_is_held_at_0_names_its_holder_as_text)
{
    rk_actor_stats actor = made_up_actor(0);
    actor.clock = 0;
    actor.holder_kind = RK_HOLDER_SENDER;
    actor.holder_port = 0;
    strcpy(actor.holder, "%s\x1b");
    struct rk_stats_file *file = publish_one("pipe", actor);
    const char *table = rkctl("status").out;
    expect_holds(table, "  actor-0  -      sender %s\\x1b    41\n");
    json_t *shown = json_at(rkctl("status", "--json").json, "runtimes.0.actors.0");
    cr_expect_str_eq(text_at(shown, "holder.kind"), "sender");
    cr_expect_str_eq(text_at(shown, "holder.name"), "%s\x1b");
    rk_stats_file_remove(file);
}

Test(status_output, a_stalled_actor_names_the_key_in_hand_exactly)
{
    rk_actor_stats actor = made_up_actor(0);
    actor.state = RK_ACTOR_STALLED;
    actor.key_in_hand = UINT64_MAX;
    for (actor.has_key_in_hand = 0; actor.has_key_in_hand < 2; actor.has_key_in_hand++) {
        struct rk_stats_file *file = publish_one("pipe", actor);
        const char *line = "  actor-0: its handler has not returned for key 18446744073709551615\n";
        cr_expect_eq(strstr(rkctl("status").out, line) != NULL, actor.has_key_in_hand);
        json_t *shown = json_at(rkctl("status", "--json").json, "runtimes.0.actors.0");
        if (actor.has_key_in_hand)
            cr_expect_str_eq(text_at(shown, "key_in_hand"), "18446744073709551615");
        else
            cr_expect(json_is_null(json_object_get(shown, "key_in_hand")));
        rk_stats_file_remove(file);
    }
}

Test(status_output, events_restarts_and_causes_are_shown)
{
    rk_runtime_stats runtime = made_up_runtime("pipe", 1);
    runtime.collected_ns = INT64_MAX;
    rk_actor_stats actor = made_up_actor(0);
    runtime.ready = 0;
    actor.state = RK_ACTOR_FAILED;
    actor.restarts = 3;
    snprintf(actor.cause, sizeof actor.cause, "bad\x1b");
    rk_event events[RK_EVENTS_KEPT];
    for (uint64_t at = 0; at < RK_EVENTS_KEPT; at++)
        events[at] = made_up_event(9 + at);
    struct rk_stats_file *file = publish_live(&runtime, &actor);
    rk_stats_file_set_events(file, events, RK_EVENTS_KEPT);
    rk_stats_file_publish(file, &runtime, &actor);

    struct outcome run = rkctl("status");
    cr_expect_eq(run.code, 1);
    expect_holds(run.out, "  actor-0: restarted 3 times\n"
                          "  actor-0: failed: bad\\x1b\n"
                          "  events, the last 8 of 40:\n"
                          "    1970-01-01T00:00:33Z  restart   mishap 33\n");
    expect_holds(run.out, "mishap 40\n");
    json_t *shown = json_at(rkctl("status", "--json").json, "runtimes.0");
    cr_expect_eq(json_integer_value(json_at(shown, "actors.0.restarts")), 3);
    cr_expect_str_eq(text_at(shown, "actors.0.cause"), "bad\x1b");
    cr_expect_eq(json_array_size(json_at(shown, "events")), RK_EVENTS_KEPT);
    cr_expect_eq(json_integer_value(json_at(shown, "events.31.number")), 40);
    cr_expect_eq(json_integer_value(json_at(shown, "events.31.time_ns")), 1040);
    cr_expect_eq(json_integer_value(json_at(shown, "events.31.unix_ns")), 40000000000);
    cr_expect_str_eq(text_at(shown, "events.31.kind"), "restart");
    cr_expect_str_eq(text_at(shown, "events.31.actor"), "actor-0");
    cr_expect_str_eq(text_at(shown, "events.31.text"), "mishap 40");
    rk_stats_file_remove(file);
}

static void expect_health(struct outcome run, int code, const char *words)
{
    cr_expect_eq(run.code, code, "%s%s", run.out, run.errors);
    expect_holds(run.out, words);
}

Test(status_output, health_has_an_exit_code_and_the_reason)
{
    cr_expect_eq(rkctl("health", "pipe").code, 3);
    cr_expect_eq(rkctl("health").code, 2);
    cr_expect_eq(rkctl("health", "a/b").code, 2);
    rk_runtime_stats runtime = made_up_runtime("pipe", 0);
    runtime.collected_ns = INT64_MAX;
    struct rk_stats_file *file = publish_live(&runtime, NULL);
    expect_health(rkctl("health", "pipe"), 0, "pipe: ready, running\n");

    runtime.state = RK_DEGRADED;
    snprintf(runtime.fallback, sizeof runtime.fallback, "ECC");
    snprintf(runtime.reason, sizeof runtime.reason, "ECC");
    rk_stats_file_publish(file, &runtime, NULL);
    expect_health(rkctl("health", "pipe"), 0, "pipe: ready, degraded: ECC\n");
    expect_health(rkctl("health", "pipe", "--gpu"), 1, "pipe: not ready, degraded: ECC\n");

    runtime.collected_ns = rk_now_ns() - 2100000000;
    rk_stats_file_publish(file, &runtime, NULL);
    expect_health(rkctl("health", "pipe"), 1, "published nothing");
    abandon(file);
    expect_health(rkctl("health", "pipe"), 1, "pipe: not ready, dead: its process ended");
}

Test(status_output, a_damaged_file_hides_no_other_runtime)
{
    struct rk_stats_file *file = publish_one("sound", made_up_actor(1));
    abandon(publish_one("broken", made_up_actor(1)));
    abandon(publish_one("gone", made_up_actor(2)));
    cr_assert_eq(truncate(stats_path("broken").text, 100), 0);

    struct outcome run = rkctl("status", "--json");
    cr_expect_eq(run.code, 1);
    cr_expect_str_eq(text_at(run.json, "runtimes.0.name"), "broken");
    cr_expect(json_is_null(json_at(run.json, "runtimes.0.state")));
    expect_holds(text_at(run.json, "runtimes.0.error"), "damaged");
    cr_expect_str_eq(text_at(run.json, "runtimes.1.state"), "dead");
    cr_expect_str_eq(text_at(run.json, "runtimes.2.state"), "running");
    run = rkctl("status");
    expect_holds(run.errors, stats_path("broken").text);
    expect_holds(run.out, "sound: running");
    cr_expect_eq(rkctl("status", "sound").code, 0);
    cr_expect_eq(rkctl("status", "gone").code, 1);
    cr_expect_eq(rkctl("status", "broken").code, 1);
    rk_stats_file_remove(file);
}

static const struct {
    const char *name, *in_json, *on_terminal;
} awkward[] = {
    { "q\"uo\\te", "q\"uo\\te", "q\"uo\\te" },
    { "\x1b[2J\n\x7f", "\x1b[2J\n\x7f", "\\x1b[2J\\x0a\\x7f" },
    { "\u65e5\u672c e\u0301", "\u65e5\u672c e\u0301", "\u65e5\u672c e\u0301" },
    { "\xc2\x9b \xe2\x80\xa8", "\xc2\x9b \xe2\x80\xa8", "\\xc2\\x9b \\xe2\\x80\\xa8" },
    { "\xff \xc0\xaf", "\ufffd \ufffd\ufffd", "\\xff \\xc0\\xaf" },
    { "\xed\xa0\x80 \xe6\x97", "\ufffd\ufffd\ufffd \ufffd\ufffd", "\\xed\\xa0\\x80 \\xe6\\x97" },
};
enum { AWKWARD = sizeof awkward / sizeof *awkward };

static struct rk_stats_file *publish_awkward_names(void)
{
    rk_runtime_stats runtime = made_up_runtime(awkward[1].name, AWKWARD);
    snprintf(runtime.notes, sizeof runtime.notes, "%s", awkward[1].name);
    rk_actor_stats actors[AWKWARD];
    for (size_t at = 0; at < AWKWARD; at++) {
        actors[at] = made_up_actor(at);
        actors[at].clock = actors[at].holder_kind = 0; /* so that there is one table */
        snprintf(actors[at].name, sizeof actors[at].name, "%s", awkward[at].name);
    }
    return publish_live(&runtime, actors);
}

Test(status_output, any_name_is_valid_json)
{
    struct rk_stats_file *file = publish_awkward_names();
    json_t *actors = json_at(rkctl("status", awkward[1].name, "--json").json, "runtimes.0.actors");
    for (size_t at = 0; at < AWKWARD; at++)
        cr_expect_str_eq(text_at(json_array_get(actors, at), "name"), awkward[at].in_json);
    rk_stats_file_remove(file);
}

Test(status_output, any_name_is_harmless_and_aligned_on_a_terminal)
{
    if (!setlocale(LC_CTYPE, "C.UTF-8"))
        cr_skip_test("there is no C.UTF-8 locale");
    cr_assert_eq(setenv("LC_ALL", "C.UTF-8", 1), 0);
    struct rk_stats_file *file = publish_awkward_names();
    const char *table = rkctl("status").out;
    cr_expect_null(strchr(table, '\x1b'));
    for (size_t at = 0; at < AWKWARD; at++)
        expect_holds(table, awkward[at].on_terminal);

    static wchar_t wide[4096];
    cr_assert_lt(mbstowcs(wide, table, 4096), 4096);
    int rows = 0, heading_width = 0;
    for (wchar_t *line = wcsstr(wide, L"  ACTOR"), *end; line && *line; line = end + 1, rows++) {
        end = wcschr(line, L'\n');
        if (rows == 0)
            heading_width = wcswidth(line, (size_t)(end - line));
        cr_expect_eq(wcswidth(line, (size_t)(end - line)), heading_width, "%s", table);
    }
    cr_expect_eq(rows, 1 + AWKWARD);

    cr_assert_eq(setenv("LC_ALL", "C", 1), 0);
    table = rkctl("status").out;
    expect_holds(table, "\\xe6\\x97\\xa5");
    cr_expect_null(strchr(rkctl("status", "\x1b[2J").errors, '\x1b'));
    rk_stats_file_remove(file);
}

Test(status_output, a_failed_write_is_an_error)
{
    struct rk_stats_file *file = publish_one("pipe", made_up_actor(1));
    char command[2 * PATH_MAX];
    snprintf(command, sizeof command, "'%s' status >/dev/full 2>&1",
             beside_tests("../bin/rkctl").text);
    int status = system(command);
    cr_expect(WIFEXITED(status) && WEXITSTATUS(status) == 1);
    rk_stats_file_remove(file);
}
