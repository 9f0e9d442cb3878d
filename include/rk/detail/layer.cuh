/* A layer on the GPU. A row whose weights are on chip takes one thread. The others are read from
 * the params as they lie there, by neighbouring threads together, so that a load fetches whole
 * lines. */
#ifndef RK_DETAIL_LAYER_CUH
#define RK_DETAIL_LAYER_CUH

#include "layer.h"
#include "unrolled.h"

enum { RK_ITEM_FRAMES = 4, RK_MOST_IN_UNIT = 8 };

/* This block's part of a loop over `count`. */
struct rk_run {
    int first, end;
};

RK_INLINE struct rk_run rk_block_run(const struct rk_call *call, int count)
{
    return { rk_team_first(call, count, call->block), rk_team_first(call, count, call->block + 1) };
}

/* A block's on-chip memory is the params' layout, shrunk to the parts that it holds. */
RK_INLINE size_t rk_chip_offset(const struct rk_call *call, size_t offset)
{
    return offset / RK_NETWORK_PARTS * ((RK_NETWORK_PARTS + call->blocks - 1) / call->blocks);
}

/* On chip, a matrix is [panel][channel / 4][row of the panel] of float4. Eight neighbouring threads
 * then read each bank once. `row` counts from the block's first. */
RK_INLINE unsigned rk_chip_index(unsigned row, unsigned quad, unsigned quads)
{
    return (row / RK_CHIP_PANEL * quads + quad) * RK_CHIP_PANEL + row % RK_CHIP_PANEL;
}

RK_INLINE struct rk_run rk_chip_rows(const struct rk_call *call, int rows_on_chip)
{
    const struct rk_run panels = rk_block_run(call, rows_on_chip / RK_CHIP_PANEL);
    return { panels.first * RK_CHIP_PANEL, panels.end * RK_CHIP_PANEL };
}

RK_INLINE void rk_lay_out(const struct rk_call *call, const char *params, size_t params_size,
                          struct rk_matrix matrix)
{
    const struct rk_run rows =
        rk_chip_rows(call, rk_rows_on_chip(params_size, matrix.rows, matrix.channels, matrix.taps));
    const unsigned quads = matrix.channels / 4;
    const float4 *from = (const float4 *)(params + matrix.offset) + rows.first * quads;
    float4 *to = (float4 *)((char *)call->local + rk_chip_offset(call, matrix.offset));
    for (unsigned at = threadIdx.x; at < (rows.end - rows.first) * quads; at += blockDim.x)
        to[rk_chip_index(at / quads, at % quads, quads)] = from[at];
}

RK_INLINE int rk_layer_rows_on_chip(const struct rk_layer *layer)
{
    int rows = layer->length == 1 && !layer->padding ? layer->rows : 0;
    RK_UNROLLED_UP_TO(2, at, layer->terms)
        rows = rk_rows_on_chip(layer->params_size, rows, layer->term[at].channels,
                               layer->term[at].taps);
    return rows;
}

RK_INLINE void rk_add_row_on_chip(const struct rk_call *call, const struct rk_layer *layer,
                                  const struct rk_term *term, unsigned row, float4 *sums)
{
    const int quads = term->channels / 4;
    const float4 *weights = (const float4 *)(layer->local + rk_chip_offset(call, term->offset)) +
                            rk_chip_index(row, 0, quads);
#pragma unroll 32
    for (int quad = 0; quad < quads; quad++) {
        const float *values = term->x + 4 * quad;
        const float4 weight = weights[rk_chip_index(0, quad, quads)];
        const float4 x = term->x_is_aligned
                             ? *(const float4 *)values
                             : make_float4(values[0], values[1], values[2], values[3]);
        *sums = make_float4(sums->x + weight.x * x.x, sums->y + weight.y * x.y,
                            sums->z + weight.z * x.z, sums->w + weight.w * x.w);
    }
}

RK_INLINE void rk_rows_on_chip_run(const struct rk_call *call, const struct rk_layer *layer)
{
    const struct rk_run rows = rk_chip_rows(call, rk_layer_rows_on_chip(layer));
#pragma unroll 1
    for (int row = rows.first + (int)threadIdx.x; row < rows.end; row += (int)blockDim.x) {
        const float bias = rk_layer_bias(layer, row);
        float4 sums = make_float4(0, 0, 0, 0);
        RK_UNROLLED_UP_TO(2, at, layer->terms)
            rk_add_row_on_chip(call, layer, &layer->term[at], row - rows.first, &sums);
        layer->y[row] = rk_activate(layer->activation, sums.x + sums.y + (sums.z + sums.w) + bias);
    }
}

/* A thread takes this many neighbouring weights at a time: one channel's, or one wide load's. */
RK_INLINE int rk_unit_size(const struct rk_term *term)
{
    if (term->taps > 1 && term->taps <= RK_MOST_IN_UNIT)
        return term->taps;
    return (term->taps == 1 ? term->channels : term->taps) % 4 ? 1 : 4;
}

RK_INLINE int rk_unit_count(const struct rk_term *term)
{
    return term->channels * term->taps / rk_unit_size(term);
}

/* One row, for up to RK_ITEM_FRAMES frames. */
struct rk_item {
    int row, first_frame, frames;
    int lane, lanes; /* this thread among those that share it */
};

RK_INLINE void rk_item_add_unit(const struct rk_layer *layer, const struct rk_term *term,
                                const struct rk_item *item, unsigned unit, float *sums)
{
    const int size = rk_unit_size(term), frames = rk_layer_frames(layer);
    const float *from = (const float *)(layer->params + term->offset) +
                        ((unsigned)item->row * rk_unit_count(term) + unit) * size;
    float weights[RK_MOST_IN_UNIT];
    if (size == 4) {
        const float4 four = *(const float4 *)from;
        weights[0] = four.x, weights[1] = four.y, weights[2] = four.z, weights[3] = four.w;
    } else {
        RK_UNROLLED_UP_TO(RK_MOST_IN_UNIT, at, size)
            weights[at] = from[at];
    }
    const unsigned units_in_channel = RK_MAX(term->taps / size, 1);
    RK_UNROLLED_UP_TO(RK_MOST_IN_UNIT, at, size) {
        const int channel = term->taps == 1 ? unit * size + at : unit / units_in_channel;
        const int tap = term->taps == 1 ? 0 : unit % units_in_channel * size + at;
        RK_UNROLLED_UP_TO(RK_ITEM_FRAMES, frame, item->frames) {
            /* The last item of a row may repeat a frame, which it does not store. */
            const int wanted = item->first_frame + frame;
            const int position = rk_layer_position(
                layer, frames % item->frames ? min(wanted, frames - 1) : wanted, tap);
            if (!rk_layer_is_padding(layer, position))
                sums[frame] += weights[at] * term->x[channel * layer->length + position];
        }
    }
}

RK_INLINE void rk_item_run(const struct rk_layer *layer, const struct rk_item *item, bool stores)
{
    const int frames = rk_layer_frames(layer);
    const float bias = rk_layer_bias(layer, item->row);
    float sums[RK_ITEM_FRAMES] = {};
    RK_UNROLLED_UP_TO(2, at, layer->terms) {
        const struct rk_term *term = &layer->term[at];
        const int units = rk_unit_count(term), whole = units - units % item->lanes;
#pragma unroll 8
        for (int first = 0; first < whole; first += item->lanes)
            rk_item_add_unit(layer, term, item, first + item->lane, sums);
        if (whole < units && whole + item->lane < units)
            rk_item_add_unit(layer, term, item, whole + item->lane, sums);
    }
    RK_UNROLLED_UP_TO(RK_ITEM_FRAMES, frame, item->frames) {
        RK_UNROLLED_UP_TO(5, step, 5)
            if (1 << step < item->lanes)
                sums[frame] += __shfl_xor_sync(RK_ALL_LANES, sums[frame], 1 << step);
        if (stores && item->first_frame + frame < frames)
            layer->y[item->row * frames + item->first_frame + frame] =
                rk_activate(layer->activation, sums[frame] + bias);
    }
}

/* Eight threads fetch a line. More are worth their shuffles only while threads are left over. */
RK_INLINE int rk_item_lanes(int items, int units)
{
    const int wanted = items <= 8 ? 32 : items <= 16 ? 16 : 8;
    return units >= wanted ? wanted : units >= 16 ? 16 : units >= 8 ? 8 : 1;
}

RK_INLINE void rk_rows_in_params_run(const struct rk_call *call, const struct rk_layer *layer)
{
    const int first_row = rk_layer_rows_on_chip(layer), frames = rk_layer_frames(layer);
    const unsigned in_row = (frames + RK_ITEM_FRAMES - 1) / RK_ITEM_FRAMES;
    const int count = (layer->rows - first_row) * in_row;
    const unsigned lanes = rk_item_lanes(count, rk_unit_count(&layer->term[layer->terms - 1]));
    const struct rk_run items = rk_block_run(call, count);
    /* A warp stays together for its shuffles, so threads past the end repeat the last item. */
#pragma unroll 1
    for (int first = items.first + threadIdx.x / RK_WARP * (RK_WARP / lanes); first < items.end;
         first += blockDim.x / lanes) {
        const int mine = first + threadIdx.x % RK_WARP / lanes;
        const unsigned at = count == 1 ? 0 : min(mine, items.end - 1);
        const struct rk_item item = { (int)(first_row + at / in_row),
                                      (int)(at % in_row * RK_ITEM_FRAMES),
                                      RK_MIN(frames, (int)RK_ITEM_FRAMES),
                                      (int)(threadIdx.x % lanes), (int)lanes };
        rk_item_run(layer, &item, mine < items.end && item.lane == 0);
    }
}

RK_INLINE void rk_layer_run(const struct rk_call *call, const struct rk_layer *layer)
{
    if (rk_layer_rows_on_chip(layer))
        rk_rows_on_chip_run(call, layer);
    if (rk_layer_rows_on_chip(layer) < layer->rows)
        rk_rows_in_params_run(call, layer);
}

#define RK_IMPL_LAID_OUT rk_local(char)
#define RK_IMPL_RUN_LAYER(layer) RK_IMPL_WHOLE_TEAM rk_layer_run(rk_call_, layer)
#define RK_IMPL_LAY_OUT(matrix) \
    RK_IMPL_WHOLE_TEAM rk_lay_out(rk_call_, (const char *)params, sizeof *params, matrix)

#endif
