/* A monitor's presets, its history and its refusals. */
#include <sys/wait.h>
#include <unistd.h>

#include "monitor/history.h"
#include "monitors.h"

static int try_age(rk_monitor *monitor, size_t age)
{
    return rk_monitor_read(monitor, 0, age, &(rk_device_reading){ sizeof(rk_device_reading) });
}

Test(schedule, polls_take_samples_no_faster_than_the_preset_says)
{
    const int64_t periods_ns[] = { 100 * MILLISECOND, 50 * MILLISECOND, 500 * MILLISECOND };
    for (rk_monitor_preset preset = 0; preset < COUNT_OF(periods_ns); preset++) {
        rk_monitor *monitor =
            open_monitor((rk_monitor_opts){ .preset = preset, .backend = RK_BACKEND_SIMD });
        int64_t first_at = reading_of(monitor, 0, 0).collected_ns;
        int64_t gap_ns = next_reading(monitor, 0).collected_ns - first_at;
        cr_expect_geq(gap_ns, periods_ns[preset] * 7 / 8, "preset %d", preset);
        rk_monitor_close(monitor);
    }
}

Test(schedule, the_presets_keep_their_numbers_of_samples)
{
    const size_t lengths[] = { 600, 1200, 120 };
    rk_monitor *monitors[COUNT_OF(lengths)];
    for (rk_monitor_preset preset = 0; preset < COUNT_OF(lengths); preset++)
        monitors[preset] = open_monitor((rk_monitor_opts){
            .preset = preset, .backend = RK_BACKEND_SIMD, .poll_ns = MILLISECOND });
    for (size_t taken = 0; taken <= lengths[RK_MONITOR_DEFAULT]; taken++) {
        next_reading(monitors[RK_MONITOR_DEFAULT], 0);
        MUST(rk_monitor_poll(monitors[RK_MONITOR_LOW_OVERHEAD]));
    }
    for (size_t at = 0; at < COUNT_OF(lengths); at++) {
        WAIT_UNTIL(try_age(monitors[at], lengths[at] - 1) == 0);
        next_reading(monitors[at], 0);
        MUST_FAIL(try_age(monitors[at], lengths[at]), -ENODATA, "no sample of age");
        rk_monitor_close(monitors[at]);
    }
}

Test(schedule, only_high_frequency_samples_without_being_polled)
{
    rk_monitor_opts opts = { .backend = RK_BACKEND_SIMD, .poll_ns = MILLISECOND };
    rk_monitor *polled = open_monitor(opts);
    opts.preset = RK_MONITOR_HIGH_FREQUENCY;
    rk_monitor *threaded = open_monitor(opts);
    WAIT_UNTIL(try_age(threaded, 20) == 0);
    cr_expect_gt(reading_of(threaded, 0, 0).collected_ns, reading_of(threaded, 0, 20).collected_ns);
    MUST_EQUAL(try_age(polled, 1), -ENODATA);
    rk_monitor_close(polled);
    rk_monitor_close(threaded);
}

Test(schedule, a_thread_that_spins_shows_on_this_machine)
{
    rk_monitor *monitor =
        open_monitor((rk_monitor_opts){ .backend = RK_BACKEND_SIMD, .poll_ns = 50 * MILLISECOND });
    for (clock_t end = clock() + CLOCKS_PER_SEC / 10; clock() < end;)
        continue;
    rk_device_reading cpu = next_reading(monitor, 0);
    cr_expect(cpu.utilisation > 0 && cpu.utilisation <= 100);
    cr_expect(cpu.memory_used > 0 && cpu.memory_used < cpu.memory_total && *cpu.name);
    rk_monitor_close(monitor);
}

Test(schedule, every_reading_has_the_60_points_that_led_to_it)
{
    enum { LENGTH = 3, NEWEST = RK_UTILISATION_POINTS - 1 };
    struct rk_device_history *history =
        rk_history_make(&(struct rk_device_identity){ "x" }, LENGTH);
    for (int taken = 0; taken < 200; taken++) {
        struct rk_sample sample = rk_unknown_sample(taken);
        sample.utilisation = taken;
        rk_history_add(history, &sample);
        for (int age = 0; age < LENGTH && age <= taken; age++) {
            rk_device_reading reading;
            MUST(rk_history_read(history, (size_t)age, &reading));
            for (int back = 0; back <= NEWEST; back++) {
                double point = reading.utilisation_history[NEWEST - back];
                MUST_EQUAL(isnan(point) ? -1 : point, taken < age + back ? -1 : taken - age - back);
            }
        }
    }
    free(history);
}

Test(schedule, bad_arguments_are_refused)
{
    rk_monitor *monitor;
    MUST_FAIL(try_monitor((rk_monitor_opts){ .preset = 3 }, &monitor), -EINVAL, "preset");
    MUST_FAIL(try_monitor((rk_monitor_opts){ .backend = 99 }, &monitor), -EINVAL, "backend");
    MUST_FAIL(try_monitor((rk_monitor_opts){ .backend = RK_BACKEND_OPENCL }, &monitor), -EOPNOTSUPP,
              "OpenCL gives no readings");
    MUST_FAIL(try_monitor((rk_monitor_opts){ .poll_ns = 100 }, &monitor), -EINVAL, "1 ms");
    MUST_FAIL(try_monitor((rk_monitor_opts){ .poll_ns = RK_FOREVER }, &monitor), -EINVAL, "1 hour");
    MUST_FAIL(try_monitor((rk_monitor_opts){ .history = UINT64_MAX }, &monitor), -E2BIG, "at most");
    MUST_FAIL(try_monitor((rk_monitor_opts){ .deadline_ns = -1 }, &monitor), -EINVAL, "negative");
    MUST_FAIL(rk_monitor_open(NULL, NULL), -EINVAL, "NULL");
    MUST_FAIL(rk_monitor_poll(NULL), -EINVAL, "NULL");
    rk_monitor_close(NULL);

    rk_device_reading reading = { .size = sizeof reading };
    monitor = open_monitor((rk_monitor_opts){ .backend = RK_BACKEND_SIMD });
    MUST_FAIL(rk_monitor_read(monitor, 7, 0, &reading), -ENXIO, "no device 7");
    MUST_FAIL(rk_monitor_read(monitor, 0, SIZE_MAX, &reading), -ENODATA, "has 1");
    MUST_FAIL(rk_monitor_read(monitor, 0, 0, &(rk_device_reading){ 0 }), -EINVAL, "size");
    rk_monitor_close(monitor);
}

Test(schedule, a_forked_child_is_refused_and_may_close, .timeout = 100)
{
    int status;
    rk_monitor *monitor = open_monitor(
        (rk_monitor_opts){ .preset = RK_MONITOR_HIGH_FREQUENCY, .backend = RK_BACKEND_SIMD });
    pid_t child = fork();
    if (child == 0) {
        status = rk_monitor_poll(monitor);
        rk_monitor_close(monitor);
        _exit(status != -ECHILD);
    }
    cr_assert(child > 0 && waitpid(child, &status, 0) == child);
    cr_expect_eq(status, 0);
    rk_monitor_close(monitor);
}
