/* Device memory and pinned host memory. Every change waits until no kernel runs on the caller's
 * device. */
#include "driver/engine.h"
#include "memory/ranges.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

enum { ALLOCATION_ALIGNMENT = 256, PAGE = 4096 };

static struct range *host_range_overlapping(const void *memory, size_t size)
{
    uintptr_t begin = (uintptr_t)memory;
    for (struct range *range = first_range(); range; range = range->next)
        if (range->is_host && begin < (uintptr_t)range->memory + range->size &&
            (uintptr_t)range->memory < begin + size)
            return range;
    return NULL;
}

struct range *host_range_holding(const void *memory)
{
    return host_range_overlapping(memory, 1);
}

void allocations_free_all(const struct context *context)
{
    for (struct range *range = first_range(), *next; range; range = next) {
        next = range->next;
        if (range->context == context)
            range_free(range);
    }
}

CUresult cuMemAlloc(CUdeviceptr *dptr, size_t bytesize)
{
    ENTER(NEEDS_CONTEXT);
    REQUIRE_VALID(dptr && bytesize > 0);
    TRY(engine_drain(false));
    struct range *range = range_allocate(current_device(), bytesize, ALLOCATION_ALIGNMENT);
    REQUIRE(range, CUDA_ERROR_OUT_OF_MEMORY);
    range->context = current_context();
    *dptr = range->address;
    return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr dptr)
{
    ENTER(NEEDS_CONTEXT);
    if (!dptr)
        return CUDA_SUCCESS;
    TRY(engine_drain(false));
    struct range *range = range_holding(dptr, 1);
    REQUIRE_VALID(range && range->address == dptr && range->context && !range->is_host);
    range_free(range);
    return CUDA_SUCCESS;
}

CUresult cuMemGetInfo(size_t *free, size_t *total)
{
    ENTER(NEEDS_CONTEXT);
    if (free)
        *free = settings.memory_bytes - device_bytes_used(current_device());
    if (total)
        *total = settings.memory_bytes;
    return CUDA_SUCCESS;
}

CUresult cuMemGetAddressRange(CUdeviceptr *pbase, size_t *psize, CUdeviceptr dptr)
{
    ENTER(NEEDS_CONTEXT);
    const struct range *range = range_holding(dptr, 1);
    REQUIRE(range, CUDA_ERROR_NOT_FOUND);
    if (pbase)
        *pbase = range->address;
    if (psize)
        *psize = range->size;
    return CUDA_SUCCESS;
}

static CUresult allocate_host(void **pointer, size_t size, bool mapped)
{
    REQUIRE_VALID(pointer && size > 0);
    TRY(engine_drain(false));
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    REQUIRE(memory != MAP_FAILED, CUDA_ERROR_OUT_OF_MEMORY);
    /* With unified addressing it is portable, whatever the flags. */
    struct range *range = range_map_host(EVERY_DEVICE, memory, size);
    if (!range) {
        if (munmap(memory, size) != 0)
            die("munmap: %s", strerror(errno));
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    fill_with_garbage(&driver.random, memory, size);
    range->context = current_context();
    range->is_mapped = mapped;
    *pointer = memory;
    return CUDA_SUCCESS;
}

CUresult cuMemHostAlloc(void **pp, size_t bytesize, unsigned int Flags)
{
    ENTER(NEEDS_CONTEXT);
    REQUIRE_VALID((Flags & ~(CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP |
                             CU_MEMHOSTALLOC_WRITECOMBINED)) == 0);
    return allocate_host(pp, bytesize, Flags & CU_MEMHOSTALLOC_DEVICEMAP);
}

CUresult cuMemAllocHost(void **pp, size_t bytesize)
{
    ENTER(NEEDS_CONTEXT);
    return allocate_host(pp, bytesize, true);
}

CUresult cuMemFreeHost(void *p)
{
    ENTER(NEEDS_CONTEXT);
    if (!p)
        return CUDA_SUCCESS;
    TRY(engine_drain(false));
    struct range *range = host_range_holding(p);
    REQUIRE_VALID(range && range->memory == p && !range->is_registered);
    range_free(range);
    return CUDA_SUCCESS;
}

static bool is_in_address_space(void *memory, size_t size)
{
    size_t lead = (uintptr_t)memory % PAGE;
    return size < SIZE_MAX - PAGE && msync((char *)memory - lead, lead + size, MS_ASYNC) == 0;
}

CUresult cuMemHostRegister(void *p, size_t bytesize, unsigned int Flags)
{
    ENTER(NEEDS_CONTEXT);
    bool read_only = Flags & CU_MEMHOSTREGISTER_READ_ONLY;
    REQUIRE_VALID(p && bytesize > 0 && is_in_address_space(p, bytesize));
    REQUIRE_VALID((Flags & ~(CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP |
                             CU_MEMHOSTREGISTER_READ_ONLY)) == 0);
    REQUIRE(device_attribute(read_only ? CU_DEVICE_ATTRIBUTE_READ_ONLY_HOST_REGISTER_SUPPORTED
                                       : CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED),
            CUDA_ERROR_NOT_SUPPORTED);
    TRY(engine_drain(false));
    REQUIRE(!host_range_overlapping(p, bytesize), CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED);
    struct range *range = range_map_host(
        Flags & CU_MEMHOSTREGISTER_PORTABLE ? EVERY_DEVICE : current_device(), p, bytesize);
    REQUIRE(range, CUDA_ERROR_OUT_OF_MEMORY);
    range->context = current_context();
    range->is_registered = true;
    range->is_mapped = Flags & CU_MEMHOSTREGISTER_DEVICEMAP;
    range->is_read_only = read_only;
    return CUDA_SUCCESS;
}

CUresult cuMemHostUnregister(void *p)
{
    ENTER(NEEDS_CONTEXT);
    TRY(engine_drain(false));
    struct range *range = host_range_holding(p);
    REQUIRE(range && range->is_registered, CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED);
    REQUIRE_VALID(range->memory == p);
    range_free(range);
    return CUDA_SUCCESS;
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr *pdptr, void *p, unsigned int Flags)
{
    ENTER(NEEDS_CONTEXT);
    const struct range *range = host_range_holding(p);
    REQUIRE_VALID(pdptr && Flags == 0 && range && range->is_mapped &&
                  range_is_for(range, current_device()));
    *pdptr = range->address + ((uint8_t *)p - range->memory);
    return CUDA_SUCCESS;
}

CUresult cuPointerGetAttribute(void *data, CUpointer_attribute attribute, CUdeviceptr ptr)
{
    ENTER(NEEDS_HEALTH);
    const struct range *on_device = range_holding(ptr, 1);
    const struct range *range = on_device ? on_device : host_range_holding((void *)ptr);
    REQUIRE_VALID(data && range);
    uint64_t offset = ptr - (on_device ? range->address : (uintptr_t)range->memory);
    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
        *(CUcontext *)data = (CUcontext)(range->context ? range->context : current_context());
        break;
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        *(unsigned *)data = range->is_host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
        break;
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
        REQUIRE_VALID(!range->is_host || range->is_mapped);
        *(CUdeviceptr *)data = range->address + offset;
        break;
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
        REQUIRE_VALID(range->is_host);
        *(void **)data = range->memory + offset;
        break;
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
        *(int *)data = range->context ? range->context->device : 0;
        break;
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
        *(unsigned *)data = 0;
        break;
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
        *(CUdeviceptr *)data = ptr - offset;
        break;
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
        *(size_t *)data = range->size;
        break;
    default:
        die("pointer attribute %d is not implemented", attribute);
    }
    return CUDA_SUCCESS;
}
