/* Waiting inside a handler, on every back end. */
#ifndef TESTS_SUPPORT_HANDLER_CLOCK_H
#define TESTS_SUPPORT_HANDLER_CLOCK_H

#include <rk/actor.h>

#if !RK_ON_GPU
#include <time.h>
#endif

/* In nanoseconds. OpenCL C has no clock, but PoCL runs on a CPU, whose counter is below 5 GHz. So
 * there this one is slow, and a wait takes longer than it was to. */
RK_FUNCTION uint64_t read_clock(void)
{
#if RK_ON_OPENCL
    return (uint64_t)__builtin_readcyclecounter() / 5;
#else
    return rk_handler_now();
#endif
}

RK_FUNCTION void doze(uint32_t ns)
{
#if RK_ON_OPENCL
    for (const uint64_t began = read_clock(); read_clock() - began < ns;)
        continue;
#elif RK_ON_GPU
    __nanosleep(ns);
#else
    struct timespec moment = { 0, ns };
    nanosleep(&moment, NULL);
#endif
}

#endif
