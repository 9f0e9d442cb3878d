#include "monitor/history.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"

/* Even the oldest sample that can be read has its points of utilisation behind it. */
static uint64_t slots_for(uint64_t length)
{
    return length + RK_UTILISATION_POINTS - 1;
}

struct rk_device_history *rk_history_make(const struct rk_device_identity *identity,
                                          uint64_t length)
{
    struct rk_device_history *history =
        malloc(sizeof *history + slots_for(length) * sizeof *history->samples);
    if (history)
        *history = (struct rk_device_history){ .identity = *identity, .length = length };
    return history;
}

void rk_history_add(struct rk_device_history *history, const struct rk_sample *sample)
{
    history->samples[history->taken++ % slots_for(history->length)] = *sample;
}

static const struct rk_sample *sample_at(const struct rk_device_history *history, uint64_t age)
{
    return &history->samples[(history->taken - 1 - age) % slots_for(history->length)];
}

static double ratio(double part, double whole)
{
    return whole > 0 ? part / whole : NAN;
}

int rk_history_read(const struct rk_device_history *history, size_t age, rk_device_reading *reading)
{
    size_t kept = history->taken < history->length ? history->taken : history->length;
    if (age >= kept)
        return rk_fail(-ENODATA, "there is no sample of age %zu: the monitor has %zu of '%s'", age,
                       kept, history->identity.name);
    const struct rk_sample *sample = sample_at(history, age);
    *reading = (rk_device_reading){
        .size = sizeof *reading,
        .backend = history->identity.backend,
        .throttle = sample->throttle,
        .is_throttling =
            sample->throttle == RK_THROTTLE_UNKNOWN ? -1 : sample->throttle != RK_THROTTLE_NONE,
        .collected_ns = sample->collected_ns,
        .utilisation = sample->utilisation,
        .sms_active = sample->sms_active,
        .warps_active = sample->warp_occupancy * sample->warps_max,
        .warps_max = sample->warps_max,
        .clock_mhz = sample->clock_mhz,
        .max_clock_mhz = sample->max_clock_mhz,
        .power_watts = sample->power_watts,
        .power_limit_watts = sample->power_limit_watts,
        .temperature_c = sample->temperature_c,
        .memory_used = sample->memory_used,
        .memory_total = sample->memory_total,
        .warp_occupancy = sample->warp_occupancy,
        .clock_ratio = ratio(sample->clock_mhz, sample->max_clock_mhz),
        .power_ratio = ratio(sample->power_watts, sample->power_limit_watts),
    };
    memcpy(reading->name, history->identity.name, sizeof reading->name);
    memcpy(reading->pci_address, history->identity.pci_address, sizeof reading->pci_address);
    for (uint64_t back = 0; back < RK_UTILISATION_POINTS; back++)
        reading->utilisation_history[RK_UTILISATION_POINTS - 1 - back] =
            age + back < history->taken ? sample_at(history, age + back)->utilisation : NAN;
    return 0;
}
