/* However the input is cut, the same messages come out. */
#include <libgen.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "io/kit.h"

enum way { FROM_FILE, BYTE_BY_BYTE, CUT_AT_RANDOM, WAYS };

static void feed_byte_by_byte(rk_actor *actor, rk_source_opts opts, bytes input)
{
    int ends[2], unread;
    MUST_CALL(pipe(ends));
    open_source_fd(actor, ends[0], opts);
    for (size_t at = 0; at < input.length; at++) {
        write_all(ends[1], input.data + at, 1);
        for (int64_t end = rk_now_ns() + PATIENCE;
             !ioctl(ends[1], FIONREAD, &unread) && unread && rk_now_ns() < end;)
            sleep_ns(MICROSECOND);
    }
    MUST_CALL(close(ends[1]));
}

static void feed_cut_at_random(rk_actor *actor, rk_source_opts opts, bytes input)
{
    rk_source *source = open_source(actor, "tcp-listen://:0", opts);
    int peer = connected_socket(SOCK_STREAM, source_stats(source).port);
    for (size_t at = 0, piece; at < input.length; at += piece) {
        piece = 1 + pick_below(input.length / 10);
        piece = piece < input.length - at ? piece : input.length - at;
        write_all(peer, input.data + at, piece);
        sleep_ns(200 * MICROSECOND);
    }
    MUST_CALL(close(peer));
}

static void echo_by(enum way way, struct line line, rk_source_opts opts, bytes input)
{
    rk_sink *sink = open_sink(line.actor, "out",
                              (rk_sink_opts){ .framing = opts.framing,
                                              .flags = opts.flags,
                                              .record_size = opts.record_size,
                                              .prefix_size = opts.prefix_size });
    write_file("in", input);
    if (way == FROM_FILE)
        open_source(line.actor, "in", opts);
    else if (way == BYTE_BY_BYTE)
        feed_byte_by_byte(line.actor, opts, input);
    else
        feed_cut_at_random(line.actor, opts, input);
    MUST(rk_streams_wait(line.runtime, PATIENCE));
    MUST_EQUAL(sink_stats(sink).bytes, input.length);
    expect_file("out", input.data, input.length);
}

static void echo_every_way(rk_source_opts opts, bytes input)
{
    struct line line = open_line("echo");
    opts.sender = &short_sender;
    for (enum way way = 0; way < WAYS; way++) {
        echo_by(way, line, opts, input);
        line.actor = spawn_actor(line.runtime, "echo", NULL);
    }
    finish_line(&line);
}

TEST_BOTH_WAYS(framings, fixed_records)
{
    echo_every_way((rk_source_opts){ 0 }, random_bytes(20 * PACKET_BYTES));
}

TEST_BOTH_WAYS(framings, prefixed_records)
{
    echo_every_way((rk_source_opts){ .framing = RK_FRAME_PREFIXED },
                   prefixed_records(24, PACKET_BYTES, 4, false));
}

TEST_IN_FOLDER(framings, records_shorter_than_the_type)
{
    echo_every_way((rk_source_opts){ .record_size = 7 }, random_bytes(20 * 7));
}

TEST_IN_FOLDER(framings, samples_that_fill_the_type_and_that_do_not)
{
    echo_every_way((rk_source_opts){ .framing = RK_FRAME_SAMPLES, .record_size = 4 },
                   random_bytes(101 * 4));
    echo_every_way((rk_source_opts){ .framing = RK_FRAME_SAMPLES, .record_size = 5 },
                   random_bytes(21 * 5));
}

TEST_IN_FOLDER(framings, every_size_and_order_of_prefix)
{
    struct line line = open_line("echo");
    for (int variant = 0; variant < 8; variant++) {
        int size = 1 << variant / 2;
        bool little = variant % 2;
        echo_by(FROM_FILE, line,
                (rk_source_opts){ .framing = RK_FRAME_PREFIXED,
                                  .flags = little ? RK_STREAM_LITTLE_PREFIX : 0,
                                  .prefix_size = (uint32_t)size },
                prefixed_records(10, PACKET_BYTES, size, little));
        line.actor = spawn_actor(line.runtime, "echo", NULL);
    }
    finish_line(&line);
}

TEST_BOTH_WAYS(framings, records_larger_than_a_read)
{
    MUST_CALL(setenv("RK_BACKEND", "simd", 1)); /* the module has no GPU code */
    struct line line = open_line_with(&sheet_actors, "echo", NULL, NULL);
    echo_by(CUT_AT_RANDOM, line, (rk_source_opts){ 0 }, random_bytes(10 * SHEET_BYTES));
    line.actor = spawn_actor(line.runtime, "echo", NULL);
    echo_by(CUT_AT_RANDOM, line, (rk_source_opts){ .framing = RK_FRAME_PREFIXED },
            prefixed_records(10, SHEET_BYTES, 4, false));
    finish_line(&line);
}

TEST_IN_FOLDER(framings, an_empty_file_is_an_empty_stream)
{
    struct line line = open_line("echo");
    write_file("out", random_bytes(10));
    echo_by(FROM_FILE, line, (rk_source_opts){ 0 }, random_bytes(0));
    finish_line(&line);
}

TEST_IN_FOLDER(framings, shards_keep_the_order_if_asked)
{
    const rk_actor_opts ordered = { .shards = 3, .spread = RK_SPREAD_ORDERED };
    struct line line = open_line_with(&io_actors, "echo", NULL, &ordered);
    echo_by(CUT_AT_RANDOM, line, (rk_source_opts){ 0 }, random_bytes(300 * PACKET_BYTES));
    finish_line(&line);
}

static void expect_key(rk_runtime *runtime, rk_source_opts opts, uint64_t key)
{
    rk_actor *actor = spawn_actor(runtime, "echo", NULL);
    rk_receiver *receiver = open_receiver(actor, NULL);
    packet got;
    open_source(actor, "in", opts);
    for (int at = 0; at < 2; at++)
        MUST_EQUAL(receive(receiver, &got, sizeof got).key, key + (opts.key_size ? at : 0));
}

TEST_IN_FOLDER(framings, keys_are_given_or_read_from_a_field)
{
    packet records[2] = { { { [3] = 0x81, 2, 3, [16] = 1, [23] = 0xf0 } },
                          { { [3] = 0x81, 2, 4, [16] = 2, [23] = 0xf0 } } };
    struct line line = open_line("echo");
    write_file("in", (bytes){ (char *)records, sizeof records });
    expect_key(line.runtime, (rk_source_opts){ .key = 77 }, 77);
    expect_key(line.runtime, (rk_source_opts){ .key_offset = 16, .key_size = 8 },
               0xf000000000000001);
    expect_key(line.runtime,
               (rk_source_opts){ .flags = RK_SOURCE_BIG_KEY, .key_offset = 3, .key_size = 3 },
               0x810203);
    finish_line(&line);
}

TEST_BOTH_WAYS(framings, named_pipes_wait_for_their_other_ends)
{
    bytes input = random_bytes(10 * PACKET_BYTES);
    struct line line = open_line("echo");
    MUST_CALL(mkfifo("in", 0600));
    MUST_CALL(mkfifo("out", 0600));
    open_sink(line.actor, "out", (rk_sink_opts){ 0 });
    rk_source *source = open_source(line.actor, "file://in", (rk_source_opts){ 0 });
    MUST_FAIL(rk_source_wait(source, 20 * MILLISECOND), -ETIMEDOUT, "source in has not ended");
    write_file("in", input);
    expect_file("out", input.data, input.length);
    finish_line(&line);
}

TEST_IN_FOLDER(framings, a_sink_appends_if_asked)
{
    bytes both = random_bytes(5 * PACKET_BYTES);
    struct line line = open_line("echo");
    write_file("out", (bytes){ both.data, PACKET_BYTES });
    write_file("in", (bytes){ both.data + PACKET_BYTES, both.length - PACKET_BYTES });
    open_sink(line.actor, "out", (rk_sink_opts){ .flags = RK_SINK_APPEND | RK_SINK_SYNC });
    open_source(line.actor, "in", (rk_source_opts){ 0 });
    finish_line(&line);
    expect_file("out", both.data, both.length);
}

TEST_BOTH_WAYS(framings, a_descriptor_is_read_from_where_it_stands)
{
    enum { HEADER = 5 };
    bytes input = random_bytes(HEADER + 3 * PACKET_BYTES);
    struct line line = open_line("echo");
    write_file("in", input);
    int fd = open("in", O_RDONLY);
    MUST_CALL(lseek(fd, HEADER, SEEK_SET));
    open_sink(line.actor, "out", (rk_sink_opts){ 0 });
    open_source_fd(line.actor, dup(fd), (rk_source_opts){ 0 });
    finish_line(&line);
    expect_file("out", input.data + HEADER, input.length - HEADER);
    MUST_EQUAL(lseek(fd, 0, SEEK_CUR), input.length);
}

static bool rkctl_mentions(const char *verb, const char *subject, const char *words)
{
    char self[512] = "", command[1024], table[4096] = "";
    MUST_CALL(readlink("/proc/self/exe", self, sizeof self - 1));
    snprintf(command, sizeof command, "'%s/../bin/rkctl' %s %s", dirname(self), verb, subject);
    FILE *output = popen(command, "r");
    cr_assert(output && fread(table, 1, sizeof table - 1, output));
    MUST_EQUAL(pclose(output), 0);
    return strstr(table, words);
}

TEST_IN_FOLDER(framings, rkctl_says_when_uring_is_denied)
{
    deny_uring();
    struct line line = open_line("echo");
    rk_sink *sink = open_sink(line.actor, "out", (rk_sink_opts){ 0 });
    open_source(line.actor, "/dev/null", (rk_source_opts){ 0 });
    rk_runtime_stats stats = runtime_stats(line.runtime);
    const char *note = strstr(stats.notes, "io_uring is not available (Operation not permitted)");
    cr_assert(note && !strstr(note + 1, "io_uring is"), "the notes are '%s'", stats.notes);
    MUST_EQUAL(sink_stats(sink).uses_uring, 0);
    WAIT_UNTIL(
        rkctl_mentions("status", stats.name, "sources and sinks use ordinary calls (allow it"));
    finish_line(&line);
}

/* A kernel before 6.1 gives EINVAL for flags that it does not know. */
TEST_IN_FOLDER(framings, the_note_and_the_doctor_name_the_least_kernel_for_uring)
{
    fail_uring_with(EINVAL);
    struct line line = open_line("echo");
    open_sink(line.actor, "out", (rk_sink_opts){ 0 });
    open_source(line.actor, "/dev/null", (rk_source_opts){ 0 });
    cr_expect(strstr(runtime_stats(line.runtime).notes, "use Linux 6.1 or later"));
    cr_expect(rkctl_mentions("doctor", "--only io_uring", "use Linux 6.1 or later"));
    finish_line(&line);
}

TEST_IN_FOLDER(framings, it_goes_on_when_uring_is_taken_away)
{
    bytes input = random_bytes(6 * PACKET_BYTES);
    struct line line = open_line("echo");
    int ends[2];
    MUST_CALL(pipe(ends));
    rk_sink *sink = open_sink(line.actor, "out", (rk_sink_opts){ 0 });
    rk_sink *plain = open_sink(line.actor, "copy", (rk_sink_opts){ .flags = RK_STREAM_NO_URING });
    rk_source *source = open_source_fd(line.actor, ends[0], (rk_source_opts){ 0 });
    write_all(ends[1], input.data, 30);
    WAIT_UNTIL(sink_stats(sink).messages == 1);
    if (!source_stats(source).uses_uring) {
        cr_assert(strstr(runtime_stats(line.runtime).notes, "io_uring"));
        MUST(rk_close(line.runtime));
        cr_skip_test("io_uring is not available here");
    }
    MUST_EQUAL(sink_stats(plain).uses_uring, 0);
    cr_assert(!strstr(runtime_stats(line.runtime).notes, "io_uring"));
    deny_uring();
    write_all(ends[1], input.data + 30, input.length - 30);
    MUST_CALL(close(ends[1]));
    MUST(rk_streams_wait(line.runtime, PATIENCE));
    cr_assert(strstr(runtime_stats(line.runtime).notes, "ordinary calls"));
    MUST(rk_close(line.runtime));
    expect_file("out", input.data, input.length);
    expect_file("copy", input.data, input.length);
}
