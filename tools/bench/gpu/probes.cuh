/* Kernels that time one thing each, in cycles of the SM's clock. Each access is written in PTX,
 * because which instruction runs is the question. */
#include <utility>

#include "gpu/probes.h"
#include "gpu/timer.cuh"

#define PROBE(name) \
    extern "C" __global__ void name(probe_page *page, uint64_t *device_words, uint32_t rounds)

#define GLOBAL(word) "l"(__cvta_generic_to_global(word))
#define LOAD(instruction, word, value) \
    asm volatile(instruction ".global.u64 %0, [%1];" : "=l"(value) : GLOBAL(word) : "memory")
#define STORE(instruction, word, value)               \
    asm volatile(instruction ".global.u64 [%0], %1;"  \
                 :                                    \
                 : GLOBAL(word), "l"(uint64_t(value)) \
                 : "memory")
#define FENCE(scope) asm volatile("fence.acq_rel." scope ";" : : : "memory")

static __device__ __forceinline__ uint64_t cycles()
{
    uint64_t now;
    asm volatile("mov.u64 %0, %%clock64;" : "=l"(now) : : "memory");
    return now;
}

/* No value is all ones, but the clock cannot be read until this one has arrived to show that. */
template <class Word> static __device__ __forceinline__ uint64_t cycles_after(Word value)
{
    if (value == ~Word(0))
        __trap();
    return cycles();
}

static __device__ void report(probe_page *page, uint64_t spent, uint64_t steps)
{
    page->cycles = spent;
    page->steps = steps;
}

/* A round is a microsecond. It starts as the timer moves, whose step may be as long. */
PROBE(probe_clock)
{
    uint64_t before = timer_ns(), began_ns, ended_ns;
    do
        began_ns = timer_ns();
    while (began_ns == before);
    uint64_t began = cycles();
    do
        ended_ns = timer_ns();
    while (ended_ns - began_ns < rounds * UINT64_C(1000));
    report(page, cycles() - began, rounds);
    page->ns = ended_ns - began_ns;
}

/* ---- Branches and instruction fetch. ---- */

/* Always 1, but the compiler cannot know, and so has to keep every step and every test. */
static __device__ __forceinline__ uint32_t unknown_one(const uint64_t *device_words)
{
    uint64_t zero;
    LOAD("ld.relaxed.gpu", device_words, zero);
    return uint32_t(zero) + 1;
}

/* Each step is a multiply-add and a test for the end. One test in `copies` is a taken branch. A
 * test for equality would tell the compiler the result, and it would remove the loop. */
template <int copies>
static __device__ __forceinline__ void time_branches(probe_page *page, uint32_t one, uint32_t end)
{
    uint32_t steps = 0;
    uint64_t began = cycles_after(one);
#pragma unroll 1
    for (;;) {
#pragma unroll
        for (int copy = 0; copy < copies; copy++) {
            steps = steps * one + 1;
            if (steps >= end)
                return report(page, cycles() - began, steps);
        }
    }
}

PROBE(probe_taken_branches)
{
    time_branches<1>(page, unknown_one(device_words), rounds * PROBE_BRANCHES);
}

PROBE(probe_untaken_branches)
{
    time_branches<PROBE_BRANCHES>(page, unknown_one(device_words), rounds * PROBE_BRANCHES);
}

/* 32 instructions of 16 bytes. Each number has a copy of its own, which adds that number. */
template <int number> static __device__ __noinline__ uint32_t routine(uint32_t sum, uint32_t one)
{
#pragma unroll
    for (int step = 0; step < PROBE_STEPS_A_CALL; step++)
        asm("mad.lo.u32 %0, %0, %1, %2;" : "+r"(sum) : "r"(one), "r"(step ? 1 : number + 1));
    return sum;
}

/* The odd stride scatters the calls, so that fetching ahead does not find the next routine. The
 * round before the first only fills the caches. */
template <int routines, int... calls>
static __device__ __forceinline__ void time_calls(probe_page *page, uint32_t one, uint32_t rounds,
                                                  std::integer_sequence<int, calls...>)
{
    uint32_t sum = 0;
    uint64_t began = 0;
#pragma unroll 1
    for (uint32_t round = 0; round <= rounds; round++) {
        ((sum = routine<calls * 37 % routines>(sum, one)), ...);
        if (round == 0) {
            began = cycles_after(sum);
            sum *= one - 1;
        }
    }
    report(page, cycles() - began, sum - rounds * (PROBE_CALLS * (routines - 1) / 2));
}

PROBE(probe_calls_in_4_kib)
{
    time_calls<PROBE_CALLS / 16>(page, unknown_one(device_words), rounds,
                                 std::make_integer_sequence<int, PROBE_CALLS>());
}

PROBE(probe_calls_in_64_kib)
{
    time_calls<PROBE_CALLS>(page, unknown_one(device_words), rounds,
                            std::make_integer_sequence<int, PROBE_CALLS>());
}

/* ---- Reads of host memory. ---- */

/* In each round the host writes a line, and this reads it `reads` times. The last read counts. */
static __device__ __forceinline__ void time_reads(probe_page *page, uint32_t rounds, int reads)
{
    const uint64_t born = timer_ns();
    uint64_t spent = 0, steps = 0;
    for (uint64_t round = 1, seen, value; round <= rounds; round++) {
        do
            LOAD("ld.acquire.sys", &page->round, seen); /* pairs with write_fresh_lines() */
        while (seen != round && timer_ns() - born < PROBE_PATIENCE_NS);
        uint64_t began, ended = cycles_after(seen);
        for (int read = 0; read < reads; read++) {
            began = ended;
            LOAD("ld.relaxed.sys", &page->fresh, value);
            ended = cycles_after(value);
        }
        spent += ended - began;
        steps += value == round;
        STORE("st.release.sys", &page->answer, round); /* pairs with write_fresh_lines() */
    }
    report(page, spent, steps);
}

PROBE(probe_fresh_read)
{
    time_reads(page, rounds, 1);
}

PROBE(probe_repeated_read)
{
    time_reads(page, rounds, 2);
}

/* ---- Stores and fences. ---- */

/* The untimed fence leaves each round with no store in flight. */
template <class Timed>
static __device__ __forceinline__ void time_alone(probe_page *page, uint32_t rounds, Timed timed)
{
    uint64_t spent = 0;
    uint32_t round = 0;
#pragma unroll 1
    for (; round < rounds; round++) {
        FENCE("sys");
        uint64_t began = cycles();
        timed(round);
        spent += cycles() - began;
    }
    report(page, spent, round);
}

/* The clock's top bit is 0, which ptxas cannot know. So it keeps this address in a register, and
 * does not load the kernel's argument again within the time that is measured. */
static __device__ __forceinline__ uint64_t *in_register(uint64_t *address)
{
    return address + (cycles() >> 63);
}

#define STORE_PROBE(name, store, then)                                    \
    PROBE(name)                                                           \
    {                                                                     \
        [[maybe_unused]] uint64_t *on_host = in_register(&page->target);  \
        [[maybe_unused]] uint64_t *on_device = in_register(device_words); \
        time_alone(page, rounds, [=](uint32_t round) {                    \
            store;                                                        \
            then;                                                         \
        });                                                               \
    }

#define TO_HOST STORE("st.relaxed.sys", on_host, round)
#define TO_DEVICE STORE("st.relaxed.gpu", on_device, round)

/* How a warp hands its turn to another of its block. */
static __device__ __forceinline__ void release_token(uint32_t value)
{
    __shared__ uint32_t token;
    asm volatile("st.release.cta.shared.u32 [%0], %1;"
                 :
                 : "r"(uint32_t(__cvta_generic_to_shared(&token))), "r"(value)
                 : "memory");
}

STORE_PROBE(probe_host_store, TO_HOST, )
STORE_PROBE(probe_system_fence, TO_HOST, FENCE("sys"))
STORE_PROBE(probe_gpu_fence_after_host_store, TO_HOST, FENCE("gpu"))
STORE_PROBE(probe_device_store, TO_DEVICE, )
STORE_PROBE(probe_gpu_fence, TO_DEVICE, FENCE("gpu"))
STORE_PROBE(probe_block_fence, TO_DEVICE, FENCE("cta"))
STORE_PROBE(probe_block_release_after_host_store, TO_HOST, release_token(round))
STORE_PROBE(probe_block_release, , release_token(round))

/* Two blocks pass a number back and forth. It is the whole message, so nothing needs a fence. The
 * trip before the first waits for both blocks to start. */
PROBE(probe_between_blocks)
{
    enum { POLLS_A_LOOK = 1 << 16 };
    uint64_t *own = device_words + blockIdx.x * PROBE_LINE_WORDS;
    const uint64_t *other = device_words + (1 - blockIdx.x) * PROBE_LINE_WORDS;
    const uint64_t born = timer_ns();
    uint64_t began = 0, seen = 0;
#pragma unroll 1
    for (uint32_t trip = 1; trip <= rounds + 1; trip++) {
        if (blockIdx.x == 0)
            STORE("st.relaxed.gpu", own, trip);
#pragma unroll 1
        for (uint32_t polls = 1; seen != trip; polls++) {
            LOAD("ld.relaxed.gpu", other, seen);
            if (polls % POLLS_A_LOOK == 0 && timer_ns() - born > PROBE_PATIENCE_NS)
                return;
        }
        if (blockIdx.x == 1)
            STORE("st.relaxed.gpu", own, trip);
        else if (trip == 1)
            began = cycles();
    }
    if (blockIdx.x == 0)
        report(page, cycles() - began, 2 * (seen - 1));
}
