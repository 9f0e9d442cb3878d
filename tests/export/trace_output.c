/* What `rkctl trace` makes of made-up spans, and how it treats its file. */
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "slices.h"

enum { SPLIT, LEFT, RIGHT, JOIN, ACTORS };
#define HOSTILE "j\"\\\n\x1b\xff"
#define HOSTILE_AS_TEXT "j\"\\\n\x1b\xef\xbf\xbd"

static rk_runtime_stats runtime;
static rk_actor_stats actors[ACTORS];
static struct rk_stats_file *file;
static struct path path;
static uint64_t number;
static int64_t zero_ns; /* after any trace has begun */

/* A diamond, with the spans that were added since the last time. */
static void publish(void)
{
    static const uint32_t links[][2] = { { RK_NO_ACTOR, SPLIT }, { SPLIT, LEFT },
                                         { SPLIT, RIGHT },       { LEFT, JOIN },
                                         { RIGHT, JOIN },        { JOIN, RK_NO_ACTOR } };
    for (size_t at = 0; at < COUNT_OF(links); at++)
        rk_stats_file_add_link(file, &(rk_link_stats){ .from = links[at][0], .to = links[at][1] });
    rk_stats_file_publish(file, &runtime, actors);
}

static void set_up(void)
{
    static const char *const names[] = { "split", "left", "right", HOSTILE };
    stats_folder_make();
    path = scratch_path("trace.json");
    zero_ns = rk_now_ns() + 1000 * SECOND;
    runtime = made_up_runtime("pipe", ACTORS);
    for (size_t at = 0; at < ACTORS; at++) {
        actors[at] = made_up_actor(at);
        snprintf(actors[at].name, RK_NAME_SIZE, "%s", names[at]);
    }
    file = publish_live(&runtime, actors);
    publish();
}

static void tear_down(void)
{
    rk_stats_file_remove(file);
    stats_folder_remove();
}

TestSuite(trace_output, .init = set_up, .fini = tear_down);

static void add_span(rk_span_kind kind, uint32_t actor, int64_t sent, int64_t began,
                     int64_t reduce_began, int64_t ended)
{
    rk_stats_file_add_span(file, &(rk_span){ sizeof(rk_span), ++number, kind, RK_BACKEND_SIMD,
                                             actor, 0, zero_ns + sent, zero_ns + began,
                                             zero_ns + reduce_began, zero_ns + ended });
}

static void handled(uint32_t actor, int64_t sent, int64_t began, int64_t ended)
{
    add_span(RK_SPAN_HANDLED, actor, sent, began, ended, ended);
}

/* Publishes, and has rkctl read that copy at least twice. */
static struct trace trace_published(const char *report)
{
    publish();
    struct outcome run = end_child(start_tracing("pipe", path.text), SIGINT);
    cr_assert_eq(run.code, 0, "%s", run.errors);
    expect_holds(run.errors, report);
    return load_trace(path.text);
}

/* Returns the slice before it. */
static const struct slice *expect_slice(const struct slice *slice, const char *actor,
                                        const char *stage, int64_t began, int64_t ended)
{
    cr_assert_not_null(slice, "%s has no %s", actor, stage);
    cr_expect_str_eq(slice->actor, actor);
    cr_expect_str_eq(slice->stage, stage);
    MUST_EQUAL(slice->began_ns - zero_ns, began);
    MUST_EQUAL(slice->ended_ns - zero_ns, ended);
    return slice->previous;
}

Test(trace_output, flows_lead_back_through_every_stage_on_both_sides_of_a_diamond)
{
    add_span(RK_SPAN_RECEIVED, JOIN, 1, 4500, 4500, 4500);
    add_span(RK_SPAN_RECEIVED, JOIN, 1, 9001, 9001, 9001);
    handled(JOIN, 1, 3000, 4000);
    add_span(RK_SPAN_HANDLED, JOIN, 1, 7000, 7501, 8000);
    handled(RIGHT, 1, 1200, 2000);
    handled(LEFT, 1, 1100, 6000);
    handled(SPLIT, 1, 100, 1001);
    struct trace trace = trace_published("traced 1 message in 7 steps; missed none");
    cr_expect_eq(trace.count, 13);

    const struct slice *slice = find_slice(&trace, 1, HOSTILE_AS_TEXT, "output");
    slice = expect_slice(slice, HOSTILE_AS_TEXT, "output", 4000, 4500);
    slice = expect_slice(slice, HOSTILE_AS_TEXT, "compute", 3000, 4000);
    slice = expect_slice(slice, HOSTILE_AS_TEXT, "input", 2000, 3000);
    expect_slice(slice, "right", "compute", 1200, 2000);

    slice = expect_slice(&trace.slices[trace.count - 1], HOSTILE_AS_TEXT, "output", 8000, 9001);
    slice = expect_slice(slice, HOSTILE_AS_TEXT, "reduce", 7501, 8000);
    slice = expect_slice(slice, HOSTILE_AS_TEXT, "compute", 7000, 7501);
    slice = expect_slice(slice, HOSTILE_AS_TEXT, "input", 6000, 7000);
    slice = expect_slice(slice, "left", "compute", 1100, 6000);
    slice = expect_slice(slice, "left", "input", 1001, 1100);
    slice = expect_slice(slice, "split", "compute", 100, 1001);
    cr_expect_null(expect_slice(slice, "split", "input", 1, 100));
    free_trace(&trace);
}

/* Shared batches, empty ones, and clocks by which a step begins before the one that led to it. */
Test(trace_output, any_times_give_a_trace_that_can_be_imported)
{
    unsigned seed = 7;
    for (int64_t sent = 1; sent < 80; sent += 2) {
        for (uint32_t actor = 0; actor < ACTORS; actor++) {
            int64_t began = rand_r(&seed) % 100, reduce_began = began + rand_r(&seed) % 8;
            add_span(RK_SPAN_HANDLED, actor, sent, began, reduce_began,
                     reduce_began + rand_r(&seed) % 3);
        }
        int64_t received = rand_r(&seed) % 100;
        add_span(RK_SPAN_RECEIVED, JOIN, sent, received, received, received);
    }
    struct trace trace = trace_published("traced 40 messages in 200 steps; missed none");
    cr_expect_geq(trace.count, 40 * 9);
    free_trace(&trace);
}

Test(trace_output, gaps_are_counted_and_no_wait_is_made_up_for_them)
{
    handled(SPLIT, -1000 * SECOND, -1000 * SECOND, -1000 * SECOND); /* too old */
    publish();
    struct child child = start_tracing("pipe", path.text);
    number += 6;
    handled(LEFT, 1, 100, 200);
    handled(JOIN, 1, 300, 400);
    publish();
    struct outcome run = end_child(child, SIGTERM);
    expect_holds(run.errors, "traced 1 message in 2 steps; missed 6 steps, about 3 messages");
    struct trace trace = load_trace(path.text);
    cr_expect_null(
        expect_slice(find_slice(&trace, 1, "left", "compute"), "left", "compute", 100, 200));
    cr_expect_eq(trace.count, 3);
    free_trace(&trace);
}

Test(trace_output, a_hold_up_that_numbers_cannot_measure_is_owned_up_to)
{
    struct child child = start_tracing("pipe", path.text);
    int status;
    cr_assert(kill(child.pid, SIGSTOP) == 0 && waitpid(child.pid, &status, WUNTRACED) == child.pid);
    sleep_ns(600 * MILLISECOND);
    cr_assert_eq(kill(child.pid, SIGINT), 0);
    struct outcome run = end_child(child, SIGCONT);
    expect_holds(run.errors, "held up");
}

Test(trace_output, a_runtime_that_dies_leaves_a_trace_and_then_is_refused)
{
    struct child child = start_tracing("pipe", path.text);
    handled(SPLIT, 1, 100, 200);
    publish();
    abandon(file);
    file = NULL;
    struct outcome run = end_child(child, 0);
    cr_expect_eq(run.code, 0);
    expect_holds(run.errors, "has died");

    run = rkctl("trace", "pipe", "-o", path.text);
    cr_expect_eq(run.code, 1);
    expect_holds(run.errors, "is dead");
    struct trace trace = load_trace(path.text);
    cr_expect_eq(trace.messages, 1);
    free_trace(&trace);
}

Test(trace_output, another_runtime_of_the_same_name_is_not_mixed_in)
{
    struct child child = start_tracing("pipe", path.text);
    runtime.uptime_ns = 1;
    handled(SPLIT, 1, 100, 200);
    publish();
    struct outcome run = end_child(child, 0);
    expect_holds(run.errors, "has closed");
    expect_holds(run.errors, "traced 0 messages");
}

Test(trace_output, it_ends_on_time_though_the_runtime_is_silent)
{
    struct outcome run = rkctl("trace", "pipe", "--seconds", "0.01", "-o", "-");
    cr_expect_eq(run.code, 0);
    cr_expect(json_is_array(json_at(run.json, "traceEvents")));
}

Test(trace_output, a_failed_write_keeps_the_old_file_and_leaves_no_draft)
{
    for (int64_t sent = 1; sent < 200; sent += 2)
        handled(SPLIT, sent, 1000, 2000);
    publish();
    write_file(path.text, "precious");
    size_t entries = stats_folder_entries();
    struct outcome run =
        run_program("", "sh", "-c", "ulimit -f 8 && exec \"$@\"", "sh", rkctl_path(), "trace",
                    "pipe", "--seconds", "0.01", "-o", path.text);
    cr_expect_eq(run.code, 1);
    expect_holds(run.errors, strerror(EFBIG));
    cr_expect_eq(rkctl("trace", "absent", "-o", path.text).code, 3);
    cr_expect_str_eq(read_file(path.text), "precious");
    cr_expect_eq(stats_folder_entries(), entries);

    struct path nowhere = scratch_path("no/\x1b");
    run = end_child(start_rkctl("trace", "pipe", "--seconds", "3600", "-o", nowhere.text), 0);
    cr_expect_eq(run.code, 1);
    expect_holds(run.errors, "no/\\x1b': No such file");
}

Test(trace_output, a_replaced_file_keeps_its_mode_and_its_link)
{
    struct path link = scratch_path("link");
    struct stat status;
    write_file(path.text, "old");
    cr_assert(chmod(path.text, 0640) == 0 && symlink(path.text, link.text) == 0);
    cr_expect_eq(end_child(start_tracing("pipe", link.text), SIGINT).code, 0);
    cr_expect(lstat(link.text, &status) == 0 && S_ISLNK(status.st_mode));
    cr_expect(stat(path.text, &status) == 0 && (status.st_mode & 0777) == 0640);
    expect_holds(read_file(path.text), "traceEvents");
}

Test(trace_output, misuse_exits_2)
{
    const char *const misuses[][7] = {
        { "trace", "-o", "-" },
        { "trace", "pipe" },
        { "trace", "pipe", "-o" },
        { "trace", "a/b", "-o", "-" },
        { "trace", "pipe", "more", "-o", "-" },
        { "trace", "pipe", "-o", "-", "--seconds", "0" },
        { "trace", "pipe", "-o", "-", "--seconds", "nan" },
        { "trace", "pipe", "-o", "-", "--seconds", "1s" },
        { "trace", "pipe", "-o", "-", "--seconds", "86401" },
    };
    for (size_t at = 0; at < COUNT_OF(misuses); at++) {
        struct outcome run = run_rkctl(misuses[at]);
        cr_expect(run.code == 2 && !*run.out && *run.errors, "misuse %zu: %d", at, run.code);
    }
}
