/* The doctor's checks. Each runs in a process of its own, as `rkctl probe NAME DEVICE`. */
#ifndef RKCTL_DOCTOR_CHECKS_H
#define RKCTL_DOCTOR_CHECKS_H

#include <stdbool.h>
#include <stddef.h>

enum stage {
    STAGE_MACHINE,     /* always */
    STAGE_OPENCL,      /* always; it counts OpenCL's devices */
    STAGE_EACH_OPENCL, /* always, once for each of those */
    STAGE_DRIVER,      /* always; it counts CUDA's GPUs */
    STAGE_EACH_GPU,    /* always, once for each */
    STAGE_FULL_CPU,    /* --full */
    STAGE_FULL_GPU,    /* --full, on one GPU */
    STAGE_FAULTS,      /* --faults, on that GPU */
    STAGE_HELPER       /* started by another check */
};

/* `variant` is what follows the '/' in the check's name, or "". */
typedef void check_fn(const char *variant, int device);

struct check {
    const char *name;
    enum stage stage;
    check_fn *run;
    int limit_s;
    bool times_the_gpu;
};

extern const struct check checks[];
extern const size_t check_count;

/* NULL if there is none. */
const struct check *check_named(const char *name);

/* Whether RK_BACKEND has that value. */
bool is_backend_demanded(const char *name);

check_fn check_cpu, check_numa, check_io_uring, check_shared_memory, check_environment;
check_fn check_opencl, check_opencl_device, check_opencl_start;
check_fn check_driver, check_gpu, check_start;
check_fn check_traffic;
check_fn check_handshake, check_registration, check_tearing, check_reused_slots;
check_fn check_timing, check_round_trip;
check_fn check_call, check_two_grids, check_heartbeat;
check_fn check_hung, check_fault;
check_fn help_keep_driver, help_occupy;

#endif
