/* The driver, the context and the probes' module. */
#include "gpu.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

struct gpu gpu;

const char *gpu_error_text(int result)
{
    static char text[96];
    const char *name = NULL;
    if (gpu.driver.cuGetErrorName(result, &name) != 0 || !name)
        name = "an unknown error";
    snprintf(text, sizeof text, "%s (%d)", name, result);
    return text;
}

static const char *remedy_for(int result)
{
    switch (result) {
    case 2: /* out of memory */
        return "free memory on the GPU; nvidia-smi shows who holds it";
    case 34: /* a stub library */
        return "take the CUDA toolkit's stubs/ folder off LD_LIBRARY_PATH";
    case 46: /* the device is unavailable */
        return "end the program that holds the GPU, or share it with nvidia-smi -c DEFAULT";
    case 100: /* no device */
        return "see that nvidia-smi lists a GPU, that CUDA_VISIBLE_DEVICES does not hide it, and "
               "that a container was started with --gpus";
    case 101: /* no such ordinal */
        return "choose a GPU that 'rkctl doctor' lists";
    case 209: /* no image for this GPU */
    case 221: /* no JIT library */
    case 222: /* PTX too new */
    case 223: /* JIT disabled */
        return "build with this GPU's architecture in RK_CUDA_ARCHITECTURES, or upgrade the driver";
    case 999: /* unknown; from cuInit it is mostly this */
        return "load the kernel module with modprobe nvidia_uvm, and let this user open "
               "/dev/nvidia*; failing that, reboot";
    case 802: /* the system is not ready */
        return "start nvidia-fabricmanager";
    case 803: /* the library and the kernel module differ */
    case 804:
        return "make libcuda.so.1 and the kernel module one version: reboot after a driver "
               "upgrade, and take any cuda/compat folder off the library path";
    default:
        return REMEDY_REPORT;
    }
}

void gpu_require(int result, const char *call)
{
    if (result != 0)
        conclude(VERDICT_PROBLEM, json_pack("{s:i}", "error", result), remedy_for(result),
                 "%s failed with %s", call, gpu_error_text(result));
}

enum verdict verdict_without_gpu(void)
{
    const char *backend = getenv("RK_BACKEND");
    return backend && strcmp(backend, "cuda") == 0 ? VERDICT_PROBLEM : VERDICT_WARNING;
}

void gpu_start_driver(void)
{
    char why[RK_TEXT_SIZE];
    announce_step("loading libcuda.so.1, and cuInit");
    if (rk_driver_load(&gpu.driver, why, sizeof why))
        return;

    /* The loader's sentence is the cause, then "; " and a remedy. Some we can better. */
    const char *remedy = REMEDY_REPORT;
    char *split = strrchr(why, ';');
    if (split && split[1] == ' ') {
        *split = '\0';
        remedy = split + 2;
    }
    if (!dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD))
        remedy = "to use a GPU, install NVIDIA's driver 580 or later; give a container --gpus";
    if (gpu.driver.cuInit && strncmp(why, "cuInit", strlen("cuInit")) == 0)
        remedy = remedy_for(gpu.driver.cuInit(0));
    json_t *version = gpu.driver.version ? json_integer(gpu.driver.version) : json_null();
    conclude(verdict_without_gpu(), json_pack("{s:o}", "cuda_version", version), remedy,
             "only SIMD workers can be used: %s", why);
}

void gpu_choose(int ordinal)
{
    gpu_start_driver();
    MUST_CUDA(cuDeviceGet, &gpu.device, ordinal);
}

int gpu_attribute(int attribute)
{
    int value;
    return gpu.driver.cuDeviceGetAttribute(&value, attribute, gpu.device) == 0 ? value : -1;
}

void gpu_open(int ordinal, enum gpu_context kind)
{
    enum { MAP_HOST_MEMORY = 8 };
    const char *blocking = getenv("CUDA_LAUNCH_BLOCKING");
    if (!probe_image())
        conclude(VERDICT_SKIPPED, NULL, "build rk where nvcc 13.0 or later is on the PATH",
                 "this rkctl was built without nvcc, so it has no probe kernels");
    if (blocking && strcmp(blocking, "1") == 0)
        conclude(VERDICT_SKIPPED, NULL, "unset CUDA_LAUNCH_BLOCKING",
                 "the host cannot talk to a kernel whose launch blocks");
    gpu_choose(ordinal);
    if (kind == CONTEXT_OWN)
        MUST_CUDA(cuCtxCreate, &gpu.context, MAP_HOST_MEMORY, gpu.device);
    else
        MUST_CUDA(cuDevicePrimaryCtxRetain, &gpu.context, gpu.device);
    MUST_CUDA(cuCtxSetCurrent, gpu.context);
    MUST_CUDA(cuModuleLoadData, &gpu.module, probe_image());
}

void *gpu_kernel(const char *name)
{
    void *function;
    MUST_CUDA(cuModuleGetFunction, &function, gpu.module, name);
    MUST_CUDA(cuFuncLoad, function);
    return function;
}

void *map_shared_memory(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        conclude(VERDICT_PROBLEM, NULL, "free memory, or raise ulimit -v",
                 "cannot map %zu bytes: %s", size, strerror(errno));
    return memset(memory, 0, size);
}
