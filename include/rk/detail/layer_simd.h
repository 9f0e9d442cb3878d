/* A layer on a SIMD worker. One value of x times one vector of weights adds to the sums of a
 * panel's 16 rows. Whole vectors are read even from a narrower last panel, up to a line past its
 * end, and the sums of their extra lanes are dropped. */
#ifndef RK_DETAIL_LAYER_SIMD_H
#define RK_DETAIL_LAYER_SIMD_H

#include "layer_panels.h"

enum { RK_TILE_FRAMES = 4, RK_TILE_SUMS = 8 };

static inline RK_UNUSED void rk_lay_out(const char *params, char *local, struct rk_matrix matrix)
{
    const float *from = (const float *)(const void *)(params + matrix.offset);
    for (int row = 0; row < matrix.rows; row++)
        from = rk_lay_out_row(from, local, matrix, row);
}

/* The outputs whose sums are in registers together. A small tile deals the channels among several
 * `phases` of sums, as each multiply-add would otherwise wait for the one before. */
struct rk_layer_tile {
    int first_row, panels, width;
    int first_frame, frames;
    int phases;
};

RK_INLINE int rk_tile_sum(const struct rk_layer_tile *tile, int phase, int frame, int panel)
{
    return (phase * tile->frames + frame) * tile->panels + panel;
}

/* gcc keeps a vector type in memory if it is wider than the registers, and clang does so with an
 * array. */
RK_INLINE void rk_panel_add(float *sums, const float *weights, float value)
{
#ifdef __clang__
    typedef float vector
        __attribute__((vector_size(sizeof(float[RK_PANEL])), aligned(4), may_alias));
    *(vector *)sums += *(const vector *)weights * value;
#else
#pragma omp simd
    for (int lane = 0; lane < RK_PANEL; lane++)
        sums[lane] += weights[lane] * value;
#endif
}

RK_INLINE void rk_tile_add_channel(const struct rk_layer_tile *tile, float (*sums)[RK_PANEL],
                                   int phase, const float *weights, size_t panel_size,
                                   const float *values)
{
    RK_UNROLLED_UP_TO(4, panel, tile->panels)
        RK_UNROLLED_UP_TO(4, frame, tile->frames)
            rk_panel_add(sums[rk_tile_sum(tile, phase, frame, panel)], weights + panel * panel_size,
                         values[frame]);
}

RK_INLINE void rk_tile_add_tap(const struct rk_layer *layer, const struct rk_term *term,
                               const struct rk_layer_tile *tile, float (*sums)[RK_PANEL], int tap)
{
    static const float zero = 0;
    const size_t columns = (size_t)term->channels * term->taps, panel_size = columns * RK_PANEL;
    const float *weights = (const float *)(const void *)(layer->local + term->offset) +
                           tile->first_row * columns + (size_t)tap * term->channels * tile->width;
    const float *x[RK_TILE_FRAMES] = { NULL };
    size_t step[RK_TILE_FRAMES] = { 0 };
    RK_UNROLLED_UP_TO(4, frame, tile->frames) {
        const int position = RK_IMPL_POSITION(*layer, tile->first_frame + frame, tap);
        x[frame] = RK_IMPL_IS_PADDING(*layer, position) ? &zero : term->x + position;
        step[frame] = RK_IMPL_IS_PADDING(*layer, position) ? 0 : (size_t)layer->length;
    }
    const int whole = term->channels - term->channels % tile->phases;
    float values[RK_TILE_FRAMES] = { 0 };
    for (size_t first = 0; first < (size_t)whole; first += tile->phases)
        RK_UNROLLED_UP_TO(4, phase, tile->phases) {
            RK_UNROLLED_UP_TO(4, frame, tile->frames)
                values[frame] = x[frame][(first + phase) * step[frame]];
            rk_tile_add_channel(tile, sums, phase, weights + (first + phase) * tile->width,
                                panel_size, values);
        }
    for (size_t channel = whole; channel < (size_t)term->channels; channel++) {
        RK_UNROLLED_UP_TO(4, frame, tile->frames)
            values[frame] = x[frame][channel * step[frame]];
        rk_tile_add_channel(tile, sums, 0, weights + channel * tile->width, panel_size, values);
    }
}

/* Taps that meet only padding are left out. */
RK_INLINE void rk_tile_add_term(const struct rk_layer *layer, const struct rk_term *term,
                                const struct rk_layer_tile *tile, float (*sums)[RK_PANEL])
{
    const int earliest = RK_IMPL_POSITION(*layer, tile->first_frame, 0);
    const int latest = RK_IMPL_POSITION(*layer, tile->first_frame + tile->frames - 1, 0);
    const int end = layer->padding ? RK_MIN(term->taps, layer->length - earliest) : term->taps;
    for (int tap = layer->padding ? RK_MAX(-latest, 0) : 0; tap < end; tap++)
        rk_tile_add_tap(layer, term, tile, sums, tap);
}

/* The sums leave their registers by an addition. If they were merely copied, gcc would keep them in
 * memory all along. */
RK_INLINE void rk_panel_store(const struct rk_layer *layer, const struct rk_layer_tile *tile,
                              float (*sums)[RK_PANEL], int panel, int frame)
{
    const int first = tile->first_row + panel * RK_PANEL;
    float totals[RK_PANEL] = { 0 };
#pragma omp simd
    for (int lane = 0; lane < tile->width; lane++)
        totals[lane] = rk_layer_bias(layer, first + lane);
    RK_UNROLLED_UP_TO(4, phase, tile->phases)
        rk_panel_add(totals, sums[rk_tile_sum(tile, phase, frame, panel)], 1);
    float *y = layer->y + (size_t)first * layer->frames + tile->first_frame + frame;
#pragma omp simd
    for (int lane = 0; lane < tile->width; lane++)
        y[(size_t)lane * layer->frames] = totals[lane];
}

RK_SPECIALISED void rk_tile_run(const struct rk_layer *layer, struct rk_layer_tile tile)
{
    float sums[RK_TILE_SUMS][RK_PANEL];
    tile.phases = RK_MAX(4 / (tile.panels * tile.frames), 1);
    RK_UNROLLED_UP_TO(8, sum, tile.phases * tile.panels * tile.frames) {
#pragma omp simd
        for (int lane = 0; lane < RK_PANEL; lane++)
            sums[sum][lane] = 0;
    }
    rk_tile_add_term(layer, &layer->term[0], &tile, sums);
    if (layer->terms > 1)
        rk_tile_add_term(layer, &layer->term[1], &tile, sums);
    RK_UNROLLED_UP_TO(4, panel, tile.panels)
        RK_UNROLLED_UP_TO(4, frame, tile.frames)
            rk_panel_store(layer, &tile, sums, panel, frame);
}

RK_INLINE void rk_panels_run(const struct rk_layer *layer, int first_row, int panels, int width)
{
    const int frames = layer->frames, whole = frames - frames % RK_TILE_FRAMES;
    struct rk_layer_tile tile = { first_row, panels, width, 0, RK_TILE_FRAMES, 0 };
    for (; tile.first_frame < whole; tile.first_frame += RK_TILE_FRAMES)
        rk_tile_run(layer, tile);
    tile.first_frame = whole;
    tile.frames = frames - whole;
    if (tile.frames)
        rk_tile_run(layer, tile);
}

RK_INLINE void rk_layer_run(const struct rk_layer *layer)
{
    const int frames = layer->frames, panels = frames == 1 ? 4 : 2;
    const int in_panels = layer->rows - layer->rows % RK_PANEL;
    const int in_tiles = layer->rows - layer->rows % (panels * RK_PANEL);
    for (int row = 0; row < in_tiles; row += panels * RK_PANEL)
        rk_panels_run(layer, row, panels, RK_PANEL);
    if (in_panels > in_tiles)
        rk_panels_run(layer, in_tiles, (in_panels - in_tiles) / RK_PANEL, RK_PANEL);
    if (layer->rows > in_panels)
        rk_panels_run(layer, in_panels, 1, layer->rows - in_panels);

    /* Apart from the tiles, because a call of expf() would cost them their registers. */
    float *y = layer->y;
    const rk_activation activation = layer->activation;
    const int count = activation == RK_LINEAR ? 0 : layer->rows * frames;
#pragma omp simd
    for (int at = 0; at < count; at++)
        y[at] = rk_activate(activation, y[at]);
}

#endif
