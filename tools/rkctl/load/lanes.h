/* Which back ends a run uses, and on which devices. */
#ifndef RKCTL_LOAD_LANES_H
#define RKCTL_LOAD_LANES_H

#include <rk/stats.h>

#include "opencl_devices.h"
#include "settings.h"

struct lane_choice {
    bool uses[LOAD_BACKENDS];
    char isa[RK_NAME_SIZE];
    char cuda_name[RK_NAME_SIZE];
    char fallback[RK_TEXT_SIZE]; /* why backend all is without a GPU, or without OpenCL's */

    /* Only if it uses OpenCL. */
    uint32_t opencl_ordinal;
    char opencl_place[RK_DEVICE_NAME_SIZE]; /* "opencl:N" */
    struct rk_opencl_device opencl;
};

/* -ENODEV: the one back end that the settings name cannot be used. */
int lanes_choose(rk_runtime *runtime, const struct settings *settings, struct lane_choice *choice);

/* The only back end in use, or else LOAD_ALL. */
enum load_backend lanes_backend(const struct lane_choice *choice);

/* An OpenCL device need not be one. */
bool lane_is_on_gpu(const struct lane_choice *choice, enum load_backend backend);

/* That of the first GPU in use, or "". */
const char *lanes_gpu_name(const struct lane_choice *choice);

#endif
