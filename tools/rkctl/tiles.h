/* An actor's tile figures, as `rkctl top` and `rkctl profile` show them. */
#ifndef RKCTL_TILES_H
#define RKCTL_TILES_H

#include <rk/stats.h>
#include <stdbool.h>

#include "text.h"

struct tile_figures {
    rk_tile_stats stats;
    double mean_ns, gflops, intensity, efficiency; /* NAN if unknown; the last in percent */
};

enum { TILE_FIGURES = 11 };

extern const char *const tile_headings[TILE_FIGURES];

int tiles_read(const rk_stats *file, size_t actor, struct tile_figures levels[RK_TILE_LEVELS]);
bool tiles_exist(const struct tile_figures levels[RK_TILE_LEVELS]);

/* What stands under tile_headings[index]. */
struct figure tile_figure(const struct tile_figures *level, int index);

#endif
