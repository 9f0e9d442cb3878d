/* A layer in OpenCL. Each work-item takes an output at a time. Neighbours take neighbouring rows,
 * so together they read a line of a panel, and one value of x. */
#ifndef RK_DETAIL_LAYER_OPENCL_H
#define RK_DETAIL_LAYER_OPENCL_H

#include "layer_panels.h"

RK_INLINE void rk_lay_out(const char *params, char *local, struct rk_matrix matrix)
{
    const float *weights = (const float *)(params + matrix.offset);
    RK_IMPL_MY_SHARE(row, matrix.rows)
        rk_lay_out_row(weights + row * matrix.channels * matrix.taps, local, matrix, row);
}

RK_INLINE float rk_term_sum(const struct rk_layer *layer, const struct rk_term *term, int row,
                            int frame)
{
    const int first = row - row % RK_PANEL, width = rk_panel_width(layer->rows, first);
    const float *weights = (const float *)(layer->local + term->offset) +
                           first * term->channels * term->taps + row - first;
    float sum = 0;
    for (int tap = 0; tap < term->taps; tap++) {
        const int position = RK_IMPL_POSITION(*layer, frame, tap);
        if (RK_IMPL_IS_PADDING(*layer, position))
            continue;
        for (int channel = 0; channel < term->channels; channel++)
            sum += weights[(tap * term->channels + channel) * width] *
                   term->x[channel * layer->length + position];
    }
    return sum;
}

RK_INLINE void rk_layer_run(const struct rk_layer *layer)
{
    RK_IMPL_MY_SHARE(at, layer->rows * layer->frames) {
        const int row = at % layer->rows, frame = at / layer->rows;
        float sum = rk_layer_bias(layer, row) + rk_term_sum(layer, &layer->term[0], row, frame);
        if (layer->terms > 1)
            sum += rk_term_sum(layer, &layer->term[1], row, frame);
        layer->y[row * layer->frames + frame] = rk_activate(layer->activation, sum);
    }
}

#endif
