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

TEST_IN_FOLDER(next_files, are_for_the_next_runtime_and_not_for_this_one)
{
    const rk_source_opts *opts =
        RK_OPTS(rk_source_opts, .framing = RK_FRAME_LINES, .flags = RK_SOURCE_NO_END);
    write_file("in", TEXT("a\nb\n"));
    rk_runtime *runtime = open_runtime(&io_actors, NULL);
    rk_actor *actor = spawn_actor(runtime, "echo", NULL);
    rk_sink *sink = open_sink(actor, "out", (rk_sink_opts){ .framing = RK_FRAME_LINES });
    rk_sender *sender = open_sender(actor, NULL);
    rk_source *source = open_source(actor, "in", *opts);
    MUST(rk_start(runtime));
    MUST(rk_source_wait(source, PATIENCE));
    MUST(rk_source_close(source));
    MUST_FAIL(rk_source_open(actor, "in", opts, &source), -EBUSY, "before rk_start()");
    MUST_FAIL(rk_source_open(actor, "in", NULL, &source), -EBUSY, "before rk_start()");
    MUST_EQUAL(rk_sink_wait(sink, 20 * MILLISECOND), -ETIMEDOUT); /* the sender may send more */
    MUST(rk_sender_close(sender));
    WAIT_UNTIL(rk_streams_wait(runtime, 0) == 0);
    expect_file("out", "a\nb\n", 4);
    MUST(rk_close(runtime));
}

TEST_IN_FOLDER(next_files, are_not_lost_or_doubled_by_a_stop_or_an_interrupt_before_the_start)
{
    write_file("monday", TEXT("a\nb\n"));
    complete_run("tally", "monday", "out", RK_SOURCE_NO_END);
    for (int interrupts = 0; interrupts < 2; interrupts++) {
        struct run run = open_run("tally", "monday", "out", RK_SOURCE_NO_END);
        if (interrupts)
            rk_interrupt(run.line.runtime);
        else
            rk_source_stop(run.source);
        sleep_ns(20 * MILLISECOND); /* for its thread to hear of it */
        MUST(rk_start(run.line.runtime));
        MUST_EQUAL(rk_streams_wait(run.line.runtime, PATIENCE), interrupts ? -ECANCELED : 0);
        MUST(rk_close(run.line.runtime));
    }
    complete_run("tally", "monday", "out", 0);
    expect_file("out", &(uint64_t){ 2 }, sizeof(uint64_t));
}

TEST_IN_FOLDER(next_files, find_all_outputs_written_by_a_close_that_did_not_wait_for_them)
{
    const char *const days[][2] = { { "a\nb\n", "monday" }, { "c\n", "tuesday" } };
    for (size_t day = 0; day < COUNT_OF(days); day++) {
        write_file("in", (bytes){ (char *)days[day][0], strlen(days[day][0]) });
        struct run run = open_run("echo", "in", days[day][1], RK_SOURCE_NO_END);
        MUST(rk_start(run.line.runtime));
        MUST(rk_source_wait(run.source, PATIENCE));
        MUST(rk_close(run.line.runtime));
        expect_file(days[day][1], days[day][0], strlen(days[day][0]));
    }
}

/* Leaves the folder as a kill at this moment would. */
static void close_as_if_killed(rk_runtime *runtime)
{
    MUST_CALL(link("state/" RK_SNAPSHOT_FILE, "snapshot"));
    MUST_CALL(link("state/running", "running"));
    (void)rk_close(runtime); /* a killed process hears nothing */
    MUST_CALL(rename("snapshot", "state/" RK_SNAPSHOT_FILE));
    MUST_CALL(rename("running", "state/running"));
}

TEST_IN_FOLDER(next_files, wait_until_the_one_that_a_run_was_killed_in_is_done)
{
    write_file("monday", TEXT("a\n"));
    write_file("tuesday", TEXT("b\n"));
    write_file("wednesday", TEXT("c\n"));
    complete_run("echo", "monday", "out", RK_SOURCE_NO_END);
    struct run run = open_run("echo", "tuesday", "out", RK_SOURCE_NO_END);
    MUST(rk_start(run.line.runtime));
    MUST(rk_streams_wait(run.line.runtime, PATIENCE));
    close_as_if_killed(run.line.runtime);
    expect_refusal("wednesday", "out", "that the last run left unfinished");
    complete_run("echo", "tuesday", "out", RK_SOURCE_NO_END);
    complete_run("echo", "wednesday", "out", RK_SOURCE_NO_END);
    expect_file("out", "a\nb\nc\n", 6);
}

/* Each day's file has the same title, which the program skips. */
static struct run open_titled(const char *in)
{
    struct run run = { .line.runtime = open_runtime(
                           &io_actors, &(rk_runtime_opts){ .snapshot_dir = "state" }) };
    const int fd = open(in, O_RDONLY);
    MUST_CALL(lseek(fd, strlen("title\n"), SEEK_SET));
    run.line.actor = spawn_actor(run.line.runtime, "fussy", NULL);
    run.sink = open_sink(run.line.actor, "out", (rk_sink_opts){ .framing = RK_FRAME_LINES });
    run.source =
        open_source_fd(run.line.actor, fd,
                       (rk_source_opts){ .framing = RK_FRAME_LINES, .flags = RK_SOURCE_NO_END });
    return run;
}

TEST_IN_FOLDER(next_files, do_not_take_the_place_of_one_that_failed_without_leave)
{
    write_file("monday", TEXT("title\na\nfar too long for any packet\n"));
    write_file("mended", TEXT("title\na\nshort\n"));
    struct run run = open_titled("monday");
    MUST(rk_start(run.line.runtime));
    MUST_EQUAL(rk_streams_wait(run.line.runtime, PATIENCE), -EMSGSIZE);
    MUST_EQUAL(rk_close(run.line.runtime), -EIO);
    cr_assert(!access("state/running", F_OK)); /* as that close has told of no losses */
    run = open_titled("mended");
    MUST_FAIL(rk_start(run.line.runtime), -ESTALE, "state/new-input");
    write_file("state/new-input", TEXT(""));
    MUST(rk_start(run.line.runtime));
    finish_line(&run.line);
    expect_file("out", "a\nshort\n", 8);
    cr_assert(access("state/new-input", F_OK) && access("state/running", F_OK));
}

TEST_IN_FOLDER(next_files, tell_once_of_a_failure_that_a_killed_run_could_not)
{
    write_file("in", TEXT("a\n\nb\n"));
    struct run run = open_run("fussy", "in", "out", RK_SOURCE_NO_END);
    MUST(rk_start(run.line.runtime));
    MUST(rk_source_wait(run.source, PATIENCE));
    MUST(rk_sink_close(run.sink)); /* which saves a snapshot */
    close_as_if_killed(run.line.runtime);
    run = open_run("fussy", "in", "out", RK_SOURCE_NO_END);
    MUST(rk_start(run.line.runtime));
    MUST_FAIL(rk_close(run.line.runtime), -ENOMSG, "1 message failed");
    complete_run("fussy", "in", "out", RK_SOURCE_NO_END);
}
