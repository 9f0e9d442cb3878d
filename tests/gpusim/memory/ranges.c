#include "memory/ranges.h"

#include "base/settings.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

struct range **range_of_granule;
static struct range *ranges;
static uint64_t next_granule = 1;

static uint64_t *use_of(int device)
{
    static uint64_t bytes[MAX_DEVICES + 1];
    return &bytes[device - EVERY_DEVICE];
}

static void mark(const struct range *range, struct range *owner)
{
    uint64_t offset = range->address - DEVICE_WINDOW;
    for (uint64_t i = offset >> GRANULE_BITS; i <= (offset + range->size - 1) >> GRANULE_BITS; i++)
        range_of_granule[i] = owner;
}

/* Gives 0 if there are not that many free in a row. */
static uint64_t find_granules(uint64_t count)
{
    for (uint64_t tried = 0, run = 0; tried < 2 * (uint64_t)GRANULE_COUNT; tried++) {
        if (next_granule == GRANULE_COUNT) {
            next_granule = 1;
            run = 0;
        }
        run = range_of_granule[next_granule++] ? 0 : run + 1;
        if (run == count)
            return next_granule - count;
    }
    return 0;
}

static struct range *place_range(int device, uint8_t *memory, uint64_t size, uint64_t offset)
{
    if (!range_of_granule)
        range_of_granule = allocate(GRANULE_COUNT, sizeof *range_of_granule);
    uint64_t granule = find_granules(((offset + size) >> GRANULE_BITS) + 2);
    if (!granule)
        return NULL;
    struct range *range = allocate(1, sizeof *range);
    range->address = DEVICE_WINDOW + (granule << GRANULE_BITS) + offset;
    range->size = size;
    range->device = device;
    range->memory = memory;
    range->next = ranges;
    ranges = range;
    mark(range, range);
    return range;
}

static void unmap(void *memory, size_t size)
{
    if (munmap(memory, size) != 0)
        die("munmap: %s", strerror(errno));
}

struct range *range_allocate(int device, uint64_t size, uint64_t alignment)
{
    if (size > settings.memory_bytes - device_bytes_used(device))
        return NULL;
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        return NULL;
    /* No better aligned than was asked for. */
    struct range *range = place_range(device, memory, size, larger(alignment, 16));
    if (!range) {
        unmap(memory, size);
        return NULL;
    }
    range->filled = allocate(round_up(size, FILL_SIZE) / FILL_SIZE, sizeof *range->filled);
    *use_of(device) += size;
    return range;
}

struct range *range_map_host(int device, void *memory, uint64_t size)
{
    struct range *range = place_range(device, memory, size, (uintptr_t)memory % 4096);
    if (range)
        range->is_host = true;
    return range;
}

void range_free(struct range *range)
{
    struct range **link = &ranges;
    while (*link != range)
        link = &(*link)->next;
    *link = range->next;
    mark(range, NULL);
    if (!range->is_host)
        *use_of(range->device) -= range->size;
    if (!range->is_registered)
        unmap(range->memory, range->size);
    free(range->filled);
    free(range);
}

struct range *first_range(void)
{
    return ranges;
}

uint64_t device_bytes_used(int device)
{
    return *use_of(device) + (device == EVERY_DEVICE ? 0 : *use_of(EVERY_DEVICE));
}

void range_fill(struct range *range, uint64_t offset, uint64_t size)
{
    for (uint64_t piece = offset / FILL_SIZE; range->filled && piece * FILL_SIZE < offset + size;
         piece++) {
        if (range->filled[piece])
            continue;
        struct random random = { settings.seed ^ scramble(range->address + piece) };
        fill_with_garbage(&random, range->memory + piece * FILL_SIZE, FILL_SIZE);
        range->filled[piece] = true;
    }
}

void range_set(struct range *range, uint64_t offset, uint64_t size, uint32_t pattern)
{
    for (uint64_t end = offset + size; offset < end; offset += size) {
        size = smaller(end - offset, FILL_SIZE - offset % FILL_SIZE);
        if (pattern == 0 && size == FILL_SIZE && range->filled &&
            !range->filled[offset / FILL_SIZE]) {
            /* The system's own zeros, which cost no memory. */
            range->filled[offset / FILL_SIZE] = true;
            continue;
        }
        range_fill(range, offset, size);
        uint8_t *bytes = range->memory + offset;
        if (pattern == (pattern & 0xff) * 0x01010101u)
            memset(bytes, (uint8_t)pattern, size);
        else
            for (uint64_t i = 0; i < size; i += sizeof pattern)
                memcpy(bytes + i, &pattern, sizeof pattern);
    }
}
