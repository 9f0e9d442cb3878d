/* A runtime with one workload, as an actor on each back end in use. Calls return 0 or a negative
 * errno, and rk_last_error() then says why. */
#ifndef RKCTL_LOAD_RIG_H
#define RKCTL_LOAD_RIG_H

#include "driver.h"
#include "lanes.h"
#include "workloads/operands.h"

/* The bits of a driver's `stop`. */
enum { STOP_TO_LEAVE = 1, STOP_TO_CHANGE = 2, STOP_FOR_FAILURE = 4 };

struct lane {
    bool is_checked; /* its replies are known to be right, and the driver has their checksum */
    rk_actor *actor;
    struct operands operands;
    struct driver driver;
};

struct rig {
    struct settings settings;
    rk_runtime *runtime;
    struct lane_choice choice;
    uint32_t opencl_shards;
    struct lane lanes[LOAD_BACKENDS];
};

/* Opens the runtime and chooses the lanes. -ENODEV: backend cuda or opencl has no device.
 * -ENOMEM: one of the settings' workloads would not fit. */
int rig_open(const char *name, const struct settings *settings, struct rig **rig);

/* Starts the actors, and checks their first replies against the reference. */
int rig_start(struct rig *rig, rk_workload workload, uint64_t seed, atomic_uint *stop);

/* These drive all lanes at once, as driver.h describes. */
int rig_measure(struct rig *rig, int64_t duration_ns);
int rig_pace(struct rig *rig, enum load_level level, int64_t duration_ns,
             struct tally *tallies[LOAD_BACKENDS]);

/* Accepts NULL. -ETIMEDOUT: a handler runs on, so its memory is not freed. */
int rig_close(struct rig *rig);

#endif
