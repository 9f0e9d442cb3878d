/* What a device says about itself. All are of one model. */
#include "driver/driver.h"

#include <stdlib.h>
#include <string.h>

#define ATTRIBUTE(name) CU_DEVICE_ATTRIBUTE_##name

static const struct {
    CUdevice_attribute attribute;
    int value;
} fixed_attributes[] = {
    { ATTRIBUTE(MAX_THREADS_PER_BLOCK), MAX_BLOCK_THREADS },
    { ATTRIBUTE(MAX_BLOCK_DIM_X), MAX_BLOCK_THREADS },
    { ATTRIBUTE(MAX_BLOCK_DIM_Y), MAX_BLOCK_THREADS },
    { ATTRIBUTE(MAX_BLOCK_DIM_Z), 64 },
    { ATTRIBUTE(MAX_GRID_DIM_X), INT32_MAX },
    { ATTRIBUTE(MAX_GRID_DIM_Y), UINT16_MAX },
    { ATTRIBUTE(MAX_GRID_DIM_Z), UINT16_MAX },
    { ATTRIBUTE(MAX_SHARED_MEMORY_PER_BLOCK), DEFAULT_BLOCK_SHARED },
    { ATTRIBUTE(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN), MAX_BLOCK_SHARED },
    { ATTRIBUTE(MAX_SHARED_MEMORY_PER_MULTIPROCESSOR), MAX_SM_SHARED },
    { ATTRIBUTE(RESERVED_SHARED_MEMORY_PER_BLOCK), RESERVED_SHARED },
    { ATTRIBUTE(MAX_REGISTERS_PER_BLOCK), MAX_SM_REGISTERS },
    { ATTRIBUTE(MAX_REGISTERS_PER_MULTIPROCESSOR), MAX_SM_REGISTERS },
    { ATTRIBUTE(MAX_THREADS_PER_MULTIPROCESSOR), MAX_SM_THREADS },
    { ATTRIBUTE(MAX_BLOCKS_PER_MULTIPROCESSOR), MAX_SM_BLOCKS },
    { ATTRIBUTE(TOTAL_CONSTANT_MEMORY), 65536 },
    { ATTRIBUTE(WARP_SIZE), WARP_SIZE },
    { ATTRIBUTE(CLOCK_RATE), 1750000 },
    { ATTRIBUTE(MEMORY_CLOCK_RATE), 1593000 },
    { ATTRIBUTE(GLOBAL_MEMORY_BUS_WIDTH), 5120 },
    { ATTRIBUTE(L2_CACHE_SIZE), 50 << 20 },
    { ATTRIBUTE(COMPUTE_CAPABILITY_MAJOR), 9 },
    { ATTRIBUTE(COMPUTE_CAPABILITY_MINOR), 0 },
    { ATTRIBUTE(COMPUTE_MODE), CU_COMPUTEMODE_DEFAULT },
    { ATTRIBUTE(COMPUTE_PREEMPTION_SUPPORTED), 1 },
    { ATTRIBUTE(CONCURRENT_KERNELS), 1 },
    { ATTRIBUTE(COOPERATIVE_LAUNCH), 1 },
    { ATTRIBUTE(GPU_OVERLAP), 1 },
    { ATTRIBUTE(ASYNC_ENGINE_COUNT), 1 },
    { ATTRIBUTE(STREAM_PRIORITIES_SUPPORTED), 1 },
    { ATTRIBUTE(ECC_ENABLED), 1 },
    { ATTRIBUTE(INTEGRATED), 0 },
    { ATTRIBUTE(TCC_DRIVER), 0 },
    { ATTRIBUTE(MULTI_GPU_BOARD), 0 },
    { ATTRIBUTE(PCI_DOMAIN_ID), 0 },
    { ATTRIBUTE(PCI_DEVICE_ID), 0 },
    { ATTRIBUTE(UNIFIED_ADDRESSING), 1 },
    { ATTRIBUTE(CAN_MAP_HOST_MEMORY), 1 },
    { ATTRIBUTE(HOST_REGISTER_SUPPORTED), 1 },
    { ATTRIBUTE(READ_ONLY_HOST_REGISTER_SUPPORTED), 1 },
    { ATTRIBUTE(CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM), 0 },
    { ATTRIBUTE(HOST_NATIVE_ATOMIC_SUPPORTED), 0 },
    { ATTRIBUTE(MANAGED_MEMORY), 0 },
    { ATTRIBUTE(CONCURRENT_MANAGED_ACCESS), 0 },
    { ATTRIBUTE(PAGEABLE_MEMORY_ACCESS), 0 },
    { ATTRIBUTE(PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES), 0 },
#if CUDA_VERSION >= 12020
    { ATTRIBUTE(HOST_NUMA_ID), -1 },
#endif
#if CUDA_VERSION >= 13000
    { ATTRIBUTE(ONLY_PARTIAL_HOST_NATIVE_ATOMIC_SUPPORTED), 0 },
#endif
    { 133, 0 }, /* MPS_ENABLED, which some headers of CUDA 12 count but do not name */
};

enum { FIRST_PCI_BUS = 0xe0 };

CUresult check_device(CUdevice device)
{
    return device >= 0 && device < settings.devices ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

int device_attribute(CUdevice_attribute attribute)
{
    for (int i = 0; i < MAX_OVERRIDES && settings.attributes[i].name[0]; i++)
        if (strtol(settings.attributes[i].name, NULL, 10) == attribute)
            return settings.attributes[i].value;
    if (attribute == ATTRIBUTE(MULTIPROCESSOR_COUNT))
        return settings.sms;
    if (attribute == ATTRIBUTE(KERNEL_EXEC_TIMEOUT))
        return settings.watchdog_ns != 0;
    for (size_t i = 0; i < COUNT_OF(fixed_attributes); i++)
        if (fixed_attributes[i].attribute == attribute)
            return fixed_attributes[i].value;
    die("device attribute %d is not implemented", attribute);
}

CUresult cuDeviceGetAttribute(int *pi, CUdevice_attribute attrib, CUdevice dev)
{
    ENTER(NEEDS_INIT);
    REQUIRE_VALID(pi && attrib > 0 && attrib < ATTRIBUTE(MAX));
    TRY(check_device(dev));
    *pi = attrib == ATTRIBUTE(PCI_BUS_ID) ? FIRST_PCI_BUS + dev : device_attribute(attrib);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count)
{
    ENTER(NEEDS_INIT);
    REQUIRE_VALID(count);
    *count = settings.devices;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    ENTER(NEEDS_INIT);
    REQUIRE_VALID(device);
    TRY(check_device(ordinal));
    *device = ordinal;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int len, CUdevice dev)
{
    ENTER(NEEDS_INIT);
    REQUIRE_VALID(name && len > 0);
    TRY(check_device(dev));
    format_text(name, len, "simulated");
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetPCIBusId(char *pciBusId, int len, CUdevice dev)
{
    ENTER(NEEDS_INIT);
    REQUIRE_VALID(pciBusId && len > 0);
    TRY(check_device(dev));
    format_text(pciBusId, len, "0000:%02X:00.0", FIRST_PCI_BUS + dev);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice dev)
{
    ENTER(NEEDS_INIT);
    REQUIRE_VALID(uuid);
    TRY(check_device(dev));
    *uuid = (CUuuid){ "simulated" };
    uuid->bytes[sizeof uuid->bytes - 1] = (char)dev;
    return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice dev)
{
    ENTER(NEEDS_INIT);
    REQUIRE_VALID(bytes);
    TRY(check_device(dev));
    *bytes = settings.memory_bytes;
    return CUDA_SUCCESS;
}
