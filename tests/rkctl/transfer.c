/* rkctl send and recv on pipes and files, and how rkctl status lists them. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "launch.h"
#include "program.h"
#include "support/support.h"

extern const rk_module transfer_actors;

enum { PIPE = -1, MANY = 100000, NARROW_PIPE = 4096 };

static void set_up(void)
{
    stats_folder_make();
    MUST(setenv("RK_BACKEND", "simd", 1));
}

TestSuite(transfer, .init = set_up, .fini = stats_folder_remove);

/* An rkctl that runs beside the test. */
struct job {
    pid_t pid;
    int pipe; /* the test's end, if it asked for one */
    int errors_fd;
    char errors[1024];
};

/* `fd` becomes the input of send or the output of recv, and is closed here. */
static struct job start_job(int fd, const char *const *words)
{
    const int stream = strcmp(words[1], "send") == 0 ? STDIN_FILENO : STDOUT_FILENO;
    struct path program = beside_tests("../bin/rkctl");
    struct job job = { .pipe = -1, .errors_fd = memfd_create("errors", MFD_CLOEXEC) };
    if (fd == PIPE) {
        int ends[2];
        MUST(pipe2(ends, O_CLOEXEC));
        fd = ends[stream];
        job.pipe = ends[!stream];
    }
    if ((job.pid = fork_child()) == 0) {
        signal(SIGINT, SIG_DFL);
        signal(SIGPIPE, SIG_DFL);
        if (dup2(fd, stream) >= 0 && dup2(job.errors_fd, STDERR_FILENO) >= 0)
            execv(program.text, (char **)words);
        _exit(127);
    }
    close(fd);
    return job;
}
#define start(fd, ...) start_job(fd, (const char *[]){ "rkctl", __VA_ARGS__, NULL })

/* `ending` is an exit code, or minus a signal. Without `words` it must have said nothing. */
static void expect_end(struct job *job, int ending, const char *words)
{
    int status;
    WAIT_UNTIL(waitpid(job->pid, &status, WNOHANG) == job->pid);
    cr_assert_geq(pread(job->errors_fd, job->errors, sizeof job->errors - 1, 0), 0);
    int got = WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
    cr_expect_eq(got, ending, "it ended with %d: %s", got, job->errors);
    if (words)
        expect_holds(job->errors, words);
    else
        cr_expect_str_empty(job->errors);
}

static void expect_job(struct job job, int ending, const char *words)
{
    expect_end(&job, ending, words);
}

static int file_of(const void *bytes, size_t length)
{
    int fd = memfd_create("records", MFD_CLOEXEC);
    MUST_EQUAL(pwrite(fd, bytes, length, 0), length);
    return fd;
}

/* Returns how many bytes came before the pipe's end. */
static size_t take(const struct job *job, void *bytes, size_t length)
{
    size_t done = 0;
    for (ssize_t got = 1; got && done < length; done += (size_t)got) {
        MUST_EQUAL(poll(&(struct pollfd){ job->pipe, POLLIN, 0 }, 1, PATIENCE / MILLISECOND), 1);
        got = read(job->pipe, (char *)bytes + done, length - done);
        cr_assert_geq(got, 0);
    }
    return done;
}

static void expect_record(const struct job *job, uint64_t wanted)
{
    uint64_t record;
    MUST_EQUAL(take(job, &record, sizeof record), sizeof record);
    MUST_EQUAL(record, wanted);
}

static void give_record(const struct job *job, uint64_t record)
{
    MUST_EQUAL(write(job->pipe, &record, sizeof record), sizeof record);
}

static void send_number(const struct rig *rig, uint64_t key, uint64_t number)
{
    MUST(rk_send(rig->sender, key, &number, sizeof number, PATIENCE));
}

/* The runtime is "pipe" and the actor "a". It has a sender of the test's own, and no receiver. */
static struct rig open_pipe(const char *type, rk_actor_opts opts)
{
    struct rig rig = { open_runtime(&transfer_actors, &(rk_runtime_opts){ .name = "pipe" }) };
    opts.name = "a";
    rig.actor = spawn_actor(rig.runtime, type, &opts);
    rig.sender = open_sender(rig.actor, NULL);
    MUST(rk_start(rig.runtime));
    return rig;
}

static struct rig open_adder(void)
{
    return open_pipe("add_key", (rk_actor_opts){ 0 });
}

/* The runtime publishes ten times a second, so there is no use in asking without a pause. */
static bool has_attached(size_t processes)
{
    sleep_ns(25 * MILLISECOND);
    json_t *shown = rkctl("status", "pipe", "--json").json;
    return json_array_size(json_at(shown, "runtimes.0.attached")) == processes;
}

static void await_attached(size_t processes)
{
    WAIT_UNTIL(has_attached(processes));
}

/* Whether an event tells of that process. The test fails if one tells of another client. */
static bool has_only_death_of(pid_t pid)
{
    char words[32];
    bool is_told = false;
    snprintf(words, sizeof words, "process %d", pid);
    sleep_ns(25 * MILLISECOND);
    json_t *events = json_at(rkctl("status", "pipe", "--json").json, "runtimes.0.events");
    for (size_t at = 0; at < json_array_size(events); at++) {
        json_t *event = json_array_get(events, at);
        if (strcmp(text_at(event, "kind"), rk_event_kind_name(RK_EVENT_CLIENT)) != 0)
            continue;
        cr_assert(strstr(text_at(event, "text"), words), "%s", text_at(event, "text"));
        is_told = true;
    }
    return is_told;
}

/* Once the runtime has noticed a later death, it has also seen how the earlier clients ended. */
static void close_without_deaths(const struct rig *rig)
{
    await_attached(0);
    spawn_actor(rig->runtime, "add_key", &(rk_actor_opts){ .name = "last" });
    struct job victim = start(PIPE, "recv", "pipe", "last");
    expect_job(start(file_of(&(uint64_t){ 1 }, 8), "send", "pipe", "last"), 0, NULL);
    expect_record(&victim, 1);
    kill_child(victim.pid);
    WAIT_UNTIL(has_only_death_of(victim.pid));
    MUST(rk_close(rig->runtime));
}

Test(transfer, a_file_goes_through_an_actor_with_its_key_and_in_order)
{
    static uint64_t numbers[MANY];
    for (uint64_t at = 0; at < MANY; at++)
        numbers[at] = at;
    struct rig rig = open_adder();
    struct job reader = start(PIPE, "recv", "pipe", "a");
    await_attached(1);
    struct job writer = start(file_of(numbers, sizeof numbers), "send", "pipe", "a", "--key",
                              "18446744073709551615");
    MUST_EQUAL(take(&reader, numbers, sizeof numbers), sizeof numbers);
    for (uint64_t at = 0; at < MANY; at++)
        MUST_EQUAL(numbers[at], at - 1);
    expect_end(&writer, 0, NULL);
    MUST(rk_sender_close(rig.sender));
    expect_end(&reader, 0, NULL);
    MUST_EQUAL(take(&reader, numbers, 1), 0);
    close_without_deaths(&rig);
}

Test(transfer, no_record_is_held_back_and_status_lists_both_processes)
{
    struct rig rig = open_adder();
    struct job reader = start(PIPE, "recv", "pipe", "a"), writer = start(PIPE, "send", "pipe", "a");
    await_attached(2);
    const uint64_t records[] = { 11, 12 };
    MUST_EQUAL(write(writer.pipe, records, 11), 11);
    expect_record(&reader, 11);
    MUST_EQUAL(write(writer.pipe, (const char *)records + 11, 5), 5);
    expect_record(&reader, 12);

    json_t *runtime = json_at(rkctl("status", "pipe", "--json").json, "runtimes.0");
    for (size_t at = 0; at < 2; at++) {
        json_t *process = json_array_get(json_at(runtime, "attached"), at);
        json_int_t pid = json_integer_value(json_at(process, "pid"));
        cr_expect(pid == reader.pid || pid == writer.pid);
        cr_expect_str_eq(text_at(process, "handles.0.kind"),
                         pid == writer.pid ? "sender" : "receiver");
        cr_expect_str_eq(text_at(process, "handles.0.actor"), "a");
        json_t *link =
            json_array_get(json_at(runtime, "links"),
                           (size_t)json_integer_value(json_at(process, "handles.0.link")));
        cr_expect_eq(json_integer_value(json_at(link, "pid")), pid);
        cr_expect_str_eq(text_at(link, "name"), text_at(process, "handles.0.name"));
    }
    char row[64];
    snprintf(row, sizeof row, " %d  sender-2 ", writer.pid);
    const char *table = rkctl("status").out;
    expect_holds(table, row);

    MUST(kill(reader.pid, SIGINT) || kill(writer.pid, SIGTERM));
    expect_end(&reader, -SIGINT, NULL);
    expect_end(&writer, -SIGTERM, NULL);
    close_without_deaths(&rig);
}

Test(transfer, send_succeeds_only_once_the_actor_has_taken_everything)
{
    struct rig rig = open_adder();
    MUST(rk_pause(rig.actor));
    struct job writer = start(file_of(&(uint64_t){ 1 }, 8), "send", "pipe", "a");
    WAIT_UNTIL(actor_stats(rig.actor).block.input_queue_depth == 1);
    sleep_ns(250 * MILLISECOND);
    MUST_EQUAL(waitpid(writer.pid, NULL, WNOHANG), 0);
    MUST(rk_resume(rig.actor));
    expect_end(&writer, 0, NULL);

    MUST(rk_pause(rig.actor));
    writer = start(file_of(&(uint64_t){ 1 }, 8), "send", "pipe", "a");
    WAIT_UNTIL(actor_stats(rig.actor).block.input_queue_depth == 1);
    MUST(rk_stop(rig.actor));
    expect_end(&writer, 1, "stopped");
    MUST(rk_close(rig.runtime));
}

Test(transfer, input_that_ends_inside_a_record_fails_after_the_whole_ones)
{
    struct rig rig = open_adder();
    expect_job(start(file_of((uint64_t[3]){ 0 }, 19), "send", "pipe", "a"), 1,
               "has 3 of the 8 bytes of type 'uint64_t'; whole records sent: 2");
    expect_job(start(file_of("", 0), "send", "pipe", "a"), 0, NULL);
    expect_job(start(open("/", O_RDONLY | O_CLOEXEC), "send", "pipe", "a"), 1, "Is a directory");
    MUST(rk_drain(rig.actor, PATIENCE));
    MUST_EQUAL(actor_stats(rig.actor).block.messages_processed, 2);
    close_without_deaths(&rig);
}

Test(transfer, other_ports_have_their_own_types_and_short_messages_are_padded)
{
    struct rig rig = open_adder();
    struct job reader = start(PIPE, "recv", "pipe", "a", "--port", "1", "--count", "2");
    await_attached(1);
    expect_job(start(file_of("abcdefghijkl", 12), "send", "pipe", "a", "--port", "1"), 0, NULL);
    char got[12];
    MUST_EQUAL(take(&reader, got, sizeof got), 8);
    cr_expect_arr_eq(got, "a\0\0\0e\0\0\0", 8);
    expect_end(&reader, 0, NULL);
    close_without_deaths(&rig);
}

Test(transfer, a_refusal_is_reported_and_a_stream_that_ends_before_the_count_fails)
{
    struct rig rig =
        open_pipe("add_key", (rk_actor_opts){ .keys = 1, .on_error = RK_ERROR_IGNORE });
    struct job reader = start(PIPE, "recv", "pipe", "a", "--count", "3");
    await_attached(1);
    send_number(&rig, 0, 5);
    send_number(&rig, 77, 6);
    send_number(&rig, 0, 7);
    MUST(rk_sender_close(rig.sender));
    expect_record(&reader, 5);
    expect_record(&reader, 7);
    expect_end(&reader, 1, "the stream ended after 2 of 3 records");
    expect_holds(reader.errors, "new key 77");
    MUST(rk_close(rig.runtime));
}

Test(transfer, recv_ends_cleanly_with_its_reader_at_a_full_disk_and_while_it_is_blocked)
{
    struct rig rig = open_adder();
    struct job quiet = start(PIPE, "recv", "pipe", "a"), blocked = start(PIPE, "recv", "pipe", "a");
    struct job full = start(open("/dev/full", O_WRONLY | O_CLOEXEC), "recv", "pipe", "a");
    int room = fcntl(blocked.pipe, F_SETPIPE_SZ, NARROW_PIPE);
    cr_assert_gt(room, 0);
    await_attached(3);
    close(quiet.pipe);
    expect_end(&quiet, -SIGPIPE, NULL);
    for (int count = room / 8 + 1; count > 0; count--)
        send_number(&rig, 0, 0);
    expect_end(&full, 1, "cannot write the output: No space left on device");
    WAIT_UNTIL(poll(&(struct pollfd){ blocked.pipe, POLLIN, 0 }, 1, 0) == 1);
    MUST(kill(blocked.pid, SIGINT));
    expect_end(&blocked, -SIGINT, NULL);
    close_without_deaths(&rig);
}

Test(transfer, both_report_a_dead_runtime)
{
    struct subject subject = launch_running("pipe");
    struct job reader = start(PIPE, "recv", "pipe", "picky");
    struct job writer = start(PIPE, "send", "pipe", "picky");
    await_attached(2);
    kill_child(subject.pid);
    expect_end(&reader, 1, "the runtime 'pipe' is dead");
    give_record(&writer, 1); /* and its input stays open */
    expect_end(&writer, 1, "the runtime 'pipe' is dead");
    expect_job(start(PIPE, "recv", "pipe", "picky"), 1, "dead");
    fclose(subject.input);
    fclose(subject.output);
}

Test(transfer, a_record_of_rk_none_is_one_byte)
{
    struct rig rig = open_pipe("signal_only", (rk_actor_opts){ 0 });
    struct job reader = start(PIPE, "recv", "pipe", "a", "--count", "2");
    await_attached(1);
    expect_job(start(file_of("xy", 2), "send", "pipe", "a"), 0, NULL);
    MUST_EQUAL(take(&reader, (char[3]){ 0 }, 3), 2);
    expect_end(&reader, 0, NULL);
    MUST(rk_close(rig.runtime));
}

Test(transfer, misuse_exits_2_and_an_unknown_name_3)
{
    struct rig rig = open_adder();
    const char *const numbers[] = { "", "-1", "+1", " 1", "1x", "1.5", "18446744073709551616" };
    for (size_t at = 0; at < COUNT_OF(numbers); at++) {
        expect_job(start(PIPE, "send", "pipe", "a", "--key", numbers[at]), 2, "the key is");
        expect_job(start(PIPE, "recv", "pipe", "a", "--count", numbers[at]), 2, "the count is");
    }
    expect_job(start(PIPE, "recv", "pipe", "a", "--count", "0"), 2, "the count is");
    expect_job(start(PIPE, "recv", "pipe", "a", "--port", "4294967296"), 2, "the port is");
    expect_job(start(PIPE, "recv", "pipe", "a", "--port", "3"), 2, "port");
    expect_job(start(PIPE, "recv", "pipe", "a", "--key", "1"), 2, "bad option '--key'");
    expect_job(start(PIPE, "send", "pipe"), 2, "an argument is missing");
    expect_job(start(PIPE, "send", "pipe", "b"), 3, "no actor named 'b'");
    expect_job(start(PIPE, "recv", "other", "a"), 3, "no runtime named 'other'");

    int terminal = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    MUST(terminal < 0 || unlockpt(terminal));
    expect_job(start(open(ptsname(terminal), O_WRONLY | O_NOCTTY | O_CLOEXEC), "recv", "pipe", "a"),
               2, "the output is a terminal");
    MUST(rk_close(rig.runtime));
}
