/* As much of the CUDA driver as rk needs. The program has the soname libcuda.so.1, so that is what
 * rk's dlopen finds. A call that is missing here ends the program. */
#include <stdlib.h>
#include <string.h>

#include "fail.h"
#include "machine.h"
#include "script.h"
#include "spaces.h"

enum { NOT_READY = 600, INVALID_VALUE = 1 };

int cuDriverGetVersion(int *version);
int cuGetProcAddress_v2(const char *name, void **address, int version, uint64_t flags, int *found);

static int succeed(void)
{
    return 0;
}

static int refuse(void)
{
    return INVALID_VALUE;
}

static int missing(void)
{
    fail("rk has made a call to the CUDA driver that the model lacks");
}

static int give_zero(int *value)
{
    *value = 0;
    return 0;
}

static int give_one(int *value)
{
    *value = 1;
    return 0;
}

static int give_handle(void **handle)
{
    *handle = &gpu;
    return 0;
}

static int get_name(char *name, int capacity)
{
    snprintf(name, capacity, "NVIDIA H200");
    return 0;
}

static int get_device_attribute(int *value, int attribute)
{
    static const int attributes[] = {
        [13] = 1980000,             /* kHz */
        [16] = 132,                 /* multiprocessors */
        [19] = 1,                   /* It maps host memory. */
        [36] = 3201000,             /* kHz of memory */
        [37] = 6016,                /* bits of the memory bus */
        [39] = 2048,                /* threads of a multiprocessor */
        [41] = 1,                   /* It shares its addresses with the host. */
        [75] = 9,                   /* compute capability */
        [95] = 1,                   /* It launches cooperative kernels. */
        [97] = SHARED_BYTES - 1024, /* of a block */
        [99] = 1,                   /* It pins the program's pages. */
        [100] = 0,                  /* It has page tables of its own. */
    };
    if ((size_t)attribute >= sizeof attributes / sizeof *attributes)
        return INVALID_VALUE;
    *value = attributes[attribute];
    return 0;
}

static int load_module(const void **module, const void *fatbin)
{
    *module = fatbin;
    return 0;
}

static int get_function(const struct kernel **kernel, const void *module, const char *name)
{
    *kernel = load_kernel(module, name);
    return 0;
}

static int get_function_attribute(int *value, int attribute, const struct kernel *kernel)
{
    enum { STATIC_SHARED = 1, REGISTERS = 4 };
    *value = (int)(attribute == STATIC_SHARED ? kernel->shared_bytes : kernel->registers);
    return attribute == STATIC_SHARED || attribute == REGISTERS ? 0 : INVALID_VALUE;
}

static int allocate_memory(uint64_t *address, size_t bytes)
{
    *address = allocate_on_device(bytes);
    return 0;
}

static int free_memory(void)
{
    free_on_device();
    return 0;
}

static int register_pages(void *start, size_t bytes)
{
    pin(start, bytes);
    return 0;
}

static int unregister_pages(void *start)
{
    unpin(start);
    return 0;
}

static int map_pages(void **address, void *start)
{
    *address = start;
    return 0;
}

static int query(void)
{
    return kernel_has_ended() ? 0 : NOT_READY;
}

static int synchronize(void)
{
    while (!kernel_has_ended())
        ;
    return 0;
}

static int fill(void *start, unsigned char value, size_t bytes)
{
    synchronize();
    memset(start, value, bytes);
    return 0;
}

static int copy(void *to, const void *from, size_t bytes)
{
    synchronize();
    memcpy(to, from, bytes);
    return 0;
}

static int launch_kernel(const struct kernel *kernel, unsigned blocks, unsigned grid_y,
                         unsigned grid_z, unsigned threads, unsigned block_y, unsigned block_z,
                         unsigned shared_bytes, void *stream, void **arguments)
{
    (void)stream;
    if (grid_y * grid_z * block_y * block_z != 1)
        fail("the model has only grids and blocks of one dimension");
    launch_when_free(kernel, blocks, threads, shared_bytes, arguments);
    return 0;
}

/* Each function declares only the leading parameters that it uses, as Linux's ABIs allow. */
static const struct {
    const char *name;
    void *address;
} functions[] = {
    { "cuInit", succeed },
    { "cuGetErrorString", refuse },
    { "cuDeviceGetCount", give_one },
    { "cuDeviceGet", give_zero },
    { "cuDeviceGetName", get_name },
    { "cuDeviceGetAttribute", get_device_attribute },
    { "cuDeviceGetPCIBusId", refuse },
    { "cuDevicePrimaryCtxRetain", give_handle },
    { "cuDevicePrimaryCtxRelease", succeed },
    { "cuCtxSetCurrent", succeed },
    { "cuModuleLoadData", load_module },
    { "cuModuleUnload", succeed },
    { "cuModuleGetFunction", get_function },
    { "cuFuncLoad", succeed },
    { "cuFuncGetAttribute", get_function_attribute },
    { "cuFuncSetAttribute", succeed },
    { "cuOccupancyMaxActiveBlocksPerMultiprocessor", give_one },
    { "cuMemAlloc", allocate_memory },
    { "cuMemFree", free_memory },
    { "cuMemHostRegister", register_pages },
    { "cuMemHostUnregister", unregister_pages },
    { "cuMemHostGetDevicePointer", map_pages },
    { "cuMemsetD8Async", fill },
    { "cuMemcpyHtoDAsync", copy },
    { "cuMemcpyDtoHAsync", copy },
    { "cuStreamCreate", give_handle },
    { "cuStreamDestroy", succeed },
    { "cuStreamQuery", query },
    { "cuStreamSynchronize", synchronize },
    { "cuLaunchKernel", launch_kernel },
    { "cuLaunchCooperativeKernel", launch_kernel },
};

int cuDriverGetVersion(int *version)
{
    *version = 13000;
    return 0;
}

int cuGetProcAddress_v2(const char *name, void **address, int version, uint64_t flags, int *found)
{
    (void)version, (void)flags, (void)found;
    *address = missing;
    for (size_t at = 0; at < sizeof functions / sizeof *functions; at++)
        if (!strcmp(functions[at].name, name))
            *address = functions[at].address;
    return 0;
}
