/* The environment's knobs; docs/simulator.md describes them. */
#ifndef GPUSIM_SETTINGS_H
#define GPUSIM_SETTINGS_H

#include "base/support.h"
#include "gpusim.h"

enum { MAX_DEVICES = 16, MAX_SMS = 256, MAX_OVERRIDES = 16 };

/* One "name:value@from" of a list. */
struct override {
    char name[64];
    int value;
    uint64_t from; /* the first call that it applies to, counting from 1 */
    uint64_t calls;
};

struct settings {
    uint64_t seed;
    int sms, devices, driver_version, connections;
    uint64_t memory_bytes, watchdog_ns, zombie_ns;
    bool report_races, launch_blocking, eager_loading;
    enum gpusim_fault fault;
    uint64_t fault_after;
    int fault_device;
    struct override failures[MAX_OVERRIDES], attributes[MAX_OVERRIDES];
};

extern struct settings settings;

/* Dies on a value that it cannot read: a misspelt knob must not pass for a clean run. */
void settings_read(void);

#endif
