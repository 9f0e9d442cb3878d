/* The macros behind <rk/layers.h>: they read shapes from the arrays' types, and check them. */
#ifndef RK_DETAIL_LAYER_MACROS_H
#define RK_DETAIL_LAYER_MACROS_H

#include <rk/actor.h>

#if RK_ON_OPENCL
#include "layer_opencl.h"
#elif RK_ON_GPU
#include "layer.cuh"
#else
#include "layer_simd.h"
#endif

/* PyTorch's order of gates: input, forget, cell and output. */
RK_INLINE void rk_lstm_unit(const float *gates, int units, float *hidden, float *cell)
{
    const float kept = rk_sigmoid(gates[units]) * *cell;
    const float next = kept + rk_sigmoid(gates[0]) * rk_tanh(gates[2 * units]);
    *hidden = rk_sigmoid(gates[3 * units]) * rk_tanh(next);
    *cell = next;
}

/* clang-format off */
#define RK_IMPL_FLOAT_COUNT(array) ((int)(sizeof(array) / (sizeof(float))))
#define RK_IMPL_LENGTH(array) ((int)(sizeof(array) / (sizeof((array)[0]))))

#ifdef __cplusplus
template <size_t A> char (&rk_holds_floats(const float (*)[A]))[2];
template <size_t A, size_t B> char (&rk_holds_floats(const float (*)[A][B]))[2];
char (&rk_holds_floats(const void *))[1];
#define RK_IMPL_HOLDS_FLOATS(array) (sizeof(rk_holds_floats(&(array))) == 2)
#else
#define RK_IMPL_HOLDS_FLOATS(array)                                                                \
    _Generic(&(array), float (*)[]: 1, const float (*)[]: 1,                                       \
             float (*)[][RK_MAX(RK_IMPL_FLOAT_COUNT((array)[0]), 1)]: 1,                           \
             const float (*)[][RK_MAX(RK_IMPL_FLOAT_COUNT((array)[0]), 1)]: 1, default: 0)
#endif

#define RK_IMPL_CHECK_FLOATS(array)                                                                \
    static_assert(RK_IMPL_HOLDS_FLOATS(array),                                                     \
                  #array " must be an array of floats with one or two axes, and not a pointer");
#define RK_IMPL_CHECK_SIZE(array, count, sentence)                                                 \
    RK_IMPL_CHECK_FLOATS(array)                                                                    \
    static_assert(RK_IMPL_FLOAT_COUNT(array) == (count), #array " must " sentence);
#define RK_IMPL_CHECK_CHANNELS(array, channels, sentence)                                          \
    RK_IMPL_CHECK_FLOATS(array)                                                                    \
    static_assert(RK_IMPL_LENGTH(array) == (channels) ||                                           \
                      ((channels) == 1 && sizeof((array)[0]) == sizeof(float)),                    \
                  "the first axis of " #array " must have " sentence);

/* Through a pointer to what is not const, so that the compiler refuses to write to `in`. */
#define RK_IMPL_WRITABLE(array) ((float *)rk_writable(&(array)))
RK_INLINE void *rk_writable(void *array) { return array; }

#define RK_IMPL_ROWS(weight) RK_IMPL_LENGTH(weight)
#define RK_IMPL_CHANNELS(weight) RK_IMPL_LENGTH((weight)[0])
#define RK_IMPL_TAPS(weight) RK_IMPL_FLOAT_COUNT((weight)[0][0])

#define RK_IMPL_TERM_OF(weight, bias, x)                                                           \
    RK_IMPL_TERM(RK_IMPL_CHANNELS(weight), RK_IMPL_TAPS(weight),                                   \
                 (size_t)((const char *)&(weight) - (const char *)params), bias, x)

/* The name is there only in a module that has such an actor, and the compiler's error shows it. */
#define RK_IMPL_LAYER(weight, length, stride, padding, has_bias, y, activation, ...)               \
    (void)sizeof(rk_layers_run_only_in_an_RK_NETWORK_ACTOR);                                       \
    RK_IMPL_CHECK_SHARED(y)                                                                        \
    RK_IMPL_RUN_LAYER(RK_IMPL_ROWS(weight), length, stride, padding,                               \
                      RK_IMPL_FRAMES(length, RK_IMPL_TAPS(weight), stride, padding), has_bias,     \
                      RK_IMPL_WRITABLE(y), activation, __VA_ARGS__)

/* A bias, if there is one, is the member after the weights. */
#define RK_IMPL_BIAS_OFFSET(layer) RK_ROUND_UP(sizeof((layer).weight), RK_LAYER_ALIGNMENT)
#define RK_IMPL_BIAS(layer)                                                                        \
    ((const float *)(const void *)&(layer) + RK_IMPL_BIAS_OFFSET(layer) / sizeof(float))
#define RK_IMPL_ONE_TERM(layer, x, length, stride, padding, y, activation)                         \
    RK_IMPL_CHECK_APART(x, y)                                                                      \
    RK_IMPL_LAYER((layer).weight, length, stride, padding,                                         \
                  sizeof(layer) > RK_IMPL_BIAS_OFFSET(layer), y, activation,                       \
                  RK_IMPL_TERM_OF((layer).weight, RK_IMPL_BIAS(layer), x))

#define RK_IMPL_DENSE(layer, x, y, activation)                                                     \
    do {                                                                                           \
        static_assert(RK_IMPL_TAPS((layer).weight) == 1, #layer " is a convolution");              \
        RK_IMPL_CHECK_SIZE(x, RK_IMPL_CHANNELS((layer).weight), "hold the inputs of " #layer)      \
        RK_IMPL_CHECK_SIZE(y, RK_IMPL_ROWS((layer).weight), "hold the outputs of " #layer)         \
        RK_IMPL_ONE_TERM(layer, x, 1, 1, 0, y, activation)                                         \
    } while (0)

#define RK_IMPL_CONV1D(layer, x, stride, padding, y, activation)                                   \
    do {                                                                                           \
        enum {                                                                                     \
            rk_taps_ = RK_IMPL_TAPS((layer).weight),                                               \
            rk_length_ = RK_IMPL_FLOAT_COUNT(x) / RK_IMPL_CHANNELS((layer).weight)                 \
        };                                                                                         \
        RK_IMPL_CHECK_CHANNELS(x, RK_IMPL_CHANNELS((layer).weight), "the inputs of " #layer)       \
        RK_IMPL_CHECK_CHANNELS(y, RK_IMPL_ROWS((layer).weight), "the outputs of " #layer)          \
        static_assert((stride) > 0 && (padding) >= 0 && rk_length_ + 2 * (padding) >= rk_taps_,    \
                      #layer " needs a stride above 0, and a padded input as long as its taps");   \
        RK_IMPL_CHECK_SIZE(y, RK_IMPL_ROWS((layer).weight) *                                       \
                                  RK_IMPL_FRAMES(rk_length_, rk_taps_, stride, padding),           \
                           "have the length (length + 2 * padding - taps) / stride + 1")           \
        RK_IMPL_ONE_TERM(layer, x, rk_length_, stride, padding, y, activation)                     \
    } while (0)

#define RK_IMPL_LSTM(layer, x, hidden, cell, gates)                                                \
    do {                                                                                           \
        enum { rk_units_ = RK_IMPL_CHANNELS((layer).weight_hh) };                                  \
        RK_IMPL_CHECK_SIZE(x, RK_IMPL_CHANNELS((layer).weight_ih), "hold the inputs of " #layer)   \
        RK_IMPL_CHECK_SIZE(hidden, rk_units_, "hold the units of " #layer)                         \
        RK_IMPL_CHECK_SIZE(cell, rk_units_, "hold the units of " #layer)                           \
        RK_IMPL_CHECK_SIZE(gates, 4 * rk_units_, "hold four times the units of " #layer)           \
        RK_IMPL_CHECK_APART(x, gates) RK_IMPL_CHECK_APART(hidden, gates)                           \
        RK_IMPL_CHECK_APART(cell, gates) RK_IMPL_CHECK_APART(hidden, cell)                         \
        RK_IMPL_CHECK_SHARED(hidden) RK_IMPL_CHECK_SHARED(cell)                                    \
        RK_IMPL_LAYER((layer).weight_ih, 1, 1, 0, true, gates, RK_LINEAR,                          \
                      RK_IMPL_TERM_OF((layer).weight_ih, (layer).bias_ih, x),                      \
                      RK_IMPL_TERM_OF((layer).weight_hh, (layer).bias_hh, hidden))                 \
        float *rk_hidden_ = RK_IMPL_WRITABLE(hidden), *rk_cell_ = RK_IMPL_WRITABLE(cell);          \
        RK_THEN RK_FOR(rk_unit_, rk_units_)                                                        \
            rk_lstm_unit(RK_IMPL_WRITABLE(gates) + rk_unit_, rk_units_, rk_hidden_ + rk_unit_,     \
                         rk_cell_ + rk_unit_);                                                     \
    } while (0)

#define RK_IMPL_SOFTMAX(x)                                                                         \
    do {                                                                                           \
        RK_IMPL_CHECK_FLOATS(x)                                                                    \
        static_assert(sizeof((x)[0]) == sizeof(float), #x " must have one axis");                  \
        RK_IMPL_CHECK_SHARED(x)                                                                    \
        float *rk_x_ = RK_IMPL_WRITABLE(x), rk_most_ = -INFINITY, rk_sum_ = 0;                     \
        RK_FOR_MAX(rk_at_, RK_IMPL_LENGTH(x), rk_most_)                                            \
            rk_most_ = RK_MAX(rk_x_[rk_at_], rk_most_);                                            \
        RK_THEN RK_FOR_SUM(rk_at_, RK_IMPL_LENGTH(x), rk_sum_)                                     \
            rk_sum_ += rk_x_[rk_at_] = expf(rk_x_[rk_at_] - rk_most_);                             \
        RK_THEN RK_FOR(rk_at_, RK_IMPL_LENGTH(x))                                                  \
            rk_x_[rk_at_] /= rk_sum_;                                                              \
    } while (0)

/* The facts of the attach hook are learnt after RK_TRAITS, and so can add to them. */
#define RK_IMPL_NETWORK_ACTOR(name, Network, State, In, Out)                                       \
    extern const char rk_layers_run_only_in_an_RK_NETWORK_ACTOR;                                   \
    RK_TEAM_ACTOR(name, Network, State, In, Out);                                                  \
    RK_IMPL_BODY(name, attach, void)                                                               \
    {                                                                                              \
        for (int rk_at_ = 0; Network##_rk_matrix(rk_at_).rows; rk_at_++)                           \
            RK_IMPL_LAY_OUT(Network##_rk_matrix(rk_at_));                                          \
        return 0;                                                                                  \
    }                                                                                              \
    RK_IMPL_FACTS(name##_rk_has_attach,                                                            \
                  RK_IMPL_REFUSE(rk_type_->traits.local | rk_type_->traits.gpu_local,              \
                                 rk_network_has_own_local)                                         \
                  rk_type_->hooks |= 1u << RK_CALL_attach;                                         \
                  rk_network_traits(&rk_type_->traits, sizeof(Network), Network##_rk_uses_chip());)\
    RK_IMPL_HANDLER(name##_rk_on_attach, RK_IMPL_ENTER(name, attach, void))                        \
    RK_IMPL_BODY(name, 0, In)
/* clang-format on */

#endif
