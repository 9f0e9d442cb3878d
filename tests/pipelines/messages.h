/* The types that this folder's actors and tests share. */
#ifndef PIPELINES_MESSAGES_H
#define PIPELINES_MESSAGES_H

#include <stdint.h>

typedef struct number {
    uint64_t value;
} number;

/* flow_actors.c */

typedef struct line {
    uint64_t slope, offset;
} line;

enum { MOST_REPEATS = 3, FAILS_ONE_IN = 7, FOLD_FACTOR = 31 };

typedef struct folded {
    uint64_t count, hash;
} folded;

/* port_actors.c */

typedef struct trade {
    uint32_t price, quantity;
} trade;

typedef struct quote {
    uint16_t rate;
} quote;

typedef struct position {
    uint64_t worth;
    uint32_t rate, quotes;
} position;

typedef struct square {
    uint64_t root, area;
} square;

typedef struct digit {
    uint8_t value;
} digit;

/* time_actors.c */

enum { BY_MESSAGE, BY_TICK, BY_EXPIRY, BY_END };

typedef struct report {
    uint64_t cause, sum;
    int64_t time;
} report;

/* byte_actors.c */

enum { NARROW_BYTES = 32, MIDDLING_BYTES = 101, BULKY_BYTES = 1001, MARK = 0xa5 };

/* What a handler does with the whole of `in`. The last makes the key the output's length. */
enum { COPY, COPY_IF_MARKED, COPY_AND_TRIM };
typedef uint32_t handling;

/* team_actors.c */

enum { FRAME_SAMPLES = 832, MOST_PEAKS = 24, TABLE_ENTRIES = 16 };
enum { TOO_MANY_BLOCKS = 256, TOO_MUCH_SCRATCH = 4 << 20 };

/* The type `divided` keeps its parts on chip. A part is larger than the kernel's own share. */
enum { PARTS = 5, PART_BYTES = 32 << 10 };

typedef struct part {
    uint32_t unused[PART_BYTES / sizeof(uint32_t) - 1], last;
} part;

typedef struct frame {
    int32_t samples[FRAME_SAMPLES];
} frame;

typedef struct weights {
    int32_t of[FRAME_SAMPLES];
    int32_t threshold;
} weights;

typedef struct peak {
    int64_t total; /* of all the key's frames so far */
    int32_t index, height, lowest, highest;
} peak;

typedef struct recipe {
    uint32_t step;
    int32_t attach_result;
} recipe;

#endif
