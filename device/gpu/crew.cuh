/* The threads that do one job: the first warp alone for a few small messages, which spares them
 * every block-wide barrier, or else the whole block. `crew` is their number. */
#ifndef RK_DEVICE_GPU_CREW_CUH
#define RK_DEVICE_GPU_CREW_CUH

#include "../type.h"

enum : uint32_t { RK_WARP = 32, RK_ALL_LANES = 0xffffffff };

/* Guards what only some threads may touch. Without it the compiler hoists loads above the test,
 * and the other threads then race, if harmlessly, with the stores below it. */
RK_INLINE bool rk_only(bool chosen)
{
    if (chosen)
        asm volatile("" : : : "memory");
    return chosen;
}

/* Not __syncthreads(): warps reach this one from different paths, which only the unaligned form
 * allows. */
RK_INLINE void rk_block_sync(void)
{
    asm volatile("barrier.sync 0;" : : : "memory");
}

RK_INLINE void rk_crew_sync(uint32_t crew)
{
    if (crew == RK_WARP)
        __syncwarp();
    else
        rk_block_sync();
}

/* How many earlier threads have `flag`, and how many in all. Also a barrier. */
RK_INLINE uint32_t rk_crew_rank(uint32_t crew, bool flag, uint32_t *total)
{
    __shared__ uint32_t per_warp[RK_MOST_THREADS / RK_WARP];
    uint32_t lane = threadIdx.x % RK_WARP, flags = __ballot_sync(RK_ALL_LANES, flag);
    uint32_t rank = __popc(flags & ((1u << lane) - 1));
    *total = __popc(flags);
    if (crew != RK_WARP) {
        if (lane == 0)
            per_warp[threadIdx.x / RK_WARP] = *total;
        rk_block_sync();
        *total = 0;
#pragma unroll 1
        for (uint32_t warp = 0; warp < crew / RK_WARP; warp++) {
            rank += warp == threadIdx.x / RK_WARP ? *total : 0;
            *total += per_warp[warp];
        }
    }
    rk_crew_sync(crew);
    return rank;
}

/* The widest access, up to 16 bytes, that divides every size and address ORed into `sizes`. */
RK_INLINE uint32_t rk_access_width(uint32_t sizes)
{
    return sizes % 16 == 0 ? 16 : sizes % 8 == 0 ? 8 : sizes % 4 == 0 ? 4 : 1;
}

RK_INLINE void rk_copy_unit(char *to, const char *from, uint32_t width)
{
    if (width == 16)
        *(uint4 *)to = *(const uint4 *)from;
    else if (width == 8)
        *(uint2 *)to = *(const uint2 *)from;
    else if (width == 4)
        *(uint32_t *)to = *(const uint32_t *)from;
    else
        *to = *from;
}

/* Rows are padded to 8 bytes, so this may round up. */
RK_INLINE void rk_zero_state(void *state, uint32_t size, uint32_t thread, uint32_t threads)
{
#pragma unroll 1
    for (uint32_t at = thread * 8; at < size; at += threads * 8)
        *(uint64_t *)((char *)state + at) = 0;
}

#endif
