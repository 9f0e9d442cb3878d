/* What every layer comes down to: for each row of its weights and each frame of its output, a sum
 * of products. All sizes are constants, which the compiler folds into the code of each layer. */
#ifndef RK_DETAIL_LAYER_H
#define RK_DETAIL_LAYER_H

#include <rk/activations.h>
#include <rk/network.h>

#include "whole_team.h"

/* One input, and the weights[rows][channels][taps] and bias[rows] that go with it. */
struct rk_term {
    size_t offset; /* of the weights, in the params and in their copy in local memory */
    const float *bias;
    const float *x;    /* [channels][length] */
    bool x_is_aligned; /* to 16 bytes */
    int channels, taps;
};

struct rk_layer {
    const char *params, *local;
    size_t params_size;
    int rows, length, stride, padding;
    float *y; /* [rows][frames] */
    rk_activation activation;
    bool has_bias;
    int terms;
    struct rk_term term[2]; /* an LSTM has two */
};

RK_INLINE int rk_layer_frames(const struct rk_layer *layer)
{
    return (layer->length + 2 * layer->padding - layer->term[0].taps) / layer->stride + 1;
}

/* Where in a channel of x a tap of a frame lies. */
RK_INLINE int rk_layer_position(const struct rk_layer *layer, int frame, int tap)
{
    return frame * layer->stride - layer->padding + tap;
}

RK_INLINE bool rk_layer_is_padding(const struct rk_layer *layer, int position)
{
    return layer->padding && (unsigned)position >= (unsigned)layer->length;
}

RK_INLINE float rk_layer_bias(const struct rk_layer *layer, int row)
{
    if (!layer->has_bias)
        return 0;
    return layer->terms == 1 ? layer->term[0].bias[row]
                             : layer->term[0].bias[row] + layer->term[1].bias[row];
}

RK_FOLDABLE void rk_network_traits(struct rk_traits *traits, size_t size, bool uses_chip)
{
    traits->local = (uint32_t)size + RK_LAYER_ALIGNMENT; /* see rk_panel_width() */
    if (!uses_chip)
        return;
    traits->gpu_local = (uint32_t)size;
    traits->gpu_local_parts = RK_NETWORK_PARTS;
    traits->blocks = RK_MAX(traits->blocks, (uint32_t)RK_NETWORK_PARTS);
}

#endif
