/* RK_SOURCE_NO_END: one run's file goes on from the state that the last one left. */
#include "io/kit.h"

#define TEXT(literal) ((bytes){ literal, sizeof(literal) - 1 })

struct run {
    struct line line;
    rk_source *source;
    rk_sink *sink;
};

static struct run open_run(const char *type, const char *in, const char *out, uint32_t flags)
{
    struct run run = { .line.runtime = open_runtime(
                           &io_actors, &(rk_runtime_opts){ .snapshot_dir = "state" }) };
    const rk_framing writing = strcmp(type, "echo") ? RK_FRAME_FIXED : RK_FRAME_LINES;
    run.line.actor = spawn_actor(run.line.runtime, type, NULL);
    run.sink = open_sink(run.line.actor, out, (rk_sink_opts){ .framing = writing });
    run.source = open_source(run.line.actor, in,
                             (rk_source_opts){ .framing = RK_FRAME_LINES, .flags = flags });
    return run;
}

static void complete_run(const char *type, const char *in, const char *out, uint32_t flags)
{
    struct run run = open_run(type, in, out, flags);
    MUST(rk_start(run.line.runtime));
    finish_line(&run.line);
}

static void expect_refusal(const char *in, const char *out, const char *words)
{
    struct run run = open_run("echo", in, out, RK_SOURCE_NO_END);
    MUST_FAIL(rk_start(run.line.runtime), -ESTALE, words);
    MUST(rk_close(run.line.runtime));
}

TEST_BOTH_WAYS(next_files, run_no_end_handler_until_the_last)
{
    write_file("monday", TEXT("a\nb\n"));
    write_file("tuesday", TEXT("c\n"));
    write_file("wednesday", TEXT("d\ne\nf\n"));
    complete_run("tally", "monday", "out", RK_SOURCE_NO_END);
    complete_run("tally", "monday", "out", RK_SOURCE_NO_END); /* which finds nothing new */
    complete_run("tally", "tuesday", "out", RK_SOURCE_NO_END);
    expect_file("out", "", 0);
    complete_run("tally", "wednesday", "out", 0);
    expect_file("out", &(uint64_t){ 6 }, sizeof(uint64_t));
}

TEST_IN_FOLDER(next_files, may_have_outputs_of_their_own_and_be_closed_in_any_order)
{
    const char *const days[][2] = { { "a\n", "monday" }, { "b\nc\n", "tuesday" } };
    for (size_t day = 0; day < COUNT_OF(days); day++) {
        write_file("in", (bytes){ (char *)days[day][0], strlen(days[day][0]) });
        struct run run = open_run("echo", "in", days[day][1], RK_SOURCE_NO_END);
        MUST(rk_start(run.line.runtime));
        MUST(day ? rk_sink_wait(run.sink, PATIENCE) : rk_source_wait(run.source, PATIENCE));
        MUST(rk_source_close(run.source));
        MUST(rk_sink_close(run.sink));
        MUST(rk_close(run.line.runtime));
    }
    for (size_t day = 0; day < COUNT_OF(days); day++)
        expect_file(days[day][1], days[day][0], strlen(days[day][0]));
    expect_refusal("in", "lost", "it has 0 bytes, and the snapshot covers 4");
}

TEST_IN_FOLDER(next_files, may_be_the_same_one_grown_but_not_within_a_line)
{
    write_file("in", TEXT("one"));
    complete_run("echo", "in", "out", RK_SOURCE_NO_END);
    write_file("in", TEXT("one\r\ntw"));
    complete_run("echo", "in", "out", RK_SOURCE_NO_END);
    expect_file("out", "one\ntw\n", 7);
    write_file("in", TEXT("one\r\ntwo\n"));
    expect_refusal("in", "out", "had no end when it was read");
}

TEST_IN_FOLDER(next_files, are_not_the_last_one_with_a_correction)
{
    bytes input = random_bytes(10000);
    for (size_t at = 0; at < input.length; at++)
        input.data[at] = at % 10 == 9 ? '\n' : (char)('a' + pick_below(26));
    write_file("in", input);
    complete_run("echo", "in", "out", RK_SOURCE_NO_END);
    input.data[9000] = '!';
    write_file("in", input);
    expect_refusal("in", "out", "has been changed");
}

TEST_IN_FOLDER(next_files, can_follow_in_one_runtime_without_a_folder)
{
    const rk_source_opts opts = { .framing = RK_FRAME_LINES, .flags = RK_SOURCE_NO_END };
    write_file("in", TEXT("a\nb\n"));
    struct line line = open_line("tally");
    rk_sink *sink = open_sink(line.actor, "out", (rk_sink_opts){ 0 });
    rk_sender *sender = open_sender(line.actor, NULL);
    for (int day = 0; day < 2; day++) {
        rk_source *source = open_source(line.actor, "in", opts);
        MUST(rk_source_wait(source, PATIENCE));
        MUST(rk_source_close(source));
    }
    MUST_EQUAL(rk_sink_wait(sink, 20 * MILLISECOND), -ETIMEDOUT); /* the sender may send more */
    MUST(rk_sender_close(sender));
    WAIT_UNTIL(rk_streams_wait(line.runtime, 0) == 0);
    MUST_EQUAL(actor_stats(line.actor).block.messages_processed, 4);
    MUST(rk_close(line.runtime));
    expect_file("out", "", 0);
}
