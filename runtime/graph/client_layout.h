/* The memory that a runtime shares with one sender or receiver of another process, a client.
 *
 * In order: the notice, a sender's mailbox, a ring for each shard, and for a receiver as many
 * places for the rings that a failover would put in their stead. Each part starts at a page, so the
 * client maps all of it read-only but for its own end of each ring, and the mailbox. */
#ifndef RK_GRAPH_CLIENT_LAYOUT_H
#define RK_GRAPH_CLIENT_LAYOUT_H

#include "device/route.h"
#include "ring/layout.h"
#include <unistd.h>

/* The runtime writes it, and never reads it. */
struct rk_notice {
    uint32_t attention;  /* as in struct rk_link */
    int32_t status;      /* 0, or the error of all later calls; stored after `sentence` */
    bool ends_by_itself; /* a receiver gets every output before that error */
    char sentence[2 * RK_TEXT_SIZE];
    alignas(128) int64_t alive_at; /* when the supervisor last looked at this client */
};

struct rk_client_layout {
    struct rk_ring_shape shape;
    struct rk_spreader spreader;
    uint64_t mailbox_bytes; /* 0 if it has none */
};

static inline size_t rk_client_mailbox_offset(void)
{
    return RK_ROUND_UP(sizeof(struct rk_notice), (size_t)getpagesize());
}

/* The successor of ring `at` has the number `spreader.shards + at`. */
static inline size_t rk_client_ring_offset(const struct rk_client_layout *layout, uint32_t at)
{
    return rk_client_mailbox_offset() + RK_ROUND_UP(layout->mailbox_bytes, (size_t)getpagesize()) +
           at * rk_ring_bytes(layout->shape);
}

static inline size_t rk_client_bytes(const struct rk_client_layout *layout)
{
    const bool has_successors = layout->shape.medium == RK_RING_FROM_DEVICE;
    return rk_client_ring_offset(layout, layout->spreader.shards * (has_successors ? 2 : 1));
}

/* A sender's count of drops as its first ring's head has it. A stray write is unlikely to leave a
 * word that this function could have made. */
enum { RK_DROPS_SHIFT = 16 };

static inline uint64_t rk_client_drops_word(uint64_t count)
{
    return count << RK_DROPS_SHIFT | rk_hash(count) % (1 << RK_DROPS_SHIFT);
}

/* A sender stores this after each tick or change of params. If it does not match a ring's count of
 * those, the sender has written over one of the two, or has died between them. */
static inline uint64_t rk_client_controls_seal(uint64_t controls)
{
    return controls * UINT64_C(0x9e3779b97f4a7c15);
}

#endif
