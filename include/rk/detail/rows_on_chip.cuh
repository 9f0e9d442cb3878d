/* The rows of a layer whose weights a GPU keeps on chip. Each takes one thread. */
#ifndef RK_DETAIL_ROWS_ON_CHIP_CUH
#define RK_DETAIL_ROWS_ON_CHIP_CUH

#include "layer.h"

/* A block's on-chip memory has the params' layout, shrunk to the parts that the block holds. */
RK_INLINE float4 *rk_chip_matrix(const struct rk_call *call, size_t params_size, size_t offset)
{
    const uint32_t parts = rk_network_parts(params_size);
    const uint32_t held = (parts + call->blocks - 1) / call->blocks;
    const uint32_t in_a_part = (uint32_t)(offset / parts / sizeof(float4) * sizeof(float4));
    return (float4 *)((char *)call->local + in_a_part * held);
}

/* A matrix there is [panel][channel / 4][row of the panel] of float4. Eight neighbouring threads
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
    float4 *to = rk_chip_matrix(call, params_size, matrix.offset);
    for (unsigned at = threadIdx.x; at < (rows.end - rows.first) * quads; at += blockDim.x)
        to[rk_chip_index(at / quads, at % quads, quads)] = from[at];
}

template <class Layer, class Term>
RK_INLINE void rk_add_row_on_chip(const struct rk_call *call, Term term, unsigned row, float4 &sums)
{
    constexpr int quads = Term::channels / 4;
    const float4 *weights =
        rk_chip_matrix(call, Layer::params_size, term.offset) + rk_chip_index(row, 0, quads);
#pragma unroll 16
    for (int quad = 0; quad < quads; quad++) {
        const float *values = term.x + 4 * quad;
        const float4 weight = weights[rk_chip_index(0, quad, quads)];
        const float4 x = Term::x_is_aligned
                             ? *(const float4 *)values
                             : make_float4(values[0], values[1], values[2], values[3]);
        sums = make_float4(sums.x + weight.x * x.x, sums.y + weight.y * x.y,
                           sums.z + weight.z * x.z, sums.w + weight.w * x.w);
    }
}

template <class Layer, class... Terms>
RK_INLINE void rk_rows_on_chip_run(const struct rk_call *call, Layer layer, int count,
                                   Terms... terms)
{
    const struct rk_run rows = rk_chip_rows(call, count);
#pragma unroll 1
    for (int row = rows.first + (int)threadIdx.x; row < rows.end; row += (int)blockDim.x) {
        const float bias = layer.bias(row, terms...);
        float4 sums = make_float4(0, 0, 0, 0);
        (..., rk_add_row_on_chip<Layer>(call, terms, row - rows.first, sums));
        layer.y[row] = rk_activate(layer.activation, sums.x + sums.y + (sums.z + sums.w) + bias);
    }
}

#endif
