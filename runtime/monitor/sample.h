/* What is measured of a device at one time. Unknown is NAN. */
#ifndef RK_MONITOR_SAMPLE_H
#define RK_MONITOR_SAMPLE_H

#include <math.h>
#include <rk/monitor.h>

struct rk_device_identity {
    char name[RK_NAME_SIZE];
    char pci_address[20];
    rk_backend backend;
};

/* As in rk_device_reading. */
struct rk_sample {
    int64_t collected_ns;
    rk_throttle throttle;
    double utilisation, sms_active;
    double warp_occupancy, warps_max;
    double clock_mhz, max_clock_mhz;
    double power_watts, power_limit_watts;
    double temperature_c;
    double memory_used, memory_total;
};

static inline struct rk_sample rk_unknown_sample(int64_t now)
{
    return (struct rk_sample){
        now, RK_THROTTLE_UNKNOWN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN
    };
}

#endif
