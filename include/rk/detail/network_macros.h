/* How RK_NETWORK expands its fields: into members, into tensors, and into matrices. */
#ifndef RK_DETAIL_NETWORK_MACROS_H
#define RK_DETAIL_NETWORK_MACROS_H

#include <rk/device/base.h>
#include <rk/device/map.h>
#include <rk/tensor.h>

/* Each member of a layer starts on a cache line. */
enum { RK_LAYER_ALIGNMENT = 64 };

/* The weights of a layer, which rk lays out anew. `rows` is 0 behind the last. */
struct rk_matrix {
    size_t offset;
    int rows, channels, taps;
};

enum { RK_CHIP_PANEL = 8, RK_MOST_NETWORK_ON_CHIP = 192 << 10 };

/* Weights on chip come in parts, so that several blocks can share them. The GPUs with the least
 * memory for a block have 64 KiB, of which rk itself may take 25. */
enum { RK_MOST_NETWORK_PART = 38 << 10 };

RK_FOLDABLE uint32_t rk_network_parts(size_t params_size)
{
    return params_size / 4 <= RK_MOST_NETWORK_PART ? 4 : 8;
}

/* How many rows of a matrix a GPU keeps on chip. Each part has the same number of panels. */
RK_FOLDABLE int rk_rows_on_chip(size_t params_size, int rows, int channels, int taps)
{
    const int unit = (int)rk_network_parts(params_size) * RK_CHIP_PANEL;
    const bool suits = params_size <= RK_MOST_NETWORK_ON_CHIP && taps == 1 && channels % 4 == 0;
    return suits ? rows / unit * unit : 0;
}

/* clang-format off */
#define RK_IMPL_NETWORK(name, ...)                                                                 \
    typedef struct name { RK_IMPL_MAP(RK_IMPL_MEMBER, __VA_ARGS__) } name;                         \
    RK_FOLDABLE struct rk_matrix name##_rk_matrix(int rk_index_ RK_UNUSED)                         \
    {                                                                                              \
        typedef name rk_network_ RK_UNUSED;                                                        \
        RK_IMPL_MAP(RK_IMPL_FIND, __VA_ARGS__)                                                     \
        const struct rk_matrix rk_none_ = { 0, 0, 0, 0 };                                          \
        return rk_none_;                                                                           \
    }                                                                                              \
    RK_FOLDABLE bool name##_rk_uses_chip(void)                                                     \
    {                                                                                              \
        const size_t rk_size_ RK_UNUSED = sizeof(name);                                            \
        return RK_IMPL_MAP(RK_IMPL_ON_CHIP, __VA_ARGS__) false;                                    \
    }                                                                                              \
    RK_IMPL_TENSOR_LIST(name, __VA_ARGS__)                                                         \
    struct name

/* Only the host reads weights, and OpenCL C has no ordinary pointer to a tensor's name. */
#if RK_ON_OPENCL
#define RK_IMPL_TENSOR_LIST(name, ...)
#else
#define RK_IMPL_TENSOR_LIST(name, ...)                                                             \
    static inline RK_UNUSED rk_tensor_list name##_tensors(void)                                    \
    {                                                                                              \
        typedef name rk_network_;                                                                  \
        static const rk_tensor rk_all_[] = { RK_IMPL_MAP(RK_IMPL_TENSORS, __VA_ARGS__) };          \
        const rk_tensor_list rk_list_ = { rk_all_, sizeof rk_all_ / sizeof *rk_all_ };             \
        return rk_list_;                                                                           \
    }
#endif

/* A field is a list that starts with its kind, such as rk_DENSE. The prefix keeps a program's own
 * macros from replacing that word. */
#define RK_IMPL_MEMBER(field) RK_IMPL_MEMBER_OF field
#define RK_IMPL_MEMBER_OF(kind, ...) RK_IMPL_MEMBER_##kind(__VA_ARGS__)
#define RK_IMPL_FLOATS alignas(RK_LAYER_ALIGNMENT) float
#define RK_IMPL_MEMBER_rk_BIAS(rows) RK_IMPL_FLOATS bias[rows];
#define RK_IMPL_MEMBER_rk_NO_BIAS(rows)
#define RK_IMPL_MEMBER_rk_DENSE(name, inputs, outputs, bias)                                       \
    struct { RK_IMPL_FLOATS weight[outputs][inputs]; RK_IMPL_MEMBER_##bias(outputs) } name;
#define RK_IMPL_MEMBER_rk_CONV1D(name, inputs, outputs, taps, bias)                                \
    struct { RK_IMPL_FLOATS weight[outputs][inputs][taps]; RK_IMPL_MEMBER_##bias(outputs) } name;
#define RK_IMPL_MEMBER_rk_LSTM(name, inputs, units)                                                \
    struct {                                                                                       \
        RK_IMPL_FLOATS weight_ih[4 * (units)][inputs];                                             \
        RK_IMPL_FLOATS weight_hh[4 * (units)][units];                                              \
        RK_IMPL_FLOATS bias_ih[4 * (units)];                                                       \
        RK_IMPL_FLOATS bias_hh[4 * (units)];                                                       \
    } name;
#define RK_IMPL_MEMBER_rk_TENSOR(name, ...)                                                        \
    RK_IMPL_FLOATS name RK_IMPL_PASTE(RK_IMPL_AXES, RK_IMPL_COUNT(__VA_ARGS__))(__VA_ARGS__);
#define RK_IMPL_AXES1(a) [a]
#define RK_IMPL_AXES2(a, b) [a][b]
#define RK_IMPL_AXES3(a, b, c) [a][b][c]
#define RK_IMPL_AXES4(a, b, c, d) [a][b][c][d]

#define RK_IMPL_TENSORS(field) RK_IMPL_TENSORS_OF field
#define RK_IMPL_TENSORS_OF(kind, ...) RK_IMPL_TENSORS_##kind(__VA_ARGS__)
#define RK_IMPL_ONE_TENSOR(member, ...)                                                            \
    { #member, "F32", offsetof(rk_network_, member), RK_IMPL_COUNT(__VA_ARGS__), { __VA_ARGS__ } },
#define RK_IMPL_TENSORS_rk_TENSOR(...) RK_IMPL_ONE_TENSOR(__VA_ARGS__)
#define RK_IMPL_TENSORS_rk_BIAS(name, rows) RK_IMPL_ONE_TENSOR(name.bias, rows)
#define RK_IMPL_TENSORS_rk_NO_BIAS(name, rows)
#define RK_IMPL_TENSORS_rk_DENSE(name, inputs, outputs, bias)                                      \
    RK_IMPL_ONE_TENSOR(name.weight, outputs, inputs) RK_IMPL_TENSORS_##bias(name, outputs)
#define RK_IMPL_TENSORS_rk_CONV1D(name, inputs, outputs, taps, bias)                               \
    RK_IMPL_ONE_TENSOR(name.weight, outputs, inputs, taps) RK_IMPL_TENSORS_##bias(name, outputs)
#define RK_IMPL_TENSORS_rk_LSTM(name, inputs, units)                                               \
    RK_IMPL_ONE_TENSOR(name.weight_ih, 4 * (units), inputs)                                        \
    RK_IMPL_ONE_TENSOR(name.weight_hh, 4 * (units), units)                                         \
    RK_IMPL_ONE_TENSOR(name.bias_ih, 4 * (units))                                                  \
    RK_IMPL_ONE_TENSOR(name.bias_hh, 4 * (units))

#define RK_IMPL_FIND(field) RK_IMPL_FIND_OF field
#define RK_IMPL_FIND_OF(kind, ...) RK_IMPL_MATRICES_##kind(RK_IMPL_FIND_MATRIX, __VA_ARGS__)
#define RK_IMPL_FIND_MATRIX(member, rows, channels, taps)                                          \
    if (rk_index_-- == 0) {                                                                        \
        const struct rk_matrix rk_found_ = { offsetof(rk_network_, member), rows, channels, taps };\
        return rk_found_;                                                                          \
    }
#define RK_IMPL_ON_CHIP(field) RK_IMPL_ON_CHIP_OF field
#define RK_IMPL_ON_CHIP_OF(kind, ...) RK_IMPL_MATRICES_##kind(RK_IMPL_MATRIX_ON_CHIP, __VA_ARGS__)
#define RK_IMPL_MATRIX_ON_CHIP(member, ...) rk_rows_on_chip(rk_size_, __VA_ARGS__) ||

#define RK_IMPL_MATRICES_rk_TENSOR(...)
#define RK_IMPL_MATRICES_rk_DENSE(f, name, inputs, outputs, bias)                                  \
    f(name.weight, outputs, inputs, 1)
#define RK_IMPL_MATRICES_rk_CONV1D(f, name, inputs, outputs, taps, bias)                           \
    f(name.weight, outputs, inputs, taps)
#define RK_IMPL_MATRICES_rk_LSTM(f, name, inputs, units)                                           \
    f(name.weight_ih, 4 * (units), inputs, 1) f(name.weight_hh, 4 * (units), units, 1)
/* clang-format on */

#endif
