/* A block of memory, as the host and an engine each address it. */
#ifndef RK_BASE_MEMORY_H
#define RK_BASE_MEMORY_H

#include <stdbool.h>
#include <stddef.h>

struct rk_memory {
    void *host;   /* NULL for device memory */
    void *native; /* the address that handlers use; of pinned memory, on every device */
    size_t bytes;
    struct rk_engine *owner; /* which allocated it and frees it; or NULL, if it is only a part */
    struct rk_engine *pinned_by; /* a device that was given the host's memory later, or NULL */
    bool is_stranded;            /* a silent kernel can reach it, so it is never freed */
};

/* Parts of one allocation start at multiples of this: a GPU's cache line, or two of a CPU's. */
enum { RK_PART_ALIGNMENT = 128 };

#endif
