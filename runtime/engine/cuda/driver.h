/* The CUDA driver, loaded at run time. Declared here so that rk builds without CUDA's headers. */
#ifndef RK_ENGINE_CUDA_DRIVER_H
#define RK_ENGINE_CUDA_DRIVER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    RK_CU_LEAST_VERSION = 12000,
    RK_CU_LEAST_ARCHITECTURE = 75,
    RK_CU_OUT_OF_MEMORY = 2,
    RK_CU_ECC_UNCORRECTABLE = 214,
    RK_CU_NOT_READY = 600,
    RK_CU_STREAM_NON_BLOCKING = 1,
    RK_CU_HOST_PORTABLE_MAPPED = 1 | 2,

    RK_CU_DEVICE_CLOCK_KHZ = 13,
    RK_CU_DEVICE_SM_COUNT = 16,
    RK_CU_DEVICE_WATCHDOG = 17,
    RK_CU_DEVICE_CAN_MAP_HOST = 19,
    RK_CU_DEVICE_MEMORY_KHZ = 36,
    RK_CU_DEVICE_BUS_BITS = 37,
    RK_CU_DEVICE_SM_THREADS = 39,
    RK_CU_DEVICE_UNIFIED_ADDRESSING = 41,
    RK_CU_DEVICE_MAJOR = 75,
    RK_CU_DEVICE_MINOR = 76,
    RK_CU_DEVICE_COOPERATIVE = 95,
    RK_CU_DEVICE_SHARED_OPT_IN = 97,
    RK_CU_DEVICE_CAN_REGISTER = 99,
    RK_CU_DEVICE_USES_HOST_PAGE_TABLES = 100,

    RK_CU_FUNCTION_STATIC_SHARED = 1,
    RK_CU_FUNCTION_REGISTERS = 4,
    RK_CU_FUNCTION_MAX_DYNAMIC_SHARED = 8
};

/* Each function is asked for at the version whose prototype stands here, never at the driver's own:
 * later versions of some take other arguments. Contexts, modules, functions and streams are void *,
 * and device addresses uint64_t. */
/* clang-format off */
#define RK_CUDA_FUNCTIONS(f)                                                                       \
    f(cuInit, 2000, unsigned)                                                                      \
    f(cuGetErrorString, 6000, int, const char **)                                                  \
    f(cuGetErrorName, 6000, int, const char **)                                                    \
    f(cuDeviceGetCount, 2000, int *)                                                               \
    f(cuDeviceGet, 2000, int *, int)                                                               \
    f(cuDeviceGetName, 2000, char *, int, int)                                                     \
    f(cuDeviceGetAttribute, 2000, int *, int, int)                                                 \
    f(cuDeviceTotalMem, 3020, size_t *, int)                                                       \
    f(cuDeviceGetPCIBusId, 4010, char *, int, int)                                                 \
    f(cuDevicePrimaryCtxRetain, 7000, void **, int)                                                \
    f(cuDevicePrimaryCtxRelease, 11000, int)                                                       \
    f(cuDevicePrimaryCtxReset, 11000, int)                                                         \
    f(cuCtxCreate, 3020, void **, unsigned, int)                                                   \
    f(cuCtxDestroy, 4000, void *)                                                                  \
    f(cuCtxSetCurrent, 4000, void *)                                                               \
    f(cuCtxSetLimit, 3010, int, size_t)                                                            \
    f(cuCtxSynchronize, 2000, void)                                                                \
    f(cuModuleLoadData, 2000, void **, const void *)                                               \
    f(cuModuleUnload, 2000, void *)                                                                \
    f(cuModuleGetFunction, 2000, void **, void *, const char *)                                    \
    f(cuFuncLoad, 12040, void *)                                                                   \
    f(cuFuncGetAttribute, 2020, int *, int, void *)                                                \
    f(cuFuncSetAttribute, 9000, void *, int, int)                                                  \
    f(cuOccupancyMaxActiveBlocksPerMultiprocessor, 6050, int *, void *, int, size_t)               \
    f(cuMemAlloc, 3020, uint64_t *, size_t)                                                        \
    f(cuMemFree, 3020, uint64_t)                                                                   \
    f(cuMemHostAlloc, 2020, void **, size_t, unsigned)                                             \
    f(cuMemFreeHost, 2000, void *)                                                                 \
    f(cuMemHostRegister, 6050, void *, size_t, unsigned)                                           \
    f(cuMemHostUnregister, 4000, void *)                                                           \
    f(cuMemHostGetDevicePointer, 3020, uint64_t *, void *, unsigned)                               \
    f(cuMemsetD8Async, 3020, uint64_t, unsigned char, size_t, void *)                              \
    f(cuMemcpyHtoD, 3020, uint64_t, const void *, size_t)                                          \
    f(cuMemcpyHtoDAsync, 3020, uint64_t, const void *, size_t, void *)                             \
    f(cuMemcpyDtoHAsync, 3020, void *, uint64_t, size_t, void *)                                   \
    f(cuStreamCreate, 2000, void **, unsigned)                                                     \
    f(cuStreamDestroy, 4000, void *)                                                               \
    f(cuStreamQuery, 2000, void *)                                                                 \
    f(cuStreamSynchronize, 2000, void *)                                                           \
    f(cuLaunchKernel, 4000, void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,    \
      unsigned, void *, void **, void **)                                                          \
    f(cuLaunchCooperativeKernel, 9000, void *, unsigned, unsigned, unsigned, unsigned, unsigned,   \
      unsigned, unsigned, void *, void **)
/* clang-format on */

#define RK_CUDA_MEMBER(name, version, ...) int (*name)(__VA_ARGS__);

struct rk_driver {
    int version;
    RK_CUDA_FUNCTIONS(RK_CUDA_MEMBER)
};

/* Opens libcuda.so.1, for good, and calls cuInit. On failure `why` has the cause and the remedy. */
bool rk_driver_load(struct rk_driver *driver, char *why, size_t capacity);

/* What to do about a result, or NULL. */
const char *rk_driver_remedy(int result);

/* The driver's words for a result, then "; " and its remedy, or else RK_CU_NO_REMEDY. */
#define RK_CU_NO_REMEDY "run rkctl doctor"
void rk_driver_explain(const struct rk_driver *driver, const char *call, int result, char *text,
                       size_t capacity);

#endif
