/* Files that go on from a snapshot by themselves. */
#include <sys/file.h>
#include <sys/stat.h>

#include "io/kit.h"

enum { RECORDS = 300 };

struct copier {
    struct line line;
    rk_source *source;
    rk_sink *sink;
    rk_receiver *brake; /* it lets through only what the test reads */
};

/* Copies "in" to "out", and is not started. */
static struct copier open_copier(rk_framing framing, uint32_t sink_flags)
{
    struct copier copier = { .line.runtime = open_runtime(&io_actors, NULL) };
    rk_actor *actor = copier.line.actor = spawn_actor(copier.line.runtime, "echo", NULL);
    copier.sink =
        open_sink(actor, "out", (rk_sink_opts){ .framing = framing, .flags = sink_flags });
    copier.source =
        open_source(actor, "in", (rk_source_opts){ .framing = framing, .sender = &short_sender });
    copier.brake = open_receiver(actor, &(rk_receiver_opts){ .capacity = 3 });
    return copier;
}

static void let_through(const struct copier *copier, int count)
{
    for (packet got; count--;)
        receive(copier->brake, &got, sizeof got);
}

/* The output runs on past the snapshot, as it would before a crash. */
static rk_snapshot *snapshot_after(const struct copier *copier, int count)
{
    rk_snapshot *snapshot;
    MUST(rk_start(copier->line.runtime));
    let_through(copier, count);
    WAIT_UNTIL(sink_stats(copier->sink).messages > 0);
    MUST(rk_snapshot_take(copier->line.runtime, &snapshot));
    MUST(rk_snapshot_save(snapshot, "saved", NULL, 0));
    rk_snapshot_free(snapshot);
    let_through(copier, 20);
    MUST(rk_close(copier->line.runtime));
    MUST(rk_snapshot_load("saved", &snapshot));
    return snapshot;
}

static struct copier restored(rk_snapshot *snapshot, rk_framing framing, uint32_t sink_flags)
{
    struct copier copier = open_copier(framing, sink_flags);
    MUST(rk_restore(copier.line.runtime, snapshot));
    rk_snapshot_free(snapshot);
    return copier;
}

static void finish_copier(const struct copier *copier)
{
    MUST(rk_receiver_close(copier->brake));
    MUST(rk_start(copier->line.runtime));
    finish_line(&copier->line);
}

static bytes write_input(rk_framing framing)
{
    bytes input =
        framing == RK_FRAME_PREFIXED
            ? prefixed_records(RECORDS, PACKET_BYTES, 4, false)
            : random_bytes(RECORDS * PACKET_BYTES + (framing == RK_FRAME_SAMPLES ? 5 : 0));
    write_file("in", input);
    return input;
}

TEST_BOTH_WAYS(resume, in_every_framing_and_more_than_once)
{
    for (rk_framing framing = RK_FRAME_FIXED; framing <= RK_FRAME_SAMPLES; framing++) {
        bytes input = write_input(framing);
        struct copier copier = open_copier(framing, 0);
        copier = restored(snapshot_after(&copier, 70), framing, 0);
        copier = restored(snapshot_after(&copier, 90), framing, 0);
        finish_copier(&copier);
        expect_file("out", input.data, input.length);
    }
}

TEST_IN_FOLDER(resume, an_appending_sink_keeps_what_came_before_it)
{
    bytes input = write_input(RK_FRAME_FIXED);
    write_file("out", (bytes){ "title", 5 });
    struct copier copier = open_copier(RK_FRAME_FIXED, RK_SINK_APPEND);
    copier = restored(snapshot_after(&copier, 70), RK_FRAME_FIXED, RK_SINK_APPEND);
    finish_copier(&copier);
    bytes output = read_all(open("out", O_RDONLY), 2 * input.length);
    expect_bytes((bytes){ output.data, 5 }, "title", 5);
    expect_bytes((bytes){ output.data + 5, output.length - 5 }, input.data, input.length);
}

TEST_IN_FOLDER(resume, a_file_that_no_longer_fits_is_refused_and_left_alone)
{
    for (int damage = 0; damage < 4; damage++) {
        const char *path = damage % 2 ? "out" : "in";
        write_input(RK_FRAME_FIXED);
        struct copier copier = open_copier(RK_FRAME_FIXED, 0);
        rk_snapshot *snapshot = snapshot_after(&copier, 70);
        write_file(path, random_bytes(damage < 2 ? 3 : RECORDS * PACKET_BYTES));
        bytes output = read_all(open("out", O_RDONLY), 2 * RECORDS * PACKET_BYTES);
        copier = open_copier(RK_FRAME_FIXED, 0);
        MUST_FAIL(rk_restore(copier.line.runtime, snapshot), -ESTALE,
                  damage < 2 ? "it has 3 bytes" : "has been changed");
        cr_assert(strstr(rk_last_error(), damage % 2 ? "sink out" : "source in"));
        rk_snapshot_free(snapshot);
        MUST(rk_close(copier.line.runtime));
        expect_file("out", output.data, output.length);
    }
}

TEST_IN_FOLDER(resume, a_new_file_can_take_the_rest)
{
    bytes input = write_input(RK_FRAME_FIXED);
    rk_receiver *receiver;
    rk_position written = { .size = sizeof written };
    struct copier copier = open_copier(RK_FRAME_FIXED, 0);
    rk_snapshot *snapshot = snapshot_after(&copier, 70);
    MUST_CALL(unlink("out"));
    copier = open_copier(RK_FRAME_FIXED, RK_STREAM_NO_RESUME);
    MUST(rk_restore(copier.line.runtime, snapshot));
    MUST(rk_sink_receiver(copier.sink, &receiver));
    MUST(rk_snapshot_received(snapshot, receiver, &written));
    rk_snapshot_free(snapshot);
    finish_copier(&copier);
    size_t before = written.messages * PACKET_BYTES;
    expect_file("out", input.data + before, input.length - before);
}

static void expect_to_resume_from_here(const struct copier *copier, rk_framing framing, bytes input)
{
    rk_snapshot *snapshot;
    MUST(rk_snapshot_take(copier->line.runtime, &snapshot));
    MUST(rk_close(copier->line.runtime));
    struct copier successor = restored(snapshot, framing, 0);
    finish_copier(&successor);
    expect_file("out", input.data, input.length);
}

TEST_IN_FOLDER(resume, from_a_snapshot_taken_after_an_interrupt)
{
    bytes input = write_input(RK_FRAME_PREFIXED);
    struct copier copier = open_copier(RK_FRAME_PREFIXED, 0);
    MUST(rk_start(copier.line.runtime));
    let_through(&copier, 70);
    rk_interrupt(copier.line.runtime);
    WAIT_UNTIL(rk_source_wait(copier.source, 0) == -ECANCELED &&
               strstr(rk_last_error(), "source in"));
    WAIT_UNTIL(rk_sink_wait(copier.sink, 0) == -ECANCELED && strstr(rk_last_error(), "sink out"));
    expect_to_resume_from_here(&copier, RK_FRAME_PREFIXED, input);
}

TEST_IN_FOLDER(resume, from_a_snapshot_taken_at_the_end)
{
    bytes input = write_input(RK_FRAME_SAMPLES);
    struct copier copier = open_copier(RK_FRAME_SAMPLES, 0);
    MUST(rk_start(copier.line.runtime));
    let_through(&copier, RECORDS + 1);
    MUST(rk_streams_wait(copier.line.runtime, PATIENCE));
    expect_to_resume_from_here(&copier, RK_FRAME_SAMPLES, input);
}

/* The stored one is of three plain handles that had passed five messages. */
TEST_IN_FOLDER(resume, from_format_1_by_counting_records)
{
    rk_snapshot *snapshot;
    MUST(rk_snapshot_load(FIXTURES "/copier-v1.snapshot", &snapshot));
    for (rk_framing framing = RK_FRAME_FIXED; framing <= RK_FRAME_SAMPLES; framing++) {
        bytes input = write_input(framing);
        size_t covered = 0; /* the sink's file then has the input without that much of its start */
        for (int left = 5; left; left--)
            covered +=
                framing == RK_FRAME_PREFIXED ? 4 + (size_t)input.data[covered + 3] : PACKET_BYTES;
        struct copier copier = open_copier(framing, RK_STREAM_NO_RESUME);
        if (framing == RK_FRAME_SAMPLES) {
            MUST_FAIL(rk_restore(copier.line.runtime, snapshot), -ESTALE, "how many bytes");
            MUST(rk_close(copier.line.runtime));
            break;
        }
        MUST(rk_restore(copier.line.runtime, snapshot));
        finish_copier(&copier);
        expect_file("out", input.data + covered, input.length - covered);

        write_file("out", (bytes){ input.data, input.length / 2 });
        copier = open_copier(framing, 0);
        MUST(rk_restore(copier.line.runtime, snapshot));
        finish_copier(&copier);
        expect_file("out", input.data, input.length);
    }
    rk_snapshot_free(snapshot);
}

TEST_IN_FOLDER(resume, a_file_is_refused_in_the_place_of_what_was_none)
{
    rk_snapshot *snapshot;
    struct rig rig = open_rig(&io_actors, "echo", NULL);
    open_receiver(rig.actor, NULL);
    MUST(rk_send(rig.sender, 0, &(packet){ 0 }, sizeof(packet), PATIENCE));
    MUST(rk_snapshot_take(rig.runtime, &snapshot));
    MUST(rk_close(rig.runtime));
    write_input(RK_FRAME_FIXED);
    struct copier copier = open_copier(RK_FRAME_FIXED, 0);
    MUST_FAIL(rk_restore(copier.line.runtime, snapshot), -ESTALE, "source in cannot go on");
    rk_snapshot_free(snapshot);
    MUST(rk_close(copier.line.runtime));
}

TEST_IN_FOLDER(resume, an_appending_sink_that_had_written_nothing_cuts_no_other_file)
{
    bytes input = write_input(RK_FRAME_FIXED);
    rk_snapshot *snapshot;
    struct copier copier = open_copier(RK_FRAME_FIXED, RK_SINK_APPEND);
    MUST(rk_snapshot_take(copier.line.runtime, &snapshot));
    finish_copier(&copier);
    MUST_CALL(rename("out", "own"));
    write_file("out", (bytes){ "another's", 9 });
    copier = open_copier(RK_FRAME_FIXED, RK_SINK_APPEND);
    MUST_FAIL(rk_restore(copier.line.runtime, snapshot), -ESTALE, "not the file");
    MUST(rk_close(copier.line.runtime));
    expect_file("out", "another's", 9);

    MUST_CALL(rename("own", "out"));
    copier = restored(snapshot, RK_FRAME_FIXED, RK_SINK_APPEND);
    finish_copier(&copier);
    expect_file("out", input.data, input.length);
}

/* As a log on standard error does after 2>&1. The program has locked the file itself, too. */
TEST_IN_FOLDER(resume, other_writes_to_a_sink_s_descriptor_cost_no_output)
{
    bytes expected = random_bytes(2 * PACKET_BYTES + 3);
    rk_snapshot *snapshot = NULL;
    int fd = open("out", O_WRONLY | O_CREAT, 0600);
    MUST_CALL(flock(fd, LOCK_EX));
    for (int run = 0; run < 2; run++) {
        struct line line = { .runtime = open_runtime(&io_actors, NULL) };
        line.actor = spawn_actor(line.runtime, "echo", NULL);
        rk_sink *sink = open_sink_fd(line.actor, dup(fd), (rk_sink_opts){ 0 });
        rk_sender *sender = open_sender(line.actor, NULL);
        MUST(run ? rk_restore(line.runtime, snapshot) : 0);
        MUST(rk_start(line.runtime));
        for (size_t sent = 0; !run && sent < 2; sent++) {
            write_all(fd, expected.data + PACKET_BYTES, 3 * sent);
            MUST(rk_send(sender, 0, expected.data + sent * (PACKET_BYTES + 3), PACKET_BYTES, 0));
            WAIT_UNTIL(sink_stats(sink).messages == sent + 1);
        }
        MUST(run ? 0 : rk_snapshot_take(line.runtime, &snapshot));
        MUST(rk_close(line.runtime));
    }
    rk_snapshot_free(snapshot);
    expect_file("out", expected.data, expected.length);
}

/* Every later release must open this one. */
TEST_IN_FOLDER(resume, from_a_stored_snapshot_of_format_2)
{
    char data[RECORDS * PACKET_BYTES];
    rk_snapshot *snapshot;
    for (size_t at = 0; at < sizeof data; at++)
        data[at] = (char)(at % 251);
    write_file("in", (bytes){ data, sizeof data });
    write_file("out", (bytes){ data, sizeof data - PACKET_BYTES });
    MUST(rk_snapshot_load(FIXTURES "/copier-v2.snapshot", &snapshot));
    struct copier copier = restored(snapshot, RK_FRAME_SAMPLES, 0);
    finish_copier(&copier);
    expect_file("out", data, sizeof data);
}

TEST_IN_FOLDER(resume, no_two_writers_share_a_file)
{
    struct line line = open_line("echo"), other = open_line("echo");
    rk_sink *first = open_sink(line.actor, "out", (rk_sink_opts){ 0 }), *second;
    MUST_CALL(symlink("out", "link"));
    MUST_FAIL(rk_sink_open(line.actor, "link", NULL, &second), -EBUSY, "is writing link");
    MUST_EQUAL(
        rk_sink_open(other.actor, "out", RK_OPTS(rk_sink_opts, .flags = RK_SINK_APPEND), &second),
        -EBUSY);
    int fd = open("out", O_WRONLY);
    MUST_EQUAL(rk_sink_open_fd(other.actor, fd, NULL, &second), -EBUSY);
    MUST(rk_sink_close(first));
    MUST(rk_sink_close(open_sink_fd(other.actor, fd, (rk_sink_opts){ 0 })));
    finish_line(&line);
    finish_line(&other);
}

/* A forked child keeps a snapshot's descriptors, and with them any lock that they share. */
TEST_IN_FOLDER(resume, a_snapshot_has_no_share_in_a_sink_s_lock)
{
    struct line line = open_line("echo");
    struct stat file, other;
    rk_snapshot *snapshot;
    int sharers = 0;
    open_sink(line.actor, "out", (rk_sink_opts){ 0 });
    MUST(rk_snapshot_take(line.runtime, &snapshot));
    MUST_CALL(stat("out", &file));
    for (int fd = 0; fd < 256; fd++)
        sharers += !fstat(fd, &other) && other.st_dev == file.st_dev &&
                   other.st_ino == file.st_ino && !flock(fd, LOCK_EX | LOCK_NB);
    MUST_EQUAL(sharers, 1);
    rk_snapshot_free(snapshot);
    MUST(rk_close(line.runtime));
}
