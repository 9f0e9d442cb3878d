/* The kernels of the peers that use CUDA without rk. */
#include "gpu/kernels.h"
#include "message.h"

static __device__ uint64_t timer_ns()
{
    uint64_t now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

/* Copies each new value of one word to another. The word is the whole message, so nothing needs a
 * fence. It leaves when told to, or else when its life is over. */
extern "C" __global__ void return_flag(const volatile uint64_t *there, volatile uint64_t *back,
                                       uint64_t life_ns)
{
    const uint64_t born = timer_ns();
    uint64_t seen = 0;
    do {
#pragma unroll 1
        for (int poll = 0; poll < 4096; poll++) {
            uint64_t value = *there;
            if (value == FLAG_STOP)
                return;
            if (value != seen)
                *back = seen = value;
        }
    } while (timer_ns() - born < life_ns);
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
