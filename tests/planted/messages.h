/* What the traffic program and its actors exchange. */
#ifndef RK_TESTS_PLANTED_MESSAGES_H
#define RK_TESTS_PLANTED_MESSAGES_H

#include <stdint.h>

enum {
    NOTE_WORDS = 5,     /* 20 bytes: it fits the doorbell, and most bursts have ragged ends */
    FRAME_WORDS = 4800, /* more than a block fetches in one trip */
    TILE_WORDS = 700,   /* few enough for a team to take several in a batch */
    FORGET_EVERY = 7,
    PICKS = 600, /* words of a frame that a team looks at: work for every thread of two blocks */
    EMIT_EVERY = 230,
    MOST_OUTPUTS = (PICKS + EMIT_EVERY - 1) / EMIT_EVERY
};

/* The first word of each is the message's number. */
typedef struct note {
    uint32_t words[NOTE_WORDS];
} note;

typedef struct tile {
    uint32_t words[TILE_WORDS];
} tile;

typedef struct frame {
    uint32_t words[FRAME_WORDS];
} frame;

#endif
