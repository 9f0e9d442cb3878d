/* attention in OpenCL. All work-items share the two products, and each takes whole queries for the
 * softmax between them. */
#ifndef RK_WORKLOADS_DETAIL_ATTENTION_OPENCL_H
#define RK_WORKLOADS_DETAIL_ATTENTION_OPENCL_H

/* A query stays with one work-item, so its `highest` and `total` need no barrier. */
RK_INLINE void rk_attention_attend(const struct rk_task *task, int top, int queries)
{
    struct rk_attention_band *band = (struct rk_attention_band *)task->call->local;
    const int depth = task->depth;
    float *sums = task->result + top * depth;
    RK_IMPL_MY_SHARE(query, queries) {
        band->highest[query] = -INFINITY;
        band->total[query] = 0;
    }
    for (int left = 0; left < task->columns; left += RK_ATTENTION_RUN) {
        const int keys = RK_MIN(task->columns - left, RK_ATTENTION_RUN);
        rk_product_run((struct rk_product){
            queries, keys, depth, .a = { task->a + top * depth, depth, 1 },
            .b = { task->b + left * depth, 1, depth }, .scale = 1 / sqrtf((float)depth),
            .to = band->scores[0], .to_down = RK_ATTENTION_RUN });
        rk_team_sync();
        /* The first run has no sums to rescale. */
        RK_IMPL_MY_SHARE(query, queries)
            rk_attention_scale(sums + query * depth, left ? depth : 0,
                               rk_attention_weigh(band, query, keys));
        rk_team_sync();
        rk_product_run((struct rk_product){ queries, depth, keys,
                                            .a = { band->scores[0], RK_ATTENTION_RUN, 1 },
                                            .b = { task->c + left * depth, depth, 1 }, .scale = 1,
                                            .to = sums, .to_down = depth, .adds = left > 0 });
        rk_team_sync();
    }
    RK_IMPL_MY_SHARE(query, queries)
        rk_attention_scale(sums + query * depth, depth, 1 / band->total[query]);
}

RK_INLINE uint32_t rk_attention_run(const struct rk_task *task)
{
    for (int top = 0; top < task->rows; top += RK_ATTENTION_BAND)
        rk_attention_attend(task, top, RK_MIN(task->rows - top, RK_ATTENTION_BAND));
    return rk_task_checksum(task, 0, task->rows * task->depth);
}

#endif
