/* What the monitor's tests share. */
#ifndef TESTS_MONITOR_MONITORS_H
#define TESTS_MONITOR_MONITORS_H

#include <math.h>

#include "support/support.h"

static inline int try_monitor(rk_monitor_opts opts, rk_monitor **monitor)
{
    opts.size = sizeof opts;
    opts.deadline_ns = opts.deadline_ns ? opts.deadline_ns : PATIENCE;
    return rk_monitor_open(&opts, monitor);
}

static inline rk_monitor *open_monitor(rk_monitor_opts opts)
{
    rk_monitor *monitor;
    MUST(try_monitor(opts, &monitor));
    return monitor;
}

static inline rk_device_reading reading_of(rk_monitor *monitor, size_t device, size_t age)
{
    rk_device_reading reading = { .size = sizeof reading };
    MUST(rk_monitor_read(monitor, device, age, &reading));
    return reading;
}

/* Polls until it has a sample that was begun after this call. */
static inline rk_device_reading next_reading(rk_monitor *monitor, size_t device)
{
    int64_t asked_at = rk_now_ns();
    rk_device_reading reading;
    WAIT_UNTIL(((void)rk_monitor_poll(monitor),
                (reading = reading_of(monitor, device, 0)).collected_ns > asked_at));
    return reading;
}

#endif
