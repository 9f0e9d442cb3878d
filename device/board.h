/* The device memory through which the blocks of a wide team talk to each other.
 *
 * All of it is tagged words: 32 bits of data below the 32-bit number of the step that they belong
 * to. One store writes both, so a reader that finds the number it expects has the data too. */
#ifndef RK_DEVICE_BOARD_H
#define RK_DEVICE_BOARD_H

#include "type.h"

/* One call of a wide team's handler, for the blocks that help. */
struct rk_team_order {
    uint32_t type, event;
    const void *params, *in;
    void *state, *out;
    struct rk_call call;
};

enum { RK_ORDER_WORDS = sizeof(struct rk_team_order) / sizeof(uint32_t) };

/* What one block tells the others at one step: a value of up to 64 bits. */
struct rk_team_post {
    uint64_t low, high;
};

/* It is zeroed at spawn and outlives launches, so step numbers carry on from one to the next. */
struct rk_team_board {
    struct rk_team_post posts[2][RK_MOST_BLOCKS]; /* for even and odd steps, by the writer's rank */
    uint64_t order[RK_ORDER_WORDS];               /* only the leader writes it */
};

#endif
