/* gemm on the GPU. Threads stand 16 by 16, and each keeps 8 rows of `quads` quads in registers.
 * While they multiply one slice on chip, the next is on its way from device memory. */
#ifndef RK_WORKLOADS_DETAIL_GEMM_CUH
#define RK_WORKLOADS_DETAIL_GEMM_CUH

enum { RK_GEMM_SIDE = 16, RK_GEMM_OWN_ROWS = RK_GEMM_ROWS / RK_GEMM_SIDE };
enum { RK_GEMM_NARROW = 4 * RK_GEMM_SIDE }; /* the columns of a tile of one quad a thread */

template <int quads>
RK_INLINE void rk_gemm_multiply(const rk_gemm_chip *chip, int side, int y, int x,
                                float4 (&sums)[RK_GEMM_OWN_ROWS][quads])
{
    RK_UNROLLED(group, RK_GEMM_SLICE / 4) {
        float4 a[RK_GEMM_OWN_ROWS];
        RK_UNROLLED(row, RK_GEMM_OWN_ROWS)
            a[row] = rk_quad(&chip->a[side][y + row * RK_GEMM_SIDE][4 * group]);
        RK_UNROLLED(step, 4)
            RK_UNROLLED(quad, quads) {
                float4 b = rk_quad(&chip->b[side][4 * group + step][4 * x + quad * RK_GEMM_NARROW]);
                RK_UNROLLED(row, RK_GEMM_OWN_ROWS)
                    rk_add_scaled(sums[row][quad], rk_part(a[row], step), b);
            }
    }
}

template <int quads> RK_INLINE uint32_t rk_gemm_tile(const struct rk_task *task, int top, int left)
{
    constexpr int a_across = RK_GEMM_SLICE / 4, a_step = RK_TASK_THREADS / a_across;
    constexpr int b_across = RK_GEMM_SIDE * quads, b_step = RK_TASK_THREADS / b_across;
    const int a_row = task->thread / a_across, a_column = task->thread % a_across * 4;
    const int b_row = task->thread / b_across, b_column = task->thread % b_across * 4;
    /* Lanes 1 apart share their quads of B, and lanes 2 apart those of A, which halves the cycles
     * of a 16-byte load from shared memory. */
    const int lane = task->thread % RK_WARP, warp = task->thread / RK_WARP;
    const int x = warp % 2 * 8 + lane / 2 % 8, y = warp / 2 * 4 + lane / 16 * 2 + lane % 2;
    const rk_matrix a = { task->a, task->rows, task->depth };
    const rk_matrix b = { task->b, task->depth, task->columns };
    rk_gemm_chip *chip = rk_task_on_chip<rk_gemm_chip>(task);

    float4 sums[RK_GEMM_OWN_ROWS][quads] = {}, next_a[RK_GEMM_ROWS / a_step], next_b[quads];
    rk_load_quads(next_a, a, top + a_row, a_step, a_column);
    rk_load_quads(next_b, b, b_row, b_step, left + b_column);
    rk_task_sync(); /* the tile before may still be read */
#pragma unroll 1
    for (int done = 0, side = 0; done < task->depth; done += RK_GEMM_SLICE, side ^= 1) {
        RK_UNROLLED(at, RK_GEMM_ROWS / a_step)
            rk_quad(&chip->a[side][a_row + at * a_step][a_column]) = next_a[at];
        RK_UNROLLED(at, quads)
            rk_quad(&chip->b[side][b_row + at * b_step][b_column]) = next_b[at];
        rk_task_sync();
        rk_load_quads(next_a, a, top + a_row, a_step, done + RK_GEMM_SLICE + a_column);
        rk_load_quads(next_b, b, done + RK_GEMM_SLICE + b_row, b_step, left + b_column);
        rk_gemm_multiply(chip, side, y, x, sums);
    }

    uint32_t checksum = 0;
    RK_UNROLLED(row, RK_GEMM_OWN_ROWS)
        RK_UNROLLED(quad, quads)
            checksum += rk_store_quad(task, task->rows, task->columns, top + y + row * RK_GEMM_SIDE,
                                      left + 4 * x + quad * RK_GEMM_NARROW, sums[row][quad]);
    return checksum;
}

template <int quads> RK_INLINE int rk_gemm_count_tiles(const struct rk_task *task)
{
    return rk_task_pieces(task->rows, RK_GEMM_ROWS) *
           rk_task_pieces(task->columns, quads * RK_GEMM_NARROW);
}

template <int quads> RK_INLINE uint32_t rk_gemm_tiles(const struct rk_task *task)
{
    constexpr int width = quads * RK_GEMM_NARROW;
    const int across = rk_task_pieces(task->columns, width);
    uint32_t checksum = 0;
    RK_TASK_EACH_TILE(task, index, rk_gemm_count_tiles<quads>(task)) {
        const int top = index / across * RK_GEMM_ROWS, left = index % across * width;
        const uint64_t elements =
            min(task->rows - top, RK_GEMM_ROWS) * min(task->columns - left, width);
        rk_tile tile = rk_task_tile_start(task, RK_TILE_MACRO, index / across, index % across);
        checksum += rk_gemm_tile<quads>(task, top, left);
        rk_task_tile_stop(task, tile, elements, 2 * elements * task->depth);
    }
    return checksum;
}

/* A narrow tile does half the work with 0.6 of the instructions or so, and pays only if that keeps
 * more blocks busy. Each element is summed in the same order either way. */
RK_INLINE uint32_t rk_gemm_run(const struct rk_task *task)
{
    const int narrow_turns = rk_task_pieces(rk_gemm_count_tiles<1>(task), (int)task->call->blocks);
    const int wide_turns = rk_task_pieces(rk_gemm_count_tiles<2>(task), (int)task->call->blocks);
    return 3 * narrow_turns < 5 * wide_turns ? rk_gemm_tiles<1>(task) : rk_gemm_tiles<2>(task);
}

#endif
