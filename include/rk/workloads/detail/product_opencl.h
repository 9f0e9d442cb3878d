/* Matrix products in OpenCL. A work-item keeps a patch of 4 by 4 sums in registers. Its columns lie
 * a quarter of a row apart, so that neighbouring work-items read and write neighbouring ones. */
#ifndef RK_WORKLOADS_DETAIL_PRODUCT_OPENCL_H
#define RK_WORKLOADS_DETAIL_PRODUCT_OPENCL_H

#include <rk/detail/unrolled.h>

/* An element lies at data[row * down + column * across]. */
struct rk_factor {
    const float *data;
    int down, across;
};

/* to = scale a b, or to += scale a b. The rows of `to` are `to_down` apart. */
struct rk_product {
    int rows, columns, depth;
    struct rk_factor a, b;
    float scale;
    float *to;
    int to_down;
    bool adds;
};

enum { RK_PATCH = 4 };

#define RK_PATCH_EACH(at) RK_IMPL_UNROLL for (int at = 0; at < RK_PATCH; at++)

/* What lies outside the result is worked out from its last row or column, and dropped. */
RK_INLINE void rk_product_patch(const struct rk_product *product, int top, int left, int apart)
{
    const struct rk_factor a = product->a, b = product->b;
    float sums[RK_PATCH][RK_PATCH] = { { 0 } };
    for (int at = 0; at < product->depth; at++)
        RK_PATCH_EACH(y)
            RK_PATCH_EACH(x) {
                const int row = RK_MIN(top + y, product->rows - 1);
                const int column = RK_MIN(left + x * apart, product->columns - 1);
                sums[y][x] +=
                    a.data[row * a.down + at * a.across] * b.data[at * b.down + column * b.across];
            }
    RK_PATCH_EACH(y)
        RK_PATCH_EACH(x)
            if (top + y < product->rows && left + x * apart < product->columns) {
                float *to = product->to + (top + y) * product->to_down + left + x * apart;
                *to = product->scale * sums[y][x] + (product->adds ? *to : 0);
            }
}

/* This work-item's share. It has no barrier. */
RK_INLINE void rk_product_run(struct rk_product product)
{
    const int across = rk_task_pieces(product.columns, RK_PATCH);
    RK_IMPL_MY_SHARE(patch, across * rk_task_pieces(product.rows, RK_PATCH))
        rk_product_patch(&product, patch / across * RK_PATCH, patch % across, across);
}

#endif
