/* A source or a sink that cannot open says why, and changes nothing. */
#include "io/kit.h"

static void expect_stream_open(struct line line)
{
    MUST(rk_sender_close(open_sender(line.actor, NULL)));
    finish_line(&line);
}

TEST_IN_FOLDER(refusals, bad_addresses)
{
    struct line line = open_line("echo");
    uint32_t port;
    int listener = bound_socket(SOCK_STREAM, &port), ends[2];
    const struct {
        const char *address, *words;
        int code;
    } cases[] = {
        { NULL, "empty", -EINVAL },
        { "absent", "cannot open absent: No such file", -ENOENT },
        { ".", "is a directory", -EISDIR },
        { "tpc://:1", "none of a path", -EINVAL },
        { "udp://9000", "a colon and a port", -EINVAL },
        { "udp://:65536", "a colon and a port", -EINVAL },
        { "udp://:-1", "a colon and a port", -EINVAL },
        { "udp://::1:0", "brackets", -EINVAL },
        { "tcp://:0", "cannot be 0", -EINVAL },
        { loopback("tcp-listen", port), "already in use", -EADDRINUSE },
    };
    rk_source *source;
    for (size_t at = 0; at < COUNT_OF(cases); at++)
        MUST_FAIL(rk_source_open(line.actor, cases[at].address, NULL, &source), cases[at].code,
                  cases[at].words);
    /* A connected socket holds its port, and does not listen on it. */
    rk_source *held = open_source(spawn_actor(line.runtime, "echo", NULL), loopback("tcp", port),
                                  (rk_source_opts){ 0 });
    MUST_FAIL(rk_source_open(line.actor, loopback("tcp", source_stats(held).port), NULL, &source),
              -ECONNREFUSED, "cannot connect to tcp://127.0.0.1");
    MUST(rk_source_close(held));
    MUST_CALL(close(listener));
    MUST_CALL(pipe(ends));
    MUST_FAIL(rk_source_open_fd(line.actor, ends[1], NULL, &source), -EBADF,
              "not open for reading");
    MUST_FAIL(rk_source_open_fd(line.actor, -1, NULL, &source), -EBADF, "descriptor -1");
    MUST_FAIL(rk_source_open(NULL, "-", NULL, &source), -EINVAL, "NULL");
    expect_stream_open(line);
}

TEST_IN_FOLDER(refusals, bad_options)
{
    struct line line = open_line("echo");
    const struct {
        rk_source_opts opts;
        const char *words;
    } cases[] = {
        { { .framing = 9 }, "no framing 9" },
        { { .framing = RK_FRAME_DATAGRAMS }, "datagram sockets" },
        { { .record_size = PACKET_BYTES + 1 }, "do not fit" },
        { { .prefix_size = 2 }, "only for RK_FRAME_PREFIXED" },
        { { .framing = RK_FRAME_PREFIXED, .prefix_size = 3 }, "1, 2, 4 or 8" },
        { { .framing = RK_FRAME_PREFIXED, .record_size = 3 }, "record_size is only" },
        { { .min_length = 1 }, "min_length is only" },
        { { .key_offset = 4 }, "needs a key_size" },
        { { .key_size = 9 }, "1 to 8 bytes" },
        { { .key_offset = UINT32_MAX, .key_size = 2 }, "lie within" },
        { { .key = 1, .key_size = 2 }, "do not go together" },
        { { .framing = RK_FRAME_SAMPLES, .time_size = 2 }, "neither" },
        { { .time_unit_ns = 1000 }, "needs a time_size" },
        { { .time_offset = PACKET_BYTES - 1, .time_size = 2 }, "lie within" },
        { { .lateness_ns = 1 }, "need a time field" },
        { { .time_size = 8, .idle_ns = -1 }, "negative" },
        { { .flags = RK_SOURCE_DECODES_TIME }, "needs a decoder" },
        { { .flags = RK_SINK_APPEND }, "not for sources" },
        { { .flags = RK_SOURCE_KEEP_LISTENING }, "needs a listener" },
        { { .sender = &(rk_sender_opts){ sizeof(rk_sender_opts), .port = 1 } }, "no input port 1" },
        { { .sender = &(rk_sender_opts){ sizeof(rk_sender_opts), .capacity = UINT64_MAX } },
          "capacity" },
    };
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        rk_source_opts opts = cases[at].opts;
        rk_source *source;
        opts.size = sizeof opts;
        MUST_FAIL(rk_source_open(line.actor, "/dev/null", &opts, &source), -EINVAL,
                  cases[at].words);
    }
    expect_stream_open(line);
}

TEST_IN_FOLDER(refusals, a_sink_spares_a_file_unless_it_opens)
{
    bytes precious = random_bytes(PACKET_BYTES);
    struct line line = open_line("echo");
    rk_receiver_opts too_deep = { sizeof too_deep, .capacity = UINT64_MAX };
    rk_sink_opts opts = { sizeof opts, .receiver = &too_deep };
    rk_sink *sink;
    write_file("in", precious);
    MUST_FAIL(rk_sink_open(line.actor, "in", &opts, &sink), -EINVAL, "capacity");
    MUST_CALL(symlink("in", "link"));
    open_source(line.actor, "in", (rk_source_opts){ 0 });
    MUST_FAIL(rk_sink_open(line.actor, "link", NULL, &sink), -EINVAL, "file that a source reads");
    MUST_FAIL(rk_sink_open(line.actor, "no/folder", NULL, &sink), -ENOENT, "no/folder");
    finish_line(&line);
    expect_file("in", precious.data, precious.length);
}

TEST_IN_FOLDER(refusals, a_file_is_not_emptied_before_the_start)
{
    bytes precious = random_bytes(PACKET_BYTES);
    rk_runtime *runtime = open_runtime(&io_actors, NULL);
    rk_actor *actor = spawn_actor(runtime, "echo", NULL);
    rk_source *source;
    write_file("in", precious);
    open_sink(actor, "in", (rk_sink_opts){ 0 });
    MUST_FAIL(rk_source_open(actor, "./in", NULL, &source), -EINVAL, "file that a sink writes");
    MUST(rk_close(runtime));
    expect_file("in", precious.data, precious.length);
}
