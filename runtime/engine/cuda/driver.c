#include "engine/cuda/driver.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#define SYMBOL(name, version, ...) { #name, version, offsetof(struct rk_driver, name) },

static const struct {
    const char *name;
    int version;
    size_t offset;
} symbols[] = { RK_CUDA_FUNCTIONS(SYMBOL) };

static const char *remedy(int result)
{
    switch (result) {
    case 2:
        return "free some GPU memory, or ask for fewer keys or smaller rings";
    case 3:
        return "a process forked after CUDA started must exec before it can use a GPU";
    case 34:
        return "a stub libcuda.so.1 comes before the real one on the library path";
    case 100:
        return "check nvidia-smi and CUDA_VISIBLE_DEVICES, and give a container its GPU";
    case 209:
    case 221:
    case 222:
    case 223:
        return "build the module for this GPU's architecture";
    case 700:
    case 714:
    case 715:
    case 716:
    case 717:
    case 718:
    case 719:
        return "a handler, or other CUDA code of this program, has a bug; only a new process can "
               "use the GPU again";
    case 702:
        return "a handler outlasted the display watchdog; only a new process can use the GPU again";
    case 803:
        return "the driver's library and its kernel module differ; reboot or reinstall the driver";
    default:
        return "run rkctl doctor";
    }
}

void rk_driver_explain(const struct rk_driver *driver, const char *call, int result, char *text,
                       size_t capacity)
{
    const char *words = NULL;
    if (!driver->cuGetErrorString || driver->cuGetErrorString(result, &words) || !words)
        words = "no description";
    snprintf(text, capacity, "%s failed with CUDA error %d (%s); %s", call, result, words,
             remedy(result));
}

static bool check_version(struct rk_driver *driver, void *library, char *why, size_t capacity)
{
    int (*get_version)(int *) = (int (*)(int *))dlsym(library, "cuDriverGetVersion");
    int result = get_version ? get_version(&driver->version) : 0;
    if (result)
        rk_driver_explain(driver, "cuDriverGetVersion", result, why, capacity);
    else if (driver->version < RK_CU_LEAST_VERSION)
        snprintf(why, capacity,
                 "the CUDA driver is version %d.%d and rk needs %d.0; install driver 580 or later",
                 driver->version / 1000, driver->version % 1000 / 10, RK_CU_LEAST_VERSION / 1000);
    return !result && driver->version >= RK_CU_LEAST_VERSION;
}

bool rk_driver_load(struct rk_driver *driver, char *why, size_t capacity)
{
    memset(driver, 0, sizeof *driver);
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NODELETE);
    if (!library) {
        snprintf(why, capacity, "there is no CUDA driver (%s); install NVIDIA's to use a GPU",
                 dlerror());
        return false;
    }
    if (!check_version(driver, library, why, capacity))
        return false;

    /* dlsym of a bare name would give its oldest form. */
    typedef int get_address_fn(const char *, void **, int, uint64_t, int *);
    get_address_fn *get_address = (get_address_fn *)dlsym(library, "cuGetProcAddress_v2");
    for (size_t at = 0; at < sizeof symbols / sizeof *symbols; at++) {
        void *address = NULL;
        if (!get_address || get_address(symbols[at].name, &address, symbols[at].version, 0, NULL) ||
            !address) {
            snprintf(why, capacity, "the CUDA driver lacks %s; reinstall it", symbols[at].name);
            return false;
        }
        memcpy((char *)driver + symbols[at].offset, &address, sizeof address);
    }
    int result = driver->cuInit(0);
    if (result)
        rk_driver_explain(driver, "cuInit", result, why, capacity);
    return !result;
}
