#include "engine/opencl/api.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <string.h>

#include "base/error.h"

#define SYMBOL(Result, name, ...) { #name, offsetof(struct rk_opencl_api, name) },

static const struct {
    const char *name;
    size_t offset;
} symbols[] = { RK_OPENCL_FUNCTIONS(SYMBOL) };

int rk_opencl_api_load(struct rk_opencl_api *api)
{
    void *library = dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_NODELETE);
    if (!library)
        return rk_fail(-ENXIO,
                       "there is no OpenCL loader (%s); install your GPU's OpenCL driver, and "
                       "ocl-icd-libopencl1",
                       dlerror());
    for (size_t at = 0; at < sizeof symbols / sizeof *symbols; at++) {
        void *address = dlsym(library, symbols[at].name);
        if (!address)
            return rk_fail(-ENXIO,
                           "the OpenCL loader lacks %s; install one for OpenCL 2.0 or later",
                           symbols[at].name);
        memcpy((char *)api + symbols[at].offset, &address, sizeof address);
    }
    return 0;
}

int rk_opencl_check(const char *call, int32_t result)
{
    enum { UNAVAILABLE = -2, ALLOCATION_FAILURE = -4, OUT_OF_RESOURCES = -5, NO_HOST_MEMORY = -6 };
    const bool lacks_memory = result == ALLOCATION_FAILURE || result == NO_HOST_MEMORY;
    if (!result)
        return 0;
    return rk_fail(lacks_memory ? -ENOMEM : -EIO, "%s failed with OpenCL error %d%s", call, result,
                   lacks_memory                 ? " (out of memory)"
                   : result == UNAVAILABLE      ? " (the device is not available)"
                   : result == OUT_OF_RESOURCES ? " (out of resources, or a kernel has faulted)"
                                                : "");
}
