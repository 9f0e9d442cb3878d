/* The levels of the tile profiler. Handlers need these without <rk/profile.h>, whose doubles some
 * OpenCL devices lack. */
#ifndef RK_TILE_LEVEL_H
#define RK_TILE_LEVEL_H

typedef enum rk_tile_level { RK_TILE_MACRO, RK_TILE_MIDI, RK_TILE_MICRO } rk_tile_level;
#define RK_TILE_LEVELS 3

#endif
