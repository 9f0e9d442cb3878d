#include "checks.h"

#include <string.h>

enum { TIMED = true };

/* In the order that they run: what tells most comes first, and what may upset the GPU last. */
const struct check checks[] = {
    { "cpu", STAGE_MACHINE, check_cpu, 10 },
    { "numa", STAGE_MACHINE, check_numa, 10 },
    { "io_uring", STAGE_MACHINE, check_io_uring, 10 },
    { "shared-memory", STAGE_MACHINE, check_shared_memory, 10 },
    { "environment", STAGE_MACHINE, check_environment, 10 },
    { "opencl", STAGE_OPENCL, check_opencl, 30 },
    { "opencl/device", STAGE_EACH_OPENCL, check_opencl_device, 30 },
    { "opencl/start", STAGE_EACH_OPENCL, check_opencl_start, 60 }, /* its driver compiles */
    { "driver", STAGE_DRIVER, check_driver, 30 },
    { "gpu", STAGE_EACH_GPU, check_gpu, 30 },
    { "start", STAGE_EACH_GPU, check_start, 30 },

    { "traffic/simd", STAGE_FULL_CPU, check_traffic, 20 },
    { "handshake", STAGE_FULL_GPU, check_handshake, 25, TIMED },
    { "traffic/leased", STAGE_FULL_GPU, check_traffic, 25, TIMED },
    { "traffic/resident", STAGE_FULL_GPU, check_traffic, 25, TIMED },
    { "traffic/event-driven", STAGE_FULL_GPU, check_traffic, 25, TIMED },
    { "registration", STAGE_FULL_GPU, check_registration, 20 },
    { "tearing/to-gpu", STAGE_FULL_GPU, check_tearing, 20 },
    { "tearing/from-gpu", STAGE_FULL_GPU, check_tearing, 20 },
    { "reused-slots", STAGE_FULL_GPU, check_reused_slots, 20 },
    { "timing", STAGE_FULL_GPU, check_timing, 20, TIMED },
    { "round-trip", STAGE_FULL_GPU, check_round_trip, 20, TIMED },
    { "heartbeat/alone", STAGE_FULL_GPU, check_heartbeat, 20, TIMED },
    { "heartbeat/shared", STAGE_FULL_GPU, check_heartbeat, 30, TIMED },
    { "two-grids", STAGE_FULL_GPU, check_two_grids, 20 },

    { "call/cuCtxSynchronize", STAGE_FULL_GPU, check_call, 20, TIMED },
    { "call/cuMemFree", STAGE_FULL_GPU, check_call, 20, TIMED },
    { "call/cuModuleLoadData", STAGE_FULL_GPU, check_call, 20, TIMED },
    { "call/cuModuleUnload", STAGE_FULL_GPU, check_call, 20, TIMED },
    { "call/cuMemAlloc", STAGE_FULL_GPU, check_call, 20, TIMED },
    { "call/cuMemHostAlloc", STAGE_FULL_GPU, check_call, 20, TIMED },
    { "call/cuMemFreeHost", STAGE_FULL_GPU, check_call, 20, TIMED },
    { "call/cuMemHostRegister", STAGE_FULL_GPU, check_call, 20, TIMED },
    { "call/cuMemHostUnregister", STAGE_FULL_GPU, check_call, 20, TIMED },
    { "call/cuCtxSetLimit", STAGE_FULL_GPU, check_call, 20, TIMED },
    { "call/cuMemcpyHtoD", STAGE_FULL_GPU, check_call, 20, TIMED },
    { "call/cuMemcpyHtoDAsync", STAGE_FULL_GPU, check_call, 20, TIMED },
    { "call/first-launch", STAGE_FULL_GPU, check_call, 20, TIMED },

    { "hung/destroy", STAGE_FULL_GPU, check_hung, 30, TIMED },
    { "hung/exit", STAGE_FULL_GPU, check_hung, 30, TIMED },
    { "hung/kill", STAGE_FULL_GPU, check_hung, 30, TIMED },
    { "fault/trap", STAGE_FAULTS, check_fault, 25, TIMED },
    { "fault/bad-address", STAGE_FAULTS, check_fault, 25, TIMED },

    { "keep-driver", STAGE_HELPER, help_keep_driver, 180 },
    { "occupy/stay", STAGE_HELPER, help_occupy, 30 },
    { "occupy/exit", STAGE_HELPER, help_occupy, 30 },
};

const size_t check_count = sizeof checks / sizeof *checks;

const struct check *check_named(const char *name)
{
    for (size_t at = 0; at < check_count; at++)
        if (strcmp(checks[at].name, name) == 0)
            return &checks[at];
    return NULL;
}
