/* The workloads on the GPU. Blocks take tiles in turn and meet only once, to add up their sums.
 * Tiles are cut for 256 threads; if another type of the module asks for more, the rest wait. */
#ifndef RK_WORKLOADS_DETAIL_TASK_CUH
#define RK_WORKLOADS_DETAIL_TASK_CUH

enum { RK_TASK_THREADS = 256, RK_TASK_WARPS = RK_TASK_THREADS / RK_WARP };

/* Each block times its own tiles. */
#define RK_TASK_TIMES (threadIdx.x == 0)

#define RK_TASK_EACH_TILE(task, tile, tiles)                                  \
    _Pragma("unroll 1") for (int tile = (int)(task)->call->block;             \
                             threadIdx.x < RK_TASK_THREADS && tile < (tiles); \
                             tile += (int)(task)->call->blocks)

#define RK_UNROLLED(i, n) _Pragma("unroll") for (int i = 0; i < (n); i++)

RK_INLINE void rk_task_sync(void)
{
    asm volatile("barrier.sync 1, %0;" : : "n"((int)RK_TASK_THREADS) : "memory");
}

/* rk_local(), in a form from which the compiler sees that it is on chip. */
template <class Tiles> RK_INLINE Tiles *rk_task_on_chip(const struct rk_task *task)
{
    uint32_t offset = (uint32_t)((char *)task->call->local - rk_chip);
    return (Tiles *)(rk_chip + offset);
}

template <class Value> RK_INLINE Value *rk_in_global(Value *address)
{
    __builtin_assume(__isGlobal(address));
    return address;
}

RK_INLINE float4 &rk_quad(float *first)
{
    return *(float4 *)first;
}

RK_INLINE const float4 &rk_quad(const float *first)
{
    return *(const float4 *)first;
}

RK_INLINE float rk_part(const float4 &quad, int at)
{
    return at == 0 ? quad.x : at == 1 ? quad.y : at == 2 ? quad.z : quad.w;
}

RK_INLINE void rk_add_scaled(float4 &sum, float scale, const float4 &quad)
{
    sum.x = fmaf(scale, quad.x, sum.x);
    sum.y = fmaf(scale, quad.y, sum.y);
    sum.z = fmaf(scale, quad.z, sum.z);
    sum.w = fmaf(scale, quad.w, sum.w);
}

RK_INLINE uint32_t rk_task_terms(const float4 &quad, int at)
{
    return rk_task_term(quad.x, at) + rk_task_term(quad.y, at + 1) + rk_task_term(quad.z, at + 2) +
           rk_task_term(quad.w, at + 3);
}

struct rk_matrix {
    const float *data;
    int rows, columns;
};

/* Loads `count` quads, `row_step` rows apart, with zeros for what lies outside the matrix.
 * `column` is a multiple of 4, so a quad is one access if the rows are aligned too. */
template <int count>
RK_INLINE void rk_load_quads(float4 (&quads)[count], rk_matrix from, int row, int row_step,
                             int column)
{
    RK_UNROLLED(at, count)
        quads[at] = float4{};
    const float *data = rk_in_global(from.data);
    if (from.columns % 4 == 0) {
        RK_UNROLLED(at, count)
            if (row + at * row_step < from.rows && column < from.columns)
                quads[at] = rk_quad(data + ((row + at * row_step) * from.columns + column));
        return;
    }
    RK_UNROLLED(at, count) {
        int left = row + at * row_step < from.rows ? from.columns - column : 0;
        const float *first = data + ((uint32_t)(row + at * row_step) * from.columns + column);
        quads[at].x = left > 0 ? first[0] : 0;
        quads[at].y = left > 1 ? first[1] : 0;
        quads[at].z = left > 2 ? first[2] : 0;
        quads[at].w = left > 3 ? first[3] : 0;
    }
}

/* The block loads a run of `floats`, a multiple of 4, with zeros after its end. */
template <int count>
RK_INLINE void rk_load_run(const struct rk_task *task, float4 (&quads)[count], const float *run,
                           int floats)
{
    const float *own = rk_in_global(run + 4 * task->thread);
    RK_UNROLLED(at, count) {
        quads[at] = float4{};
        if (4 * ((int)task->thread + at * RK_TASK_THREADS) < floats)
            quads[at] = rk_quad(own + 4 * at * RK_TASK_THREADS);
    }
}

/* Stores what lies inside a result of `rows` by `columns`, and returns its checksum. */
RK_INLINE uint32_t rk_store_quad(const struct rk_task *task, int rows, int columns, int row,
                                 int column, const float4 &quad)
{
    if (row >= rows || column >= columns)
        return 0;
    int first = row * columns + column;
    float *to = rk_in_global(task->result) + first;
    if (columns % 4 == 0) {
        rk_quad(to) = quad;
        return rk_task_terms(quad, first);
    }
    uint32_t checksum = 0;
    RK_UNROLLED(at, 4)
        if (column + at < columns) {
            to[at] = rk_part(quad, at);
            checksum += rk_task_term(rk_part(quad, at), first + at);
        }
    return checksum;
}

template <class Value> RK_INLINE Value rk_warp_sum(Value value)
{
    RK_UNROLLED(step, 5)
        value += __shfl_xor_sync(RK_ALL_LANES, value, 1 << step);
    return value;
}

/* The sum over all threads of the team, in a fixed order. Only the leader gets it, along with what
 * the others wrote to the result. RK_FOR_SUM would cross blocks twice, not once. */
template <class Value> RK_INLINE Value rk_task_total(const struct rk_task *task, Value value)
{
    __shared__ Value of_warp[RK_TASK_WARPS];
    const struct rk_call *call = task->call;
    Value *of_block = (Value *)call->scratch, total = 0;
    value = rk_warp_sum(value);
    if (threadIdx.x % RK_WARP == 0 && threadIdx.x < RK_TASK_THREADS)
        of_warp[threadIdx.x / RK_WARP] = value;
    __syncthreads();
    if (rk_only(threadIdx.x == 0)) {
        RK_UNROLLED(warp, RK_TASK_WARPS - 1)
            value += of_warp[warp + 1];
        of_block[call->block] = value;
    }
    rk_team_sync(call);
    if (!rk_only(call->block == 0 && threadIdx.x < RK_WARP))
        return 0;
    RK_UNROLLED(round, RK_MOST_BLOCKS / RK_WARP)
        if (round * RK_WARP + threadIdx.x < call->blocks)
            total += of_block[round * RK_WARP + threadIdx.x];
    return rk_warp_sum(total);
}

RK_INLINE void rk_task_reply(const struct rk_task *task, uint32_t checksum, rk_workload_reply *out)
{
    checksum = rk_task_total(task, checksum);
    if (rk_only(rk_team_leader(task->call)))
        *out = { checksum, task->result[0] };
}

#endif
