#include "engine/cpu/check/guarded.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"
#include "device/base.h"

/* Every call reads all guards, so small types get small ones. */
enum { LEAST_GUARD = 16 << 10, MOST_GUARD = 1 << 20, FENCE = 16 << 20 };

static size_t accessible_bytes(const struct rk_guarded *area)
{
    return area->before + area->size + area->after;
}

static size_t mapped_bytes(const struct rk_guarded *area)
{
    return FENCE + accessible_bytes(area) + FENCE;
}

int rk_guarded_open(struct rk_guarded *area, size_t size, size_t lead)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    const size_t guard = RK_ROUND_UP(RK_MIN(RK_MAX(size, LEAST_GUARD), MOST_GUARD), page);
    *area = (struct rk_guarded){
        .size = size, .lead = lead, .before = guard, .after = RK_ROUND_UP(size, page) - size + guard
    };
    unsigned char *mapping =
        mmap(NULL, mapped_bytes(area), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping != MAP_FAILED)
        area->data = mapping + FENCE + guard;
    if (!area->data || mprotect(mapping + FENCE, accessible_bytes(area), PROT_READ | PROT_WRITE))
        return rk_fail_errno("cannot map %zu bytes with guards, to check handlers", size);
    return 0;
}

void rk_guarded_close(struct rk_guarded *area)
{
    if (area->data) /* a whole mapping of ours cannot be refused */
        (void)munmap(area->data - area->before - FENCE, mapped_bytes(area));
}

void rk_guarded_paint(struct rk_guarded *area, unsigned char pattern)
{
    if (!area->data || area->pattern == pattern)
        return;
    area->pattern = pattern;
    memset(area->data - area->before, pattern, area->before - area->lead);
    memset(area->data + area->size, pattern, area->after);
}

static bool is_all(const unsigned char *bytes, size_t count, unsigned char pattern)
{
    return *bytes == pattern && !memcmp(bytes, bytes + 1, count - 1);
}

bool rk_guarded_find_damage(const struct rk_guarded *area, ptrdiff_t *offset)
{
    ptrdiff_t step;
    if (!area->data)
        return false;
    if (!is_all(area->data + area->size, area->after, area->pattern)) {
        *offset = (ptrdiff_t)area->size;
        step = 1;
    } else if (!is_all(area->data - area->before, area->before - area->lead, area->pattern)) {
        *offset = -1 - (ptrdiff_t)area->lead;
        step = -1;
    } else {
        return false;
    }
    while (area->data[*offset] == area->pattern)
        *offset += step;
    return true;
}
