/* cuGetProcAddress. It knows every function and version in cudaTypedefs.h, and picks among them as
 * the real driver does. Those that are not implemented can be looked up, but die when called. */
#include "driver/driver.h"

#include <cudaTypedefs.h>
#include <string.h>

typedef void any_fn(void);

struct entry {
    const char *name;
    int version;
    any_fn *function;
};

static CUresult get_proc_address_v1(const char *symbol, void **function, int version,
                                    cuuint64_t flags)
{
    return cuGetProcAddress(symbol, function, version, flags, NULL);
}

/* The conditional makes the compiler check the function against that version's type. */
#define AS(name, version, function)                                           \
    {                                                                         \
#name, version, (any_fn *)(1 ? function : (PFN_##name##_v##version)0) \
    }
#define AT(name, version)                                                 \
    {                                                                     \
#name, version, (any_fn *)(1 ? name : (PFN_##name##_v##version)0) \
    }

static const struct entry implemented[] = {
    AT(cuInit, 2000),
    AT(cuDriverGetVersion, 2020),
    AT(cuGetErrorName, 6000),
    AT(cuGetErrorString, 6000),
    AS(cuGetProcAddress, 11030, get_proc_address_v1),
    AT(cuGetProcAddress, 12000),
    AT(cuDeviceGet, 2000),
    AT(cuDeviceGetCount, 2000),
    AT(cuDeviceGetName, 2000),
    AT(cuDeviceGetAttribute, 2000),
    AT(cuDeviceGetPCIBusId, 4010),
    AT(cuDeviceGetUuid, 9020),
    AT(cuDeviceGetUuid, 11040),
    AT(cuDeviceTotalMem, 3020),
    AT(cuDevicePrimaryCtxRetain, 7000),
    AT(cuDevicePrimaryCtxGetState, 7000),
    AT(cuDevicePrimaryCtxRelease, 11000),
    AT(cuDevicePrimaryCtxReset, 11000),
    AT(cuDevicePrimaryCtxSetFlags, 11000),
    AS(cuCtxCreate, 3020, cuCtxCreate_v2),
    AT(cuCtxDestroy, 4000),
    AT(cuCtxSetCurrent, 4000),
    AT(cuCtxGetCurrent, 4000),
    AT(cuCtxPushCurrent, 4000),
    AT(cuCtxPopCurrent, 4000),
    AT(cuCtxGetDevice, 2000),
    AT(cuCtxSynchronize, 2000),
    AT(cuCtxSetLimit, 3010),
    AT(cuCtxGetLimit, 3010),
    AT(cuCtxGetStreamPriorityRange, 5050),
    AT(cuModuleLoadData, 2000),
    AT(cuModuleLoadFatBinary, 2000),
    AT(cuModuleUnload, 2000),
    AT(cuModuleGetFunction, 2000),
    AT(cuModuleGetGlobal, 3020),
    AT(cuFuncGetAttribute, 2020),
    AT(cuFuncSetAttribute, 9000),
    AT(cuOccupancyMaxActiveBlocksPerMultiprocessor, 6050),
    AT(cuMemAlloc, 3020),
    AT(cuMemFree, 3020),
    AT(cuMemGetInfo, 3020),
    AT(cuMemGetAddressRange, 3020),
    AT(cuMemAllocHost, 3020),
    AT(cuMemHostAlloc, 2020),
    AT(cuMemFreeHost, 2000),
    AT(cuMemHostRegister, 6050),
    AT(cuMemHostUnregister, 4000),
    AT(cuMemHostGetDevicePointer, 3020),
    AT(cuPointerGetAttribute, 4000),
    AT(cuMemcpyHtoD, 3020),
    AT(cuMemcpyDtoH, 3020),
    AT(cuMemcpyDtoD, 3020),
    AT(cuMemcpyHtoDAsync, 3020),
    AT(cuMemcpyDtoHAsync, 3020),
    AT(cuMemcpyDtoDAsync, 3020),
    AT(cuMemsetD8, 3020),
    AT(cuMemsetD32, 3020),
    AT(cuMemsetD8Async, 3020),
    AT(cuMemsetD32Async, 3020),
    AT(cuStreamCreate, 2000),
    AT(cuStreamCreateWithPriority, 5050),
    AT(cuStreamDestroy, 4000),
    AT(cuStreamQuery, 2000),
    AT(cuStreamSynchronize, 2000),
    AT(cuLaunchKernel, 4000),
    AT(cuLaunchCooperativeKernel, 9000),
#if CUDA_VERSION >= 12040
    AT(cuFuncLoad, 12040),
#endif
#if CUDA_VERSION >= 12050
    AS(cuCtxCreate, 12050, cuCtxCreate_v4),
#endif
#if CUDA_VERSION >= 13000
    AS(cuCtxGetDevice, 13000, cuCtxGetDevice_v2),
    AS(cuCtxSynchronize, 13000, cuCtxSynchronize_v2),
#endif
};

#define DRIVER_FUNCTION(name, version)                              \
    static void missing_##name##_##version(void)                    \
    {                                                               \
        die("%s at version %d is not implemented", #name, version); \
    }
#include "driver_functions.inc"
#undef DRIVER_FUNCTION

static const struct entry declared[] = {
#define DRIVER_FUNCTION(name, version) { #name, version, missing_##name##_##version },
#include "driver_functions.inc"
};

/* dlsym of a bare name gives the oldest form, whose arguments are not those in cuda.h. */
#define OLDEST_FORM(name)                                                                    \
    __attribute__((visibility("default"))) void oldest_##name(void) __asm__(#name);          \
    void oldest_##name(void)                                                                 \
    {                                                                                        \
        die("the symbol %s is the oldest form of that call, and is not implemented", #name); \
    }

OLDEST_FORM(cuDeviceTotalMem)
OLDEST_FORM(cuDevicePrimaryCtxRelease)
OLDEST_FORM(cuDevicePrimaryCtxReset)
OLDEST_FORM(cuCtxCreate)
OLDEST_FORM(cuCtxDestroy)
OLDEST_FORM(cuCtxPushCurrent)
OLDEST_FORM(cuCtxPopCurrent)
OLDEST_FORM(cuModuleGetGlobal)
OLDEST_FORM(cuMemAlloc)
OLDEST_FORM(cuMemFree)
OLDEST_FORM(cuMemGetInfo)
OLDEST_FORM(cuMemHostRegister)
OLDEST_FORM(cuMemHostGetDevicePointer)
OLDEST_FORM(cuMemcpyHtoD)
OLDEST_FORM(cuMemcpyDtoH)
OLDEST_FORM(cuMemcpyDtoD)
OLDEST_FORM(cuMemsetD8)
OLDEST_FORM(cuMemsetD32)
OLDEST_FORM(cuStreamDestroy)
OLDEST_FORM(cuGetProcAddress)

static any_fn *function_of(const struct entry *form)
{
    for (const struct entry *entry = implemented; entry < implemented + COUNT_OF(implemented);
         entry++)
        if (entry->version == form->version && strcmp(entry->name, form->name) == 0)
            return entry->function;
    return form->function;
}

CUresult cuGetProcAddress(const char *symbol, void **pfn, int cudaVersion, cuuint64_t flags,
                          CUdriverProcAddressQueryResult *symbolStatus)
{
    ENTER(NEEDS_NOTHING);
    REQUIRE_VALID(symbol && pfn && cudaVersion <= settings.driver_version);
    if (flags & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM)
        die("the per-thread default stream is not implemented");
    CUdriverProcAddressQueryResult status = CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    const struct entry *best = NULL;
    for (const struct entry *entry = declared; entry < declared + COUNT_OF(declared); entry++) {
        if (entry->version > settings.driver_version || strcmp(entry->name, symbol) != 0)
            continue;
        status = CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT;
        if (entry->version <= cudaVersion && (!best || entry->version > best->version))
            best = entry;
    }
    *pfn = best ? (void *)function_of(best) : NULL;
    if (symbolStatus)
        *symbolStatus = best ? CU_GET_PROC_ADDRESS_SUCCESS : status;
    return CUDA_SUCCESS;
}
