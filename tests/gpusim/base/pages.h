/* Zeroed memory that is never given back. It comes from huge pages where the system has them, as
 * the page faults of sparse tables would otherwise be much of a short program's time. */
#ifndef GPUSIM_PAGES_H
#define GPUSIM_PAGES_H

#include "base/support.h"

enum { PAGE_SIZE_OF_TABLES = 4096 };

/* For the machine's thread. */
void *page_take(void) __attribute__((returns_nonnull));

/* An element of a table that is given as its pages, each of which is taken at its first use. */
static inline void *paged_element(void **pages, size_t index, size_t size)
{
    size_t per_page = PAGE_SIZE_OF_TABLES / size;
    void **page = &pages[index / per_page];
    if (__builtin_expect(!*page, false))
        *page = page_take();
    return (char *)*page + index % per_page * size;
}

#define PAGES_FOR(count, type) ((count) / (PAGE_SIZE_OF_TABLES / sizeof(type)) + 1)

#endif
