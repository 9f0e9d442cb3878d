/* The params of the actor that `rkctl top` watches in its tests. */
#ifndef TESTS_TOP_PACE_H
#define TESTS_TOP_PACE_H

#include <stdint.h>

enum { TILE_ELEMENTS = 100, TILE_OPERATIONS = 1000, TILE_ROW = 3, TILE_COLUMN = 7 };

typedef struct pace {
    uint64_t handler_ns;
} pace;

#endif
