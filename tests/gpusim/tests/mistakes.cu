/* Kernels that are wrong. Only the simulator runs them. */
#include "kernels.cuh"

#include <assert.h>
#include <stdio.h>

KERNEL race_in_shared(uint32_t *out)
{
    __shared__ uint32_t words[64];
    words[threadIdx.x] = threadIdx.x;
    out[threadIdx.x] = words[threadIdx.x ^ 32];
}

KERNEL race_across_shuffle(uint32_t *out)
{
    __shared__ uint32_t words[64];
    words[threadIdx.x] = threadIdx.x;
    out[threadIdx.x] = words[__shfl_xor_sync(~0u, threadIdx.x, 1)];
}

KERNEL race_after_reading(uint32_t *out)
{
    __shared__ uint32_t word;
    for (int round = 0; round < 2; round++) {
        if (threadIdx.x == 0)
            word = round;
        __syncthreads();
        out[blockIdx.x * 64 + threadIdx.x] += word;
    }
}

/* The writer's own read comes last, and must not hide those of the lanes beside it. */
KERNEL race_after_reading_again(uint32_t *out)
{
    __shared__ uint32_t word;
    if (threadIdx.x == 0)
        word = 0;
    __syncthreads();
    if (threadIdx.x >= 32)
        return;
    out[threadIdx.x] = __any_sync(~0u, word);
    asm volatile("" : : : "memory");
    if (threadIdx.x == 0)
        word++;
    __syncwarp();
    out[threadIdx.x] += word;
}

KERNEL race_between_blocks(uint32_t *out)
{
    if (threadIdx.x == 0)
        *out = blockIdx.x;
}

KERNEL race_of_block_atomics(uint32_t *out)
{
    atomicAdd_block(out, 1);
}

KERNEL race_of_sizes(uint32_t *out)
{
    if (blockIdx.x)
        store_relaxed(out, 1);
    else
        *(volatile uint64_t *)out = 2;
}

template <class Publish, class Poll>
static __device__ void hand_over(uint32_t *out, Publish publish, Poll poll)
{
    if (threadIdx.x == 0 && blockIdx.x == 0) {
        out[1] = 5;
        publish(out, 1);
    } else if (threadIdx.x == 0 && await([=] { return poll(out) != 0; })) {
        out[2] = out[1];
    }
}

KERNEL race_without_release(uint32_t *out)
{
    hand_over(out, store_relaxed, acquire_gpu);
}

KERNEL race_without_acquire(uint32_t *out)
{
    hand_over(out, release_gpu, load_relaxed);
}

KERNEL race_with_narrow_release(uint32_t *out)
{
    hand_over(out, release_block, acquire_gpu);
}

KERNEL different_barriers(uint32_t *out)
{
    if (threadIdx.x < 32)
        asm volatile("bar.sync 0; // one" ::: "memory");
    else
        asm volatile("bar.sync 0; // another" ::: "memory");
}

KERNEL missed_barrier(uint32_t *out)
{
    if (threadIdx.x == 3)
        __syncwarp();
    __syncthreads();
}

KERNEL lane_outside_mask(uint32_t *out)
{
    __syncwarp(0xffff);
}

KERNEL add_atomically(uint32_t *out)
{
    atomicAdd_system(out, 1);
}

KERNEL write_past_end(uint32_t *out)
{
    out[1024] = 1;
}

KERNEL read_past_shared(uint32_t *out)
{
    __shared__ volatile uint32_t words[64];
    *out = words[*out + 64];
}

KERNEL read_misaligned(uint32_t *out)
{
    *out = load_plain((uint32_t *)((char *)out + 2));
}

KERNEL trap(uint32_t *out)
{
    __trap();
}

KERNEL fail_assertion(uint32_t *out)
{
    printf("%s %d %.1f %llu\n", "seen", -7, 2.5, 1ull << 40);
    if (*out != 42)
        __assert_fail("*out == 42", __FILE__, __LINE__, __func__);
}

KERNEL read_fresh_memory(uint32_t *out)
{
    __shared__ volatile uint32_t shared[4];
    uint32_t local[4];
    out[1] = shared[2];
    out[2] = load_plain(&local[2]);
    shared[2] = 0;
}

KERNEL reread_non_coherently(uint32_t *out)
{
    if (threadIdx.x == 0)
        out[0] = 1;
    __syncthreads();
    if (threadIdx.x == 1)
        asm volatile("ld.global.nc.u32 %0, [%1];" : "=r"(out[1]) : "l"(out) : "memory");
}
