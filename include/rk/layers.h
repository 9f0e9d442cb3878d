/* The layers of a neural network, for team handlers. They compute what PyTorch's layers do, on
 * arrays in PyTorch's order. docs/models.md has an example, and says where the weights are kept.
 *
 * Each stands where RK_FOR could, and may follow RK_THEN. `layer` is a field of `params`. The other
 * arrays are members of `in`, `state`, `out` or the scratch, and not pointers to them: their shapes
 * are checked by the compiler. Neither `y` nor `gates` may overlap an input. */
#ifndef RK_LAYERS_H
#define RK_LAYERS_H

#include "activations.h"
#include "detail/layer_macros.h"
#include "network.h"

/* A team actor whose params are a struct of RK_NETWORK. rk gives it RK_ON_ATTACH, and the traits
 * for local memory, so it has none of its own. */
#define RK_NETWORK_ACTOR(name, Network, State, In, Out) \
    RK_IMPL_NETWORK_ACTOR(name, Network, State, In, Out)

/* y[outputs] = activation(weight x + bias). An `x` of two axes is flattened. */
#define rk_dense(layer, x, y, activation) RK_IMPL_DENSE(layer, x, y, activation)

/* From x[inputs][length] to y[outputs][(length + 2 * padding - taps) / stride + 1]. `stride` and
 * `padding` are constants, and it pads with zeros. An axis of size 1 may be left out. */
#define rk_conv1d(layer, x, stride, padding, y, activation) \
    RK_IMPL_CONV1D(layer, x, stride, padding, y, activation)

/* One step, which updates hidden[units] and cell[units]. It works in gates[4 * units]. */
#define rk_lstm(layer, x, hidden, cell, gates) RK_IMPL_LSTM(layer, x, hidden, cell, gates)

/* Replaces the values of `x` by their softmax. Any team actor may use it. */
#define rk_softmax(x) RK_IMPL_SOFTMAX(x)

#endif
