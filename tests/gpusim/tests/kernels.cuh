/* Loads and stores with a chosen ordering, and waits that give up. */
#pragma once

#include "kernels.h"

#define KERNEL extern "C" __global__ void

#define DEFINE_LOAD(name, form)                                                   \
    static __device__ inline uint32_t name(const uint32_t *word)                  \
    {                                                                             \
        uint32_t value;                                                           \
        asm volatile(form ".u32 %0, [%1];" : "=r"(value) : "l"(word) : "memory"); \
        return value;                                                             \
    }
#define DEFINE_STORE(name, form)                                                  \
    static __device__ inline void name(uint32_t *word, uint32_t value)            \
    {                                                                             \
        asm volatile(form ".u32 [%0], %1;" : : "l"(word), "r"(value) : "memory"); \
    }

DEFINE_LOAD(load_plain, "ld")
DEFINE_LOAD(load_relaxed, "ld.relaxed.sys")
DEFINE_LOAD(acquire_system, "ld.acquire.sys")
DEFINE_LOAD(acquire_gpu, "ld.acquire.gpu")
DEFINE_STORE(store_relaxed, "st.relaxed.sys")
DEFINE_STORE(release_system, "st.release.sys")
DEFINE_STORE(release_gpu, "st.release.gpu")
DEFINE_STORE(release_block, "st.release.cta")

static __device__ inline uint64_t now_ns()
{
    uint64_t time;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
    return time;
}

template <class Condition> static __device__ inline bool await(Condition holds)
{
    for (uint64_t began = now_ns(); now_ns() - began < PATIENCE_NS;)
        if (holds())
            return true;
    return false;
}
