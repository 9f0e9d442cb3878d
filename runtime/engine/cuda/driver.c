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

#define INSTALL_DRIVER "to use a GPU, install NVIDIA's driver 525 (CUDA 12.0) or later"
#define NEW_PROCESS ", and only a new process can use the GPU again"

/* The doctor parts a cause from its remedy at the last semicolon, so these have none. */
const char *rk_driver_remedy(int result)
{
    switch (result) {
    case 2: /* out of memory */
        return "free some GPU memory, or ask for fewer keys or smaller rings";
    case 3: /* not initialised */
        return "a process forked after CUDA started must exec before it can use a GPU";
    case 34: /* a stub library */
        return "take the CUDA toolkit's stubs/ folder off the library path";
    case 46: /* the device is unavailable */
        return "end the program that holds the GPU, or share it with nvidia-smi -c DEFAULT";
    case 100: /* no device */
        return "check nvidia-smi and CUDA_VISIBLE_DEVICES, and start a container with --gpus";
    case 101: /* no such ordinal */
        return "choose a GPU that 'rkctl doctor' lists";
    case 200: /* an image that the driver cannot read */
    case 218: /* PTX that it cannot compile */
    case 222: /* PTX too new */
        return "upgrade the driver, or build with an nvcc of its CUDA major version and with this "
               "GPU in RK_CUDA_ARCHITECTURES";
    case 209: /* no image for this GPU */
    case 221: /* no JIT library */
    case 223: /* JIT disabled */
        return "build with this GPU's architecture in RK_CUDA_ARCHITECTURES";
    case 214: /* an uncorrectable ECC error */
        return "the GPU's memory failed, so check it with nvidia-smi -q -d ECC" NEW_PROCESS;
    case 226: /* a contained error */
        return "the hardware or an access to another GPU's memory failed" NEW_PROCESS;
    case 700: /* a bad address */
    case 710: /* a failed assert */
    case 714: /* a stack error */
    case 715: /* an illegal instruction */
    case 716: /* a misaligned address */
    case 717: /* a wrong address space */
    case 718: /* a bad program counter */
    case 719: /* any other exception */
    case 721: /* tensor memory left allocated */
        return "a handler, or other CUDA code of this program, has a bug" NEW_PROCESS;
    case 702: /* the watchdog */
        return "a handler outlasted the display watchdog" NEW_PROCESS;
    case 810: /* ended by MPS */
        return "the MPS server ended this client" NEW_PROCESS;
    case 911: /* an external device */
        return "a device that CUDA was waiting for failed" NEW_PROCESS;
    case 802: /* the system is not ready */
        return "start nvidia-fabricmanager";
    case 803:
    case 804:
        return "the driver's library and its kernel module differ, so reboot after an upgrade, and "
               "take any cuda/compat folder off the library path";
    case 999: /* unknown; from cuInit it is mostly this */
        return "load the kernel module with modprobe nvidia_uvm, let this user open /dev/nvidia*, "
               "or else reboot";
    default:
        return NULL;
    }
}

void rk_driver_explain(const struct rk_driver *driver, const char *call, int result, char *text,
                       size_t capacity)
{
    const char *words = NULL, *remedy = rk_driver_remedy(result);
    if (!driver->cuGetErrorString || driver->cuGetErrorString(result, &words) || !words)
        words = "no description";
    snprintf(text, capacity, "%s failed with CUDA error %d (%s); %s", call, result, words,
             remedy ? remedy : RK_CU_NO_REMEDY);
}

static bool check_version(struct rk_driver *driver, void *library, char *why, size_t capacity)
{
    int (*get_version)(int *) = (int (*)(int *))dlsym(library, "cuDriverGetVersion");
    int result = get_version ? get_version(&driver->version) : 0;
    if (result)
        rk_driver_explain(driver, "cuDriverGetVersion", result, why, capacity);
    else if (driver->version < RK_CU_LEAST_VERSION)
        snprintf(why, capacity,
                 "the CUDA driver is version %d.%d, which is too old; " INSTALL_DRIVER,
                 driver->version / 1000, driver->version % 1000 / 10);
    return !result && driver->version >= RK_CU_LEAST_VERSION;
}

/* Before CUDA 12.4, cuModuleGetFunction() alone loads a kernel. */
static int is_loaded_already(void *function)
{
    (void)function;
    return 0;
}

/* A function that the least driver lacks must have a substitute here. */
static bool find_functions(struct rk_driver *driver, void *library, char *why, size_t capacity)
{
    driver->cuFuncLoad = is_loaded_already;

    /* dlsym of a bare name would give its oldest form. */
    typedef int get_address_fn(const char *, void **, int, uint64_t, int *);
    get_address_fn *get_address = (get_address_fn *)dlsym(library, "cuGetProcAddress_v2");
    for (size_t at = 0; at < sizeof symbols / sizeof *symbols; at++) {
        void *address = NULL;
        if (get_address && !get_address(symbols[at].name, &address, symbols[at].version, 0, NULL) &&
            address) {
            memcpy((char *)driver + symbols[at].offset, &address, sizeof address);
        } else if (symbols[at].version <= RK_CU_LEAST_VERSION) {
            snprintf(why, capacity, "the CUDA driver lacks %s; reinstall it", symbols[at].name);
            return false;
        }
    }
    return true;
}

bool rk_driver_load(struct rk_driver *driver, char *why, size_t capacity)
{
    memset(driver, 0, sizeof *driver);
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NODELETE);
    if (!library) {
        snprintf(why, capacity,
                 "there is no CUDA driver (%s); " INSTALL_DRIVER
                 ", or start a container with --gpus",
                 dlerror());
        return false;
    }
    if (!check_version(driver, library, why, capacity) ||
        !find_functions(driver, library, why, capacity))
        return false;
    int result = driver->cuInit(0);
    if (result)
        rk_driver_explain(driver, "cuInit", result, why, capacity);
    return !result;
}
