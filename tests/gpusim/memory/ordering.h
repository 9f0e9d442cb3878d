/* Happens-before: how knowledge passes through barriers, fences, releases and acquires. */
#ifndef GPUSIM_ORDERING_H
#define GPUSIM_ORDERING_H

#include "machine/machine.h"

/* All that has been released at system scope. The host's own synchronisation cannot be seen, so
 * it is taken to know all this whenever it writes. */
extern struct knowledge *known_to_host;

void ordering_start_block(struct block *block);
void ordering_end_block(struct block *block);
void ordering_end_grid(bool device_is_idle);

/* A copy may be raising a flag in device memory, on the host's behalf. */
void ordering_note_copy(void);

void ordering_reach_barrier(struct warp *warp, uint32_t lanes, struct barrier *barrier);
void ordering_open_block_barrier(struct block *block, const struct barrier *barrier);
void ordering_leave_barrier(struct warp *warp, uint32_t lanes, const struct barrier *barrier);
void ordering_sync_warp(struct warp *warp, uint32_t lanes);

/* The releasing half of a release store or atomic. The caller drops the set. */
struct knowledge *ordering_release(struct warp *warp, uint32_t lanes, enum scope scope);

/* For strong accesses. `released` is what the access itself releases, if anything. */
void ordering_write(struct warp *warp, uint32_t lane, const struct instruction *in, uint64_t key,
                    struct knowledge *released, bool is_atomic);
void ordering_read(struct warp *warp, uint32_t lane, const struct instruction *in, uint64_t key,
                   bool was_stale);
void ordering_read_from_host(struct warp *warp, uint32_t lane, const struct instruction *in,
                             struct knowledge *known, uint64_t view);

static inline bool block_knows(const struct block *block, uint32_t thread, uint64_t time)
{
    return time <= block->known->floor ||
           (thread >> THREAD_BITS == block->serial && time <= block->last_barrier);
}

static inline bool happened_before(const struct warp *warp, uint32_t lane, uint32_t thread,
                                   uint64_t time)
{
    const struct block *block = warp->block;
    return thread == warp->first_thread + lane || block_knows(block, thread, time) ||
           knowledge_covers(warp->threads[lane].known, thread, time) ||
           knowledge_covers(block->known, thread, time);
}

static inline uint64_t view_of(const struct warp *warp, uint32_t lane)
{
    return larger(warp->threads[lane].view, warp->block->known->view);
}

#endif
