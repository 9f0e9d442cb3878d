/* The names of devices: "cuda:1", "opencl:0" and "simd", and lists of those. */
#ifndef RK_ENGINE_NAMES_H
#define RK_ENGINE_NAMES_H

#include <rk/stats.h>

#include "engine/kinds.h"

enum { RK_LONGEST_DEVICE_LIST = 16, RK_LAST_ORDINAL = 99 };
#define RK_ANY_ORDINAL UINT32_MAX

struct rk_device_name {
    const struct rk_engine_kind *kind;
    uint32_t ordinal; /* RK_ANY_ORDINAL for the runtime's device of that kind */
};

struct rk_device_names {
    uint32_t count; /* 0 leaves the choice to the runtime */
    struct rk_device_name all[RK_LONGEST_DEVICE_LIST];
};

int rk_device_names_read(const char *text, struct rk_device_names *names);

/* None for RK_BACKEND_AUTO. */
struct rk_device_names rk_device_names_of(rk_backend backend);

void rk_device_name_write(struct rk_device_name name, char text[RK_DEVICE_NAME_SIZE]);

#endif
