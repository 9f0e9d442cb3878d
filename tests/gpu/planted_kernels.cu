// What check_kernels must find, and one thing that it must let pass.

#if defined(stale_load)
extern "C" __global__ void copy(const int *__restrict__ ring, int *__restrict__ out)
{
    out[threadIdx.x] = ring[threadIdx.x];
}
#elif defined(spill)
// More live values than the 64 registers that a thread of a full block has.
extern "C" __global__ void __launch_bounds__(1024, 1) reverse(volatile int *words)
{
    enum { LIVE = 100 };
    int held[LIVE];
#pragma unroll
    for (int at = 0; at < LIVE; at++)
        held[at] = words[at];
#pragma unroll
    for (int at = 0; at < LIVE; at++)
        words[at] = held[LIVE - 1 - at];
}
#else
static __device__ const int primes[] = { 2, 3, 5, 7, 11, 13, 17, 19 };

extern "C" __global__ void look_up(int *words)
{
    words[threadIdx.x] = __ldg(&primes[words[threadIdx.x] & 7]);
}
#endif
