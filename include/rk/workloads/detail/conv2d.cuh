/* conv2d on the GPU. A warp takes 4 rows of a tile and a lane one quad of each, and it slides a
 * window of two quads along the image, so five loads on chip feed 64 multiply-adds. */
#ifndef RK_WORKLOADS_DETAIL_CONV2D_CUH
#define RK_WORKLOADS_DETAIL_CONV2D_CUH

enum { RK_CONV2D_OWN_ROWS = RK_CONV2D_ROWS / RK_TASK_WARPS };

RK_INLINE void rk_conv2d_load(const struct rk_task *task, rk_conv2d_chip *chip, int top, int left)
{
    constexpr int chip_rows = RK_CONV2D_ROWS + RK_CONV2D_BORDER, across = RK_CONV2D_BORDER / 4;
    const int lane = task->thread % RK_WARP, warp = task->thread / RK_WARP;
    const int edge_row = task->thread / across;
    const int edge_column = RK_CONV2D_COLUMNS + task->thread % across * 4;
    const int tap_row = task->thread / RK_CONV2D_BORDER,
              tap_column = task->thread % RK_CONV2D_BORDER;
    /* Rows past the filter's reach are not fetched. */
    const rk_matrix image = { task->a, min(task->rows, top + RK_CONV2D_ROWS + task->depth - 1),
                              task->columns };
    float4 body[chip_rows / RK_TASK_WARPS], edge[1];
    rk_load_quads(body, image, top + warp, RK_TASK_WARPS, left + 4 * lane);
    rk_load_quads(edge, image, top + edge_row, 0, left + edge_column);
    float tap = 0;
    if (tap_row < task->depth && tap_column < task->depth)
        tap = rk_in_global(task->b)[tap_row * task->depth + tap_column];

    rk_task_sync(); /* the tile before may still be read */
    RK_UNROLLED(at, chip_rows / RK_TASK_WARPS)
        rk_quad(&chip->image[warp + at * RK_TASK_WARPS][4 * lane]) = body[at];
    if (edge_row < chip_rows)
        rk_quad(&chip->image[edge_row][edge_column]) = edge[0];
    chip->filter[tap_row][tap_column] = tap;
    rk_task_sync();
}

RK_INLINE float4 rk_conv2d_window(const float4 &near, const float4 &far, int shift)
{
    return shift == 0   ? near
           : shift == 1 ? float4{ near.y, near.z, near.w, far.x }
           : shift == 2 ? float4{ near.z, near.w, far.x, far.y }
                        : float4{ near.w, far.x, far.y, far.z };
}

RK_INLINE void rk_conv2d_filter(const rk_conv2d_chip *chip, int side, int y, int x,
                                float4 (&sums)[RK_CONV2D_OWN_ROWS])
{
#pragma unroll 1
    for (int down = 0; down < side; down++) {
        float4 near[RK_CONV2D_OWN_ROWS], far[RK_CONV2D_OWN_ROWS];
        RK_UNROLLED(row, RK_CONV2D_OWN_ROWS)
            far[row] = rk_quad(&chip->image[y + row + down][x]);
        RK_UNROLLED(group, RK_CONV2D_BORDER / 4) {
            if (4 * group >= side)
                break;
            const float4 taps = rk_quad(&chip->filter[down][4 * group]);
            RK_UNROLLED(row, RK_CONV2D_OWN_ROWS) {
                near[row] = far[row];
                far[row] = rk_quad(&chip->image[y + row + down][x + 4 * group + 4]);
            }
            RK_UNROLLED(shift, 4) {
                if (4 * group + shift >= side) /* even a zero tap would spread a NaN */
                    break;
                RK_UNROLLED(row, RK_CONV2D_OWN_ROWS)
                    rk_add_scaled(sums[row], rk_part(taps, shift),
                                  rk_conv2d_window(near[row], far[row], shift));
            }
        }
    }
}

/* Macro tiles are those of the result, and midi tiles their arithmetic, without loads or stores. */
RK_INLINE uint32_t rk_conv2d_run(const struct rk_task *task)
{
    const int side = task->depth, height = task->rows - side + 1, width = task->columns - side + 1;
    const int across = rk_task_pieces(width, RK_CONV2D_COLUMNS);
    const int y = task->thread / RK_WARP * RK_CONV2D_OWN_ROWS, x = task->thread % RK_WARP * 4;
    rk_conv2d_chip *chip = rk_task_on_chip<rk_conv2d_chip>(task);
    uint32_t checksum = 0;
    RK_TASK_EACH_TILE(task, index, across * rk_task_pieces(height, RK_CONV2D_ROWS)) {
        const int top = index / across * RK_CONV2D_ROWS, left = index % across * RK_CONV2D_COLUMNS;
        const int elements =
            min(height - top, RK_CONV2D_ROWS) * min(width - left, RK_CONV2D_COLUMNS);
        float4 sums[RK_CONV2D_OWN_ROWS] = {};
        rk_tile tile = rk_task_tile_start(task, RK_TILE_MACRO, index / across, index % across);
        rk_conv2d_load(task, chip, top, left);
        rk_tile inner = rk_task_tile_start(task, RK_TILE_MIDI, index / across, index % across);
        rk_conv2d_filter(chip, side, y, x, sums);
        rk_task_tile_stop(task, inner, elements, 2 * side * side * elements);
        RK_UNROLLED(row, RK_CONV2D_OWN_ROWS)
            checksum += rk_store_quad(task, height, width, top + y + row, left + x, sums[row]);
        rk_task_tile_stop(task, tile, elements, 2 * side * side * elements);
    }
    return checksum;
}

#endif
