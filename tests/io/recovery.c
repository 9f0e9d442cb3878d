/* Sources and sinks while the actor fails, moves or loses its GPU, and across a snapshot. */
#include "io/kit.h"

TEST_IN_FOLDER(recovery, a_failed_actor_s_earlier_outputs_are_written)
{
    bytes input = random_bytes(100 * PACKET_BYTES);
    for (size_t at = 0; at < 100; at++)
        input.data[at * PACKET_BYTES] = (char)(at != 50);
    struct line line =
        open_line_with(&io_actors, "fussy", NULL, &(rk_actor_opts){ .on_error = RK_ERROR_STOP });
    int ends[2];
    MUST_CALL(pipe(ends));
    rk_sink *sink = open_sink(line.actor, "tcp-listen://:0", (rk_sink_opts){ 0 });
    rk_source *source = open_source_fd(line.actor, ends[0], (rk_source_opts){ 0 });
    write_all(ends[1], input.data, input.length);
    MUST_FAIL(rk_source_wait(source, PATIENCE), -EIO, "fussy");
    int reader = connected_socket(SOCK_STREAM, sink_stats(sink).port);
    MUST_FAIL(rk_sink_wait(sink, PATIENCE), -EIO, "after 50 messages");
    expect_bytes(read_all(reader, input.length), input.data, 50 * PACKET_BYTES);
    MUST_EQUAL(rk_close(line.runtime), -EIO);
}

/* Each change comes while the source waits, with a part of a record in its reservation. */
TEST_IN_FOLDER(recovery, nothing_is_lost_to_moves_or_a_gpu_fault)
{
    enum { PIECE = 20 * PACKET_BYTES + 6, PIECES = 4 };
    require_simulator();
    bytes input = random_bytes(PIECES * PIECE);
    struct line line = open_line("echo");
    int ends[2];
    MUST_CALL(pipe(ends));
    rk_sink *sink = open_sink(line.actor, "out", (rk_sink_opts){ .receiver = &short_receiver });
    open_source_fd(line.actor, ends[0], (rk_source_opts){ .sender = &short_sender });
    for (size_t piece = 0; piece < PIECES; piece++) {
        write_all(ends[1], input.data + piece * PIECE, PIECE);
        WAIT_UNTIL(sink_stats(sink).messages == (piece + 1) * PIECE / PACKET_BYTES);
        if (piece < 2)
            MUST(rk_move(line.actor, piece ? RK_BACKEND_CUDA : RK_BACKEND_SIMD));
        else if (piece == 2)
            SIMULATOR(gpusim_arm_fault)(GPUSIM_ECC, 200);
    }
    MUST_CALL(close(ends[1]));
    MUST(rk_sink_wait(sink, PATIENCE));
    MUST_EQUAL(simulator_totals().faults, 1);
    MUST_EQUAL(actor_stats(line.actor).backend, RK_BACKEND_SIMD);
    finish_line(&line);
    expect_file("out", input.data, input.length);
}

TEST_IN_FOLDER(recovery, files_resume_from_a_snapshot)
{
    bytes input = random_bytes(200 * PACKET_BYTES);
    rk_snapshot *snapshot;
    struct line line = open_line("echo");
    int ends[2];
    MUST_CALL(pipe(ends));
    rk_sink *sink = open_sink(line.actor, "out", (rk_sink_opts){ 0 });
    rk_source *source = open_source_fd(line.actor, ends[0], (rk_source_opts){ 0 });
    write_all(ends[1], input.data, 30 * PACKET_BYTES);
    WAIT_UNTIL(sink_stats(sink).messages == 30);
    MUST(rk_pause(line.actor));
    write_all(ends[1], input.data + 30 * PACKET_BYTES, 40 * PACKET_BYTES + 7);
    WAIT_UNTIL(source_stats(source).messages == 70);
    MUST(rk_snapshot_take(line.runtime, &snapshot));
    MUST(rk_resume(line.actor));
    MUST(rk_close(line.runtime)); /* the output runs on past the snapshot */

    rk_sender *sender;
    rk_receiver *receiver;
    rk_position sent = { .size = sizeof sent }, written = { .size = sizeof written };
    write_file("in", input);
    int fd = open("in", O_RDONLY);
    line.runtime = open_runtime(&io_actors, NULL);
    line.actor = spawn_actor(line.runtime, "echo", NULL);
    sink = open_sink(line.actor, "out", (rk_sink_opts){ .flags = RK_SINK_APPEND });
    source = open_source_fd(line.actor, dup(fd), (rk_source_opts){ 0 });
    MUST(rk_restore(line.runtime, snapshot));
    MUST(rk_source_sender(source, &sender));
    MUST(rk_sink_receiver(sink, &receiver));
    MUST(rk_snapshot_sent(snapshot, sender, &sent));
    MUST(rk_snapshot_received(snapshot, receiver, &written));
    MUST_EQUAL(sent.messages, 70);
    MUST_CALL(lseek(fd, (off_t)sent.messages * PACKET_BYTES, SEEK_SET));
    MUST_CALL(truncate("out", (off_t)written.messages * PACKET_BYTES));
    MUST(rk_start(line.runtime));
    MUST(rk_resume(line.actor));
    MUST_FAIL(rk_source_sender(source, &sender), -EBUSY, "only until");
    finish_line(&line);
    rk_snapshot_free(snapshot);
    expect_file("out", input.data, input.length);
}
