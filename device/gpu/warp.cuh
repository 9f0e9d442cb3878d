/* What the lanes of one warp work out together, and how a warp or a block copies bytes. */
#ifndef RK_DEVICE_GPU_WARP_CUH
#define RK_DEVICE_GPU_WARP_CUH

#include "sync.cuh"

RK_INLINE uint32_t rk_lane(void)
{
    return threadIdx.x % RK_WARP;
}

RK_INLINE bool rk_first_lane(void)
{
    return rk_only(rk_lane() == 0);
}

/* Ends a divergent `if` that would otherwise end where the arms of a uniform one meet. ptxas would
 * take every value that merges there, and all that follows from it, to differ between the lanes.
 * It also keeps a costly instruction from being issued twice. It orders nothing that anyone relies
 * on. */
RK_INLINE void rk_converge(void)
{
    if (RK_HINTS_TO_PTXAS)
        __syncwarp();
}

RK_INLINE uint32_t rk_ballot(bool flag)
{
    return __ballot_sync(RK_ALL_LANES, flag);
}

RK_INLINE bool rk_any(bool flag)
{
    return __any_sync(RK_ALL_LANES, flag);
}

RK_INLINE bool rk_all(bool flag)
{
    return __all_sync(RK_ALL_LANES, flag);
}

template <class Value> RK_INLINE Value rk_from_lane(uint32_t lane, Value value)
{
    return __shfl_sync(RK_ALL_LANES, value, lane);
}

/* For a value that is the same in all lanes, but came through a generic pointer, so that ptxas
 * cannot know it. A branch on such a value costs a reconvergence, and makes ptxas guard later
 * votes. */
template <class Value> RK_INLINE Value rk_uniform(Value value)
{
    return rk_from_lane(0, value);
}

RK_INLINE bool rk_uniform(bool flag)
{
    return rk_any(flag);
}

RK_INLINE uint32_t rk_warp(void)
{
    return rk_uniform(threadIdx.x / RK_WARP);
}

/* The lowest of a set of lanes, or 32 if it is empty. */
RK_INLINE uint32_t rk_lowest(uint32_t lanes)
{
    return __clz(__brev(lanes));
}

/* How many of the lanes come before this one. */
RK_INLINE uint32_t rk_rank_among(uint32_t lanes)
{
    return __popc(lanes & ((1u << rk_lane()) - 1));
}

RK_INLINE uint32_t rk_warp_sum(uint32_t value)
{
#if __CUDA_ARCH__ >= 800
    return __reduce_add_sync(RK_ALL_LANES, value);
#else
    for (int distance = RK_WARP / 2; distance; distance /= 2)
        value += __shfl_xor_sync(RK_ALL_LANES, value, distance);
    return value;
#endif
}

RK_INLINE uint32_t rk_warp_min(uint32_t value)
{
#if __CUDA_ARCH__ >= 800
    return __reduce_min_sync(RK_ALL_LANES, value);
#else
    for (int distance = RK_WARP / 2; distance; distance /= 2)
        value = min(value, __shfl_xor_sync(RK_ALL_LANES, value, distance));
    return value;
#endif
}

RK_INLINE uint32_t rk_warp_max(uint32_t value)
{
    return ~rk_warp_min(~value);
}

/* The threads that share a copy: one warp, or the whole block. */
struct rk_thread_group {
    uint32_t rank, size;
};

RK_INLINE struct rk_thread_group rk_this_warp(void)
{
    return { rk_lane(), RK_WARP };
}

RK_INLINE struct rk_thread_group rk_this_block(void)
{
    return { threadIdx.x, blockDim.x };
}

/* Calls `copy(bytes)`, for at most what a warp moves in four 16-byte accesses. Where all lanes have
 * equal parts, as in a full chunk of small messages, it passes a constant, so that none tests. */
template <class Copy> RK_INLINE void rk_copy_in_one_go(uint32_t bytes, Copy copy)
{
    const uint32_t once = 16 * RK_WARP;
    if (bytes == 4 * once)
        copy(4 * once);
    else if (bytes == once)
        copy(once);
    else if (bytes == 2 * once)
        copy(2 * once);
    else if (bytes == 3 * once)
        copy(3 * once);
    else
        copy(bytes);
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

/* `width` divides both addresses. The size is rounded up to it. */
template <class Size>
RK_INLINE void rk_copy(struct rk_thread_group group, void *to, const void *from, Size bytes,
                       uint32_t width)
{
#pragma unroll 1
    for (Size at = group.rank * width; at < bytes; at += group.size * width)
        rk_copy_unit((char *)to + at, (const char *)from + at, width);
}

/* Any bytes, with any alignment. */
RK_INLINE void rk_zero_bytes(struct rk_thread_group group, char *bytes, uint32_t size)
{
    const uint32_t head = min(size, (uint32_t)(0 - (uintptr_t)bytes) % 16);
    const uint32_t body = (size - head) / 16 * 16;
#pragma unroll 1
    for (uint32_t at = group.rank; at < size - body; at += group.size)
        bytes[at < head ? at : at + body] = 0;
#pragma unroll 1
    for (uint32_t at = group.rank * 16; at < body; at += group.size * 16)
        *(uint4 *)(bytes + head + at) = {};
}

/* Rows are padded to 8 bytes, so this may round up. */
RK_INLINE void rk_zero_state(struct rk_thread_group group, void *state, uint32_t size)
{
#pragma unroll 1
    for (uint32_t at = group.rank * 8; at < size; at += group.size * 8)
        *(uint64_t *)((char *)state + at) = 0;
}

#endif
