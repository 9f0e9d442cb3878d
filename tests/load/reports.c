/* What rkctl load reports, on SIMD workers. */
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "runs.h"

TestSuite(reports, .init = prepare_runs_without_gpu, .fini = stats_folder_remove);

Test(reports, the_defaults_are_idle_gemm_on_what_there_is)
{
    json_t *report = load_report("--duration=0.01 --size=100");
    cr_expect_str_eq(text_at(report, "workload"), "gemm");
    cr_expect_str_eq(text_at(report, "load"), "idle");
    cr_expect_str_eq(text_at(report, "backend"), "simd");
    cr_expect(json_is_string(json_at(report, "fallback")));
    MUST_EQUAL(number_at(report, "threads"), rk_usable_cpus());
    MUST_EQUAL(number_at(report, "messages"), 0);
    cr_expect(json_is_null(json_at(report, "latency_ns.p50")));
    MUST_EQUAL(stats_folder_entries(), 0);

    struct outcome plain = load("--duration=0.01 --size=100 --deterministic");
    MUST_EQUAL(plain.code, 0);
    expect_holds(plain.out, "no GPU: ");
    expect_holds(plain.out, "idle sends nothing");
    expect_holds(plain.out, "checksum ");
}

Test(reports, flags_win_over_the_config_file_wherever_they_stand)
{
    struct path config = save("a.ini", "workload = reduction\nsize = 50\nthreads = 3\n"
                                       "load = light\ndeterministic = on\n");
    json_t *report =
        load_report("--size=70 --config=%s --deterministic=off --duration=0.01", config.text);
    cr_expect_str_eq(text_at(report, "workload"), "reduction");
    cr_expect_str_eq(text_at(report, "load"), "light");
    MUST_EQUAL(number_at(report, "threads"), 3);
    MUST_EQUAL(number_at(report, "size"), 70);
    cr_expect(json_is_false(json_at(report, "deterministic")));
}

/* A busy machine changes the capacity from run to run, and how much of it is answered in time. */
Test(reports, medium_is_half_of_the_capacity_and_stress_all_of_it)
{
    static const char *const levels[] = { "medium", "stress" };
    for (int halves = 1; halves <= 2; halves++) {
        json_t *report =
            load_report("--load=%s --size=4096 --threads=1 --duration=0.1", levels[halves - 1]);
        double messages = number_at(report, "messages"), seconds = number_at(report, "seconds");
        double due = messages + number_at(report, "unanswered");
        cr_expect_float_eq(due, number_at(report, "capacity") * 0.1 * halves / 2, 1.01);
        cr_expect(messages > 0 && seconds >= 0.1);
        MUST_EQUAL(number_at(report, "latency_ns.samples"), due);
        cr_expect_float_eq(number_at(report, "rate") * seconds / messages, 1, 1e-6);
        cr_expect_float_eq(number_at(report, "gflops") * 1e9 * seconds / messages, 2 * 64 * 64 * 64,
                           1);
    }
}

Test(reports, all_takes_every_workload_in_turn)
{
    static const char *const names[] = { "gemm",      "conv2d",      "attention",
                                         "bandwidth", "elementwise", "reduction" };
    json_t *report = load_report("--workload=all --load=light --size=333 --duration=0.06");
    cr_expect_str_eq(text_at(report, "workload"), "all");
    MUST_EQUAL(json_array_size(json_at(report, "parts")), COUNT_OF(names));
    double messages = 0, seconds = 0;
    for (size_t at = 0; at < COUNT_OF(names); at++) {
        json_t *part = json_array_get(json_at(report, "parts"), at);
        cr_expect_str_eq(text_at(part, "workload"), names[at]);
        cr_expect(number_at(part, "messages") > 0 && number_at(part, "capacity") > 0);
        messages += number_at(part, "messages");
        seconds += number_at(part, "seconds");
    }
    MUST_EQUAL(number_at(report, "messages"), messages);
    cr_expect_float_eq(number_at(report, "seconds"), seconds, 1e-6);
}

static struct path checksum_of(const char *options)
{
    struct path checksum;
    json_t *report = load_report("--duration=0.001 --size=1001 %s", options);
    cr_assert(json_is_string(json_at(report, "checksum")));
    snprintf(checksum.text, sizeof checksum.text, "%s", text_at(report, "checksum"));
    return checksum;
}

Test(reports, a_deterministic_checksum_depends_on_the_work_alone)
{
    struct path all = checksum_of("--deterministic --workload=all --threads=1");
    struct path again =
        checksum_of("--deterministic --workload=all --threads=5 --load=heavy --duration=0.03");
    cr_expect_str_eq(all.text, again.text);
    struct path gemm = checksum_of("--deterministic");
    struct path larger = checksum_of("--deterministic --size=1024");
    cr_expect_str_neq(gemm.text, all.text);
    cr_expect_str_neq(gemm.text, larger.text);
    struct path random = checksum_of(""), other = checksum_of("");
    cr_expect_str_neq(random.text, other.text);
}

struct job {
    pid_t pid;
    int output;
};

/* The size is small, so that even a sanitizer's build sends many messages. */
static struct job start_job(const char *duration)
{
    struct path program = beside_tests("../bin/rkctl");
    struct job job = { .output = memfd_create("report", MFD_CLOEXEC) };
    job.pid = fork_child();
    if (job.pid == 0) {
        if (dup2(job.output, STDOUT_FILENO) >= 0)
            execl(program.text, program.text, "load", "--json", "--workload=bandwidth",
                  "--size=4096", "--threads=1", "--load=light", duration, (char *)NULL);
        _exit(127);
    }
    return job;
}

static json_t *report_of(struct job job, int status)
{
    cr_assert(WIFEXITED(status) && WEXITSTATUS(status) == 0, "status %d", status);
    MUST(lseek(job.output, 0, SEEK_SET));
    json_t *report = json_loadfd(job.output, 0, NULL);
    close(job.output);
    expect_promised_keys(report);
    MUST_EQUAL(stats_folder_entries(), 0);
    return report;
}

/* It is stopped for most of its run, and so are most due times, but hardly any sends. */
Test(reports, a_stopped_process_shows_in_the_latency)
{
    struct job job = start_job("--duration=0.5");
    int status;
    do {
        MUST(kill(job.pid, SIGCONT));
        sleep_ns(40 * MILLISECOND);
        MUST(kill(job.pid, SIGSTOP));
        MUST_EQUAL(waitpid(job.pid, &status, WUNTRACED), job.pid);
        sleep_ns(200 * MILLISECOND);
    } while (WIFSTOPPED(status));
    json_t *report = report_of(job, status);
    cr_expect_geq(number_at(report, "latency_ns.max"), 150e6);
    cr_expect_geq(number_at(report, "latency_ns.p90"), 100e6);
    json_decref(report);
}

/* Later and later, so that it meets the start, the measuring and at last the load. */
Test(reports, ctrl_c_gives_the_report_at_any_moment)
{
    double messages = 0;
    for (int64_t delay_ns = 0; messages == 0; delay_ns = 4 * delay_ns + 200 * MILLISECOND) {
        cr_assert_lt(delay_ns, PATIENCE);
        struct job job = start_job(NULL);
        WAIT_UNTIL(stats_folder_entries() > 0);
        sleep_ns(delay_ns);
        int status;
        MUST(kill(job.pid, SIGINT));
        MUST_EQUAL(waitpid(job.pid, &status, 0), job.pid);
        json_t *report = report_of(job, status);
        cr_expect(json_is_true(json_at(report, "interrupted")));
        messages = number_at(report, "messages");
        json_decref(report);
    }
}
