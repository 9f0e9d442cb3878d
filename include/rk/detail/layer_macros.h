/* The macros behind <rk/layers.h>: they read shapes from the arrays' types, and check them. */
#ifndef RK_DETAIL_LAYER_MACROS_H
#define RK_DETAIL_LAYER_MACROS_H

#include <rk/actor.h>

#if RK_ON_GPU
#include "layer.cuh"
#else
#include "layer_simd.h"
#endif

RK_INLINE bool rk_overlaps(const void *a, size_t a_size, const void *b, size_t b_size)
{
    return (uintptr_t)a - (uintptr_t)b + (a_size - 1) < a_size + b_size - 1;
}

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
#define RK_IMPL_CHECK_APART(a, b)                                                                  \
    if (RK_UNLIKELY(rk_overlaps(&(a), sizeof(a), &(b), sizeof(b))))                                \
        return -EINVAL;

/* Through a pointer to what is not const, so that the compiler refuses to write to `in`. */
#define RK_IMPL_WRITABLE(array) ((float *)rk_writable(&(array)))
RK_INLINE void *rk_writable(void *array) { return array; }

#define RK_IMPL_ROWS(weight) RK_IMPL_LENGTH(weight)
#define RK_IMPL_CHANNELS(weight) RK_IMPL_LENGTH((weight)[0])
#define RK_IMPL_TAPS(weight) RK_IMPL_FLOAT_COUNT((weight)[0][0])

#define RK_IMPL_TERM(weight, bias, x)                                                              \
    { (size_t)((const char *)&(weight) - (const char *)params), bias,                              \
      (const float *)(const void *)&(x), __alignof__(x) >= 16, RK_IMPL_CHANNELS(weight),           \
      RK_IMPL_TAPS(weight) }

/* The name is there only in a module that has such an actor, and the compiler's error shows it. */
#define RK_IMPL_LAYER(weight, length, stride, padding, y, activation, has_bias, terms, ...)        \
    (void)sizeof(rk_layers_run_only_in_an_RK_NETWORK_ACTOR);                                       \
    const struct rk_layer rk_layer_ = {                                                            \
        (const char *)params, RK_IMPL_LAID_OUT, sizeof *params, RK_IMPL_ROWS(weight), length,      \
        stride, padding, RK_IMPL_WRITABLE(y), activation, has_bias, terms, { __VA_ARGS__ }         \
    };                                                                                             \
    RK_IMPL_RUN_LAYER(&rk_layer_);

/* A bias, if there is one, is the member after the weights. */
#define RK_IMPL_BIAS_OFFSET(layer) RK_ROUND_UP(sizeof((layer).weight), RK_LAYER_ALIGNMENT)
#define RK_IMPL_ONE_TERM(layer, x, length, stride, padding, y, activation)                         \
    RK_IMPL_CHECK_APART(x, y)                                                                      \
    RK_IMPL_LAYER((layer).weight, length, stride, padding, y, activation,                          \
                  sizeof(layer) > RK_IMPL_BIAS_OFFSET(layer), 1,                                   \
                  RK_IMPL_TERM((layer).weight, (const float *)(const void *)&(layer) +             \
                                               RK_IMPL_BIAS_OFFSET(layer) / sizeof(float), x),     \
                  { 0, NULL, NULL, false, 0, 0 })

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
            rk_length_ = RK_IMPL_FLOAT_COUNT(x) / RK_IMPL_CHANNELS((layer).weight),                \
            rk_span_ = rk_length_ + 2 * (padding) - RK_IMPL_TAPS((layer).weight)                   \
        };                                                                                         \
        static_assert((stride) > 0 && (padding) >= 0 && rk_span_ >= 0,                             \
                      #layer " needs a stride above 0, and a padded input as long as its taps");   \
        RK_IMPL_CHECK_CHANNELS(x, RK_IMPL_CHANNELS((layer).weight), "the input channels of " #layer)\
        RK_IMPL_CHECK_CHANNELS(y, RK_IMPL_ROWS((layer).weight), "the output channels of " #layer)  \
        RK_IMPL_CHECK_SIZE(y, RK_IMPL_ROWS((layer).weight) * (rk_span_ / (stride) + 1),            \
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
        RK_IMPL_LAYER((layer).weight_ih, 1, 1, 0, gates, RK_LINEAR, true, 2,                       \
                      RK_IMPL_TERM((layer).weight_ih, (layer).bias_ih, x),                         \
                      RK_IMPL_TERM((layer).weight_hh, (layer).bias_hh, hidden))                    \
        float *rk_hidden_ = RK_IMPL_WRITABLE(hidden), *rk_cell_ = RK_IMPL_WRITABLE(cell);          \
        RK_THEN RK_FOR(rk_unit_, rk_units_)                                                        \
            rk_lstm_unit(rk_layer_.y + rk_unit_, rk_units_, rk_hidden_ + rk_unit_,                 \
                         rk_cell_ + rk_unit_);                                                     \
    } while (0)

#define RK_IMPL_SOFTMAX(x)                                                                         \
    do {                                                                                           \
        RK_IMPL_CHECK_FLOATS(x)                                                                    \
        static_assert(sizeof((x)[0]) == sizeof(float), #x " must have one axis");                  \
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
                  rk_type_->hooks |= 1u << RK_CALL_attach;                                         \
                  rk_network_traits(&rk_type_->traits, sizeof(Network), Network##_rk_uses_chip());)\
    RK_IMPL_HANDLER(name##_rk_on_attach, RK_IMPL_ENTER(name, attach, void))                        \
    RK_IMPL_BODY(name, 0, In)
/* clang-format on */

#endif
