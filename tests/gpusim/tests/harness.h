/* What the simulator's tests share. They open libcuda.so.1 by name, as any program would, and each
 * runs in a process of its own. */
#ifndef GPUSIM_HARNESS_H
#define GPUSIM_HARNESS_H

#include "gpusim.h"

#include <criterion/criterion.h>
#include <cuda.h>
#include <cudaTypedefs.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* clang-format off */
#define DRIVER_CALLS(X) \
    X(Init, 2000) X(DriverGetVersion, 2020) X(GetErrorName, 6000) X(DeviceGetName, 2000) \
    X(DeviceGetCount, 2000) X(DeviceGetAttribute, 2000) X(DevicePrimaryCtxRetain, 7000) \
    X(DevicePrimaryCtxRelease, 11000) X(CtxCreate, 3020) X(CtxSetCurrent, 4000) \
    X(CtxSynchronize, 2000) X(ModuleLoadData, 2000) X(ModuleGetFunction, 2000) \
    X(ModuleGetGlobal, 3020) X(FuncSetAttribute, 9000) \
    X(OccupancyMaxActiveBlocksPerMultiprocessor, 6050) X(MemAlloc, 3020) X(MemFree, 3020) \
    X(MemGetInfo, 3020) X(MemGetAddressRange, 3020) X(MemHostAlloc, 2020) X(MemFreeHost, 2000) \
    X(MemHostRegister, 6050) X(MemHostUnregister, 4000) X(MemHostGetDevicePointer, 3020) \
    X(PointerGetAttribute, 4000) X(MemcpyHtoD, 3020) X(MemcpyDtoH, 3020) X(MemcpyDtoD, 3020) \
    X(MemsetD8, 3020) X(MemsetD32, 3020) X(StreamCreate, 2000) X(StreamQuery, 2000) \
    X(StreamSynchronize, 2000) X(LaunchKernel, 4000) X(LaunchCooperativeKernel, 9000)
/* clang-format on */

extern struct driver_calls {
#define DECLARE_CALL(name, version) PFN_cu##name##_v##version name;
    DRIVER_CALLS(DECLARE_CALL)
    PFN_cuGetProcAddress_v12000 GetProcAddress;
} cu;

#define EXPECT_RESULT(call, expected) expect_result(call, expected, #call)
#define OK(call) EXPECT_RESULT(call, CUDA_SUCCESS)
void expect_result(CUresult result, CUresult expected, const char *call);

/* Fetches a function of gpusim.h. */
#define SIMULATOR(type, name) ((gpusim_##type##_fn *)library_symbol("gpusim_" #name))
void *library_symbol(const char *name);
struct gpusim_totals totals(void);

extern const char arithmetic_image[], features_image[], protocols_image[], mistakes_image[];
extern CUcontext context;
extern CUmodule module;

/* Only looks the calls up. Skips the test if there is no driver. */
void open_driver(void);

/* Also makes a context current and loads the image, if any. Skips the test if there is no GPU. */
void open_gpu(const char *image);

/* Skips the test unless the device is the simulator. It asks in a child, so CUDA stays untouched.
 */
void need_simulator(void);

void set_knob(const char *name, const char *value);
CUfunction kernel_named(const char *name);
CUstream new_stream(void);
int attribute(CUdevice_attribute which);

/* Zeroed, and ready for any stream. */
CUdeviceptr device_zeros(size_t size);
void *mapped_zeros(size_t size, CUdeviceptr *on_device);

/* Runs a kernel whose one parameter is `address`, and waits for it. */
CUresult run(const char *name, unsigned blocks, unsigned threads, CUdeviceptr address);

/* The same on a device copy of `data`, which is then copied back. */
void run_on(const char *name, unsigned blocks, unsigned threads, void *data, size_t size);

double seconds(void);
void sleep_us(unsigned us);

/* Queries the stream until the word has that value. False if the time or the stream runs out. */
bool await_word(CUstream stream, const uint32_t *word, uint32_t value, double limit_s);

struct outcome {
    int status; /* the exit status, or the negative of a signal */
    char errors[4096];
};

/* Runs `body` in a child, before this process has used CUDA. Its result is the exit status. */
struct outcome in_child(int (*body)(const void *argument), const void *argument, unsigned seed);

void expect_abort(struct outcome outcome, const char *words);

#endif
