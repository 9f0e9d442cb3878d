/* What the entry points share. One lock guards it all; kernels run without it. */
#ifndef GPUSIM_DRIVER_H
#define GPUSIM_DRIVER_H

#pragma GCC visibility push(default)
#include "gpusim.h"
#include <cuda.h>
/* From CUDA 13 on, cuda.h no longer declares this form. */
CUresult cuCtxCreate_v2(CUcontext *pctx, unsigned int flags, CUdevice dev);
#pragma GCC visibility pop

#include "machine/machine.h"

#include <pthread.h>

struct stream {
    struct context *context;
    bool is_blocking; /* it waits for the legacy default stream, and that for it */
    uint64_t id;
    struct stream *next;
};

struct context {
    CUdevice device;
    bool is_primary, is_active;
    unsigned flags, references;
    size_t stack_limit;
    struct stream legacy_stream;
    struct context *next;
};

struct driver {
    pthread_mutex_t lock;
    pthread_cond_t changed; /* for callers */
    bool is_initialised, is_exiting;
    bool is_loading[MAX_DEVICES]; /* a load holds the context lock, so every other call waits */
    CUresult sticky_errors[MAX_DEVICES];
    struct random random;
    struct context *contexts;
    struct stream *streams;
    struct module *modules;
    uint64_t last_stream_id;
};

extern struct driver driver;

/* entry.c. Each level needs the ones before it too. */
enum needs { NEEDS_NOTHING, NEEDS_INIT, NEEDS_HEALTH, NEEDS_CONTEXT };
CUresult driver_enter(const char *call, enum needs needs);
void driver_leave(const CUresult *entered);
void driver_wait(void);

/* What NEEDS_HEALTH does for the current device, for a call that names another. */
CUresult check_health(int device);

/* Opens an entry point, and holds the lock until it returns. */
#define ENTER(needs)                                                                               \
    __attribute__((cleanup(driver_leave))) const CUresult entered = driver_enter(__func__, needs); \
    if (entered != CUDA_SUCCESS)                                                                   \
    return entered

/* Returns from the function unless the result is success. */
#define TRY(call)                    \
    do {                             \
        CUresult result_ = (call);   \
        if (result_ != CUDA_SUCCESS) \
            return result_;          \
    } while (0)

#define REQUIRE(condition, error) TRY((condition) ? CUDA_SUCCESS : (error))
#define REQUIRE_VALID(condition) REQUIRE(condition, CUDA_ERROR_INVALID_VALUE)

/* devices.c */
CUresult check_device(CUdevice device);
int device_attribute(CUdevice_attribute attribute);

/* contexts.c */
struct context *current_context(void);
int current_device(void); /* 0 without a context */
CUresult check_current_context(void);

/* streams.c, modules.c and allocations.c */
CUresult find_stream(CUstream handle, struct stream **stream);
CUresult find_kernel(CUfunction handle, struct function **kernel);
uint32_t kernel_max_threads(const struct function *kernel);
struct range *host_range_holding(const void *memory);
void streams_free_all(const struct context *context);
void modules_free_all(const struct context *context);
void allocations_free_all(const struct context *context);

#endif
