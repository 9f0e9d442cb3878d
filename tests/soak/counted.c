/* What librk has allocated and mapped, apart from the C library's caches and the driver's. The
 * linker sends librk's calls here. */
#include <malloc.h>
#include <string.h>
#include <sys/mman.h>

#include "soak.h"

_Atomic int64_t heap_of_rk, mapped_by_rk;

static void *counted(void *block)
{
    heap_of_rk += (int64_t)malloc_usable_size(block);
    return block;
}

static void *recounted(void *block, size_t size_before)
{
    heap_of_rk -= block ? (int64_t)size_before : 0;
    return counted(block);
}

// NOLINTBEGIN(bugprone-reserved-identifier)
#define WRAP(Result, name, ...)        \
    Result __real_##name(__VA_ARGS__); \
    Result __wrap_##name(__VA_ARGS__)

WRAP(void *, malloc, size_t size)
{
    return counted(__real_malloc(size));
}

WRAP(void *, calloc, size_t count, size_t size)
{
    return counted(__real_calloc(count, size));
}

WRAP(void *, aligned_alloc, size_t alignment, size_t size)
{
    return counted(__real_aligned_alloc(alignment, size));
}

WRAP(char *, strdup, const char *text)
{
    return counted(__real_strdup(text));
}

WRAP(void *, realloc, void *block, size_t size)
{
    size_t size_before = malloc_usable_size(block);
    return recounted(__real_realloc(block, size), size_before);
}

WRAP(void *, reallocarray, void *block, size_t count, size_t size)
{
    size_t size_before = malloc_usable_size(block);
    return recounted(__real_reallocarray(block, count, size), size_before);
}

WRAP(void, free, void *block)
{
    heap_of_rk -= (int64_t)malloc_usable_size(block);
    __real_free(block);
}

WRAP(void *, mmap, void *place, size_t size, int protection, int flags, int fd, off_t offset)
{
    void *mapped = __real_mmap(place, size, protection, flags, fd, offset);
    mapped_by_rk += mapped == MAP_FAILED ? 0 : (int64_t)size;
    return mapped;
}

WRAP(int, munmap, void *place, size_t size)
{
    int status = __real_munmap(place, size);
    mapped_by_rk -= status ? 0 : (int64_t)size;
    return status;
}
// NOLINTEND(bugprone-reserved-identifier)
