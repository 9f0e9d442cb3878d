/* The machine's OpenCL devices, and whether rk can run on each. */
#ifndef RK_ENGINE_OPENCL_DEVICES_H
#define RK_ENGINE_OPENCL_DEVICES_H

#include <rk/base.h>
#include <stdbool.h>

#include "engine/opencl/api.h"

enum { RK_MOST_OPENCL_DEVICES = 32 };

struct rk_opencl_device {
    void *platform, *id;
    char name[RK_NAME_SIZE], platform_name[RK_NAME_SIZE], driver_version[RK_NAME_SIZE];
    bool is_gpu, is_cpu;
    uint32_t major_version, compute_units;
    size_t most_group_size;
    bool has_doubles, rounds_correctly;
    bool shares_buffers;    /* the host can address what clSVMAlloc() gives, while a kernel runs */
    bool shares_atomics;    /* and the two can synchronise through that, so a kernel can persist */
    bool shares_all_memory; /* kernels can address whatever the host can */
    const char *lack;       /* what rk needs and it does not have, or NULL */
};

/* In the loader's order, but with the GPUs first. A device's place is the N of "opencl:N". */
int rk_opencl_list_devices(const struct rk_opencl_api *api,
                           struct rk_opencl_device devices[RK_MOST_OPENCL_DEVICES],
                           uint32_t *count);

#endif
