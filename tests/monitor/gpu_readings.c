/* Readings of GPUs, from a stand-in for NVML that answers, fails and hangs. */
#include "monitors.h"
#include "nvml_declarations.h"
#include "stand_in.h"
#include "support/paths.h"

enum { GPU_IS_LOST = 15, VERSION_MISMATCH = 18 };

/* A late sample stays valid for over a second, so on a busy machine too it shows what was read. */
static const rk_monitor_opts only_gpus = { .backend = RK_BACKEND_CUDA, .poll_ns = 5 * MILLISECOND };
static const rk_monitor_opts everything = { .poll_ns = 5 * MILLISECOND };

/* Once it is loaded, it is what the library's name stands for. */
static struct stand_in *load(const char *path)
{
    void *library = dlopen(beside_tests(path).text, RTLD_NOW);
    cr_assert_not_null(library, "%s", dlerror());
    return dlsym(library, "stand_in");
}

static struct stand_in *load_whole(void)
{
    return load("../nvml/whole/libnvidia-ml.so.1");
}

static void fail(struct stand_in *driver, const char *function, unsigned error)
{
    driver->error = error;
    driver->failing = function;
}

Test(gpu_readings, every_figure_is_the_drivers_in_our_units)
{
    struct stand_in *driver = load_whole();
    rk_monitor *monitor = open_monitor(everything);
    MUST_EQUAL(rk_monitor_devices(monitor), 3);
    MUST_EQUAL(reading_of(monitor, 0, 0).backend, RK_BACKEND_SIMD);
    rk_device_reading gpu;
    WAIT_UNTIL(!isnan((gpu = next_reading(monitor, 1)).sms_active));
    cr_expect_str_eq(gpu.name, "Stand-in 0");
    cr_expect_str_eq(gpu.pci_address, "0000:e0:00.0");
    cr_expect(gpu.backend == RK_BACKEND_CUDA && gpu.utilisation == 70 && gpu.sms_active == 40);
    cr_expect(gpu.warps_active == 8 && gpu.warps_max == 64 && gpu.warp_occupancy == 0.125);
    cr_expect(gpu.clock_mhz == 1500 && gpu.max_clock_mhz == 2000 && gpu.clock_ratio == 0.75);
    cr_expect(gpu.power_watts == 87.5 && gpu.power_limit_watts == 350 && gpu.power_ratio == 0.25);
    cr_expect(gpu.temperature_c == 61 && gpu.throttle == RK_THROTTLE_NONE && !gpu.is_throttling);
    cr_expect(gpu.memory_used == 10.0 * (1 << 30) && gpu.memory_total == 80.0 * (1 << 30));

    gpu = next_reading(monitor, 2); /* of a kind without performance counters */
    cr_expect(gpu.utilisation == 71 && gpu.warps_max == 48);
    cr_expect(isnan(gpu.sms_active) && isnan(gpu.warps_active) && isnan(gpu.warp_occupancy));
    cr_expect_str_eq(rk_monitor_note(monitor), "");
    rk_monitor_close(monitor);
    WAIT_UNTIL(!driver->users);
    cr_expect(!driver->buffers && !driver->calls_on_first_thread && !driver->hasty_counter_samples);
}

Test(gpu_readings, the_gravest_reason_for_throttling_is_named)
{
    static const struct {
        unsigned long long reasons;
        const char *name;
        int is_throttling;
    } cases[] = {
        { nvmlClocksEventReasonGpuIdle, "none", 0 },
        { nvmlClocksEventReasonApplicationsClocksSetting, "application clocks", 1 },
        { nvmlClocksEventReasonSwPowerCap | nvmlClocksEventReasonGpuIdle, "software power cap", 1 },
        { nvmlClocksThrottleReasonHwSlowdown, "hardware slowdown", 1 },
        { nvmlClocksEventReasonSyncBoost, "sync boost", 1 },
        { nvmlClocksEventReasonSwThermalSlowdown | nvmlClocksEventReasonSwPowerCap, "thermal", 1 },
        { nvmlClocksThrottleReasonHwPowerBrakeSlowdown | nvmlClocksThrottleReasonHwSlowdown,
          "power", 1 },
        { nvmlClocksThrottleReasonHwThermalSlowdown | nvmlClocksThrottleReasonHwSlowdown, "thermal",
          1 },
        /* By number, as only the newest nvml.h names them all. */
        { 0x100, "display clocks", 1 },
        { 0x200, "board limit", 1 },
        { 0x400 | nvmlClocksEventReasonGpuIdle, "reliability", 1 },
        { 0x400 | nvmlClocksEventReasonSwPowerCap, "software power cap", 1 },
        { 1ull << 40, "other", 1 },
    };
    struct stand_in *driver = load_whole();
    rk_monitor *monitor = open_monitor(only_gpus);
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        driver->throttle_reasons = cases[at].reasons;
        rk_device_reading gpu = next_reading(monitor, 0);
        cr_expect_str_eq(rk_throttle_name(gpu.throttle), cases[at].name);
        cr_expect_eq(gpu.is_throttling, cases[at].is_throttling);
    }
    rk_monitor_close(monitor);
}

Test(gpu_readings, an_old_driver_gives_what_it_has)
{
    load("../nvml/old/libnvidia-ml.so.1")->throttle_reasons = nvmlClocksEventReasonSyncBoost;
    rk_monitor *monitor = open_monitor(only_gpus);
    rk_device_reading gpu = reading_of(monitor, 0, 0);
    cr_expect(gpu.utilisation == 70 && gpu.temperature_c == 62 &&
              gpu.throttle == RK_THROTTLE_SYNC_BOOST);
    cr_expect(isnan(gpu.memory_used) && isnan(gpu.sms_active));
    cr_expect_str_eq(rk_monitor_note(monitor), "");
    rk_monitor_close(monitor);
}

Test(gpu_readings, what_is_not_supported_is_unknown_and_no_error)
{
    struct stand_in *driver = load_whole();
    driver->mig = true;
    rk_monitor *monitor = open_monitor(only_gpus);
    rk_device_reading gpu = reading_of(monitor, 0, 0);
    cr_expect(isnan(gpu.utilisation) && isnan(gpu.memory_total) && gpu.power_watts == 87.5);
    cr_expect_eq(driver->buffers, 0, "a whole GPU's counters mean nothing under MIG");

    fail(driver, "nvmlDeviceGet", NVML_ERROR_NOT_SUPPORTED);
    gpu = next_reading(monitor, 0);
    const double figures[] = { gpu.clock_mhz,    gpu.max_clock_mhz,     gpu.clock_ratio,
                               gpu.power_watts,  gpu.power_limit_watts, gpu.power_ratio,
                               gpu.temperature_c };
    for (size_t at = 0; at < COUNT_OF(figures); at++)
        cr_expect(isnan(figures[at]), "figure %zu", at);
    cr_expect(gpu.throttle == RK_THROTTLE_UNKNOWN && gpu.is_throttling == -1);
    MUST(rk_monitor_poll(monitor));
    rk_monitor_close(monitor);
}

Test(gpu_readings, counters_that_are_taken_away_are_unknown_until_they_return)
{
    struct stand_in *driver = load_whole();
    rk_monitor *monitor = open_monitor(only_gpus);
    WAIT_UNTIL(next_reading(monitor, 0).sms_active == 40);
    fail(driver, "nvmlGpmSampleGet", GPU_IS_LOST);
    WAIT_UNTIL(isnan(next_reading(monitor, 0).sms_active));
    MUST(rk_monitor_poll(monitor));
    driver->failing = NULL;
    WAIT_UNTIL(next_reading(monitor, 0).sms_active == 40);
    cr_expect_eq(driver->hasty_counter_samples, 0);
    rk_monitor_close(monitor);
}

Test(gpu_readings, a_failed_query_is_named_and_costs_only_its_figure)
{
    struct stand_in *driver = load_whole();
    rk_monitor *monitor = open_monitor(only_gpus);
    fail(driver, "nvmlDeviceGetPowerUsage", GPU_IS_LOST);
    rk_device_reading gpu = next_reading(monitor, 0);
    cr_expect(isnan(gpu.power_watts) && gpu.utilisation == 70);
    MUST_FAIL(
        rk_monitor_poll(monitor), -EIO,
        "'Stand-in 0' at 0000:e0:00.0 failed: nvmlDeviceGetPowerUsage gave error 15 (a made-up");
    cr_expect_not_null(strstr(rk_monitor_note(monitor), "nvmlDeviceGetPowerUsage"));
    driver->failing = NULL;
    cr_expect_eq(next_reading(monitor, 0).power_watts, 87.5);
    MUST(rk_monitor_poll(monitor));
    rk_monitor_close(monitor);
}

/* It is an error for a monitor of GPUs, and a note for one of whatever there is. */
static void expect_no_gpu(int status, const char *words)
{
    rk_monitor *monitor;
    MUST_FAIL(try_monitor(only_gpus, &monitor), status, words);
    cr_expect_null(monitor);
    monitor = open_monitor(everything);
    MUST(rk_monitor_poll(monitor));
    MUST_EQUAL(rk_monitor_devices(monitor), 1);
    cr_expect_not_null(strstr(rk_monitor_note(monitor), words));
    rk_monitor_close(monitor);
}

Test(gpu_readings, each_way_of_having_no_gpu_has_its_error)
{
    struct stand_in *driver = load_whole();
    fail(driver, "nvmlInit_v2", NVML_ERROR_DRIVER_NOT_LOADED);
    expect_no_gpu(-ENOTSUP, "not available");
    fail(driver, "nvmlInit_v2", VERSION_MISMATCH);
    expect_no_gpu(-EIO, "failed to start: nvmlInit_v2 gave error 18");
    fail(driver, "nvmlDeviceGetCount_v2", GPU_IS_LOST);
    expect_no_gpu(-EIO, "nvmlDeviceGetCount_v2");
    driver->failing = NULL;
    driver->forbidden_gpus = 3;
    expect_no_gpu(-ENODEV, "no GPU that can be read");
    driver->gpus = 0;
    expect_no_gpu(-ENODEV, "lists none");
    WAIT_UNTIL(!driver->users);
}

Test(gpu_readings, without_the_library_they_are_not_available)
{
    if (dlopen("libnvidia-ml.so.1", RTLD_NOW))
        cr_skip_test("this machine has NVML");
    expect_no_gpu(-ENOTSUP, "libnvidia-ml.so.1");
}

Test(gpu_readings, a_forbidden_gpu_is_left_out_and_so_are_those_past_64)
{
    struct stand_in *driver = load_whole();
    driver->gpus = 100;
    driver->forbidden_gpus = 1;
    rk_monitor *monitor = open_monitor(only_gpus);
    MUST_EQUAL(rk_monitor_devices(monitor), 63);
    cr_expect_str_eq(reading_of(monitor, 0, 0).name, "Stand-in 1");
    rk_monitor_close(monitor);
}

Test(gpu_readings, a_slow_driver_is_read_late_and_says_when)
{
    struct stand_in *driver = load_whole();
    driver->gpus = 1;
    rk_monitor *monitor = open_monitor(only_gpus);
    driver->slow = "nvmlDeviceGetPowerUsage";
    driver->utilisation = 12;
    rk_device_reading gpu;
    WAIT_UNTIL((gpu = next_reading(monitor, 0)).utilisation == 12);
    cr_expect_geq(rk_now_ns() - gpu.collected_ns, STAND_IN_SLOWNESS_NS);
    rk_monitor_close(monitor);
}

/* In these the driver hangs until the test lets it go, so a caller that waited would never return.
 */

Test(gpu_readings, a_hanging_query_leaves_the_cpu_and_can_end, .timeout = 100)
{
    struct stand_in *driver = load_whole();
    rk_monitor *monitor = open_monitor(everything);
    driver->hanging = "nvmlDeviceGetClockInfo";
    WAIT_UNTIL(rk_monitor_poll(monitor) == -ETIMEDOUT && driver->hanging_calls);
    WAIT_UNTIL(!isnan(next_reading(monitor, 0).memory_total) &&
               strstr(rk_monitor_note(monitor), "is in nvmlDeviceGetClockInfo"));
    cr_expect(isnan(reading_of(monitor, 1, 0).utilisation), "old figures must not pass for new");
    MUST_EQUAL(driver->hanging_calls, 1);
    driver->hanging = NULL;
    WAIT_UNTIL(next_reading(monitor, 1).utilisation == 70 && rk_monitor_poll(monitor) == 0);
    rk_monitor_close(monitor);
}

Test(gpu_readings, closing_leaves_a_hanging_driver_behind, .timeout = 100)
{
    struct stand_in *driver = load_whole();
    rk_monitor *monitor = open_monitor((rk_monitor_opts){ .preset = RK_MONITOR_HIGH_FREQUENCY });
    driver->hanging = "nvmlDeviceGetClockInfo";
    WAIT_UNTIL(driver->hanging_calls);
    rk_monitor_close(monitor);
    MUST_EQUAL(driver->users, 1);
    driver->hanging = NULL;
    WAIT_UNTIL(!driver->users);
}

Test(gpu_readings, gpus_join_when_a_hanging_start_ends, .timeout = 100)
{
    struct stand_in *driver = load_whole();
    driver->hanging = "nvmlInit_v2";
    rk_monitor_opts hasty = { .backend = RK_BACKEND_CUDA,
                              .poll_ns = MILLISECOND,
                              .deadline_ns = MILLISECOND };
    rk_monitor *monitor;
    MUST_FAIL(try_monitor(hasty, &monitor), -ETIMEDOUT, "has not answered");
    hasty.backend = RK_BACKEND_AUTO;
    monitor = open_monitor(hasty);
    MUST_EQUAL(rk_monitor_devices(monitor), 1);
    cr_expect_not_null(strstr(rk_monitor_note(monitor), "has not answered"));
    driver->hanging = NULL;
    WAIT_UNTIL(rk_monitor_poll(monitor) == 0 && rk_monitor_devices(monitor) == 3);
    WAIT_UNTIL(next_reading(monitor, 2).utilisation == 71);
    rk_monitor_close(monitor);
    WAIT_UNTIL(!driver->users);
}
