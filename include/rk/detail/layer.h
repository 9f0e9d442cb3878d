/* What every layer comes down to. It has one or two terms, each an input x[channels][length] with
 * its weights[rows][channels][taps] and bias[rows]. Each y[row][frame] is the sum of the terms'
 * biases, and of their weights times the values of x under the frame's taps. */
#ifndef RK_DETAIL_LAYER_H
#define RK_DETAIL_LAYER_H

#include <rk/activations.h>
#include <rk/network.h>

#include "optimiser_checks.h"
#include "unrolled.h"
#include "whole_team.h"

#define RK_IMPL_FRAMES(length, taps, stride, padding) \
    (((length) + 2 * (padding) - (taps)) / (stride) + 1)

/* Where in a channel of x a tap of a frame lies. */
#define RK_IMPL_POSITION(layer, frame, tap) ((frame) * (layer).stride - (layer).padding + (tap))
#define RK_IMPL_IS_PADDING(layer, position) \
    ((layer).padding && (unsigned)(position) >= (unsigned)(layer).length)

RK_FOLDABLE void rk_network_traits(struct rk_traits *traits, size_t size, bool uses_chip)
{
    traits->local = (uint32_t)size + RK_LAYER_ALIGNMENT; /* see layer_simd.h */
    if (!uses_chip)
        return;
    traits->gpu_local = (uint32_t)size;
    traits->gpu_local_parts = rk_network_parts(size);
    traits->blocks = RK_MAX(traits->blocks, traits->gpu_local_parts);
}

#endif
