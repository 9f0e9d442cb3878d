/* Random places for shards, among two simulated GPUs and the SIMD workers. RK_TEST_OPENCL adds
 * opencl:0. */
#ifndef TESTS_SUPPORT_DEVICES_H
#define TESTS_SUPPORT_DEVICES_H

#include <stdio.h>
#include <stdlib.h>

#include "support/payload.h"

enum { DEVICES_SIZE = 64, MOST_DEVICES_PICKED = 4 };

static inline void pick_devices(uint64_t *random, uint32_t shards, char devices[DEVICES_SIZE])
{
    static const char *const names[] = {
        "cuda:0", "cuda:1", "cuda:0", "cuda:1", "simd", "opencl:0"
    };
    const uint64_t choices = sizeof names / sizeof *names - !getenv("RK_TEST_OPENCL");
    const uint64_t most = shards < MOST_DEVICES_PICKED ? shards : MOST_DEVICES_PICKED;
    int used = 0;
    for (uint64_t left = 1 + random_below(random, most); left; left--)
        used += snprintf(devices + used, (size_t)(DEVICES_SIZE - used), "%s%s", used ? "," : "",
                         names[random_below(random, choices)]);
}

#endif
