/* Movers are blocks that copy a team's large messages while its handler runs: fetchers bring the
 * next message from its ring, and writers take the last one's outputs to theirs. The team has two
 * staging areas for this, and gives each kind of mover one batch at a time. */
#ifndef RK_DEVICE_MOVERS_H
#define RK_DEVICE_MOVERS_H

#include "wire.h"

enum {
    RK_LARGE_MESSAGE_BYTES = 64 << 10, /* a type whose messages can be this large gets movers */
    RK_LEAST_MOVED_BYTES = 8 << 10,    /* the team copies a shorter one sooner by itself */
    RK_MOST_MOVERS = 4                 /* of one kind; a block reads 32 KiB in one bus trip */
};

enum rk_mover_kind { RK_FETCHERS, RK_WRITERS, RK_MOVER_KINDS };

struct rk_move {
    char *to; /* NULL tells the movers to exit */
    const char *from;
    uint32_t bytes, width;
    /* A fetch waits until `index` is past `position`, and copies only what `envelope` says. */
    const uint64_t *index;
    const rk_envelope *envelope;
    uint64_t position;
};

/* In device memory. The words hold the numbers of batches. */
struct rk_mover_board {
    struct rk_move move;
    uint64_t posted, withdrawn;    /* the team writes these, and `move` */
    uint64_t done[RK_MOST_MOVERS]; /* each mover writes its own */
};

/* A team's view of its movers of one kind. */
struct rk_movers {
    struct rk_mover_board *board;
    uint64_t batch;  /* the last one posted; the count carries on from launch to launch */
    uint32_t count;  /* 0 if the GPU had no blocks to spare */
    uint32_t buffer; /* the staging area that the handler has now */
    bool is_busy;    /* the team has not seen the end of that batch */
};

RK_FOLDABLE bool rk_is_large(uint64_t message_bytes)
{
    return message_bytes >= RK_LARGE_MESSAGE_BYTES;
}

#endif
