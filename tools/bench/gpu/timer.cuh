#ifndef BENCH_GPU_TIMER_CUH
#define BENCH_GPU_TIMER_CUH

#include <stdint.h>

static __device__ uint64_t timer_ns()
{
    uint64_t now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

static __device__ void pause_for(uint64_t ns)
{
    for (const uint64_t began = timer_ns(); timer_ns() - began < ns;)
        continue;
}

#endif
