/* The OpenCL loader, opened at run time. Declared here so that rk builds without OpenCL's headers.
 */
#ifndef RK_ENGINE_OPENCL_API_H
#define RK_ENGINE_OPENCL_API_H

#include <stddef.h>
#include <stdint.h>

/* clang-format off */
#define RK_OPENCL_CONSTANTS(f)                                                                     \
    f(CL_BUILD_PROGRAM_FAILURE, -11)                                                               \
    f(CL_PLATFORM_NOT_FOUND_KHR, -1001)                                                            \
    f(CL_COMPLETE, 0)                                                                              \
    f(CL_DEVICE_TYPE_CPU, 1 << 1)                                                                  \
    f(CL_DEVICE_TYPE_GPU, 1 << 2)                                                                  \
    f(CL_DEVICE_TYPE_ACCELERATOR, 1 << 3)                                                          \
    f(CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT, 1 << 7)                                                 \
    f(CL_DEVICE_SVM_COARSE_GRAIN_BUFFER, 1 << 0)                                                   \
    f(CL_DEVICE_SVM_FINE_GRAIN_BUFFER, 1 << 1)                                                     \
    f(CL_DEVICE_SVM_FINE_GRAIN_SYSTEM, 1 << 2)                                                     \
    f(CL_DEVICE_SVM_ATOMICS, 1 << 3)                                                               \
    f(CL_DEVICE_ATOMIC_ORDER_ACQ_REL, 1 << 1)                                                      \
    f(CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES, 1 << 6)                                                  \
    f(CL_MEM_READ_WRITE, 1 << 0)                                                                   \
    f(CL_MEM_SVM_FINE_GRAIN_BUFFER, 1 << 10)                                                       \
    f(CL_MEM_SVM_ATOMICS, 1 << 11)                                                                 \
    f(CL_PLATFORM_NAME, 0x902)                                                                     \
    f(CL_DEVICE_TYPE, 0x1000)                                                                      \
    f(CL_DEVICE_MAX_COMPUTE_UNITS, 0x1002)                                                         \
    f(CL_DEVICE_MAX_WORK_GROUP_SIZE, 0x1004)                                                       \
    f(CL_DEVICE_ADDRESS_BITS, 0x100d)                                                              \
    f(CL_DEVICE_SINGLE_FP_CONFIG, 0x101b)                                                          \
    f(CL_DEVICE_COMPILER_AVAILABLE, 0x1028)                                                        \
    f(CL_DEVICE_NAME, 0x102b)                                                                      \
    f(CL_DRIVER_VERSION, 0x102d)                                                                   \
    f(CL_DEVICE_VERSION, 0x102f)                                                                   \
    f(CL_DEVICE_DOUBLE_FP_CONFIG, 0x1032)                                                          \
    f(CL_DEVICE_SVM_CAPABILITIES, 0x1053)                                                          \
    f(CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES, 0x1063)                                                \
    f(CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT, 0x1069)                                             \
    f(CL_CONTEXT_PLATFORM, 0x1084)                                                                 \
    f(CL_PROGRAM_BINARY_SIZES, 0x1165)                                                             \
    f(CL_PROGRAM_BINARIES, 0x1166)                                                                 \
    f(CL_PROGRAM_BUILD_LOG, 0x1183)                                                                \
    f(CL_KERNEL_EXEC_INFO_SVM_PTRS, 0x11b6)                                                        \
    f(CL_EVENT_COMMAND_EXECUTION_STATUS, 0x11d3)
#define RK_OPENCL_CONSTANT(name, value) RK_##name = (value),
/* clang-format on */

enum { RK_OPENCL_CONSTANTS(RK_OPENCL_CONSTANT) };

/* Platforms, devices and all other objects are void *. So are callbacks, of which rk gives none. */
/* clang-format off */
#define RK_OPENCL_FUNCTIONS(f)                                                                     \
    f(int32_t, clGetPlatformIDs, uint32_t, void **, uint32_t *)                                    \
    f(int32_t, clGetPlatformInfo, void *, uint32_t, size_t, void *, size_t *)                      \
    f(int32_t, clGetDeviceIDs, void *, uint64_t, uint32_t, void **, uint32_t *)                    \
    f(int32_t, clGetDeviceInfo, void *, uint32_t, size_t, void *, size_t *)                        \
    f(void *, clCreateContext, const intptr_t *, uint32_t, void *const *, void *, void *, int32_t *)\
    f(void *, clCreateCommandQueueWithProperties, void *, void *, const uint64_t *, int32_t *)     \
    f(void *, clCreateProgramWithSource, void *, uint32_t, const char **, const size_t *, int32_t *)\
    f(void *, clCreateProgramWithBinary, void *, uint32_t, void *const *, const size_t *,          \
      const unsigned char **, int32_t *, int32_t *)                                                \
    f(int32_t, clBuildProgram, void *, uint32_t, void *const *, const char *, void *, void *)      \
    f(int32_t, clGetProgramInfo, void *, uint32_t, size_t, void *, size_t *)                       \
    f(int32_t, clGetProgramBuildInfo, void *, void *, uint32_t, size_t, void *, size_t *)          \
    f(void *, clCreateKernel, void *, const char *, int32_t *)                                     \
    f(int32_t, clSetKernelArgSVMPointer, void *, uint32_t, const void *)                           \
    f(int32_t, clSetKernelExecInfo, void *, uint32_t, size_t, const void *)                        \
    f(void *, clSVMAlloc, void *, uint64_t, size_t, uint32_t)                                      \
    f(void, clSVMFree, void *, void *)                                                             \
    f(int32_t, clEnqueueSVMMemcpy, void *, uint32_t, void *, const void *, size_t, uint32_t,       \
      void *const *, void **)                                                                      \
    f(int32_t, clEnqueueSVMMemFill, void *, void *, const void *, size_t, size_t, uint32_t,        \
      void *const *, void **)                                                                      \
    f(int32_t, clEnqueueNDRangeKernel, void *, void *, uint32_t, const size_t *, const size_t *,   \
      const size_t *, uint32_t, void *const *, void **)                                            \
    f(int32_t, clFlush, void *)                                                                    \
    f(int32_t, clFinish, void *)                                                                   \
    f(int32_t, clGetEventInfo, void *, uint32_t, size_t, void *, size_t *)                         \
    f(int32_t, clReleaseEvent, void *)                                                             \
    f(int32_t, clReleaseKernel, void *)                                                            \
    f(int32_t, clReleaseProgram, void *)                                                           \
    f(int32_t, clReleaseCommandQueue, void *)                                                      \
    f(int32_t, clReleaseContext, void *)
#define RK_OPENCL_MEMBER(Result, name, ...) Result (*name)(__VA_ARGS__);
/* clang-format on */

struct rk_opencl_api {
    RK_OPENCL_FUNCTIONS(RK_OPENCL_MEMBER)
};

/* -ENXIO: there is no loader. */
int rk_opencl_api_load(struct rk_opencl_api *api);

/* 0 for a `result` of 0, or else -ENOMEM or -EIO with a sentence. */
int rk_opencl_check(const char *call, int32_t result);

#define RK_CL(api, function, ...) rk_opencl_check(#function, (api)->function(__VA_ARGS__))

#endif
