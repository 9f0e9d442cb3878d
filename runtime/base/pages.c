#include "base/pages.h"

#include <numaif.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"
#include "device/base.h"

enum { SMALLEST_PAGE = 4096, HUGE_PAGE = 2 << 20, LINE_PAIR = 128, MOST_NODES = 1024 };

/* Only a preference, so a refusal is no error; rk_machine_probe() has reported it. */
static void prefer_node(void *pages, size_t bytes, int node)
{
    unsigned long nodes[MOST_NODES / 64] = { 0 };
    if (node < 0 || node >= MOST_NODES)
        return;
    nodes[node / 64] = 1UL << node % 64;
    (void)mbind(pages, bytes, MPOL_PREFERRED, nodes, MOST_NODES, 0);
}

int rk_pages_bequeath(void *pages, size_t bytes, bool inherited)
{
    if (!madvise(pages, bytes, inherited ? MADV_DOFORK : MADV_DONTFORK))
        return 0;
    return rk_fail_errno("cannot say whether forked children get %zu bytes", bytes);
}

/* Only the aligned parts of a mapping can get huge pages. */
static char *map_aligned(size_t bytes)
{
    size_t slack = bytes >= HUGE_PAGE && bytes <= SIZE_MAX / 2 ? HUGE_PAGE : 0;
    char *mapped =
        mmap(NULL, bytes + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED || !slack)
        return mapped;
    size_t before = (0 - (uintptr_t)mapped) % HUGE_PAGE;
    size_t kept = RK_ROUND_UP(bytes, (size_t)sysconf(_SC_PAGESIZE));
    /* Slack that cannot be given back is never touched. */
    if (before)
        (void)munmap(mapped, before);
    (void)munmap(mapped + before + kept, slack - before);
    return mapped + before;
}

int rk_pages_map(size_t bytes, int numa_node, void **pages)
{
    char *mapped = map_aligned(bytes);
    if (mapped == MAP_FAILED)
        return rk_fail_errno("cannot map %zu bytes; ask for fewer keys or smaller rings", bytes);
    /* After a fork, copy-on-write would leave us with another page than the one that the GPU has
     * pinned. */
    int status = rk_pages_bequeath(mapped, bytes, false);
    if (status) {
        rk_pages_unmap(mapped, bytes);
        return status;
    }
    prefer_node(mapped, bytes, numa_node);
    if (bytes >= HUGE_PAGE)
        (void)madvise(mapped, bytes, MADV_HUGEPAGE); /* small pages are only slower */
    for (size_t at = 0; at < bytes; at += SMALLEST_PAGE)
        ((volatile char *)mapped)[at] = 0;
    *pages = mapped;
    return 0;
}

void rk_pages_unmap(void *pages, size_t bytes)
{
    if (pages)
        (void)munmap(pages, bytes); /* a whole mapping of ours cannot be refused */
}

void rk_pages_abandon(void *pages, size_t bytes)
{
    /* After a refusal the memory stays too. */
    (void)mmap(pages, bytes, PROT_READ, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1,
               0);
}

void *rk_alloc_lines(size_t bytes)
{
    bytes = RK_ROUND_UP(RK_MAX(bytes, 1), LINE_PAIR);
    void *memory = aligned_alloc(LINE_PAIR, bytes);
    if (!memory) {
        rk_set_error("out of memory for %zu bytes", bytes);
        return NULL;
    }
    return memset(memory, 0, bytes);
}
