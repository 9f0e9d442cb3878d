/* The rows of a layer that a GPU reads from the params, as they lie there. Neighbouring threads
 * share a row, so that their loads fetch whole lines. */
#ifndef RK_DETAIL_ROWS_IN_PARAMS_CUH
#define RK_DETAIL_ROWS_IN_PARAMS_CUH

#include "layer.h"

/* A thread takes a unit of neighbouring weights at a time: one channel's, or one wide load's. */
template <class Term> struct rk_units {
    static constexpr int run = Term::taps == 1 ? Term::channels : Term::taps;
    static constexpr int size = Term::taps > 1 && Term::taps <= 8 ? Term::taps : run % 4 ? 1 : 4;
    static constexpr unsigned in_row = Term::channels * Term::taps / size;
    static constexpr unsigned in_channel = RK_MAX(Term::taps / size, 1);
};

/* Adds to the sums of `frames` frames from `first_frame` on. */
template <int frames, class Layer, class Term>
RK_INLINE void rk_add_unit(Layer layer, Term term, unsigned row, int first_frame, unsigned unit,
                           float *sums)
{
    using units = rk_units<Term>;
    struct alignas(units::size == 4 ? 16 : 4) weights {
        float each[units::size];
    };
    const weights loaded =
        ((const weights *)(layer.params + term.offset))[row * units::in_row + unit];
#pragma unroll
    for (int at = 0; at < units::size; at++) {
        const int channel = Term::taps == 1 ? unit * units::size + at : unit / units::in_channel;
        const int tap = Term::taps == 1 ? 0 : unit % units::in_channel * units::size + at;
#pragma unroll
        for (int frame = 0; frame < frames; frame++) {
            const int position = RK_IMPL_POSITION(layer, first_frame + frame, tap);
            if (!RK_IMPL_IS_PADDING(layer, position))
                sums[frame] += loaded.each[at] * term.x[channel * Layer::length + position];
        }
    }
}

template <int frames, unsigned lanes, class Layer, class Term>
RK_INLINE void rk_add_units(Layer layer, Term term, int row, int first_frame, float *sums)
{
    constexpr unsigned count = rk_units<Term>::in_row, whole = count - count % lanes;
    const unsigned lane = threadIdx.x % lanes;
    if constexpr (whole > 0) {
#pragma unroll 4
        for (unsigned first = 0; first < whole; first += lanes)
            rk_add_unit<frames>(layer, term, row, first_frame, first + lane, sums);
    }
    if constexpr (whole < count) {
        if (whole + lane < count)
            rk_add_unit<frames>(layer, term, row, first_frame, whole + lane, sums);
    }
}

/* Eight threads fetch a line. More are worth their shuffles only while threads are left over. */
RK_FOLDABLE unsigned rk_lanes_for_item(int items, unsigned units)
{
    const unsigned wanted = items <= 8 ? 32 : items <= 16 ? 16 : 8;
    return units >= wanted ? wanted : units >= 16 ? 16 : units >= 8 ? 8 : 1;
}

/* An item is up to four frames of one row. A row's last item may overlap the one before. */
template <int first_row, class Layer, class... Terms>
RK_INLINE void rk_rows_in_params_run(const struct rk_call *call, Layer layer, Terms... terms)
{
    constexpr int frames = RK_MIN(Layer::frames, 4), in_row = (Layer::frames + 3) / 4;
    constexpr int count = (Layer::rows - first_row) * in_row;
    constexpr unsigned lanes = rk_lanes_for_item(count, (... + rk_units<Terms>::in_row));
    const struct rk_run items = rk_block_run(call, count);

    /* A warp stays together for its shuffles, so threads past the end repeat the last item. */
#pragma unroll 1
    for (int first = items.first + threadIdx.x / RK_WARP * (RK_WARP / lanes); first < items.end;
         first += blockDim.x / lanes) {
        const int mine = first + threadIdx.x % RK_WARP / lanes;
        const unsigned item = count == 1 ? 0 : min(mine, items.end - 1);
        const int row = first_row + item / in_row, own_frame = item % in_row * frames;
        const int first_frame = min(own_frame, Layer::frames - frames);
        const float bias = layer.bias(row, terms...);
        float sums[frames] = {};
        (..., rk_add_units<frames, lanes>(layer, terms, row, first_frame, sums));
#pragma unroll
        for (int frame = 0; frame < frames; frame++) {
#pragma unroll
            for (unsigned distance = lanes / 2; distance; distance /= 2)
                sums[frame] += __shfl_xor_sync(RK_ALL_LANES, sums[frame], distance);
            if (mine < items.end && threadIdx.x % lanes == 0 && first_frame + frame >= own_frame)
                layer.y[row * Layer::frames + first_frame + frame] =
                    rk_activate(layer.activation, sums[frame] + bias);
        }
    }
}

#endif
