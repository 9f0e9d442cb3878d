/* Kernels that use the language's features correctly. */
#include "kernels.cuh"

#include <cooperative_groups.h>

__constant__ int32_t primes[4] = { 2, 3, 5, 7 };
__device__ int32_t base = 1000;
__device__ int32_t *base_pointer = &base;
extern __shared__ uint32_t dynamic_words[];

static __device__ __noinline__ mixed advanced(mixed value, const int32_t *step)
{
    value.steps[*step % 5] += *step;
    value.scale *= 2;
    return value;
}

static __device__ __noinline__ int32_t fibonacci(int32_t n)
{
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

static __device__ int32_t doubled(int32_t n)
{
    return 2 * n;
}

__device__ int32_t (*operations[2])(int32_t) = { doubled, fibonacci };

/* Each lane passes a pointer into a different space. */
KERNEL call(mixed value)
{
    __shared__ int32_t shared[32];
    int32_t local[4], lane = threadIdx.x;
    for (int i = 0; i < 4; i++)
        local[i] = lane + i;
    shared[lane] = 2 * lane;
    const int32_t *steps[] = { &local[lane / 4 % 4], &shared[lane], &primes[lane / 4 % 4],
                               base_pointer };
    const int32_t *step = steps[lane % 4];
    mixed result = advanced(value, step);
    int32_t *out = (int32_t *)value.out + 3 * lane;
    out[0] = result.steps[*step % 5] + result.tag + (int32_t)result.scale;
    out[1] = operations[lane % 2](lane % 12);
    out[2] = __isLocal(step) + 2 * __isShared(step) + 4 * __isConstant(step) + 8 * __isGlobal(step);
}

KERNEL jump_table(uint32_t *out)
{
    asm volatile("{ targets: .branchtargets first, second, third;\n"
                 "brx.idx %1, targets;\n"
                 "first: mov.u32 %0, 10; bra done;\n"
                 "second: mov.u32 %0, 20; bra done;\n"
                 "third: mov.u32 %0, 30;\n"
                 "done: }"
                 : "=r"(out[threadIdx.x])
                 : "r"(threadIdx.x % 3));
}

KERNEL number_threads(uint32_t *out)
{
    uint32_t block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    uint32_t thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    uint32_t index = block * blockDim.x * blockDim.y * blockDim.z + thread;
    out[index] += index + 1;
}

KERNEL reverse_in_shared(uint32_t *words)
{
    uint32_t bytes;
    asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(bytes));
    for (uint32_t i = threadIdx.x; i < bytes / 16; i += blockDim.x)
        ((uint4 *)dynamic_words)[i] = ((uint4 *)words)[i];
    __syncthreads();
    for (uint32_t i = threadIdx.x; i < bytes / 4; i += blockDim.x)
        words[i] = dynamic_words[bytes / 4 - 1 - i];
}

KERNEL warp_operations(uint32_t *all)
{
    __shared__ uint8_t bytes[64];
    uint32_t thread = threadIdx.x, lane = thread % 32, *out = all + thread * WARP_RESULTS;
    int same;
    out[0] = __shfl_sync(~0u, thread, 5, 8);
    out[1] = __shfl_up_sync(~0u, thread, 3);
    out[2] = __shfl_down_sync(~0u, thread, 2, 16);
    out[3] = __shfl_xor_sync(~0u, (uint64_t)thread << 32, 9) >> 32;
    out[4] = __ballot_sync(~0u, lane % 3 == 0);
    out[5] = __all_sync(~0u, thread < 40) + 2 * __any_sync(~0u, thread == 7);
    out[6] = __match_any_sync(~0u, lane / 4);
    out[7] = __match_all_sync(~0u, thread / 48, &same);
    out[7] += 2 * same;
    if (lane % 2)
        out[8] = __shfl_sync(0xaaaaaaaa, thread, 31);
    else
        out[8] = __ballot_sync(0x55555555, lane < 8);
    bytes[thread] = thread;
    __syncwarp();
    out[9] = bytes[thread ^ 1];
    out[10] = __syncthreads_count(thread % 4 == 0) + 100 * __syncthreads_and(thread < 63) +
              1000 * __syncthreads_or(thread == 63);
    out[11] = __activemask() >> lane & 1;
}

/* The second warp feeds the first, and the third leaves without meeting anyone. */
KERNEL named_barriers(uint32_t *out)
{
    __shared__ uint32_t passed[32];
    if (threadIdx.x >= 64)
        return;
    if (threadIdx.x >= 32) {
        passed[threadIdx.x - 32] = threadIdx.x;
        asm volatile("bar.arrive 1, 64;" ::: "memory");
    } else {
        /* Long enough for the others to have gone. */
        for (uint64_t began = now_ns(); now_ns() - began < 1000000;)
            continue;
        asm volatile("bar.sync 1, 64;" ::: "memory");
        out[threadIdx.x] = passed[threadIdx.x];
    }
}

KERNEL count_atomically(counters *c)
{
    __shared__ uint32_t in_block;
    uint32_t thread = blockIdx.x * blockDim.x + threadIdx.x;
    if (threadIdx.x == 0)
        in_block = 0;
    __syncthreads();
    atomicAdd_block(&in_block, thread);
    atomicAdd(&c->sum, 2);
    atomicInc(&c->wrapped, 99);
    atomicMax(&c->maximum, thread);
    atomicMin(&c->minimum, 5 - (int32_t)thread);
    atomicOr(&c->bits, 1u << thread % 20);
    atomicAdd(&c->real, 0.5f);
    atomicAdd((unsigned long long *)&c->wide, 1ull << 31);

    /* Lanes of one warp contend, which needs them to be scheduled independently. */
    if (thread % 8 == 0 && await([=] { return atomicCAS(&c->lock, 0, 1) == 0; })) {
        __threadfence();
        c->guarded++;
        __threadfence();
        atomicExch(&c->lock, 0);
    }

    /* The last block to arrive adds up what each left. */
    __syncthreads();
    if (threadIdx.x != 0)
        return;
    c->parts[blockIdx.x] = in_block;
    __threadfence();
    if (atomicAdd(&c->arrivals, 1) != gridDim.x - 1)
        return;
    __threadfence();
    for (uint32_t block = 0; block < gridDim.x; block++)
        c->total += c->parts[block];
}

KERNEL rotate_across_grid(uint32_t *words)
{
    cooperative_groups::grid_group grid = cooperative_groups::this_grid();
    for (int round = 0; round < 3; round++) {
        uint32_t next = words[(grid.thread_rank() + 100) % grid.size()];
        grid.sync();
        words[grid.thread_rank()] = next;
        grid.sync();
    }
}

/* Arithmetic, shared memory and barriers, in a usual mixture. */
KERNEL churn(uint32_t *words)
{
    __shared__ uint32_t shared[256];
    uint32_t *own = &words[blockIdx.x * 256 + threadIdx.x], value = *own;
    for (int round = 0; round < 200; round++) {
        shared[threadIdx.x] = value;
        __syncthreads();
        value = shared[(threadIdx.x + 1) % 256];
        for (int step = 0; step < 8; step++)
            value = (value ^ value >> 15) * 2654435761u + step;
        *own = value;
        __syncthreads();
    }
}
