#include "lanes.h"

#include <errno.h>
#include <pthread.h>
#include <rk/gpu.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "failure.h"

static bool environment_asks_for(enum load_backend backend)
{
    const char *word = getenv("RK_BACKEND");
    return word && strcmp(word, backend_word(backend)) == 0;
}

/* The runtime gives no reason if the environment has overruled the settings. */
static void blame_environment(struct lane_choice *choice)
{
    const char *word = getenv("RK_BACKEND");
    if (word && *word)
        snprintf(choice->fallback, sizeof choice->fallback, "RK_BACKEND is set to %s", word);
    else
        strcpy(choice->fallback, "RK_CHECK is set");
}

/* A thread that never returns from a driver keeps this. */
static struct {
    struct opencl_devices devices;
    int status;
    char error[RK_TEXT_SIZE];
} listing;

static void *make_listing(void *unused)
{
    if ((listing.status = opencl_devices_list(&listing.devices)))
        snprintf(listing.error, sizeof listing.error, "%s", rk_last_error());
    return unused;
}

/* Listing loads every installed driver, and any of those may block. Call it once. */
static int list_in_time(struct opencl_devices *devices)
{
    enum { LIMIT_SECONDS = 30 };
    const struct timespec deadline = { .tv_sec = time(NULL) + LIMIT_SECONDS };
    pthread_t thread;
    devices->count = 0;
    const int code = pthread_create(&thread, NULL, make_listing, NULL);
    if (code)
        return fail_with(-code, "cannot start a thread to list the OpenCL devices");
    if (pthread_timedjoin_np(thread, NULL, &deadline))
        return fail_with(-ETIMEDOUT, "an OpenCL driver has not listed its devices in %d s",
                         LIMIT_SECONDS);
    *devices = listing.devices;
    return listing.status ? fail_with(listing.status, "%s", listing.error) : 0;
}

/* One small buffer shows that the device opens, and that it can hold the operands. */
static int take_opencl(rk_runtime *runtime, const struct opencl_devices *devices, uint32_t ordinal,
                       struct lane_choice *choice)
{
    void *buffer;
    snprintf(choice->opencl_place, sizeof choice->opencl_place, "opencl:%u", ordinal);
    int status = rk_buffer_allocate(runtime, choice->opencl_place, 1, &buffer);
    if (status || (status = rk_buffer_free(runtime, buffer)))
        return status;
    if (ordinal >= devices->count)
        return fail_with(-ENODEV, "%s is not in OpenCL's list of devices", choice->opencl_place);
    choice->uses[LOAD_OPENCL] = true;
    choice->opencl_ordinal = ordinal;
    choice->opencl = devices->all[ordinal];
    return 0;
}

static int take_named_opencl(rk_runtime *runtime, uint32_t ordinal, struct lane_choice *choice)
{
    struct opencl_devices devices;
    int status = list_in_time(&devices);
    return status ? status : take_opencl(runtime, &devices, ordinal, choice);
}

/* NVIDIA's own OpenCL lists CUDA's GPUs again, but without buffers, so none is loaded twice. */
static int take_any_opencl_gpu(rk_runtime *runtime, struct lane_choice *choice)
{
    struct opencl_devices devices;
    if (list_in_time(&devices) == -ETIMEDOUT) /* having no OpenCL is no error here */
        return -ETIMEDOUT;
    for (uint32_t at = 0; at < devices.count; at++) {
        const struct rk_opencl_device *device = &devices.all[at];
        if (device->is_gpu && !device->lack && device->shares_buffers)
            return take_opencl(runtime, &devices, at, choice);
    }
    return choice->uses[LOAD_CUDA]
               ? 0
               : fail_with(-ENODEV, "no OpenCL GPU has the fine-grained shared memory that the "
                                    "workloads' buffers need");
}

static void choose_all(rk_runtime *runtime, rk_backend usual, uint32_t device,
                       struct lane_choice *choice)
{
    choice->uses[LOAD_SIMD] = true;
    choice->uses[LOAD_CUDA] = usual == RK_BACKEND_CUDA;
    if (usual == RK_BACKEND_SIMD && !*choice->fallback)
        blame_environment(choice);
    /* A runtime that has fallen back to SIMD workers has tried OpenCL already. */
    if (usual == RK_BACKEND_SIMD || environment_asks_for(LOAD_CUDA))
        return;
    if (environment_asks_for(LOAD_OPENCL) ? take_named_opencl(runtime, device, choice)
                                          : take_any_opencl_gpu(runtime, choice))
        snprintf(choice->fallback, sizeof choice->fallback, "%s", rk_last_error());
}

static int choose_cuda(rk_backend usual, struct lane_choice *choice)
{
    choice->uses[LOAD_CUDA] = usual == RK_BACKEND_CUDA;
    if (choice->uses[LOAD_CUDA])
        return 0;
    if (!*choice->fallback)
        blame_environment(choice);
    return fail_with(-ENODEV, "the CUDA back end cannot start: %s", choice->fallback);
}

static int choose_opencl(rk_runtime *runtime, rk_backend usual, uint32_t device,
                         struct lane_choice *choice)
{
    const bool is_overruled = usual == RK_BACKEND_SIMD && !*choice->fallback;
    *choice->fallback = '\0';
    if (is_overruled)
        blame_environment(choice);
    else if (!take_named_opencl(runtime, device, choice))
        return 0;
    return fail_with(-ENODEV, "the OpenCL back end cannot start: %s",
                     is_overruled ? choice->fallback : rk_last_error());
}

int lanes_choose(rk_runtime *runtime, const struct settings *settings, struct lane_choice *choice)
{
    const uint32_t device = (uint32_t)settings->device;
    rk_runtime_stats about = { .size = sizeof about };
    int status = rk_get_runtime_stats(runtime, &about);
    if (status)
        return status;
    *choice = (struct lane_choice){ 0 };
    snprintf(choice->isa, sizeof choice->isa, "%s", about.isa);
    if (settings->backend == LOAD_SIMD) { /* RK_BACKEND may have made it try a GPU */
        choice->uses[LOAD_SIMD] = true;
        return 0;
    }
    memcpy(choice->fallback, about.fallback, sizeof choice->fallback);
    if (settings->backend == LOAD_OPENCL)
        return choose_opencl(runtime, about.backend, device, choice);
    if (about.backend == RK_BACKEND_CUDA)
        memcpy(choice->cuda_name, about.device, sizeof choice->cuda_name);
    if (settings->backend == LOAD_CUDA)
        return choose_cuda(about.backend, choice);
    choose_all(runtime, about.backend, device, choice);
    return 0;
}

enum load_backend lanes_backend(const struct lane_choice *choice)
{
    enum load_backend only = LOAD_ALL;
    int count = 0;
    for (enum load_backend backend = 0; backend < LOAD_BACKENDS; backend++) {
        only = choice->uses[backend] ? backend : only;
        count += choice->uses[backend];
    }
    return count == 1 ? only : LOAD_ALL;
}

bool lane_is_on_gpu(const struct lane_choice *choice, enum load_backend backend)
{
    return choice->uses[backend] &&
           (backend == LOAD_CUDA || (backend == LOAD_OPENCL && choice->opencl.is_gpu));
}

const char *lanes_gpu_name(const struct lane_choice *choice)
{
    return lane_is_on_gpu(choice, LOAD_CUDA)     ? choice->cuda_name
           : lane_is_on_gpu(choice, LOAD_OPENCL) ? choice->opencl.name
                                                 : "";
}
