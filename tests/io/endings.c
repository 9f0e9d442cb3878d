/* Stopping, closing and interrupting, whatever a source or a sink is waiting for. */
#include <dirent.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "io/kit.h"

/* The pipe's other end stays open, and nobody uses it. */
static int idle_pipe(int end)
{
    int ends[2];
    MUST_CALL(pipe(ends));
    MUST_CALL(fcntl(ends[1], F_SETPIPE_SZ, 4096));
    return ends[end];
}

enum { WAITING_SOURCES = 6 };

/* For input in both framings' loops, for a peer, for a datagram, for a writer, and for room. */
static void open_waiting_sources(struct line line, rk_source **sources)
{
    rk_actor *paused = spawn_actor(line.runtime, "echo", NULL);
    MUST(rk_pause(paused));
    MUST_CALL(mkfifo("fifo", 0600));
    sources[0] = open_source_fd(line.actor, idle_pipe(0), (rk_source_opts){ 0 });
    sources[1] = open_source_fd(line.actor, idle_pipe(0), (rk_source_opts){ .record_size = 5 });
    sources[2] = open_source(line.actor, "tcp-listen://:0", (rk_source_opts){ 0 });
    sources[3] = open_source(line.actor, "udp://:0", (rk_source_opts){ 0 });
    sources[4] = open_source(line.actor, "fifo", (rk_source_opts){ 0 });
    sources[5] = open_source(paused, "/dev/zero", (rk_source_opts){ .sender = &short_sender });
    WAIT_UNTIL(source_stats(sources[5]).messages == short_sender.capacity);
    MUST_FAIL(rk_streams_wait(line.runtime, 10 * MILLISECOND), -ETIMEDOUT, "has not ended");
}

/* With every ring full, behind a pipe that is. */
static rk_sink *open_blocked_sink(rk_actor *actor)
{
    int fd = idle_pipe(1), size = fcntl(fd, F_GETPIPE_SZ);
    write_all(fd, random_bytes((size_t)size).data, (size_t)size);
    rk_sink *sink = open_sink_fd(actor, fd, (rk_sink_opts){ .receiver = &short_receiver });
    rk_source *source =
        open_source(actor, "/dev/zero", (rk_source_opts){ .sender = &short_sender });
    WAIT_UNTIL(source_stats(source).messages >= 2 * short_sender.capacity);
    return sink;
}

TEST_BOTH_WAYS(endings, closing_ends_a_source_that_waits)
{
    rk_source *sources[WAITING_SOURCES];
    struct line line = open_line("echo");
    rk_sink *sink = open_sink(line.actor, "out", (rk_sink_opts){ 0 });
    open_waiting_sources(line, sources);
    for (int at = 0; at < WAITING_SOURCES; at++)
        MUST(rk_source_close(sources[at]));
    MUST(rk_sink_wait(sink, PATIENCE));
    finish_line(&line);
}

TEST_BOTH_WAYS(endings, an_interrupt_ends_every_wait)
{
    rk_source *sources[WAITING_SOURCES];
    struct line line = open_line("echo");
    rk_sink *sinks[] = { open_blocked_sink(spawn_actor(line.runtime, "echo", NULL)),
                         open_sink(line.actor, "out", (rk_sink_opts){ 0 }),
                         open_sink(line.actor, "tcp-listen://:0", (rk_sink_opts){ 0 }) };
    open_waiting_sources(line, sources);
    rk_interrupt(line.runtime);
    MUST_FAIL(rk_streams_wait(line.runtime, PATIENCE), -ECANCELED, "rk_interrupt");
    for (size_t at = 0; at < COUNT_OF(sinks); at++)
        MUST_FAIL(rk_sink_close(sinks[at]), -ECANCELED, "rk_interrupt");
    MUST(rk_close(line.runtime));
}

TEST_IN_FOLDER(endings, a_close_just_after_an_interrupt_does_not_wait_for_a_sink)
{
    struct line line = open_line("echo");
    open_blocked_sink(line.actor);
    rk_interrupt(line.runtime);
    MUST(rk_close(line.runtime));
}

TEST_BOTH_WAYS(endings, stopping_the_actor_ends_its_sources)
{
    rk_source *sources[WAITING_SOURCES];
    struct line line = open_line("echo");
    open_waiting_sources(line, sources);
    MUST(rk_stop(line.actor));
    for (int at = 0; at < WAITING_SOURCES - 1; at++)
        MUST_FAIL(rk_source_wait(sources[at], PATIENCE), -EPIPE, "was stopped");
    MUST(rk_close(line.runtime));
}

static struct line open_impatient_line(void)
{
    const rk_runtime_opts opts = { .deadline_ns = 300 * MILLISECOND };
    MUST_CALL(setenv("RK_BACKEND", "simd", 1)); /* the simulated GPU may take longer to start */
    return open_line_with(&io_actors, "echo", &opts, NULL);
}

TEST_BOTH_WAYS(endings, closing_a_blocked_sink_gives_up_at_the_deadline)
{
    struct line line = open_impatient_line();
    MUST_FAIL(rk_sink_close(open_blocked_sink(line.actor)), -ETIMEDOUT, "had not taken");
    MUST(rk_close(line.runtime));
}

TEST_IN_FOLDER(endings, rk_close_gives_up_on_a_blocked_sink_and_names_it)
{
    struct line line = open_impatient_line();
    open_blocked_sink(line.actor);
    MUST_FAIL(rk_close(line.runtime), -ETIMEDOUT, "sink descriptor");
}

TEST_IN_FOLDER(endings, a_stopped_source_delivers_the_whole_records_that_it_has_read)
{
    bytes input = prefixed_records(50, PACKET_BYTES, 4, false);
    struct line line = open_line("echo");
    int ends[2];
    MUST_CALL(pipe(ends));
    write_all(ends[1], input.data, input.length);
    write_all(ends[1], "\0", 2);
    MUST(rk_pause(line.actor));
    open_sink(line.actor, "out", (rk_sink_opts){ .framing = RK_FRAME_PREFIXED });
    rk_source *source =
        open_source_fd(line.actor, ends[0],
                       (rk_source_opts){ .framing = RK_FRAME_PREFIXED, .sender = &short_sender });
    WAIT_UNTIL(source_stats(source).messages == short_sender.capacity);
    rk_source_stop(source);
    MUST(rk_resume(line.actor));
    finish_line(&line);
    expect_file("out", input.data, input.length);
}

static void send_records(rk_sender *sender, bytes input)
{
    for (size_t at = 0; at < input.length; at += PACKET_BYTES)
        MUST(rk_send(sender, 0, input.data + at, PACKET_BYTES, PATIENCE));
}

TEST_BOTH_WAYS(endings, closing_writes_what_was_sent_before)
{
    bytes input = random_bytes(100 * PACKET_BYTES);
    struct line line = open_line("echo");
    rk_actor *tally = spawn_actor(line.runtime, "tally", NULL);
    MUST(rk_connect(line.actor, tally, NULL));
    rk_sender *sender = open_sender(line.actor, NULL);
    rk_sink *first = open_sink(line.actor, "first", (rk_sink_opts){ .receiver = &short_receiver });
    open_sink(tally, "count", (rk_sink_opts){ 0 });
    send_records(sender, input);
    MUST(rk_sink_close(first));
    expect_file("first", input.data, input.length);
    open_sink(line.actor, "second", (rk_sink_opts){ .receiver = &short_receiver });
    send_records(sender, input);
    MUST(rk_close(line.runtime));
    expect_file("second", input.data, input.length);
    expect_file("count", &(uint64_t){ 200 }, sizeof(uint64_t)); /* from the end handler */
}

TEST_IN_FOLDER(endings, a_sink_closes_in_an_endless_stream)
{
    struct stat about;
    struct line line = open_line("echo");
    rk_sink *sink = open_sink(line.actor, "out", (rk_sink_opts){ .receiver = &short_receiver });
    open_source(line.actor, "/dev/zero", (rk_source_opts){ .sender = &short_sender });
    WAIT_UNTIL(sink_stats(sink).messages);
    MUST(rk_sink_close(sink));
    MUST_CALL(stat("out", &about));
    MUST_EQUAL(about.st_size % PACKET_BYTES, 0);
    MUST(rk_close(line.runtime));
}

TEST_IN_FOLDER(endings, outputs_that_no_reader_came_for_are_an_error)
{
    struct line line = open_line("echo");
    rk_sink *sink = open_sink(line.actor, "tcp-listen://:0", (rk_sink_opts){ 0 });
    send_records(open_sender(line.actor, NULL), random_bytes(PACKET_BYTES));
    MUST_FAIL(rk_sink_close(sink), -ENOTCONN, "no reader came");
    MUST(rk_close(line.runtime));
}

TEST_IN_FOLDER(endings, nothing_is_read_before_the_start)
{
    bytes input = random_bytes(3 * PACKET_BYTES);
    write_file("in", input);
    for (int starts = 0; starts < 2; starts++) {
        struct line line = { open_runtime(&io_actors, NULL) };
        line.actor = spawn_actor(line.runtime, "echo", NULL);
        rk_source *source = open_source(line.actor, "in", (rk_source_opts){ 0 });
        MUST_FAIL(rk_source_wait(source, 20 * MILLISECOND), -ETIMEDOUT, "has not ended");
        open_sink(line.actor, "out", (rk_sink_opts){ 0 });
        if (starts) {
            MUST(rk_start(line.runtime));
            MUST(rk_source_wait(source, PATIENCE));
        }
        MUST(rk_close(line.runtime));
        expect_file("out", input.data, starts ? input.length : 0);
    }
}

static int count_descriptors(void)
{
    DIR *listing = opendir("/proc/self/fd");
    int count = 0;
    cr_assert(listing);
    while (readdir(listing))
        count++;
    MUST_CALL(closedir(listing));
    return count;
}

TEST_BOTH_WAYS(endings, rk_close_leaves_no_descriptor_and_frees_the_port)
{
    uint32_t port = 0;
    int before = 0;
    for (int round = 0; round < 2; round++) {
        before = count_descriptors();
        struct line line = open_line("echo");
        rk_sink *sink = open_sink(line.actor, "out", (rk_sink_opts){ .record_size = 1 });
        open_source(line.actor, "tcp-listen://:0", (rk_source_opts){ 0 });
        port = source_stats(open_source(line.actor, loopback("udp", port), (rk_source_opts){ 0 }))
                   .port;
        int peer = connected_socket(SOCK_DGRAM, port);
        write_all(peer, "x", 1);
        MUST_CALL(close(peer));
        WAIT_UNTIL(sink_stats(sink).messages == 1);
        MUST(rk_close(line.runtime));
    }
    MUST_EQUAL(count_descriptors(), before);
}

TEST_IN_FOLDER(endings, a_forked_child_cannot_touch_the_source)
{
    struct line line = open_line("echo");
    rk_source *source = open_source_fd(line.actor, idle_pipe(0), (rk_source_opts){ 0 });
    int status;
    pid_t child = fork();
    if (!child) {
        rk_source_stop(source);
        _exit(rk_source_wait(source, 0) != -ECHILD || rk_source_close(source) != -ECHILD ||
              rk_streams_wait(line.runtime, 0) != -ECHILD);
    }
    MUST_CALL(waitpid(child, &status, 0));
    MUST_EQUAL(status, 0);
    MUST_EQUAL(rk_source_wait(source, 0), -EAGAIN);
    MUST(rk_close(line.runtime));
}
