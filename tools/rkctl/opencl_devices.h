/* The machine's OpenCL devices, as the library finds and numbers them. */
#ifndef RKCTL_OPENCL_DEVICES_H
#define RKCTL_OPENCL_DEVICES_H

#include "engine/opencl/devices.h"

struct opencl_devices {
    uint32_t count;
    struct rk_opencl_device all[RK_MOST_OPENCL_DEVICES];
};

/* Starts the drivers in this process. After an error there are none, and rk_last_error() says why.
 */
int opencl_devices_list(struct opencl_devices *devices);

/* "GPU", "CPU" or "accelerator". */
const char *opencl_device_type(const struct rk_opencl_device *device);

#endif
