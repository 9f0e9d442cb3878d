/* A layer on the GPU. Its sizes are template arguments: left to the optimiser, they would cost nvcc
 * minutes. */
#ifndef RK_DETAIL_LAYER_CUH
#define RK_DETAIL_LAYER_CUH

#include "layer.h"
#include "rows_in_params.cuh"
#include "rows_on_chip.cuh"

template <int Channels, int Taps, bool XIsAligned> struct rk_term {
    static constexpr int channels = Channels, taps = Taps;
    static constexpr bool x_is_aligned = XIsAligned; /* to 16 bytes */
    size_t offset;                                   /* of the weights, in the params */
    const float *bias, *x;
};

template <size_t ParamsSize, int Rows, int Length, int Stride, int Padding, int Frames,
          bool HasBias>
struct rk_layer {
    static constexpr size_t params_size = ParamsSize;
    static constexpr int rows = Rows, length = Length, stride = Stride, padding = Padding;
    static constexpr int frames = Frames;
    const char *params;
    float *y;
    rk_activation activation;

    template <class... Terms> __device__ __forceinline__ float bias(int row, Terms... terms) const
    {
        return HasBias ? (... + terms.bias[row]) : 0;
    }
};

template <class Layer, class... Terms>
RK_INLINE void rk_layer_run(const struct rk_call *call, Layer layer, Terms... terms)
{
    constexpr bool suits_chip = Layer::length == 1 && !Layer::padding &&
                                (... && (rk_rows_on_chip(Layer::params_size, Layer::rows,
                                                         Terms::channels, Terms::taps) > 0));
    constexpr int on_chip = suits_chip ? rk_rows_on_chip(Layer::params_size, Layer::rows, 4, 1) : 0;
    if constexpr (on_chip > 0)
        rk_rows_on_chip_run(call, layer, on_chip, terms...);
    if constexpr (on_chip < Layer::rows)
        rk_rows_in_params_run<on_chip>(call, layer, terms...);
}

/* clang-format off */
#define RK_IMPL_TERM(channels, taps, offset, bias, x)                                              \
    rk_term<channels, taps, (__alignof__(x) >= 16)>{ offset, bias, (const float *)&(x) }

#define RK_IMPL_RUN_LAYER(rows, length, stride, padding, frames, has_bias, y, activation, ...)     \
    RK_IMPL_WHOLE_TEAM rk_layer_run(                                                               \
        rk_call_,                                                                                  \
        rk_layer<sizeof *params, rows, length, (stride), (padding), frames, (has_bias)>{           \
            (const char *)params, y, activation },                                                 \
        __VA_ARGS__);

#define RK_IMPL_LAY_OUT(matrix)                                                                    \
    RK_IMPL_WHOLE_TEAM rk_lay_out(rk_call_, (const char *)params, sizeof *params, matrix)
/* clang-format on */

#endif
