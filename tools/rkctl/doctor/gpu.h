/* A check's use of the GPU: the driver, a context, and probe kernels on pages of host memory.
 * Whatever goes wrong in here concludes the check, so none of it returns an error. */
#ifndef RKCTL_DOCTOR_GPU_H
#define RKCTL_DOCTOR_GPU_H

#include <rk/base.h>
#include <stdbool.h>

#include "engine/cuda/driver.h"
#include "finding.h"
#include "kernels.h"

/* The process's one GPU. */
extern struct gpu {
    struct rk_driver driver;
    int device;
    void *context, *module;
} gpu;

/* Both announce the call. MUST_CUDA concludes the check if it fails. */
#define TRY_CUDA(name, ...) (announce_step(#name), gpu.driver.name(__VA_ARGS__))
#define MUST_CUDA(name, ...) gpu_require(TRY_CUDA(name, __VA_ARGS__), #name)
void gpu_require(int result, const char *call);

/* "CUDA_ERROR_X (N)", valid until the next call. */
const char *gpu_error_text(int result);

/* Loads and starts the driver. Having none is a warning, unless RK_BACKEND=cuda asks for it. */
void gpu_start_driver(void);
enum verdict verdict_without_gpu(void);

void gpu_choose(int ordinal);

/* -1 if the driver does not know the attribute. */
int gpu_attribute(int attribute);

enum gpu_attribute {
    ATTRIBUTE_SMS = RK_CU_DEVICE_SM_COUNT,
    ATTRIBUTE_WATCHDOG = RK_CU_DEVICE_WATCHDOG,
    ATTRIBUTE_MAPS_HOST_MEMORY = RK_CU_DEVICE_CAN_MAP_HOST,
    ATTRIBUTE_COMPUTE_MODE = 20,
    ATTRIBUTE_MAJOR = 75,
    ATTRIBUTE_MINOR = 76,
    ATTRIBUTE_HOST_ATOMICS = 86,
    ATTRIBUTE_SAME_HOST_POINTER = 91,
    ATTRIBUTE_COOPERATIVE = RK_CU_DEVICE_COOPERATIVE,
    ATTRIBUTE_HOST_REGISTER = RK_CU_DEVICE_CAN_REGISTER,
    ATTRIBUTE_MPS = 133,
    ATTRIBUTE_PARTIAL_HOST_ATOMICS = 147,
};

/* gpu_start_driver(), gpu_choose(), a current context and the probes' module. */
enum gpu_context { CONTEXT_PRIMARY, CONTEXT_OWN };
void gpu_open(int ordinal, enum gpu_context kind);

void *gpu_kernel(const char *name);

/* Zeroed memory, touched and not copied on write. */
void *map_shared_memory(size_t size);

struct probe {
    struct probe_page *page;
    uint64_t page_on_device;
    bool registered; /* our own memory, and not the driver's */
    void *stream;
    const char *kernel;
};

/* A page and a stream. `registered_page` is memory that the caller has registered, or NULL. */
struct probe probe_new(void *registered_page);

/* For a kernel that the host will stop long before. */
#define PROBE_LIMIT_NS (12 * NS_PER_S)

/* Clears the page and launches a cooperative grid. Under a display watchdog, the limit is cut to
 * one second. probe_start() also waits until it runs. */
void probe_launch(struct probe *probe, const char *kernel, unsigned blocks, int64_t limit_ns,
                  uint64_t mode);
void probe_start(struct probe *probe, const char *kernel, unsigned blocks, int64_t limit_ns,
                 uint64_t mode);

/* Reads a word that the kernel writes. Pairs with its fences. */
uint64_t probe_read(const uint64_t *word);
bool probe_has_left(const struct probe *probe);

/* Stores to the host's slot come before the ring. Pairs with the acquire in next_ring(). */
void probe_fill_slot(struct probe *probe, uint64_t value);
void probe_ring(struct probe *probe, unsigned block, uint64_t value);
bool probe_slot_holds(const struct probe_side *side, uint64_t value);

/* Spins until the word is `least` or more. */
void probe_await(struct probe *probe, const uint64_t *word, uint64_t least);

/* Rings, and awaits the answer. */
void probe_round_trip(struct probe *probe, unsigned block, uint64_t value);

/* Waits for the kernel to end, and returns the driver's result for it. */
int probe_await_end(struct probe *probe);

/* Tells the kernel to leave, and waits for it to end well. */
void probe_stop(struct probe *probe);

#endif
