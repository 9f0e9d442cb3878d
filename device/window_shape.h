/* The params of a window's first actor, which rk_spawn_window() fills in. */
#ifndef RK_DEVICE_WINDOW_SHAPE_H
#define RK_DEVICE_WINDOW_SHAPE_H

#include <stdint.h>

typedef struct rk_window_shape {
    int64_t size, slide, offset; /* for a gap window, those of its cells */
    int64_t gap;
    uint32_t sends_late_to_port, has_one_key;
} rk_window_shape;

#endif
