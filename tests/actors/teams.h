/* The messages of team_actors.c. */
#ifndef TESTS_ACTORS_TEAMS_H
#define TESTS_ACTORS_TEAMS_H

#include <stdint.h>

enum { MOST_VALUES = 704, SMOOTH_TAPS = 5, MOST_EMITTED = 400, SUM_START = 1000 };

typedef struct series {
    int32_t count;
    int32_t values[MOST_VALUES + SMOOTH_TAPS];
} series;

typedef struct summary {
    int64_t sum;
    double half_sum;
    int32_t least, greatest;
    float least_float;
    uint32_t calls;
} summary;

#endif
