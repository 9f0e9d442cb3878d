#include "gpu/device.h"

#include <ctype.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <rk/rk.h>

#include "gpu/kernels.h"
#include "harness/contest.h"
#include "harness/cpus.h"
#include "harness/fail.h"

struct rk_driver cu;

static int device;
static void *module;

void fail_cuda(const char *call, int result)
{
    char text[RK_TEXT_SIZE];
    rk_driver_explain(&cu, call, result, text, sizeof text);
    fail("%s", text);
}

static __attribute__((noreturn)) void skip(const char *why)
{
    fprintf(stderr, "rk-bench: no GPU case can run: %s\n", why);
    exit(EXIT_SKIPPED);
}

static int numa_node(void)
{
    char bus[32], path[96], line[16];
    if (cu.cuDeviceGetPCIBusId(bus, sizeof bus, device))
        return ANY_NODE;
    for (char *letter = bus; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    snprintf(path, sizeof path, "/sys/bus/pci/devices/%s/numa_node", bus);
    FILE *file = fopen(path, "re");
    if (!file)
        return ANY_NODE;
    int node = fgets(line, sizeof line, file) ? (int)strtol(line, NULL, 10) : ANY_NODE;
    fclose(file);
    return node;
}

/* The context is held throughout, or each of rk's rounds would make and destroy it. Its default is
 * to spin in a synchronisation, which is what the peers want. */
void open_device(void)
{
    static char name[RK_NAME_SIZE];
    char why[RK_TEXT_SIZE];
    void *context;
    if (!peer_kernels())
        skip("this build has no GPU code; it needs nvcc 12.0 or later");
    if (!rk_driver_load(&cu, why, sizeof why))
        skip(why);
    CU(cuDeviceGet, &device, 0);
    CU(cuDeviceGetName, name, sizeof name - 1, device);
    CU(cuDevicePrimaryCtxRetain, &context, device);
    CU(cuCtxSetCurrent, context);
    CU(cuModuleLoadData, &module, peer_kernels());
    choose_seats(numa_node());
    settings.device = name;
    settings.simulated = !strcmp(name, "simulated");
    settings.quick |= settings.simulated; /* more rounds would show nothing more */
}

void close_device(void)
{
    CU(cuModuleUnload, module);
    CU(cuDevicePrimaryCtxRelease, device);
}

void *find_call(const char *name, int version)
{
    typedef int get_address_fn(const char *, void **, int, uint64_t, int *);
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NODELETE), *call = NULL;
    get_address_fn *get_address =
        library ? (get_address_fn *)dlsym(library, "cuGetProcAddress_v2") : NULL;
    return get_address && !get_address(name, &call, version, 0, NULL) ? call : NULL;
}

void *find_kernel(const char *name)
{
    void *kernel;
    CU(cuModuleGetFunction, &kernel, module, name);
    CU(cuFuncLoad, kernel);
    return kernel;
}

int sm_count(void)
{
    int count;
    CU(cuDeviceGetAttribute, &count, RK_CU_DEVICE_SM_COUNT, device);
    return count;
}

void *open_stream(void)
{
    void *stream;
    CU(cuStreamCreate, &stream, RK_CU_STREAM_NON_BLOCKING);
    return stream;
}

bool kernel_is_running(void *stream)
{
    int result = cu.cuStreamQuery(stream);
    if (result && result != RK_CU_NOT_READY)
        fail_cuda("the kernel", result);
    return result;
}

void *allocate_pinned(size_t bytes, uint64_t *address)
{
    void *memory;
    CU(cuMemHostAlloc, &memory, bytes, RK_CU_HOST_PORTABLE_MAPPED);
    if (address)
        CU(cuMemHostGetDevicePointer, address, memory, 0);
    return memset(memory, 0, bytes);
}
