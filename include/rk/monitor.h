/* Readings of the machine's devices, with their history. A monitor needs no runtime. */
#ifndef RK_MONITOR_H
#define RK_MONITOR_H

#include "base.h"

#define RK_UTILISATION_POINTS 60

typedef struct rk_monitor rk_monitor;

typedef enum rk_monitor_preset {
    RK_MONITOR_DEFAULT,        /* every 100 ms, 600 samples, no thread */
    RK_MONITOR_HIGH_FREQUENCY, /* every 50 ms, 1200 samples, on a thread of its own */
    RK_MONITOR_LOW_OVERHEAD    /* every 500 ms, 120 samples, no thread */
} rk_monitor_preset;

typedef struct rk_monitor_opts {
    size_t size;
    rk_monitor_preset preset;
    rk_backend backend; /* default: the CPU, and every GPU that there is */
    int64_t poll_ns;    /* default: the preset's, as is the next */
    uint64_t history;
} rk_monitor_opts;

typedef enum rk_throttle {
    RK_THROTTLE_UNKNOWN,
    RK_THROTTLE_NONE,
    RK_THROTTLE_THERMAL,
    RK_THROTTLE_POWER,
    RK_THROTTLE_APPLICATION_CLOCKS,
    RK_THROTTLE_SOFTWARE_POWER_CAP,
    RK_THROTTLE_HARDWARE_SLOWDOWN,
    RK_THROTTLE_SYNC_BOOST
} rk_throttle;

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
    double warps_active, warps_max;
    double clock_mhz, max_clock_mhz;
    double power_watts, power_limit_watts;
    double temperature_c;
    double memory_used, memory_total;                  /* bytes */
    double warp_occupancy, clock_ratio, power_ratio;   /* from 0 to 1 */
    double utilisation_history[RK_UTILISATION_POINTS]; /* the newest last */
} rk_device_reading;

RK_API int rk_monitor_open(const rk_monitor_opts *opts, rk_monitor **monitor);

/* Takes a sample of each device, if one is due. It never waits long for the GPU's driver. */
RK_API int rk_monitor_poll(rk_monitor *monitor);

RK_API size_t rk_monitor_devices(const rk_monitor *monitor);

/* Why there are no readings of a GPU, or "". */
RK_API const char *rk_monitor_note(const rk_monitor *monitor);

/* The sample taken `age` polls before the newest. Set reading->size first. */
RK_API int rk_monitor_read(rk_monitor *monitor, size_t device, size_t age,
                           rk_device_reading *reading);

/* Accepts NULL. */
RK_API void rk_monitor_close(rk_monitor *monitor);

#endif
