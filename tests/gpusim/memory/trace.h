/* Counts the bus round trips and system fences on the path from news in host memory to a store.
 *
 * A warp issues in order, and waits for a load only when it needs the result. So each warp has the
 * cost of the path to where it is, and each of its registers the cost at which it will be ready.
 * Costs pass through barriers and through memory; where two paths meet, the longer one counts. */
#ifndef GPUSIM_TRACE_H
#define GPUSIM_TRACE_H

#include "memory/access.h"

void trace_begin(void);
void trace_end(void);
bool trace_find_path(uint32_t marker, struct gpusim_path *path);
void trace_forget_warp(struct warp *warp);

/* The rest are called only while `machine.is_tracing`. */
void trace_reach_barrier(struct warp *warp, struct barrier *barrier);
void trace_leave_barrier(struct warp *warp, const struct barrier *barrier);
void trace_await_loads(struct warp *warp);
void trace_issue(struct warp *warp, const struct instruction *in);
void trace_system_fence(struct warp *warp, uint32_t lanes, const struct knowledge *released);

/* For each scalar, and then once for the load. A plain load has a signature of 0. */
void trace_read(struct warp *warp, const struct instruction *in, const struct place *place,
                const uint64_t value[2]);
void trace_loaded(struct warp *warp, const struct instruction *in, bool from_host,
                  uint64_t signature);

void trace_write(struct warp *warp, uint32_t lane, const struct instruction *in,
                 const struct place *place, const uint64_t value[2]);

#endif
