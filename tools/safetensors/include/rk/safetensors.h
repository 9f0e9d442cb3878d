/* Reading params from a safetensors file. Link with rk::safetensors, or `pkg-config
 * rk-safetensors`.
 */
#ifndef RK_SAFETENSORS_H
#define RK_SAFETENSORS_H

#include <rk/tensor.h>

/* Fills `params` from a file that holds exactly these tensors, in exactly these shapes. F16, BF16
 * and F64 are converted for a tensor of F32. After an error `params` is unchanged.
 * -EBADMSG: the file is damaged, or of another format. -EPROTOTYPE: it holds other tensors, shapes
 * or types. -ERANGE: a value is too large for F32. Or an error of open(2) or read(2). */
RK_API int rk_read_safetensors(const char *path, const rk_tensor *tensors, size_t count,
                               void *params, size_t size);

/* The same for a struct of RK_NETWORK. */
#define rk_read_network(path, Network, params)                                        \
    rk_read_safetensors(path, Network##_tensors().tensors, Network##_tensors().count, \
                        1 ? (params) : (Network *)NULL, sizeof(Network))

/* 1 if `saved`, a name in a file, stands for `field`, or else 0. C cannot spell every name that
 * PyTorch gives, so '_' in a field also matches '.', a field's leading '_' is dropped before a
 * digit, and so is the "_l0" that ends the names of a one-layer nn.LSTM. */
RK_API int rk_tensor_is_named(const char *field, const char *saved);

#endif
