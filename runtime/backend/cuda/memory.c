/* Device memory, host memory that the GPU maps, and copies between the two. */
#include <stdlib.h>

#include "backend/cuda/cuda.h"
#include "base/clock.h"
#include "base/pages.h"

enum { PAGE = 4096 };

/* Our own pages outlive a dead context. A sandbox may refuse to pin them, which shows at the first
 * try; the driver's are used from then on. */
static int pin_pages(struct rk_cuda *cuda, size_t bytes, void **pages)
{
    if (cuda->registers_pages) {
        int status = rk_pages_map(bytes, cuda->numa_node, pages);
        if (status)
            return status;
        status = RK_CU(cuda, cuMemHostRegister, *pages, bytes, RK_CU_HOST_PORTABLE_MAPPED);
        if (status)
            rk_pages_unmap(*pages, bytes);
        if (!status || cuda->pinned_before)
            return status;
        cuda->registers_pages = false;
    }
    int status = RK_CU(cuda, cuMemHostAlloc, pages, bytes, RK_CU_HOST_PORTABLE_MAPPED);
    if (!status)
        memset(*pages, 0, bytes);
    if (!cuda->facts.note && !cuda->pinned_before)
        cuda->facts.note = "the driver will not pin rk's pages, so rings are in memory of its own";
    return status;
}

int rk_cuda_allocate_here(struct rk_cuda *cuda, size_t bytes, bool shared, struct rk_memory *memory)
{
    struct rk_memory made = { .bytes = shared ? RK_ROUND_UP(bytes, PAGE) : bytes, .of_gpu = true };
    uint64_t address = 0;
    int status =
        shared ? pin_pages(cuda, made.bytes, &made.host) : RK_CU(cuda, cuMemAlloc, &address, bytes);
    if (status)
        return rk_fail(status, "cannot get %zu bytes of %s memory: %s", bytes,
                       shared ? "pinned" : "GPU", rk_last_error());
    cuda->pinned_before |= shared;
    status = shared ? RK_CU(cuda, cuMemHostGetDevicePointer, &address, made.host, 0)
                    : RK_CU(cuda, cuMemsetD8Async, address, 0, bytes, cuda->stream);
    if (!status && !shared)
        status = RK_CU(cuda, cuStreamSynchronize, cuda->stream);
    made.native = (void *)(uintptr_t)address;
    if (status)
        (void)rk_cuda_free_here(cuda, &made); /* the first failure is the one to return */
    else
        *memory = made;
    return status;
}

int rk_cuda_free_here(struct rk_cuda *cuda, struct rk_memory *memory)
{
    struct rk_memory freed = *memory;
    *memory = (struct rk_memory){ 0 };
    if (!freed.bytes)
        return 0;
    if (!freed.host)
        return RK_CU(cuda, cuMemFree, (uintptr_t)freed.native);
    if (!cuda->registers_pages)
        return RK_CU(cuda, cuMemFreeHost, freed.host);
    /* It fails once the context is dead, and then no kernel can touch the pages either. */
    int status = RK_CU(cuda, cuMemHostUnregister, freed.host);
    rk_pages_unmap(freed.host, freed.bytes);
    return status;
}

static int run_errand(struct rk_engine *engine, struct rk_errand *errand)
{
    struct rk_cuda *cuda = (struct rk_cuda *)engine;
    return rk_pilot_run(cuda, errand, rk_deadline(cuda->setup->opts.deadline_ns));
}

static int allocate_errand(struct rk_cuda *cuda, struct rk_errand *errand)
{
    return rk_cuda_allocate_here(cuda, errand->memory.bytes, errand->shared, &errand->memory);
}

int rk_cuda_allocate(struct rk_engine *engine, size_t bytes, bool shared, struct rk_memory *memory)
{
    struct rk_errand errand = { .run = allocate_errand, .memory.bytes = bytes, .shared = shared };
    int status = run_errand(engine, &errand);
    if (!status)
        *memory = errand.memory;
    return status;
}

static int free_errand(struct rk_cuda *cuda, struct rk_errand *errand)
{
    return rk_cuda_free_here(cuda, &errand->memory);
}

/* Nothing can be done about a failure, and it must not replace the caller's error. */
void rk_cuda_deallocate(struct rk_engine *engine, struct rk_memory *memory)
{
    struct rk_errand errand = { .run = free_errand, .memory = *memory, .quiet = true };
    if (memory->bytes)
        (void)run_errand(engine, &errand);
}

static int upload_errand(struct rk_cuda *cuda, struct rk_errand *errand)
{
    const struct rk_memory *span = &errand->memory;
    int status = RK_CU(cuda, cuMemcpyHtoDAsync, (uintptr_t)span->native, span->host, span->bytes,
                       cuda->stream);
    return status ? status : RK_CU(cuda, cuStreamSynchronize, cuda->stream);
}

static int download_errand(struct rk_cuda *cuda, struct rk_errand *errand)
{
    const struct rk_memory *span = &errand->memory;
    int status = RK_CU(cuda, cuMemcpyDtoHAsync, span->host, (uintptr_t)span->native, span->bytes,
                       cuda->stream);
    return status ? status : RK_CU(cuda, cuStreamSynchronize, cuda->stream);
}

/* Goes through a buffer that can be left to the pilot if the copy never returns. */
static int copy(struct rk_engine *engine, const void *native, const void *from, void *to,
                size_t bytes)
{
    struct rk_errand errand = {
        .run = from ? upload_errand : download_errand,
        .memory = { .host = rk_alloc_lines(bytes), .native = (void *)native, .bytes = bytes }
    };
    void *buffer = errand.memory.host;
    if (!buffer)
        return -ENOMEM;
    if (from)
        memcpy(buffer, from, bytes);
    int status = run_errand(engine, &errand);
    if (!status && to)
        memcpy(to, buffer, bytes);
    if (status != -ETIMEDOUT)
        free(buffer);
    return status;
}

/* Where the host's copy of that device memory lies, or NULL. Cuts `bytes` to what the copy has. */
static char *image_of(const struct rk_cuda *cuda, const void *native, size_t *bytes)
{
    for (const struct rk_cuda_node *on = cuda->nodes; on; on = on->next) {
        const struct rk_image *image = &on->node.image;
        size_t offset = (uintptr_t)native - (uintptr_t)image->native;
        if (offset < image->bytes) {
            *bytes = RK_MIN(*bytes, image->bytes - offset);
            return image->host + offset;
        }
    }
    return NULL;
}

/* If the GPU is lost just now, workers go on from the image, so the upload has not failed. */
int rk_cuda_upload(struct rk_engine *engine, void *native, const void *host, size_t bytes)
{
    size_t imaged = bytes;
    char *image = image_of((struct rk_cuda *)engine, native, &imaged);
    int status = copy(engine, native, host, NULL, bytes);
    if (!image || (status && !rk_load_relaxed(&engine->lost)))
        return status;
    memcpy(image, host, imaged);
    return imaged == bytes ? 0 : status;
}

int rk_cuda_download(struct rk_engine *engine, void *host, const void *native, size_t bytes)
{
    struct rk_cuda *cuda = (struct rk_cuda *)engine;
    const char *image = rk_cuda_fails_over(cuda) ? image_of(cuda, native, &bytes) : NULL;
    if (!image)
        return copy(engine, native, NULL, host, bytes);
    memcpy(host, image, bytes);
    return 0;
}
