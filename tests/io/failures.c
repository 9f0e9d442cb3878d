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
    rk_sink *full = open_sink(line.actor, "/dev/full", (rk_sink_opts){ 0 });
    rk_sink *filling = open_sink(line.actor, "out", (rk_sink_opts){ .receiver = &short_receiver });
    MUST_CALL(getrlimit(RLIMIT_FSIZE, &usual));
    MUST_CALL(setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 250, usual.rlim_max }));
    rk_source *source = open_source(line.actor, "in", (rk_source_opts){ .sender = &short_sender });
    int status = rk_sink_wait(filling, PATIENCE);
    MUST_CALL(setrlimit(RLIMIT_FSIZE, &usual));
    MUST_FAIL(status, -EFBIG, "sink out: cannot write: File too large (after 10 messages");
    expect_file("out", input.data, 250);
    MUST_FAIL(rk_streams_wait(line.runtime, PATIENCE), -ENOSPC, "No space left on device");
    MUST_EQUAL(sink_stats(full).messages, 0);
    MUST(rk_source_wait(source, PATIENCE)); /* a sink that has failed holds nothing back */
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
    open_sink_fd(line.actor, by_pipe[1], (rk_sink_opts){ 0 });
    open_sink_fd(line.actor, by_socket[1], (rk_sink_opts){ 0 });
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
    finish_line(&line);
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
