/* `rkctl doctor` on this machine, and on a simulated GPU that is sound or has been made faulty. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "findings.h"

static void set(const char *name, const char *value)
{
    cr_assert(value && setenv(name, value, 1) == 0);
}

static void prepare(void)
{
    stats_folder_make();
    set("TMPDIR", getenv("RK_STATS_DIR"));
    cr_assert_eq(unsetenv("RK_BACKEND"), 0);
}

TestSuite(doctor, .init = prepare, .fini = stats_folder_remove);

static void use_simulator(void)
{
    if (access(beside_tests("../gpusim/libcuda.so.1").text, R_OK) != 0)
        cr_skip_test("this build has no simulated GPU, which needs nvcc");
    set("LD_LIBRARY_PATH", beside_tests("../gpusim").text);
}

Test(doctor, misuse_exits_2_and_faults_need_their_option)
{
    cr_expect_eq(rkctl("doctor", "--ful1").code, 2);
    cr_expect_eq(rkctl("doctor", "extra").code, 2);
    cr_expect_eq(rkctl("doctor", "--device", "-1").code, 2);
    cr_expect_eq(rkctl("doctor", "--only", "cal").code, 2);
    struct outcome run = rkctl("doctor", "--full", "--only", "fault/trap");
    cr_expect_eq(run.code, 2);
    expect_holds(run.errors, "--faults");
}

Test(doctor, without_a_gpu_it_warns_says_what_it_skipped_and_leaves_nothing_behind)
{
    set("CUDA_VISIBLE_DEVICES", "");
    struct outcome run = rkctl("doctor", "--json", "--full");
    cr_expect_eq(run.code, 0, "%s", run.out);
    cr_expect_str_eq(text_at(run.json, "verdict"), "warning");
    expect_finding(run, "driver", "warning", "SIMD workers", NULL);
    cr_expect(json_is_string(json_at(finding(run, "driver"), "remedy")));
    expect_finding(run, "traffic/simd", "ok", "all right", NULL);
    expect_finding(run, "round-trip", "skipped", "no GPU", NULL);
    expect_holds(text_at(finding(run, "cpu"), "summary"),
                 json_string_value(fact(run, "cpu", "isa")));
    cr_expect(json_is_boolean(fact(run, "numa", "allowed")));
    cr_expect(json_is_boolean(fact(run, "io_uring", "available")));
    cr_expect_eq(stats_folder_entries(), 0);
}

Test(doctor, no_gpu_is_a_problem_where_cuda_is_demanded)
{
    set("CUDA_VISIBLE_DEVICES", "");
    set("RK_BACKEND", "cuda");
    struct outcome run = rkctl("doctor");
    cr_expect_eq(run.code, 1);
    expect_holds(run.out, "problem  driver");
    expect_holds(run.out, "Remedy: ");
}

Test(doctor, bad_settings_are_problems_with_remedies)
{
    set("RK_STATS_DIR", stats_path("absent").text);
    set("RK_BACKEND", "gpu\x1b");
    struct outcome run =
        rkctl("doctor", "--json", "--only", "shared-memory", "--only", "environment");
    cr_expect_eq(run.code, 1);
    expect_finding(run, "shared-memory", "problem", "absent", "RK_STATS_DIR");
    expect_finding(run, "environment", "problem", "RK_BACKEND=gpu", "auto, cuda, opencl or simd");
    cr_expect_null(strchr(rkctl("doctor", "--only", "environment").out, '\x1b'));
}

Test(doctor, each_gpu_is_listed_and_tried)
{
    use_simulator();
    set("GPUSIM_DEVICES", "2");
    set("GPUSIM_SMS", "6");
    struct outcome run = rkctl("doctor", "--json");
    cr_expect_eq(run.code, 0, "%s", run.out);
    expect_finding(run, "gpu", "ok", "simulated", NULL);
    expect_finding(run, "start", "ok", "usable", NULL);
    cr_expect_eq(json_integer_value(json_at(finding(run, "start"), "device")), 1);
    cr_expect_eq(json_integer_value(fact(run, "gpu", "sms")), 6);
    run = rkctl("doctor", "--json", "--device", "2", "--only", "timing");
    cr_expect_eq(run.code, 1);
    expect_finding(run, "timing", "skipped", "no such GPU", NULL);
}

Test(doctor, an_unusable_gpu_comes_with_its_reason_and_remedy)
{
    static const struct {
        const char *knob, *value, *check, *reason, *remedy;
    } cases[] = {
        { "GPUSIM_DRIVER_VERSION", "11080", "driver", "11.8", "525" },
        { "GPUSIM_FAIL", "cuInit:803", "driver", "803", "reboot" },
        { "GPUSIM_ATTRIBUTE", "75:7,76:0", "gpu", "older than sm_75", "Turing" },
        { "GPUSIM_ATTRIBUTE", "95:0", "gpu", "no cooperative launch", "another GPU" },
        { "GPUSIM_ATTRIBUTE", "20:2", "gpu", "prohibits", "nvidia-smi -c" },
        { "GPUSIM_FAIL", "cuModuleLoadData:209", "start", "not usable", "RK_BACKEND" },
        { "CUDA_LAUNCH_BLOCKING", "1", "environment", "blocks", "unset" },
    };
    use_simulator();
    for (size_t at = 0; at < sizeof cases / sizeof *cases; at++) {
        set(cases[at].knob, cases[at].value);
        expect_finding(rkctl("doctor", "--json", "--only", cases[at].check), cases[at].check,
                       "warning", cases[at].reason, cases[at].remedy);
        cr_assert_eq(unsetenv(cases[at].knob), 0);
    }
}

Test(doctor, a_sound_gpu_passes_every_check)
{
    use_simulator();
    struct outcome run = rkctl("doctor", "--json", "--full", "--faults");
    cr_assert_eq(run.code, 0, "%s", run.out);
    cr_expect(json_is_true(json_at(run.json, "simulated")));
    json_t *checks = json_at(run.json, "checks");
    for (size_t at = 0; at < json_array_size(checks); at++) {
        json_t *check = json_array_get(checks, at);
        cr_expect_str_neq(text_at(check, "verdict"), "skipped", "%s: %s", text_at(check, "name"),
                          text_at(check, "summary"));
    }
    /* What the simulator is known to do, the probes must find. */
    cr_expect(json_is_true(fact(run, "call/cuCtxSynchronize", "blocks")));
    cr_expect(json_is_true(fact(run, "call/cuMemFree", "blocks")));
    cr_expect_eq(json_integer_value(fact(run, "fault/trap", "error")), 719);
    cr_expect_eq(json_integer_value(fact(run, "fault/bad-address", "error")), 700);
    cr_expect(json_is_true(fact(run, "fault/trap", "memory_intact")));
    cr_expect(json_is_false(fact(run, "fault/trap", "new_context_works")));
    cr_expect_gt(json_integer_value(fact(run, "reused-slots", "unordered.stale_plain")), 0);
    cr_expect_eq(json_integer_value(fact(run, "round-trip", "runs.2.pollers")), 100);
    cr_expect_gt(json_integer_value(fact(run, "traffic/event-driven", "launches")), 0);
    cr_expect_eq(stats_folder_entries(), 0);
}

Test(doctor, simulated_timings_are_labelled)
{
    use_simulator();
    struct outcome run = rkctl("doctor", "--json", "--only", "timing");
    cr_expect(json_is_true(json_at(finding(run, "timing"), "simulated_timings")));
    run = rkctl("doctor", "--only", "timing");
    expect_holds(run.out, "[simulated:");
    expect_holds(run.out, "nothing above was measured on a real one");
}

Test(doctor, a_failed_handshake_names_the_call_and_skips_what_depends_on_it)
{
    use_simulator();
    set("GPUSIM_FAIL", "cuLaunchCooperativeKernel:720");
    struct outcome run = rkctl("doctor", "--json", "--full");
    cr_expect_eq(run.code, 1);
    expect_finding(run, "handshake", "problem", "cuLaunchCooperativeKernel failed", "simd");
    expect_finding(run, "hung/kill", "skipped", "handshake", NULL);
}

Test(doctor, refused_registration_is_reported_and_worked_around)
{
    use_simulator();
    set("GPUSIM_FAIL", "cuMemHostRegister:1");
    struct outcome run = rkctl("doctor", "--json", "--only", "registration", "--only", "handshake");
    expect_finding(run, "handshake", "ok", "both ways", NULL);
    expect_finding(run, "registration", "warning", "memfd: CUDA_ERROR_INVALID_VALUE", "sandbox");
}

Test(doctor, a_gpu_that_faults_or_hangs_is_a_problem)
{
    use_simulator();
    set("GPUSIM_FAULT", "ecc@500");
    struct outcome run = rkctl("doctor", "--json", "--only", "reused-slots");
    cr_expect_eq(run.code, 1);
    expect_finding(run, "reused-slots", "problem", "(214)", "dmesg");
    set("GPUSIM_FAULT", "hang@500");
    expect_finding(rkctl("doctor", "--json", "--only", "reused-slots"), "reused-slots", "problem",
                   "probe_slots", "simd");
}

Test(doctor, a_call_that_never_returns_is_named_when_its_time_is_up)
{
    /* Loading a FIFO blocks for good, as a wedged driver would. */
    char library[PATH_MAX];
    snprintf(library, sizeof library, "%s/libcuda.so.1", getenv("RK_STATS_DIR"));
    cr_assert_eq(mkfifo(library, 0600), 0);
    set("LD_LIBRARY_PATH", getenv("RK_STATS_DIR"));
    struct outcome run = rkctl("doctor", "--json", "--only", "timing");
    cr_expect_eq(run.code, 1);
    expect_finding(run, "driver", "problem", "ran out of time at loading libcuda.so.1", "simd");
    expect_finding(run, "timing", "skipped", "no GPU", NULL);
}

Test(doctor, a_driver_that_crashes_takes_only_its_check_along)
{
    use_simulator();
    set("GPUSIM_SEED", "not-a-number"); /* the simulator aborts at this */
    struct outcome run = rkctl("doctor", "--json");
    cr_expect_eq(run.code, 1);
    expect_finding(run, "driver", "problem", "GPUSIM_SEED", "simd");
    expect_finding(run, "environment", "ok", "", NULL);
}

Test(doctor, no_kernel_is_left_to_a_display_watchdog)
{
    use_simulator();
    set("GPUSIM_WATCHDOG_MS", "2500");
    struct outcome run = rkctl("doctor", "--json", "--only", "hung");
    cr_expect_eq(run.code, 0, "%s", run.out);
    expect_finding(run, "gpu", "warning", "watchdog", "display");
    expect_finding(run, "hung/destroy", "skipped", "watchdog", NULL);
    expect_finding(run, "hung/kill", "skipped", "watchdog", NULL);
}
