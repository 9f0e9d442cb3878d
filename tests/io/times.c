/* Sources with event time: which records are late, and when a source holds the clock. */
#include <endian.h>
#include <semaphore.h>

#include "io/kit.h"

enum { RECORDS = 400, LATENESS = 20, STEP = 7 };

/* A record that is a packet. */
typedef struct dated {
    uint64_t key, time, unused;
} dated;

static const rk_source_opts timed = { .time_offset = offsetof(dated, time),
                                      .time_size = sizeof(uint64_t),
                                      .lateness_ns = LATENESS,
                                      .watermark_step_ns = STEP };

struct script {
    dated records[RECORDS];
    verdict verdicts[RECORDS];
};

static struct script make_script(void)
{
    struct script script = { 0 };
    int64_t newest = 0;
    size_t late = 0;
    for (size_t at = 0; at < RECORDS; at++) {
        const int64_t time = 100 + 3 * (int64_t)at - (int64_t)pick_below(3 * LATENESS);
        const bool is_late = time < (newest - LATENESS) / STEP * STEP;
        script.records[at].time = (uint64_t)time;
        script.verdicts[at] = (verdict){ time, is_late ? LATE : ON_TIME };
        newest = time > newest ? time : newest;
        late += is_late;
    }
    cr_assert(late > RECORDS / 10 && late < RECORDS * 9 / 10);
    return script;
}

static void expect_verdicts(rk_receiver *receiver, const verdict *expected, size_t count)
{
    for (size_t at = 0; at < count; at++) {
        verdict got;
        receive(receiver, &got, sizeof got);
        MUST_EQUAL(got.time, expected[at].time);
        MUST_EQUAL(got.kind, expected[at].kind);
    }
}

static void write_records(const dated *records, size_t count)
{
    write_file("in", (bytes){ (char *)records, count * sizeof *records });
}

TEST_BOTH_WAYS(times, a_file_has_the_same_late_records_with_any_ring)
{
    const struct script script = make_script();
    write_records(script.records, RECORDS);
    for (int is_short = 0; is_short < 2; is_short++) {
        struct line line = open_line("judge");
        rk_receiver *receiver = open_receiver(line.actor, NULL);
        rk_source_opts opts = timed;
        opts.sender = is_short ? &short_sender : NULL;
        rk_source *source = open_source(line.actor, "in", opts);
        expect_verdicts(receiver, script.verdicts, RECORDS);
        MUST(rk_source_wait(source, PATIENCE));
        MUST_EQUAL(source_stats(source).bytes, sizeof script.records);
        finish_line(&line);
    }
}

enum way { PIPE, DATAGRAMS, LISTENER, RECONNECTING, WAYS };

/* Opens a source, and returns the descriptor that feeds it. */
static int open_way(rk_actor *actor, enum way way, rk_source_opts opts)
{
    uint32_t port;
    int fds[2];
    if (way == PIPE) {
        MUST_CALL(pipe(fds));
        open_source_fd(actor, fds[0], opts);
        return fds[1];
    }
    if (way == RECONNECTING) {
        const int listener = bound_socket(SOCK_STREAM, &port);
        opts.flags |= RK_SOURCE_RECONNECT;
        open_source(actor, loopback("tcp", port), opts);
        return accept(listener, NULL, NULL);
    }
    opts.flags |= way == LISTENER ? RK_SOURCE_KEEP_LISTENING : 0;
    rk_source *source =
        open_source(actor, loopback(way == LISTENER ? "tcp-listen" : "udp", 0), opts);
    return connected_socket(way == LISTENER ? SOCK_STREAM : SOCK_DGRAM, source_stats(source).port);
}

TEST_BOTH_WAYS(times, pipes_and_sockets_have_them_too_however_they_are_cut)
{
    const struct script script = make_script();
    for (enum way way = 0; way < WAYS; way++) {
        struct line line = open_line("judge");
        rk_receiver *receiver = open_receiver(line.actor, NULL);
        const int fd = open_way(line.actor, way, timed);
        for (size_t at = 0, count; at < RECORDS; at += count) {
            count = 1 + pick_below(RECORDS - at < 30 ? RECORDS - at : 30);
            const size_t piece = way == DATAGRAMS ? 1 : count;
            for (size_t sent = 0; sent < count; sent += piece)
                write_all(fd, script.records + at + sent, piece * sizeof(dated));
            expect_verdicts(receiver, script.verdicts + at, count);
        }
        MUST(rk_close(line.runtime));
        MUST_CALL(close(fd));
    }
}

static void await_clock(rk_receiver *receiver, int64_t time)
{
    verdict got = { 0 };
    while (got.time < time)
        receive(receiver, &got, sizeof got);
    MUST_EQUAL(got.time, time);
}

TEST_BOTH_WAYS(times, a_silent_source_lets_the_clock_go_on)
{
    rk_source_opts opts = timed;
    opts.idle_ns = 5 * MILLISECOND;
    for (enum way way = 0; way < WAYS; way++) {
        struct line line = open_line("clock_face");
        rk_receiver *receiver = open_receiver(line.actor, NULL);
        const int fd = open_way(line.actor, way, opts);
        rk_sender *other = open_sender(line.actor, &(rk_sender_opts){ .flags = RK_EVENT_TIME });
        for (int64_t time = 1000; time <= 2000; time += 1000) {
            const uint64_t handled = actor_stats(line.actor).block.messages_processed;
            write_all(fd, &(dated){ .time = 100 }, sizeof(dated));
            WAIT_UNTIL(actor_stats(line.actor).block.messages_processed > handled);
            MUST(rk_send_tick(other, time, PATIENCE));
            await_clock(receiver, time);
        }
        MUST(rk_close(line.runtime));
        MUST_CALL(close(fd));
    }
}

TEST_IN_FOLDER(times, a_source_holds_the_clock_before_its_first_record)
{
    struct line line = open_line("clock_face");
    rk_receiver *receiver = open_receiver(line.actor, NULL);
    const int fd = open_way(line.actor, PIPE, timed);
    rk_sender *other = open_sender(line.actor, &(rk_sender_opts){ .flags = RK_EVENT_TIME });
    MUST(rk_send_tick(other, 1000, PATIENCE));
    MUST(rk_sender_drain(other, PATIENCE));
    write_all(fd, &(dated){ .time = 10 * STEP + LATENESS + 1 }, sizeof(dated));
    await_clock(receiver, 10 * STEP);
    MUST(rk_close(line.runtime));
}

TEST_IN_FOLDER(times, a_field_has_a_unit_and_a_byte_order_and_may_not_overflow)
{
    const dated records[] = { { .time = 0 },
                              { .time = htobe64(5) },
                              { .time = htobe64(INT64_MAX) } };
    write_records(records, COUNT_OF(records));
    struct line line = open_line("judge");
    rk_receiver *receiver = open_receiver(line.actor, NULL);
    rk_source_opts opts = timed;
    opts.flags = RK_SOURCE_BIG_TIME;
    opts.time_unit_ns = MICROSECOND;
    rk_source *source = open_source(line.actor, "in", opts);
    expect_verdicts(receiver, (const verdict[]){ { 1, ON_TIME }, { 5000, ON_TIME } }, 2);
    MUST_FAIL(rk_source_wait(source, PATIENCE), -ERANGE, "does not fit 63 bits");
    MUST(rk_close(line.runtime));
}

/* Makes one early message of the whole file, once the semaphore lets it. */
static int decode_when_allowed(void *allowed, rk_decoding *record)
{
    while (sem_wait(allowed) && errno == EINTR)
        continue;
    memset(record->message, 0, sizeof(dated));
    record->used = record->length;
    record->time = 1;
    return 1;
}

TEST_BOTH_WAYS(times, a_file_that_is_ahead_waits_for_another_and_can_be_stopped_meanwhile)
{
    enum { LEAD = 1 << 16, MANY = 2 * LEAD };
    static dated records[MANY];
    for (size_t at = 0; at < MANY; at++)
        records[at].time = 1000 + at;
    write_records(records, MANY);
    write_file("behind", random_bytes(1));
    for (int is_stopped = 0; is_stopped < 2; is_stopped++) {
        sem_t allowed;
        MUST_CALL(sem_init(&allowed, 0, 0));
        struct line line = open_line_with(&io_actors, "judge", NULL,
                                          &(rk_actor_opts){ .backend = RK_BACKEND_SIMD });
        open_sink(line.actor, "/dev/null", (rk_sink_opts){ 0 });
        open_source(line.actor, "behind",
                    (rk_source_opts){ .decode = decode_when_allowed,
                                      .context = &allowed,
                                      .flags = RK_SOURCE_DECODES_TIME });
        rk_source *ahead = open_source(line.actor, "in", timed);
        WAIT_UNTIL(source_stats(ahead).messages >= LEAD);
        cr_assert(rk_source_wait(ahead, 100 * MILLISECOND) == -ETIMEDOUT);
        if (is_stopped) {
            rk_source_stop(ahead);
            MUST(rk_source_wait(ahead, PATIENCE));
        }
        cr_expect(source_stats(ahead).messages < LEAD + LEAD / 4);
        MUST_CALL(sem_post(&allowed));
        MUST(rk_source_wait(ahead, PATIENCE));
        cr_expect(is_stopped || source_stats(ahead).messages == MANY);
        finish_line(&line);
    }
}

static void run_with_folder(int64_t lateness_ns, uint32_t flags, const verdict *expected)
{
    struct line line = { open_runtime(&io_actors, &(rk_runtime_opts){ .snapshot_dir = "state" }) };
    line.actor = spawn_actor(line.runtime, "judge", NULL);
    rk_receiver *receiver = open_receiver(line.actor, NULL);
    rk_source_opts opts = timed;
    opts.flags = flags;
    opts.lateness_ns = lateness_ns;
    open_source(line.actor, "in", opts);
    MUST(rk_start(line.runtime));
    expect_verdicts(receiver, expected, 1);
    finish_line(&line);
}

/* With less lateness than before, only the newest time can tell that the second record is late. */
static void go_on_from_newest_time(const dated *then, size_t count)
{
    write_records(&(dated){ .time = 1000 }, 1);
    run_with_folder(500, RK_SOURCE_NO_END, &(verdict){ 1000, ON_TIME });
    write_records(then, count);
    run_with_folder(LATENESS, 0, &(verdict){ 900, LATE });
}

TEST_IN_FOLDER(times, a_restart_knows_the_newest_time)
{
    go_on_from_newest_time((const dated[]){ { .time = 1000 }, { .time = 900 } }, 2);
}

TEST_IN_FOLDER(times, so_does_the_next_file)
{
    go_on_from_newest_time(&(dated){ .time = 900 }, 1);
}
