/* Memory for rings and tables: zeroed, placed on a NUMA node, and touched so that the hot path
 * takes no page fault. */
#ifndef RK_BASE_PAGES_H
#define RK_BASE_PAGES_H

#include <stdbool.h>
#include <stddef.h>

enum { RK_ANY_NODE = -1 };

int rk_pages_map(size_t bytes, int numa_node, void **pages);

/* Forked children get none of these pages, except while `inherited`; never for pinned ones. */
int rk_pages_bequeath(void *pages, size_t bytes, bool inherited);

/* Accepts NULL. */
void rk_pages_unmap(void *pages, size_t bytes);

/* Gives the memory back, but keeps its addresses from being used again. */
void rk_pages_abandon(void *pages, size_t bytes);

/* Zeroed, and on cache lines of its own; free() it. Sets the error when it returns NULL. */
void *rk_alloc_lines(size_t bytes);

#endif
