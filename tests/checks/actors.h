#ifndef TESTS_CHECKS_ACTORS_H
#define TESTS_CHECKS_ACTORS_H

#include <rk/rk.h>

enum { BINS = 8, WIDTH = 100 };

enum mistake {
    NO_MISTAKE,
    WRITES_STATE,
    READS_STATE,
    WRITES_OUT,
    READS_OUT,
    WRITES_IN,
    READS_IN,
    WRITES_LOCAL,
    WRITES_SCRATCH,
    READS_SCRATCH,
    READS_FINE_CLOCK,
    READS_COARSE_CLOCK,
    COUNTS_IN_STATIC,
    KEEPS_MAXIMUM_IN_STATIC,
    FORGETS_BY_STATIC,
    COUNTS_IN_LOCAL,
    ASSIGNS_IN_FOR,
    ASSIGNS_IN_STRIP,
    ASSIGNS_IN_ONCE,
    FORGETS_BY_OUTER_LOCAL,
    LEAVES_OUT_UNWRITTEN,
    READS_PAST_LENGTH,
    FAILS
};

/* The handler makes that mistake, with `index` where it takes one. */
typedef struct order {
    int32_t mistake, index;
    int64_t value;
} order;

typedef struct bins {
    int64_t totals[BINS];
} bins;

typedef struct scale {
    int64_t factor;
} scale;

typedef struct padded {
    char tag;
    int64_t value;
} padded;

extern const rk_module mistaken_module, unoptimised_module, sound_module;
extern int attached_tables, detached_tables;

#endif
