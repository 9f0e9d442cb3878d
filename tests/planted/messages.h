/* What the traffic program and its actors exchange. */
#ifndef RK_TESTS_PLANTED_MESSAGES_H
#define RK_TESTS_PLANTED_MESSAGES_H

#include <stdint.h>

/* The words that begin each message, and each output. A hook's output has NO_NUMBER. */
enum { NUMBER, DEED, VALUE };
#define NO_NUMBER UINT32_MAX

/* What a message asks of a handler. The first stage does it, and passes on the next DEED_BITS. */
enum { ANSWER, FORGET, FAIL, KEEP_SILENT, DEED_BITS = 2 };

enum {
    NOTE_WORDS = 5,     /* 20 bytes: it fits the doorbell, and most bursts have ragged ends */
    PARCEL_WORDS = 36,  /* it needs a wide doorbell, and more than one load of a warp */
    PANEL_WORDS = 700,  /* few enough for a team to take several in a batch */
    FRAME_WORDS = 4800, /* more than a block fetches in one trip */
    SLAB_WORDS = 16385, /* enough to get movers, and with ragged ends */
    PICKS = 600, /* words of a frame that a team looks at: work for every thread of two blocks */
    EMIT_EVERY = 230,
    MOST_OUTPUTS = (PICKS + EMIT_EVERY - 1) / EMIT_EVERY,
    MOST_MESSAGES = 2048 /* of a stream; the buffer has a word for each */
};

typedef struct note {
    uint32_t words[NOTE_WORDS];
} note;

typedef struct parcel {
    uint32_t words[PARCEL_WORDS];
} parcel;

typedef struct panel {
    uint32_t words[PANEL_WORDS];
} panel;

typedef struct frame {
    uint32_t words[FRAME_WORDS];
} frame;

typedef struct slab {
    uint32_t words[SLAB_WORDS];
} slab;

#endif
