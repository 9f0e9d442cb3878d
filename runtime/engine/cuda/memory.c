/* Device memory, host memory that the GPU maps, and copies between the two. */
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/pages.h"
#include "engine/cuda/cuda.h"

enum { PAGE = 4096 };

static void note_limit_on_locking(struct rk_cuda *cuda)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_MEMLOCK, &limit) || limit.rlim_cur != RLIM_INFINITY)
        rk_cuda_add_note(cuda, "this GPU's driver does not lock rk's pages, so those beyond the "
                               "limit on locked memory can be swapped out (ulimit -l unlimited)");
}

/* A GPU that uses the host's page tables, as on Grace, waits for a page that has been swapped out.
 * That is only slow, so a refused lock is no error; the runtime's notes warn of it. */
static int register_pages(struct rk_cuda *cuda, void *pages, size_t bytes)
{
    int status = RK_CU(cuda, cuMemHostRegister, pages, bytes, RK_CU_HOST_PORTABLE_MAPPED);
    if (status || !cuda->uses_host_page_tables)
        return status;
    if (!cuda->pinned_before)
        note_limit_on_locking(cuda);
    (void)mlock(pages, bytes);
    return 0;
}

/* It fails once the context is dead, and then no kernel can touch the pages either. But the driver
 * may still know their addresses, and would refuse to pin new pages there for another GPU. */
static int unregister_pages(struct rk_cuda *cuda, const struct rk_memory *memory)
{
    if (cuda->uses_host_page_tables)
        (void)munlock(memory->host, memory->bytes); /* or else unmapping unlocks them */
    return RK_CU(cuda, cuMemHostUnregister, memory->host);
}

/* Our own pages outlive a dead context. A sandbox may refuse to pin them, which shows at the first
 * try; the driver's are used from then on. */
static int pin_pages(struct rk_cuda *cuda, size_t bytes, void **pages)
{
    if (cuda->engine.pins_host_memory) {
        int status = rk_pages_map(bytes, cuda->numa_node, pages);
        if (status)
            return status;
        status = register_pages(cuda, *pages, bytes);
        if (status)
            rk_pages_unmap(*pages, bytes);
        if (!status || cuda->pinned_before)
            return status;
        cuda->engine.pins_host_memory = false;
    }
    int status = RK_CU(cuda, cuMemHostAlloc, pages, bytes, RK_CU_HOST_PORTABLE_MAPPED);
    if (!status)
        memset(*pages, 0, bytes);
    if (!cuda->pinned_before)
        rk_cuda_add_note(cuda, "the driver will not pin rk's pages, so actors on the GPU take no "
                               "clients (run outside any sandbox, with ulimit -l unlimited)");
    return status;
}

int rk_cuda_allocate_here(struct rk_cuda *cuda, size_t bytes, bool shared, struct rk_memory *memory)
{
    struct rk_memory made = { .bytes = shared ? RK_ROUND_UP(bytes, PAGE) : bytes,
                              .owner = &cuda->engine };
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

int rk_cuda_pin_here(struct rk_cuda *cuda, struct rk_memory *memory)
{
    uint64_t address = 0;
    int status = register_pages(cuda, memory->host, RK_ROUND_UP(memory->bytes, PAGE));
    if (status)
        return rk_fail(status, "cannot pin %zu bytes: %s", memory->bytes, rk_last_error());
    status = RK_CU(cuda, cuMemHostGetDevicePointer, &address, memory->host, 0);
    if (status)
        (void)unregister_pages(cuda, memory); /* the first failure is the one to return */
    else
        memory->native = (void *)(uintptr_t)address;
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
    if (!cuda->engine.pins_host_memory)
        return RK_CU(cuda, cuMemFreeHost, freed.host);
    int status = unregister_pages(cuda, &freed);
    (status ? rk_pages_abandon : rk_pages_unmap)(freed.host, freed.bytes);
    return status;
}

static int run_request(struct rk_engine *engine, struct rk_driver_request *request)
{
    struct rk_cuda *cuda = (struct rk_cuda *)engine;
    return rk_driver_thread_call(cuda, request, rk_patience_of(cuda->setup->opts.deadline_ns));
}

static int allocate_request(struct rk_cuda *cuda, struct rk_driver_request *request)
{
    return rk_cuda_allocate_here(cuda, request->memory.bytes, request->shared, &request->memory);
}

int rk_cuda_allocate(struct rk_engine *engine, size_t bytes, bool shared, struct rk_memory *memory)
{
    struct rk_driver_request request = { .run = allocate_request,
                                         .memory.bytes = bytes,
                                         .shared = shared };
    int status = run_request(engine, &request);
    if (!status)
        *memory = request.memory;
    return status;
}

static int free_request(struct rk_cuda *cuda, struct rk_driver_request *request)
{
    return rk_cuda_free_here(cuda, &request->memory);
}

/* Nothing can be done about a failure, and it must not replace the caller's error. */
void rk_cuda_deallocate(struct rk_engine *engine, struct rk_memory *memory)
{
    struct rk_driver_request request = { .run = free_request, .memory = *memory, .quiet = true };
    if (memory->bytes)
        (void)run_request(engine, &request);
}

static int pin_request(struct rk_cuda *cuda, struct rk_driver_request *request)
{
    return rk_cuda_pin_here(cuda, &request->memory);
}

int rk_cuda_pin(struct rk_engine *engine, struct rk_memory *memory)
{
    struct rk_driver_request request = { .run = pin_request, .memory = *memory };
    int status = run_request(engine, &request);
    if (!status)
        memory->native = request.memory.native;
    return status;
}

static int unpin_request(struct rk_cuda *cuda, struct rk_driver_request *request)
{
    return unregister_pages(cuda, &request->memory);
}

int rk_cuda_unpin(struct rk_engine *engine, struct rk_memory *memory)
{
    struct rk_driver_request request = { .run = unpin_request, .memory = *memory, .quiet = true };
    int status = run_request(engine, &request);
    if (status && status != -ETIMEDOUT)
        rk_pages_abandon(memory->host, memory->bytes);
    return status;
}

static int upload_request(struct rk_cuda *cuda, struct rk_driver_request *request)
{
    const struct rk_memory *span = &request->memory;
    int status = RK_CU(cuda, cuMemcpyHtoDAsync, (uintptr_t)span->native, span->host, span->bytes,
                       cuda->stream);
    return status ? status : RK_CU(cuda, cuStreamSynchronize, cuda->stream);
}

static int download_request(struct rk_cuda *cuda, struct rk_driver_request *request)
{
    const struct rk_memory *span = &request->memory;
    int status = RK_CU(cuda, cuMemcpyDtoHAsync, span->host, (uintptr_t)span->native, span->bytes,
                       cuda->stream);
    return status ? status : RK_CU(cuda, cuStreamSynchronize, cuda->stream);
}

/* Goes through a buffer that can be left to the driver thread if the copy never returns. */
static int copy(struct rk_engine *engine, const void *native, const void *from, void *to,
                size_t bytes)
{
    struct rk_driver_request request = {
        .run = from ? upload_request : download_request,
        .memory = { .host = rk_alloc_lines(bytes), .native = (void *)native, .bytes = bytes }
    };
    void *buffer = request.memory.host;
    if (!buffer)
        return -ENOMEM;
    if (from)
        memcpy(buffer, from, bytes);
    int status = run_request(engine, &request);
    if (!status && to)
        memcpy(to, buffer, bytes);
    if (status != -ETIMEDOUT)
        free(buffer);
    return status;
}

/* Where the host's mirror of that device memory lies, or NULL. Cuts `bytes` to what it has. */
static char *mirror_of(const struct rk_cuda *cuda, const void *native, size_t *bytes)
{
    for (const struct rk_cuda_executor *executor = cuda->executors; executor;
         executor = executor->next) {
        const struct rk_shard *shard = executor->base.shard;
        size_t offset = (uintptr_t)native - (uintptr_t)shard->memory.native;
        if (offset < shard->mirror.bytes) {
            *bytes = RK_MIN(*bytes, shard->mirror.bytes - offset);
            return (char *)shard->mirror.host + offset;
        }
    }
    return NULL;
}

/* If the GPU is lost just now, workers go on from the mirror, so the upload has not failed. */
int rk_cuda_upload(struct rk_engine *engine, void *native, const void *host, size_t bytes)
{
    size_t mirrored = bytes;
    char *mirror = mirror_of((struct rk_cuda *)engine, native, &mirrored);
    int status = copy(engine, native, host, NULL, bytes);
    if (!mirror || (status && !rk_load_relaxed(&engine->lost)))
        return status;
    memcpy(mirror, host, mirrored);
    return mirrored == bytes ? 0 : status;
}

int rk_cuda_download(struct rk_engine *engine, void *host, const void *native, size_t bytes)
{
    struct rk_cuda *cuda = (struct rk_cuda *)engine;
    const char *mirror = rk_cuda_fails_over(cuda) ? mirror_of(cuda, native, &bytes) : NULL;
    if (!mirror)
        return copy(engine, native, NULL, host, bytes);
    memcpy(host, mirror, bytes);
    return 0;
}
