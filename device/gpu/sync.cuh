/* The kernel's barriers, fences, acquires and releases. Each use has a name, and a test that
 * defines RK_KEEPS can switch any one of them off, to show that its absence is noticed. A few
 * checks of room and tags have names for the same purpose. */
#ifndef RK_DEVICE_GPU_SYNC_CUH
#define RK_DEVICE_GPU_SYNC_CUH

#include "../order.h"

#ifndef RK_KEEPS
#define RK_KEEPS(name) true
#endif

/* rk_rejoin() and rk_converge() only serve ptxas. A test leaves them out, to show that they order
 * nothing, and so that none stands in for a barrier that it has switched off. */
#ifndef RK_HINTS_TO_PTXAS
#define RK_HINTS_TO_PTXAS true
#endif

enum : uint32_t { RK_WARP = 32, RK_ALL_LANES = 0xffffffff };

extern __shared__ __align__(128) char rk_chip[];

/* Barriers. All threads of the block must reach the same RK_BLOCK_SYNC. RK_WARPS_SYNC is for some
 * of its warps, which may come from different places, as in the PTX manual's producer and consumer.
 *
 * RK_WARP_REJOIN is an RK_WARP_SYNC that takes some 30 cycles. After a divergent loop with a strong
 * load or an atomic in it, ptxas no longer trusts the lanes to be together, and guards every later
 * vote with a branch. A barrier instruction restores that trust. It is for the first eight warps.
 */
#define RK_WARP_SYNC(name) (RK_KEEPS(name) ? __syncwarp() : (void)0)
#define RK_WARP_REJOIN(name) (RK_KEEPS(name) ? rk_impl_rejoin() : (void)0)
#define RK_BLOCK_SYNC(name) (RK_KEEPS(name) ? __syncthreads() : (void)0)
#define RK_WARPS_SYNC(name, warps) (RK_KEEPS(name) ? rk_impl_warps_sync<warps>() : (void)0)

/* With a relaxed store after it, a fence releases all that the thread has done or has synchronised
 * with. The one for the host takes most of a microsecond. */
#define RK_FENCE_FOR_HOST(name) (RK_KEEPS(name) ? rk_fence_for_host() : (void)0)
#define RK_FENCE_FOR_GPU(name) (RK_KEEPS(name) ? rk_fence_for_gpu() : (void)0)

/* Of a 64-bit word that the host or another block writes. */
#define RK_ACQUIRE(name, word) (RK_KEEPS(name) ? rk_load_acquire(word) : rk_load_relaxed(word))

/* An acquire empties the first-level cache, and most polls need none. So from sm_90 on a poll is
 * relaxed, and RK_ACQUIRE_POLLED turns it into an acquire afterwards. Older GPUs have no such
 * fence, nor has nvcc before 12.8, and there every poll acquires. */
#define RK_HAS_ACQUIRE_FENCE \
    (__CUDA_ARCH__ >= 900 && __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1208)
#if RK_HAS_ACQUIRE_FENCE
#define RK_POLL(word) rk_load_relaxed(word)
#else
#define RK_POLL(word) RK_ACQUIRE(poll_acquired, word)
#endif
#define RK_ACQUIRE_POLLED(name) (RK_KEEPS(name) ? rk_impl_acquire_polled() : (void)0)

/* Between the warps of a block, of a 32-bit or 64-bit word in shared memory. */
#define RK_ACQUIRE_SHARED(name, word) \
    (RK_KEEPS(name) ? rk_impl_acquire_shared(word) : rk_load_shared(word))
#define RK_RELEASE_SHARED(name, word, value) \
    (RK_KEEPS(name) ? rk_impl_release_shared(word, value) : rk_store_shared(word, value))

/* The same for a 64-bit word in device memory that only this block uses. The fence is an acquire
 * after rk_load_in_block(), and a release before a store. RK_FILL_IN_BLOCK stores only over a zero,
 * and says whether it did. */
#define RK_FENCE_IN_BLOCK(name) (RK_KEEPS(name) ? rk_impl_fence_in_block() : (void)0)
#define RK_RELEASE_IN_BLOCK(name, word, value) \
    (RK_FENCE_IN_BLOCK(name), rk_store_relaxed(word, value))
#define RK_FILL_IN_BLOCK(name, word, value) \
    (RK_FENCE_IN_BLOCK(name), !atomicCAS((unsigned long long *)(word), 0, value))

/* Guards what only some threads may touch. Without it the compiler hoists loads above the test,
 * and the other threads then race, if harmlessly, with the stores below it. */
RK_INLINE bool rk_only(bool chosen)
{
    if (chosen)
        asm volatile("" : : : "memory");
    return chosen;
}

RK_INLINE void rk_impl_rejoin(void)
{
    asm volatile("bar.sync %0, 32;" : : "r"(2 + threadIdx.x / RK_WARP) : "memory");
}

/* Unnamed where it only serves ptxas. */
RK_INLINE void rk_rejoin(void)
{
    if (RK_HINTS_TO_PTXAS)
        rk_impl_rejoin();
}

template <uint32_t warps> RK_INLINE void rk_impl_warps_sync(void)
{
    asm volatile("bar.sync 1, %0;" : : "n"(warps * RK_WARP) : "memory");
}

RK_INLINE void rk_impl_acquire_polled(void)
{
#if RK_HAS_ACQUIRE_FENCE
    asm volatile("fence.acquire.sys;" : : : "memory");
#endif
}

RK_INLINE uint64_t rk_load_in_block(const uint64_t *word)
{
    uint64_t value;
    asm volatile("ld.relaxed.cta.u64 %0, [%1];" : "=l"(value) : "l"(word) : "memory");
    return value;
}

RK_INLINE void rk_impl_fence_in_block(void)
{
    asm volatile("fence.acq_rel.cta;" : : : "memory");
}

/* clang-format off */
#define RK_IMPL_SHARED_LOAD(function, order, Word, type, kind)                                     \
    RK_INLINE Word function(const Word *word)                                                      \
    {                                                                                              \
        Word value;                                                                                \
        asm volatile("ld." order ".cta.shared." type " %0, [%1];"                                  \
                     : "=" kind(value) : "r"((uint32_t)__cvta_generic_to_shared(word)) : "memory");\
        return value;                                                                              \
    }
#define RK_IMPL_SHARED_STORE(function, order, Word, type, kind)                                    \
    RK_INLINE void function(Word *word, Word value)                                                \
    {                                                                                              \
        asm volatile("st." order ".cta.shared." type " [%0], %1;"                                  \
                     : : "r"((uint32_t)__cvta_generic_to_shared(word)), kind(value) : "memory");   \
    }
#define RK_IMPL_SHARED_ACCESSES(...)                                                               \
    RK_IMPL_SHARED_LOAD(rk_load_shared, "relaxed", __VA_ARGS__)                                    \
    RK_IMPL_SHARED_LOAD(rk_impl_acquire_shared, "acquire", __VA_ARGS__)                            \
    RK_IMPL_SHARED_STORE(rk_store_shared, "relaxed", __VA_ARGS__)                                  \
    RK_IMPL_SHARED_STORE(rk_impl_release_shared, "release", __VA_ARGS__)

RK_IMPL_SHARED_ACCESSES(uint16_t, "u16", "h")
RK_IMPL_SHARED_ACCESSES(uint32_t, "u32", "r")
RK_IMPL_SHARED_ACCESSES(uint64_t, "u64", "l")
/* clang-format on */

#endif
