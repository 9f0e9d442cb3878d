/* attention on the GPU. A warp owns 4 queries, so their softmax needs only shuffles. For the scores
 * a lane takes every 32nd key; for the result it takes one quad of each query's row. */
#ifndef RK_WORKLOADS_DETAIL_ATTENTION_CUH
#define RK_WORKLOADS_DETAIL_ATTENTION_CUH

enum {
    RK_ATTENTION_OWN_QUERIES = RK_ATTENTION_QUERIES / RK_TASK_WARPS,
    RK_ATTENTION_OWN_KEYS = RK_ATTENTION_KEYS / RK_WARP,
    RK_ATTENTION_LOADS = RK_ATTENTION_KEYS * RK_ATTENTION_SLICE / 4 / RK_TASK_THREADS
};

/* On chip, where each barrier makes the compiler read them again. From registers it would work out
 * every address and bound ahead of the loops, and keep them all. */
struct rk_attention_inputs {
    rk_matrix queries, keys, values;
};

/* One thread's part in a tile of queries. Scores are kept as powers of two. */
struct rk_attender {
    const struct rk_task *task;
    const rk_attention_inputs *inputs;
    rk_attention_chip *chip;
    int top;
    /* Lanes along a row of V. With 16, the halves of a warp take turns at the keys. */
    int across;
    float4 next[RK_ATTENTION_LOADS], next_query[1]; /* on their way from device memory */
    float scores[RK_ATTENTION_OWN_QUERIES][RK_ATTENTION_OWN_KEYS];
    float highest[RK_ATTENTION_OWN_QUERIES], total[RK_ATTENTION_OWN_QUERIES];
    float4 sums[RK_ATTENTION_OWN_QUERIES];
};

RK_INLINE int rk_attention_own_query(const rk_attender &me, int query)
{
    return me.task->thread / RK_WARP * RK_ATTENTION_OWN_QUERIES + query;
}

RK_INLINE void rk_attention_fetch_keys(rk_attender &me, int left, int done)
{
    constexpr int across = RK_ATTENTION_SLICE / 4;
    const int row = me.task->thread / across, column = done + me.task->thread % across * 4;
    rk_load_quads(me.next_query, me.inputs->queries, me.top + row, 0, column);
    rk_load_quads(me.next, me.inputs->keys, left + row, RK_TASK_THREADS / across, column);
}

RK_INLINE void rk_attention_fetch_values(rk_attender &me, int first)
{
    const int shift = me.across == RK_WARP ? 5 : 4;
    rk_load_quads(me.next, me.inputs->values, first + (me.task->thread >> shift),
                  RK_TASK_THREADS >> shift, (me.task->thread & (me.across - 1)) * 4);
}

RK_INLINE void rk_attention_score(rk_attender &me, int left)
{
    constexpr int across = RK_ATTENTION_SLICE / 4, step = RK_TASK_THREADS / across;
    const int row = me.task->thread / across, column = me.task->thread % across * 4;
    auto &chip = me.chip->scoring;
    RK_UNROLLED(query, RK_ATTENTION_OWN_QUERIES)
        RK_UNROLLED(key, RK_ATTENTION_OWN_KEYS)
            me.scores[query][key] = 0;
#pragma unroll 1
    for (int done = 0; done < me.task->depth; done += RK_ATTENTION_SLICE) {
        rk_task_sync();
        rk_quad(&chip.queries[row][column]) = me.next_query[0];
        RK_UNROLLED(at, RK_ATTENTION_LOADS)
            rk_quad(&chip.keys[row + at * step][column]) = me.next[at];
        rk_task_sync();
        if (done + RK_ATTENTION_SLICE < me.task->depth)
            rk_attention_fetch_keys(me, left, done + RK_ATTENTION_SLICE);
        else
            rk_attention_fetch_values(me, left);
#pragma unroll 2
        for (int at = 0; at < RK_ATTENTION_SLICE; at += 4)
            RK_UNROLLED(key, RK_ATTENTION_OWN_KEYS) {
                const float4 k = rk_quad(&chip.keys[me.task->thread % RK_WARP + key * RK_WARP][at]);
                RK_UNROLLED(query, RK_ATTENTION_OWN_QUERIES) {
                    const float4 q = rk_quad(&chip.queries[rk_attention_own_query(me, query)][at]);
                    float &score = me.scores[query][key];
                    score = fmaf(q.w, k.w, fmaf(q.z, k.z, fmaf(q.y, k.y, fmaf(q.x, k.x, score))));
                }
            }
    }
}

/* Turns the scores into weights. Each lane keeps the total of its own keys. */
RK_INLINE void rk_attention_soften(rk_attender &me, int keys)
{
    const float scale = (float)M_LOG2E * rsqrtf((float)me.task->depth);
    RK_UNROLLED(query, RK_ATTENTION_OWN_QUERIES) {
        float *scores = me.scores[query], highest = me.highest[query];
        RK_UNROLLED(key, RK_ATTENTION_OWN_KEYS) {
            bool exists = me.task->thread % RK_WARP + key * RK_WARP < keys;
            scores[key] = exists ? scores[key] * scale : -INFINITY;
            highest = fmaxf(highest, scores[key]);
        }
        RK_UNROLLED(step, 5)
            highest = fmaxf(highest, __shfl_xor_sync(RK_ALL_LANES, highest, 1 << step));
        const float factor = exp2f(me.highest[query] - highest);
        float4 &sum = me.sums[query];
        sum = { sum.x * factor, sum.y * factor, sum.z * factor, sum.w * factor };
        me.highest[query] = highest;
        me.total[query] *= factor;
        RK_UNROLLED(key, RK_ATTENTION_OWN_KEYS)
            me.total[query] += scores[key] = exp2f(scores[key] - highest);
    }
}

RK_INLINE void rk_attention_weigh(rk_attender &me, int left, int keys)
{
    const int lane = me.task->thread % RK_WARP, halves = me.across == RK_WARP ? 1 : 2;
    const int first_key = lane < me.across ? 0 : 4, width = 4 * me.across;
    auto &chip = me.chip->weighing;
#pragma unroll 1
    for (int done = 0; done < keys; done += halves * RK_ATTENTION_SLICE) {
        rk_task_sync();
        if (done == 0)
            RK_UNROLLED(query, RK_ATTENTION_OWN_QUERIES)
                RK_UNROLLED(key, RK_ATTENTION_OWN_KEYS)
                    chip.weights[rk_attention_own_query(me, query)][lane + key * RK_WARP] =
                        me.scores[query][key];
        RK_UNROLLED(at, RK_ATTENTION_LOADS)
            rk_quad(&chip.values[4 * (me.task->thread + at * RK_TASK_THREADS)]) = me.next[at];
        rk_task_sync();
        if (done + halves * RK_ATTENTION_SLICE < keys)
            rk_attention_fetch_values(me, left + done + halves * RK_ATTENTION_SLICE);
        else
            rk_attention_fetch_keys(me, left + RK_ATTENTION_KEYS, 0);
#pragma unroll 2
        for (int turn = 0; turn < RK_ATTENTION_SLICE / 4; turn++) {
            const int key = first_key + 4 * halves * turn;
            float4 weights[RK_ATTENTION_OWN_QUERIES];
            RK_UNROLLED(query, RK_ATTENTION_OWN_QUERIES)
                weights[query] =
                    rk_quad(&chip.weights[rk_attention_own_query(me, query)][done + key]);
            RK_UNROLLED(at, 4) {
                const float4 value =
                    rk_quad(&chip.values[(key + at) * width + (lane & (me.across - 1)) * 4]);
                RK_UNROLLED(query, RK_ATTENTION_OWN_QUERIES)
                    rk_add_scaled(me.sums[query], rk_part(weights[query], at), value);
            }
        }
    }
}

RK_INLINE uint32_t rk_attention_store(const rk_attender &me)
{
    uint32_t checksum = 0;
    RK_UNROLLED(query, RK_ATTENTION_OWN_QUERIES) {
        const float factor = __fdividef(1, rk_warp_sum(me.total[query]));
        float row[4];
        RK_UNROLLED(at, 4) {
            const float own = rk_part(me.sums[query], at);
            const float other = __shfl_xor_sync(RK_ALL_LANES, own, RK_WARP / 2);
            row[at] = (me.across == RK_WARP ? own : own + other) * factor;
        }
        checksum += rk_store_quad(
            me.task, me.task->rows, me.task->depth, me.top + rk_attention_own_query(me, query),
            me.task->thread % RK_WARP * 4, { row[0], row[1], row[2], row[3] });
    }
    return checksum;
}

RK_INLINE uint32_t rk_attention_run(const struct rk_task *task)
{
    __shared__ rk_attention_inputs inputs;
    if (threadIdx.x == 0)
        inputs = { { task->a, task->rows, task->depth },
                   { task->b, task->columns, task->depth },
                   { task->c, task->columns, task->depth } };
    __syncthreads();
    uint32_t checksum = 0;
    RK_TASK_EACH_TILE(task, index, rk_task_pieces(task->rows, RK_ATTENTION_QUERIES)) {
        rk_attender me = { task, &inputs, rk_task_on_chip<rk_attention_chip>(task),
                           index * RK_ATTENTION_QUERIES,
                           (int)(task->depth > 2 * RK_WARP ? RK_WARP : RK_WARP / 2) };
        const uint64_t queries = min(task->rows - me.top, RK_ATTENTION_QUERIES);
        rk_tile tile = rk_task_tile_start(task, RK_TILE_MACRO, index, 0);
        RK_UNROLLED(query, RK_ATTENTION_OWN_QUERIES)
            me.highest[query] = -INFINITY;
        rk_attention_fetch_keys(me, 0, 0);
#pragma unroll 1
        for (int left = 0; left < task->columns; left += RK_ATTENTION_KEYS) {
            const int keys = min(task->columns - left, RK_ATTENTION_KEYS);
            rk_tile run = rk_task_tile_start(task, RK_TILE_MIDI, index, left / RK_ATTENTION_KEYS);
            rk_attention_score(me, left);
            rk_tile softmax =
                rk_task_tile_start(task, RK_TILE_MICRO, index, left / RK_ATTENTION_KEYS);
            rk_attention_soften(me, keys);
            rk_task_tile_stop(task, softmax, queries * keys, 0);
            rk_attention_weigh(me, left, keys);
            rk_task_tile_stop(task, run, queries * keys, 4 * queries * keys * task->depth);
        }
        checksum += rk_attention_store(me);
        rk_task_tile_stop(task, tile, queries * task->columns,
                          4 * queries * task->columns * task->depth);
    }
    return checksum;
}

#endif
