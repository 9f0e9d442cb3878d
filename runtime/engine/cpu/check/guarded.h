/* Memory with guard bytes on both sides, and inaccessible pages beyond those. */
#ifndef RK_ENGINE_CPU_CHECK_GUARDED_H
#define RK_ENGINE_CPU_CHECK_GUARDED_H

#include <stdbool.h>
#include <stddef.h>

struct rk_guarded {
    unsigned char *data; /* aligned to a page; NULL if it is not open */
    size_t size;
    size_t lead;           /* bytes before `data` that are not guard either */
    size_t before, after;  /* from the first guard byte to `data`, and from its end to the last */
    unsigned char pattern; /* that the guards hold */
};

/* The memory starts zeroed, and so do the guards. Close it also after an error. */
int rk_guarded_open(struct rk_guarded *area, size_t size, size_t lead);

/* These accept an area that is zeroed and was never opened. */
void rk_guarded_close(struct rk_guarded *area);
void rk_guarded_paint(struct rk_guarded *area, unsigned char pattern);

/* Finds the changed guard byte that is nearest to the data. `offset` counts from `data`. */
bool rk_guarded_find_damage(const struct rk_guarded *area, ptrdiff_t *offset);

#endif
