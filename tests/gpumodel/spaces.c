#include "spaces.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "fail.h"
#include "machine.h"

#define DEVICE_BYTES (UINT64_C(1) << 31)
enum { ALIGNMENT = 512, MOST_PINNED = 1024, DELAYED = 1 << 18 };

static char *device;
static size_t device_used, device_allocations;

static struct {
    uint64_t start, bytes;
} pinned[MOST_PINNED];
static size_t pinned_count;

/* The latest stores, numbered from 1. Each leads to the one before it with the same hash. */
static struct delayed {
    const uint32_t *word;
    uint32_t old_value, block;
    int64_t visible_at;
    uint64_t previous;
} delayed[DELAYED];
static uint64_t newest_of_hash[DELAYED], stores;

uint64_t device_offset(uint64_t address)
{
    return address - (uintptr_t)device;
}

enum space space_of(uint64_t address)
{
    if (device_offset(address) < device_used)
        return DEVICE;
    for (size_t at = 0; at < pinned_count; at++)
        if (address - pinned[at].start < pinned[at].bytes)
            return HOST;
    return NOWHERE;
}

uint64_t allocate_on_device(size_t bytes)
{
    if (!device)
        device = mmap(NULL, DEVICE_BYTES, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (device == MAP_FAILED)
        fail("cannot map the GPU's memory: %s", strerror(errno));
    if (bytes > DEVICE_BYTES - device_used)
        fail("the modelled GPU is out of memory");
    uint64_t address = (uintptr_t)device + device_used;
    device_used += (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    device_allocations++;
    return address;
}

/* Memory is used again only once all of it is free, which is so after each case. */
void free_on_device(void)
{
    if (--device_allocations == 0)
        device_used = 0;
}

void pin(void *start, size_t bytes)
{
    if (pinned_count == MOST_PINNED)
        fail("too many ranges of host memory are pinned");
    pinned[pinned_count].start = (uintptr_t)start;
    pinned[pinned_count++].bytes = bytes;
}

void unpin(void *start)
{
    for (size_t at = 0; at < pinned_count; at++)
        if (pinned[at].start == (uintptr_t)start)
            pinned[at] = pinned[--pinned_count];
}

static uint64_t *newest_for(const uint32_t *word)
{
    return &newest_of_hash[device_offset((uintptr_t)word) / sizeof *word % DELAYED];
}

void delay_store(const uint32_t *word, uint32_t block)
{
    uint64_t *newest = newest_for(word);
    delayed[++stores % DELAYED] =
        (struct delayed){ word, *word, block, gpu.now + L2_STORE, *newest };
    *newest = stores;
}

uint32_t visible_word(const uint32_t *word, uint32_t block, bool *is_stale)
{
    uint32_t value = *word;
    for (uint64_t number = *newest_for(word); number && stores - number < DELAYED;) {
        const struct delayed *store = &delayed[number % DELAYED];
        if (store->visible_at <= gpu.now || (store->word == word && store->block == block))
            break;
        if (store->word == word) {
            value = store->old_value;
            *is_stale = true;
        }
        number = store->previous;
    }
    return value;
}
