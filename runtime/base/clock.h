/* Deadlines, and a clock cheap enough to time every batch. */
#ifndef RK_BASE_CLOCK_H
#define RK_BASE_CLOCK_H

#include <rk/base.h>
#include <time.h>

/* Saturates, so that RK_FOREVER stays for ever. */
static inline int64_t rk_later(int64_t time, int64_t span)
{
    return span > RK_FOREVER - time ? RK_FOREVER : time + span;
}

static inline int64_t rk_deadline(int64_t timeout_ns)
{
    return rk_later(rk_now_ns(), timeout_ns > 0 ? timeout_ns : 0);
}

static inline struct timespec rk_timespec(int64_t ns)
{
    return (struct timespec){ ns / RK_SECOND, ns % RK_SECOND };
}

void rk_nap(int64_t ns);

/* The wall clock, for times that must outlast a reboot. */
int64_t rk_real_ns(void);

static inline uint64_t rk_cycles(void)
{
#if defined(__x86_64__)
    return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
    uint64_t count;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(count));
    return count;
#else
    return (uint64_t)rk_now_ns();
#endif
}

/* Nanoseconds in a cycle, times 2^32. The first call takes a millisecond. */
uint64_t rk_cycle_scale(void);

/* A thread that moved to another CPU may see the counter go back. */
static inline uint64_t rk_cycles_to_ns(uint64_t from, uint64_t to, uint64_t scale)
{
    return to > from ? (uint64_t)((__uint128_t)(to - from) * scale >> 32) : 0;
}

static inline void rk_cpu_relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

#endif
