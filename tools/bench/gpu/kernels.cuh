/* The kernels of the peers that use CUDA without rk. */
#include "gpu/kernels.h"
#include "gpu/timer.cuh"
#include "message.h"

/* Copies each new value of one word to another. The word is the whole message, so nothing needs a
 * fence. It leaves when told to, or else when its life is over. */
static __device__ __forceinline__ void copy_flag(const volatile uint64_t *there,
                                                 volatile uint64_t *back, uint64_t life_ns,
                                                 uint64_t pause_ns)
{
    const uint64_t born = timer_ns();
    uint64_t seen = 0;
    do {
#pragma unroll 1
        for (int poll = 0; poll < 4096; poll++) {
            uint64_t value = *there;
            if (value == FLAG_STOP)
                return;
            if (value == seen)
                continue;
            *back = seen = value;
            if (pause_ns)
                pause_for(pause_ns);
        }
    } while (timer_ns() - born < life_ns);
}

extern "C" __global__ void return_flag(const volatile uint64_t *there, volatile uint64_t *back,
                                       uint64_t life_ns)
{
    copy_flag(there, back, life_ns, 0);
}

/* A poll just after a reply always misses, and the next one has to wait for it. */
extern "C" __global__ void return_flag_and_pause(const volatile uint64_t *there,
                                                 volatile uint64_t *back, uint64_t life_ns,
                                                 uint64_t pause_ns)
{
    copy_flag(there, back, life_ns, pause_ns);
}

/* The message comes with the launch, which spares a read across the bus. */
extern "C" __global__ void return_argument(const __grid_constant__ message sent, message *reply)
{
    reply->word[threadIdx.x] = sent.word[threadIdx.x];
}

/* For a graph, whose arguments are fixed. */
extern "C" __global__ void return_mapped(const message *sent, message *reply)
{
    reply->word[threadIdx.x] = sent->word[threadIdx.x];
}

/* Each thread moves 16 bytes, next to its neighbour's. */
extern "C" __global__ void return_batch(const uint4 *sent, uint4 *replies, uint32_t threads)
{
    uint32_t at = blockIdx.x * blockDim.x + threadIdx.x;
    if (at < threads)
        replies[at] = sent[at];
}
