/* The devices' one address space: allocations and mapped host memory. Each range has addresses that
 * no other has lately had, and a gap on both sides. */
#ifndef GPUSIM_RANGES_H
#define GPUSIM_RANGES_H

#include "base/support.h"

#define DEVICE_WINDOW 0x200000000000u
enum { GRANULE_BITS = 21, GRANULE_COUNT = 1 << 20, FILL_SIZE = 4096, EVERY_DEVICE = -1 };

struct range {
    uint64_t address, size;
    uint8_t *memory;
    bool *filled; /* device memory only: which pieces have their garbage yet */
    int device;   /* whose kernels may use it, or EVERY_DEVICE */
    bool is_host, is_read_only, is_constant;

    /* For machine/onset.c. */
    uint32_t poller; /* one more than the serial of the last block to acquire from it */
    bool holds_clock;

    /* For the driver. */
    struct context *context;
    bool is_registered, is_mapped;
    struct range *next;
};

extern struct range **range_of_granule;

/* These give null if memory or addresses run out. */
struct range *range_allocate(int device, uint64_t size, uint64_t alignment);
struct range *range_map_host(int device, void *memory, uint64_t size);

void range_free(struct range *range);
struct range *first_range(void);
uint64_t device_bytes_used(int device);

/* Fresh device memory gets its garbage only when it is first touched. */
void range_fill(struct range *range, uint64_t offset, uint64_t size);

/* Repeats a pattern of four bytes. */
void range_set(struct range *range, uint64_t offset, uint64_t size, uint32_t pattern);

static inline bool range_is_for(const struct range *range, int device)
{
    return range->device == device || range->device == EVERY_DEVICE;
}

static inline struct range *range_holding(uint64_t address, uint64_t size)
{
    uint64_t granule = (address - DEVICE_WINDOW) >> GRANULE_BITS;
    struct range *range =
        granule < GRANULE_COUNT && range_of_granule ? range_of_granule[granule] : NULL;
    return range && size <= range->size && address - range->address <= range->size - size ? range
                                                                                          : NULL;
}

#endif
