/* Each failure names its cause, and what came before it is delivered. */
#include <signal.h>
#include <sys/resource.h>

#include "io/kit.h"

static void expect_bad_input(rk_source_opts opts, bytes good, bytes tail, int code,
                             const char *words)
{
    struct line line = open_line("echo");
    write_file("in", good);
    int fd = open("in", O_WRONLY | O_APPEND);
    write_all(fd, tail.data, tail.length);
    MUST_CALL(close(fd));
    open_sink(line.actor, "out", (rk_sink_opts){ .framing = opts.framing });
    rk_source *source = open_source(line.actor, "in", opts);
    MUST_FAIL(rk_streams_wait(line.runtime, PATIENCE), code, words);
    expect_file("out", good.data, good.length);
    MUST_EQUAL(source_stats(source).bytes, good.length);
    MUST_FAIL(rk_source_wait(source, 0), code, "source in: ");
    finish_line(&line);
}

TEST_BOTH_WAYS(failures, a_trailing_partial_record)
{
    expect_bad_input(
        (rk_source_opts){ .sender = &short_sender }, random_bytes(40 * PACKET_BYTES),
        random_bytes(5), -EBADMSG,
        "ends inside a record, after 5 of its 24 bytes (after 40 messages, 960 bytes)");
}

TEST_IN_FOLDER(failures, a_prefixed_record_that_is_cut)
{
    const rk_source_opts opts = { .framing = RK_FRAME_PREFIXED };
    bytes good = prefixed_records(9, PACKET_BYTES, 4, false);
    expect_bad_input(opts, good, (bytes){ "\0\0\0", 3 }, -EBADMSG, "inside a length prefix");
    expect_bad_input(opts, good, (bytes){ "\0\0\0\x09zz", 6 }, -EBADMSG, "after 2 of its 9 bytes");
}

/* Returns the limit as it was. */
static struct rlimit allow_descriptors(int count)
{
    struct rlimit usual;
    int spare = dup(STDERR_FILENO); /* the lowest that is free */
    MUST_CALL(close(spare));
    MUST_CALL(getrlimit(RLIMIT_NOFILE, &usual));
    MUST_CALL(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ (rlim_t)spare + count, usual.rlim_max }));
    return usual;
}

/* One more descriptor is allowed each time, so every step of the opening fails in turn. */
TEST_IN_FOLDER(failures, a_sink_that_cannot_open_leaves_early_outputs_to_the_next)
{
    enum { COUNT = 5 };
    const bytes input = random_bytes(COUNT * PACKET_BYTES);
    for (int opened = -EMFILE, allowed = 0; opened == -EMFILE; allowed++) {
        struct line line = open_line("echo");
        rk_sender *sender = open_sender(line.actor, NULL);
        rk_sink *sink;
        for (size_t at = 0; at < COUNT; at++)
            MUST(rk_send(sender, 0, input.data + at * PACKET_BYTES, PACKET_BYTES, PATIENCE));
        MUST(rk_drain(line.actor, PATIENCE));
        const struct rlimit usual = allow_descriptors(allowed);
        opened = rk_sink_open(line.actor, "out", NULL, &sink);
        MUST_CALL(setrlimit(RLIMIT_NOFILE, &usual));
        cr_assert(opened == -EMFILE || (allowed && !opened), "%s", rk_last_error());
        if (opened)
            open_sink(line.actor, "out", (rk_sink_opts){ 0 });
        MUST(rk_close(line.runtime));
        expect_file("out", input.data, input.length);
    }
}

TEST_IN_FOLDER(failures, a_source_that_cannot_open_does_not_end_the_stream)
{
    const bytes input = random_bytes(5 * PACKET_BYTES);
    write_file("in", input);
    for (int opened = -EMFILE, allowed = 0; opened == -EMFILE; allowed++) {
        struct line line = open_line("echo");
        rk_source *source;
        open_sink(line.actor, "out", (rk_sink_opts){ 0 });
        const struct rlimit usual = allow_descriptors(allowed);
        opened = rk_source_open(line.actor, "in", NULL, &source);
        MUST_CALL(setrlimit(RLIMIT_NOFILE, &usual));
        cr_assert(opened == -EMFILE || (allowed && !opened), "%s", rk_last_error());
        if (opened)
            open_source(line.actor, "in", (rk_source_opts){ 0 });
        MUST(rk_streams_wait(line.runtime, PATIENCE));
        MUST(rk_close(line.runtime));
        expect_file("out", input.data, input.length);
    }
}

TEST_BOTH_WAYS(failures, a_length_prefix_past_the_limit)
{
    expect_bad_input((rk_source_opts){ .framing = RK_FRAME_PREFIXED, .sender = &short_sender },
                     prefixed_records(40, PACKET_BYTES, 4, false),
                     (bytes){ "\0\0\0\x19 and more than 25 bytes after it", 36 }, -EMSGSIZE,
                     "says 25 bytes, and the actor takes at most 24");
}

TEST_IN_FOLDER(failures, a_record_too_short_for_its_key)
{
    expect_bad_input(
        (rk_source_opts){ .framing = RK_FRAME_PREFIXED, .key_offset = 1, .key_size = 2 },
        (bytes){ "\0\0\0\3xyz", 7 }, (bytes){ "\0\0\0\2xy", 6 }, -EBADMSG, "needs at least 3");
}

TEST_BOTH_WAYS(failures, a_peer_that_resets)
{
    bytes input = random_bytes(40 * PACKET_BYTES + 5);
    struct line line = open_line("echo");
    MUST(rk_pause(line.actor)); /* so that most of the input is unread when the reset comes */
    open_sink(line.actor, "out", (rk_sink_opts){ 0 });
    rk_source *source =
        open_source(line.actor, "tcp-listen://:0", (rk_source_opts){ .sender = &short_sender });
    int peer = connected_socket(SOCK_STREAM, source_stats(source).port);
    write_all(peer, input.data, input.length);
    await_acknowledged(peer);
    reset_connection(peer);
    MUST(rk_resume(line.actor));
    MUST_FAIL(rk_streams_wait(line.runtime, PATIENCE), -ECONNRESET, "reset by peer");
    expect_file("out", input.data, input.length - 5);
    finish_line(&line);
}

/* The limit on a file's size stands in for a disk that fills part of the way. It raises SIGXFSZ. */
TEST_BOTH_WAYS(failures, a_full_disk)
{
    bytes input = random_bytes(40 * PACKET_BYTES);
    struct rlimit usual;
    struct line line = open_line("echo");
    write_file("in", input);
    rk_sink *full = open_sink(line.actor, "/dev/full", (rk_sink_opts){ .flags = RK_SINK_OPTIONAL });
    rk_sink *filling =
        open_sink(line.actor, "out",
                  (rk_sink_opts){ .flags = RK_SINK_OPTIONAL, .receiver = &short_receiver });
    MUST_CALL(getrlimit(RLIMIT_FSIZE, &usual));
    MUST_CALL(setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 250, usual.rlim_max }));
    rk_source *source = open_source(line.actor, "in", (rk_source_opts){ .sender = &short_sender });
    int status = rk_sink_wait(filling, PATIENCE);
    MUST_CALL(setrlimit(RLIMIT_FSIZE, &usual));
    MUST_FAIL(status, -EFBIG, "sink out: cannot write: File too large (after 10 messages");
    expect_file("out", input.data, 250);
    MUST_FAIL(rk_streams_wait(line.runtime, PATIENCE), -ENOSPC, "No space left on device");
    MUST_EQUAL(sink_stats(full).messages, 0);
    MUST(
        rk_source_wait(source, PATIENCE)); /* an optional sink that has failed holds nothing back */
    finish_line(&line);
}

TEST_BOTH_WAYS(failures, a_reader_that_has_gone_raises_no_signal)
{
    struct line line = open_line("echo");
    int by_pipe[2], by_socket[2];
    cr_assert(signal(SIGPIPE, SIG_DFL) != SIG_ERR);
    MUST_CALL(pipe(by_pipe));
    MUST_CALL(socketpair(AF_UNIX, SOCK_STREAM, 0, by_socket));
    MUST_CALL(close(by_pipe[0]));
    MUST_CALL(close(by_socket[0]));
    open_sink_fd(line.actor, by_pipe[1], (rk_sink_opts){ .flags = RK_SINK_OPTIONAL });
    open_sink_fd(line.actor, by_socket[1], (rk_sink_opts){ .flags = RK_SINK_OPTIONAL });
    open_source(line.actor, "/dev/zero", (rk_source_opts){ .sender = &short_sender });
    MUST_FAIL(rk_streams_wait(line.runtime, PATIENCE), -EPIPE, "Broken pipe");
    MUST_FAIL(rk_streams_wait(line.runtime, PATIENCE), -EPIPE, "Broken pipe");
    MUST_FAIL(rk_streams_wait(line.runtime, 0), -EAGAIN, "source /dev/zero");
    MUST(rk_close(line.runtime));
}

/* The outputs fit the sender's buffer and not the peer's, so every write succeeds. */
TEST_IN_FOLDER(failures, a_peer_that_resets_before_it_has_the_last_outputs)
{
    uint32_t port;
    struct line line = open_line("echo");
    int listener = bound_socket(SOCK_STREAM, &port);
    MUST_CALL(setsockopt(listener, SOL_SOCKET, SO_RCVBUF, &(int){ 1 }, sizeof(int)));
    rk_sink *sink = open_sink(line.actor, loopback("tcp", port), (rk_sink_opts){ 0 });
    int peer = accept(listener, NULL, NULL);
    write_file("in", random_bytes(200 * PACKET_BYTES));
    open_source(line.actor, "in", (rk_source_opts){ 0 });
    WAIT_UNTIL(sink_stats(sink).messages == 200);
    reset_connection(peer);
    MUST_FAIL(rk_sink_close(sink), -ECONNRESET, "did not get the last bytes");
    finish_line(&line);
}

TEST_IN_FOLDER(failures, an_output_that_does_not_fit_the_framing)
{
    bytes input = random_bytes(2 * PACKET_BYTES + 3);
    struct line line = open_line("echo");
    write_file("in", input);
    open_sink(line.actor, "out", (rk_sink_opts){ 0 });
    open_source(line.actor, "in", (rk_source_opts){ .framing = RK_FRAME_SAMPLES });
    MUST_FAIL(rk_streams_wait(line.runtime, PATIENCE), -EMSGSIZE, "3 bytes, and a record 24");
    expect_file("out", input.data, 2 * PACKET_BYTES);
    MUST_EQUAL(rk_close(line.runtime), -EIO);
}

TEST_IN_FOLDER(failures, a_full_state_table_is_reported_after_the_other_outputs)
{
    packet records[] = { { { 1 } }, { { 2 } }, { { 1 } } };
    struct line line = open_line_with(&io_actors, "tally", NULL, &(rk_actor_opts){ .keys = 1 });
    write_file("in", (bytes){ (char *)records, sizeof records });
    rk_sink *sink = open_sink(line.actor, "out", (rk_sink_opts){ 0 });
    open_source(line.actor, "in", (rk_source_opts){ .key_size = 1 });
    MUST_FAIL(rk_sink_wait(sink, PATIENCE), -EOVERFLOW, "new key 2");
    MUST_EQUAL(sink_stats(sink).refused, 1);
    expect_file("out", &(uint64_t){ 2 }, sizeof(uint64_t));
    finish_line(&line);
}

TEST_IN_FOLDER(failures, refusals_that_an_interrupted_sink_has_read_are_told_at_the_close)
{
    struct line line = open_line_with(&io_actors, "tally", NULL, &(rk_actor_opts){ .keys = 1 });
    rk_sink *sink = open_sink(line.actor, "out", (rk_sink_opts){ 0 });
    rk_sender *sender = open_sender(line.actor, NULL);
    for (uint64_t key = 0; key < 4; key++)
        MUST(rk_send(sender, key, &(packet){ { 1 } }, sizeof(packet), PATIENCE));
    WAIT_UNTIL(sink_stats(sink).refused == 3);
    rk_interrupt(line.runtime);
    MUST_EQUAL(rk_sink_wait(sink, PATIENCE), -ECANCELED);
    MUST_FAIL(rk_close(line.runtime), -ENOMSG, "3 messages failed");
}

TEST_IN_FOLDER(failures, records_that_a_closed_source_had_read_from_a_pipe_are_told)
{
    enum { COUNT = 100 };
    struct line line = open_line("echo");
    const bytes input = prefixed_records(COUNT, PACKET_BYTES, 4, false);
    int ends[2];
    char words[64];
    MUST_CALL(pipe(ends));
    write_all(ends[1], input.data, input.length);
    MUST(rk_pause(line.actor));
    rk_source *source =
        open_source_fd(line.actor, ends[0],
                       (rk_source_opts){ .framing = RK_FRAME_PREFIXED, .sender = &short_sender });
    WAIT_UNTIL(source_stats(source).messages >= short_sender.capacity);
    MUST(rk_source_close(source));
    MUST(rk_resume(line.actor));
    const int drained = rk_drain(line.actor, PATIENCE);
    cr_assert_eq(drained, -ENOMSG);
    snprintf(words, sizeof words, "%d records had been read", COUNT - (int)short_sender.capacity);
    cr_assert(strstr(rk_last_error(), words), "%s", rk_last_error());
    MUST_EQUAL(actor_stats(line.actor).messages_offered, COUNT);
    MUST(rk_close(line.runtime));
    MUST_CALL(close(ends[1]));
}

static void count_errors(void *count, rk_log_level level, const char *sentence)
{
    if (level == RK_LOG_ERROR && strstr(sentence, "inside a record"))
        ++*(int *)count;
}

TEST_IN_FOLDER(failures, an_error_that_nobody_asked_for_reaches_the_log_and_rk_close)
{
    int logged = 0;
    const rk_runtime_opts opts = { .log = count_errors, .log_context = &logged };
    struct line line = open_line_with(&io_actors, "echo", &opts, NULL);
    write_file("in", random_bytes(PACKET_BYTES + 1));
    rk_sink *sink = open_sink(line.actor, "out", (rk_sink_opts){ 0 });
    open_source(line.actor, "in", (rk_source_opts){ 0 });
    MUST(rk_sink_wait(sink, PATIENCE));
    MUST_FAIL(rk_close(line.runtime), -EBADMSG, "source in: the input ends inside a record");
    MUST_EQUAL(logged, 1);
}
