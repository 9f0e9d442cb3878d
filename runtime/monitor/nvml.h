/* Readings of NVIDIA's GPUs. These calls may block for ever, so only gpu_thread.c makes them. */
#ifndef RK_MONITOR_NVML_H
#define RK_MONITOR_NVML_H

#include <stdbool.h>

#include "monitor/sample.h"

enum { RK_MOST_GPUS = 64 };

/* The first thing that went wrong, if any did. */
struct rk_trouble {
    int status;
    char text[RK_TEXT_SIZE];
};

/* A `count` of 0 comes with trouble, and then nothing else is valid. */
struct rk_gpu_readings {
    size_t count;
    struct rk_device_identity identities[RK_MOST_GPUS];
    struct rk_sample samples[RK_MOST_GPUS];
    struct rk_trouble trouble;
};

struct rk_nvml;

/* Whether NVML knows the devices of that back end. Any thread may ask. */
bool rk_nvml_reads(rk_backend backend);

/* Finds the GPUs, and samples them. NULL if there is none. Each call of the driver is first named
 * in `*call`, for others to read. */
struct rk_nvml *rk_nvml_open(const char **call, struct rk_gpu_readings *readings);

/* `readings` are those that rk_nvml_open() filled. */
void rk_nvml_sample(struct rk_nvml *nvml, struct rk_gpu_readings *readings);

/* Accepts NULL. */
void rk_nvml_close(struct rk_nvml *nvml);

#endif
