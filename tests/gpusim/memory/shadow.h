/* Remembers the latest accesses to each word, to report races and to let stores arrive late. */
#ifndef GPUSIM_SHADOW_H
#define GPUSIM_SHADOW_H

#include "memory/access.h"

enum shadow_read { READ_LATEST, READ_MAYBE_STALE };

/* Says whether it replaced `value`, the latest, with the one before. */
bool shadow_read(const struct warp *warp, uint32_t lane, const struct instruction *in,
                 const struct place *place, enum shadow_read how, uint64_t value[2]);

/* The same for a plain load that cannot be stale. */
void shadow_read_plain(const struct warp *warp, uint32_t lane, const struct instruction *in,
                       const struct place *place);

/* That again, for `lanes` that all read one place. They take turns from `first` to `last`. */
void shadow_read_together(const struct warp *warp, uint32_t lanes, uint32_t first, uint32_t last,
                          const struct instruction *in, const struct place *place);

/* Call it before the memory changes. */
void shadow_write(const struct warp *warp, uint32_t lane, const struct instruction *in,
                  const struct place *place, bool may_be_late);

/* A copy has changed device memory, so the older values that are remembered no longer count. */
void shadow_settle(void);

/* See gpusim_host_reads(). */
void shadow_declare_host_reads(const void *memory, uint64_t bytes);

#endif
