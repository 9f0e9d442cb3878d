/* The tile profiler, as handlers see it. A shard's figures are a few words for each level, which
 * start at zero. */
#ifndef RK_DEVICE_TILE_H
#define RK_DEVICE_TILE_H

#include <rk/tile_level.h>

#include "base.h"
#if !RK_ON_OPENCL
#include <rk/profile.h>

#include "order.h"
#endif

enum rk_tile_word {
    RK_TILE_COUNT,
    RK_TILE_TOTAL_NS,
    RK_TILE_ELEMENTS,
    RK_TILE_OPERATIONS,
    /* The words above are sums, and these are maxima: */
    RK_TILE_NOT_MIN_NS,
    RK_TILE_MAX_NS,
    RK_TILE_SLOWEST, /* its time, above 16 bits each of its row and column */
    RK_TILE_WORDS
};

enum { RK_ALL_TILE_WORDS = RK_TILE_LEVELS * RK_TILE_WORDS };

typedef struct rk_tile {
    uint64_t began;
    uint32_t level, place;
} rk_tile;

RK_INLINE uint64_t rk_handler_now(void)
{
#if RK_ON_OPENCL /* which has no clock */
    return 0;
#elif RK_ON_GPU
    return rk_gpu_now();
#else
    return (uint64_t)rk_now_ns();
#endif
}

/* `figures` is NULL while the profiler is off. */
RK_INLINE rk_tile rk_tile_begin(const uint64_t *figures, rk_tile_level level, uint32_t row,
                                uint32_t column)
{
    rk_tile tile = { RK_UNLIKELY(figures) ? rk_handler_now() : 0, (uint32_t)level,
                     RK_MIN(row, 0xffffu) << 16 | RK_MIN(column, 0xffffu) };
    return tile;
}

#if RK_ON_OPENCL
#define rk_tile_count(figures, tile, elements, operations) ((void)0)
#else
/* On the CPU it is a call, which a vector loop makes for one lane after another. */
#if RK_ON_GPU
RK_INLINE
#else
static __attribute__((noinline, cold, unused))
#endif
void rk_tile_count(uint64_t *figures, rk_tile tile, uint64_t elements, uint64_t operations)
{
    uint64_t ns = rk_handler_now() - tile.began;
    const uint64_t values[RK_TILE_WORDS] = {
        1, ns, elements, operations, ~ns, ns, RK_MIN(ns, (uint64_t)UINT32_MAX) << 32 | tile.place
    };
    uint64_t *words = figures + (size_t)tile.level * RK_TILE_WORDS;
    for (int at = 0; at < RK_TILE_WORDS; at++) {
#if RK_ON_GPU
        if (at < RK_TILE_NOT_MIN_NS)
            atomicAdd((unsigned long long *)&words[at], values[at]);
        else
            atomicMax((unsigned long long *)&words[at], values[at]);
#else
        uint64_t old = rk_load_relaxed(&words[at]); /* we are its only writer */
        rk_store_relaxed(&words[at],
                         at < RK_TILE_NOT_MIN_NS ? old + values[at] : RK_MAX(old, values[at]));
#endif
    }
}
#endif

RK_INLINE void rk_tile_end(uint64_t *figures, bool counts, rk_tile tile, uint64_t elements,
                           uint64_t operations)
{
    if (RK_UNLIKELY(figures) && counts && tile.level < RK_TILE_LEVELS)
        rk_tile_count(figures, tile, elements, operations);
}

#if defined(RK_NO_PROFILER) || RK_ON_OPENCL
#define RK_IMPL_TILES ((uint64_t *)NULL)
#else
#define RK_IMPL_TILES (rk_call_->tiles)
#endif

#endif
