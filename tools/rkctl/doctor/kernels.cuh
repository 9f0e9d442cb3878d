/* The probe kernels. Each access is spelt in PTX, since which instruction it is, is the question.
 */
#ifndef RKCTL_DOCTOR_KERNELS_CUH
#define RKCTL_DOCTOR_KERNELS_CUH

#include "kernels.h"

#define PROBE(name) \
    extern "C" __global__ void name(probe_page *page, uint64_t limit_ns, uint64_t mode)

#define DEFINE_LOAD(name, instruction)                                                   \
    static __device__ __forceinline__ uint64_t name(const uint64_t *word)                \
    {                                                                                    \
        uint64_t value;                                                                  \
        asm volatile(instruction ".u64 %0, [%1];" : "=l"(value) : "l"(word) : "memory"); \
        return value;                                                                    \
    }

#define DEFINE_STORE(name, instruction)                                                  \
    static __device__ __forceinline__ void name(uint64_t *word, uint64_t value)          \
    {                                                                                    \
        asm volatile(instruction ".u64 [%0], %1;" : : "l"(word), "l"(value) : "memory"); \
    }

DEFINE_LOAD(load_plain, "ld")
DEFINE_LOAD(load_strong, "ld.relaxed.sys")
DEFINE_LOAD(load_acquire, "ld.acquire.sys")
DEFINE_STORE(store_plain, "st")
DEFINE_STORE(store_strong, "st.relaxed.sys")

/* One 16-byte access in machine code, though the memory model promises only two of 8. */
static __device__ __forceinline__ void load_pair(const uint64_t *words, uint64_t *pair)
{
    asm volatile("ld.relaxed.sys.v2.u64 {%0, %1}, [%2];"
                 : "=l"(pair[0]), "=l"(pair[1])
                 : "l"(words)
                 : "memory");
}

static __device__ __forceinline__ void store_pair(uint64_t *words, uint64_t value)
{
    asm volatile("st.relaxed.sys.v2.u64 [%0], {%1, %1};" : : "l"(words), "l"(value) : "memory");
}

static __device__ __forceinline__ void fence()
{
    asm volatile("fence.acq_rel.sys;" : : : "memory");
}

static __device__ __forceinline__ uint64_t timer_ns()
{
    uint64_t time;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time) : : "memory");
    return time;
}

/* Returns the time of arrival. */
static __device__ uint64_t arrive(probe_page *page)
{
    if (blockIdx.x == 0)
        store_strong(page->started.words, 1);
    return timer_ns();
}

static __device__ void leave(probe_page *page)
{
    fence(); /* the results come first; pairs with the acquire in probe_has_left() */
    if (blockIdx.x == 0)
        store_strong(page->left.words, 1);
}

/* A timer that is set back looks like a long time, so that ends the kernel too. */
static __device__ bool may_stay(probe_page *page, uint64_t start, uint64_t limit_ns)
{
    return load_strong(page->host.bells[0].words) != PROBE_STOP && timer_ns() - start < limit_ns;
}

/* Waits for this block's doorbell to differ from `seen`. PROBE_STOP also stands for the limit. */
static __device__ uint64_t next_ring(probe_page *page, uint64_t seen, uint64_t start,
                                     uint64_t limit_ns, bool acquire)
{
    const uint64_t *bell = page->host.bells[blockIdx.x].words;
    while (timer_ns() - start < limit_ns) {
        /* The acquire pairs with the release in probe_ring(). */
        uint64_t value = acquire ? load_acquire(bell) : load_strong(bell);
        if (value != seen)
            return value;
    }
    return PROBE_STOP;
}

PROBE(probe_nothing)
{
}

PROBE(probe_spin)
{
    uint64_t start = arrive(page), last = start, longest = 0;
    for (uint64_t beat = 1; last - start < limit_ns; beat++) {
        if (load_strong(page->host.bells[0].words) == PROBE_STOP && mode == SPIN_UNTIL_STOPPED)
            break;
        store_strong(page->device.bells[0].words, beat);
        uint64_t now = timer_ns();
        if (now - last > longest)
            longest = now - last;
        last = now;
    }
    store_strong(&page->results.longest_gap_ns, longest);
    leave(page);
}

PROBE(probe_echo)
{
    uint64_t start = arrive(page), value = 0;
    while ((value = next_ring(page, value, start, limit_ns, true)) != PROBE_STOP)
        store_strong(page->device.bells[blockIdx.x].words, value);
    leave(page);
}

/* Each ring says that the host's slot is full of its value. The answer goes back the same way. */
PROBE(probe_slots)
{
    bool ordered = mode == SLOTS_ORDERED;
    uint64_t start = arrive(page), value = 0, stale_plain = 0, stale_strong = 0;
    while ((value = next_ring(page, value, start, limit_ns, ordered)) != PROBE_STOP) {
        uint64_t plain_differs = 0, strong_differs = 0;
        for (int at = 0; at < SLOT_WORDS; at++)
            plain_differs |= load_plain(&page->host.slot.words[at]) ^ value;
        for (int at = 0; at < SLOT_WORDS; at++)
            strong_differs |= load_strong(&page->host.slot.words[at]) ^ value;
        stale_plain += plain_differs != 0;
        stale_strong += strong_differs != 0;

        for (int at = 0; at < SLOT_WORDS; at++)
            store_plain(&page->device.slot.words[at], value);
        if (ordered)
            fence(); /* pairs with the acquire in probe_read() */
        /* The answer depends on the loads, so the host cannot refill the slot before they are done.
         * No value has its top bit set. */
        store_strong(page->device.bells[0].words, value + ((plain_differs | strong_differs) >> 63));
    }
    store_strong(&page->results.stale_plain, stale_plain);
    store_strong(&page->results.stale_strong, stale_strong);
    leave(page);
}

PROBE(probe_read_patterns)
{
    const probe_line *patterns = page->host.patterns;
    uint64_t start = arrive(page), last = 0, changes = 0, torn_8 = 0, torn_16 = 0, torn_64 = 0;
    while (may_stay(page, start, limit_ns)) {
        uint64_t word = load_strong(patterns[WIDTH_8].words), words[SLOT_WORDS], differs = 0;
        torn_8 += !PROBE_IS_WHOLE(word);
        if (word != last)
            store_strong(page->device.bells[0].words, ++changes);
        last = word;

        load_pair(patterns[WIDTH_16].words, words);
        torn_16 += words[0] != words[1];
#pragma unroll
        for (int at = 0; at < SLOT_WORDS; at += 2)
            load_pair(&patterns[WIDTH_64].words[at], &words[at]);
#pragma unroll
        for (int at = 1; at < SLOT_WORDS; at++)
            differs |= words[at] ^ words[0];
        torn_64 += differs != 0;
    }
    store_strong(&page->results.changes, changes);
    store_strong(&page->results.torn[WIDTH_8], torn_8);
    store_strong(&page->results.torn[WIDTH_16], torn_16);
    store_strong(&page->results.torn[WIDTH_64], torn_64);
    leave(page);
}

PROBE(probe_write_patterns)
{
    probe_line *patterns = page->device.patterns;
    uint64_t start = arrive(page);
    for (uint64_t count = 1; may_stay(page, start, limit_ns); count++) {
        store_strong(patterns[WIDTH_8].words, PROBE_PATTERN(count));
        store_pair(patterns[WIDTH_16].words, PROBE_PATTERN(count));
        for (int at = 0; at < SLOT_WORDS; at += 2)
            store_pair(&patterns[WIDTH_64].words[at], PROBE_PATTERN(count));
    }
    leave(page);
}

/* The least that the timer was seen to advance by, or 0 if it stood still. */
static __device__ uint64_t timer_step_ns()
{
    uint64_t last = timer_ns(), least = 0;
    for (int reads = 0, steps = 0; reads < 1000000 && steps < TIMING_ROUNDS; reads++) {
        uint64_t now = timer_ns();
        if (now != last && (steps++ == 0 || now - last < least))
            least = now - last;
        last = now;
    }
    return least;
}

/* Its loops are of fixed length, so it needs no limit. */
PROBE(probe_timing)
{
    arrive(page);
    store_strong(&page->results.timer_step_ns, timer_step_ns());

    /* The slot holds zeros, but the GPU must wait for each to know where the next load goes. */
    uint64_t start = timer_ns(), offset = 0;
    for (int round = 0; round < TIMING_ROUNDS; round++)
        offset = load_strong(&page->host.slot.words[offset]);
    store_strong(page->device.slot.words, offset);
    store_strong(&page->results.reads_ns, timer_ns() - start);

    start = timer_ns();
    for (int round = 0; round < TIMING_ROUNDS; round++)
        store_strong(page->device.slot.words, round);
    fence();
    store_strong(&page->results.stores_ns, timer_ns() - start);

    start = timer_ns();
    for (int round = 0; round < TIMING_ROUNDS; round++) {
        store_strong(page->device.slot.words, round);
        fence();
    }
    store_strong(&page->results.fences_ns, timer_ns() - start);
    leave(page);
}

/* Answers one ring through its slot, and faults at the next. */
PROBE(probe_fault)
{
    uint64_t start = arrive(page), value = next_ring(page, 0, start, limit_ns, true);
    if (value != PROBE_STOP) {
        for (int at = 0; at < SLOT_WORDS; at++)
            store_plain(&page->device.slot.words[at], value);
        fence(); /* pairs with the acquire in probe_read() */
        store_strong(page->device.bells[0].words, value);
        value = next_ring(page, value, start, limit_ns, true);
    }
    if (value != PROBE_STOP && mode == FAULT_BY_TRAP)
        __trap();
    if (value != PROBE_STOP)
        store_strong((uint64_t *)(value * sizeof(uint64_t)), value); /* in the unmapped page 0 */
    leave(page);
}

#endif
