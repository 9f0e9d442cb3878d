/* A layer as SIMD workers and OpenCL have it. Its weights are copied into rk_local() in panels of
 * 16 rows, each as [tap][channel][row]. The back end defines rk_lay_out() and rk_layer_run(). */
#ifndef RK_DETAIL_LAYER_PANELS_H
#define RK_DETAIL_LAYER_PANELS_H

#include "layer.h"

/* The sizes are constants, which the compiler folds into the code of each layer. */
struct rk_term {
    int channels, taps;
    size_t offset; /* of the weights, in the params and in their copy in local memory */
    const float *bias, *x;
};

struct rk_layer {
    const char *local;
    int rows, length, stride, padding, frames;
    bool has_bias;
    float *y;
    rk_activation activation;
    int terms;
    const struct rk_term *term;
};

enum { RK_PANEL = 16 };

/* The last panel may be narrower. */
RK_INLINE int rk_panel_width(int rows, int first_row)
{
    return RK_MIN(rows - first_row, (int)RK_PANEL);
}

/* Copies a row's weights to its panel, and returns where the next row starts. */
RK_INLINE const float *rk_lay_out_row(const float *from, char *local, struct rk_matrix matrix,
                                      int row)
{
    const int first = row - row % RK_PANEL, width = rk_panel_width(matrix.rows, first);
    float *panel =
        (float *)(void *)(local + matrix.offset) + (size_t)first * matrix.channels * matrix.taps;
    for (int channel = 0; channel < matrix.channels; channel++)
        for (int tap = 0; tap < matrix.taps; tap++)
            panel[((size_t)tap * matrix.channels + channel) * width + row - first] = *from++;
    return from;
}

RK_INLINE float rk_layer_bias(const struct rk_layer *layer, int row)
{
    if (!layer->has_bias)
        return 0;
    return layer->terms == 1 ? layer->term[0].bias[row]
                             : layer->term[0].bias[row] + layer->term[1].bias[row];
}

/* clang-format off */
#define RK_IMPL_TERM(channels, taps, offset, bias, x)                                              \
    { channels, taps, offset, bias, (const float *)(const void *)&(x) }

#define RK_IMPL_RUN_LAYER(rows, length, stride, padding, frames, has_bias, y, activation, ...)     \
    RK_IMPL_REFUSE(rk_call_->lacks_local, rk_layer_in_other_actor)                                 \
    const struct rk_term rk_terms_[] = { __VA_ARGS__ };                                            \
    const struct rk_layer rk_layer_ = { (const char *)rk_call_->local, rows, length, stride,       \
                                        padding, frames, has_bias, y, activation,                  \
                                        RK_IMPL_LENGTH(rk_terms_), rk_terms_ };                    \
    RK_IMPL_WHOLE_TEAM rk_layer_run(&rk_layer_);

#define RK_IMPL_LAY_OUT(matrix) rk_lay_out((const char *)params, rk_local(char), matrix)
/* clang-format on */

#endif
