/* Every ordered access to a word that two threads, or the host and the GPU, share. */
#ifndef RK_DEVICE_ORDER_H
#define RK_DEVICE_ORDER_H

#include "base.h"

#if RK_ON_GPU

/* System scope throughout: it is the only one that sees the host, and costs no more on a load. */
RK_INLINE uint64_t rk_load_relaxed(const uint64_t *word)
{
    uint64_t value;
    asm volatile("ld.relaxed.sys.u64 %0, [%1];" : "=l"(value) : "l"(word) : "memory");
    return value;
}

RK_INLINE uint32_t rk_load_relaxed(const uint32_t *word)
{
    uint32_t value;
    asm volatile("ld.relaxed.sys.u32 %0, [%1];" : "=r"(value) : "l"(word) : "memory");
    return value;
}

RK_INLINE uint64_t rk_load_acquire(const uint64_t *word)
{
    uint64_t value;
    asm volatile("ld.acquire.sys.u64 %0, [%1];" : "=l"(value) : "l"(word) : "memory");
    return value;
}

RK_INLINE void rk_store_relaxed(uint64_t *word, uint64_t value)
{
    asm volatile("st.relaxed.sys.u64 [%0], %1;" : : "l"(word), "l"(value) : "memory");
}

/* Slots are reused, so they are read with strong loads, which no cache may answer from an earlier
 * lap. Neither is atomic; an acquire of the ring's index comes first. */
RK_INLINE ulonglong2 rk_load_slot16(const void *at)
{
    ulonglong2 value;
    asm volatile("ld.relaxed.sys.v2.u64 {%0, %1}, [%2];"
                 : "=l"(value.x), "=l"(value.y)
                 : "l"(at)
                 : "memory");
    return value;
}

RK_INLINE uint32_t rk_load_slot1(const void *at)
{
    uint32_t value;
    asm volatile("ld.relaxed.sys.u8 %0, [%1];" : "=r"(value) : "l"(at) : "memory");
    return value;
}

/* With a relaxed store after it, either is a release of what the whole block did before its last
 * barrier. The first takes about a microsecond. */
RK_INLINE void rk_fence_for_host(void)
{
    asm volatile("fence.acq_rel.sys;" : : : "memory");
}

RK_INLINE void rk_fence_for_gpu(void)
{
    asm volatile("fence.acq_rel.gpu;" : : : "memory");
}

RK_INLINE uint64_t rk_gpu_now(void)
{
    uint64_t ns;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(ns));
    return ns;
}

/* The low half, which is enough for short waits. */
RK_INLINE uint32_t rk_gpu_now_low(void)
{
    uint32_t ns;
    asm volatile("mov.u32 %0, %%globaltimer_lo;" : "=r"(ns));
    return ns;
}

#else

#define rk_load_relaxed(word) __atomic_load_n(word, __ATOMIC_RELAXED)
#define rk_load_acquire(word) __atomic_load_n(word, __ATOMIC_ACQUIRE)
#define rk_store_relaxed(word, value) __atomic_store_n(word, value, __ATOMIC_RELAXED)
#define rk_store_release(word, value) __atomic_store_n(word, value, __ATOMIC_RELEASE)

#endif
#endif
