/* The driver, the context and the probes' module. */
#include "gpu.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "checks.h"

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

void gpu_require(int result, const char *call)
{
    const char *remedy = rk_driver_remedy(result);
    if (result != 0)
        conclude(VERDICT_PROBLEM, json_pack("{s:i}", "error", result),
                 remedy ? remedy : REMEDY_REPORT, "%s failed with %s", call,
                 gpu_error_text(result));
}

enum verdict verdict_without_gpu(void)
{
    return is_backend_demanded("cuda") ? VERDICT_PROBLEM : VERDICT_WARNING;
}

void gpu_start_driver(void)
{
    char why[RK_TEXT_SIZE];
    announce_step("loading libcuda.so.1, and cuInit");
    if (rk_driver_load(&gpu.driver, why, sizeof why))
        return;

    /* The loader's sentence is the cause, then "; " and a remedy. */
    const char *remedy = REMEDY_REPORT;
    char *split = strrchr(why, ';');
    if (split && split[1] == ' ') {
        *split = '\0';
        if (strcmp(split + 2, RK_CU_NO_REMEDY) != 0)
            remedy = split + 2;
    }
    json_t *version = gpu.driver.version ? json_integer(gpu.driver.version) : json_null();
    conclude(verdict_without_gpu(), json_pack("{s:o}", "cuda_version", version), remedy, "%s", why);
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
        conclude(VERDICT_SKIPPED, NULL, "build rk where nvcc 12.0 or later is on the PATH",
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
