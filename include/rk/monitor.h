/* Readings of the machine's devices, with their history. A monitor needs no runtime.
 * Any thread may use one. docs/profiling.md says where each reading comes from. */
#ifndef RK_MONITOR_H
#define RK_MONITOR_H

#include "base.h"

#define RK_UTILISATION_POINTS 60
#define RK_MAX_MONITOR_HISTORY 1000000

typedef struct rk_monitor rk_monitor;

typedef enum rk_monitor_preset {
    RK_MONITOR_DEFAULT,        /* every 100 ms, 600 samples, no thread */
    RK_MONITOR_HIGH_FREQUENCY, /* every 50 ms, 1200 samples, on a thread of its own */
    RK_MONITOR_LOW_OVERHEAD    /* every 500 ms, 120 samples, no thread */
} rk_monitor_preset;

typedef struct rk_monitor_opts {
    size_t size;
    rk_monitor_preset preset;
    rk_backend backend; /* CUDA: only its GPUs. SIMD: only the CPU. Default: both. Not OpenCL. */
    int64_t poll_ns;    /* from 1 ms to 1 hour; default: the preset's, as is the next */
    uint64_t history;
    int64_t deadline_ns; /* for the GPU's driver to start; default 2 s, or 30 s for only the GPUs */
} rk_monitor_opts;

typedef enum rk_throttle {
    RK_THROTTLE_UNKNOWN,
    RK_THROTTLE_NONE,
    RK_THROTTLE_THERMAL,
    RK_THROTTLE_POWER,
    RK_THROTTLE_APPLICATION_CLOCKS,
    RK_THROTTLE_SOFTWARE_POWER_CAP,
    RK_THROTTLE_HARDWARE_SLOWDOWN,
    RK_THROTTLE_SYNC_BOOST,
    RK_THROTTLE_DISPLAY_CLOCKS,
    RK_THROTTLE_BOARD_LIMIT,
    RK_THROTTLE_RELIABILITY,
    RK_THROTTLE_OTHER /* a reason that is newer than this library */
} rk_throttle;

/* "unknown", "none", "thermal", "application clocks" and so on. */
RK_API const char *rk_throttle_name(rk_throttle throttle);

/* A reading that cannot be had is NAN, never 0. */
typedef struct rk_device_reading {
    size_t size;
    char name[RK_NAME_SIZE];
    char pci_address[20]; /* a GPU's, such as "0000:3b:00.0"; or "" */
    rk_backend backend;   /* RK_BACKEND_SIMD for the CPU */
    rk_throttle throttle;
    int32_t is_throttling; /* 1 or 0, or -1 if unknown */
    int64_t collected_ns;
    double utilisation, sms_active; /* in percent */
    double warps_active, warps_max; /* on one multiprocessor, on average */
    double clock_mhz, max_clock_mhz;
    double power_watts, power_limit_watts; /* on most GPUs the first is a one-second average */
    double temperature_c;
    double memory_used, memory_total;                  /* bytes */
    double warp_occupancy, clock_ratio, power_ratio;   /* 1 is the maximum, or the limit */
    double utilisation_history[RK_UTILISATION_POINTS]; /* the newest last */
} rk_device_reading;

/* Takes the first samples. Having no GPU is an error only with RK_BACKEND_CUDA:
 *   -ENOTSUP    not available: there is no driver
 *   -ENODEV     the driver has no GPU
 *   -EIO        it failed to start
 *   -ETIMEDOUT  it did not start in time; with the default back end, its GPUs join when it does */
RK_API int rk_monitor_open(const rk_monitor_opts *opts, rk_monitor **monitor);

/* Takes a sample of each device, if one is due and the monitor has no thread for that. It waits up
 * to 20 ms for the GPU's driver. An error is that of the newest samples, which are there all the
 * same, with what could be had. -EIO: a query failed. -ETIMEDOUT: the driver is stuck. */
RK_API int rk_monitor_poll(rk_monitor *monitor);

/* The CPU comes first. The number never falls. */
RK_API size_t rk_monitor_devices(rk_monitor *monitor);

/* Why GPUs or their readings are missing, or "". Valid until any thread calls this again. */
RK_API const char *rk_monitor_note(rk_monitor *monitor);

/* The sample taken `age` polls before the newest. Set reading->size first.
 * -ENXIO: there is no such device. -ENODATA: no sample is that old. */
RK_API int rk_monitor_read(rk_monitor *monitor, size_t device, size_t age,
                           rk_device_reading *reading);

/* It waits up to 1 s for the driver, and then leaves a thread in it. Accepts NULL. */
RK_API void rk_monitor_close(rk_monitor *monitor);

#endif
