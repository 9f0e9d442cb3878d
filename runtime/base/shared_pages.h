/* Memory that another process maps by way of a descriptor. */
#ifndef RK_BASE_SHARED_PAGES_H
#define RK_BASE_SHARED_PAGES_H

#include <stddef.h>

/* Zeroed pages that take memory only once they are touched. Their size is sealed, so no process
 * can make another's access fault. Forked children get none of them. */
int rk_shared_pages_make(size_t bytes, int *fd, void **pages);

/* Maps them read-only. rk_pages_unmap() undoes either. */
int rk_shared_pages_map(int fd, size_t bytes, void **pages);

/* Both take whole pages. The second keeps page faults off the hot path. */
int rk_shared_pages_allow_writes(void *pages, size_t bytes);
void rk_shared_pages_touch(const void *pages, size_t bytes);

#endif
