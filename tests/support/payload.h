/* Reproducible test data. It needs only libc, so any thread or child process may use it. */
#ifndef TESTS_SUPPORT_PAYLOAD_H
#define TESTS_SUPPORT_PAYLOAD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

/* SplitMix64: any state is a good seed. */
static inline uint64_t next_random(uint64_t *state)
{
    uint64_t bits = *state += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

static inline uint64_t random_below(uint64_t *state, uint64_t bound)
{
    return next_random(state) % bound;
}

/* The simulated GPU's seed, so that one number varies both the schedule and the traffic. */
static inline uint64_t test_seed(void)
{
    const char *seed = getenv("GPUSIM_SEED");
    return seed ? strtoull(seed, NULL, 10) : 1;
}

/* Bytes that depend on the message's number and on their place, so that a stale, torn or shifted
 * message never passes for the right one. */
static inline void fill_payload(void *data, size_t length, uint64_t number)
{
    uint64_t state = next_random(&number), bits = 0;
    for (size_t at = 0; at < length; at++) {
        bits = at % 8 ? bits >> 8 : next_random(&state);
        ((unsigned char *)data)[at] = (unsigned char)bits;
    }
}

static inline bool is_payload(const void *data, size_t length, uint64_t number)
{
    uint64_t state = next_random(&number), bits = 0;
    for (size_t at = 0; at < length; at++) {
        bits = at % 8 ? bits >> 8 : next_random(&state);
        if (((const unsigned char *)data)[at] != (unsigned char)bits)
            return false;
    }
    return true;
}

#endif
