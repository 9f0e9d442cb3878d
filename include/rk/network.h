/* Declaring the params of a neural network, for a module and for the program that loads its
 * weights. <rk/layers.h> runs it, and docs/models.md has an example. */
#ifndef RK_NETWORK_H
#define RK_NETWORK_H

#include "detail/network_macros.h"

/* Defines the struct `name` with up to 64 of the fields below, and the function
 * `rk_tensor_list name_tensors(void)`. Members have the names and shapes that they have in PyTorch,
 * and hold floats. */
#define RK_NETWORK(name, ...) RK_IMPL_NETWORK(name, __VA_ARGS__)

/* nn.Linear: weight[outputs][inputs] and bias[outputs]. */
#define RK_DENSE(name, inputs, outputs) (rk_DENSE, name, inputs, outputs, rk_BIAS)
#define RK_DENSE_NO_BIAS(name, inputs, outputs) (rk_DENSE, name, inputs, outputs, rk_NO_BIAS)

/* nn.Conv1d, between these numbers of channels: weight[outputs][inputs][taps] and bias[outputs]. */
#define RK_CONV1D(name, inputs, outputs, taps) (rk_CONV1D, name, inputs, outputs, taps, rk_BIAS)
#define RK_CONV1D_NO_BIAS(name, inputs, outputs, taps) \
    (rk_CONV1D, name, inputs, outputs, taps, rk_NO_BIAS)

/* nn.LSTMCell: weight_ih[4 * units][inputs], weight_hh[4 * units][units], bias_ih and bias_hh. */
#define RK_LSTM(name, inputs, units) (rk_LSTM, name, inputs, units)

/* An array of 1 to 4 axes for the handler's own use, such as RK_TENSOR(mean, 64). */
#define RK_TENSOR(name, ...) (rk_TENSOR, name, __VA_ARGS__)

#endif
