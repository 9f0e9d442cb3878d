#include "engine/opencl/devices.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "device/base.h"

enum { MOST_PLATFORMS = 16 };

typedef int32_t get_info_fn(void *, uint32_t, size_t, void *, size_t *);

/* Of 4 or 8 bytes, on a little-endian host. A device that does not know the question lacks the
 * feature. */
static uint64_t number_of(const struct rk_opencl_api *api, void *device, uint32_t what)
{
    uint64_t value = 0;
    return api->clGetDeviceInfo(device, what, sizeof value, &value, NULL) ? 0 : value;
}

static void read_text(get_info_fn *get, void *object, uint32_t what, char text[RK_NAME_SIZE])
{
    char whole[1024] = "";
    const bool failed = get(object, what, sizeof whole - 1, whole, NULL);
    snprintf(text, RK_NAME_SIZE, "%.*s", RK_NAME_SIZE - 1, failed ? "unknown" : whole);
}

/* OpenCL 3.0 has made optional what 2.0 demanded. */
static const char *find_lack(const struct rk_opencl_api *api, const struct rk_opencl_device *device)
{
    if (device->major_version < 2)
        return "OpenCL 2.0 or later";
    if (!number_of(api, device->id, RK_CL_DEVICE_COMPILER_AVAILABLE))
        return "a compiler";
    if (device->major_version > 2 &&
        !number_of(api, device->id, RK_CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT))
        return "the generic address space, without which handlers cannot pass pointers";
    if (!(number_of(api, device->id, RK_CL_DEVICE_SVM_CAPABILITIES) &
          RK_CL_DEVICE_SVM_COARSE_GRAIN_BUFFER))
        return "shared virtual memory";
    if (number_of(api, device->id, RK_CL_DEVICE_ADDRESS_BITS) != 64)
        return "64-bit addresses";
    return NULL;
}

static void describe(const struct rk_opencl_api *api, struct rk_opencl_device *device)
{
    const uint64_t orders =
        RK_CL_DEVICE_ATOMIC_ORDER_ACQ_REL | RK_CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES;
    void *id = device->id;
    char version[RK_NAME_SIZE] = ""; /* "OpenCL 3.0", and more */
    read_text(api->clGetPlatformInfo, device->platform, RK_CL_PLATFORM_NAME, device->platform_name);
    read_text(api->clGetDeviceInfo, id, RK_CL_DEVICE_NAME, device->name);
    read_text(api->clGetDeviceInfo, id, RK_CL_DRIVER_VERSION, device->driver_version);
    read_text(api->clGetDeviceInfo, id, RK_CL_DEVICE_VERSION, version);
    device->major_version = (uint32_t)strtoul(version + strlen("OpenCL "), NULL, 10);
    device->is_gpu = number_of(api, id, RK_CL_DEVICE_TYPE) & RK_CL_DEVICE_TYPE_GPU;
    device->is_cpu = number_of(api, id, RK_CL_DEVICE_TYPE) & RK_CL_DEVICE_TYPE_CPU;
    device->compute_units = (uint32_t)number_of(api, id, RK_CL_DEVICE_MAX_COMPUTE_UNITS);
    device->most_group_size = number_of(api, id, RK_CL_DEVICE_MAX_WORK_GROUP_SIZE);
    device->has_doubles = number_of(api, id, RK_CL_DEVICE_DOUBLE_FP_CONFIG);
    device->rounds_correctly =
        number_of(api, id, RK_CL_DEVICE_SINGLE_FP_CONFIG) & RK_CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;

    const uint64_t sharing = number_of(api, id, RK_CL_DEVICE_SVM_CAPABILITIES);
    device->shares_buffers = sharing & RK_CL_DEVICE_SVM_FINE_GRAIN_BUFFER;
    device->shares_all_memory = sharing & RK_CL_DEVICE_SVM_FINE_GRAIN_SYSTEM;
    device->shares_atomics =
        device->shares_buffers && (sharing & RK_CL_DEVICE_SVM_ATOMICS) &&
        (device->major_version == 2 ||
         (number_of(api, id, RK_CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES) & orders) == orders);
    device->lack = find_lack(api, device);
}

/* A platform that fails to answer is left out, so that one broken driver hides no other. */
static void add_devices(const struct rk_opencl_api *api, void *platform, bool gpus,
                        struct rk_opencl_device *devices, uint32_t *count)
{
    const uint64_t types =
        RK_CL_DEVICE_TYPE_GPU | RK_CL_DEVICE_TYPE_CPU | RK_CL_DEVICE_TYPE_ACCELERATOR;
    void *ids[RK_MOST_OPENCL_DEVICES];
    uint32_t found = 0;
    if (api->clGetDeviceIDs(platform, types, RK_MOST_OPENCL_DEVICES, ids, &found))
        return;
    for (uint32_t at = 0; at < found && at < RK_MOST_OPENCL_DEVICES; at++) {
        struct rk_opencl_device device = { .platform = platform, .id = ids[at] };
        describe(api, &device);
        if (device.is_gpu == gpus && *count < RK_MOST_OPENCL_DEVICES)
            devices[(*count)++] = device;
    }
}

int rk_opencl_list_devices(const struct rk_opencl_api *api,
                           struct rk_opencl_device devices[RK_MOST_OPENCL_DEVICES], uint32_t *count)
{
    void *platforms[MOST_PLATFORMS];
    uint32_t found = 0;
    const int32_t result = api->clGetPlatformIDs(MOST_PLATFORMS, platforms, &found);
    *count = 0;
    if (result)
        return result == RK_CL_PLATFORM_NOT_FOUND_KHR ? 0
                                                      : rk_opencl_check("clGetPlatformIDs", result);
    for (int gpus = true; gpus >= false; gpus--)
        for (uint32_t at = 0; at < found && at < MOST_PLATFORMS; at++)
            add_devices(api, platforms[at], gpus, devices, count);
    return 0;
}
